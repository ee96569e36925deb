#' Follow the clusters from fit to fit
#'
#' Draws each sample as a line through its cluster (its largest score) in each of several fits, usually of rising
#' rank. A cluster that splits cleanly suggests real structure; lines that scatter do not. The adjusted Rand
#' index of neighbouring fits stands between them: 1 for the same clusters, about 0 for unrelated ones. Of many
#' samples, an even selection is drawn; the boxes and the indices count all.
#'
#' @param fits A list of two or more fits to the same N samples or nodes.
#' @param reference The position of the fit whose clusters colour the lines; by default the middle one.
#' @param names A label for each fit; by default its rank.
#' @param plot `TRUE` to draw the diagram.
#' @param x A result of `nmf.cluster.flow()`.
#' @param ... Graphical parameters for [graphics::matplot()]. `col` has a colour per cluster of the reference, or
#'   per sample.
#' @return Invisibly, a list: `clusters` and the lines' heights `ypos` (N x fits), `ranks`, `labels`,
#'   `reference` with its clusters `ref.cluster` and the lines' `colors`, and the indices `ARI`.
#' @seealso [nmf.cluster.criteria()], [nmfkc.consensus()].
#' @examples
#' Y <- t(nmfkc.normalize(USArrests))
#' nmf.cluster.flow(lapply(2:4, function(rank) nmfkc(Y, rank = rank, verbose = FALSE)))
#' @export
nmf.cluster.flow <- function(fits, reference = NULL, names = NULL, plot = TRUE, ...) {
  compared <- compared_fits(check_present(fits), names, 2)
  count <- length(compared$ranks)
  reference <- check_count(reference %||% (count %/% 2 + 1), "reference")
  if (reference > count) stop_argument(reference, "reference", paste("a position from 1 to", count))
  clusters <- do.call(cbind, lapply(compared$scores, largest_in_columns))
  clusters <- with_names(clusters, colnames(compared$scores[[1]]), compared$labels)
  known <- replace(clusters, is.na(clusters), 0L)
  result <- structure(class = c("fastnmfkc.cluster.flow", "nmf.cluster.flow"), list(
    clusters = clusters, ypos = flow_layout(known, reference), ranks = compared$ranks, labels = compared$labels,
    reference = reference, ref.cluster = clusters[, reference],
    ARI = vapply(seq_len(count - 1), function(r) adjusted_rand(known[, r], known[, r + 1]), 0),
    colors = c("grey60", group_colours(compared$ranks[reference]))[known[, reference] + 1]
  ))
  if (check_flag(plot, "plot")) plot.fastnmfkc.cluster.flow(result, ...)
  invisible(result)
}

# Hubert and Arabie (1985).
adjusted_rand <- function(a, b) {
  pairs <- function(...) sum(choose(table(...), 2))
  expected <- pairs(a) * pairs(b) / max(choose(length(a), 2), 1)
  most <- (pairs(a) + pairs(b)) / 2
  if (most == expected) 1 else (pairs(a, b) - expected) / (most - expected)
}

# Heights from 0 to 1. Working outwards from the reference, each cluster goes where its samples were on
# average, and they keep their order within it. Gaps between the clusters take a fifth of the height.
flow_layout <- function(clusters, reference) {
  N <- nrow(clusters)
  outwards <- order(abs(seq_len(ncol(clusters)) - reference))
  first <- order(do.call(order, lapply(outwards, function(r) clusters[, r])))
  heights <- clusters * 0
  for (r in outwards) {
    before <- if (r == reference) first else heights[, r - sign(r - reference)]
    sorted <- order(stats::ave(before, clusters[, r]), clusters[, r], before)
    gaps <- cumsum(c(0, diff(clusters[sorted, r]) != 0))
    heights[sorted, r] <- 0.8 * (seq_len(N) - 0.5) / N + 0.2 * if (gaps[N] > 0) gaps / gaps[N] else 0.5
  }
  heights
}

#' @rdname nmf.cluster.flow
#' @export
print.fastnmfkc.cluster.flow <- function(x, ...) {
  cat("Adjusted Rand index of the clusters of", nrow(x$clusters), "samples\n\n")
  print(data.frame(from = x$labels[-length(x$labels)], to = x$labels[-1], ARI = x$ARI), digits = 3, row.names = FALSE)
  invisible(x)
}

#' @rdname nmf.cluster.flow
#' @export
plot.fastnmfkc.cluster.flow <- function(x, ...) {
  at <- seq_along(x$labels)
  given <- list(...)
  colours <- given[["col"]] %||% x$colors
  if (length(colours) != nrow(x$ypos)) colours <- rep_len(colours, x$ranks[x$reference])[x$ref.cluster]
  some <- spread_picks(nrow(x$ypos), 600)
  given$col <- grDevices::adjustcolor(replace(colours, is.na(colours), "grey60")[some], 0.6)
  draw_given(graphics::matplot, list(
    x = at, y = t(x$ypos[some, , drop = FALSE]), type = "l", lty = 1, xaxt = "n", yaxt = "n", bty = "n",
    ylim = c(0, 1.08), xlab = "Rank", ylab = "", main = "Flow of the clusters"
  ), given)
  own_axis(1, list(at = at, labels = x$labels), given)
  indices <- sprintf("ARI %.2f", x$ARI)
  graphics::text(at[-1] - 0.5, 1.06, indices, cex = min(0.8, 0.9 / max(graphics::strwidth(indices))))
  half <- 0.6 * graphics::strwidth("00", cex = 0.8)
  for (r in at) {
    ends <- vapply(split(x$ypos[, r], x$clusters[, r]), range, numeric(2))
    graphics::rect(r - half, ends[1, ] - 0.004, r + half, ends[2, ] + 0.004, col = "grey92")
    roomy <- ends[2, ] - ends[1, ] + 0.2 / ncol(ends) > 1.2 * graphics::strheight("0", cex = 0.8)
    graphics::text(r, colMeans(ends), ifelse(roomy, colnames(ends), ""), cex = 0.8)
  }
  invisible(x)
}

# How well a fit's scores cluster its samples.

fit_criteria <- function(B, samples, sums, detail) {
  effective <- if (is.null(B) || detail == "minimal") NA_real_ else effective_rank(B)
  criteria <- list(effective.rank = effective, effective.rank.index = effective_rank_index(effective, NROW(B)))
  if (detail != "full") {
    return(criteria)
  }
  shape <- samples$shape
  cheap <- !is.null(B) &&
    shape$N %in% 3:2000 &&
    sums$count == as.double(shape$P) * shape$N &&
    sums$count <= most_stored_cells
  if (!cheap) {
    return(c(criteria, list(silhouette = NA, CPCC = NA, dist.cor = NA)))
  }
  c(criteria, cluster_criteria(column_distances(as_dense(samples$Y, "Use a lower `detail`.")), B))
}

# As stats::cor(), which takes several times as long. NA if either is constant.
correlation <- function(a, b) {
  centres <- c(sum(a), sum(b)) / length(a)
  sums <- crossprod(cbind(a - centres[1], b - centres[2]))
  if (all(diag(sums) > 1e-26 * length(a) * centres^2)) min(sums[1, 2] / prod(sqrt(diag(sums))), 1) else NA_real_
}

column_distances <- function(U) call_core("distances", list(U = U), default_cores())

# Signed scores are no memberships, so they have no silhouette.
cluster_criteria <- function(among_data, B) {
  N <- ncol(B)
  pairs <- sequence((N - 1):1, from = (N + 1) * (0:(N - 2)) + 2)
  distances <- column_distances(B)
  among_scores <- distances[pairs]
  tree <- stats::hclust(structure(among_scores, Size = N))
  list(
    silhouette = if (min(B) >= 0) mean_silhouette(among_data, largest_in_columns(B)) else NA_real_,
    CPCC = correlation(distances[tree$order, tree$order][pairs], joining_heights(tree)),
    dist.cor = correlation(among_data[pairs], among_scores)
  )
}

# The cophenetic distances of a tree's leaves, in its order: for each pair, the highest merge between them.
joining_heights <- function(tree) {
  N <- length(tree$order)
  # The place of the last leaf under each leaf, and then under each merge.
  last <- c(order(tree$order), integer(N - 1))
  sides <- abs(tree$merge) + N * (tree$merge > 0)
  gaps <- numeric(N - 1)
  for (k in seq_len(N - 1)) {
    gaps[last[sides[k, 1]]] <- tree$height[k]
    last[N + k] <- last[sides[k, 2]]
  }
  unlist(lapply(seq_len(N - 1), function(j) cummax(gaps[j:(N - 1)])))
}

# Rousseeuw (1987). A sample alone in its cluster counts as 0.
mean_silhouette <- function(distances, cluster) {
  known <- !is.na(cluster)
  cluster <- as.integer(factor(cluster[known]))
  sizes <- tabulate(cluster)
  if (length(sizes) < 2) {
    return(NA_real_)
  }
  means <- rowsum(if (all(known)) distances else distances[known, known], cluster) / sizes
  own <- cbind(cluster, seq_along(cluster))
  within <- means[own] * sizes[cluster] / (sizes[cluster] - 1)
  means[own] <- Inf
  nearest <- means[cbind(max.col(-t(means), "first"), seq_along(cluster))]
  widths <- (nearest - within) / pmax(nearest, within)
  mean(replace(widths, is.na(widths), 0))
}

#' Measure a fit and its clusters afterwards
#'
#' `nmfkc.criterion()` gives the statistics that [nmfkc()] leaves out under a low `detail`.
#' `nmf.cluster.criteria()` compares how well several fits cluster the same samples. Both hold the distances
#' among all samples, so their cost grows with N squared.
#'
#' @param object A fit.
#' @param fits A list of fits to the same N samples or nodes, or one fit.
#' @param Y The P x N responses that were fitted; for fits to a formula, the data frame.
#' @param detail `"full"`; `"fast"` to skip the measures that need distances; or `"minimal"` to skip all.
#' @param Y.weights The weights that were fitted, if any.
#' @param Y2 Must be `NULL`: no model here has a second table.
#' @param names A label for each fit; by default its rank.
#' @param plot `TRUE` to draw the measures.
#' @param x A result of `nmf.cluster.criteria()`.
#' @param ... Graphical parameters; for `nmfkc.criterion()`, must be empty.
#' @return `nmfkc.criterion()` gives a list of the fields of [nmfkc()] that describe the fit: the three
#'   R-squared values, `sigma`, `mae`, `B.prob`, `B.cluster`, `X.prob`, `X.cluster` and `criterion`.
#'
#'   `nmf.cluster.criteria()` gives, invisibly, a list of the `labels` and the data frame `criteria`, with a row per
#'   fit: its `rank`; `silhouette`, `CPCC` and `dist.cor` as for [nmfkc()]; and `hard`, whether its scores are
#'   non-negative, without which there is no silhouette.
#' @seealso [nmf.cluster.flow()], [nmfkc.consensus()].
#' @examples
#' Y <- t(nmfkc.normalize(USArrests))
#' fits <- lapply(2:4, function(rank) nmfkc(Y, rank = rank, verbose = FALSE))
#' nmfkc.criterion(fits[[1]], Y)$criterion
#' print(nmf.cluster.criteria(fits, Y))
#' @export
nmfkc.criterion <- function(object, Y, detail = c("full", "fast", "minimal"), ..., Y.weights = NULL) {
  check_dots_empty(...)
  fit <- plain_fit(check_present(object), "object")
  detail <- check_choice(detail, "detail", c("full", "fast", "minimal"))
  B <- fitted_source(fit)$inputs
  samples <- new_samples(responses_of(fit, check_present(Y)) - (fit[["intercept"]] %||% 0), NULL, Y.weights)
  sums <- evaluate_fit(samples, fit$X, B, default_cores(), keep = FALSE)$sums
  fields <- c(r_squared(sums), list(
    sigma = residual_sd(sums), mae = sums$abs.r / sums$count, B.prob = column_shares(B),
    B.cluster = largest_in_columns(B), X.prob = row_shares(fit$X), X.cluster = largest_in_rows(fit$X)
  ))
  if (detail == "minimal") fields[] <- NA
  c(fields, list(criterion = c(
    fit_criteria(B, samples, sums, if (detail == "full") "fast" else detail),
    if (detail == "full") cluster_criteria(sample_distances(fit, Y), B), anchor_criteria(fit$X)
  )))
}

# The responses of `fit`, in its order; dense, unless they are `read` otherwise.
responses_of <- function(fit, Y, read = as_double_matrix) {
  B <- fitted_source(fit)$inputs
  if (is.data.frame(Y) && !is.null(fit$formula.meta)) {
    return(fitted_responses(fit, Y))
  }
  Y <- read(Y, "Y")
  check_shape(Y, "Y", nrow(fit$X), ncol(B), "as it was fitted")
  aligned(aligned(Y, 1, rownames(fit$X), "Y"), 2, colnames(B), "Y")
}

sample_distances <- function(fit, Y) {
  Y <- responses_of(fit, Y)
  if (ncol(Y) < 3) abort("data", "{.arg Y} has {ncol(Y)} sample{?s}; clustering them needs at least 3.")
  check_size(4 * as.double(ncol(Y))^2, "The distances among samples", "Use fits to fewer samples.")
  column_distances(Y)
}

# The `scores` (Q x N) of `fits` to the same samples, their `ranks` and their `labels`.
compared_fits <- function(fits, names, least) {
  if (inherits(fits, c("nmf", "nmfae"))) fits <- list(fits)
  if (!is.list(fits) || length(fits) < least) stop_argument(fits, "fits", paste("a list of at least", least, "fits"))
  fits <- lapply(unname(fits), function(fit) {
    if (inherits(fit, "fastnmfkc.rrr")) two_layers(fit) else plain_fit(fit, "fits")
  })
  scores <- lapply(fits, function(fit) {
    if (inherits(fit, "nmfkc.net")) t(fit$X.prob) else fit[["B.blup"]] %||% fitted_source(fit)$inputs
  })
  counts <- unique(vapply(scores, ncol, 0L))
  if (length(counts) > 1) abort("data", "The {.arg fits} must be to the same samples, but have {counts} of them.")
  ranks <- vapply(scores, nrow, 0L)
  if (!is.atomic(names %||% ranks) || length(names %||% ranks) != length(fits)) {
    stop_argument(names, "names", paste("a vector of", length(fits), "labels"))
  }
  scores <- lapply(scores, aligned, 2, colnames(scores[[1]]), "fits", "sample")
  list(first = fits[[1]], scores = scores, ranks = ranks, labels = as.character(names %||% ranks))
}

#' @rdname nmfkc.criterion
#' @export
nmf.cluster.criteria <- function(fits, Y, Y2 = NULL, names = NULL, plot = TRUE, ...) {
  if (!is.null(Y2)) stop_argument(Y2, "Y2", "NULL")
  compared <- compared_fits(check_present(fits), names, 1)
  distances <- sample_distances(compared$first, check_present(Y))
  measures <- do.call(rbind, lapply(compared$scores, function(B) list2DF(cluster_criteria(distances, B))))
  criteria <- cbind(rank = compared$ranks, measures, hard = vapply(compared$scores, min, 0) >= 0)
  result <- list(criteria = criteria, labels = compared$labels)
  class(result) <- c("fastnmfkc.cluster.criteria", "nmf.cluster.criteria")
  if (check_flag(plot, "plot")) plot.fastnmfkc.cluster.criteria(result, ...)
  invisible(result)
}

#' @rdname nmfkc.criterion
#' @export
print.fastnmfkc.cluster.criteria <- function(x, ...) {
  print(cbind(fit = x$labels, x$criteria), digits = 3, row.names = FALSE)
  invisible(x)
}

#' @rdname nmfkc.criterion
#' @export
plot.fastnmfkc.cluster.criteria <- function(x, ...) {
  plot_measures(as.matrix(x$criteria[c("silhouette", "CPCC", "dist.cor")]), x$labels, "Quality of the clusters", ...)
  invisible(x)
}

# A line for each of up to four `measures` (columns) that are at most 1, over the fits (rows).
plot_measures <- function(measures, labels, title, ...) {
  style <- list(pch = c(19, 17, 1, 15), lty = 1:4, col = c("black", group_colours(3)))
  style <- utils::modifyList(style, Filter(length, among(list(...), names(style))))
  draw_with(graphics::matplot, c(style, list(
    x = seq_along(labels), y = replace(measures, is.na(measures), Inf), type = "b", xaxt = "n", xlab = "Rank",
    ylab = "", main = title, ylim = with_legend_room(c(measures, 0.9, 1), 1)
  )), ...)
  own_axis(1, list(at = seq_along(labels), labels = labels), list(...))
  top_legend(colnames(measures), style)
}

#' @rdname layers-methods
#' @export
plot.fastnmfkc.rrr <- function(x, ..., which = c("convergence", "factors")) {
  switch(check_choice(which, "which", c("convergence", "factors")),
    convergence = plot(two_layers(x), ..., which = "convergence"),
    factors = nmf.rrr.heatmap(x, ...)
  )
  invisible(x)
}

#' @rdname layers-methods
#' @export
plot.fastnmfkc.prediction <- function(x, ...) {
  values <- bare_prediction(x)
  observed <- attr(x, if (is.factor(x)) "actual" else "Y1")
  if (is.factor(x) && is.null(observed)) {
    draw_with(bar_plot, list(height = table(values), main = "Predicted classes", border = NA), ...)
  } else if (is.factor(x)) {
    title <- sprintf("%.1f%% classified correctly", 100 * mean(values == observed, na.rm = TRUE))
    plot_matrix(unclass(table(observed, values)), list(main = title, xlab = "Predicted", ylab = "Observed"), list(...))
  } else if (is.null(observed)) {
    plot_matrix(values, list(main = "Predicted responses"), list(...))
  } else {
    draw_agreement(c(values), c(observed), FALSE, list(...))
  }
  invisible(x)
}

#' Show the three factors side by side
#'
#' Draws `X1`, `C` and `X2` as tables of colours, with their values where there is room. `X2` is turned, so that both
#' sets of variables run down the page. Choose this over [nmf.rrr.DOT()] when there are many variables.
#'
#' @param x A fit from [nmf.rrr()] or [nmf.rrr.signed()].
#' @param Y1.label,X1.label,X2.label,Y2.label Vectors of labels for the P1 responses, their Q groups, the R groups of
#'   covariates, and the P2 covariates; by default their names.
#' @param palette,palette.pos A vector of colours from 0 upwards.
#' @param palette.signed A vector of colours for a `C` with negative entries, with 0 in the middle.
#' @param show.C `FALSE` to show `Cp` and `Cn` in the place of `C`.
#' @param ... Graphical parameters for [graphics::image()].
#' @return `NULL`, invisibly.
#' @examples
#' cars <- t(scale(mtcars))
#' nmf.rrr.signed.heatmap(nmf.rrr.signed(cars[c(1, 4, 7), ], cars[-c(1, 4, 7), ], 3, 2))
#' @export
nmf.rrr.heatmap <- function(x, Y1.label = NULL, X1.label = NULL, X2.label = NULL, Y2.label = NULL, palette = NULL,
                            ...) {
  check_palette(palette, "palette")
  nmf.rrr.signed.heatmap(x, Y1.label, X1.label, X2.label, Y2.label, palette, ...)
}

#' @rdname nmf.rrr.heatmap
#' @export
nmf.rrr.signed.heatmap <- function(x, Y1.label = NULL, X1.label = NULL, X2.label = NULL, Y2.label = NULL,
                                   palette.pos = NULL, palette.signed = NULL, show.C = TRUE, ...) {
  labels <- layer_labels(check_present(x), list(Y1 = Y1.label, X1 = X1.label, X2 = X2.label, Y2 = Y2.label))
  palettes <- list(check_palette(palette.pos, "palette.pos"), check_palette(palette.signed, "palette.signed"))
  C <- with_names(x$C, labels$X1, labels$X2)
  panels <- c(
    list("Responses (X1)" = with_names(x$X1, labels$Y1, labels$X1)),
    if (check_flag(show.C, "show.C")) list("Effects (C)" = C) else list(Cp = pmax(C, 0), Cn = pmax(-C, 0)),
    list("Covariates (X2)" = with_names(t(x$X2), labels$Y2, labels$X2))
  )
  tall <- vapply(panels, function(M) nrow(M) > most_labelled && !has_ordered_rows(M), NA)
  panels[tall] <- lapply(panels[tall], with_leading_rows)
  names(panels)[tall] <- paste0(names(panels)[tall], ", leading")
  plot_matrices(panels, list(...), colours = lapply(panels, function(M) palettes[[1 + any(M < 0)]]))
  invisible()
}

check_palette <- function(colours, arg) {
  valid <- is.null(colours) || length(colours) > 0 && !inherits(try(grDevices::col2rgb(colours), TRUE), "try-error")
  if (valid) colours else stop_argument(colours, arg, "a vector of R colours")
}

# The labels of the four layers: those `given`, or else their names.
layer_labels <- function(fit, given, arg = "x") {
  check_layers(fit, arg)
  own <- list(
    Y1 = side_labels(fit$X1, 1), X1 = side_labels(fit$X1, 2), X2 = side_labels(fit$X2, 1), Y2 = side_labels(fit$X2, 2)
  )
  Map(function(labels, names, layer) {
    if (!is.null(labels) && (!is.atomic(labels) || length(labels) != length(names))) {
      stop_argument(labels, paste0(layer, ".label"), paste("a vector of", length(names), "labels"))
    }
    as.character(labels %||% names)
  }, given, own, names(own))
}

#' Draw three layers with Graphviz
#'
#' Describes the paths from the groups of covariates to the groups of responses in the DOT language, and if you wish
#' the variables in each group. Negative effects are dashed.
#'
#' @param result A fit from [nmf.rrr()] or [nmf.rrr.signed()], or its inference.
#' @param type `"XCX"` for the groups alone, or `"YXCXY"` for the variables too.
#' @param threshold A non-negative number: the least absolute value that gets an edge.
#' @param sig.level A number between 0 and 1, or `NULL`. After [nmf.rrr.inference()], an edge of `C` needs a smaller
#'   p-value, and gets stars.
#' @param weight_scale,weight_scale_x1,weight_scale_theta,weight_scale_x2 Non-negative numbers: the width of the
#'   strongest edge; and of that of `X1`, `C` and `X2`.
#' @param Y1.title,X1.title,X2.title,Y2.title Strings: the titles of the four boxes.
#' @param hide.isolated `TRUE` to leave out variables without an edge.
#' @inheritParams nmfkc.net.DOT
#' @inheritParams nmf.rrr.heatmap
#' @return A string of class `"nmfkc.DOT"`. `plot()` renders it with the package \pkg{DiagrammeR}.
#' @examples
#' cars <- t(scale(mtcars))
#' nmf.rrr.DOT(nmf.rrr.signed(cars[c(1, 4, 7), ], cars[-c(1, 4, 7), ], 3, 2), "YXCXY", threshold = 0.1)
#' @export
nmf.rrr.DOT <- function(result, type = c("XCX", "YXCXY"), threshold = 0.01, sig.level = 0.1, rankdir = "LR",
                        fill = TRUE, weight_scale = 5, weight_scale_x1 = weight_scale,
                        weight_scale_theta = weight_scale, weight_scale_x2 = weight_scale, Y1.label = NULL,
                        X1.label = NULL, X2.label = NULL, Y2.label = NULL, Y1.title = "Output (Y1)",
                        X1.title = "Response (X1)", X2.title = "Covariate (X2)", Y2.title = "Input (Y2)",
                        hide.isolated = TRUE) {
  given <- list(Y1 = Y1.label, X1 = X1.label, X2 = X2.label, Y2 = Y2.label)
  labels <- layer_labels(check_present(result), given, "result")
  whole <- check_choice(type, "type", c("XCX", "YXCXY")) == "YXCXY"
  threshold <- check_number(threshold, "threshold")
  layer <- function(M, from, to, width, tests = list(passed = TRUE, stars = "")) {
    dot_layer(M, abs(M) >= threshold & M != 0 & tests$passed, from, to, width, tests$stars)
  }
  tests <- edge_tests(if (is_inferred_layers(result)) inferred_view(result, "C"), "C", sig.level)
  edges <- rbind(
    if (whole) layer(result$X2, "Y2", "X2", check_number(weight_scale_x2, "weight_scale_x2")),
    layer(result$C, "X2", "X1", check_number(weight_scale_theta, "weight_scale_theta"), tests),
    if (whole) layer(result$X1, "X1", "Y1", check_number(weight_scale_x1, "weight_scale_x1"))
  )
  titles <- list(Y2 = Y2.title, X2 = X2.title, X1 = X1.title, Y1 = Y1.title)
  colours <- c(Y2 = "#FDE3C8", X2 = "#F6C391", X1 = "#A9CBEA", Y1 = "#D3E5F5")
  hides <- check_flag(hide.isolated, "hide.isolated")
  boxes <- lapply(names(titles)[whole | startsWith(names(titles), "X")], function(name) {
    marks <- unstable_marks(list(X.unstable = result[[paste0(name, ".unstable")]]))
    quoted <- marked(dot_quote(labels[[name]]), marks)
    dot_group(name, quoted, titles[[name]], colours[[name]], fill, if (hides) edges)
  })
  graph <- model_graph(unlist(boxes), edges, check_choice(rankdir, "rankdir", c("LR", "TB", "RL", "BT")), FALSE)
  classed(unclass(graph), c("nmfae.DOT", "nmfkc.DOT"))
}

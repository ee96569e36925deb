#' Fits as data frames
#'
#' Methods for the generics of the package \pkg{generics}, which \pkg{broom} also exports.
#'
#' @param x A fit of class `"nmf"`.
#' @param matrix `"XC"` for the effect of each covariate on each response, `"C"`, or `"X"`. The default is
#'   `"XC"` for a model with covariates and `"X"` for others.
#' @param data The data frame that was fitted, or any with a row per sample or node.
#' @param newdata For a fit to a formula: a data frame of new samples.
#' @param ... Ignored.
#' @return A data frame. `tidy()` has a row per cell of the matrix, with its `estimate`. `glance()` has one
#'   row, whose `r.squared` is about each row's mean, as for [lm()].
#'   `augment()` has a row per sample: the data, and `.fitted` (with the response's name, if there
#'   are several), `.resid` where the data hold the responses, and `.class` for a class response. For plain
#'   NMF, `.class` is the leading basis, and each basis's share takes the place of a matrix's fitted values. For a
#'   network it has a row per node, with `.cluster` and the memberships.
#' @examplesIf requireNamespace("generics", quietly = TRUE)
#' fit <- nmfkc.signed(mpg + hp ~ wt + qsec, data = mtcars)
#' generics::tidy(fit)
#' generics::glance(fit)
#' head(generics::augment(fit, mtcars))
#' @name tidiers
NULL

#' @rdname tidiers
#' @exportS3Method generics::tidy
tidy.fastnmfkc <- function(x, matrix = NULL, ...) {
  is_network <- inherits(x, "nmfkc.net")
  choices <- c(if (has_covariates(x)) "XC", "X", "C")
  matrix <- check_choice(matrix %||% choices[1], "matrix", choices)
  M <- if (matrix == "XC") effects_of(x) else x[[matrix]]
  columns <- switch(matrix,
    XC = c("response", "term"),
    X = c(if (is_network) "node" else "response", "basis"),
    C = c("basis", if (is_network) "other.basis" else "term")
  )
  labels <- function(side) dimnames(M)[[side]] %||% as.character(seq_len(dim(M)[side]))
  list2DF(stats::setNames(
    list(rep(labels(1), each = ncol(M)), rep(labels(2), nrow(M)), c(t(M))),
    c(columns, "estimate")
  ))
}

# XC, with a free intercept in the place of the constant covariate's zeros.
effects_of <- function(fit) {
  XC <- fit$X %*% fit$C
  if (is.null(fit$intercept)) {
    return(XC)
  }
  colnames(XC) <- colnames(XC) %||% seq_len(ncol(XC))
  cbind("(Intercept)" = fit$intercept, XC[, colnames(XC) != "(Intercept)", drop = FALSE])
}

#' @rdname tidiers
#' @exportS3Method generics::glance
glance.fastnmfkc <- function(x, ...) {
  fields <- c(
    "rank", "objfunc", "r.squared", "r.squared.centered", "sigma", "mae", "ridge", "iter", "converged", "solver"
  )
  fit <- replace(unclass(x), "r.squared", x$r.squared.centered)
  list2DF(c(fit[intersect(fields, names(fit))], nobs = x$n.obs))
}

#' @rdname tidiers
#' @exportS3Method generics::augment
augment.fastnmfkc <- function(x, data = NULL, newdata = NULL, ...) {
  data <- newdata %||% data
  added <- if (inherits(x, "nmfkc.net")) {
    nodes <- data_rows(data, rownames(x$X), nrow(x$X))
    c(list(.cluster = x$X.cluster[nodes]), as_frame_columns(t(x$X.prob[nodes, , drop = FALSE]), ".prob"))
  } else if (!has_covariates(x) && is.null(newdata)) {
    c(if (!is.null(x$formula.meta)) prediction_columns(x, data, FALSE), basis_columns(x, data))
  } else {
    prediction_columns(x, data, !is.null(newdata))
  }
  with_columns(data, added)
}

with_columns <- function(data, added) {
  if (is.null(data)) {
    return(list2DF(added))
  }
  if (!is.data.frame(data) || nrow(data) != length(added[[1]])) {
    stop_argument(data, "data", paste("a data frame of", length(added[[1]]), "rows"))
  }
  data[names(added)] <- added
  data
}

# Which of `count` samples or nodes, with these `names`, each row of `data` describes.
data_rows <- function(data, names, count) {
  if (!is.data.frame(data) || is.null(names)) {
    return(seq_len(count))
  }
  labels <- if (has_label_column(data) && all(data[[1]] %in% names)) as.character(data[[1]]) else rownames(data)
  c(aligned(matrix(seq_len(count), dimnames = list(names, NULL)), 1, labels, "x", "sample"))
}

basis_columns <- function(fit, data) {
  B <- stats::predict(fit, type = "scores")
  rows <- data_rows(data, colnames(B), ncol(B))
  shares <- as_frame_columns(column_shares(B[, rows, drop = FALSE]), ".prob")
  c(list(.class = stats::predict(fit, type = "class")[rows]), stats::setNames(shares, paste0(".prob_", rownames(B))))
}

prediction_columns <- function(fit, data, is.new) {
  recipe <- fit$formula.meta
  predicts <- is.new || (!is.null(recipe) && has_covariates(fit))
  predicted <- function(type) stats::predict(fit, newdata = if (predicts) data, type = type)
  values <- predicted("response")
  if (!predicts) values <- values[, data_rows(data, colnames(values), ncol(values)), drop = FALSE]
  responses <- if (is.null(recipe$levels)) unlist(lapply(recipe$responses, all.vars))
  observed <- length(responses) > 0 && all(responses %in% names(data))
  c(
    as_frame_columns(values, ".fitted"), if (!is.null(recipe$levels)) list(.class = predicted("class")),
    if (observed) as_frame_columns(recipe_responses(recipe, data, "data") - values, ".resid")
  )
}

as_frame_columns <- function(M, prefix) {
  names <- if (nrow(M) == 1) prefix else paste(prefix, rownames(M) %||% seq_len(nrow(M)), sep = "_")
  stats::setNames(lapply(seq_len(nrow(M)), function(p) unname(M[p, ])), names)
}

#' Use a non-negative fit
#'
#' @inheritParams predict.nmfkc.signed
#' @param object A fit from [nmfkc()].
#' @param newdata A data frame for a fit to a [formula][formulas], or raw inputs (p x M) for one that
#'   stores `pars`. It overrides `newA`.
#' @param type `"response"` for XB; `"prob"` for X times each column's shares of B; `"class"` for the row
#'   where that is largest or, without covariates, for the basis with the largest score; or `"scores"` for B itself.
#' @param prob.method `"shares"`, as under `type`; `"softmax"` of those, the default for a classifier from a
#'   formula; or `"simplex"` or `"clip"` of XB, as for [predict.nmfkc.signed()].
#' @param newY New responses (P x M, dense or sparse, NA allowed). They get the B that fits them best
#'   with X held, under the fit's loss, exactly.
#' @return `predict()` gives a P x M matrix, a Q x M matrix of scores, or M classes. `summary()` gives a list
#'   of the fit's scalars, `prop.missing` (percent), and the shares below 1e-4 of X and `B.prob`.
#' @examples
#' Y <- t(iris[1:4])
#' fit <- nmfkc(Y[, 1:140], rank = 2)
#' predict(fit, newY = Y[, 141:143], type = "scores")
#' summary(fit)
#' @name predict.nmfkc
#' @aliases summary.nmfkc
#' @export
predict.fastnmfkc.nonnegative <- function(object, newA = NULL, newdata = NULL,
                                          type = c("response", "prob", "class", "scores"), ...,
                                          newY = NULL, prob.method = NULL,
                                          cores = getOption("mc.cores", 2L)) {
  check_dots_empty(...)
  type <- check_choice(type, "type", c("response", "prob", "class", "scores"))
  check_fit(object)
  if (!is.null(newY) && !is.null(newA %||% newdata)) {
    abort("argument", "Give {.arg newY} or new covariates, not both.")
  }
  source <- if (is.null(newY)) {
    covariate_source(object, newA, newdata)
  } else {
    score_source(response_scores(object, newY, cores))
  }
  values <- if (type == "scores") {
    with_names(scores_from(source, cores), colnames(object$X), colnames(source$inputs))
  } else if (type == "class" && !has_covariates(object)) {
    if (is.null(newY)) leading_bases(object) else colnames(object$X)[largest_in_columns(source$inputs)]
  } else {
    predict_by_shares(object, source, type, probability_method(object, prob.method, "shares"), cores)
  }
  if (is.null(newA %||% newdata %||% newY)) padded(values, object) else values
}

# Those of a fit's own samples. One that was never observed has the mean scores, and no basis.
leading_bases <- function(fit) {
  clusters <- if (length(fit$B.cluster) == ncol(fit$B)) fit$B.cluster else largest_in_columns(fit$B)
  colnames(fit$X)[as.integer(clusters)]
}

# The softmax is of the shares too: under a kernel, the scores' sum tells how near the data are, and not the class.
predict_by_shares <- function(fit, source, type, method, cores) {
  by_shares <- type == "prob" && method %in% c("shares", "softmax") && !is_single_response(fit)
  if (by_shares) source <- score_source(score_shares(source, cores))
  predict_as(fit, source, if (by_shares && method == "shares") "response" else type, method, cores)
}

covariate_source <- function(fit, newA, newdata) {
  if (!is.null(newA %||% newdata) && !has_covariates(fit)) {
    abort("argument", "This fit has no covariates; {.arg newY} scores new samples.")
  }
  fit <- unclass(fit)
  if (is.null(fit$A.attr$dimnames[[1]]) && identical(colnames(fit$C)[1], "Cov1")) colnames(fit$C) <- NULL
  prediction_source(fit, if (is.null(newdata)) newA, newdata)
}

score_shares <- function(source, cores) {
  B <- scores_from(source, cores)
  inputs <- source$inputs
  if (scan_values(B)$least < 0) stop_at_cell(inputs, inputs < 0 & !is.na(inputs), source$arg, "a negative value")
  column_shares(B)
}

response_scores <- function(fit, newY, cores) {
  X <- fit$X
  if (!is_sparse_matrix(newY)) {
    newY <- as_new_samples(newY, "newY", nrow(X), rownames(X))
    check_values(newY, "newY", allow.na = TRUE, non.negative = TRUE)
  } else {
    newY <- aligned(general_sparse(newY, "newY"), 1, rownames(X), "newY")
  }
  check_shape(newY, "newY", nrow(X), ncol(newY), "a row per row of the fit")
  samples <- new_samples(newY, NULL, NULL, non.negative = TRUE)
  # With covariates, C.L1 is on C and says nothing of single samples' scores.
  penalties <- as.list(fit$penalties * !has_covariates(fit))
  settings <- core_settings(fit[c("solver", "method", "X.restriction", "epsilon", "maxit")], "nonnegative", penalties)
  arguments <- list(samples = core_samples(samples), X = X, settings = settings)
  B <- with_names(call_core("scores", arguments, cores), colnames(X), colnames(newY))
  B[, !is_observed(samples, 2)] <- NA
  B
}

#' @rdname predict.nmfkc
#' @export
summary.fastnmfkc.nonnegative <- function(object, ...) {
  check_dots_empty(...)
  fit <- unclass(object)
  classed(c(
    fit[c("call", "dims", "rank", "runtime", "n.missing")], list(prop.missing = 100 * fit$n.missing / fit$n.total),
    fit[c(
      "method", "iter", "maxit", "epsilon", "epsilon.iter", "objfunc.increases", "converged", "objfunc", "r.squared",
      "r.squared.uncentered", "r.squared.centered", "sigma", "mae", "solver", "ridge", "guard",
      "prior", "penalties", "pars"
    )],
    list(left.out = left_out(object)), fit$criterion, factor_measures(fit[c("X", "B.prob")], "sparsity", sparsity),
    factor_measures(fit["X"], "range", range)
  ), "summary.nmfkc")
}

#' Summarise a signed fit
#'
#' @param object A fit from [nmfkc.signed()].
#' @param x A summary.
#' @param digits A whole number of significant digits.
#' @param ... Ignored by `print()`; otherwise must be empty.
#' @return A list of class `"summary.nmfkc.signed"`. It has the fit's scalar fields, `Q_obs` (P) and
#'   `Q`, and for each factor M: `M.range`; `M.sparsity`, the share of entries below 1e-4 (X, Cp, Cn);
#'   and `M.negfrac`, the negative entries' share of the absolute sum (X, C, B). A classifier's has `left.out`: the
#'   `accuracy`, `log.loss` and `confusion` table of samples left out one at a time, with X and the ridge held (or in
#'   five folds, as its `method` says). Leaving one out judges at most 2,000 samples; 500 in a fit to matrices or to
#'   streamed features.
#' @examples
#' cars <- t(scale(mtcars))
#' summary(nmfkc.signed(cars[c("disp", "hp", "wt"), ], cars[c("cyl", "gear"), ], rank = 2))
#' @name summary.nmfkc.signed
#' @export
summary.fastnmfkc.signed <- function(object, ...) {
  check_dots_empty(...)
  fit <- unclass(object)
  classed(c(
    list(left.out = left_out(object), call = fit$call, Q_obs = nrow(fit$X), Q = fit$rank),
    fit[c(
      "D", "X.restriction", "Y.signed", "iter", "maxit", "epsilon", "epsilon.iter",
      "objfunc.increases", "converged", "runtime", "objfunc", "r.squared", "r.squared.uncentered",
      "r.squared.centered", "mae"
    )],
    factor_measures(fit[c("X", "Cp", "Cn")], "sparsity", sparsity),
    factor_measures(fit[c("X", "Cp", "Cn", "C", "B")], "range", range),
    factor_measures(fit[c("X", "C", "B")], "negfrac", negative_share),
    fit[c("pars", "dims", "solver", "ridge", "objfunc.bound", "optimality.gap", "guard", "prior", "penalties")],
    fit[intersect(c("objective", "objective.bound"), names(fit))], list(beta.tried = fit$formula.meta$search$beta)
  ), "summary.nmfkc.signed")
}

factor_measures <- function(factors, suffix, measure) {
  stats::setNames(
    lapply(factors, function(M) if (is.matrix(M)) measure(M) else NA_real_),
    paste0(names(factors), ".", suffix)
  )
}

sparsity <- function(M) mean(abs(M) < 1e-4)

negative_share <- function(M) if (any(M < 0)) -sum(M[M < 0]) / sum(abs(M)) else 0

#' @rdname summary.nmfkc.signed
#' @export
print.summary.fastnmfkc <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  number <- function(value) if (length(value) == 1 && !is.na(value)) format(value, digits = digits)
  penalised <- isTRUE(x$ridge > 0)
  print_call(x$call)
  print_fields(c(
    Model = x$dims, Features = features_text(x$pars, digits, x$beta.tried),
    Type = x[["type"]], Method = x[["method"]], "X restriction" = x$X.restriction,
    Solver = x$solver, network_fields(x, digits), regulariser_fields(x, digits),
    Convergence = convergence_text(x, digits),
    Runtime = if (is.numeric(x$runtime)) paste(number(x$runtime), "s") else x$runtime
  ))
  cat("\n")
  print_fields(c(
    Loss = number(x[["objfunc"]]), "Loss with the ridge" = if (penalised) number(x[["objective"]]),
    "Its lower bound" = number(if (penalised) x$objective.bound else x$objfunc.bound),
    "Optimality gap" = number(x$optimality.gap), "R-squared" = number(zapsmall(c(x$r.squared.centered, 1))[1]),
    "R-squared about 0" = number(x$r.squared.uncentered),
    "Squared correlation" = number(x[["r.squared"]]), "Mean absolute error" = number(x$mae),
    "Effective rank" = number(x[["effective.rank"]])
  ))
  cat("\n")
  print(factor_table(x, c("X", "X1", "Cp", "Cn", "C", "X2", "B", "B.prob"), digits), quote = FALSE, right = TRUE)
  if (!is.null(x$left.out)) {
    cat("\nAs a classifier, by ", x$left.out$method, ", on ", sum(x$left.out$confusion), " samples:\n", sep = "")
    print_fields(c(Accuracy = number(x$left.out$accuracy), "Log loss" = number(x$left.out$log.loss)))
    print(x$left.out$confusion)
  }
  if (!is.null(x$X.cluster.counts)) {
    cat("\nNodes per group:\n")
    print(x$X.cluster.counts)
  }
  invisible(x)
}

factor_table <- function(x, factors, digits) {
  cell <- function(value) if (is.null(value) || is.na(value)) "" else format(value, digits = digits)
  table <- t(vapply(factors, function(name) {
    measure <- function(suffix) x[[paste0(name, ".", suffix)]]
    c(
      min = cell(measure("range")[1]), max = cell(measure("range")[2]),
      "share near 0" = cell(measure("sparsity")), "negative mass" = cell(measure("negfrac"))
    )
  }, character(4)))
  table[rowSums(table != "") > 0, colSums(table != "") > 0, drop = FALSE]
}

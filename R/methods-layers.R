#' Use a three-layer fit
#'
#' @param object,x A fit from [nmf.rrr()] or [nmf.rrr.signed()]; or for `print()` and `plot()`, its summary or
#'   prediction.
#' @param newY2 New covariates, P2 x M, whose rows are matched by name; or `NULL` for the fitted samples. A sample with
#'   an NA gets NA.
#' @param Y,Y1 The observed responses, P1 x N. `predict()` keeps them so that `plot()` can compare.
#' @param type `"response"`, or `"class"` for the row with the largest response.
#' @param which `"convergence"`, or `"factors"` for [nmf.rrr.heatmap()].
#' @param matrix `"XC"` for the effect `X1 C X2` of each covariate on each response, `"C"`, `"X1"` or `"X2"`.
#' @param data A data frame with a row per sample, to add columns to.
#' @param X1.colnames,X2.rownames Q and R distinct strings: new names for the groups of responses and of covariates.
#' @param digits A whole number of significant digits.
#' @param ... Graphical parameters for `plot()`. Ignored by `print()` and the tidiers; otherwise must be empty.
#' @return `coef()` gives `C`, or after [nmf.rrr.inference()] its table. `fitted()` and `residuals()` give P1 x N
#'   matrices, and `predict()` a P1 x M matrix or a factor. `summary()` gives the fit's statistics, the number of
#'   parameters `n.params`, and each factor's range and sparsity. `tidy()`, `glance()` and `augment()` give
#'   [data frames][tidiers]. The `.rename` functions give the fit.
#' @examples
#' train <- t(scale(mtcars))[, 1:24]
#' test <- t(scale(mtcars))[, 25:32]
#' fit <- nmf.rrr.signed(train[c("mpg", "hp"), ], train[c("cyl", "disp", "wt", "carb"), ])
#' summary(nmf.rrr.rename(fit, X1.colnames = c("Economy", "Power")))
#' plot(predict(fit, test, Y1 = test[c("mpg", "hp"), ]))
#' @name layers-methods
#' @aliases predict.nmfae predict.nmfae.signed summary.nmfae summary.nmfae.signed plot.nmfae plot.predict.nmfae
NULL

check_layers <- function(fit, arg) {
  if (!inherits(fit, "fastnmfkc.rrr")) stop_argument(fit, arg, "a fit from nmf.rrr() or nmf.rrr.signed()")
  factors <- unclass(fit)[c("X1", "C", "X2")]
  if (!all(vapply(factors, is_double_matrix, NA)) || !identical(dim(fit$C), c(ncol(fit$X1), nrow(fit$X2)))) {
    abort("argument", "{.arg {arg}} is not a whole fit: its {.field X1}, {.field C} and {.field X2} do not match.")
  }
  fit
}

is_signed_layers <- function(fit) inherits(fit, "nmfae.signed")

layers_text <- function(x) {
  do.call(sprintf, c("Y1(%1$d,%3$d)~X1(%1$d,%4$d)C(%4$d,%5$d)X2(%5$d,%2$d)Y2(%2$d,%3$d)", as.list(c(x$dims, x$rank))))
}

# The fit as one of two layers, Y1 ~ X C A, on which the shared methods work. By default A is Y2.
two_layers <- function(fit, X = fit$X1, C = fit$C %*% fit$X2, signed = is_signed_layers(fit)) {
  check_layers(fit, "object")
  model <- paste0(layers_text(fit), if (fit$n.filled > 0) paste(", with", fit$n.filled, "inputs filled"))
  view <- unclass(fit)
  view[c("X", "C", "B", "XB", "rank", "D", "dims", "X.restriction")] <- list(
    X, C, fit$B1, fit$Y1hat, ncol(X), ncol(C), model, "colSums"
  )
  classed(view, c(if (signed) "nmfkc.signed", "nmfkc", "nmf"))
}

#' @rdname layers-methods
#' @export
print.fastnmfkc.rrr <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print(two_layers(x), digits = digits)
  invisible(x)
}

#' @rdname layers-methods
#' @export
coef.fastnmfkc.rrr <- function(object, ...) coef.fastnmfkc(object, ...)

#' @rdname layers-methods
#' @export
fitted.fastnmfkc.rrr <- function(object, ...) stats::fitted(two_layers(object), ...)

#' @rdname layers-methods
#' @export
residuals.fastnmfkc.rrr <- function(object, Y, ...) stats::residuals(two_layers(object), Y, ...)

#' @rdname layers-methods
#' @export
nobs.fastnmfkc.rrr <- function(object, ...) object$n.obs

new_layer_inputs <- function(fit, newY2) as_new_samples(newY2, "newY2", ncol(fit$X2), colnames(fit$X2))

#' @rdname layers-methods
#' @export
predict.fastnmfkc.rrr <- function(object, newY2 = NULL, Y1 = NULL, type = c("response", "class"), ...) {
  check_dots_empty(...)
  type <- check_choice(type, "type", c("response", "class"))
  flat <- two_layers(object)
  check_fit(flat)
  source <- fitted_source(flat)
  if (!is.null(newY2)) source <- list(inputs = new_layer_inputs(object, newY2), C = flat$C, arg = "newY2")
  values <- predict_as(flat, source, type, "simplex", default_cores())
  if (!is.null(Y1)) {
    Y1 <- as_new_samples(Y1, "Y1", nrow(flat$X), rownames(flat$X))
    check_shape(Y1, "Y1", nrow(flat$X), ncol(source$inputs), "like the prediction")
  }
  if (type == "class") {
    single <- is_single_response(flat)
    classes <- if (single) flat$Y.levels else rownames(flat$X) %||% as.character(seq_len(nrow(flat$X)))
    actual <- if (!is.null(Y1)) classes[if (single) 1 + (Y1 > 0.5) else largest_in_columns(Y1)]
    values <- structure(factor(values, unique(classes)), actual = if (!is.null(Y1)) factor(actual, unique(classes)))
  } else {
    attr(values, "Y1") <- Y1
  }
  structure(values, class = c("fastnmfkc.prediction", "predict.nmfae", class(values)))
}

bare_prediction <- function(x) structure(x, Y1 = NULL, actual = NULL, class = if (is.factor(x)) "factor")

#' @rdname layers-methods
#' @export
print.fastnmfkc.prediction <- function(x, ...) {
  print(bare_prediction(x), ...)
  invisible(x)
}

#' @rdname layers-methods
#' @export
summary.fastnmfkc.rrr <- function(object, ...) {
  check_dots_empty(...)
  fit <- unclass(check_layers(object, "object"))
  factors <- fit[c("X1", "C", "X2")]
  kept <- c(
    "call", "dims", "rank", "autoencoder", "method", "solver", "ridge", "guard", "penalties", "niter", "iter", "maxit",
    "epsilon", "converged", "runtime", "objfunc", "objective", "r.squared", "r.squared.uncentered",
    "r.squared.centered", "sigma", "mae", "n.missing"
  )
  published <- c(if (is_signed_layers(object)) "summary.nmfae.signed", "summary.nmfae")
  structure(class = c("summary.fastnmfkc.rrr", published), c(
    fit[kept], as.list(fit$rank),
    list(
      model = two_layers(object)$dims, n.params = sum(lengths(factors)),
      prop.missing = 100 * fit$n.missing / fit$n.total
    ),
    factor_measures(factors, "sparsity", sparsity), factor_measures(factors, "range", range)
  ))
}

#' @rdname layers-methods
#' @export
print.summary.fastnmfkc.rrr <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  shown <- replace(unclass(x), "dims", x$model)
  table <- x[["coefficients"]]
  if (is.null(table)) {
    print.summary.fastnmfkc(shown, digits)
  } else {
    shown$coefficients[c("Covariate", "unstable")] <- list(
      paste0(table$Covariate, unstable_marks(list(X.unstable = x$X2.unstable[table$Covariate]))),
      unname(x$X1.unstable[table$Basis]) %||% table$unstable
    )
    print.summary.fastnmfkc.inference(shown, digits, ...)
  }
  invisible(x)
}

layer_matrices <- c("XC", "C", "X1", "X2")

layer_estimate <- function(fit, matrix) if (matrix == "XC") fit$X1 %*% fit$C %*% fit$X2 else fit[[matrix]]

#' @rdname layers-methods
#' @exportS3Method generics::tidy
tidy.fastnmfkc.rrr <- function(x, matrix = "XC", ...) {
  matrix <- check_choice(matrix, "matrix", layer_matrices)
  columns <- list(
    XC = c("response", "term"), C = c("basis", "group"), X1 = c("response", "basis"), X2 = c("group", "term")
  )
  stats::setNames(tidy.fastnmfkc(two_layers(x, C = layer_estimate(x, matrix)), "C"), c(columns[[matrix]], "estimate"))
}

#' @rdname layers-methods
#' @exportS3Method generics::glance
glance.fastnmfkc.rrr <- function(x, ...) {
  cbind(rank1 = x$rank[[1]], rank2 = x$rank[[2]], glance.fastnmfkc(two_layers(x))[-1])
}

#' @rdname layers-methods
#' @exportS3Method generics::augment
augment.fastnmfkc.rrr <- function(x, data = NULL, ...) augment.fastnmfkc(two_layers(x, signed = TRUE), data)

#' @rdname layers-methods
#' @export
nmf.rrr.rename <- function(x, X1.colnames = NULL, X2.rownames = NULL) {
  check_layers(check_present(x), "x")
  first <- group_names(X1.colnames, "X1.colnames", colnames(x$X1))
  second <- group_names(X2.rownames, "X2.rownames", rownames(x$X2))
  like <- function(matrices) grep(sprintf("^(%s)($|\\.(prob|se|ci))", matrices), names(x), value = TRUE)
  for (name in like("C|Cp|Cn")) dimnames(x[[name]]) <- list(first, second)
  for (name in like("B|B1|H")) rownames(x[[name]]) <- first
  for (name in like("X1")) colnames(x[[name]]) <- first
  for (name in like("B2|X2")) rownames(x[[name]]) <- second
  for (name in intersect(c("X.anchor", "X1.agreement", "X1.unstable"), names(x))) names(x[[name]]) <- first
  for (name in intersect(c("X2.agreement", "X2.unstable"), names(x))) names(x[[name]]) <- second
  if (!is.null(x[["coefficients"]])) x$coefficients[c("Basis", "Covariate")] <- list(first[row(x$C)], second[col(x$C)])
  x
}

#' @rdname layers-methods
#' @export
nmf.rrr.signed.rename <- nmf.rrr.rename

group_names <- function(new, arg, old) {
  new <- new %||% old
  if (!is.character(new) || length(new) != length(old) || anyNA(new) || anyDuplicated(new)) {
    stop_argument(new, arg, paste(length(old), "distinct strings"))
  }
  as.vector(new)
}

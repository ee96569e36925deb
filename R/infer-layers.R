#' Standard errors and intervals for three layers
#'
#' Refits the whole model to reweighted samples, and gives intervals for `C`, for the groups `X1` and `X2`, and for the
#' effects `XC = X1 C X2` of each covariate on each response. The effects are determined by the data even when the
#' groups are not, so report them if `summary()` calls a group unstable. See [nmfkc.inference()] for the methods.
#'
#' Noise makes the groups overlap more than they do, which biases `C`. So half of the draws of `X1`, `C` and `X2` leave
#' out the loadings that may be noise, and the intervals reach over both readings.
#'
#' `method = "onestep"` is what the package \pkg{nmfkc} does. It treats `X1` and `X2` as known, so its intervals are too
#' short. Fewer than 5 samples cannot be resampled; unless you ask for that method, their errors and intervals are NA.
#'
#' @param object A fit from [nmf.rrr()] or [nmf.rrr.signed()]; for the methods, its inference.
#' @param Y1,Y2 The responses (P1 x N) and covariates (P2 x N) that were fitted. For `predict()`, `Y1` is as for
#'   [any fit][layers-methods].
#' @param wild.bootstrap `FALSE` for no draws: only the sandwich standard errors of `C`, with `X1` and `X2` held.
#' @param ... Options of [nmfkc.inference()], named in full, such as `wild.B`, `method` and `cluster`; its
#'   `refit.epsilon` is 1e-5 here. For the methods, as for those of [nmfkc.inference()][inference-methods].
#' @param Y1.weights The weights that were fitted, if any.
#' @param x An inference.
#' @param matrix `"C"`, `"XC"`, `"X1"` or `"X2"`.
#' @param which `"intervals"`, or a plot [of any fit][layers-methods].
#' @inheritParams layers-methods
#' @inheritParams inference-methods
#' @return The fit, with the fields that [nmfkc.inference()] adds for C; and under `"full"` those that it adds for X,
#'   once for `X1` and once for `X2`, and `effect.draws` for `XC`.
#'   `identification` has the checks of the `left` and the `right` side. The methods
#'   give what [those of two layers][inference-methods] do.
#' @examples
#' cars <- t(scale(mtcars))
#' Y1 <- cars[c("mpg", "qsec"), ]
#' Y2 <- cars[c("wt", "hp", "carb"), ]
#' inferred <- nmf.rrr.signed.inference(nmf.rrr.signed(Y1, Y2), Y1, Y2, wild.B = 100)
#' summary(inferred)
#' confint(inferred, matrix = "XC")
#' @export
nmf.rrr.inference <- function(object, Y1, Y2 = Y1, wild.bootstrap = TRUE, ..., Y1.weights = NULL) {
  fit <- without_inference(check_layers(check_present(object), "object"))
  given <- inference_arguments(list(..., wild.bootstrap = wild.bootstrap))
  if (is.null(Y1.weights) && !is.null(fit$call$Y1.weights) && fit$method == "KL") {
    abort("argument", "The fit was made with {.arg Y1.weights}, which it does not store; give them again.")
  }
  flat <- two_layers(fit)
  too_few <- is.null(given$method) && fit$n.obs < fewest_units && isTRUE(given$wild.bootstrap)
  request <- inference_request(flat, if (too_few) replace(given, "method", "onestep") else given)
  fitter <- if (is_signed_layers(fit)) nmf.rrr.signed else nmf.rrr
  chosen <- c(request$options, list(Y1.weights = Y1.weights))
  options <- layer_options(refit_options(with_automatic_defaults(fit), fitter, chosen))
  options$pairs <- rank_pairs(nrow(fit$C), ncol(fit$C))
  check_present(Y1)
  in_layer_terms({
    samples <- layer_samples(Y1, Y2, options)
    check_fitted_shape(flat, samples$shape)
    check_fitted_values(flat, samples, options$cores)
    if (!is.null(given$cluster)) request$cluster <- cluster_numbers(given$cluster, samples, NULL)
    inferred <- infer_layers(fit, layers_problem(samples, options), request)
    if (too_few) without_errors(inferred) else inferred
  })
}

#' @rdname nmf.rrr.inference
#' @export
nmf.rrr.signed.inference <- nmf.rrr.inference

is_inferred_layers <- function(fit) inherits(fit, "fastnmfkc.rrr.inference")

# A draw may need the guard, or the penalty on overlap, that the fit could do without.
with_automatic_defaults <- function(fit) {
  unset <- function(strengths) strengths == 0 & !names(strengths) %in% names(fit$call)
  if (unset(c(guard = fit$guard))) fit$guard <- NULL
  fit$penalties <- fit$penalties[!unset(fit$penalties)]
  fit
}

without_errors <- function(inferred) {
  warn(
    "draws", "{inferred$n.obs} sample{?s} cannot be resampled, so the standard errors and intervals are NA.",
    '{.code method = "onestep"} holds {.field X1} and {.field X2} as if known, and gives ones that are too short.'
  )
  for (name in grep("^C\\.(se|ci|cov|boot)", names(inferred), value = TRUE)) inferred[[name]][] <- NA_real_
  inferred$coefficients[c("SE", "BSE", "z_value", "p_value", "CI_low", "CI_high")] <- NA_real_
  inferred
}

# With X2 held, the model has two layers on the covariates X2 Y2, and C as their coefficients.
infer_layers <- function(fit, problem, request) {
  core <- replace(two_layers(fit, C = fit$C), c("ridge", "guard"), 0)
  core$penalties <- fit$penalties[intersect(names(fit$penalties), c("C.L1", "C.L2"))]
  encoded <- refit_problem(core, with_covariates(problem$samples, fit$X2 %*% problem$samples$A), request)
  if (request$method == "full") {
    flat <- two_layers(fit)
    units <- resampling_units(flat, problem$samples, request)
    draws <- with_seed(request$seed, layer_draws(fit, problem, units, request$B))
    found <- infer(core, encoded, request, NULL, units = units, draws = draws)
  } else {
    found <- infer(core, encoded, request, NULL)
  }
  added <- unclass(found)[grep("^XC", attr(found, "inferred"), value = TRUE, invert = TRUE)]
  names(added) <- sub("^X\\.", "X1.", names(added))
  if (request$method == "full") {
    ends <- draw_intervals(draws$X2, c(fit$X2), request$level, units$df, 0)
    added[c("X2.se", "X2.ci.lower", "X2.ci.upper")] <- lapply(1:3, function(k) replace(fit$X2, TRUE, ends[, k]))
    added[c("X2.boot.draws", "X2.agreement", "X2.unstable")] <- list(draws$X2, draws$kept, draws$kept < least_agreement)
    added$effect.draws <- draws$effects
    added$coefficients$unstable <- added$coefficients$unstable | unname(added$X2.unstable)[col(fit$C)]
  }
  added$identification <- layer_identification(fit, problem$samples$A, request$tolerances)
  added$identified.approx <- length(added$identification$route) > 0 && added$identification$left$A.full.rank
  published <- c(if (is_signed_layers(fit)) "nmfae.signed.inference", "nmfae.inference", "nmf.inference")
  classes <- c("fastnmfkc.rrr.inference", append(class(fit), published, 1))
  structure(c(unclass(fit), added), inferred = names(added), class = classes)
}

# As full_draws(), with the bases of both sides matched to the fit's. X2 has its agreement as `kept`, and
# `effects` holds the draws of the fit as two layers.
layer_draws <- function(fit, problem, units, B) {
  runs <- bootstrap_runs(two_layers(fit), problem, units, B)
  stacked <- lapply(runs, function(run) replace(run, "C", list(c(run$core, t(run$X2), run$C))))
  draws <- collect_draws(stacked, problem$options)
  core <- seq_along(fit$C)
  first <- matched_draws(list(X = draws$X, C = draws$C[core, , drop = FALSE]), two_layers(fit, C = fit$C))
  turned <- function(draws, M) draws[c(t(matrix(seq_along(M), nrow(M)))), , drop = FALSE]
  second <- matched_draws(
    list(X = draws$C[length(core) + seq_along(fit$X2), , drop = FALSE], C = turned(first$C, fit$C)),
    list(X = t(fit$X2), C = t(fit$C), rank = ncol(fit$C), X.restriction = "colSums")
  )
  cells <- fitted_cells(two_layers(fit), problem$samples)
  factors <- list(X = first$X, C = turned(second$C, t(fit$C)), X2 = turned(second$X, t(fit$X2)))
  c(draws[c("n.fail", "n.unconverged")], with_pure_draws(factors, fit), list(
    agreement = first$agreement, kept = second$agreement, residuals = residual_draws(cells, units, ncol(first$C)),
    variance = working_variance(two_layers(fit, C = fit$C), cells),
    effects = list(X = draws$X, C = draws$C[-seq_len(length(fit$C) + length(fit$X2)), , drop = FALSE])
  ))
}

# A loading within this many standard errors of 0 may be noise.
noise_reach <- 4

# Loadings cannot be negative, so noise in those that are 0 only ever adds to the overlap of the bases. That biases
# all three factors, and their draws again. So every second draw is read without the loadings that may be noise.
with_pure_draws <- function(draws, fit) {
  sure <- function(X, se) X >= noise_reach * se | col(X) == max.col(X, "first") | t(t(X) == apply(X, 2, max))
  kept <- list(sure(fit$X1, row_sd(draws$X)), sure(t(fit$X2), t(matrix(row_sd(draws$X2), nrow(fit$X2)))))
  for (b in seq(2, ncol(draws$C), 2)) {
    bases <- list(matrix(draws$X[, b], nrow(fit$X1)), t(matrix(draws$X2[, b], nrow(fit$X2))))
    pure <- Map(function(X, keep) column_shares(X * keep), bases, kept)
    turns <- Map(stats::.lm.fit, pure, bases)
    if (turns[[1]]$rank + turns[[2]]$rank < sum(dim(fit$C))) next
    draws$X[, b] <- pure[[1]]
    draws$X2[, b] <- t(pure[[2]])
    draws$C[, b] <- turns[[1]]$coefficients %*% matrix(draws$C[, b], nrow(fit$C)) %*% t(turns[[2]]$coefficients)
  }
  draws$C <- pmax(draws$C, least_value(two_layers(fit)))
  draws
}

# Each side is judged as the bases of two layers. Without penalties on C, both models take the widest bases, as the
# signed model of two layers does. Unequal ranks leave one side open.
layer_identification <- function(fit, A, tolerances) {
  fit$penalties[c("X1.L2.ortho", "X2.L2.ortho")] <- 0
  signed <- is_signed_layers(fit) || all(fit$penalties == 0)
  left <- identification(two_layers(fit, signed = signed), A, tolerances)
  fit$X.anchor <- NULL
  right <- identification(two_layers(fit, t(fit$X2), t(fit$X1 %*% fit$C), signed), NULL, tolerances)
  routes <- if (left$ok && right$ok && nrow(fit$C) == ncol(fit$C)) unique(c(left$route[1], right$route[1]))
  list(left = left, right = right, route = if (is.null(routes)) character() else paste(routes, collapse = " and "))
}

# The inference as one of two layers, in which the `matrix` is C; or for the effects, XC.
inferred_view <- function(fit, matrix) {
  if (matrix == "XC") {
    view <- two_layers(fit)
    draws <- fit$effect.draws %||% list(C = kronecker(t(fit$X2), diag(nrow(fit$C))) %*% fit$C.boot.draws)
  } else {
    view <- two_layers(fit, C = fit[[matrix]], signed = is_signed_layers(fit) && matrix == "C")
    draws <- list(C = fit[[paste0(matrix, ".boot.draws")]])
  }
  view$X.boot.draws <- draws[["X"]]
  view$C.boot.draws <- draws[["C"]]
  structure(view, class = c("fastnmfkc.inference", class(view)))
}

check_inferred_layer <- function(fit, matrix) {
  drawn <- paste0(c("C", "X1", "X2"), ".boot.draws") %in% names(fit)
  check_choice(matrix, "matrix", c("C", c("XC", "X1", "X2")[drawn]))
}

name_in_view <- function(matrix) if (matrix == "XC") "XC" else "C"

# Whether each cell of the `matrix` belongs to an unstable group.
unstable_layer_cells <- function(fit, matrix) {
  M <- layer_estimate(fit, matrix)
  unname(switch(matrix,
    C = fit$coefficients$unstable,
    X1 = fit$X1.unstable[col(M)],
    X2 = fit$X2.unstable[row(M)],
    logical(length(M))
  ))
}

# The fields that print_inference() and unstable_text() read.
both_sides <- function(fit) {
  list(X.agreement = c(fit$X1.agreement, fit$X2.agreement), X.unstable = c(fit$X1.unstable, fit$X2.unstable))
}

#' @rdname nmf.rrr.inference
#' @export
confint.fastnmfkc.rrr.inference <- function(object, parm, level = object$wild.level, ..., matrix = "C") {
  matrix <- check_inferred_layer(object, matrix)
  found <- confint(inferred_view(object, matrix), parm, level, ..., matrix = name_in_view(matrix))
  unstable <- cell_names(layer_estimate(object, matrix))[unstable_layer_cells(object, matrix)]
  if (any(rownames(found) %in% unstable)) warn("unstable", "{unstable_text(both_sides(object))}")
  found
}

#' @rdname nmf.rrr.inference
#' @export
vcov.fastnmfkc.rrr.inference <- function(object, ..., matrix = "C") {
  matrix <- check_inferred_layer(object, matrix)
  vcov(inferred_view(object, matrix), ..., matrix = name_in_view(matrix))
}

#' @rdname nmf.rrr.inference
#' @exportS3Method generics::tidy
tidy.fastnmfkc.rrr.inference <- function(x, matrix = NULL, conf.level = x$wild.level, ...) {
  matrix <- check_inferred_layer(x, matrix %||% if (x$wild.B > 0) "XC" else "C")
  found <- matrix_intervals(inferred_view(x, matrix), name_in_view(matrix), check_level(conf.level, "conf.level"))
  tests <- if (matrix == "C") list(statistic = x$coefficients$z_value, p.value = x$coefficients$p_value)
  added <- c(
    list(std.error = if (matrix == "C") primary_se(x) else found[, 1]), tests,
    list(conf.low = found[, 2], conf.high = found[, 3], unstable = unstable_layer_cells(x, matrix))
  )
  shape <- dim(layer_estimate(x, matrix))
  cbind(tidy.fastnmfkc.rrr(x, matrix), lapply(added, function(values) c(t(array(values, shape)))))
}

#' @rdname nmf.rrr.inference
#' @export
predict.fastnmfkc.rrr.inference <- function(object, newY2 = NULL, ..., level = object$wild.level,
                                               interval = c("none", "confidence", "prediction")) {
  if (check_choice(interval, "interval", c("none", "confidence", "prediction")) == "none") {
    return(stats::predict(without_inference(object), newY2, ...))
  }
  if (object$wild.B == 0) stop_needs_draws("An interval")
  if (is.null(newY2)) abort("argument", "{.arg interval} needs {.arg newY2}, because a fit does not store its data.")
  stats::predict(inferred_view(object, "XC"), new_layer_inputs(object, newY2), ..., interval = interval, level = level)
}

#' @rdname nmf.rrr.inference
#' @export
plot.fastnmfkc.rrr.inference <- function(x, ..., which = "intervals", matrix = "C") {
  if (check_choice(which, "which", c("intervals", "convergence", "factors")) != "intervals") {
    return(plot.fastnmfkc.rrr(x, ..., which = which))
  }
  matrix <- check_inferred_layer(x, matrix)
  view <- inferred_view(x, matrix)
  ends <- matrix_intervals(view, name_in_view(matrix), x$wild.level)
  # A panel is a row of C: a group, or for the effects a response.
  parts <- lapply(list(layer_estimate(x, matrix), ends[, 2], ends[, 3]), function(values) {
    M <- replace(layer_estimate(x, matrix), TRUE, values)
    if (matrix == "X1") t(M) else M
  })
  view[c("C", "C.ci.lower", "C.ci.upper")] <- parts
  view$rank <- nrow(view$C)
  view$X.unstable <- if (matrix != "XC") x[[if (matrix == "X2") "X2.unstable" else "X1.unstable"]]
  plot_intervals(view, "C", list(...), matrix)
  invisible(x)
}

#' @rdname nmf.rrr.inference
#' @export
summary.fastnmfkc.rrr.inference <- function(object, ...) {
  result <- NextMethod()
  kept <- grep("\\.(draws|se|ci|cov)", attr(object, "inferred"), value = TRUE, invert = TRUE)
  published <- paste0("summary.", grep("^nmfae.*inference", class(object), value = TRUE))
  structure(c(result, unclass(object)[kept], both_sides(object)), class = append(class(result), published, 1))
}

#' @rdname nmf.rrr.inference
#' @export
print.fastnmfkc.rrr.inference <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  NextMethod()
  print_inference(c(x, both_sides(x)), digits)
  invisible(x)
}

# The one constructor of fits. A problem's `finish(fit, run, sums, problem)` adds what only its family has.

# Fits a problem at one rank, for the function `name` that the user called with `call`.
fit_model <- function(problem, rank, call, name, started) {
  probes <- class_probes(problem)
  if (isTRUE(probes$exactly)) problem$probes <- probes$columns
  runs <- fit_problem(problem, new_candidates(rank, problem$options))[[1]]
  warn_high_rank(rank, problem$samples$shape$P)
  fit <- new_fit(problem, runs)
  if (!is.null(probes)) fit$left.out <- left_out_field(fit, probes, best_run(runs), replace(problem, "probes", NULL))
  fit$call <- slim_call(call, name)
  fit$runtime <- elapsed() - started
  fit
}

new_fit <- function(problem, runs) {
  samples <- problem$samples
  options <- problem$options
  shape <- samples$shape
  run <- named_run(best_run(runs), problem)
  check_outcome(list(run), options)
  unobserved <- samples$unobserved %||% which(!is_observed(samples, 1))
  warn_unobserved(unobserved, shape$rows)
  keep <- !identical(options$detail, "minimal")
  values <- evaluate_fit(samples, run$X, run$C, options$cores, keep, unobserved, run$intercept)
  sums <- values$sums
  cells <- as.double(shape$P) * shape$N
  fit <- c(
    list(
      call = NA, X = run$X, C = run$C, B = values$B, XB = values$XB, rank = ncol(run$X), D = shape$D,
      method = options$method %||% "EU", objfunc.iter = c(run$trace),
      objfunc = if (identical(options$method, "KL")) run$loss else sums$weighted.r2
    ),
    r_squared(sums), convergence_fields(run, options),
    list(
      runtime = NA_real_, n.missing = as_count(cells - sums$count), n.total = as_count(cells),
      n.obs = observed_count(samples), unobserved.rows = unobserved,
      X.restriction = options$X.restriction, solver = options$solver, ridge = used_ridge(run, problem),
      guard = run$guard, prior = run$prior %||% 0, penalties = unlist(penalties_of(options)), pars = samples$pars,
      formula.meta = fitted_recipe(samples, values$XB), Y.levels = binary_levels(samples),
      format.version = format_version
    )
  )
  fit$X.anchor <- run$anchors
  fit$intercept <- run$intercept
  if (length(runs) > 1) fit$restarts <- restart_table(runs, fit$objfunc, options)
  warn_worse_than_means(fit, samples)
  problem$finish(fit, run, sums, problem)
}

# Bases are ordered by where their mass lies among the rows, unless the user chose their order.
named_run <- function(run, problem) {
  options <- problem$options
  shape <- problem$samples$shape
  fixed <- options$X.restriction == "fixed"
  chosen <- fixed || !identical(options$X.anchor %||% "spa", "spa")
  places <- c(crossprod(run$X, seq_len(shape$P) / shape$P))
  sorted <- if (chosen || isFALSE(is.unsorted(places))) seq_along(places) else order(places, method = "radix")
  bases <- (if (fixed) colnames(options$X.init)) %||% paste0(options$prefix, seq_along(sorted))
  run$X <- with_names(run$X[, sorted, drop = FALSE], shape$rows, bases)
  for (name in c("C", if (!is.null(run[["Cp"]])) c("Cp", "Cn"))) {
    run[[name]] <- if (problem$family == "network") {
      with_names(run[[name]][sorted, sorted, drop = FALSE], bases, bases)
    } else {
      with_names(run[[name]][sorted, , drop = FALSE], bases, if (is.null(shape$D)) shape$columns else shape$covariates)
    }
  }
  if (!is.null(run$anchors)) run$anchors <- stats::setNames(as.integer(run$anchors[sorted]), bases)
  replace(run, "order", list(sorted))
}

# As the argument that gives it again.
used_ridge <- function(run, problem) {
  ridge <- run$ridge %||% 0
  standardised <- is_standardised(problem$options$ridge, has_unit_kernel(problem$samples$pars))
  if (ridge > 0 && standardised) c(standardised = ridge) else ridge
}

# With several responses, the recipe also gets their residuals' sums for sigma().
fitted_recipe <- function(samples, fitted) {
  recipe <- samples$recipe
  if (!is.null(recipe) && is.matrix(fitted) && nrow(fitted) > 1) {
    W <- if (has_weights(samples)) cell_weights(samples)
    squares <- rowSums((W %||% 1) * (samples$Y - fitted)^2)
    recipe$residuals <- cbind(squares, count = if (is.null(W)) ncol(fitted) else rowSums(W > 0))
  }
  recipe
}

# R-squared is unweighted, so under weights the weighted loss must be worse too.
warn_worse_than_means <- function(fit, samples) {
  if (!isTRUE(all(fit$r.squared.centered < -1e-3, fit$converged, !is.null(fit$D), fit$method == "EU"))) {
    return(invisible())
  }
  if (has_weights(samples) && is.matrix(samples$Y)) {
    W <- cell_weights(samples)
    means <- rowSums(W * samples$Y) / rowSums(W)
    if (fit$objfunc <= (1 + 1e-3) * sum(W * (samples$Y - means)^2, na.rm = TRUE)) {
      return(invisible())
    }
  }
  warn(
    "baseline", "The fit is worse than each response's mean (R-squared {signif(fit$r.squared.centered, 3)}).",
    "Add an intercept, or raise `rank`. `nmfkc.signed()` allows coefficients of any sign, and with",
    '`intercept = "free"` it keeps the means out of the rank.'
  )
}

# The call without the data that do.call() puts in place of expressions.
slim_call <- function(call, name) {
  call <- drop_values(call)
  if (!is.language(call[[1]]) || identical(call[[1]], quote(`<function>`))) call[[1]] <- as.name(name)
  call
}

drop_values <- function(x) {
  if (is.call(x)) {
    parts <- as.list(unclass(x))
    as.call(if (identical(parts[[1]], quote(`function`))) parts[1:3] else lapply(parts, drop_values))
  } else if (is.name(x) || is.null(x) || (is.atomic(x) && is.null(dim(x)) && length(x) <= 10)) {
    x
  } else {
    as.name(paste0("<", class(x)[1], ">"))
  }
}

convergence_fields <- function(run, options) {
  list(
    iter = length(run$trace), maxit = options$maxit, epsilon = options$epsilon, epsilon.iter = run$last.change,
    objfunc.increases = sum(diff(c(run$trace)) > 0), converged = run$converged == 1
  )
}

stop_overflow <- function() abort("numeric", "The fit overflowed. Rescale the data, or lower the penalties.")

# `exhausted` has one flag per fit.
warn_unconverged <- function(exhausted, options) {
  if (any(exhausted)) {
    warn(
      "maxit", if (length(exhausted) == 1) "The fit" else "{sum(exhausted)} of {length(exhausted)} fits",
      "did not converge in {.arg maxit} = {options$maxit} iteration{?s}. Raise {.arg maxit} or {.arg epsilon}."
    )
  }
}

check_outcome <- function(runs, options) {
  for (run in runs) if (!is_finite_double(run$X) || !is_finite_double(run$C) || !is.finite(run$loss)) stop_overflow()
  warn_unconverged(vapply(runs, function(run) !run$converged && length(run$trace) == options$maxit, NA), options)
}

warn_high_rank <- function(rank, rows) {
  if (rank > rows) {
    warn("rank", "{.arg rank} = {rank} exceeds the {rows} row{?s} of {.arg Y}; the extra bases add nothing.")
  }
}

warn_unobserved <- function(rows, names) {
  if (length(rows) > 0) {
    warn(
      "unobserved", "{.arg Y} has no observed value in {cli::qty(length(rows))}row{?s}",
      "{.val {names[rows] %||% rows}}; the fitted values there are NA."
    )
  }
}

# One row per start. `objfunc` is the winner's loss from the residuals, which the others follow.
restart_table <- function(runs, objfunc, options) {
  fields <- lapply(runs, convergence_fields, options)
  kept <- c("iter", "converged", "epsilon.iter", "objfunc.increases")
  list2DF(c(
    list(
      seed = start_seed(options, seq_along(runs)),
      objfunc = vapply(runs, `[[`, 0, "loss") - best_run(runs)$loss + objfunc,
      objective = vapply(runs, `[[`, 0, "objective")
    ),
    lapply(stats::setNames(nm = kept), function(name) unlist(lapply(fields, `[[`, name)))
  ))
}

# A row or column of zeros keeps shares of 0, and has no largest entry.
margin_shares <- function(M, by.row, shares) {
  if (!is.double(M)) storage.mode(M) <- "double"
  result <- call_core("shares", list(M = M, by.row = by.row, shares = shares))
  if (shares) dimnames(result) <- dimnames(M)
  result
}

row_shares <- function(X) margin_shares(X, by.row = TRUE, shares = TRUE)
column_shares <- function(B) margin_shares(B, by.row = FALSE, shares = TRUE)
largest_in_rows <- function(X) margin_shares(X, by.row = TRUE, shares = FALSE)
largest_in_columns <- function(B) margin_shares(B, by.row = FALSE, shares = FALSE)

model_dims <- function(shape, Q) {
  sprintf("Y(%1$d,%2$.0f)~X(%1$d,%3$d)C(%3$d,%4$d)A(%4$d,%2$.0f)", shape$P, as.double(shape$N), Q, shape$D)
}

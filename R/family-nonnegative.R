#' Non-negative matrix factorization, with or without covariates
#'
#' Fits \eqn{Y \approx XB}{Y ~ XB}, or with covariates \eqn{Y \approx XCA}{Y ~ XCA}, where everything is
#' non-negative. Samples are columns. A sparse `Y` stays sparse.
#'
#' `method = "EU"` is the weighted sum of squared residuals; choose it for measurements. `"KL"` is
#' \eqn{\sum W (\hat Y - Y \log \hat Y)}{sum(W * (fit - Y * log(fit)))}, the Poisson likelihood and the loss of a topic
#' model; choose it for counts, and give them raw.
#'
#' `"als"` tries several starts and takes the best to its optimum. It stops, and treats your start, as for
#' [nmfkc.signed()]; under `"KL"`, when the gain is a small part of the divergence's sampling noise. `"mu"` runs the
#' published multiplicative updates, and without weights gives the numbers of the package \pkg{nmfkc}.
#'
#' With a matrix `X.init`, `X.restriction = "fixed"` and no covariates, as for exposures to known signatures, `"als"`
#' solves each sample's scores exactly, without a prior.
#'
#' @section Masked cells:
#' Without covariates, nothing in the loss holds the fit in masked cells, and an exact fit can put wild values there.
#' So under `"als"` each counts as observed at its expected value, with a share `prior` of its row's weight. Those
#' values come from the other rows, by a factor model that shrinks towards the rows' means as far as they predict
#' better. `"auto"` is 1, which fits the completed table (4 at rank 1); it falls where the fit predicts far better than
#' that model. `summary()` reports it. A sample with no observed cell gets the others' mean scores, and no cluster.
#'
#' Masked cells that are too many to list, as in held blocks or beside sparse weights on a large table, are held more
#' weakly, at the rows' means scaled to each sample's size.
#'
#' @inheritParams nmfkc.signed
#' @inheritParams formulas
#' @param Y Non-negative responses: P x N, as for [nmfkc.signed()]; a [formula][formulas]; or a
#'   [Gram object][nmfkc.gram].
#' @param A Non-negative covariates (D x N), a Gram object, or `NULL`.
#' @param rank,Q The number of bases, a whole number; by default 2, or a formula's number of classes, and at most P.
#'   `Q` is an alias; `rank` wins.
#' @param method `"EU"` or `"KL"`.
#' @param ridge A non-negative number, times the sum of squares of XC; it needs covariates and `"EU"`.
#'   `"auto"` is 0 here: on real tables the constraint on C predicted better alone than with a ridge.
#' @param prior `"auto"` or a non-negative number; see Masked cells.
#' @param C.init A non-negative start of C: Q x D, or Q x N without covariates.
#' @param C.L1 A non-negative number, times the sum of C (of B, without covariates).
#' @param nstart A whole number: of whole fits, or under `"mu"` of tries for the start of X.
#' @param detail `"fast"`; `"full"` to add three measures of the samples' clustering to `criterion`; or
#'   `"minimal"` to leave out the fitted values, statistics, shares and clusters.
#' @param print.trace `TRUE` to report the objective at every tenth step, after the fit.
#'
#' @return A list that inherits from `c("nmfkc", "nmf")`, with [methods][predict.nmfkc].
#' \item{X, B, C, XB}{The factors (without covariates C is B), and the fitted values or, beyond 1e7
#'   cells, `NULL`.}
#' \item{B.prob, B.cluster, X.prob, X.cluster}{Each column's shares of B and each row's of X, and which is
#'   largest; NA where all are 0.}
#' \item{sigma, mae}{The standard deviation and mean absolute value of the observed residuals.}
#' \item{criterion}{`effective.rank` and `effective.rank.index` (see [nmfkc.signed.rank()]). With
#'   `"full"`: the mean `silhouette` of `B.cluster` among Y's columns, the cophenetic correlation `CPCC`
#'   of B's columns under complete linkage, and `dist.cor`, the correlation of Y's and B's column
#'   distances. These are NA with masked cells or more than 2,000 samples. `anchor.purity` is each basis's
#'   largest share of a row of X, `anchor.row` that row, and `separability` the least of those shares.}
#' \item{A.attr, formula.meta}{The attributes of `A`, and what a formula said.}
#' \item{...}{The other fields are as for [nmfkc.signed()]. Under `"mu"`, `objfunc.iter` starts at step
#'   10.}
#' @seealso [nmfkc.rank()], [nmfkc.top()], [nmfkc.kernel()].
#' @examples
#' fit <- nmfkc(t(iris[1:4]), rank = 2)
#' fit$X
#' table(fit$B.cluster, iris$Species)
#'
#' coef(nmfkc(mpg + qsec ~ drat + factor(gear), data = mtcars, rank = 1))
#' @export
nmfkc <- function(Y, A = NULL, rank = NULL, data, epsilon = 1e-4, maxit = 5000, verbose = TRUE, ..., Q = NULL,
                  method = "EU", solver = getOption("fastnmfkc.solver", "als"), ridge = "auto", prior = "auto",
                  Y.weights = NULL, class.weights = NULL, X.restriction = "colSums", X.init = NULL, X.anchor = NULL,
                  C.init = NULL, X.L2.ortho = 0, X.L2.smooth = 0, C.L1 = 0, nstart = 1, detail = "fast",
                  print.trace = FALSE, seed = 123, prefix = "Basis", pars = NULL, features = "none", D = NULL,
                  beta = NULL, na.action = getOption("na.action"), cores = getOption("mc.cores", 2L),
                  parallel = "threads") {
  started <- elapsed()
  call <- match.call()
  options <- complete_options(c(mget(named_options(call, nmfkc)), list(...)), nmfkc)
  rank <- if (!is.null(rank %||% Q)) check_count(rank %||% Q, "rank")
  samples <- model_samples(check_present(Y), A, if (!missing(data)) data, options, TRUE, rank = rank)
  rank <- check_count(rank %||% implied_rank(samples, options) %||% min(2, samples$shape$P), "rank")
  fit <- fit_model(nonnegative_problem(samples, rank, options), rank, call, "nmfkc", started)
  if (options$verbose) message(fit$dims, ", method \"", fit$method, "\", solver \"", fit$solver, "\"")
  if (options$print.trace) {
    steps <- traced_steps(fit)
    shown <- steps %% 10 == 0 | steps == fit$iter
    message(paste0(steps[shown], ": ", format(fit$objfunc.iter[shown]), collapse = "\n"))
  }
  fit
}

# Whether the fit is a regression, which works on moments. Otherwise it works on the table itself.
is_regression <- function(samples, options, masks.cells) {
  if (!is.null(samples$gram)) {
    if (any(samples$gram$signed, samples$signed, options$method != "EU")) {
      abort("argument", "{.fn nmfkc} needs a Gram object without negative values, and {.code method = \"EU\"}.")
    }
    return(TRUE)
  }
  # The published updates are the same on moments, but for cell weights; with many covariates they cost more there.
  worth_moments <- !masks.cells && (samples$shape$D <= 2 * samples$shape$N || options$ridge > 0)
  !is.null(samples$A) && options$method == "EU" && (options$solver == "als" || worth_moments)
}

# `holds` is as for new_problem(), or NULL for a problem without resamples.
nonnegative_problem <- function(samples, ranks, options, holds = NULL) {
  check_choice(options$method, "method", c("EU", "KL"))
  if (length(options$ridge) > 1) stop_argument(options$ridge, "ridge", "one number")
  masks_cells <- any(holds %in% c("cells", "blocks")) || !is.null(samples$exceptions)
  regression <- is_regression(samples, options, masks_cells)
  if (!regression && options$ridge > 0) {
    abort("argument", "{.arg ridge} needs covariates and the loss {.val EU}, and under weights the solver {.val als}.")
  }
  check_nonnegative_size(samples, max(ranks), options, regression, masks_cells)
  if (!regression && is.matrix(samples$Y)) samples$table <- compressed(samples$Y)
  holds <- holds %||% "cells"
  family <- if (regression) "regression" else "factorisation"
  problem <- new_problem(family, samples, options, "nonnegative", nonnegative_starts(samples, holds), holds)
  c(problem, finish = finish_nonnegative)
}

check_nonnegative_size <- function(samples, rank, options, moments, masked) {
  shape <- lapply(samples$shape[c("P", "N", "D")], function(count) as.double(count %||% 0))
  sides <- shape$P + if (is.null(samples$gram)) shape$N else 0
  check_size(
    moments * 4 * shape$D * (shape$D + shape$P) + rank^2 * (4 + masked * sides) +
      (12 + 2 * options$nstart) * rank * (sides + shape$D) + 4000 * options$nstart,
    "This fit", "Use fewer covariates, as from nmfkc.kernel.gram(), or a lower rank."
  )
}

nonnegative_starts <- function(samples, holds) {
  shape <- samples$shape
  function(resample, options) {
    # Only evaluated by a start that reads the data.
    delayedAssign("Y", filled_responses(visible_responses(samples, resample, holds)))
    function(rank) {
      anchors <- find_anchors(options$X.anchor, Y, rank, shape$D %||% shape$N)
      C <- given_coefficients(options$C.init, shape, rank, non.negative = TRUE)
      if (holds == "kernel columns") C <- C[, -resample$held, drop = FALSE]
      restarts <- if (options$solver == "als" && options$X.restriction != "fixed") seq_len(options$nstart)[-1]
      c(
        list(new_start(first_basis(Y, shape, rank, options, anchors), C, anchors = anchors)),
        lapply(restarts, function(k) random_restart(shape$P, rank, start_seed(options, k), anchors))
      )
    }
  }
}

# Masked cells get their row's mean.
filled_responses <- function(seen) {
  if (is.null(seen$W)) seen$Y else seen$Y + (seen$W == 0) * rowSums(seen$Y) / (rowSums(seen$W > 0) + 1e-10)
}

# NULL for the spectral start.
first_basis <- function(Y, shape, rank, options, anchors) {
  multiplicative <- options$solver == "mu"
  if (!is.null(anchors) || !is.matrix(options$X.init)) {
    drawn <- multiplicative || all(is.null(anchors), options$X.init != "spectral")
    return(if (drawn) nonnegative_basis(Y, shape$P, rank, options, anchors, options$seed))
  }
  X <- given_basis(options$X.init, shape, rank)
  if (all(multiplicative, options$X.restriction %in% c("colSums", "colSqSums"), any(colSums(X) == 0))) {
    abort("argument", "{.arg X.init} has a column of zeros, which {.code solver = \"mu\"} cannot normalise.")
  }
  X
}

finish_nonnegative <- function(fit, run, sums, problem) {
  samples <- problem$samples
  options <- problem$options
  B <- fit$B
  if (!is.null(fit$D) && is.null(colnames(fit$C))) colnames(fit$C) <- paste0("Cov", seq_len(fit$D))
  if (options$solver == "mu" && fit$iter >= 10) fit$objfunc.iter <- fit$objfunc.iter[-(1:9)]
  fit$objfunc.increases <- sum(diff(fit$objfunc.iter) > 0)
  fit$n.total <- as.double(fit$n.total)
  fit <- c(fit, list(
    dims = nonnegative_dims(samples, fit$rank), A.attr = covariate_attributes(samples),
    criterion = c(fit_criteria(B, samples, sums, options$detail), anchor_criteria(fit$X))
  ))
  if (options$detail == "minimal") {
    fit[c("XB", "B.prob", "B.cluster", "X.prob", "X.cluster", "sigma", "mae", names(r_squared(sums)))] <- NA
  } else {
    fit <- c(fit, list(
      B.prob = if (!is.null(B)) column_shares(B),
      B.cluster = if (!is.null(B)) replace(largest_in_columns(B), is.null(fit$D) & !is_observed(samples, 2), NA),
      X.prob = row_shares(fit$X), X.cluster = largest_in_rows(fit$X), sigma = residual_sd(sums),
      mae = sums$abs.r / sums$count
    ))
  }
  classed(fit, c("nmfkc", "nmf"))
}

residual_sd <- function(sums) {
  if (sums$count > 1) sqrt(max(sums$r2 - sums$centred.fit^2 / sums$count, 0) / (sums$count - 1)) else NA_real_
}

nonnegative_dims <- function(samples, Q) {
  shape <- samples$shape
  scores <- sprintf("B(%d,%.0f)", Q, as.double(shape$N))
  if (is.null(shape$D)) {
    return(sprintf("Y(%d,%d)~X(%d,%d)%s", shape$P, shape$N, shape$P, Q, scores))
  }
  paste0(model_dims(shape, Q), "=X", scores, if (!is.null(samples$gram)) "[Gram input]")
}

covariate_attributes <- function(samples) {
  gram <- samples$gram
  if (is.null(gram)) {
    return(attributes(samples$A))
  }
  maker <- c(prf = "nmfkc.rff.positive.gram", nystrom = "nmfkc.kernel.gram", matrix = "nmfkc.gram")[[gram$type]]
  list(function.name = maker, type = gram$type, dim = c(gram$D, gram$N))
}

#' Choose a rank by pruning
#'
#' Fits more components than are needed, under a prior that shrinks the unsupported ones to zero (automatic
#' relevance determination). The survivors are the rank. It is quicker than a scan of many ranks, and tends to leave
#' out weak components that [nmfkc.ecv()] would keep.
#'
#' Counts and mixed units have noise of many sizes. So each row and column is first divided by its own level of
#' noise, estimated as by Landa and Kluger (2025), which leaves the rank as it is.
#'
#' On that scale, the objective is the squared error over twice the noise variance, plus
#' \eqn{c \sum_q \log(b + f_q)}{c * sum(log(b + f_q))}.
#' Under `"L2"`, \eqn{f_q} is half the sum of the squares in component q's two factors and
#' \eqn{c = (P + N) / 2 + a + 1}; under `"L1"`, it is their sum and \eqn{c = P + N + a + 1}.
#'
#' @param Y Non-negative responses (P x N), as for [nmfkc()]; NA is allowed.
#' @param rank A whole number of components to start from, above the rank expected; by default up to 20.
#' @param nrun A whole number of random starts.
#' @param plot `TRUE` to draw the relevances.
#' @param ... Must be empty; for `plot()`, graphical parameters.
#' @param prior `"L2"` or `"L1"`.
#' @param noise A positive number: the noise's standard deviation, in every cell alike. The default estimate
#'   is too large if the rank is over half of Y's shorter side, or the noise below 5% of Y's size.
#' @param a,b Positive numbers: the shape and scale of the prior. By default `b` follows the noise, so that
#'   the units of Y do not matter.
#' @param tol A non-negative number: a component survives if its relevance is above this.
#' @param epsilon,maxit The tolerance and the most iterations of a run.
#' @param x A result of `nmfkc.ard()`.
#' @inheritParams nmfkc.signed
#' @return A list of class `"nmfkc.ard"`: `rank`, the commonest of the runs' ranks `rank.runs`; and from the
#'   best run of that rank, `W` (P x Q) and `H` (Q x N), `lambda`, `relevance` (each component's size over the
#'   largest, descending), `objfunc` and `objfunc.iter`. Also `rank.init`, `prior` and `nrun`; and `noise`,
#'   which times `noise.rows` (P) and `noise.columns` (N) is each cell's standard deviation.
#' @references
#' Tan, V. Y. F. and Fevotte, C. (2013). Automatic relevance determination in nonnegative matrix factorization
#' with the beta-divergence. *IEEE Transactions on Pattern Analysis and Machine Intelligence*, 35(7), 1592-1605.
#'
#' Landa, B. and Kluger, Y. (2025). The Dyson equalizer: adaptive noise stabilization for low-rank signal detection
#' and recovery. *Information and Inference*, 14(1), iaae036.
#' @seealso [nmfkc.bicv()], [nmfkc.consensus()].
#' @examples
#' blocks <- kronecker(diag(3), matrix(4, 10, 15)) + sin(seq_len(30 * 45)^2)
#' nmfkc.ard(pmax(blocks, 0), rank = 8, plot = TRUE)
#' @export
nmfkc.ard <- function(Y, rank = NULL, nrun = 10, plot = FALSE, ..., prior = c("L2", "L1"), noise = NULL, a = 1,
                      b = NULL, tol = 1e-3, epsilon = 1e-5, maxit = 3000, seed = 123,
                      cores = getOption("mc.cores", 2L), parallel = "threads") {
  check_dots_empty(...)
  plot <- check_flag(plot, "plot")
  tol <- check_number(tol, "tol")
  options <- complete_options(mget(c("epsilon", "maxit", "seed", "cores", "parallel")), nmfkc)
  samples <- new_samples(check_present(Y), NULL, NULL, non.negative = TRUE)
  rank <- check_count(rank %||% min(dim(samples$Y), 20), "rank")
  options$nstart <- check_count(nrun, "nrun")
  check_nonnegative_size(samples, rank, options, FALSE, has_weights(samples))
  samples$Y <- as_dense(samples$Y, "Use nmfkc.ecv().")
  if (max(samples$Y) == 0) abort("data", "{.arg Y} has no positive value.")
  scales <- if (is.null(noise)) noise_scales(visible_table(samples)) else lapply(dim(samples$Y), rep, x = 1)
  samples$Y <- samples$Y / outer(scales[[1]], scales[[2]])
  model <- relevance_prior(samples, check_choice(prior, "prior", c("L2", "L1")), noise, a, b)
  runs <- relevance_runs(samples, rank, model, options)
  sizes <- matrix(vapply(runs, function(run) sqrt(colSums(run$X^2) * rowSums(run$C^2)), numeric(rank)), rank)
  relevance <- sizes / rep(pmax(apply(sizes, 2, max), 1e-300), each = rank)
  ranks <- as.integer(colSums(relevance > tol))
  modal <- which(ranks == which.max(tabulate(ranks + 1L)) - 1L)
  best <- modal[which.min(vapply(runs[modal], `[[`, 0, "objective"))]
  result <- structure(class = c("fastnmfkc.ard", "nmfkc.ard"), c(
    list(rank = ranks[best], rank.runs = ranks, relevance = sort(relevance[, best], TRUE)),
    relevance_fields(runs[[best]], order(-relevance[, best]), model, scales, samples$shape),
    list(rank.init = rank, prior = model$kind, noise = model$noise, nrun = options$nstart),
    list(noise.rows = scales[[1]], noise.columns = scales[[2]])
  ))
  if (plot) plot.fastnmfkc.ard(result)
  result
}

visible_table <- function(samples) filled_responses(visible_responses(samples, new_resample(0), "cells"))

# Under this noise, the prior would be too weak to merge components that share one pattern.
least_noise <- function(Y) sqrt(mean(Y^2)) / 20

# The rows' and the columns' factors on the noise's standard deviation, each with a mean square of 1. The
# diagonal of the resolvent at the median singular value hardly depends on the few large components.
noise_scales <- function(Y) {
  parts <- svd(Y / max(Y))
  eta <- max(stats::median(parts$d), least_noise(Y / max(Y)) * sqrt(max(dim(Y))))
  lapply(parts[c("u", "v")], function(vectors) {
    explained <- c(vectors^2 %*% (parts$d^2 / (parts$d^2 + eta^2)))
    variances <- explained / (1 - explained)
    sqrt(pmax(variances / mean(variances), 1e-6))
  })
}

# The median of the Marchenko-Pastur law with the ratio r of sides is close to 1 - r / 3. An even
# selection of rows and columns is enough to find it.
noise_level <- function(samples) {
  Y <- visible_table(samples)
  some <- function(count) round(seq(1, count, length.out = min(count, 400)))
  part <- Y[some(nrow(Y)), some(ncol(Y)), drop = FALSE]
  sides <- sort(dim(part))
  max(stats::median(svd(part, 0, 0)$d) / sqrt(sides[2] - sides[1] / 3), least_noise(Y))
}

# The prior, with the `unit` of Y in which b is 1.
relevance_prior <- function(samples, kind, noise, a, b) {
  noise <- check_positive(noise %||% noise_level(samples), "noise")
  sides <- as.double(dim(samples$Y))
  # A small share of the size of a component that only fits noise.
  small <- 0.05 * noise * sqrt(sum(sides))
  lasso <- kind == "L1"
  b <- check_positive(b %||% if (lasso) sqrt(small * sqrt(prod(sides))) else small, "b")
  a <- check_positive(a, "a")
  list(kind = kind, noise = noise, b = b, c = sum(sides) / (2 - lasso) + a + 1, unit = b^(1 + lasso))
}

relevance_runs <- function(samples, rank, model, options) {
  samples$Y <- samples$Y / model$unit
  options$X.restriction <- "none"
  options[[paste0("C.", model$kind)]] <- 2 * model$c * (model$noise / model$unit)^2
  starts <- function(resample, options) {
    function(rank) lapply(seq_len(options$nstart), function(k) random_restart(nrow(samples$Y), rank, options$seed + k))
  }
  runs <- fit_problem(new_problem("relevance", samples, options, "nonnegative", starts), new_candidates(rank, options))
  check_outcome(runs[[1]], options)
  runs[[1]]
}

relevance_fields <- function(run, sorted, model, scales, shape) {
  W <- with_names(run$X[, sorted, drop = FALSE] * sqrt(model$unit), shape$rows, NULL)
  H <- with_names(run$C[sorted, , drop = FALSE] * sqrt(model$unit), NULL, shape$columns)
  f <- if (model$kind == "L1") colSums(W) + rowSums(H) else (colSums(W^2) + rowSums(H^2)) / 2
  trace <- c(run$trace) / (2 * (model$noise / model$unit)^2) + length(f) * model$c * log(model$b)
  list(
    lambda = (f + model$b) / model$c, W = W * scales[[1]], H = t(t(H) * scales[[2]]), objfunc = trace[length(trace)],
    objfunc.iter = trace
  )
}

#' @rdname nmfkc.ard
#' @export
print.fastnmfkc.ard <- function(x, ...) {
  cat("Automatic relevance determination from ", x$rank.init, " components, prior ", x$prior, "\n\n", sep = "")
  print_fields(c(
    Rank = paste0(x$rank, ", in ", sum(x$rank.runs == x$rank), " of ", x$nrun, " runs"),
    Relevance = toString(signif(x$relevance[seq_len(x$rank)], 2)), Noise = signif(x$noise, 3)
  ))
  if (x$rank == x$rank.init) cat("\nNothing was pruned; start from a higher `rank`.\n")
  invisible(x)
}

#' @rdname nmfkc.ard
#' @export
plot.fastnmfkc.ard <- function(x, ...) {
  draw_with(bar_plot, list(
    height = x$relevance, names.arg = seq_along(x$relevance), col = highlight, border = "grey40", xlab = "Component",
    ylab = "Relevance", main = paste(x$rank, "of", x$rank.init, "components survive")
  ), ...)
  invisible(x)
}

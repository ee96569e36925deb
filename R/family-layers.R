#' Fit three layers: group the responses and the covariates
#'
#' Fits \eqn{Y_1 \approx X_1 C X_2 Y_2}{Y1 ~ X1 C X2 Y2}, a reduced-rank regression that sorts the responses into
#' groups (the columns of `X1`) and the covariates into groups (the rows of `X2`). The small matrix `C` says how much
#' each group of covariates moves each group of responses. Samples are columns. Use `nmf.rrr()` when covariates can
#' only add to the responses, and `nmf.rrr.signed()` when some may lower them; it usually predicts better. Without
#' `Y2`, both are autoencoders of `Y1`.
#'
#' There is no intercept. Give `Y2` a row of ones, or for the signed model centre both tables.
#'
#' @section Which factors you get:
#' Many factors have the same product. The fit returns bases that overlap as little as the product allows, so that
#' whatever the groups share shows in `C`. Where each group has a variable of its own, these are the groups. In
#' `nmf.rrr()` noise can prevent that: the exact optimum mixes the groups to fit it. Then the `"auto"` penalties on
#' overlap come on, in proportion to the noise, and are printed. They cost a few thousandths of the loss; set both to 0
#' for the exact optimum.
#'
#' The product has rank `min(rank1, rank2)` at most. In `nmf.rrr()` the larger rank therefore cannot improve the fit:
#' its further bases collect variables that mix the others in the same way. In `nmf.rrr.signed()` it can, because
#' effects of opposite sign need separate groups.
#'
#' @section Solver:
#' The loss is \eqn{\sum W (Y_1 - X_1 C X_2 Y_2)^2}{sum(W * (Y1 - X1 C X2 Y2)^2)}, or the Kullback-Leibler divergence.
#' Exact alternating updates minimise it, and stop as those of [nmfkc.signed()] do. Under squared error with complete
#' data, an iteration costs the same for any number of samples. The package \pkg{nmfkc} takes multiplicative steps
#' from starts that its help does not fully specify, so its numbers are not reproduced and there is no
#' `solver = "mu"`.
#'
#' With a signed `C`, bases on either side can merge while their coefficients grow and cancel. `guard` prevents that,
#' and `ridge` shrinks the effects \eqn{X_1 C X_2}{X1 C X2} when there are few samples per covariate. Both are as in
#' [nmfkc.signed()], and are printed when they are in use.
#'
#' @section Missing values:
#' NA cells of `Y1` get weight 0, and are predicted from `Y2`. In an autoencoder they are missing from the input too,
#' and so are cells of weight 0; there they are filled by [nmfkc()] of the same rank, with its prior on masked cells.
#'
#' @param Y1 Responses: a P1 x N numeric matrix, data frame or \pkg{Matrix} object; a vector is one row. It may
#'   hold NA. Non-negative for `nmf.rrr()`.
#' @param Y2 Covariates: P2 x N, in the same forms, without NA. Non-negative for `nmf.rrr()`.
#' @param rank1,Q A whole number Q of response groups. `Q` is an alias, and wins.
#' @param rank2,R A whole number R of covariate groups; by default Q. `R` is an alias, and wins.
#' @param verbose,print.trace `TRUE` to report the model's dimensions and its final loss in a message.
#' @param ... The options below are named in full; one that is `NULL` has its default.
#' @param method `"EU"` for squared error, or `"KL"` for counts.
#' @param solver `"als"`, the only one.
#' @param ridge `"auto"` or a non-negative number. `"auto"` is none for `nmf.rrr()`, and beside `C.L1` or `C.L2`.
#' @param guard `"auto"` or a non-negative number.
#' @param Y1.weights Non-negative weights: a P1 x N matrix (logical allowed), a vector with one per column, or one
#'   number.
#' @param X.init The start of `X1`: a string or a P1 x Q matrix, as for [nmfkc()].
#' @param X.anchor Q row indices or names of `Y1`, or `"spa"` to find them: anchor row q loads on basis q alone. Needs
#'   Q of at most R and P2.
#' @param X1.init,X2.init,C.init Starts: non-negative P1 x Q and R x P2 matrices, and a Q x R one. If they end
#'   clearly worse than the default start, its fit is returned.
#' @param Cp.init,Cn.init Non-negative Q x R matrices, whose difference is `C.init`.
#' @param warm.start `TRUE`, `FALSE` or `"full"`. Accepted for scripts written for \pkg{nmfkc}; it has no effect.
#' @param X1.L2.ortho,X2.L2.ortho Non-negative numbers, times half the sum of the squared products of different
#'   columns of `X1`, and of different rows of `X2`. For `nmf.rrr()` also `"auto"`.
#' @param C.L1,C.L2 Non-negative numbers, times the sum of the absolute and of the squared entries of `C`.
#' @param nstart A whole number of whole fits. All but the first start at random, and the least objective wins.
#' @param prefix.dec,prefix.enc Strings: the groups of responses and of covariates are named by them and a number.
#' @inheritParams nmfkc.signed
#'
#' @return A list that inherits from `"nmfae"`, with [its own methods][layers-methods]. It holds no copy of the data.
#' \item{X1, C, X2}{P1 x Q with columns that sum to 1, Q x R, and R x P2 with rows that sum to 1. The signed model
#'   also has `Cp` and `Cn`, with `C = Cp - Cn`.}
#' \item{B2, B1, H, Y1hat}{The scores `X2 Y2` (R x N) and `C X2 Y2` (Q x N, also as `H`), and the fitted values, which
#'   are `NULL` beyond 1e7 cells.}
#' \item{X1.prob, X1.cluster, X2.prob, X2.cluster}{Each variable's shares of the groups, and its largest.}
#' \item{B1.prob, B1.cluster, B2.prob, B2.cluster}{The same for each sample. The signed model has `B.prob` and
#'   `B.cluster` instead, from the positive part of `B1`.}
#' \item{objfunc, objective, objfunc.iter}{The loss; the same with the ridge and penalties; and the objective after each
#'   step of the last run.}
#' \item{r.squared, r.squared.uncentered, r.squared.centered, sigma, mae}{As for [nmfkc.signed()]. `sigma` is NA under
#'   `"KL"`.}
#' \item{ridge, guard, penalties, n.filled}{The strength of all that was added to the loss, and how many of an
#'   autoencoder's inputs were filled.}
#' \item{rank, dims, autoencoder}{`c(Q, R)`, `c(P1, P2, N)`, and whether `Y2` was `Y1`.}
#' \item{niter, iter, converged, n.obs, n.missing, n.total, unobserved.rows, restarts, runtime}{As for
#'   [nmfkc.signed()]; `niter` is `iter`.}
#' @references Satoh, K. \pkg{nmfkc}, <https://CRAN.R-project.org/package=nmfkc>.
#' @seealso [nmf.rrr.ecv()] for the ranks, [nmf.rrr.inference()], [nmf.rrr.heatmap()], [nmf.rrr.DOT()].
#' @examples
#' cars <- t(scale(mtcars))
#' design <- cars[c("cyl", "disp", "wt", "gear", "carb"), ]
#' fit <- nmf.rrr.signed(cars[c("mpg", "qsec", "hp"), ], design, 3, 2)
#' fit
#' coef(fit)
#' fit$X2.cluster
#'
#' nmf.rrr(t(USJudgeRatings), rank1 = 3)$X1.cluster
#' @export
nmf.rrr <- function(Y1, Y2 = Y1, rank1 = 2, rank2 = NULL, epsilon = 1e-4, maxit = 5000, verbose = FALSE, ...,
                    Q = NULL, R = NULL, method = "EU", solver = "als", ridge = "auto", Y1.weights = NULL,
                    X.init = NULL, X.anchor = NULL, X1.L2.ortho = "auto", X2.L2.ortho = "auto", C.L1 = 0, nstart = 1,
                    seed = 123, print.trace = FALSE, prefix.dec = "Resp", prefix.enc = "Cov",
                    cores = getOption("mc.cores", 2L), parallel = "threads") {
  call <- match.call()
  given <- c(mget(named_options(call, nmf.rrr)), list(...))
  fit_layers("nmf.rrr", check_present(Y1), Y2, Q %||% rank1, R %||% rank2, given, call)
}

#' @rdname nmf.rrr
#' @export
nmf.rrr.signed <- function(Y1, Y2 = Y1, rank1 = 2, rank2 = NULL, epsilon = 1e-4, maxit = 5000, verbose = FALSE, ...,
                           Q = NULL, R = NULL, solver = "als", ridge = "auto", guard = "auto", Y1.weights = NULL,
                           X1.init = NULL, X2.init = NULL, C.init = NULL, Cp.init = NULL, Cn.init = NULL,
                           warm.start = TRUE, X1.L2.ortho = 0, X2.L2.ortho = 0, C.L1 = 0, C.L2 = 0, nstart = 1,
                           seed = 123, print.trace = FALSE, prefix.dec = "Resp", prefix.enc = "Cov",
                           cores = getOption("mc.cores", 2L), parallel = "threads") {
  call <- match.call()
  given <- c(mget(named_options(call, nmf.rrr.signed)), list(...))
  fit_layers("nmf.rrr.signed", check_present(Y1), Y2, Q %||% rank1, R %||% rank2, given, call)
}

fit_layers <- function(name, Y1, Y2, Q, R, given, call) {
  started <- elapsed()
  options <- layer_options(complete_options(without_full_start(given), get(name)))
  options$pairs <- rank_pairs(check_count(Q, "rank1"), if (!is.null(R)) check_count(R, "rank2"))
  fit <- in_layer_terms({
    problem <- layers_problem(layer_samples(Y1, Y2, options), options)
    runs <- lapply(fit_problem(problem, new_candidates(names(options$pairs), options))[[1]], sorted_layers, options)
    withCallingHandlers(new_fit(problem, runs), fastnmfkc_warning_baseline = warn_layers_baseline)
  })
  fit$call <- slim_call(call, name)
  fit$runtime <- elapsed() - started
  if (options$verbose || options$print.trace) {
    message(layers_text(fit), ": loss ", format(fit$objfunc), " after ", fit$iter, " iterations")
  }
  fit
}

warn_layers_baseline <- function(condition) {
  warn(
    "baseline", "The fit is worse than each response's mean. Add a row of ones to {.arg Y2}, or raise the ranks;",
    "{.fn nmf.rrr.signed} allows effects of any sign."
  )
  invokeRestart("muffleWarning")
}

without_full_start <- function(given) {
  if (identical(given[["warm.start"]], "full")) given$warm.start <- TRUE
  given
}

# Checks the options of three layers, and adds them under the names that the engine knows.
layer_options <- function(options) {
  if (options$solver != "als") {
    abort("argument", "Three layers have only {.code solver = \"als\"}; the numbers of nmfkc are not reproduced.")
  }
  if (length(options$ridge) > 1) stop_argument(options$ridge, "ridge", "\"auto\" or one number")
  options$signed <- is.null(options$method)
  # C takes -1 for "auto".
  overlap <- function(x, arg) if (identical(x, "auto") && !options$signed) -1 else check_number(x, arg)
  checks <- list(
    X1.L2.ortho = overlap, X2.L2.ortho = overlap, prefix.dec = check_string, prefix.enc = check_string,
    X1.init = check_non_negative, X2.init = check_non_negative
  )
  for (name in names(checks)) if (!is.null(options[[name]])) options[[name]] <- checks[[name]](options[[name]], name)
  options$method <- check_choice(options$method %||% "EU", "method", c("EU", "KL"))
  if (options$method == "KL" && options$ridge > 0) abort("argument", "{.arg ridge} needs {.code method = \"EU\"}.")
  options[c("X.L2.ortho", "X.restriction", "prefix")] <- list(options$X1.L2.ortho, "colSums", options$prefix.dec)
  options$X.init <- options$X1.init %||% options$X.init
  options
}

# Every pair of the two ranks, or without R each Q with itself. They are named by Q unless that repeats.
rank_pairs <- function(Q, R) {
  ranks <- list(rank = rep(Q, max(length(R), 1)), rank2 = rep(R %||% Q, each = if (is.null(R)) 1 else length(Q)))
  stats::setNames(.mapply(list, ranks, NULL), if (length(R) > 1) seq_along(ranks$rank) else Q)
}

pair_ranks <- function(options, name) vapply(options$pairs, `[[`, 0L, name, USE.NAMES = FALSE)

# The code that is shared with two layers calls the arguments by their names there.
in_layer_terms <- function(code) {
  translated <- function(condition) {
    text <- gsub("`(t\\()?A(\\)?`)", "`\\1Y2\\2", conditionMessage(condition))
    condition$message <- gsub("`(t\\()?(Y|rank)((\\.weights)?\\)?`)", "`\\1\\21\\3", text)
    condition
  }
  withCallingHandlers(code,
    fastnmfkc_error = function(e) stop(translated(e)),
    fastnmfkc_warning = function(w) {
      warning(translated(w))
      invokeRestart("muffleWarning")
    }
  )
}

layers_problem <- function(samples, options, holds = "cells") {
  top <- max(pair_ranks(options, "rank"), pair_ranks(options, "rank2"))
  check_nonnegative_size(samples, 2 * top, options, options$method == "EU", TRUE)
  signs <- if (options$signed) "any" else "nonnegative"
  starts <- layer_starts(samples, options, holds)
  c(new_problem("layers", samples, options, signs, starts, holds), finish = finish_layers)
}

# The starts of X1 are those of two layers. The user's other factors join the first, and a random X2 the rest.
layer_starts <- function(samples, options, holds) {
  given <- given_layers(options, samples$shape)
  basis_starts <- nonnegative_starts(samples, holds)
  R <- max(pair_ranks(options, "rank2"))
  function(resample, options) {
    starts <- basis_starts(resample, replace(options, "C.init", list(NULL)))
    kept <- setdiff(seq_len(samples$shape$D), if (holds == "kernel columns") resample$held)
    function(rank) {
      found <- starts(rank)
      found[[1]][c("C", "E")] <- list(given$C, given$E[kept, , drop = FALSE])
      for (k in seq_along(found)[-1]) found[[k]]$E <- random_restart(length(kept), R, -start_seed(options, k))$X
      found
    }
  }
}

# The user's starts of C and of E = X2', which must suit every pair of ranks; and so must any anchors.
given_layers <- function(options, shape) {
  for (pair in options$pairs) {
    if (!is.null(options$X.anchor) && pair$rank > pair$rank2) {
      abort("argument", "{.arg X.anchor} needs a {.arg rank1} of at most {.arg rank2}.")
    }
    check <- function(name, ...) if (!is.null(options[[name]])) check_shape(options[[name]], name, ...)
    check("X1.init", shape$P, pair$rank, "rows of `Y1` by `rank1`")
    check("X2.init", pair$rank2, shape$D, "`rank2` by rows of `Y2`")
    for (name in c("C.init", "Cp.init", "Cn.init")) check(name, pair$rank, pair$rank2, "`rank1` by `rank2`")
  }
  parts <- !is.null(options$Cp.init %||% options$Cn.init)
  list(
    C = if (parts) (options$Cp.init %||% 0) - (options$Cn.init %||% 0) else options$C.init,
    E = if (!is.null(options$X2.init)) t(aligned(options$X2.init, 2, shape$covariates, "X2.init"))
  )
}

# The run with both sets of bases in the order that named_run() gives one.
sorted_layers <- function(run, options) {
  places <- function(X) order(c(crossprod(X, seq_len(nrow(X)) / nrow(X))), method = "radix")
  first <- if (identical(options$X.anchor %||% "spa", "spa")) places(run$X) else seq_len(ncol(run$X))
  second <- places(t(run$X2))
  run[c("X", "C", "core", "X2")] <- list(
    run$X[, first, drop = FALSE], run$C[first, , drop = FALSE], run$core[first, second, drop = FALSE],
    run$X2[second, , drop = FALSE]
  )
  run$anchors <- run$anchors[first]
  run
}

# `flat` is the fit as two layers, Y1 ~ X1 (C X2) Y2.
finish_layers <- function(flat, run, sums, problem) {
  samples <- problem$samples
  options <- problem$options
  shape <- samples$shape
  groups <- paste0(options$prefix.enc, seq_len(nrow(run$X2)))
  X2 <- with_names(run$X2, groups, shape$covariates)
  C <- with_names(run$core, colnames(flat$X), groups)
  B2 <- fitted_scores(samples, NULL, X2, options$cores)
  memberships <- function(name, M, rows = FALSE) {
    largest <- stats::setNames(margin_shares(M, rows, shares = FALSE), if (rows) rownames(M) else colnames(M))
    stats::setNames(list(margin_shares(M, rows, shares = TRUE), largest), paste0(name, c(".prob", ".cluster")))
  }
  dropped <- c("X", "C", "B", "XB", "rank", "D", "penalties", "prior", "pars", "formula.meta", "X.restriction")
  fit <- c(
    list(X1 = flat$X, C = C, X2 = X2, Y1hat = flat$XB, B1 = flat$B, B2 = B2, H = flat$B),
    if (options$signed) {
      c(list(Cp = pmax(C, 0), Cn = pmax(-C, 0), Y.signed = samples$signed), memberships("B", pmax(flat$B, 0)))
    } else {
      c(memberships("B1", flat$B), memberships("B2", B2))
    },
    memberships("X1", flat$X, rows = TRUE), memberships("X2", X2), flat[setdiff(names(flat), dropped)],
    list(
      rank = c(Q = nrow(C), R = ncol(C)), dims = c(P1 = shape$P, P2 = shape$D, N = shape$N), niter = flat$iter,
      penalties = unlist(c(run[c("X1.L2.ortho", "X2.L2.ortho")], C.L1 = options$C.L1, C.L2 = options$C.L2)),
      objective = run$objective, mae = sums$weighted.abs.r / sums$weight,
      sigma = if (options$method == "KL") NA_real_ else sqrt(sums$weighted.r2 / sums$count),
      autoencoder = samples$autoencoder, n.filled = length(samples$filled)
    )
  )
  warn_spare_groups(fit)
  published <- if (options$signed) c("nmf.rrr.signed", "nmfae.signed") else "nmf.rrr"
  structure(fit, class = c("fastnmfkc.rrr", published, "nmfae", "nmf"))
}

warn_spare_groups <- function(fit) {
  side <- which(fit$rank > fit$dims[1:2])[1]
  if (!is.na(side)) {
    warn(
      "rank", "{.arg {paste0('rank', side)}} = {fit$rank[[side]]} exceeds the {fit$dims[[side]]} row{?s} of",
      "{.arg {paste0('Y', side)}}; the extra groups repeat others."
    )
  }
}

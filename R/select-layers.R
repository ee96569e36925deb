#' Choose the ranks of three layers
#'
#' `.cv` holds out samples, and tells how well the fit predicts new ones: choose it when there are covariates. `.ecv`
#' holds out cells of `Y1`: choose it for an autoencoder, which rebuilds whole samples ever better as the ranks grow.
#' `.rank` adds R-squared and the effective rank to `.ecv`, for equal ranks.
#'
#' An autoencoder's held-out cells are hidden from its input too, and filled there by [nmfkc()] at the largest rank
#' tried. The package \pkg{nmfkc} leaves them in the input, so its errors are lower and fall with the rank.
#'
#' The `"auto"` penalties of [nmf.rrr()] choose among factors and barely change predictions, so the folds go without.
#'
#' If `Y2` is a kernel of the samples from [nmfkc.kernel()], `.cv` also drops the held-out samples' rows.
#'
#' @inheritParams nmf.rrr
#' @param rank1,Q Distinct whole numbers: the numbers of response groups to try. `Q` is an alias, and wins.
#' @param rank2,R The same for covariate groups, each tried with every `rank1`; or `NULL` for equal ranks.
#' @param ... Options of [nmf.rrr()] or [nmf.rrr.signed()], named in full. `seed` also draws the folds.
#' @param nfolds,div A whole number of folds; 5 by default. `div` is an alias.
#' @param folds Your own folds: a list of vectors of the columns (`.cv`) or cells (`.ecv`) that each holds out.
#' @param seeds Distinct whole numbers, to repeat the cross-validation with each.
#' @param shuffle `FALSE` for folds of consecutive samples.
#' @param pred `TRUE` to keep the held-out predictions, as a P1 x N x pairs array.
#' @param detail `"full"`, or `"fast"` to skip the cross-validation.
#' @param plot `TRUE` to draw the result.
#' @param x A result of `.cv` or `.ecv`.
#' @inheritParams cv-methods
#' @return `.rank` gives a [rank selection][rank-methods]. The others give a list with the fields of [nmfkc.cv()] or
#'   [nmfkc.ecv()] for each pair of ranks, and these.
#' \item{QR, paired}{A data frame of the pairs, and whether they are the equal ones.}
#' \item{rank.best, rank.1se}{`c(Q, R)` of least loss, and the smallest pair within one standard error of it.}
#' `plot()` shows the loss by rank, as a table of colours for a grid, or by fold for one pair.
#' @examples
#' cars <- t(scale(mtcars))
#' cv <- nmf.rrr.signed.cv(cars[c(1, 4, 7), ], cars[-c(1, 4, 7), ], rank1 = 1:3, rank2 = 1:4)
#' cv
#' plot(cv)
#'
#' nmf.rrr.ecv(t(USJudgeRatings), rank1 = 1:4)
#' @export
nmf.rrr.cv <- function(Y1, Y2 = Y1, rank1 = 2, rank2 = NULL, ..., Q = NULL, R = NULL, nfolds = NULL, div = NULL,
                       folds = NULL, seeds = NULL, shuffle = TRUE, pred = FALSE) {
  job <- layers_job(nmf.rrr, list(...), Q %||% rank1, R %||% rank2, nfolds %||% div, folds, seeds, pred, shuffle)
  layers_cv(job, check_present(Y1), Y2, "columns", c("nmfae.cv", "nmfkc.cv"))
}

#' @rdname nmf.rrr.cv
#' @export
nmf.rrr.signed.cv <- function(Y1, Y2 = Y1, rank1 = 2, rank2 = NULL, ..., Q = NULL, R = NULL, nfolds = NULL, div = NULL,
                              folds = NULL, seeds = NULL, shuffle = TRUE, pred = FALSE) {
  job <- layers_job(nmf.rrr.signed, list(...), Q %||% rank1, R %||% rank2, nfolds %||% div, folds, seeds, pred, shuffle)
  layers_cv(job, check_present(Y1), Y2, "columns", c("nmfae.cv", "nmfkc.cv"))
}

#' @rdname nmf.rrr.cv
#' @export
nmf.rrr.ecv <- function(Y1, Y2 = Y1, rank1 = 1:2, rank2 = NULL, ..., Q = NULL, R = NULL, nfolds = NULL, div = NULL,
                        folds = NULL, seeds = NULL, pred = FALSE) {
  job <- layers_job(nmf.rrr, list(...), Q %||% rank1, R %||% rank2, nfolds %||% div, folds, seeds, pred)
  layers_cv(job, check_present(Y1), Y2, "cells", "nmfae.ecv")
}

#' @rdname nmf.rrr.cv
#' @export
nmf.rrr.signed.ecv <- function(Y1, Y2 = Y1, rank1 = 1:2, rank2 = NULL, ..., Q = NULL, R = NULL, nfolds = NULL,
                               div = NULL, folds = NULL, seeds = NULL, pred = FALSE) {
  job <- layers_job(nmf.rrr.signed, list(...), Q %||% rank1, R %||% rank2, nfolds %||% div, folds, seeds, pred)
  layers_cv(job, check_present(Y1), Y2, "cells", c("nmfae.signed.ecv", "nmfae.ecv"))
}

#' @rdname nmf.rrr.cv
#' @export
nmf.rrr.rank <- function(Y1, Y2 = Y1, rank1 = 1:5, detail = c("full", "fast"), plot = TRUE, ..., Q = NULL,
                         nfolds = NULL, div = NULL, folds = NULL, seeds = NULL) {
  job <- layers_job(nmf.rrr, list(...), Q %||% rank1, NULL, nfolds %||% div, folds, seeds)
  layers_rank(job, check_present(Y1), Y2, detail, plot)
}

#' @rdname nmf.rrr.cv
#' @export
nmf.rrr.signed.rank <- function(Y1, Y2 = Y1, rank1 = 1:5, detail = c("full", "fast"), plot = TRUE, ..., Q = NULL,
                                nfolds = NULL, div = NULL, folds = NULL, seeds = NULL) {
  job <- layers_job(nmf.rrr.signed, list(...), Q %||% rank1, NULL, nfolds %||% div, folds, seeds)
  layers_rank(job, check_present(Y1), Y2, detail, plot)
}

# As selection_job(), whose `ranks` here are the numbers of the pairs.
layers_job <- function(fitter, given, Q, R, ...) {
  pairs <- rank_pairs(check_ranks(Q, "rank1"), if (!is.null(R)) check_ranks(R, "rank2"))
  job <- selection_job(without_full_start(given), fitter, as.integer(names(pairs)), ...)
  job$options <- c(layer_options(job$options), list(pairs = pairs))
  c(job, paired = is.null(R))
}

# The job's problem for folds that hold out "cells" or "columns". An autoencoder's inputs depend on the fold.
held_out_layers <- function(job, holds) {
  samples <- job$samples
  if (samples$autoencoder && (holds == "cells" || length(samples$filled) > 0)) {
    samples$refit <- function(held) {
      with_own_inputs(job$samples, job$options, if (holds == "cells") held, if (holds == "columns") held)
    }
  }
  if (holds == "columns" && isTRUE(column_cv_samples(samples)$is.kernel)) holds <- "kernel columns"
  refitted_problem(samples, job$options, function(samples, options) layers_problem(samples, options, holds))
}

layers_cv <- function(job, Y1, Y2, holds, published) {
  fields <- in_layer_terms({
    job$samples <- layer_samples(Y1, Y2, job$options)
    problem <- held_out_layers(job, holds)
    if (holds == "cells") cell_cv(problem, job) else column_cv(problem, job, pooled = TRUE)
  })
  QR <- list2DF(list(Q = pair_ranks(job$options, "rank"), R = pair_ranks(job$options, "rank2")))
  fields <- relabelled(fields, rank_labels(job$ranks), sprintf("Q=%d,R=%d", QR$Q, QR$R))
  smallest <- function(among) unlist(QR[among[which.min((QR$Q + QR$R)[among])], ])
  least <- min(fields$objfunc)
  fields[c("rank", "QR", "paired", "rank.best", "rank.1se")] <- list(
    drop(as.matrix(QR)), QR, job$paired, smallest(which(fields$objfunc <= least + 1e-9 * abs(least))),
    smallest(union(which.min(fields$objfunc), which(fields$objfunc - fields$objfunc.se <= least)))
  )
  structure(fields[names(fields) != "Q.grid"], class = c("fastnmfkc.rrr.cv", published))
}

# The `fields` with `new` names wherever they have the `old` ones.
relabelled <- function(fields, old, new) {
  lapply(fields, function(x) {
    if (identical(names(x), old)) names(x) <- new
    if (is.array(x)) dimnames(x) <- lapply(dimnames(x), function(names) if (identical(names, old)) new else names)
    x
  })
}

layers_rank <- function(job, Y1, Y2, detail, plot) {
  in_layer_terms({
    job$samples <- layer_samples(Y1, Y2, job$options)
    validate <- function() classed(cell_cv(held_out_layers(job, "cells"), job), "nmfkc.ecv")
    select_rank(layers_problem(job$samples, job$options), job$ranks, validate, "Three layers", detail, plot)
  })
}

#' Choose a kernel's bandwidth for three layers
#'
#' Runs [nmf.rrr.cv()] with the kernel `nmfkc.kernel(U, V, beta = )` as `Y2`, for each `beta`.
#'
#' @inheritParams nmf.rrr
#' @inheritParams nmfkc.kernel.beta.cv
#' @param U Inputs, p x M: the samples, or with `V` the landmarks.
#' @param V The samples' inputs, p x N; or `NULL` for `U`.
#' @param ... Options of [nmf.rrr.cv()], named in full.
#' @param x A result of `nmf.rrr.kernel.beta.cv()`.
#' @return A list with the best `beta`, the held-out loss `objfunc` of each candidate, and `beta.candidates`.
#' @examples
#' nmf.rrr.kernel.beta.cv(t(trees[2:3]), 2, U = trees$Girth, beta = 10^(-3:0))
#' @export
nmf.rrr.kernel.beta.cv <- function(Y1, rank1 = 2, rank2 = NULL, U, V = NULL, beta = NULL, plot = TRUE, ..., Q = NULL,
                                   R = NULL, kernel = "Gaussian", degree = NULL) {
  check_present(Y1)
  ranks <- list(check_count(Q %||% rank1, "rank1"), check_count(R %||% rank2 %||% Q %||% rank1, "rank2"))
  given <- list(...)
  found <- search_kernels(check_present(U), V, beta, plot, kernel, degree, c(given, solver = "als"), function(K) {
    do.call(nmf.rrr.cv, c(list(Y1, K), ranks, given))
  })
  structure(found, class = c("fastnmfkc.rrr.bandwidth", class(found), "nmfae.kernel.beta.cv"))
}

#' @rdname nmf.rrr.kernel.beta.cv
#' @export
plot.fastnmfkc.rrr.bandwidth <- function(x, ...) {
  plot_bandwidths(x$beta.candidates, cbind(x$objfunc))
  invisible(x)
}

# The result as that of one rank, whose candidates are numbered by `ranks`.
as_one_rank <- function(cv, ranks) {
  best <- ranks[cv$QR$Q == cv$rank.best[1] & cv$QR$R == cv$rank.best[2]]
  classed(replace(unclass(cv), c("rank", "rank.best"), list(ranks, best)), "nmfkc.ecv")
}

#' @rdname nmf.rrr.cv
#' @export
as.data.frame.fastnmfkc.rrr.cv <- function(x, row.names = NULL, optional = FALSE, ...) {
  as.data.frame(cbind(x$QR, as.data.frame(as_one_rank(x, x$QR$Q))[-1]), row.names, optional)
}

#' @rdname nmf.rrr.cv
#' @export
print.fastnmfkc.rrr.cv <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  repeated <- if (!is.null(x$seeds)) paste(", repeated", length(x$seeds), "times")
  cat(x$nfolds, "-fold cross-validation by ", if (inherits(x, "nmfae.cv")) "columns" else "cells", repeated, "\n\n",
    sep = ""
  )
  shown <- shown_losses(as_one_rank(x, x$QR$Q))
  print(cbind(x$QR, shown$table[-1]), digits = digits, row.names = FALSE)
  cat("\n")
  pair <- function(ranks) {
    paste0("Q = ", ranks[1], edge_note(ranks[1], x$QR$Q), ", R = ", ranks[2], edge_note(ranks[2], x$QR$R))
  }
  print_fields(c(
    stats::setNames(format(shown$null, digits = digits), paste(shown$name, "of the training mean")),
    if (nrow(x$QR) > 1) c("Best ranks" = pair(x$rank.best), "Smallest within one standard error" = pair(x$rank.1se))
  ))
  invisible(x)
}

#' @rdname nmf.rrr.cv
#' @export
plot.fastnmfkc.rrr.cv <- function(x, ...) {
  ranks <- lapply(x$QR, unique)
  if (nrow(x$QR) == 1) {
    losses <- c(x$objfunc.block, x$objfunc.fold[[1]])
    draw_with(bar_plot, list(
      height = losses, names.arg = seq_along(losses), xlab = "Fold", ylab = "Held-out loss", border = NA,
      main = sprintf("Cross-validation at Q = %d, R = %d", ranks$Q, ranks$R)
    ), ...)
  } else if (x$paired) {
    plot_losses(as_one_rank(x, ranks$Q), "Cross-validation", ...)
  } else {
    losses <- matrix(x[["deviance"]] %||% x$sigma, length(ranks$Q))
    dimnames(losses) <- list(paste("Q =", ranks$Q), paste("R =", ranks$R))
    title <- paste("Held-out", if (is.null(x[["deviance"]])) "error" else "deviance", "in % above the least")
    plot_matrix(100 * (losses / max(min(losses), 1e-300) - 1), list(main = title), list(...))
  }
  invisible(x)
}

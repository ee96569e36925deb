#' Choose a rank by the stability of clusters
#'
#' Fits each rank many times, assigns every sample to its largest score, and measures how consistently pairs
#' of samples end up together. Choose it when the clusters are what you want to report; for prediction use
#' [nmfkc.ecv()].
#'
#' Each run has a random start of its own, and never falls back on the default one. An exact solver still
#' tends to reach one answer from any start, whether or not the data support it, so each run also gives the
#' samples random weights, as a bootstrap does.
#'
#' The consensus of two samples is the share of runs that put them together. With over 1,000 samples the
#' measures come from a random 1,000 of them, so that no N x N matrix is formed unless it is to be kept.
#'
#' @param Y,A Non-negative responses (P x N), and covariates (D x N) or `NULL`, as for [nmfkc()].
#' @param rank Whole numbers of at least 2: the ranks to compare; for `plot()`, those to show.
#' @param nrun A whole number of runs per rank.
#' @param keep.consensus `TRUE` to return the N x N consensus matrices.
#' @param ... Options of [nmfkc()], named in full, such as `method`, `seed` and `cores`; `epsilon` is 1e-3 by
#'   default. For `plot()`, graphical parameters.
#' @param resample `FALSE` to vary the starts alone.
#' @param pac.range Two numbers: a consensus strictly between them is ambiguous.
#' @param x A result of `nmfkc.consensus()`.
#' @param type `"criteria"`, or `"heatmap"` for the kept matrices with similar samples side by side.
#' @param mfrow,mar,col For heat maps: the panels' rows and columns, their margins, and the colours from 0 to 1.
#' @return A list of class `"nmfkc.consensus"`, with one value per `rank` of
#' \item{cophenetic}{The correlation of 1 less the consensus with its average-linkage tree's distances.}
#' \item{dispersion}{The mean of 4 (consensus - 1/2)^2, which is 1 if all runs agree.}
#' \item{pac}{The share of pairs that are ambiguous; lower is better.}
#' \item{kappa}{The runs' agreement on pairs beyond chance, from 0 to 1. The other measures improve with many
#'   clusters even if these are random.}
#' and `rank.best`, the rank of greatest `kappa` (the highest, among equals); `nrun`; and `consensus`.
#' @references
#' Brunet, J.-P., Tamayo, P., Golub, T. R. and Mesirov, J. P. (2004). Metagenes and molecular pattern discovery
#' using matrix factorization. *PNAS*, 101(12), 4164-4169.
#' @seealso [nmfkc.bicv()], [nmfkc.ard()], [nmf.cluster.flow()].
#' @examples
#' Y <- t(nmfkc.normalize(mtcars))
#' stability <- nmfkc.consensus(Y, rank = 2:4, nrun = 10, keep.consensus = TRUE)
#' stability
#' plot(stability, type = "heatmap")
#' @export
nmfkc.consensus <- function(Y, A = NULL, rank = 2:4, nrun = 30, keep.consensus = FALSE, ..., resample = TRUE,
                            pac.range = c(0.1, 0.9)) {
  options <- stability_options(list(...), c("rank", "nrun", "keep.consensus", "resample", "pac.range"), epsilon = 1e-3)
  ranks <- check_ranks(rank)
  if (min(ranks) < 2) stop_argument(rank, "rank", "whole numbers of at least 2")
  nrun <- check_count(nrun, "nrun", 2)
  if (!is.numeric(pac.range) || length(pac.range) != 2 || !isTRUE(all(diff(c(0, pac.range, 1)) >= 0))) {
    stop_argument(pac.range, "pac.range", "two ascending numbers from 0 to 1")
  }
  samples <- new_samples(check_present(Y), A, options$Y.weights, non.negative = TRUE)
  N <- samples$shape$N
  if (N < 3) abort("data", "{.arg Y} has {N} sample{?s}; a consensus needs at least 3.")
  keep <- check_flag(keep.consensus, "keep.consensus")
  if (keep) check_size((length(ranks) + 1) * as.double(N)^2, "The consensus matrices", "Use `keep.consensus = FALSE`.")
  labels <- with_seed(options$seed, run_labels(samples, ranks, nrun, check_flag(resample, "resample"), options))
  some <- if (N > most_compared) with_seed(options$seed, sample.int(N, most_compared)) else seq_len(N)
  measures <- vapply(labels, function(L) consensus_measures(consensus_of(L[some, ]), pac.range), numeric(4))
  named <- function(L) with_names(consensus_of(L), samples$shape$columns, samples$shape$columns)
  structure(class = c("fastnmfkc.consensus", "nmfkc.consensus"), list(
    cophenetic = measures[1, ], dispersion = measures[2, ], pac = measures[3, ], kappa = measures[4, ], rank = ranks,
    nrun = nrun, consensus = if (keep) lapply(labels, named),
    rank.best = max(ranks[measures[4, ] >= max(measures[4, ]) - 1e-9])
  ))
}

most_compared <- 1000

# For each rank, an N x nrun matrix of clusters. Samples whose scores are all 0 form one of their own.
run_labels <- function(samples, ranks, nrun, resample, options) {
  shape <- samples$shape
  warn_high_rank(max(ranks), shape$P)
  check_size(3 * nrun * sum(ranks) * (as.double(shape$P) + shape$N), "The runs", "Lower `nrun`, or use fewer ranks.")
  weights <- matrix(if (resample) stats::rexp(shape$N * nrun) + 1e-6 else 1, shape$N, nrun)
  runs <- weighted_runs(nonnegative_problem(samples, ranks, options), ranks, weights, function(b, rank) {
    new_start(uniform_basis(shape$P, rank)^4, alone = TRUE)
  })
  check_outcome(runs, options)
  labels <- vapply(runs, function(run) {
    largest_in_columns(if (is.null(samples$A)) run$C else run$C %*% samples$A)
  }, integer(shape$N))
  labels[is.na(labels)] <- 0L
  lapply(stats::setNames(seq_along(ranks), rank_labels(ranks)), function(r) {
    labels[, seq(r, ncol(labels), length(ranks))]
  })
}

consensus_of <- function(labels) {
  Reduce(`+`, lapply(unique(c(labels)), function(label) tcrossprod(labels == label))) / ncol(labels)
}

consensus_tree <- function(consensus) stats::hclust(stats::as.dist(1 - consensus), "average")

consensus_measures <- function(consensus, ambiguous) {
  pairs <- consensus[lower.tri(consensus)]
  chance <- mean(pairs) * (1 - mean(pairs))
  c(
    correlation(1 - pairs, stats::cophenetic(consensus_tree(consensus))), mean(4 * (consensus - 0.5)^2),
    mean(pairs > ambiguous[1] & pairs < ambiguous[2]),
    if (chance > 0) 1 - mean(pairs * (1 - pairs)) / chance else 0
  )
}

#' @rdname nmfkc.consensus
#' @export
print.fastnmfkc.consensus <- function(x, ...) {
  cat("Consensus of", x$nrun, "runs per rank\n\n")
  print(list2DF(unclass(x)[c("rank", "cophenetic", "dispersion", "pac", "kappa")]), digits = 3, row.names = FALSE)
  cat("\n")
  print_fields(c("Most stable rank" = x$rank.best))
  invisible(x)
}

#' @rdname nmfkc.consensus
#' @export
plot.fastnmfkc.consensus <- function(x, type = c("criteria", "heatmap"), rank = NULL, mfrow = NULL, mar = NULL,
                                     col = grDevices::hcl.colors(50, "Blues 3", rev = TRUE), ...) {
  if (check_choice(type, "type", c("criteria", "heatmap")) == "criteria") {
    sorted <- order(x$rank)
    measures <- cbind(cophenetic = x$cophenetic, dispersion = x$dispersion, "1 - pac" = 1 - x$pac, kappa = x$kappa)
    colours <- if (!missing(col)) col
    plot_measures(measures[sorted, , drop = FALSE], x$rank[sorted], "Stability of the clusters", col = colours, ...)
    return(invisible(x))
  }
  if (is.null(x$consensus)) abort("argument", "A heat map needs a result made with {.code keep.consensus = TRUE}.")
  shown <- match(rank %||% x$rank, x$rank)
  if (anyNA(shown)) stop_argument(rank, "rank", paste("among", toString(x$rank)))
  given <- list(col = col, ...)
  draw_panels(paste("Rank", x$rank[shown]), mar %||% c(1, 1, 2, 3.6), given, grid = mfrow, function(k, given) {
    draw_consensus(x$consensus[[shown[k]]], given)
  })
  invisible(x)
}

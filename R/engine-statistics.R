# A fit stores its fitted values up to this many cells.
most_stored_cells <- 1e7

# B = C A, or C X' for a network; NULL for a Gram object that holds no data.
fitted_scores <- function(samples, X, C, cores) {
  held <- if (is.function(samples$gram$A.block)) environment(samples$gram$A.block)
  inputs <- samples$A %||% held$U
  if (isTRUE(samples$symmetric)) {
    tcrossprod(C, X)
  } else if (is.null(samples$shape$D)) {
    C
  } else if (!is.null(inputs) && !is.null(samples$Y)) {
    map <- if (!is.null(held)) feature_map(held$pars, ncol(C))
    B <- scores_from(list(inputs = inputs, C = C, map = map, arg = "A"), cores)
    if (identical(colnames(B), samples$shape$columns)) B else with_names(B, rownames(C), samples$shape$columns)
  }
}

# B, the fitted values if they are to be kept and are not too many, and the sums of the statistics.
evaluate_fit <- function(samples, X, C, cores, keep = TRUE, unobserved = NULL, intercept = NULL) {
  B <- fitted_scores(samples, X, C, cores)
  if (is.null(B)) {
    return(list(sums = gram_sums(samples$gram, X %*% C, intercept)))
  }
  keep <- keep && prod(dim(samples$Y)) <= most_stored_cells
  symmetric <- isTRUE(samples$symmetric)
  arguments <- list(
    samples = core_samples(samples), X = X, B = B, keep.fitted = keep, symmetric = symmetric,
    dimnames = matrix_names(rownames(X), colnames(B))
  )
  if (!is.null(intercept)) arguments[c("X", "B")] <- list(cbind(X, intercept), rbind(B, 1))
  result <- call_core("statistics", arguments, cores)
  result$sums <- as.list(replace(result$sums, is.nan(result$sums), NA))
  if (keep && length(unobserved) > 0) {
    result$XB[unobserved, ] <- NA
    if (symmetric) result$XB[, unobserved] <- NA
  }
  c(result, list(B = B))
}

# Several times as fast as rowSums() on a wide matrix, which that sums in extended precision.
row_sums <- function(M) c(M %*% rep(1, ncol(M)))

as_count <- function(x) if (x <= .Machine$integer.max) as.integer(x) else x

r_squared <- function(sums) {
  # A sum of squares that is only the rounding of a mean counts as 0.
  usable <- function(x, noise = 0) if (sums$count > 1 && x > noise + 1e-26 * sums$y2) x else NA_real_
  fit_spread <- usable(sums$centred.fit2 - sums$centred.fit^2 / sums$count, 1e-13 * sums$centred.fit2)
  list(
    r.squared = min(sums$centred.cross / usable(sums$centred.y2) * sums$centred.cross / fit_spread, 1),
    r.squared.uncentered = 1 - sums$r2 / usable(sums$y2),
    r.squared.centered = 1 - sums$r2 / usable(sums$row.centred.y2)
  )
}

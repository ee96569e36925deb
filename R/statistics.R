# In the order of FitSum in src/linalg/kernels.h.
fit_sum_names <- c(
  "count", "weight", "weighted.r2", "weighted.abs.r", "r2", "y2", "row.centred.y2",
  "centred.fit", "centred.y2", "centred.fit2", "centred.cross"
)

# A fit stores its fitted values up to this many cells.
most_stored_cells <- 1e7

# B = C A, the fitted values if they are to be stored, and the sums of the statistics.
evaluate_fit <- function(samples, X, C, cores, keep = length(samples$Y) <= most_stored_cells, unobserved = NULL) {
  arguments <- list(samples = samples, X = X, C = C, keep.fitted = keep)
  result <- .Call(ffi_statistics, arguments, runtime(cores))
  # Changed in place: passing these to a function would copy them.
  dimnames(result$B) <- list(rownames(C), colnames(samples$Y) %||% colnames(samples$A))
  if (keep) {
    dimnames(result$XB) <- matrix_names(rownames(X), colnames(result$B))
    result$XB[unobserved, ] <- NA
  }
  result$sums <- name_sums(result$sums)
  result
}

name_sums <- function(sums) as.list(stats::setNames(replace(sums, is.nan(sums), NA), fit_sum_names))

# The same sums for a fit X B to weighted `data` (see tables.R), without visiting every cell.
table_sums <- function(data, X, B, symmetric) {
  name_sums(.Call(ffi_table_statistics, list(data = data, X = X, B = B, symmetric = symmetric), runtime(1L)))
}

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

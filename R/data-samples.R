# The data of a fit, as C takes it (src/data/samples.h):
#   Y               a table (see data-tables.R) without NA; if it is dense, its masked cells are 0
#   A               a matrix, or NULL
#   base            the weight of a cell that is not among the `exceptions`, a sparse table or NULL
#   column.weights  factors on those weights, or NULL
# `signed` says whether Y has a negative value, and `shape` holds the sizes and names. A Gram object is
# the `gram` of samples that may have no Y. Those from a formula have its `recipe` and its data's `rows`.
new_samples <- function(Y, A, weights, non.negative = FALSE) {
  sparse <- non.negative && is_sparse_matrix(Y)
  Y <- if (sparse) general_sparse(Y, "Y") else as_double_matrix(Y, "Y")
  weights <- as_weights(weights, Y)
  by_cell <- length(dim(weights)) == 2
  table <- if (sparse) as_table(Y, "Y") else dense_table(Y, weights, non.negative)
  samples <- c(
    list(Y = table$Y, signed = isTRUE(table$signed), column.weights = if (!by_cell) weights),
    weight_exceptions(if (by_cell) weights, table$missing, dim(Y), list.zeros = TRUE)
  )
  samples <- with_covariates(samples, A, non.negative)
  if (!any(is_observed(samples, 2))) stop_unobserved()
  samples
}

# As as_table(), for a matrix whose cells of weight 0 may hold anything.
dense_table <- function(Y, weights, non.negative) {
  if (is.matrix(weights)) {
    if (scan_values(weights)$least == 0) Y[weights == 0] <- 0
  } else if (is.numeric(weights) && any(weights == 0)) {
    Y[, weights == 0] <- 0
  }
  scan <- check_values(Y, "Y", allow.na = TRUE, non.negative = non.negative)
  missing <- if (!scan$finite) which(is.na(Y))
  list(Y = if (scan$finite) Y else replace(Y, missing, 0), missing = missing, signed = scan$least < 0)
}

with_covariates <- function(samples, A, non.negative = FALSE) {
  Y <- samples$Y
  if (!is.null(A)) {
    A <- as_double_matrix(A, "A")
    check_same_samples(Y, A, "A")
    check_values(A, "A", non.negative = non.negative)
  }
  samples[c("A", "shape")] <- list(A, list(
    P = nrow(Y), N = ncol(Y), D = nrow(A), rows = rownames(Y), columns = colnames(Y) %||% colnames(A),
    covariates = rownames(A)
  ))
  samples
}

check_same_samples <- function(Y, A, arg) {
  if (ncol(Y) != ncol(A)) {
    fits <- c(nrow(Y) == ncol(A), ncol(Y) == nrow(A))
    if (nrow(Y) == nrow(A) && (!any(fits) || nrow(Y) > max(ncol(Y), ncol(A)))) fits <- c(TRUE, TRUE)
    abort(
      "data", "{.arg Y} has {ncol(Y)} column{?s} but {.arg {arg}} has {ncol(A)}; both must hold one",
      "column per sample.", if (any(fits)) "{.code {sprintf('t(%s)', c('Y', arg)[fits])}} would fit."
    )
  }
  check_paired(colnames(A), colnames(Y), arg, "Y", "column", may.lag = TRUE)
}

# NULL, one weight per column, or a matrix like Y, which stays sparse beside a sparse Y. NA is weight 0.
as_weights <- function(weights, Y) {
  if (is.null(weights)) {
    return(NULL)
  }
  W <- if (is.matrix(Y)) as_double_matrix(weights, "Y.weights") else as_matrix_or_sparse(weights, "Y.weights")
  if (is.matrix(W) && !check_values(W, "Y.weights", allow.na = TRUE, non.negative = TRUE)$finite) W[is.na(W)] <- 0
  by_column <- is.matrix(W) && nrow(W) == 1 && ncol(W) %in% c(1, ncol(Y))
  if (!by_column) {
    check_shape(W, "Y.weights", nrow(Y), ncol(Y), "or hold one weight per column, or be one number")
    check_paired(rownames(W), rownames(Y), "Y.weights", "Y", "row")
  }
  check_paired(colnames(W), colnames(Y), "Y.weights", "Y", "column")
  if (is.matrix(W) && all(unlist(scan_values(W)) == 1)) NULL else if (by_column) rep_len(W, ncol(Y)) else W
}

has_weights <- function(samples) {
  !is.null(samples$column.weights %||% samples$exceptions) || !samples$base %in% 1
}

# The weight of every cell, as a matrix.
cell_weights <- function(samples) {
  shape <- dim(samples$Y)
  check_size(2 * prod(shape), "A dense copy of the weights", "Use fewer rows or columns.")
  W <- matrix(samples$base, shape[1], shape[2])
  if (!is.null(samples$exceptions)) W[entry_cells(samples$exceptions)] <- entry_values(samples$exceptions)
  if (is.null(samples$column.weights)) W else W * rep(samples$column.weights, each = shape[1])
}

# The `rows` and `columns` of the exceptions that are masked where the base is not, or observed where it is masked.
telling_cells <- function(samples) {
  listed <- samples$exceptions
  if (is.null(listed) || samples$base > 0 && scan_values(entry_values(listed))$least > 0) {
    return(list(rows = integer(), columns = integer()))
  }
  telling <- (entry_values(listed) == 0) == (samples$base > 0)
  list(rows = listed$i[telling] + 1L, columns = rep.int(seq_len(ncol(listed)), diff(listed$p))[telling])
}

# Which rows (side 1) or columns (side 2) have an observed cell.
is_observed <- function(samples, side) {
  shape <- c(samples$shape$P, samples$shape$N)
  weighed <- (samples$column.weights %||% rep(1, shape[2])) > 0
  if (is.null(samples$exceptions)) {
    return(samples$base > 0 & if (side == 2) weighed else rep(any(weighed), shape[1]))
  }
  ends <- telling_cells(samples)
  counts <- tabulate(ends[[side]][weighed[ends$columns]], shape[side])
  if (samples$base == 0) counts > 0 else if (side == 1) counts < sum(weighed) else weighed & counts < shape[1]
}

observed_count <- function(samples) {
  if (isTRUE(samples$symmetric)) {
    return(samples$shape$N - length(samples$unobserved))
  }
  samples$gram$N %||% sum(is_observed(samples, 2))
}

observed_cells <- function(samples) {
  if (has_weights(samples)) which(cell_weights(samples) > 0) else seq_len(prod(dim(samples$Y)))
}

# What a start may read under a resample: a dense `Y` that is 0 where its weights `W` are. These are NULL
# if all are 1. A Gram object alone has only its moments to offer.
visible_responses <- function(samples, resample, holds) {
  Y <- as_dense(samples$Y %||% samples$gram$G0)
  masks <- holds %in% c("cells", "blocks") && length(resample$held) > 0
  W <- if (has_weights(samples) || !is.null(resample$weights) || masks) {
    cell_weights(samples) * rep(resample$weights %||% 1, each = nrow(Y))
  }
  if (holds == "blocks") {
    rows <- seq_len(nrow(Y))
    W[outer(resample$groups[rows], resample$groups[-rows], `+`) %% resample$nfolds == resample$held - 1] <- 0
  } else if (holds == "cells") {
    W[resample$held] <- 0
  } else if (length(resample$held) > 0) {
    Y <- Y[, -resample$held, drop = FALSE]
    W <- W[, -resample$held, drop = FALSE]
  }
  if (all(W == 1)) list(Y = Y, W = NULL) else list(Y = Y * (W > 0), W = W)
}

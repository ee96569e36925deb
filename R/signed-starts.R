# The Start of src/model/fit.h for each whole fit of the signed model. `into` maps a given C.
signed_starts <- function(samples, rank, options, into) {
  weighted <- !is.null(sample_weights(samples))
  if (weighted && (options$update.power %||% 1) != 1) {
    abort("argument", "{.arg update.power} applies only to fits without {.arg Y.weights}, NA or held-out cells.")
  }
  anchors <- find_anchors(options$X.anchor, samples$Y, rank, nrow(samples$A))
  common <- list(
    C = if (!is.null(options$C.init)) into(given_coefficients(options$C.init, samples$A, rank)),
    anchors = if (!is.null(anchors)) anchors - 1L,
    weighted = weighted
  )
  draw <- if (options$solver == "mu") multiplicative_start else alternating_start
  lapply(seq_len(start_count(options)), function(k) {
    utils::modifyList(common, draw(samples, rank, options, anchors, k))
  })
}

start_reads_data <- function(options) !identical(options$X.init, "spectral") || !is.null(options$X.anchor)

start_count <- function(options) {
  max(options$nstart.signed, if (options$solver == "als") options$nstart)
}

start_seed <- function(options, k) options$seed + k - 1

alternating_start <- function(samples, rank, options, anchors, k) {
  if (k > 1 && options$X.restriction != "fixed") {
    random_restart(samples$Y, rank, start_seed(options, k))
  } else if (is.null(anchors) && !identical(options$X.init, "spectral")) {
    list(X = with_seed(start_seed(options, k), cold_basis(samples$Y, rank, options, NULL)))
  } else {
    list()
  }
}

multiplicative_start <- function(samples, rank, options, anchors, k) {
  seed <- start_seed(options, k)
  cold <- !options$warm.start || samples$signed || !is.null(sample_weights(samples)) ||
    !is.null(options$C.init) || is.matrix(options$X.init)
  if (!cold) {
    return(list(X = warm_basis(samples$Y, rank, options, anchors, seed)))
  }
  start <- list(X = with_seed(seed, cold_basis(samples$Y, rank, options, anchors)))
  if (is.null(options$C.init)) {
    draw <- function(size) matrix(size * abs(stats::rnorm(rank * nrow(samples$A))), rank)
    start[c("Cp", "Cn")] <- with_seed(seed + 1, list(draw(0.1), draw(0.01)))
  }
  start
}

# The start of the non-negative fit that a warm start makes.
warm_basis <- function(Y, rank, options, anchors, seed) {
  if (nrow(Y) == 1) {
    return(matrix(1, 1, rank))
  }
  if (!is.null(anchors)) {
    return(with_seed(seed, draw_anchored_basis(Y, anchors)))
  }
  draw <- function(Y) {
    if (options$X.init == "runif" && options$nstart > 1) {
      return(best_uniform_basis(Y, rank, options$nstart))
    }
    draw_basis(Y, rank, options$X.init, list(nstart = options$nstart, iter.max = options$maxit))
  }
  normalisable_basis(Y, draw, options$X.restriction, seed)
}

# Samples of all zeros can make a zero column of X. Then it is drawn again without them.
normalisable_basis <- function(Y, draw, restriction, seed) {
  X <- with_seed(seed, draw(Y))
  if (all(colSums(X) > 0) || max(Y) == 0 || !restriction %in% c("colSums", "colSqSums")) {
    return(X)
  }
  with_seed(seed, {
    X <- draw(Y[, colSums(Y) > 0, drop = FALSE])
    fill_zeros(X, Y, where = rep(colSums(X) == 0, each = nrow(X)))
  })
}

# The best of several uniform starts after ten plain multiplicative rounds each.
best_uniform_basis <- function(Y, rank, tries) {
  best <- list(error = Inf)
  for (try in seq_len(tries)) {
    X <- uniform_basis(Y, rank)
    B <- matrix(stats::runif(rank * ncol(Y)), rank)
    for (round in 1:10) {
      B <- B * crossprod(X, Y) / (crossprod(X) %*% B + 1e-10)
      X <- X * tcrossprod(Y, B) / (X %*% tcrossprod(B) + 1e-10)
    }
    error <- sum((Y - X %*% B)^2)
    if (error < best$error) best <- list(X = X, error = error)
  }
  best$X
}

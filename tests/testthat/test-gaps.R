# The error on a `share` of the cells, over a few draws of them, relative to that of the rows' means.
gap_error <- function(Y, ..., share = 0.2) {
  squares <- rowSums(vapply(1:5, function(seed) {
    held <- withr::with_seed(seed, sample(length(Y), share * length(Y)))
    seen <- replace(Y, held, NA)
    errors <- list(quietly(nonnegative(seen, ...))$XB - Y, rowMeans(seen, na.rm = TRUE) - Y)
    vapply(errors, function(E) sum(E[held]^2, na.rm = TRUE), 0)
  }, numeric(2)))
  sqrt(squares[1] / squares[2])
}

test_that("real tables are filled no worse than by mu or the rows' means, at any rank and for either loss", {
  tables <- list(t(mlbench_data("Glass")[1:9]), t(swiss), t(mtcars), matrix(nottem, 12), unclass(occupationalStatus))
  for (Y in tables) {
    for (method in c("EU", "KL")) {
      for (rank in c(1, 2, 6)) {
        error <- function(...) gap_error(Y, rank = rank, method = method, ...)
        expect_lt(error(), 1.05 * min(1, error(solver = "mu")))
      }
    }
  }
})

test_that("small rows predict the large ones that the loss attends to", {
  skip_if_not_installed("MASS")
  expect_lt(gap_error(t(MASS::Boston), rank = 2), 0.7)
})

test_that("components that look like noise at first are found later", {
  expect_lt(gap_error(volcano, rank = 10), 0.05)
})

test_that("weak correlations are not shrunk away", {
  expect_lt(gap_error(t(mlbench_data("Glass")[1:9]), rank = 6), 0.81)
})

test_that("a table that is mostly gaps falls back on the rows' means", {
  for (Y in list(t(attitude), t(swiss))) expect_lt(gap_error(Y, rank = 4, share = 0.6), 1.05)
})

test_that("gaps in an exact table are filled exactly", {
  withr::local_seed(1)
  Y <- matrix(rexp(36), 12) %*% matrix(rexp(120), 3)
  for (method in c("EU", "KL")) {
    fit <- nonnegative(replace(Y, sample(480, 60), NA), rank = 3, method = method, epsilon = 1e-9)
    expect_equal(fit$XB, Y, tolerance = 1e-3, ignore_attr = TRUE)
  }
})

test_that("the filled values depend neither on storage, units and kernels, nor on what the gaps hide", {
  Y <- as.matrix(planted_counts(40, 60, 3, words = 50))
  held <- withr::with_seed(1, sample(2400, 400))
  W <- replace(Y * 0 + 1, held, 0)
  filled <- function(Y, ...) nonnegative(Y, rank = 3, epsilon = 1e-9, ...)$XB
  expected <- filled(replace(Y, held, NA))
  expect_identical(filled(replace(Y, held, 1e6), Y.weights = W), expected)
  with_each_kernel(function() {
    expect_equal(filled(Matrix::Matrix(replace(Y, held, NA), sparse = TRUE)), expected, tolerance = 1e-4)
    expect_equal(filled(1e-9 * Y, Y.weights = 50 * W), 1e-9 * expected, tolerance = 1e-4)
  })
})

test_that("a sample with no observed cell gets the mean scores, and no cluster", {
  Y <- t(iris[1:4])
  Y[, 7] <- NA
  fit <- nonnegative(Y, rank = 2)
  expect_equal(fit$B[, 7], rowMeans(fit$B[, -7]))
  for (clusters in list(fit$B.cluster, predict(fit, type = "class"), augment.fastnmfkc(fit)$.class)) {
    expect_identical(which(is.na(clusters)), 7L)
  }
})

test_that("sparse weights on a large table fill it exactly where they can, and by the means where they cannot", {
  withr::local_seed(1)
  Y <- tcrossprod(matrix(rexp(6000), 2000), matrix(rexp(3000), 1000))
  error <- function(count, sd) {
    W <- Matrix::rsparsematrix(2000, 1000, nnz = count, rand.x = function(n) rep(1, n))
    seen <- W * abs(Y + rnorm(length(Y), sd = sd))
    fit <- quietly(nonnegative(seen, Y.weights = W, rank = 3))
    means <- Matrix::rowSums(seen) / Matrix::rowSums(W)
    sqrt(mean((fit$XB - Y)^2, na.rm = TRUE) / mean((means - Y)^2, na.rm = TRUE))
  }
  expect_lt(error(1e5, 0.1), 0.1)
  expect_lt(error(15000, 3), 1)
})

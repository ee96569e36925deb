linalg <- function(A = diag(1), B = diag(1), S = diag(1), by.row = c(0L, 0L)) {
  call_core("linalg", list(A = A, B = B, S = S, by.row = by.row), cores = 2)
}

with_each_library <- function(check) {
  with_each_kernel(function() withr::with_options(list(fastnmfkc.blas = FALSE), check()))
  withr::with_options(list(fastnmfkc.blas = TRUE), check())
}

test_that("products equal R's, in every shape and layout", {
  set.seed(1)
  sizes <- c(1, 2, 7, 24, 33, 161, 250)
  shapes <- rbind(matrix(sample(sizes, 90, TRUE), 30), c(300, 260, 250), c(5, 4100, 9), c(3000, 40, 6))
  for (i in seq_len(nrow(shapes))) {
    A <- normal(min(shapes[i, 1], 600), shapes[i, 2])
    B <- normal(shapes[i, 2], shapes[i, 3])
    with_each_library(function() {
      found <- linalg(A, B, by.row = sample(0:1, 2, TRUE))
      expect_equal(found$product, A %*% B, tolerance = 1e-13)
      expect_equal(found$gram, tcrossprod(A), tolerance = 1e-13)
    })
  }
  A <- normal(40, 5000)
  B <- normal(5000, 8)
  expect_equal(linalg(A, B, by.row = c(1L, 1L))$product, A %*% B, tolerance = 1e-13)
})

test_that("the Cholesky factor, the tridiagonal form and the eigenvectors equal R's", {
  set.seed(2)
  for (shape in list(c(1, 1), c(2, 5), c(9, 4), c(49, 60), c(130, 70), c(310, 400), c(310, 200))) {
    n <- shape[1]
    S <- tcrossprod(normal(n, shape[2]) * runif(n, 0.5, 2))
    spectrum <- eigen(S, symmetric = TRUE)
    leading <- seq_len(min(n, 3))
    with_each_library(function() {
      found <- linalg(S = S)
      expect_identical(ncol(found$root), attr(suppressWarnings(chol(S, pivot = TRUE, tol = 1e-9)), "rank"))
      expect_equal(tcrossprod(found$root), S, tolerance = 1e-11)
      tridiagonal <- diag(c(found$diagonal), n)
      tridiagonal[abs(row(S) - col(S)) == 1] <- rep(found$below[-n], each = 2)
      expect_equal(crossprod(found$U), diag(n), tolerance = 1e-12)
      expect_equal(found$U %*% tridiagonal %*% t(found$U), S, tolerance = 1e-12)
      expect_equal(c(found$values), spectrum$values[leading], tolerance = 1e-12)
      expect_equal(abs(found$vectors), abs(spectrum$vectors[, leading, drop = FALSE]), tolerance = 1e-8)
    })
  }
})

test_that("beside the portable kernels, a tuned BLAS is the default", {
  set.seed(3)
  A <- normal(200, 300)
  product <- function(blas, tuned) {
    withr::local_options(fastnmfkc.kernels = "portable", fastnmfkc.blas = blas)
    old <- process$tuned.blas
    withr::defer(process$tuned.blas <- old)
    process$tuned.blas <- tuned
    linalg(A, t(A))$product
  }
  expect_identical(product(NULL, TRUE), product(TRUE, FALSE))
  expect_identical(product(NULL, FALSE), product(FALSE, TRUE))
})

test_that("a sparse table that is gathered in single precision fits as its dense form does, in any units", {
  Y <- planted_counts(400, 12000, 10, words = 20)
  # Noise in every cell makes the table dense, and changes nothing else.
  expected <- nonnegative(as.matrix(Y) + 1e-40, rank = 10)
  with_each_kernel(function() {
    for (unit in c(1e-45, 1e45)) {
      fit <- nonnegative(Y * unit, rank = 10)
      expect_equal(fit$X, expected$X, tolerance = 1e-5)
      expect_equal(fit$objfunc.iter[fit$iter], fit$objfunc)
    }
  })
})

test_that("the steps on a large graph are the same in single precision as in double", {
  skip_if_not_installed("igraph")
  Y <- planted_network(12000, 10, 10, 2)$Y
  steps <- function(epsilon) quietly(nmfkc.net(Y, 10, epsilon = epsilon, maxit = 3))[c("X", "C", "objfunc")]
  with_each_kernel(function() expect_equal(steps(1e-6), steps(0), tolerance = 1e-6))
})

test_that("the few coefficients of a large kernel are optimal", {
  U <- t(scale(quakes[1:300, 1:3]))
  Y <- rbind(quakes$mag, quakes$stations / 10)[, 1:300]
  A <- nmfkc.kernel(U, beta = 0.5)
  fit <- nonnegative(Y, A, 2, epsilon = 1e-10)
  expect_lt(sum(fit$C > 0), 150)
  slope <- t(fit$X) %*% (fit$XB - Y) %*% t(A)
  expect_lt(max(abs(pmin(fit$C, slope))), 1e-3)
})

# Coefficients of ridge regression with weights, sparing a first row of ones if there is one.
ridge_solution <- function(Y, A, ridge, w = rep(1, ncol(A))) {
  penalty <- diag(ridge * c(any(A[1, ] != 1), rep(1, nrow(A) - 1)))
  t(solve(A %*% (w * t(A)) + penalty, A %*% (w * t(Y))))
}

leave_one_out <- function(Y, A, ridge, w = rep(1, ncol(A))) {
  leverage <- w * colSums(A * t(ridge_solution(diag(1 / w), A, ridge, w)))
  sum(w * t(Y - ridge_solution(Y, A, ridge, w) %*% A)^2 / (1 - leverage)^2)
}

test_that("a given ridge is ridge regression that spares the intercept", {
  set.seed(1)
  for (A in list(small$A, rbind(1, small$A + 50), rbind(1, normal(80, 40)))) {
    fit <- signed(small$Y, A, 6, ridge = 2.5)
    expect_equal(fit$X %*% fit$C, ridge_solution(small$Y, A, 2.5))
    expect_equal(fit$objfunc, sum(residuals(fit, small$Y)^2))
    expect_lt(fit$optimality.gap, 1e-9)
  }
  expect_output(print(fit), "ridge = 2.5")
  by_mu <- signed(small$Y[1, ], small$A, 1, ridge = 20, solver = "mu", epsilon = 1e-14)
  expect_equal(c(by_mu$C), c(ridge_solution(small$Y[1, , drop = FALSE], small$A, 20)), tolerance = 1e-4)
})

test_that("the automatic ridge has about the least leave-one-out error", {
  set.seed(2)
  for (N in c(30, 120, 1500)) {
    U <- normal(3, N)
    Y <- rbind(sin(U[1, ]), U[2, ] * U[3, ]) + normal(2, N)
    A <- rbind(1, nmfkc.signed.rff(U, beta = 0.5, D = 100)$Z)
    for (w in list(rep(1, N), runif(N, 0.2, 2))) {
      ridge <- signed(Y, A, 2, Y.weights = w)$ridge
      errors <- vapply(10^seq(-5, 3, 0.25), function(r) leave_one_out(Y, A, r, w), 0)
      expect_lt(leave_one_out(Y, A, ridge, w), 1.01 * min(errors))
    }
  }
})

test_that("there is no automatic ridge where it would not clearly help", {
  data <- planted_signed(10, 2000, 40, 3, sd = 0.1)
  expect_identical(signed(data$Y, data$A, 3)$ridge, 0)
  expect_identical(signed(data$Y, data$A * 10^seq(-8, 8, length.out = 40), 3)$ridge, 0)
  features <- iris_rff()
  expect_identical(signed(features$Y, features$A, 3, C.L2 = 1)$ridge, 0)
  expect_identical(signed(features$Y, features$A, 3, solver = "mu")$ridge, 0)
})

test_that("the automatic ridge does not over-shrink a low-rank fit", {
  data <- planted_signed(200, 100, 50, 2, sd = 3, rho = 0)
  error <- function(fit) sum((fit$X %*% fit$C - data$X %*% data$C)^2)
  expect_lt(error(signed(data$Y, data$A, 2)), 1.1 * error(signed(data$Y, data$A, 2, ridge = 0)))
})

test_that("features classify iris, also with a fifth of Y masked", {
  data <- iris_rff()
  fit <- signed(data$Y, data$A, 3)
  expect_equal(unname(fit$X), diag(3))
  expect_gte(mean(predict(fit, data$newA, "class") == data$truth), 0.93)
  masked <- sample(length(data$Y), length(data$Y) / 5)
  fit <- signed(replace(data$Y, masked, NA), data$A, 3)
  expect_lt(mean((fit$XB - data$Y)[masked]^2), 0.05)
})

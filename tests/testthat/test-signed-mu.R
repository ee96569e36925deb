expect_same_factors <- function(fit, reference) {
  sorted <- seq_len(fit$rank)
  if (fit$X.restriction != "fixed") sorted <- order(colSums(seq_len(nrow(fit$X)) * reference$X))
  ours <- lapply(unclass(fit)[c("X", "Cp", "Cn")], unname)
  theirs <- list(X = reference$X[, sorted], Cp = reference$Cp[sorted, ], Cn = reference$Cn[sorted, ])
  testthat::expect_equal(ours, lapply(theirs, unname), tolerance = 1e-9)
}

steps_of_mu <- function(Y, A, rank, steps, options) {
  quietly(do.call(signed, c(list(Y, A, rank, epsilon = 0, maxit = steps, solver = "mu"), options)))
}

test_that("each iterate matches the update equations, under both kernels", {
  set.seed(1)
  Y <- normal(19, 45)
  A <- normal(14, 45)
  X <- matrix(runif(57), 19)
  start <- withr::with_seed(124, list(X = X, Cp = 0.1 * abs(normal(3, 14)), Cn = 0.01 * abs(normal(3, 14))))
  for (restriction in c("colSums", "colSqSums", "totalSum", "none", "fixed")) {
    penalties <- random_penalties()
    power <- sample(c(1, 0.5), 1)
    options <- c(penalties, list(X.init = X, X.restriction = restriction, update.power = power))
    iterates <- reference_signed_mu(Y, A, start, 6, penalties, restriction, power)
    with_each_kernel(function() {
      for (step in 1:6) {
        fit <- steps_of_mu(Y, A, 3, step, options)
        expect_same_factors(fit, iterates[[step]])
      }
      expect_equal(fit$objfunc.iter, vapply(iterates, `[[`, 0, "objective"))
    })
  }
})

test_that("weighted iterates match the equations, whichever way the weights are held", {
  set.seed(2)
  for (shape in list(c(P = 5, D = 4, N = 200), c(P = 60, D = 30, N = 20))) {
    P <- shape[["P"]]
    N <- shape[["N"]]
    Y <- normal(P, N)
    A <- normal(shape[["D"]], N)
    X <- matrix(runif(2 * P), P)
    C <- normal(2, nrow(A))
    weights <- list(matrix(rexp(P * N), P), matrix(runif(P * N) > 0.2, P), matrix(rexp(N), P, N, TRUE))
    for (W in weights) {
      penalties <- random_penalties()
      start <- list(X = X, Cp = plus(C), Cn = minus(C))
      iterates <- reference_signed_mu(Y, A, start, 5, penalties, W = W)
      options <- c(penalties, list(X.init = X, C.init = C, Y.weights = W))
      with_each_kernel(function() {
        for (step in seq_along(iterates)) {
          expect_same_factors(steps_of_mu(Y, A, 2, step, options), iterates[[step]])
        }
      })
    }
  }
})

test_that("the warm start is a non-negative fit on the two signs of A", {
  Y <- abs(small$Y)
  A <- small$A
  X <- withr::with_seed(123, matrix(runif(12), 6))
  warm <- reference_nonnegative_mu(Y, rbind(plus(A), minus(A)), X, 7)
  start <- list(X = warm$X, Cp = warm$C[, 1:4], Cn = warm$C[, 5:8])
  with_each_kernel(function() {
    fit <- steps_of_mu(Y, A, 2, 7, list(X.init = "runif"))
    expect_same_factors(fit, reference_signed_mu(Y, A, start, 7)[[7]])
  })
})

test_that("fits reproduce those recorded from nmfkc 1.0.2", {
  expect_recorded(signed, "nmfkc-signed.csv")
})

test_that("the weighted objective never rises under any mix of penalties", {
  set.seed(3)
  for (i in 1:40) {
    options <- c(random_penalties(), list(
      Y.weights = matrix(rexp(240)^3 * (runif(240) > 0.2), 6), solver = "mu", maxit = 200, seed = i,
      X.restriction = sample(c("colSums", "colSqSums", "totalSum", "none", "fixed"), 1)
    ))
    expect_never_rises(quietly(do.call(signed, c(list(small$Y, small$A, 3), options)))$objfunc.iter)
  }
})

test_that("zeros and signs of a start stay", {
  C <- matrix(c(1, -1), 2, 4)
  fit <- signed(small$Y, small$A, 2, solver = "mu", X.anchor = c(5, 2), C.init = C)
  expect_identical(c(fit$X[5, 2], fit$X[2, 1], use.names = FALSE), c(0, 0))
  expect_true(all(fit$C * C >= 0))
})

test_that("the solver follows the option and update.power", {
  expect_identical(signed(small$Y, small$A, 2, update.power = 0.5)$solver, "mu")
  withr::local_options(fastnmfkc.solver = "mu")
  expect_identical(signed(small$Y, small$A, 2)$solver, "mu")
  expect_identical(signed(small$Y, small$A, 2, solver = "als")$solver, "als")
})

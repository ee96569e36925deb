# Six responses of rank 2 on four covariates; `P` is a non-negative table of the same rank.
small <- withr::with_seed(1, {
  A <- matrix(rnorm(160), 4, dimnames = list(letters[1:4], NULL))
  X <- matrix(runif(12), 6)
  Y <- X %*% matrix(rnorm(8), 2) %*% A + matrix(rnorm(240, sd = 0.1), 6)
  list(Y = Y, A = A, P = X %*% matrix(runif(80), 2))
})

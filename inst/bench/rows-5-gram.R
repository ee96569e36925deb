gram_problem <- function(N) {
  function() {
    set.seed(1)
    U <- matrix(rnorm(20 * N), 20)
    list(U = U, Y = rbind(sin(U[1, ]) + U[2, ], U[3, ] * U[4, ], U[5, ]^2) + rnorm(3 * N, sd = 0.3))
  }
}

gram_route <- function(d) nmfkc.signed(nmfkc.signed.rff.gram(d$Y, d$U, 1 / 40, 500, seed = 1), rank = 3)

# The floor: R's dsyrk on as many columns, a reused block at a time.
syrk_floor <- function(d) {
  block <- matrix(sin(seq_len(500 * 4000)), 500)
  options(matprod = "blas")
  for (i in seq_len(ncol(d$U) / 4000)) tcrossprod(block)
}

# How far a Gram fit to the first 20,000 samples is from the in-memory fit with the same ridge.
gram_difference <- function(d, result) {
  first <- lapply(d, function(M) M[, 1:2e4])
  fit <- suppressMessages(gram_route(first))
  Z <- nmfkc.signed.rff(first$U, pars = fit$pars)$Z
  max(abs(predict(fit, Z) - nmfkc.signed(first$Y, Z, 3, ridge = fit$ridge, verbose = FALSE)$XB))
}

equals_in_memory <- function(ours, theirs) equal_within(1e-8)(ours, 0)

list(
  "Gram 1e6 against dsyrk" = bench_row(
    1 / 2, gram_problem(1e6), gram_route, gram_difference, equals_in_memory,
    theirs = syrk_floor, peer = "self", memory = 3e8
  ),
  "Gram 1e6 against 1e5" = bench_row(
    1 / 11, gram_problem(1e6), gram_route, gram_difference, equals_in_memory,
    peer = "self", their.data = gram_problem(1e5)
  )
)

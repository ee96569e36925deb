large <- planted_signed(60, 3000, 150, 5)

test_that("results do not depend on the number of threads", {
  Y <- replace(large$Y, seq(1, 18e4, 11), NA)
  calls <- list(
    list(large$Y), list(large$Y, nstart = 4), list(Y), list(large$Y, solver = "mu", maxit = 5),
    list(large$Y, C.L1 = 100, maxit = 3)
  )
  for (arguments in calls) {
    fit <- function(cores) quietly(do.call(signed, c(arguments, list(A = large$A, rank = 5, cores = cores))))
    expect_identical(results(fit(2)), results(fit(1)))
  }
})

test_that("R's BLAS gives the same fit as the kernels", {
  fit <- signed(large$Y, large$A, 40)
  withr::local_options(fastnmfkc.blas = TRUE)
  expect_equal(signed(large$Y, large$A, 40)$objfunc, fit$objfunc, tolerance = 1e-5)
  expect_equal(signed(large$Y, large$A, 60)$XB, t(qr.fitted(qr(t(large$A)), t(large$Y))))
})

test_that("the random state, the options and the inputs are untouched, also by a failure", {
  set.seed(1)
  inputs <- list(
    Y = replace(small$Y, 3, NA), A = small$A, Y.weights = matrix(runif(240), 6),
    X.init = matrix(runif(12), 6), C.init = normal(2, 4)
  )
  state <- function() list(.Random.seed, options(), serialize(inputs, NULL))
  before <- state()
  for (solver in c("als", "mu")) do.call(signed, c(inputs, rank = 2, nstart.signed = 2, solver = solver))
  expect_refused(signed(small$Y, small$A, 2, X.init = "spa"), "non-negative")
  expect_identical(state(), before)
  withr::local_preserve_seed()
  rm(".Random.seed", envir = globalenv())
  signed(small$Y, small$A, 2, solver = "mu")
  expect_false(exists(".Random.seed", globalenv()))
})

test_that("a time limit ends an endless fit, and the next fit works", {
  expected <- signed(small$Y, small$A, 2)
  for (options in list(list(), list(solver = "mu"), list(nstart = 2))) {
    endless <- function() {
      setTimeLimit(elapsed = 0.3, transient = TRUE)
      on.exit(setTimeLimit())
      do.call(signed, c(list(large$Y, large$A, 5, epsilon = 0, maxit = 2e9), options))
    }
    expect_error(endless(), "time limit")
    expect_identical(results(signed(small$Y, small$A, 2)), results(expected))
  }
})

test_that("an interrupt reaches the caller's handler", {
  skip_on_os("windows")
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  outcome <- tryCatch(
    signed(large$Y, large$A, 5, epsilon = 0, maxit = 2e9, nstart = 2),
    interrupt = function(condition) "interrupted"
  )
  expect_identical(outcome, "interrupted")
})

test_that("forked children finish with the parent's numbers", {
  skip_on_os("windows")
  fit <- function(i) signed(large$Y, large$A, 5, cores = 2)$C
  expected <- fit()
  expect_identical(parallel::mclapply(1:2, fit, mc.cores = 2), list(expected, expected))
})

test_that("a saved fit predicts the same in a new process", {
  U <- t(scale(iris[1:4]))
  features <- nmfkc.signed.rff(U, D = 40, seed = 1)
  fit <- signed(nmfkc.class(iris$Species), features$Z, 3, pars = features$pars)
  file <- withr::local_tempfile()
  saveRDS(list(fit = fit, U = U), file)
  code <- "library(fastnmfkc); f <- commandArgs(TRUE); saveRDS(with(readRDS(f), predict(fit, newdata = U)), f)"
  withr::local_envvar(R_TESTS = "")
  system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(code), shQuote(file)))
  expect_identical(readRDS(file), predict(fit, newdata = U))
})

# The cases for which the core has a tuned constant; tools/mutate.R checks that each fails without it.
club <- function(...) nmfkc.net(igraph::make_graph("Zachary"), ...)

test_that("plain NMF tries enough starts to come near the best of many", {
  loss <- function(...) nonnegative(unclass(crimtab), rank = 7, ...)$objfunc
  expect_lt(loss(), 1.01 * loss(nstart = 30))
  divergence <- function(Y, ...) {
    counts <- as.matrix(Y)[as.matrix(Y) > 0]
    nonnegative(Y, rank = 3, method = "KL", ...)$objfunc - sum(counts - counts * log(counts))
  }
  large <- planted_counts(400, 600, 6, words = 30)
  expect_lt(divergence(large), 1.007 * divergence(large, nstart = 10))
  for (seed in 1:12) {
    few <- planted_counts(25, 30, 6, words = 15, seed = seed)
    expect_lt(divergence(few), 1.007 * divergence(few, nstart = 40))
  }
})

test_that("rows of very different sizes leave no rank worse than the one below", {
  losses <- vapply(4:7, function(rank) nonnegative(t(state.x77), rank = rank)$objfunc, 0)
  expect_true(all(diff(losses) < 0))
})

test_that("a weighted signed fit tries other starts while it is far from its bound", {
  set.seed(5)
  inputs <- list(normal(8, 40), normal(6, 40), 2, Y.weights = matrix(rexp(320)^2, 8))
  expect_lt(do.call(signed, inputs)$objfunc, 1.01 * do.call(signed, c(inputs, nstart.signed = 30))$objfunc)
})

test_that("a network's steps are damped, short and kept off zero", {
  skip_if_not_installed("igraph")
  cohesive <- function(...) club(3, "bi", method = "EU", ...)$objfunc
  expect_equal(cohesive(), cohesive(nstart = 30), tolerance = 1e-3)
  expect_equal(club(5)$objfunc, club(5, nstart = 30)$objfunc, tolerance = 0.01)
  expect_lt(sum(vapply(2:6, function(rank) club(rank, "bi", method = "EU")$iter, 0)), 1200)
})

test_that("links that would cancel without end are guarded", {
  fit <- function(...) quietly(nmfkc.net(cor(mtcars) - diag(11), 2, "signed", method = "EU", ...))
  expect_gt(fit()$guard, 0)
  expect_lt(max(abs(fit()$C)), max(abs(fit(guard = 0)$C)) / 100)
})

test_that("a masked pair may lie a little beyond the observed range", {
  exact <- tcrossprod(c(1, 1.1, 1, 2, 2.2, 1.5))
  fit <- nmfkc.net(replace(exact, 29, NA), 1, "bi", 1e-10, method = "EU")
  expect_equal(fitted(fit), exact, tolerance = 1e-4, ignore_attr = TRUE)
})

test_that("features of a kernel keep a ridge even without noise", {
  x <- seq(0, 1, length.out = 40)
  features <- nmfkc.signed.rff(x, beta = 5, D = 100, seed = 1)
  beyond <- nmfkc.signed.rff(seq(1, 3, 0.1), pars = features$pars)$Z
  reach <- function(...) max(abs(predict(signed(sin(9 * x), features$Z, 1, pars = features$pars, ...), beyond)))
  expect_lt(reach(), reach(ridge = 1e-9) / 2)
})

test_that("many samples still get a ridge if leaving one out shows overfitting", {
  set.seed(1)
  A <- rbind(1, replace(normal(6, 40) / 100, cbind(1:6, 1:6), 1))
  y <- rnorm(40)
  fit <- signed(y, A, 1)
  expect_gt(fit$ridge, 0)
  expect_lt(sd(predict(fit, rbind(1, diag(6)))), sd(y[1:6]) / 2)
})

test_that("a rank that predicts worse than the rows' means falls back on them in masked cells", {
  skip_if_not_installed("MASS")
  Y <- t(MASS::Boston)
  held <- withr::with_seed(1, sample(length(Y), length(Y) / 5))
  seen <- replace(Y, held, NA)
  error <- function(values) sqrt(mean((values - Y)[held]^2))
  expect_lt(error(nonnegative(seen, rank = 1)$XB), 1.1 * error(rowMeans(seen, na.rm = TRUE)))
})

test_that("a rank that is too high imputes about as well as the right one", {
  Y <- t(iris[1:4])
  held <- withr::with_seed(1, sample(600, 120))
  for (method in c("EU", "KL")) {
    error <- function(rank) mean((nonnegative(replace(Y, held, NA), rank = rank, method = method)$XB - Y)[held]^2)
    expect_lt(error(4), 1.3 * error(2))
  }
})

test_that("a non-negative regression does not stop on the plateau of its start", {
  lags <- nmfkc.ar(Seatbelts[, c("drivers", "front", "rear")], 1)
  loss <- function(...) nonnegative(lags$Y, lags$A, 2, ...)$objfunc
  expect_equal(loss(), loss(epsilon = 1e-12), tolerance = 1e-4)
})

test_that("a small table of counts is taken to within a thousandth of its optimum", {
  Y <- t(USJudgeRatings)
  divergence <- function(...) nonnegative(Y, rank = 3, method = "KL", ...)$objfunc - sum(Y - Y * log(Y))
  expect_equal(divergence(), divergence(epsilon = 1e-8), tolerance = 1e-3)
})

test_that("features are the stated cosines of the stated draws, under both kernels", {
  set.seed(1)
  U <- normal(3, 500)
  for (beta in c(0.01, 50, 1e8, 1e14)) {
    expected <- withr::with_seed(5, list(omega = matrix(rnorm(111, sd = sqrt(2 * beta)), 37), b = runif(37, 0, 2 * pi)))
    with_each_kernel(function() {
      features <- nmfkc.signed.rff(U[1, ], beta, 37, seed = 5)
      angles <- features$pars$omega %*% U[1, ] + features$pars$b
      expect_lt(max(abs(features$Z - sqrt(2 / 37) * cos(angles))), 1e-15)
      expect_identical(nmfkc.signed.rff(U, beta, 37, seed = 5)$pars[1:2], expected)
    })
  }
})

test_that("inner products approximate the Gaussian kernel", {
  Z <- nmfkc.signed.rff(matrix(0:1, 1), beta = 1, D = 1e5, seed = 1)$Z
  expect_lt(abs(crossprod(Z)[1, 2] - exp(-1)), 0.015)
})

test_that("a map is reused, and the defaults come from the data", {
  U <- t(scale(iris[1:4]))
  features <- nmfkc.signed.rff(U, seed = 1)
  expect_identical(dim(features$Z), c(75L, 150L))
  distances <- dist(t(U))
  expect_equal(features$pars$beta, 1 / median(distances[distances > 0])^2)
  expect_equal(nmfkc.signed.rff(U * 1000, seed = 1)$Z, features$Z)
  expect_identical(nmfkc.signed.rff(U[4:1, 1:3], 9, 9, pars = features$pars)$Z, features$Z[, 1:3])
  expect_equal(nmfkc.signed.rff(replace(numeric(1e4), 2, 2), D = 1)$pars$beta, 1 / 4)
})

test_that("only an unseeded draw advances the caller's stream", {
  set.seed(1)
  before <- .Random.seed
  nmfkc.signed.rff(1:4, seed = 9)
  expect_identical(.Random.seed, before)
  expect_identical(nmfkc.signed.rff(1:4), nmfkc.signed.rff(1:4, seed = 1))
  expect_false(identical(.Random.seed, before))
  expect_identical(nmfkc.signed.rff(1:4, seed = -3), withr::with_seed(-3, nmfkc.signed.rff(1:4)))
})

test_that("bad settings are refused", {
  expect_refused(nmfkc.signed.rff(1:4, beta = 0), "`beta`")
  expect_refused(nmfkc.signed.rff(1:4, D = 0), "`D`")
  expect_refused(nmfkc.signed.rff(c(1, NA)), "`U` has a missing")
  expect_refused(nmfkc.signed.rff(c(1, 1)), "give `beta`")
  expect_refused(nmfkc.signed.rff(1:4, pars = list(omega = diag(2), b = 1)), "`pars`")
})

skip_if_not_installed("future.apply")

local_cluster <- function(env = parent.frame()) {
  withr::local_envvar(R_TESTS = "")
  old <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(old), env)
}

test_that("two workers give the numbers of threads", {
  local_cluster()
  data <- planted_signed(12, 200, 35, 3)
  calls <- list(
    quote(nmfkc.signed.ecv(data$Y, data$A, 2:4, seeds = 1:2, pred = TRUE)),
    quote(nmfkc.signed.cv(data$Y, data$A, 3, nstart = 2)),
    quote(nmfkc.signed.rank(data$Y, data$A, 1:3, plot = FALSE)),
    quote(nmfkc.signed(data$Y, data$A, 3, nstart.signed = 5, solver = "mu", verbose = FALSE)),
    quote(nmfkc.signed.cv(Species ~ ., data = iris, features = "rff", D = 20)),
    quote(nmfkc.ecv(abs(data$Y), rank = 1:2)), quote(nmfkc(abs(data$Y), nstart = 3, verbose = FALSE)),
    quote(nmfkc.net.ecv(karate, 1:2, fold.scheme = "block")), quote(nmfkc.net(karate, 3, nstart = 3))
  )
  set.seed(1)
  state <- .Random.seed
  for (call in calls) {
    threaded <- quietly(eval(call))
    call$parallel <- "future"
    expect_identical(results(quietly(eval(call))), results(threaded))
  }
  expect_identical(.Random.seed, state)
})

test_that("Gram objects made by workers add up to the whole", {
  local_cluster()
  U <- t(scale(iris[1:4]))
  Y <- nmfkc.class(iris$Species)
  whole <- nmfkc.signed.rff.gram(Y, U, D = 30, seed = 1)
  shards <- future.apply::future_lapply(split(1:150, 1:3), function(n) {
    fastnmfkc::nmfkc.signed.rff.gram(Y[, n], U[, n], pars = whole$pars)
  })
  expect_equal(signed(Reduce(`+`, shards), rank = 3)$C, signed(whole, rank = 3)$C, tolerance = 1e-6)
  expect_identical(nmfkc.signed.cv(shards, rank = 3, parallel = "future"), nmfkc.signed.cv(shards, rank = 3))
})

test_that("a worker that dies gives an error, not a partial result", {
  local_cluster()
  # In mid-task, because future replaces a worker that died while idle.
  run <- function(task, options) if (task == 2) tools::pskill(Sys.getpid(), tools::SIGKILL) else task
  expect_error(map_tasks(1:2, list(parallel = "future"), run), class = "fastnmfkc_error_worker")
})

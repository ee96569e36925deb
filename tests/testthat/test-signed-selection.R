Y <- small$Y
A <- small$A
W <- withr::with_seed(1, matrix(rexp(240) * (runif(240) > 0.1), 6))

test_that("folds follow the seeded draw", {
  order <- withr::with_seed(123, sample.int(40))
  expect_identical(nmfkc.signed.cv(Y, A, nfolds = 3)$block[order], rep(1:3, c(14, 13, 13)))
  expect_identical(nmfkc.signed.cv(Y, A, div = 4, shuffle = FALSE)$block, rep(1:4, each = 10))
  folds <- nmfkc.signed.ecv(Y, A, 2, nfolds = 7, div = 2, seed = 5, Y.weights = W)$folds
  expect_identical(unlist(folds), withr::with_seed(5, sample(which(W > 0))))
  expect_identical(lengths(folds), sum(W > 0) %/% 7L + (1:7 <= sum(W > 0) %% 7))
})

test_that("a column fold is an ordinary fit on its training columns", {
  features <- iris_rff()
  wide <- withr::with_seed(1, rbind(1, normal(60, 40), A))
  one_off <- rbind(A, replace(rep(1, 40), 3, 2))
  problems <- list(
    list(Y, A), list(Y, rbind(1, A + 1e4, diag(40)[1, ])), list(features$Y, features$A), list(Y, wide),
    list(Y, A, Y.weights = W[1, ]), list(Y, A, Y.weights = W), list(Y, A, C.L1 = 1, X.init = "kmeans"),
    list(Y, one_off, ridge = 5), list(Y, A, solver = "mu"), list(abs(Y), A, solver = "mu", nstart.signed = 2),
    list(replace(Y, 3, NA), A, solver = "mu")
  )
  for (problem in problems) {
    cv <- quietly(do.call(nmfkc.signed.cv, c(problem, list(rank = 2:3, nfolds = 12, seed = 9, pred = TRUE))))
    for (fold in unique(cv$block)[1:3]) {
      train <- cv$block != fold
      columns <- function(x) if (is.matrix(x)) x[, train] else if (length(x) > 1) x[train] else x
      fit <- quietly(do.call(signed, c(lapply(problem, columns), rank = 2, seed = 9)))
      predicted <- predict(fit, problem[[2]][, !train])
      expect_equal(cv$pred[, !train, 1], predicted, tolerance = 1e-4, ignore_attr = TRUE)
      w <- (weights_like(problem$Y.weights, problem[[1]]) * !is.na(problem[[1]]))[, !train]
      error <- sum(w * (problem[[1]][, !train] - cv$pred[, !train, 1])^2, na.rm = TRUE) / sum(w)
      expect_equal(cv$objfunc.block[[1, fold]], error)
    }
  }
})

test_that("leaving one out gives lm's PRESS", {
  model <- lm(mpg ~ wt + hp, mtcars)
  cv <- nmfkc.signed.cv(mtcars$mpg, t(model.matrix(model)), 1, nfolds = 32)
  expect_equal(cv$objfunc, mean((resid(model) / (1 - hatvalues(model)))^2))
  expect_equal(cv$objfunc.null, var(mtcars$mpg) * 32 / 31)
})

test_that("a cell fold is an ordinary fit with those cells masked, and is scored as stated", {
  for (solver in c("als", "mu")) {
    cv <- nmfkc.signed.ecv(Y, A, 2, Y.weights = W, solver = solver, pred = TRUE)
    errors <- vapply(cv$folds, function(held) {
      training <- replace(W, held, 0)
      fit <- signed(Y, A, 2, Y.weights = training, solver = solver)
      expect_equal(cv$pred[held], fit$XB[held])
      means <- rowSums(training * Y) / rowSums(training)
      c(weighted.mean((Y - fit$XB)[held]^2, W[held]), weighted.mean((Y - means)[held]^2, W[held]))
    }, numeric(2))
    expect_equal(cv$objfunc.fold, list("Q=2" = errors[1, ]))
    expect_equal(unname(c(cv$objfunc, cv$objfunc.null)), rowMeans(errors))
    expect_equal(cv$objfunc.se[[1]], sd(errors[1, ]) / sqrt(5))
    expect_identical(is.na(cv$pred[, , 1]), W == 0)
    spread <- sum(W * (Y - rowSums(W * Y) / rowSums(W))^2)
    expect_equal(cv$r.squared.cv[[1]], 1 - sum(W * (Y - cv$pred[, , 1])^2, na.rm = TRUE) / spread)
  }
})

test_that("nothing held out reaches a fit, its start or its ridge", {
  data <- iris_rff()
  cases <- list(list(), list(X.init = "kmeans"), list(solver = "mu", maxit = 20), list(X.anchor = "spa"))
  for (options in cases) {
    run <- function(f, Y, folds) quietly(do.call(f, c(list(Y, data$A, 2:3, folds = folds, pred = TRUE), options)))$pred
    cells <- list(seq(1, 315, 5), seq(2, 315, 5))
    changed <- replace(data$Y, cells[[1]], 1e3)
    held <- c(cells[[1]], cells[[1]] + 315)
    expect_identical(run(nmfkc.signed.ecv, changed, cells)[held], run(nmfkc.signed.ecv, data$Y, cells)[held])
    columns <- list(1:20, 21:50)
    changed <- replace(data$Y, 1:60, 1e3 * (1:60))
    expect_identical(run(nmfkc.signed.cv, changed, columns)[, 1:20, ], run(nmfkc.signed.cv, data$Y, columns)[, 1:20, ])
  }
})

test_that("the true rank is found, in any units and on any number of threads", {
  data <- planted_signed(30, 400, 35, 4)
  cv <- nmfkc.signed.ecv(data$Y, data$A, 1:6, cores = 2, nstart = 2)
  expect_identical(cv$rank.best, 4L)
  expect_identical(nmfkc.signed.ecv(data$Y, data$A, 1:6, cores = 1, nstart = 2), cv)
  expect_identical(nmfkc.signed.cv(data$Y, data$A, 3:5, cores = 1), nmfkc.signed.cv(data$Y, data$A, 3:5, cores = 2))
  expect_identical(nmfkc.signed.ecv(data$Y * 1e-12, data$A * 1e12, 1:6)$rank.best, 4L)
})

test_that("each of several seeds gives what it gives alone", {
  for (f in list(nmfkc.signed.cv, nmfkc.signed.ecv)) {
    cv <- f(Y, A, Q = 1:2, seeds = c(4, 8, 15), nfolds = 15)
    alone <- sapply(cv$seeds, function(seed) f(Y, A, 1:2, seed = seed, nfolds = 15)$objfunc)
    expect_identical(unname(cv$objfunc.rep), unname(alone))
    expect_equal(cv$objfunc, rowMeans(alone))
    expect_equal(cv$objfunc.sd, apply(alone, 1, sd))
  }
})

test_that("classes are stratified and their accuracy is reported", {
  labels <- replace(iris$Species, 1:3, NA)
  Z <- nmfkc.signed.rff(t(scale(iris[1:4])), D = 40, seed = 1)$Z
  cv <- nmfkc.signed.cv(nmfkc.class(labels), Z, 3, stratify = TRUE, pred = TRUE)
  expect_lte(max(apply(table(cv$block, labels), 2, function(n) diff(range(n)))), 1)
  expect_equal(cv$accuracy, mean(apply(cv$pred, 2, which.max) == as.integer(labels), na.rm = TRUE))
  expect_null(nmfkc.signed.cv(Y, A)$accuracy)
  expect_identical(nmfkc.signed.cv(Y, A, folds = rep(c("b", "a", NA, "a"), 10))$block[1:4], c(2L, 1L, NA, 1L))
})

test_that("weak and unfinished results warn", {
  set.seed(1)
  expect_warning(nmfkc.signed.ecv(normal(6, 40), A), class = "fastnmfkc_warning_baseline")
  expect_warning(nmfkc.signed.cv(Y, A, maxit = 1), "5 of 5 fits", class = "fastnmfkc_warning_maxit")
})

test_that("bad fold settings are refused", {
  for (f in list(nmfkc.signed.cv, nmfkc.signed.ecv, nmfkc.signed.rank)) {
    for (nfolds in list(1, 2.5, 241, NA)) expect_refused(f(Y, A, nfolds = nfolds), "`nfolds`")
    for (rank in list(0, 2.5, NA, c(1, 1), NULL)) expect_refused(f(Y, A, rank), "`rank`")
    for (folds in list(list(1:3), list(1, integer()), list(1, 241), list(1, 1.5), "a")) {
      expect_refused(f(Y, A, folds = folds), "`folds` must be")
    }
    expect_refused(f(Y, A, folds = list(1:2, 2:3)), "2 in two folds")
    expect_refused(f(Y, A, folds = list(1, 2), nfolds = 3), "`nfolds` is 3")
    expect_refused(f(Y, A, folds = list(1, 2), seeds = 1:2), "`seeds`")
    expect_refused(f(Y, A, nfold = 3), "Did you mean `nfolds`")
    expect_refused(f(Y, A, C.l2 = 3), "Did you mean `C.L2`")
  }
  expect_refused(nmfkc.signed.ecv(replace(Y, 2, NA), A, folds = list(1, 2)), "cell 2, which is NA")
  expect_refused(nmfkc.signed.cv(Y, A, stratify = TRUE), "one-hot")
  expect_refused(nmfkc.signed.cv(Y, A, Y.weights = 1:40 == 1), "both to fit and to score")
})

test_that("rank selection reports each criterion", {
  choice <- nmfkc.signed.rank(Y, A, 1:4, plot = FALSE)
  fits <- lapply(1:4, function(rank) signed(Y, A, rank))
  shares <- proportions(apply(fits[[3]]$B, 1, var))
  expected <- exp(1 / 2 + 1 / 3)
  expect_equal(choice$criteria$r.squared, vapply(fits, `[[`, 0, "r.squared"))
  expect_equal(unlist(choice$criteria[3, c(2, 6)], use.names = FALSE), c(prod(shares^-shares), expected))
  expect_equal(choice$criteria$sigma.ecv, unname(nmfkc.signed.ecv(Y, A, 1:4)$sigma))
  expect_identical(choice$best[c("ecv", "r2")], list(ecv = 2L, r2 = 2L))
  expect_identical(nmfkc.signed.rank(Y, A, 1:4, "fast", FALSE)$rank.best, 2L)
  expect_identical(nmfkc.signed.rank(Y, A, 1:2, "fast", FALSE)$rank.best, NA_integer_)
})

test_that("results print, plot and tabulate", {
  withr::local_pdf(NULL)
  layout <- par("mfrow", "cex", "mar")
  for (result in list(nmfkc.signed.cv(Y, A), nmfkc.signed.ecv(Y, A, 3:1, seeds = 1:2), nmfkc.signed.rank(Y, A, 1:3))) {
    expect_output(print(result), "Best rank: +2")
    expect_invisible(plot(result, main = "Title"))
    expect_true(2 %in% as.data.frame(result)$rank)
    expect_identical(par("mfrow", "cex", "mar"), layout)
  }
})

test_that("a long grid shows progress, can be stopped, and runs in forked children", {
  skip_on_os("windows")
  withr::local_options(cli.progress_show_after = 0, cli.progress_handlers_only = "logger")
  data <- planted_signed(30, 400, 20, 4)
  endless <- function(seconds) {
    setTimeLimit(elapsed = seconds, transient = TRUE)
    on.exit(setTimeLimit())
    nmfkc.signed.ecv(data$Y, data$A, 2:3, seeds = 1:100, epsilon = 0, maxit = 1000)
  }
  # A slow machine may be stopped while it still draws the folds, and then gets longer.
  for (seconds in c(2, 8, 32)) {
    shown <- capture_output(expect_error(endless(seconds), "time limit"))
    if (nzchar(shown)) break
  }
  expect_match(shown, "/1000")
  run <- function(i) nmfkc.signed.ecv(data$Y, data$A)
  expect_identical(parallel::mclapply(1:2, run, mc.cores = 2)[[2]], run())
})

test_that("a fold equals an ordinary fit also with repeated samples and more covariates than samples", {
  set.seed(1)
  Y <- normal(3, 12)
  A <- normal(40, 9)[, c(1:9, 1:3)]
  cv <- quietly(nmfkc.signed.cv(Y, A, 3, ridge = 0, nfolds = 12, shuffle = FALSE, pred = TRUE))
  for (n in 1:12) expect_equal(cv$pred[, n, 1], c(predict(signed(Y[, -n], A[, -n], 3, ridge = 0), A[, n])))
})

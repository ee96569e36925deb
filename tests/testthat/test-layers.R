# Each variable is in one group. `noise` is relative to the spread of the means.
planted_layers <- function(C, noise = 0, seed = 1, P = 18, D = 12, N = 300) {
  withr::local_seed(seed)
  groups <- function(count, rank) {
    column_shares(outer(sort(rep_len(seq_len(rank), count)), seq_len(rank), "==") * runif(count, 0.5, 1.5))
  }
  d <- list(X1 = groups(P, nrow(C)), C = C, X2 = t(groups(D, ncol(C))), Y2 = matrix(rexp(D * N), D))
  means <- d$X1 %*% C %*% d$X2 %*% d$Y2
  Y1 <- means + rnorm(P * N, sd = noise * sd(means - rowMeans(means)))
  c(d, list(Y1 = if (min(C) < 0) Y1 else pmax(Y1, 0)))
}

positive_core <- matrix(c(3, 1, 0, 0, 2, 1, 1, 0, 4), 3)
signed_core <- matrix(c(3, -1, 0, 1, 2, -2, -1, 0, 4), 3)
cars <- list(Y1 = t(scale(mtcars))[c(1, 4, 7), ], Y2 = t(scale(mtcars))[-c(1, 4, 7), ])
factors <- function(x) lapply(x[c("X1", "C", "X2")], unname)
effects <- function(x) unname(x$X1 %*% x$C %*% x$X2)
overlap <- function(K) (sum(K^2) - sum(diag(K)^2)) / 2

# The objective as the help states it, at factors that need not be normalised.
layers_objective <- function(x, fit, d, W = 1) {
  C <- x$C * outer(colSums(x$X1), rowSums(x$X2))
  M <- effects(x)
  fitted <- M %*% d$Y2
  loss <- sum(W * if (fit$method == "KL") fitted - d$Y1 * log(fitted + 1e-10) else (d$Y1 - fitted)^2)
  sizes <- c(overlap(crossprod(column_shares(x$X1))), overlap(tcrossprod(row_shares(x$X2))), sum(abs(C)), sum(C^2))
  loss + sum(fit$penalties * sizes[seq_along(fit$penalties)]) + unname(fit$ridge) * sum(M^2)
}

# A general optimiser, started at the fit, must find next to nothing.
expect_optimal <- function(fit, d, W = 1) {
  start <- factors(fit)
  sides <- rep(names(start), lengths(start))
  objective <- function(values) {
    layers_objective(Map(array, split(values, sides)[names(start)], lapply(start, dim)), fit, d, W)
  }
  lower <- ifelse(sides == "C" & inherits(fit, "nmfae.signed"), -Inf, 0)
  found <- stats::optim(unlist(start), objective, method = "L-BFGS-B", lower = lower, control = list(maxit = 30))
  testthat::expect_equal(fit$objective, objective(unlist(start)), tolerance = 1e-7)
  testthat::expect_lt(fit$objective - found$value, 1e-5 * abs(found$value))
  testthat::expect_lte(max(diff(c(Inf, fit$objfunc.iter))), 0)
}

test_that("planted factors come back exactly, whatever their signs", {
  d <- planted_layers(positive_core)
  for (method in c("EU", "KL")) {
    expect_equal(factors(nmf.rrr(d$Y1, d$Y2, 3, method = method, epsilon = 1e-9)), factors(d), tolerance = 1e-3)
  }
  d <- planted_layers(signed_core)
  expect_equal(factors(nmf.rrr.signed(d$Y1, d$Y2, 3)), factors(d), tolerance = 1e-4)
})

test_that("a larger rank finds the groups that mix the others, on either side", {
  C <- matrix(c(3, 2, 0, 0, 2, 4), 3)
  for (fitter in c(nmf.rrr, nmf.rrr.signed)) {
    for (core in list(C, t(C))) {
      d <- planted_layers(core)
      expect_equal(factors(fitter(d$Y1, d$Y2, nrow(core), ncol(core))), factors(d), tolerance = 1e-3)
    }
  }
  d <- planted_layers(C, 0.1)
  expect_identical(unname(nmf.rrr.signed(d$Y1, d$Y2, 3, 2)$X1.cluster), max.col(d$X1))
  fit <- nmf.rrr.signed(cars$Y1[1:2, ], cars$Y2, 1, 7)
  expect_equal(unname(rowSums(fit$X2)), rep(1, 7))
  expect_equal(fit$objfunc, nmf.rrr.signed(cars$Y1[1:2, ], cars$Y2, 1, 2)$objfunc)
})

test_that("under noise the automatic penalty keeps the groups apart, at little cost", {
  found <- sapply(1:6, function(seed) {
    d <- planted_layers(positive_core, 0.4, seed)
    fit <- function(...) nmf.rrr(d$Y1, d$Y2, 3, epsilon = 1e-8, ...)
    fits <- list(fit(), fit(X1.L2.ortho = 0, X2.L2.ortho = 0))
    expect_equal(fits[[2]]$objfunc, nmfkc(d$Y1, d$Y2, 3, epsilon = 1e-8, verbose = FALSE)$objfunc)
    expect_equal(do.call(fit, as.list(fits[[1]]$penalties))$C, fits[[1]]$C)
    c(sapply(fits, function(fit) mean(abs(fit$X2 - d$X2))), fits[[1]]$objfunc / fits[[2]]$objfunc)
  })
  expect_lt(mean(found[1, ]), 0.6 * mean(found[2, ]))
  expect_lt(max(found[3, ]), 1.01)
  d <- planted_layers(positive_core, 0.4)
  expect_output(print(nmf.rrr(d$Y1, d$Y2, 3)), "X1.L2.ortho = .*X2.L2.ortho = ")
})

test_that("an exact table whose groups have no variable of their own is fitted exactly", {
  withr::local_seed(6)
  sparse <- function(rows, columns) matrix(rexp(rows * columns) * (runif(rows * columns) < 0.7), rows)
  Y2 <- sparse(12, 200)
  Y1 <- sparse(15, 4) %*% sparse(4, 12) %*% Y2
  fit <- nmf.rrr(Y1, Y2, 4)
  expect_true(fit$converged)
  expect_lt(fit$objfunc, 1e-8 * sum(Y1^2))
})

test_that("where the signs do not bind, the signed fit is reduced-rank regression", {
  reduced_rank <- function(Y1, Y2, rank) {
    full <- unname(t(qr.solve(t(Y2), t(Y1))))
    tcrossprod(svd(full %*% Y2)$u[, seq_len(rank)]) %*% full
  }
  fit <- nmf.rrr.signed(cars$Y1, cars$Y2, 3, 4, ridge = 0)
  expect_equal(effects(fit), reduced_rank(cars$Y1, cars$Y2, 3), tolerance = 1e-4)
  d <- planted_layers(signed_core, 0.3)
  fit <- nmf.rrr.signed(d$Y1, d$Y2, 3)
  expect_equal(effects(fit), reduced_rank(d$Y1, d$Y2, 3), tolerance = 1e-4)
  expect_lte(fit$iter, 2)
})

test_that("fits are optimal under weights, ridges and penalties", {
  d <- planted_layers(positive_core, 0.3, P = 6, D = 6, N = 40)
  W <- withr::with_seed(1, matrix(rexp(240) * (runif(240) > 0.2), 6))
  fit <- function(fitter, ...) fitter(d$Y1, d$Y2, 3, 2, epsilon = 1e-10, ...)
  expect_optimal(fit(nmf.rrr), d)
  expect_optimal(fit(nmf.rrr, X1.L2.ortho = 5, X2.L2.ortho = 20, C.L1 = 0.1, Y1.weights = W), d, W)
  expect_optimal(fit(nmf.rrr, X1.L2.ortho = 5, X2.L2.ortho = 20, C.L1 = 0.1, method = "KL"), d)
  d <- planted_layers(signed_core, 0.3, P = 6, D = 6, N = 40)
  expect_optimal(fit(nmf.rrr.signed, X2.L2.ortho = 5, C.L2 = 0.05), d)
  expect_optimal(fit(nmf.rrr.signed, ridge = 2, guard = 0, Y1.weights = W), d, W)
})

test_that("the guard is the stated penalty, and keeps merging bases apart", {
  guarded <- nmf.rrr.signed(cars$Y1, cars$Y2, 2, guard = 0.01, ridge = 0, epsilon = 1e-10)
  inflated <- function(K) K + 0.01 * diag(diag(K))
  B <- guarded$B2
  expect_equal(
    inflated(crossprod(guarded$X1)) %*% guarded$C %*% inflated(tcrossprod(B)), t(guarded$X1) %*% cars$Y1 %*% t(B)
  )
  Y1 <- t(scale(swiss[c(1, 6)]))
  Y2 <- t(scale(swiss[2:5]))
  cosine <- function(fit) cov2cor(tcrossprod(fit$X2))[1, 2]
  fit <- nmf.rrr.signed(Y1, Y2)
  free <- nmf.rrr.signed(Y1, Y2, guard = 0, epsilon = 1e-8)
  expect_gt(cosine(free), 0.95)
  expect_lt(cosine(fit), 0.8)
  expect_lt(fit$objfunc, 1.1 * free$objfunc)
  expect_output(print(fit), "Guard: ")
})

test_that("few samples get a ridge, also with more covariates than samples and a row of ones", {
  d <- planted_layers(signed_core, 0.5, D = 30, N = 220)
  Y2 <- rbind(1, d$Y2)
  for (train in list(1:20, 1:36)) {
    fit <- function(...) nmf.rrr.signed(d$Y1[, train], Y2[, train], 3, 4, ...)
    error <- function(fit) mean((predict(fit, Y2[, -train]) - d$Y1[, -train])^2)
    auto <- fit()
    spread <- rowMeans((Y2[, train] - rowMeans(Y2[, train]))^2)
    expect_equal(auto$objective - auto$objfunc, unname(auto$ridge) * sum(t(effects(auto))^2 * spread))
    expect_equal(fit(ridge = auto$ridge)$Y1hat, auto$Y1hat)
    flat <- nmfkc.signed(d$Y1[, train], Y2[, train], 3, verbose = FALSE)
    expect_equal(error(auto), error(flat), tolerance = 0.02)
  }
  expect_lt(error(auto), 0.8 * error(fit(ridge = 0)))
})

test_that("scale does not matter, and a covariate of zeros gets no weight", {
  d <- planted_layers(positive_core, 0.4)
  for (fit in list(nmf.rrr, nmf.rrr.signed, function(...) nmf.rrr(..., method = "KL"))) {
    plain <- fit(d$Y1, d$Y2, 3)
    expect_equal(fit(d$Y1 * 2^20, d$Y2 / 2^10, 3)$C, plain$C * 2^30, tolerance = 1e-2)
    expect_identical(unname(fit(d$Y1, rbind(0, d$Y2), 3, X2.L2.ortho = 100)$X2[, 1]), numeric(3))
  }
})

test_that("starts and anchors are used", {
  d <- planted_layers(signed_core, 0.2)
  best <- nmf.rrr.signed(d$Y1, d$Y2, 3)
  poor <- nmf.rrr.signed(d$Y1, d$Y2, 3, X2.init = d$X2 * 0 + 1, Cp.init = diag(3), warm.start = "full")
  expect_equal(poor$objfunc, best$objfunc, tolerance = 1e-4)
  quick <- function(...) quietly(nmf.rrr.signed(cars$Y1, cars$Y2, 2, guard = 0.01, ...))
  tight <- quick(epsilon = 1e-9)
  resumed <- quick(maxit = 1, X1.init = tight$X1, X2.init = tight$X2, C.init = tight$C)
  expect_equal(resumed$objfunc, tight$objfunc, tolerance = 1e-4)
  expect_identical(nrow(quick(nstart = 3)$restarts), 3L)
  d <- planted_layers(positive_core, 0.3)
  anchored <- nmf.rrr(d$Y1, d$Y2, 3, X.anchor = c(18, 1, 9))
  expect_identical(unname(anchored$X1[c(18, 1, 9), ] > 0), diag(3) > 0)
  expect_identical(anchored$X.anchor, c(Resp1 = 18L, Resp2 = 1L, Resp3 = 9L))
})

test_that("cross-validation by columns is that of separate fits, also for a kernel", {
  cv <- nmf.rrr.signed.cv(cars$Y1, cars$Y2, 2:3, 1:2, pred = TRUE)
  held <- cv$block == 2
  fit <- nmf.rrr.signed(cars$Y1[, !held], cars$Y2[, !held], 3, 2)
  expect_equal(cv$pred[, held, "Q=3,R=2"], unclass(predict(fit, cars$Y2[, held])), tolerance = 1e-3)
  expect_identical(cv$QR, data.frame(Q = c(2L, 3L, 2L, 3L), R = c(1L, 1L, 2L, 2L)))
  expect_identical(cv$rank.best, unlist(cv$QR[which.min(cv$objfunc), ]))
  expect_identical(cv, nmf.rrr.signed.cv(cars$Y1, cars$Y2, 2:3, 1:2, pred = TRUE, cores = 1))
  Y <- t(trees[2:3])
  K <- nmfkc.kernel(trees$Girth, beta = 0.02)
  cv <- nmf.rrr.cv(Y, K, pred = TRUE, epsilon = 1e-9)
  held <- cv$block == 1
  fit <- nmf.rrr(Y[, !held], K[!held, !held], epsilon = 1e-9)
  expect_equal(c(cv$pred[, held, ]), c(predict(fit, K[!held, held])), tolerance = 1e-4)
  search <- nmf.rrr.kernel.beta.cv(Y, U = trees$Girth, beta = c(0.02, 5), plot = FALSE, epsilon = 1e-9)
  expect_equal(c(search$beta, search$objfunc[[1]]), c(0.02, cv$objfunc))
})

test_that("cross-validation by cells finds the planted rank", {
  d <- planted_layers(signed_core, 0.5)
  expect_identical(nmf.rrr.signed.ecv(d$Y1, d$Y2, 1:5)$rank.best, c(Q = 3L, R = 3L))
  d <- planted_layers(positive_core, 0.5)
  expect_identical(nmf.rrr.rank(d$Y1, d$Y2, c(2, 3, 5), plot = FALSE)$rank.best, 3L)
  expect_identical(nmf.rrr.ecv(d$Y1, rank1 = 1:6)$rank.best, c(Q = 3L, R = 3L))
})

test_that("what is masked in an autoencoder does not reach its input", {
  Y <- planted_layers(positive_core, 0.1, N = 60)$Y1
  folds <- list(seq(1, 1080, 7), seq(2, 1080, 7))
  held_out <- function(Y) nmf.rrr.ecv(Y, rank1 = 3, folds = folds, pred = TRUE)$pred[folds[[1]]]
  expect_identical(quietly(held_out(replace(Y, folds[[1]], 9))), held_out(Y))
  for (shift in c(0, -0.5)) {
    fit <- nmf.rrr.signed(replace(Y + shift, folds[[1]], NA), rank1 = 3 + (shift < 0))
    expect_lt(mean((fit$Y1hat - Y - shift)[folds[[1]]]^2), 0.1 * mean((Y - rowMeans(Y))^2))
  }
  expect_output(print(fit), "with 155 inputs filled")
  gappy <- replace(Y, folds[[1]], NA)
  by_columns <- function(Y) nmf.rrr.cv(Y, rank1 = 3, folds = list(1:9, 10:30), pred = TRUE)$pred[, 1, ]
  expect_equal(quietly(by_columns(replace(gappy, col(Y) == 2, 9))), by_columns(gappy))
})

test_that("whole refits give intervals that hold the truth, and the held method is the sandwich", {
  d <- planted_layers(signed_core, 0.3, P = 6, D = 6, N = 200)
  fit <- nmf.rrr.signed(d$Y1, d$Y2, 3)
  found <- nmf.rrr.signed.inference(fit, d$Y1, d$Y2, wild.B = 100)
  for (name in c("C", "XC")) {
    ends <- confint(found, level = 0.99, matrix = name)
    truth <- c(if (name == "C") d$C else effects(d))
    expect_gte(mean(ends[, 1] <= truth & truth <= ends[, 2]), 0.85)
    expect_lt(max(ends[, 2] - ends[, 1]), 0.6 * max(abs(truth)))
  }
  expect_lt(max(found$X1.se, found$X2.se), 0.1)
  expect_equal(sqrt(diag(vcov(found, matrix = "X2"))), c(found$X2.se), ignore_attr = TRUE)
  expect_identical(found, nmf.rrr.inference(found, d$Y1, d$Y2, wild.B = 100, cores = 1))
  band <- predict(found, d$Y2[, 1:20], interval = "prediction")
  expect_gt(mean(band$lwr < d$Y1[, 1:20] & d$Y1[, 1:20] < band$upr), 0.85)
  held <- nmf.rrr.signed.inference(fit, d$Y1, d$Y2, wild.bootstrap = FALSE, sandwich = FALSE)
  reference <- lm(c(d$Y1) ~ 0 + kronecker(t(fit$B2), fit$X1))
  expect_equal(c(held$C.se), unname(sqrt(diag(vcov(reference)))), tolerance = 1e-5)
  expect_refused(confint(held, matrix = "X1"), "`matrix` must be")
  expect_refused(nmf.rrr.inference(fit, d$Y1 + 1, d$Y2), "not the data that were fitted.*`Y1`, `Y2`")
})

test_that("groups that the data leave open are marked", {
  d <- planted_layers(matrix(2), 0.3, P = 6, D = 6, N = 60)
  found <- nmf.rrr.inference(nmf.rrr.signed(d$Y1, d$Y2, 2), d$Y1, d$Y2, wild.B = 30)
  expect_warning(confint(found), class = "fastnmfkc_warning_unstable")
  expect_output(print(summary(found)), "Cov[12] \\(unstable\\)")
  d <- planted_layers(signed_core[1:2, 1:2], 0.1)
  identified <- function(...) nmf.rrr.inference(nmf.rrr.signed(d$Y1, d$Y2, ...), d$Y1, d$Y2, FALSE)$identified.approx
  expect_identical(c(identified(2, 2), identified(2, 3)), c(TRUE, FALSE))
  few <- d$Y2[, 1:4]
  expect_warning(unsure <- nmf.rrr.inference(nmf.rrr(few), few), "4 samples", class = "fastnmfkc_warning_draws")
  expect_true(all(is.na(c(unsure$C.se, unsure$coefficients$p_value, confint(unsure), vcov(unsure)))))
  expect_false(anyNA(confint(nmf.rrr.inference(nmf.rrr(few), few, method = "onestep"))))
})

test_that("names follow a renaming everywhere, and stay text in DOT", {
  found <- nmf.rrr.inference(nmf.rrr.signed(cars$Y1, cars$Y2, 3, 2), cars$Y1, cars$Y2, wild.B = 20)
  named <- nmf.rrr.rename(found, c("a\"b", "c", "d"), c("e", "f"))
  expect_false(any(grepl("Resp[0-9]|Cov[0-9]", deparse(named[names(named) != "identification"]))))
  expect_identical(unname(named$C.ci.lower), unname(found$C.ci.lower))
  dot <- nmf.rrr.DOT(named, "YXCXY", threshold = 0.2, sig.level = NULL)
  expect_match(dot, "label=\"a\\\"b", fixed = TRUE)
  edges <- function(dot) lengths(regmatches(dot, gregexpr("->", dot)))
  expect_identical(edges(dot), sum(abs(unlist(factors(found))) >= 0.2))
  expect_identical(edges(nmf.rrr.DOT(found, sig.level = 0.05)), sum(coef(found)$p_value < 0.05))
})

test_that("the methods agree with the factors, and the plots leave the device as it was", {
  fit <- nmf.rrr.signed(cars$Y1, cars$Y2, 3, 2)
  expect_equal(unclass(predict(fit, cars$Y2[8:1, ])), fit$X1 %*% fit$C %*% fit$X2 %*% cars$Y2)
  expect_equal(fit$B1, (fit$Cp - fit$Cn) %*% fit$B2)
  classes <- predict(nmf.rrr(nmfkc.class(iris$Species), nmfkc.kernel(t(iris[1:4])), 3), type = "class")
  expect_gt(mean(as.character(classes) == iris$Species), 0.9)
  withr::local_pdf(NULL)
  before <- par(c("mfrow", "mar", "cex"))
  found <- nmf.rrr.inference(fit, cars$Y1, cars$Y2, wild.B = 20)
  shown <- list(
    fit, classes, predict(fit), predict(fit, cars$Y2, cars$Y1), found, nmf.rrr.signed.cv(cars$Y1, cars$Y2),
    nmf.rrr.signed.ecv(cars$Y1, cars$Y2), nmf.rrr.signed.ecv(cars$Y1, cars$Y2, 1:2, 1:2)
  )
  for (x in shown) {
    expect_identical(plot(x), x)
    expect_output(print(x), "Solver|setosa|mpg|training mean")
  }
  for (name in layer_matrices) plot(found, matrix = name)
  nmf.rrr.signed.heatmap(fit, show.C = FALSE)
  expect_identical(par(c("mfrow", "mar", "cex")), before)
  skip_if_not_installed("generics")
  expect_equal(generics::tidy(fit)$estimate, c(t(effects(fit))))
  expect_equal(generics::tidy(found, "X2")$conf.high, c(t(found$X2.ci.upper)))
  expect_identical(unlist(generics::glance(fit)[1:2]), c(rank1 = 3L, rank2 = 2L))
  expect_equal(generics::augment(fit, mtcars)$.fitted_hp, unname(fit$Y1hat["hp", ]))
})

test_that("bad input is refused in the terms of three layers", {
  Y <- abs(cars$Y1)
  expect_refused(nmf.rrr(cars$Y1), "`Y1` has a negative value")
  expect_refused(nmf.rrr(Y, cars$Y2), "`Y2` has a negative value")
  expect_refused(nmf.rrr(Y, t(Y)), "`Y1` has 32 columns but `Y2` has 3.*`t\\(Y2\\)` would fit")
  expect_refused(nmf.rrr(Y, Y1.weights = 1:2), "`Y1.weights` must be")
  expect_refused(nmf.rrr(Y, rank2 = 0), "`rank2` must be")
  expect_refused(nmf.rrr(Y, solver = "mu"), "not reproduced")
  expect_refused(nmf.rrr(Y, X.anchor = 1:2, rank2 = 1), "at most `rank2`")
  expect_refused(nmf.rrr(Y, X2.L2.orth = 1), "Did you mean `X2.L2.ortho`")
  expect_refused(nmf.rrr.signed(Y, X2.init = diag(2)), "`X2.init` must be 2 x 3")
  expect_refused(nmf.rrr.ecv(Y, rank1 = c(1, 1)), "`rank1` must be")
  fit <- nmf.rrr(Y)
  expect_refused(predict(fit, diag(2)), "`newY2` must have 3 rows")
  expect_refused(nmf.rrr.rename(fit, c("a", "a")), "`X1.colnames` must be 2 distinct")
  expect_refused(nmf.rrr.heatmap(fit, palette = "nocolour"), "`palette` must be")
  expect_refused(nmf.rrr.DOT(replace(fit, "C", list(diag(3)))), "not a whole fit")
  expect_warning(nmf.rrr(Y, rank2 = 4), "`rank2` = 4 exceeds the 3 rows of `Y2`")
  expect_s3_class(withr::with_options(list(fastnmfkc.solver = "mu"), nmf.rrr(Y)), "nmfae")
})

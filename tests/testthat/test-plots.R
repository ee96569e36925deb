# The arguments of each call of the graphics routine `name` in what `code` draws, on a page of that `size`.
drawn <- function(code, name, size = c(7, 6)) {
  withr::local_pdf(NULL, width = size[1], height = size[2])
  grDevices::dev.control("enable")
  force(code)
  calls <- lapply(grDevices::recordPlot()[[1]], function(op) as.list(op[[2]]))
  lapply(Filter(function(call) is.list(call[[1]]) && any(call[[1]]$name %in% paste0("C_", name)), calls), `[`, -1)
}

words <- function(code, ...) {
  unlist(lapply(drawn(code, c("title", "text", "axis"), ...), Filter, f = is.character), use.names = FALSE)
}

noise <- function(rows, columns, names = NULL) {
  with_names(withr::with_seed(1, matrix(rexp(rows * columns), rows)), names, NULL)
}

plain <- function(...) quietly(nmfkc(..., verbose = FALSE))

flowers <- t(iris[1:4])
parts <- plain(flowers, rank = 2)
motor <- signed(mpg + hp ~ wt + qsec + am, data = mtcars, rank = 2)
species <- signed(Species ~ ., data = iris[c(TRUE, FALSE), ])
club <- nmfkc.net(karate, 2)
intervals <- quietly(nmfkc.inference(motor, data = mtcars, wild.B = 20))

test_that("a factor's form follows its size, names and smoothness", {
  form <- function(M, rows = "responses") factor_form(M, rows)
  waves <- abs(sin(outer(1:100 / 20, 1:2)))
  expect_identical(form(waves), "curves")
  expect_identical(form(waves, "nodes"), "bars")
  for (names in list(c(8, 10, 12, 14), month.abb[1:4], paste0("day", c(0, 7, 14, 28)))) {
    expect_identical(form(noise(4, 2, names)), "curves")
  }
  for (names in list(NULL, 1:4, c(3, 1, 7, 9), letters[1:4], paste0("item", 2:5))) {
    expect_identical(form(noise(4, 2, names)), "heatmap")
  }
  expect_identical(form(noise(4, 1)), "bars")
  expect_identical(form(noise(500, 3, (1:500)^2)), "bars")
  expect_identical(form(noise(500, 3), "samples"), "memberships")
  expect_identical(form(noise(500, 3) - 1, "samples"), "curves")
  expect_identical(form(noise(500, 30)), "heatmap")
})

test_that("a tall basis names its leading rows, or the distinctive ones if the bases share those", {
  X <- noise(5000, 2, paste0("w", 5000:1))
  X[cbind(c(17, 4000), 1:2)] <- 50
  tall <- replace(parts, "X", list(with_names(X, rownames(X), c("one", "two"))))
  expect_true(all(c("w4984", "w1001") %in% words(plot(tall, which = "basis"))))
  expect_false(leading_rows(X, 10)$distinctive)
  X[101:120, ] <- 100
  expect_identical(vapply(leading_rows(X, 10)$rows, `[`, 0L, 1), c(17L, 4000L))
  cells <- drawn(plot(tall, which = "basis", zlim = c(0, 3)), c("image", "raster"))
  expect_length(cells, 1)
  expect_lt(max(lengths(cells[[1]])), 1000)
})

test_that("the intercept is written out and leaves the scale to the other coefficients", {
  fit <- signed(mpg ~ wt + am, data = mtcars)
  expect_match(words(plot(fit, which = "coefficients")), "intercept: 37.3", all = FALSE)
  expect_lt(max(abs(drawn(plot(fit, which = "coefficients"), "plot_window")[[1]][[1]])), 6)
  labels <- words(plot(fit, which = "coefficients", form = "heatmap"))
  expect_true(all(c("37", "-4", "4") %in% labels) && !"20" %in% labels)
  expect_identical(drowning_intercept(cbind(c(wt = 9, am = 1))), integer())
  expect_identical(drowning_intercept(cbind(c(9, am = 1))), 1L)
})

test_that("a convergence plot keeps its coordinates and has distinct tick labels", {
  fit <- replace(parts, c("objfunc.iter", "iter"), list(526.0426 + c(3e-6, 1e-6, 0), 3))
  expect_identical(drawn(plot(fit), "plotXY")[[1]][[1]]$y, fit$objfunc.iter)
  expect_true(all(c("526.04", "+1e-06", "+3e-06") %in% words(plot(fit))))
  expect_false("526.04" %in% words(plot(fit, ylim = c(0, 600))))
})

test_that("thinning keeps the peaks, and a few extreme cells do not blank a heat map", {
  values <- replace(sin(1:1e5), c(777, 99999), c(9, -9))
  expect_true(all(c(777, 99999) %in% outline(values)))
  expect_lte(length(outline(values)), 2000)
  expect_identical(outline(c(3, 1, 2)), 1:3)
  expect_lt(max(colour_scale(c(noise(50, 20), 1e4), list())$breaks), 10)
  expect_identical(range(colour_scale(c(-1, 3), list())$breaks), c(-3, 3))
})

test_that("group colours differ, and 42 groups stay on the page", {
  lab <- grDevices::convertColor(t(grDevices::col2rgb(group_colours(42))) / 255, "sRGB", "Lab")
  expect_gt(min(dist(lab[1:12, ])), 25)
  expect_gt(min(dist(lab)), 15)
  shares <- function(count) with_names(row_shares(noise(500, count)^4), NULL, paste0("group", seq_len(count)))
  expect_true("group12" %in% words(plot_memberships(shares(12), "nodes", list())))
  labels <- words(plot_memberships(shares(42), "nodes", list()))
  expect_true("42" %in% trimws(labels) && !"group42" %in% labels)
})

test_that("binned residuals are the means of the observed residuals, dense or sparse", {
  Y <- replace(noise(12, 20) * (noise(12, 20) > 2), c(3, 50), NA)
  rows <- rep(1:3, 4)
  columns <- rep(1:4, each = 5)
  means <- function(M) unname(tapply(M, list(rows[row(M)], columns[col(M)]), mean, na.rm = TRUE))
  for (fit in list(plain(Y, rank = 2), signed(Y, t(noise(20, 2)), 1, intercept = "free"))) {
    for (compress in c(TRUE, FALSE)) {
      found <- binned_residuals(fit, as_table(Y, "Y", compress), rows, columns)
      expect_equal(found, list(Data = means(Y), Fit = means(fitted(fit)), Residuals = means(Y - fitted(fit))))
    }
  }
})

test_that("a sparse table is never made dense to be drawn", {
  skip_if_not_installed("Matrix")
  Y <- withr::with_seed(1, abs(Matrix::rsparsematrix(4000, 3000, 0.002)))
  fit <- plain(Y, rank = 2, epsilon = 0.1)
  withr::local_options(fastnmfkc.max.bytes = 2e7)
  expect_length(drawn(nmfkc.residual.plot(Y, fit), "raster"), 3)
  expect_lte(length(drawn(plot(fit, which = "fitted", Y = Y), "plotXY")[[1]][[1]]$x), 150^2)
})

test_that("observed values are paired with their own fitted values", {
  points <- drawn(plot(motor, which = "fitted", Y = mtcars[32:1, ]), "plotXY")
  expect_equal(points[[2]][[1]][c("x", "y")], list(x = rev(unname(fitted(motor)[2, ])), y = rev(mtcars$hp)))
  fit <- signed(small$Y, small$A, 2)
  points <- drawn(plot(fit, which = "fitted", Y = small$Y[, 3:9], newA = small$A[, 3:9]), "plotXY")
  expect_equal(points[[6]][[1]][c("x", "y")], list(x = fit$XB[6, 3:9], y = small$Y[6, 3:9]))
})

test_that("a classifier is judged on the samples that are given", {
  held <- iris[c(FALSE, TRUE), ]
  right <- sum(predict(species, held, type = "class") == held$Species)
  expect_true(paste(right, "of 75 classified correctly") %in% words(plot(species, which = "fitted", Y = held)))
  curve <- drawn(plot(species, which = "calibration", Y = held), "plotXY")[[1]][[1]]
  expect_equal(mean(curve$x), mean(apply(predict(species, held, type = "prob"), 2, max)))
  expect_equal(mean(curve$y), right / 75)
  bins <- reliability(rep(c(0.8, 0.2), each = 15), rep(c(TRUE, FALSE), c(12, 18)))
  wilson <- prop.test(12, 15, correct = FALSE)$conf.int
  expect_equal(c(bins$share[2], bins$lower[2], bins$upper[2]), c(0.8, wilson), ignore_attr = TRUE)
})

test_that("every plot takes one place of a layout, restores par() and shows the user's text", {
  fits <- list(parts, plain(flowers, rank = 3))
  stability <- quietly(nmfkc.consensus(flowers, rank = 2:3, nrun = 2, keep.consensus = TRUE))
  choice <- quietly(nmfkc.signed.rank(small$Y, small$A, 1:3, plot = FALSE))
  layers <- nmf.rrr(flowers)
  seats <- Seatbelts[, 2:4]
  lagged <- with(nmfkc.ar(seats, 2), signed(Y, A, 2))
  cases <- list(
    list(parts), list(parts, which = "basis"), list(parts, which = "coefficients"), list(parts, which = "memberships"),
    list(parts, which = "basis", form = "bars"), list(parts, which = "fitted", Y = flowers), list(intervals),
    list(species, which = "fitted", Y = iris), list(species, which = "calibration", Y = iris), list(choice),
    list(club, which = "adjacency", Y = karate), list(choice$ecv), list(stability), list(stability, "heatmap"),
    list(nmf.cluster.flow(fits, plot = FALSE)), list(nmf.cluster.criteria(fits, flowers, plot = FALSE)),
    list(layers, which = "factors"), list(predict(layers, flowers)), list(nmfre(flowers)),
    list(quietly(nmf.rrr.ecv(flowers, rank1 = 1:2, rank2 = 1:2))), list(nmfkc.ar.latent(lagged), "irf"),
    list(nmfkc.ar.predict(lagged, seats, n.ahead = 3)), list(nmfkc.ard(flowers, 3, nrun = 1))
  )
  draws <- lapply(cases, function(case) function(...) do.call(plot, c(case, list(...))))
  text <- list(main = "50% {of} x^2", xlab = "a + b", ylab = "my \"y\"")
  for (draw in c(draws, function(...) nmfkc.residual.plot(flowers, parts, ...))) {
    shown <- words(size = c(12, 5), {
      par(mfrow = c(1, 3), cex = 0.9, mar = c(4, 4, 2, 2))
      plot.new()
      before <- par(no.readonly = TRUE)
      do.call(draw, c(text, cex = 0.8, las = 1, lwd = 2))
      kept <- setdiff(names(before), c("fig", "mfg", "usr", "xaxp", "yaxp", "xlog", "ylog"))
      expect_equal(par(kept), before[kept])
      expect_identical(par("mfg"), c(1L, 2L, 1L, 3L))
    })
    expect_true(all(unlist(text) %in% shown))
  }
})

test_that("the user's colours reach curves, stacks and flows", {
  colours <- function(code, name) unlist(lapply(drawn(code, name), Filter, f = is.character))
  mine <- c("red", "blue")
  expect_true(all(mine %in% colours(plot(parts, which = "coefficients", col = mine), "plotXY")))
  expect_true(all(mine %in% colours(plot(club, which = "memberships", col = mine), "polygon")))
  flow <- nmf.cluster.flow(list(plain(flowers, rank = 3), parts), plot = FALSE)
  lines <- colours(plot(flow, col = mine), "plotXY")
  expect_identical(sum(lines == grDevices::adjustcolor("blue", 0.6)), sum(flow$ref.cluster == 2))
})

test_that("pictures that cannot be drawn are refused", {
  withr::local_pdf(NULL)
  expect_refused(plot(parts, which = "basis", form = "pie"), "`form`")
  expect_refused(plot(parts, which = "fitted"), "`Y` is required")
  expect_refused(plot(parts, which = "fitted", Y = flowers[, -1]), "`Y` must be 4 x 150")
  expect_refused(plot(parts, which = "calibration", Y = flowers), "classifier")
  expect_refused(plot(motor, which = "calibration", Y = mtcars), "each sample's class")
  expect_refused(plot(signed(small$Y, small$A, 2), which = "memberships"), "negative scores")
})

test_that("large graphs are thinned, unless a threshold is given", {
  count <- function(dot, pattern) sum(grepl(pattern, strsplit(dot, "\n")[[1]]))
  expect_identical(count(nmfkc.net.DOT(club), "-> Y_"), sum(club$X.prob >= 0.25))
  expect_identical(count(nmfkc.net.DOT(club, 0.01), "-> Y_"), sum(club$X.prob >= 0.01))
  large <- nmfkc.net(withr::with_seed(1, block_graph(rep(1:2, 200), 0.2, 0.01)), 2)
  expect_identical(count(nmfkc.net.DOT(large), "^  Y_"), 150L)
  expect_match(nmfkc.net.DOT(large), "75 of 200")
  expect_identical(count(nmfkc.net.DOT(large, hide.isolated = FALSE), "^  Y_"), 400L)
  tall <- plain(noise(2000, 10), rank = 2)
  expect_identical(count(nmfkc.DOT(tall), "->"), 40L)
  expect_match(nmfkc.DOT(tall), paste0("X_2 -> Y_", which.max(tall$X[, 2]), " "))
  expect_identical(count(nmfkc.DOT(tall, threshold = 1e-3), "->"), sum(tall$X >= 1e-3))
})

test_that("labels become one-hot columns", {
  expect_identical(nmfkc.class(c(10, 2, 2)), with_names(rbind(c(0, 1, 1), c(1, 0, 0)), c("2", "10"), 1:3))
  labels <- factor(c(x = "a", y = NA), levels = c("b", "a"))
  expect_identical(nmfkc.class(labels), cbind(x = c(b = 0, a = 1), y = NA))
  expect_identical(nmfkc.class(iris["Species"]), nmfkc.class(iris$Species))
  expect_refused(nmfkc.class(diag(2)), "`x` must be a vector of labels")
})

test_that("columns scale to the unit interval and back", {
  x <- cbind(a = c(2, 4, NA, 3), b = 7)
  expect_identical(nmfkc.normalize(x), cbind(a = c(0, 1, NA, 0.5), b = 0))
  expect_identical(nmfkc.denormalize(nmfkc.normalize(x), x), x)
  expect_identical(nmfkc.normalize(5, ref = c(0, 10)), matrix(0.5))
  expect_equal(nmfkc.denormalize(nmfkc.normalize(mtcars), mtcars), mtcars)
  expect_refused(nmfkc.normalize(iris), "Species")
  expect_refused(nmfkc.normalize(x, x[, 1]), "`ref` must have the 2 columns")
  expect_refused(nmfkc.normalize(x, x[, 2:1]), "different order")
})

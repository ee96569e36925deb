# Continuous data, and data with ties and repeated samples, on which rounding decides.
kmeans_data <- function() {
  P <- one_of(1, 2, 3, 9, 20)
  N <- one_of(2, 5, 12, 60, 300)
  one_of(
    normal(P, N), normal(P, 2) %*% normal(2, N), round(normal(P, N), 1), matrix(rpois(P * N, 0.5) + 0, P),
    diag(P)[, rep_len(seq_len(P), N), drop = FALSE], t(unname(as.matrix(iris[1:4])))
  )
}

test_that("k-means makes the draws and finds the centres of stats::kmeans()", {
  # Elsewhere, the compilers of R and of this package may fuse different operations.
  skip_if_not(R.version$arch == "x86_64")
  with_each_kernel(function() {
    for (seed in 1:150) {
      set.seed(seed)
      Y <- kmeans_data()
      count <- one_of(1, 2, 3, 5, 12)
      search <- list(iter.max = one_of(1, 2, 100), nstart = one_of(1, 4), cores = 2)
      reference <- function() kmeans(t(Y), count, search$iter.max, search$nstart)
      drawn <- function(centres) withr::with_seed(seed, list(unname(centres), runif(1)))
      expect_identical(
        drawn(cluster_centres(Y, count, search)),
        drawn(tryCatch(t(suppressWarnings(reference())$centers), error = function(e) NULL))
      )
    }
  })
})

test_that("samples that differ below the rounding of their sums are still distinct", {
  expect_identical(is_first_of_its_kind(rbind(1, c(0, 1e-30, 1e-30, 0, 1))), c(TRUE, TRUE, FALSE, FALSE, TRUE))
})

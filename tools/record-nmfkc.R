# Records what the package nmfkc returns, for the tests that solver = "mu" reproduces it.
# Run from the project's root, with nmfkc installed: Rscript tools/record-nmfkc.R
library(nmfkc)
source("tests/testthat/helper-small.R")
source("tests/testthat/helper-networks.R")

record <- function(fitter, arguments, file) {
  values <- t(vapply(arguments, function(text) {
    fit <- do.call(fitter, c(eval(str2lang(text), small), verbose = FALSE))
    c(iter = fit$iter, objfunc = fit$objfunc, first.fitted = fit$XB[1, 1], first.basis = fit$X[1, 1])
  }, numeric(4)))
  path <- file.path("tests", "testthat", "fixtures", file)
  utils::write.csv(data.frame(arguments, signif(values, 12)), path, row.names = FALSE)
}

calls <- function(data, options) sub(", )", ")", c(outer(data, options, sprintf, fmt = "list(%s, %s)")), fixed = TRUE)

starts <- sprintf("X.init = '%s'", c("kmeansar", "kmeans++", "nndsvd", "runif"))
shared <- c(
  "", starts, sprintf("X.restriction = '%s'", c("colSqSums", "totalSum", "none", "fixed")),
  "X.L2.ortho = 5", "X.L2.smooth = 5", "C.L1 = 0.5", "X.anchor = c(5, 2)", "seed = 7"
)
non_negative <- c("X.init = 'spa'", "X.anchor = 'spa'", "nstart = 3", "nstart = 3, X.init = 'runif'")

record(nmfkc.signed, c(
  calls(c("Y, A, 2", "abs(Y), A, 2"), c(shared, "C.L2 = 0.5", "update.power = 0.5", "nstart.signed = 3")),
  calls("abs(Y), A, 2", c(non_negative, "warm.start = FALSE"))
), "nmfkc-signed.csv")

# The club's third eigenvalue is negative. There "nndsvd" meets an exact tie, which each BLAS rounds its own way.
networks <- function(rank) sprintf("karate, %d, '%s'", rank, c("tri", "bi", "signed"))
record(nmfkc.net, c(
  calls(networks(3), c(
    "", starts[-3], "X.restriction = 'none'", "X.L2.ortho = 5", "nstart = 3", "diag.exclude = TRUE",
    "Y.weights = karate + 1"
  )),
  calls(networks(2), starts[3])
), "nmfkc-net.csv")

record(nmfkc, calls(
  c("abs(Y), NULL, 2", "abs(Y), abs(A), 2", "abs(Y), NULL, 2, method = 'KL'"), c(shared, non_negative)
), "nmfkc.csv")

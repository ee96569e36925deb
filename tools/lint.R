# Lints all R code. The test helpers are attached so that their names count as defined.
library(testthat)
library(fastnmfkc)
helpers <- attach(NULL, name = "helpers")
invisible(source_test_helpers("tests/testthat", helpers))
for (file in c("harness.R", "row-parts.R")) source(file.path("inst", "bench", file), local = helpers)
lints <- lintr::lint_dir(".", pattern = "[.]R(md)?$", exclusions = list("build"))
print(lints)
quit(status = length(lints) > 0)

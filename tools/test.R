# Runs the tests on the installed package and ends with a line of counts, also in build/tests.txt.
# An argument is a regular expression for the files to run.
Sys.setenv(NOT_CRAN = "true")
filter <- commandArgs(trailingOnly = TRUE)
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  filter = if (length(filter) > 0) filter, package = "fastnmfkc", load_package = "installed",
  reporter = "summary", stop_on_failure = FALSE
))
failed <- results$failed > 0 | results$error | results$warning > 0
counts <- sprintf("%d passed, %d failed", sum(!failed & !results$skipped), sum(failed))
if (any(results$skipped)) counts <- sprintf("%s, %d skipped", counts, sum(results$skipped))
writeLines(counts)
writeLines(counts, file.path("build", "tests.txt"))
quit(status = any(failed))

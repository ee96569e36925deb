# `make fuzz` asks for more calls.
test_that("generated calls give a valid result or a classed error", {
  skip_if_not_installed("Matrix")
  withr::local_preserve_seed()
  outcomes <- vapply(seq_len(as.integer(Sys.getenv("FASTNMFKC_FUZZ_CALLS", "400"))), call_outcome, "")
  expect_identical(setdiff(outcomes, c("valid", "refused")), character())
  expect_gt(mean(outcomes == "valid"), 0.5)
})

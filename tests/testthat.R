library(testthat)
library(fastnmfkc)

test_check("fastnmfkc")

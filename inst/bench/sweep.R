# Times every export and method at three sizes on one thread, beside the fastest peer that has the call.
# Prints a Markdown table. Usage: Rscript sweep.R [openblas|reference] [pattern of calls]
arguments <- c(commandArgs(trailingOnly = TRUE), "", "")
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "harness.R"))
choose_blas(arguments[1])

cells <- function(size) {
  times <- lapply(c(als = "als", mu = "mu", nmfkc = "nmfkc", RcppML = "RcppML"), function(who) {
    in_worker(file.path(here, "sweep-worker.R"), who, size, arguments[2])
  })
  calls <- names(times$als)
  peer <- pmin(times$nmfkc[calls], times$RcppML[calls], na.rm = TRUE)
  cell <- function(ours, peer) {
    ratio <- sprintf(" (%s%s×)", ifelse(peer == Inf, ">", ""), figure(pmin(peer, most_peer_seconds) / ours, 2))
    ifelse(is.na(ours), "", paste0(figure(1000 * ours, 2), ifelse(is.na(peer), "", ratio)))
  }
  matrix(c(cell(times$als, peer), cell(times$mu[calls], times$nmfkc[calls])), ncol = 2, dimnames = list(calls, NULL))
}

table <- do.call(cbind, lapply(c(0.05, 1, 10), cells))[, c(1, 3, 5, 2, 4, 6), drop = FALSE]
cat("| Call | small | usual | 10 times | mu: small | usual | 10 times |\n|---|--:|--:|--:|--:|--:|--:|\n")
cat(sprintf("| `%s` | %s |\n", rownames(table), apply(table, 1, paste, collapse = " | ")), sep = "")

# Times the rows of rows.R beside their peers, and prints a Markdown table.
# Usage: Rscript run.R [openblas|reference] [pattern of row names]
arguments <- c(commandArgs(trailingOnly = TRUE), "", "")
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "rows.R"), chdir = TRUE)
rows <- rows[grep(arguments[2], names(rows), perl = TRUE)]
choose_blas(arguments[1])

seconds <- function(x) if (x < 1) paste(figure(1000 * x), "ms") else paste(figure(x), "s")
print_line <- function(...) cat("|", paste(c(...), collapse = " | "), "|\n")
print_line("Row", "Peer", "Ours", "Ratio", "Target", "", "2 threads", "Memory", "Quality")
print_line("---", rep("--:", 4), "---", "--:", "--:", "---")

versions <- character()
for (name in names(rows)) {
  row <- rows[[name]]
  measure <- function(package, threads) in_worker(file.path(here, "worker.R"), name, package, threads)
  peer <- measure(row$peer, 1)
  ours <- measure("fastnmfkc", 1)
  threaded <- measure("fastnmfkc", 2)
  quality <- row$judge(ours$quality, peer$quality)
  ratio <- peer$time / ours$time
  met <- ratio >= row$target && quality$ok && ours$memory <= row$memory && identical(ours$quality, threaded$quality)
  print_line(
    name, seconds(peer$time), seconds(ours$time), paste0(figure(c(ratio, row$target)), "×"),
    if (met) "met" else "missed", seconds(threaded$time), sprintf("%.0f MB", ours$memory / 1e6), quality$text
  )
  versions <- union(versions, peer$versions)
}
cat("\n", paste(c(R.version.string, versions), collapse = "; "), "\n", sep = "")

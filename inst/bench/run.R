# Times the rows of rows.R beside their peers. Each package runs in a process of its own, because
# nmfkc shares our class names. Usage: Rscript run.R [openblas|reference] [pattern of row names]
arguments <- c(commandArgs(trailingOnly = TRUE), "", "")
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "rows.R"), chdir = TRUE)
rows <- rows[grep(arguments[2], names(rows))]

# Debian and Ubuntu keep each BLAS in a folder of its own, which a process can be pointed to.
folders <- if (arguments[1] == "reference") c("blas", "lapack") else "openblas-pthread"
found <- Sys.glob(file.path("/usr/lib/*", folders))
if (length(found) > 0) {
  Sys.setenv(R_LD_LIBRARY_PATH = paste(c(found, R.home("lib")), collapse = ":"))
} else {
  message(
    "Using the BLAS that R has. For OpenBLAS: apt-get install libopenblas0-pthread on Debian or ",
    "Ubuntu; elsewhere see the section on BLAS in 'R Installation and Administration'."
  )
}
Sys.setenv(OPENBLAS_NUM_THREADS = 1)

measure <- function(name, package, cores) {
  file <- tempfile()
  worker <- shQuote(c(file.path(here, "worker.R"), name, package, cores, file))
  if (system2(file.path(R.home("bin"), "Rscript"), worker) != 0) stop("Row '", name, "' failed.")
  readRDS(file)
}

seconds <- function(x) if (x < 1) sprintf("%.3g ms", 1000 * x) else sprintf("%.3g s", x)
line <- "%-32s %9s %9s %7s %7s %-6s %9s %8s  %s\n"
cat(sprintf(line, "row", "peer", "ours", "ratio", "target", "", "2 threads", "memory", "quality"))

versions <- character()
for (name in names(rows)) {
  row <- rows[[name]]
  peer <- measure(name, row$peer, 1)
  ours <- measure(name, "fastnmfkc", 1)
  threaded <- measure(name, "fastnmfkc", 2)
  quality <- row$judge(ours$quality, peer$quality)
  ratio <- peer$time / ours$time
  met <- ratio >= row$target && quality$ok && ours$memory <= row$memory &&
    identical(ours$quality, threaded$quality)
  cat(sprintf(
    line, name, seconds(peer$time), seconds(ours$time), sprintf("%.3gx", ratio),
    sprintf("%.3gx", row$target), if (met) "met" else "MISSED", seconds(threaded$time),
    sprintf("%.0f MB", ours$memory / 1e6), quality$text
  ))
  versions <- union(versions, peer$versions)
}
cat("\n", paste(c(R.version.string, versions), collapse = "; "), "\n", sep = "")

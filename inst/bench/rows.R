# The benchmark's rows, by name.
source("workloads.R")
source("harness.R")
source("row-parts.R")
rows <- unlist(lapply(Sys.glob("rows-*.R"), function(file) source(file)$value), recursive = FALSE)

# The divergence of `method = "KL"` beside fastTopics' default fit, and the filling of gaps beside simpler ways.

divergence_table <- function(tables, ranks) {
  t(sapply(tables, function(Y) {
    Y <- count_table(Y)
    sapply(stats::setNames(ranks, paste("rank", ranks)), function(rank) {
      ours <- nmfkc(Y, rank = rank, method = "KL", verbose = FALSE)
      count_divergence(Y, ours) / count_divergence(Y, suppressMessages(suppressWarnings(topics_fit(Y, rank))))
    })
  }))
}

# The error on a fifth of the cells, over six draws of them, relative to that of the rows' means.
imputation_error <- function(Y, ...) {
  errors <- sapply(1:6, function(seed) {
    set.seed(seed)
    held <- sample(length(Y), length(Y) / 5)
    seen <- replace(Y, held, NA)
    fit <- suppressWarnings(nmfkc(seen, ..., verbose = FALSE))
    c(mean((fit$XB - Y)[held]^2, na.rm = TRUE), mean((Y - rowMeans(seen, na.rm = TRUE))[held]^2, na.rm = TRUE))
  })
  sqrt(sum(errors[1, ]) / sum(errors[2, ]))
}

species_table <- function(name) t(as.matrix(package_data(name, "vegan")))

gaps_table <- function(tables) {
  fits <- expand.grid(solver = c("als", "mu"), rank = c(2, 6), method = c("EU", "KL"), stringsAsFactors = FALSE)
  errors <- t(sapply(tables, function(Y) unlist(.mapply(imputation_error, fits, list(Y = Y)))))
  `colnames<-`(round(errors, 2), paste(fits$method, fits$rank, fits$solver))
}

list(
  "Counts" = function() {
    set.seed(1)
    tables <- list(
      Austen = austen_counts(), "blood, a sample" = blood_counts()[sample(16000, 3000), sample(3700, 500)],
      BCI = species_table("BCI"), mite = species_table("mite"), crimtab = unclass(crimtab)
    )
    divergence_table(tables, c(3, 7, 12))
  },
  "Counts, set aside" = function() {
    tables <- list(
      dune = species_table("dune"), sipoo = species_table("sipoo"), varespec = round(species_table("varespec")),
      UKDriverDeaths = matrix(UKDriverDeaths, 12)
    )
    divergence_table(tables, c(3, 5, 8))
  },
  "Filling gaps" = function() {
    gaps_table(list(
      volcano = volcano, Sonar = t(package_data("Sonar", "mlbench")[1:60]), mtcars = t(mtcars),
      BCI = species_table("BCI"), mite = species_table("mite"), nottem = matrix(nottem, 12),
      Glass = t(package_data("Glass", "mlbench")[1:9]), Vehicle = t(package_data("Vehicle", "mlbench")[1:18]),
      varespec = species_table("varespec"), WorldPhones = WorldPhones
    ))
  },
  "Filling gaps, set aside" = function() {
    columns <- function(frame) t(data.matrix(stats::na.omit(frame)))
    gaps_table(list(
      Ozone = columns(package_data("Ozone", "mlbench")[4:10]), quakes = columns(abs(quakes)),
      Ionosphere = 1 + columns(package_data("Ionosphere", "mlbench")[3:34]), Orange = matrix(Orange$circumference, 7),
      Zoo = columns(package_data("Zoo", "mlbench")[1:16]), UScereal = columns(MASS::UScereal[2:10]),
      gasoline = 1 + t(unclass(package_data("gasoline", "pls")$NIR)), USAccDeaths = matrix(USAccDeaths, 12),
      yarn = t(unclass(package_data("yarn", "pls")$NIR)), Loblolly = matrix(Loblolly$height, 6)
    ))
  }
)

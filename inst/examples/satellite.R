# Classifies the Landsat pixels of mlbench's Satellite data with random Fourier features.
# An argument names a PNG file for the plot.
library(fastnmfkc)
data(Satellite, package = "mlbench")

set.seed(1)
U <- t(scale(Satellite[1:36]))
train <- sample(ncol(U), round(0.7 * ncol(U)))
features <- nmfkc.signed.rff(U[, train], D = 500, seed = 1)
fit <- nmfkc.signed(nmfkc.class(Satellite$classes[train]), features$Z, 6, pars = features$pars)
print(fit)

truth <- Satellite$classes[-train]
predicted <- factor(predict(fit, newdata = U[, -train], type = "class"), levels(truth))
headline <- sprintf(
  "Fitted %d samples in %.0f ms; test accuracy %.3f",
  length(train), 1000 * fit$runtime, mean(predicted == truth)
)
cat("\n", headline, "\n", sep = "")

file <- commandArgs(trailingOnly = TRUE)[1]
if (!is.na(file)) png(file, width = 1100, height = 620, res = 110)
colours <- hcl.colors(nlevels(truth), "Dark 3")
par(mar = c(4, 10, 3, 12))
barplot(
  t(proportions(table(truth, predicted), 1)),
  horiz = TRUE, las = 1, col = colours, border = "white", main = headline,
  xlab = "Share of the true class's test pixels"
)
legend(1.02, par("usr")[4], levels(truth), fill = colours, title = "Predicted", bty = "n", xpd = NA)
if (!is.na(file)) {
  invisible(dev.off())
  cat("Plot saved to", file, "\n")
}

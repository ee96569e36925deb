# Classifiers: their class weights, and what leaving samples out says about them.

# Each column's class if Y is one-hot (NA for an unobserved column), and otherwise NULL.
one_hot_classes <- function(samples) {
  Y <- samples$Y
  if (!is.matrix(Y) || nrow(Y) < 2 || !all(Y[, 1] %in% 0:1)) {
    return(NULL)
  }
  sums <- colSums(Y)
  masked <- if (has_weights(samples)) colSums(cell_weights(samples) == 0) > 0 else FALSE
  # Only 0 and 1 are their own squares among numbers from 0 to 1.
  if (all(sums == 1 | sums == 0 & masked, any(sums == 1), min(Y) >= 0, crossprod(`dim<-`(Y, NULL)) == sum(sums))) {
    replace(c(seq_len(nrow(Y)) %*% Y), sums == 0, NA)
  }
}

# The two values of a response that is one row of 0 and 1; otherwise NULL.
binary_levels <- function(samples) {
  Y <- samples$Y
  if (is.matrix(Y) && nrow(Y) == 1 && all(Y == 0 | Y == 1)) {
    if (isTRUE(samples$logical)) c("FALSE", "TRUE") else c("0", "1")
  }
}

# Each column's class, for either kind of classifier.
sample_classes <- function(samples) {
  if (is.null(binary_levels(samples))) {
    return(one_hot_classes(samples))
  }
  replace(c(samples$Y) + 1, !is_observed(samples, 2), NA)
}

# `weights` times those of the samples' classes. `Y` is as the user gave it.
with_class_weights <- function(weights, class.weights, Y, is.logical) {
  if (is.null(class.weights)) {
    return(weights)
  }
  samples <- c(new_samples(Y, NULL, weights), logical = is.logical)
  classes <- sample_classes(samples)
  if (is.null(classes)) abort("argument", "{.arg class.weights} needs a class response.")
  levels <- binary_levels(samples) %||% rownames(samples$Y) %||% as.character(seq_len(nrow(samples$Y)))
  W <- cell_weights(samples)
  if (identical(class.weights, "balanced")) {
    totals <- vapply(seq_along(levels), function(k) sum(W[, classes %in% k]), 0)
    class.weights <- sum(totals) / sum(totals > 0) / totals
  } else if (!is.null(names(class.weights))) {
    class.weights <- class.weights[match_names(names(class.weights), levels, "class.weights", "class name")]
  } else if (length(class.weights) != length(levels)) {
    stop_argument(class.weights, "class.weights", paste(length(levels), "numbers, one per class"))
  }
  factors <- replace(unname(class.weights[classes]), is.na(classes), 1)
  if (is.null(samples$exceptions)) W[1, ] * factors else W * rep(factors, each = nrow(W))
}

check_class_weights <- function(x, arg) {
  if (!identical(x, "balanced") && !(is.numeric(x) && length(x) > 0 && all(is.finite(x) & x >= 0))) {
    stop_argument(x, arg, "\"balanced\" or non-negative numbers, one per class")
  }
  x
}

# Leaving out a sample costs as much as fitting it, so a fit leaves out at most this many. Those to matrices, or to a
# formula's streamed features, take the fewer.
most_probes <- 2000
fewer_probes <- 500

# The `columns` to leave out, with their `classes` and `weights`; NULL unless the problem is a classifier's.
# Their leverages give their left-out scores `exactly` if C is that of a ridge regression.
class_probes <- function(problem) {
  samples <- problem$samples
  options <- problem$options
  classes <- if (!is.null(samples$shape$D)) sample_classes(samples)
  exactly <- all(
    problem$signs == "any", options$solver == "als", options$C.L1 == 0, options$C.L2 == 0,
    !is.null(samples$A %||% samples$gram$A.block)
  )
  sampled <- is.null(samples$recipe) || !is.null(samples$gram)
  if (is.null(classes) || !exactly && sampled) {
    return(NULL)
  }
  weights <- if (has_weights(samples)) colMeans(cell_weights(samples)) else rep(1, length(classes))
  columns <- which(!is.na(classes) & weights > 0)
  if (exactly) columns <- columns[spread_picks(length(columns), if (sampled) fewer_probes else most_probes)]
  list(columns = columns, classes = classes[columns], weights = weights[columns], exactly = exactly)
}

# The scores of a response of 0 and 1 are those of its two classes.
class_scores <- function(values, fit) {
  if (nrow(fit$X) == 1 && !is.null(fit$Y.levels)) rbind(1 - values, values) else values
}

# The scores that each probe would get from a fit without it, with X held.
left_out_scores <- function(fit, probes) {
  values <- fit$X %*% fit$B[, probes$columns, drop = FALSE] + (fit$intercept %||% 0)
  Y <- if (nrow(values) == 1) rbind(probes$classes - 1) else diag(nrow(values))[, probes$classes, drop = FALSE]
  span <- cbind(fit$X, fit$intercept)
  residuals <- if (fit$rank >= nrow(values)) Y - values else qr.fitted(qr(span), Y - values)
  leverage <- pmin(probes$leverage, 1 - 1e-6)
  class_scores(values - residuals * rep(leverage / (1 - leverage), each = nrow(values)), fit)
}

# Where leverages do not serve, five folds stand in for leaving one out.
fold_scores <- function(fit, probes, problem) {
  folds <- split(probes$columns[order(probes$classes)], rep_len(1:5, length(probes$columns)))
  problem$holds <- if (has_own_landmarks(problem$samples)) "kernel columns" else "columns"
  problem$starts <- (if (problem$signs == "any") signed_starts else nonnegative_starts)(problem$samples, problem$holds)
  problem$options[c("verbose", "C.init")] <- list(FALSE, NULL)
  resamples <- lapply(folds, new_resample, seed = problem$options$seed, predicted = TRUE)
  results <- fit_problem(problem, new_candidates(fit$rank, problem$options), resamples, scored = TRUE)
  values <- matrix(unlist(lapply(results, `[[`, "predictions")), nrow(fit$X))[, order(unlist(folds)), drop = FALSE]
  class_scores(if (problem$signs == "any" || nrow(values) == 1) values else column_shares(values), fit)
}

has_own_landmarks <- function(samples) {
  identical(samples$pars[["type"]], "nystrom") && samples$shape$D == samples$shape$N
}

# The fit's field `left.out`. That of a fit to matrices holds the probes, to be judged only if it is asked for.
left_out_field <- function(fit, probes, run, problem) {
  probes$leverage <- c(run$leverage)
  if (is.null(fit$formula.meta)) {
    return(probes)
  }
  if (probes$exactly) {
    judged(left_out_scores(fit, probes), probes, fit, "leaving one out")
  } else if (length(probes$columns) >= 5) {
    judged(fold_scores(fit, probes, problem), probes, fit, "5 folds")
  }
}

left_out <- function(fit) {
  probes <- fit[["left.out"]]
  if (is.null(probes$columns)) probes else judged(left_out_scores(fit, probes), probes, fit, "leaving one out")
}

# The temperature of the softmax that best predicts the `classes` from left-out `scores`, and what it achieves.
calibrated <- function(scores, classes, weights) {
  N <- ncol(scores)
  predicted <- max.col(t(scores), "first")
  scores <- scores - rep(scores[cbind(predicted, seq_len(N))], each = nrow(scores))
  weights <- weights / sum(weights)
  own <- sum(weights * scores[cbind(classes, seq_len(N))])
  normaliser <- function(sharpness) sum(weights * log(colSums(exp(sharpness * scores))))
  # As in Platt's scaling, a share 1 / (N + 2) of doubt keeps classes that are never confused from certainty.
  doubtful <- own + (sum(weights * colMeans(scores)) - own) / (N + 2)
  sharpness <- exp(stats::optimize(function(x) normaliser(exp(x)) - exp(x) * doubtful, c(-5, 8), tol = 1e-3)$minimum)
  list(
    temperature = 1 / sharpness, accuracy = sum(weights[predicted == classes]),
    log.loss = normaliser(sharpness) - sharpness * own
  )
}

judged <- function(scores, probes, fit, method) {
  K <- nrow(scores)
  levels <- fit$Y.levels %||% rownames(fit$X) %||% as.character(seq_len(K))
  counts <- tabulate(max.col(t(scores), "first") + K * (probes$classes - 1), K^2)
  confusion <- as.table(matrix(counts, K, dimnames = list(predicted = levels, true = levels)))
  c(list(method = method), calibrated(scores, probes$classes, probes$weights), list(confusion = confusion))
}

# Without left-out scores, the temperature of linear discriminant analysis: the residual variance.
softmax_temperature <- function(fit) {
  left_out(fit)$temperature %||% max(stats::sigma(fit)[1]^2 * nrow(fit$X) / max(nrow(fit$X) - 1, 1), 1e-3, na.rm = TRUE)
}

# The recursion of a lag_model(), and the size of its errors. A `state` has a column of lags for each path.

fewest_errors <- 5
most_origins <- 2000

lag_response <- function(model, state) model$X %*% (model$Theta %*% state)

next_values <- function(model, state) {
  lag_response(model, state) + c(if (is.null(model$theta)) 0 else model$X %*% model$theta) + (model$offset %||% 0)
}

# The `count` columns after Y. Gaps among its last lags are forecast in turn, from the last complete lags.
forecast_values <- function(model, Y, count) {
  N <- ncol(Y)
  Y <- cbind(Y, matrix(NA_real_, nrow(Y), count))
  first <- model$degree + max(which(has_lags(Y, model$degree)), 0)
  if (first == model$degree) {
    abort("data", "{.arg Y} has no {model$degree} complete time{?s} in a row to start the forecast from.")
  }
  for (time in first:ncol(Y)) {
    gaps <- is.na(Y[, time])
    Y[gaps, time] <- next_values(model, matrix(Y[, time - seq_len(model$degree)]))[gaps]
  }
  Y[, N + seq_len(count), drop = FALSE]
}

# The power of the forecast to which the errors' variance is proportional, by AIC.
variance_power <- function(errors, values) {
  values <- values[!is.na(errors)]
  errors <- errors[!is.na(errors)]
  if (length(errors) < fewest_errors || min(values) <= 0 || all(errors == 0)) {
    return(0)
  }
  powers <- 0:4 / 2
  values <- values / exp(mean(log(values)))
  deviance <- length(errors) * log(colMeans(errors^2 / outer(values, powers, `^`)))
  powers[which.min(deviance + 2 * (powers > 0))]
}

# Forecasts Y from each of its own times, 1 to `count` steps ahead. A series' variance at step h is column h of
# `variance`, times its forecast (at least `least`) to the `power`. It is the larger of two mean squares: of those
# errors, which shows what the model misses, and of what the recursion makes of independent one-step errors, which
# holds where the history runs out. `seen` counts the one-step errors.
error_growth <- function(model, Y, count) {
  times <- utils::tail(model$degree + which(has_lags(Y, model$degree)), most_origins)
  state <- unname(lag_matrix(Y, model$degree, times))
  Y <- cbind(unname(Y), matrix(NA_real_, nrow(Y), count))
  values <- next_values(model, state)
  errors <- Y[, times, drop = FALSE] - values
  growth <- list(
    power = vapply(seq_len(nrow(Y)), function(p) variance_power(errors[p, ], values[p, ]), 0),
    least = apply(replace(values, is.na(errors), Inf), 1, min, Inf), seen = rowSums(!is.na(errors)),
    variance = matrix(0, nrow(Y), count)
  )
  shocks <- replace(errors, is.na(errors), 0) / sqrt(pmax(growth$seen, 1))
  echoes <- state * 0
  implied <- observed <- numeric(nrow(Y))
  per_level <- rep(1, nrow(Y))
  for (h in seq_len(count)) {
    squares <- (Y[, times + h - 1, drop = FALSE] - values)^2
    missing <- is.na(squares)
    squares[missing] <- 0
    counts <- row_sums(!missing)
    sums <- row_sums(squares)
    known <- counts >= fewest_errors & sums > 0
    observed[known] <- (sums / counts)[known]
    if (any(growth$power > 0)) {
      per_level[known] <- (row_sums(squares / pmax(values, growth$least)^growth$power) / sums)[known]
    }
    implied <- implied + row_sums(shocks^2)
    growth$variance[, h] <- pmax(implied, observed) * per_level
    # The newest values take the rows of the oldest, and the coefficients move to meet them.
    oldest <- (-h %% model$degree) * nrow(Y) + seq_len(nrow(Y))
    state[oldest, ] <- values
    echoes[oldest, ] <- shocks
    model$Theta <- model$Theta[, (seq_len(nrow(state)) + nrow(Y) - 1) %% nrow(state) + 1, drop = FALSE]
    values <- next_values(model, state)
    shocks <- lag_response(model, echoes)
  }
  growth
}

# Half the width of the intervals about `pred`; NA where the errors are too few to tell. With n times and k
# parameters a series, new errors exceed fitted ones by (n + k) / (n - k). Errors h steps ahead
# overlap, which divides their degrees of freedom by h, or by the steps in which a shock falls to a twentieth.
forecast_reach <- function(model, Y, pred, level) {
  behind <- ncol(Y) - apply(col(Y) * !is.na(Y), 1, max)
  steps <- col(pred) + behind
  growth <- error_growth(model, Y, max(steps))
  n <- model$fit$n.obs
  k <- parameter_count(model$fit) / nrow(Y)
  freedom <- pmin(n - k, growth$seen)
  radius <- dynamics(model)$spectral.radius
  overlap <- pmin(steps, if (radius < 1) max(model$degree, log(0.05) / log(radius)) else Inf)
  variance <- growth$variance[cbind(c(row(pred)), c(steps))] * pmax(pred, growth$least)^growth$power
  reach <- sqrt(variance * (n + k) / max(n - k, 1)) * stats::qt((1 + level) / 2, pmax(freedom / overlap, 2))
  reach[freedom < 1 | growth$seen < fewest_errors, ] <- NA
  reach
}

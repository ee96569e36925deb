# The exponential of the entropy of the components' shares of the variance of B's rows.
effective_rank <- function(B) {
  means <- row_sums(B) / ncol(B)
  variances <- row_sums((B - means)^2)
  if (min(dim(B)) < 2 || !(sum(variances) > 1e-26 * ncol(B) * sum(means^2))) {
    return(NA_real_)
  }
  shares <- variances[variances > 0] / sum(variances)
  exp(-sum(shares * log(shares)))
}

# What random shares would give.
expected_effective_rank <- function(rank) exp(digamma(rank + 1) - digamma(2))

effective_rank_index <- function(effective, rank) {
  expected <- expected_effective_rank(rank)
  pmin(pmax((effective - expected) / (rank - expected), 0), 1)
}

# The position of the point farthest from the line through the first and the last.
elbow <- function(values) {
  if (length(values) < 3 || anyNA(values)) {
    return(NA_integer_)
  }
  y <- if (diff(range(values)) > 0) (values - min(values)) / diff(range(values)) else values * 0
  which.max(abs(y - seq(y[1], y[length(y)], length.out = length(y))))
}

# `validate()` gives the cross-validation by cells.
select_rank <- function(problem, ranks, validate, main, detail, plot) {
  plot <- check_flag(plot %||% TRUE, "plot")
  ecv <- if (check_choice(detail %||% "full", "detail", c("full", "fast")) == "full") validate()
  runs <- lapply(fit_problem(problem, new_candidates(ranks, problem$options)), best_run)
  check_outcome(runs, problem$options)
  measured <- vapply(runs, function(run) {
    values <- evaluate_fit(problem$samples, run$X, run$C, problem$options$cores, FALSE, intercept = run$intercept)
    c(r_squared(values$sums)$r.squared, effective_rank(if (problem$family == "network") t(run$X) else values$B))
  }, numeric(2))
  effective <- measured[2, ]
  criteria <- list2DF(list(
    rank = ranks, effective.rank = effective, effective.rank.ratio = effective / ranks,
    r.squared = measured[1, ], sigma.ecv = unname(ecv[["sigma"]]) %||% (ranks * NA_real_),
    effective.rank.expected = expected_effective_rank(ranks),
    effective.rank.index = effective_rank_index(effective, ranks)
  ))
  best <- list(
    ecv = ecv$rank.best %||% NA_integer_, r2 = ranks[elbow(criteria$r.squared)],
    eff.idx = ranks[which.max(criteria$effective.rank.index)[1]]
  )
  result <- list(rank.best = ecv$rank.best %||% best$r2, criteria = criteria, best = best, main = main, ecv = ecv)
  result <- classed(result, "nmf.rank")
  if (plot) plot.fastnmfkc.rank(result)
  invisible(result)
}

#' Show a rank selection
#'
#' The plot shows R-squared and the effective-rank index at each rank, with the elbow in colour; and
#' beside them, if it was run, the cross-validation as in [cv-methods]. The two take one place of a layout.
#'
#' @param x A result of a `.rank` function.
#' @inheritParams cv-methods
#' @return `as.data.frame()` gives the criteria, one row per rank. The others return `x` invisibly.
#' @examples
#' cars <- t(scale(mtcars))
#' choice <- nmfkc.signed.rank(cars[1:6, ], cars[7:11, ], rank = 1:4, plot = FALSE)
#' choice
#' plot(choice)
#' @name rank-methods
#' @aliases plot.nmf.rank print.nmf.rank
NULL

#' @rdname rank-methods
#' @export
as.data.frame.fastnmfkc.rank <- function(x, row.names = NULL, optional = FALSE, ...) {
  as.data.frame(x$criteria, row.names, optional)
}

#' @rdname rank-methods
#' @export
print.fastnmfkc.rank <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  cat(x$main, "\n\n", sep = "")
  shown <- c("rank", "r.squared", "sigma.ecv", "effective.rank", "effective.rank.index")
  table <- x$criteria[shown]
  if (!is.null(x$ecv[["deviance"]])) table <- cbind(table[-3], deviance.ecv = unname(x$ecv$deviance))[c(1, 2, 5, 3, 4)]
  print(table, digits = digits, row.names = FALSE)
  cat("\n")
  print_fields(c(
    "Least held-out loss" = x$best$ecv, "Smallest within one standard error" = x$ecv$rank.1se,
    "Elbow of R-squared" = x$best$r2,
    "Largest effective-rank index" = x$best$eff.idx,
    "Best rank" = paste0(x$rank.best, if (!is.na(x$rank.best)) edge_note(x$rank.best, x$criteria$rank))
  ))
  invisible(x)
}

#' @rdname rank-methods
#' @export
plot.fastnmfkc.rank <- function(x, ...) {
  if (is.null(x$ecv)) {
    plot_rank_criteria(x, x$main, ...)
  } else {
    draw_panels(c("Fit", "Cross-validation"), titled_margins, list(...), heading = x$main, function(k, given) {
      if (k == 1) draw_given(plot_rank_criteria, list(choice = x, title = ""), given)
      if (k == 2) draw_given(plot_losses, list(cv = x$ecv, title = ""), given)
    })
  }
  invisible(x)
}

plot_rank_criteria <- function(choice, title, ...) {
  table <- choice$criteria[order(choice$criteria$rank), ]
  elbow <- choice$best$r2
  draw_with(graphics::plot, list(
    x = table$rank, y = table$r.squared, type = "b", pch = 19, ylim = with_legend_room(0:1, 3),
    xaxt = "n", yaxp = c(0, 1, 5), xlab = "Rank", ylab = "", main = title
  ), ...)
  whole_number_axis(table$rank, ...)
  style <- among(list(...), c("col", "lwd"))
  draw_given(graphics::lines, list(x = table$rank, y = table$effective.rank.index, type = "b", lty = 3), style)
  mark_choice(elbow, table$r.squared[match(elbow, table$rank)])
  graphics::legend(
    "topleft", c("R-squared", "effective-rank index", if (!is.na(elbow)) paste("elbow at", elbow)),
    pch = c(19, 1, 19), col = c(rep(style[["col"]][1] %||% "black", 2), highlight), bty = "n", cex = 0.85
  )
}

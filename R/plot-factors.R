# The forms of a factor. Here a factor M has a column per basis, and a row per response, covariate or sample.

# The rows' places on an axis, if their names are rising numbers that are not just their positions. Numbers after a
# common stem must rise by more than 1, as in day0, day7 and unlike in item2, item3.
row_places <- function(M) {
  names <- rownames(M)
  stem <- unique(sub("[0-9]+$", "", names, useBytes = TRUE))
  stemmed <- length(stem) == 1 && grepl("^[[:alpha:]]", stem, useBytes = TRUE)
  places <- suppressWarnings(as.numeric(if (stemmed) sub(stem, "", names, fixed = TRUE, useBytes = TRUE) else names))
  if (!are_positions(names) && all(is.finite(places), diff(places) > stemmed)) places
}

# Names show an order if they are months or rising numbers. Many numbers must be evenly spaced, or they may be codes.
has_ordered_names <- function(M) {
  steps <- diff(row_places(M))
  months <- nrow(M) >= 3 && all((rownames(M) %||% "") %in% c(month.abb, month.name))
  months || length(steps) >= 2 && (nrow(M) <= most_labelled || max(steps) < 1.5 * min(steps))
}

# Values show an order if they follow their neighbours, by an autocorrelation of 0.4, or up to 0.57 among few rows.
has_ordered_rows <- function(M) {
  count <- nrow(M)
  roughness <- function() colSums(diff(M)^2) / colSums((M - rep(colMeans(M), each = count))^2) / 2
  has_ordered_names(M) ||
    count >= 10 && isTRUE(1 - stats::median(roughness(), na.rm = TRUE) > max(0.4, 1.8 / sqrt(count)))
}

# The row of an intercept that is over 1.5 times as large as every other coefficient. rbind(1, A) leaves it unnamed.
drowning_intercept <- function(M) {
  names <- rownames(M) %||% character(nrow(M))
  row <- c(grep("^\\(?(intercept|const|constant)\\)?$", names, ignore.case = TRUE), which(names[1] == ""))[1]
  if (nrow(M) > 1 && !is.na(row) && max(abs(M[row, ])) > 1.5 * max(abs(M[-row, ]))) row else integer()
}

# `rows` is "responses", "covariates", "samples" or "nodes".
factor_form <- function(M, rows) {
  tall <- nrow(M) > most_labelled
  panelled <- ncol(M) <= most_panels
  suits <- c(
    curves = all(rows != "nodes", panelled, has_ordered_rows(M)),
    bars = all(!tall, ncol(M) == 1, nrow(M) > 1),
    heatmap = !tall,
    memberships = all(rows == "samples", ncol(M) > 1, M >= 0),
    bars = rows == "nodes" || rows != "samples" && !are_positions(rownames(M)),
    curves = panelled,
    heatmap = TRUE
  )
  names(which(suits))[1]
}

# `name` is "Basis X" or "Coefficients C"; a heat map of C is turned, to lie as C prints.
plot_factor <- function(M, rows, name, form, given) {
  aside <- if (rows == "covariates") drowning_intercept(M) else integer()
  kept <- setdiff(seq_len(nrow(M)), aside)
  rest <- M[kept, , drop = FALSE]
  for_image <- length(among(given, c("zlim", "breaks", "useRaster"))) > 0 || length(given[["col"]]) > max(ncol(M), 12)
  if (form == "auto") form <- if (for_image) "heatmap" else factor_form(rest, rows)
  titles <- side_labels(M, 2)
  if (length(aside) > 0) {
    what <- if (side_labels(M, 1)[aside] == "1") "covariate 1" else "intercept"
    titles <- sprintf("%s (%s: %s)", titles, what, number_text(M[aside, ]))
  }
  switch(form,
    heatmap = plot_matrix(if (name == "Basis X") M else t(M), list(main = name), given, aside),
    curves = plot_curves(with_names(rest, rownames(rest), titles), row_axis(rest, kept), name, given),
    bars = plot_bars(with_names(rest, side_labels(M, 1)[kept], titles), name, rows, given),
    memberships = plot_memberships(row_shares(M), "samples", given)
  )
}

# The rows' places `at`, and their `labels` unless the places say as much.
row_axis <- function(M, positions = seq_len(nrow(M))) {
  if (are_positions(rownames(M))) {
    return(list(at = positions))
  }
  at <- row_places(M) %||% seq_len(nrow(M))
  labels <- axis_labels(rownames(M), nrow(M))
  numbers <- identical(at, suppressWarnings(as.numeric(rownames(M))))
  list(at = at, labels = if (!numbers) list(at = at[labels$at], text = labels$text))
}

# An empty plot of `values` along the rows.
draw_along <- function(axis, values, defaults, given) {
  draw_given(graphics::plot, utils::modifyList(list(
    x = range(axis$at), y = range(0, values, finite = TRUE), xlab = "", ylab = "",
    xaxt = if (is.null(axis$labels)) "s" else "n"
  ), defaults), utils::modifyList(given, list(type = "n")))
  if (!is.null(axis$labels)) own_axis(1, list(at = axis$labels$at, labels = shortened(axis$labels$text, 0.9)), given)
  graphics::abline(h = 0, col = "grey70")
}

# The positions that keep a long series' outline: the least and the greatest value of each of `most` stretches.
outline <- function(values, most = 1000) {
  stretch <- bins_of(seq_along(values), most)
  sorted <- order(stretch, values)
  sort(sorted[!duplicated(stretch) | !duplicated(stretch, fromLast = TRUE)])
}

# A few smooth curves share a plot. Otherwise each has a panel, as spikes if the rows have no order.
plot_curves <- function(M, axis, name, given) {
  titles <- colnames(M)
  ordered <- has_ordered_rows(M)
  colours <- rep_len(given[["col"]] %||% group_colours(ncol(M)), ncol(M))
  type <- if (nrow(M) <= 24) "o" else if (ordered) "l" else "h"
  style <- list(type = type, pch = 20, lty = 1, lwd = 1 + (nrow(M) <= 200))
  style <- lapply(utils::modifyList(style, among(given, names(style))), rep_len, ncol(M))
  curve <- function(q) {
    kept <- outline(M[, q])
    do.call(graphics::lines, c(list(axis$at[kept], M[kept, q], col = colours[q]), lapply(style, `[`, q)))
  }
  if (ncol(M) == 1 || all(type != "h", ncol(M) <= 5, length(M) <= 600, nchar(titles, "bytes") <= 16)) {
    limits <- with_legend_room(c(0, M), 1)
    draw_along(axis, limits, list(main = name), given)
    lapply(seq_len(ncol(M)), curve)
    return(top_legend(titles, list(col = colours, lty = style$lty, lwd = 2, seg.len = 1)))
  }
  draw_panels(titles, panel_margins(given), given, heading = name, function(q, given) {
    draw_along(axis, M[, q], list(), given)
    curve(q)
  })
}

# For panels whose axes have no titles but the user's.
panel_margins <- function(given) c(2 + 1.2 * (lengths(given[c("xlab", "ylab")]) > 0), 1.8, 0.8)

# For each basis, its `n` rows of largest size. If the bases share most of those, as topics share common words,
# the rows that are `distinctive` instead.
leading_rows <- function(M, n) {
  n <- min(n, nrow(M))
  rows <- lapply(seq_len(ncol(M)), function(q) order(-abs(M[, q]))[seq_len(n)])
  distinctive <- min(M) >= 0 && nrow(M) > n * ncol(M) && length(unique(unlist(rows))) < 0.6 * n * ncol(M)
  if (distinctive) {
    top <- nmfkc.top(structure(list(X = with_names(M, NULL, seq_len(ncol(M)))), class = "nmf"), n)
    found <- split(as.integer(top$distinctive), rep(seq_len(ncol(M)), each = n))
    rows <- Map(function(own, largest) unique(c(own[!is.na(own)], largest))[seq_len(n)], found, rows)
  }
  list(rows = unname(rows), distinctive = distinctive)
}

with_leading_rows <- function(M) {
  M[unique(unlist(leading_rows(M, max(most_labelled %/% ncol(M), 1))$rows)), , drop = FALSE]
}

# A panel of bars per basis: all rows if they are few, or else the leading ones that have room. Too many bases for
# panels get a heat map of their leading rows.
plot_bars <- function(M, name, noun, given) {
  crowded <- ncol(M) > most_panels
  whole <- !crowded && nrow(M) <= if (ncol(M) == 1) most_labelled else 20
  leading <- leading_rows(M, if (crowded) max(most_labelled %/% ncol(M), 1) else 20)
  kind <- if (leading$distinctive) "most distinctive" else "largest"
  heading <- if (whole) name else sprintf("%s: the %s of %s %s", name, kind, number_text(nrow(M)), noun)
  if (crowded) {
    return(plot_matrix(with_leading_rows(M), list(main = heading), given))
  }
  colours <- rep_len(given[["col"]] %||% group_colours(ncol(M)), ncol(M))
  margins <- panel_margins(given) + c(0, label_margin(rownames(M)[unlist(leading$rows)], 1) - 2.6, 0, 2.4 * whole)
  titles <- if (ncol(M) == 1) paste0(heading, ", ", colnames(M)) else colnames(M)
  draw_panels(titles, margins, given, heading = heading, function(q, given) {
    rows <- if (whole) seq_len(nrow(M)) else utils::head(leading$rows[[q]], rows_with_room())
    if (!whole) rows <- rows[order(-M[rows, q])]
    at <- draw_named(bar_plot, list(
      height = rev(unname(M[rows, q])), horiz = TRUE, border = NA, cex.axis = 0.8, yaxs = "i"
    ), utils::modifyList(given, list(col = colours[q])))
    graphics::abline(v = 0, col = "grey40")
    name_axis(2, list(at = rev(at), text = rownames(M)[rows]), given)
    if (whole) name_axis(4, list(at = rev(at), text = number_text(M[rows, q], 2)), given[names(given) != "ylab"])
  })
}

rows_with_room <- function() max(floor(graphics::par("pin")[2] / (0.8 * line_inches())), 3)

# Panels, axes and labels. `given` is the list of the user's graphical parameters throughout.

# Calls `draw` with the `defaults` that the user's arguments do not replace. NULL asks for the default.
draw_with <- function(draw, defaults, ...) draw_given(draw, defaults, list(...))

draw_given <- function(draw, defaults, given) {
  given <- Filter(Negate(is.null), given)
  do.call(draw, c(defaults[setdiff(names(defaults), names(given))], given), quote = TRUE)
}

# barplot() cannot tell which of its two sizes of text a `cex` is for.
bar_plot <- function(..., cex = 1, cex.axis = cex * graphics::par("cex.axis"), cex.names = cex.axis) {
  graphics::barplot(..., cex.axis = cex.axis, cex.names = cex.names)
}

# Those of the user's parameters that also apply to what is added to a plot.
among <- function(given, names) given[intersect(names, names(given))]

# More rows than this have no room for their labels; more panels, no room at all.
most_labelled <- 40
most_panels <- 12

# Lines of margin for a panel whose axes have titles.
titled_margins <- c(3.2, 3.2, 1.8, 0.8)

line_inches <- function() graphics::par("cin")[2] * graphics::par("cex") * graphics::par("mex")

# The rows and columns that give `count` panels the most room in a figure of that `size`.
panel_grid <- function(count, size) {
  columns <- seq_len(count)
  rows <- ceiling(count / columns)
  best <- which.max(pmin(size[1] / columns / 1.1, size[2] / rows) * (count / (rows * columns))^0.5)
  c(rows[best], columns[best])
}

# Calls `draw(k, given)` for a panel per title, each with `margins` in lines. The panels divide one figure, so they
# take one place of the user's layout. A `main` for each panel replaces the titles, and any other the `heading`.
draw_panels <- function(titles, margins, given, draw, heading = NULL, grid = NULL) {
  count <- length(titles)
  force(margins)
  main <- if (is.language(given[["main"]])) as.expression(given[["main"]]) else given[["main"]]
  if (length(main) == count) titles <- main else heading <- main[1] %||% heading
  old <- graphics::par(c("cex", "mar", "mgp", "tcl"))
  on.exit(graphics::par(c(old, if (count > 1) list(new = FALSE))))
  graphics::par(mar = rep(0, 4), mgp = c(1.9, 0.6, 0), tcl = -0.3)
  graphics::plot.new()
  figure <- graphics::par("fin")
  top <- if (count > 1) draw_heading(heading, given) else 1
  grid <- grid %||% panel_grid(count, figure * c(1, top))
  grid[1] <- max(grid[1], ceiling(count / grid[2]))
  size <- figure * c(1, top) / rev(grid)
  if (count > 1) graphics::par(cex = min(old$cex, max(0.45, sqrt(min(size) / 4))))
  inches <- fitted_margins(margins * line_inches(), size)
  for (k in seq_len(count)) {
    graphics::par(mar = inches / line_inches(), new = TRUE)
    corner <- size * c((k - 1) %% grid[2], grid[1] - 1 - (k - 1) %/% grid[2])
    region <- rep(corner, each = 2) + c(inches[2], size[1] - inches[4], inches[1], size[2] - inches[3])
    if (count > 1) graphics::par(plt = region / rep(figure, each = 2))
    room <- size[1] - abs(inches[2] - inches[4])
    draw(k, utils::modifyList(given, list(main = titles[k], cex.main = title_size(titles[k], room, given))))
  }
}

# No margin takes over 45% of a panel's side, and no two over 75%.
fitted_margins <- function(inches, size) {
  sides <- rep(rev(size), 2)
  inches <- pmin(inches, 0.45 * sides)
  inches * pmin(1, 0.75 * sides / (inches + inches[c(3, 4, 1, 2)]))
}

title_size <- function(title, room, given) {
  given[["cex.main"]] %||% min(graphics::par("cex.main"), 0.95 * room / graphics::strwidth(title, "inches", font = 2))
}

# Returns the share of the figure's height that is left below it.
draw_heading <- function(heading, given) {
  if (is.null(heading) || identical(heading, "")) {
    return(1)
  }
  figure <- graphics::par("fin")
  share <- min(1.8 * line_inches() / figure[2], 0.2)
  graphics::text(
    0.5, graphics::grconvertY(1 - 0.6 * share, "nfc"), heading,
    font = 2, cex = title_size(heading, figure[1], given), col = given[["col.main"]] %||% graphics::par("col.main")
  )
  1 - share
}

# Lines of margin that horizontal text needs, up to a third of the figure.
label_margin <- function(text, side) {
  inches <- max(graphics::strwidth(text, "inches", cex = 0.8), 0)
  min(inches, graphics::par("fin")[side] / 3) / line_inches() + 1.5
}

# Text cut to so many `inches`. It loses its middle, because names often differ only at one end.
shortened <- function(text, inches) {
  text <- as.character(text)
  share <- inches / graphics::strwidth(text, "inches", cex = 0.8)
  letters <- nchar(text, allowNA = TRUE)
  half <- pmax(floor((letters * share - 1.5) / 2), 1)
  long <- which(share < 1 & letters > 5)
  ending <- substring(text[long], (letters - half + 1)[long])
  replace(text, long, paste0(substr(text[long], 1, half[long]), "..", ending))
}

# Evenly spaced labels for `count` rows or columns.
axis_labels <- function(names, count, most = most_labelled) {
  at <- if (count <= most) seq_len(count) else unique(pmin(pmax(pretty(c(1, count), 8), 1), count))
  text <- names[at] %||% character(length(at))
  list(at = at, text = ifelse(text %in% "", number_text(at), text))
}

no_labels <- list(at = 1, text = "")

# Each number on its own, to so many digits or to the unit.
number_text <- function(values, digits = 3) vapply(values, format, "", digits = digits, big.mark = ",", scientific = 2)

# An axis in place of the plot's own, unless the user chose that or none.
own_axis <- function(side, defaults, given) {
  if (is.null(given[[c("yaxt", "xaxt")[side %% 2 + 1]]]) && !isFALSE(given[["axes"]])) {
    draw_given(graphics::axis, c(side = side, defaults), among(given, c("las", "cex.axis", "col.axis", "font.axis")))
  }
}

# The names of rows or columns, without ticks: across the axis and cut to the margin, or else along it.
name_axis <- function(side, labels, given, across = TRUE) {
  titled <- any(nzchar(as.character(given[[c("ylab", "xlab")[side %% 2 + 1]]])))
  room <- graphics::par("mai")[side] - (0.6 + titled) * line_inches()
  text <- if (across) shortened(labels$text, room) else labels$text
  own_axis(side, list(
    at = labels$at, labels = text, las = 2 * across, cex.axis = 0.8, tick = FALSE, line = -0.3, gap.axis = 0.25
  ), given)
}

# As draw_given(), with the axes' titles at the outer edge of the margins, clear of the names.
draw_named <- function(draw, defaults, given) {
  titles <- utils::modifyList(among(defaults, c("xlab", "ylab")), among(given, c("xlab", "ylab")))
  result <- draw_given(draw, defaults, utils::modifyList(given, list(xlab = "", ylab = "")))
  for (name in if (!isFALSE(given[["ann"]])) names(titles)) {
    line <- graphics::par("mar")[match(name, c("xlab", "ylab"))] - 1.2
    draw_given(graphics::title, c(titles[name], line = line), among(given, c("cex.lab", "col.lab", "font.lab")))
  }
  result
}

# Ticks at whole numbers only.
whole_number_axis <- function(values, ...) {
  ticks <- if (length(values) <= 12) values else graphics::axTicks(1)
  own_axis(1, list(at = ticks[ticks == round(ticks)]), list(...))
}

# A log scale where the values span more than a factor of 10.
scale_for <- function(values, axis) {
  if (min(values, na.rm = TRUE) > 0 && diff(log10(range(values, na.rm = TRUE))) > 1) axis else ""
}

# The height that a legend of so many `lines` needs above the data, as a share of the data's.
legend_room <- function(lines) {
  share <- min(0.85 * (lines + 0.5) * line_inches() / graphics::par("pin")[2], 0.5)
  share / (1 - share)
}

# Limits for `values` with that room.
with_legend_room <- function(values, lines, log = "") {
  limits <- range(values, finite = TRUE)
  room <- legend_room(lines)
  c(limits[1], if (log == "") limits[2] + room * diff(limits) else limits[2] * (limits[2] / limits[1])^room)
}

# A legend along the top of the plot, made small enough to fit. `style` has the keys' col, pch and so on.
top_legend <- function(text, style) {
  draw <- function(...) {
    do.call(graphics::legend, c(list("top", legend = text, horiz = TRUE, bty = "n", x.intersp = 0.5, ...), style))
  }
  text <- paste0(shortened(text, 1.5), "  ")
  draw(cex = 0.85 * min(1, diff(graphics::par("usr")[1:2]) / draw(cex = 0.85, plot = FALSE)$rect$w))
}

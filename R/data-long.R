#' Long data as matrices
#'
#' Turns a data frame with one row per visit into the responses `Y` and covariates `A` that the fitters take.
#' [nmfre()] also takes the two formulas directly.
#'
#' @param formula A formula `response ~ time | subject`. Each distinct time gets a row, so round times that vary
#'   around a schedule, as in `weight ~ round(day / 7) | id`. Times and subjects are sorted, or keep a factor's order.
#' @param data A data frame with at most one row per subject and time.
#' @param covariates A one-sided formula of the subjects' covariates, coded as by [lm()], so with an intercept
#'   unless you remove it. They must not vary within a subject, and need be given at only one of its visits.
#' @return A list of `Y` (times x subjects, NA where a visit was missed), `A` (covariates x subjects) and the `times`.
#' @examples
#' chicks <- nmfkc.long(weight ~ Time | Chick, ChickWeight, ~Diet)
#' chicks$Y[, 1:4]
#' chicks$A[, 1:4]
#' nmfkc.signed(chicks$Y, chicks$A, rank = 2)
#' @export
nmfkc.long <- function(formula, data, covariates = ~1) {
  long <- read_long(check_present(formula), check_present(data), covariates)
  list(Y = long$Y, A = long$A, times = long$layout$times)
}

# The expressions of the `time` and the `subject`.
visit_terms <- function(formula) {
  right <- if (inherits(formula, "formula") && length(formula) == 3) operands(formula[[3]], c("+", "("))
  right <- Filter(function(term) !identical(term, 1), right)
  if (length(right) != 1 || !calls_any(right[[1]], "|") || calls_any(right[[1]][[2]], c("+", "*", "|"))) {
    abort("argument", "Long data need a formula {.code response ~ time | subject}; covariates have their own.")
  }
  list(time = right[[1]][[2]], subject = right[[1]][[3]])
}

# Each row's time or subject.
visit_labels <- function(term, data, env, arg) {
  values <- plain_numbers(in_formula(eval(term, data, env), arg))
  if (!is.atomic(values) || length(values) != nrow(data)) {
    abort("data", "{.code {deparse1(term)}} must have one value per row of {.arg {arg}}, not {describe(values)}.")
  }
  if (anyNA(values)) abort("data", "{.code {deparse1(term)}} is NA in row {which.max(is.na(values))} of {.arg {arg}}.")
  values
}

check_long_frame <- function(data, arg) {
  if (!is.data.frame(data) || nrow(data) == 0) stop_argument(data, arg, "a data frame with a row per visit")
}

# `Y`, `A`, each row's cell of Y, the subjects' `variables`, and the `layout` with which long_matrices() reads further
# data alike.
read_long <- function(formula, data, covariates) {
  terms <- visit_terms(formula)
  check_long_frame(data, "data")
  if (!inherits(covariates, "formula") || length(covariates) != 2) {
    stop_argument(covariates, "covariates", "a one-sided formula, such as ~ sex")
  }
  whole <- formula
  whole[[3]] <- covariates[[2]]
  read <- read_formula(whole, data, stats::na.pass, intercept = TRUE)
  if (nrow(read$Y) != 1 || !is.null(read$recipe$levels)) abort("data", "Long data must have one numeric response.")
  if (is.null(read$A)) abort("argument", "The covariates' formula has no term; write {.code ~ 1} for none.")
  environment(formula) <- bare_environment(formula, environment(formula), c(names(data), read$recipe$columns))
  times <- sort(unique(visit_labels(terms$time, data, environment(formula), "data")))
  layout <- list(formula = formula, recipe = read$recipe, times = times[!duplicated(as.character(times))])
  long <- spread_visits(layout, data, c(read$Y), read$A, "data")
  variables <- unclass(data)[intersect(read$recipe$columns, names(data))]
  c(long, list(layout = layout, variables = subject_variables(variables, (long$cells - 1) %/% nrow(long$Y) + 1)))
}

# Each subject's first value of the `variables` that are vectors.
subject_variables <- function(variables, subjects) {
  lapply(Filter(function(x) is.null(dim(x)), variables), function(x) {
    x[!is.na(x)][match(seq_len(max(subjects)), subjects[!is.na(x)])]
  })
}

# As read_long(), at the times of a `layout`. Data without the response have no visit yet.
long_matrices <- function(layout, data, arg) {
  check_long_frame(data, arg)
  recipe <- layout$recipe
  given <- any(all.vars(layout$formula[[2]]) %in% names(data))
  values <- if (given) c(recipe_responses(recipe, data, arg)) else rep(NA_real_, nrow(data))
  spread_visits(layout, data, values, recipe_inputs(recipe, data), arg)
}

# `values` and the columns of `inputs` follow the rows of `data`.
spread_visits <- function(layout, data, values, inputs, arg) {
  terms <- visit_terms(layout$formula)
  labels <- lapply(terms, visit_labels, data, environment(layout$formula), arg)
  subjects <- factor(labels$subject)
  times <- as.character(layout$times)
  rows <- match(as.character(labels$time), times)
  if (anyNA(rows)) {
    abort(
      "data", "{.arg {arg}} has a visit at {deparse1(terms$time)} = {labels$time[is.na(rows)][1]}, which is not",
      "among the fitted times: {times}."
    )
  }
  cells <- rows + length(times) * (as.integer(subjects) - 1)
  twice <- anyDuplicated(cells)
  if (twice > 0) {
    abort(
      "data", "Subject {.val {as.character(subjects[twice])}} has two visits at {deparse1(terms$time)} =",
      "{times[rows[twice]]}, in rows {match(cells[twice], cells)} and {twice} of {.arg {arg}}. Drop or average them."
    )
  }
  check_size(as.double(length(times)) * nlevels(subjects), "The table of visits", "Round the times.")
  Y <- matrix(NA_real_, length(times), nlevels(subjects), dimnames = list(times, levels(subjects)))
  Y[cells] <- values
  list(Y = Y, A = subject_covariates(inputs, subjects), cells = cells)
}

subject_covariates <- function(inputs, subjects) {
  A <- matrix(NA_real_, nrow(inputs), nlevels(subjects), dimnames = list(rownames(inputs), levels(subjects)))
  subjects <- as.integer(subjects)
  inputs <- unname(inputs)
  for (d in seq_len(nrow(A))) {
    known <- which(!is.na(inputs[d, ]))
    values <- inputs[d, known]
    A[d, subjects[known]] <- values
    # poly() gives equal inputs values that differ by rounding.
    varying <- subjects[known][which(abs(A[d, subjects[known]] - values) > 1e-10 * max(abs(values), 0))]
    if (length(varying) > 0) {
      abort(
        "data", "The covariate {.val {rownames(A)[d]}} varies within subject {.val {colnames(A)[varying[1]]}}.",
        "The model takes one value per subject, such as the first."
      )
    }
    if (anyNA(A[d, ])) {
      abort("data", "Subject {.val {colnames(A)[is.na(A[d, ])][1]}} has no value of {.val {rownames(A)[d]}}.")
    }
  }
  A
}

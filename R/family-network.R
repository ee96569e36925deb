#' Soft communities of a network
#'
#' Fits \eqn{Y \approx XCX'}{Y ~ XCX'} to a symmetric \eqn{Y}. A row of the non-negative \eqn{X} holds a
#' node's part in each group, and \eqn{C} the links between the groups. Sparse input stays sparse: time and
#' memory grow with the edges, not with the square of the nodes.
#'
#' `method` chooses the loss, which is summed over both triangles:
#' * `"KL"`, the default, treats edges as Poisson counts (Ball, Karrer and Newman 2011); its loss is the sum
#'   of `y * log(y / fit) - y + fit`. It finds groups
#'   of unequal size, also among hubs. `prior` adds so many edges of average weight to each node (by default
#'   a quarter of one), spread evenly over the groups, so that no pair is ruled out.
#' * `"weighted"` is the squared error with cell (i, j) weighed by \eqn{v_i v_j}, where
#'   \eqn{v_i = 2 \bar d / (d_i + \bar d)}{v_i = 2 mean(d) / (d_i + mean(d))} for the degrees \eqn{d}. It is
#'   the default for `type = "signed"`, and with `C.L1` or `X.L2.ortho`, which `"KL"` does not take.
#' * `"EU"` is the plain squared error, and the only method of `"mu"`. Choose it to approximate the values
#'   of `Y`, as of a similarity matrix. On a graph it spends its groups on hubs and heavy edges.
#'
#' `temper` fits `log(1 + Y / m)` in the place of `Y`, where `m` is the geometric mean of the edges. That is
#' rescaled to the sum of `Y`, so fitted values are on its scale. Edges of equal weight stay as they are.
#'
#' `"als"` tries several starts, and stops as for [nmfkc.signed()]. A `"signed"` fit is never worse than the `"tri"`
#' one; if its components cancel, the guard of [nmfkc.signed()] comes on. Under a squared error, `prior` is the strength
#' with which masked pairs of hubs are kept near the range of `Y`. `print()` reports either.
#'
#' `"mu"` runs the published multiplicative updates, and gives the numbers of the package \pkg{nmfkc}.
#' Its default start needs a dense copy of `Y`.
#'
#' @inheritParams nmfkc.signed
#' @param Y An N x N matrix, data frame, table or \pkg{Matrix} object, whose rows and columns are matched by
#'   name; an \pkg{igraph} graph (its `weight` and `name` attributes are used); or a data frame of edges,
#'   with their ends in its first two columns and an optional weight. Parallel edges add up, but a list
#'   that gives every edge in both directions counts each once. An asymmetric `Y` is averaged with its
#'   transpose, with a warning. An NA masks its cell and the mirror. Only `"signed"` under `"als"`
#'   takes negative values. For a bipartite or a directed graph, [nmfkc()] finds the groups of each side.
#' @param rank The number of groups Q, a whole number.
#' @param type `"tri"` for a non-negative C, `"bi"` for the identity, or `"signed"` for any signs. Choose
#'   `"bi"` for cohesive groups only: the others may also part hubs from their followers.
#' @param epsilon A non-negative number: the relative gain below which a fit stops. By default 1e-3 under
#'   `"KL"`, and otherwise 1e-4.
#' @param method `"KL"`, `"weighted"` or `"EU"`; `NULL` for the default. See Details.
#' @param temper `TRUE` to temper heavy edges; by default, unless the method is `"EU"`.
#' @param prior `"auto"` or one non-negative number, 0 for none. See Details.
#' @param diag.exclude `TRUE` to give the diagonal weight 0; by default, under `"als"` if `Y` has no loop.
#' @param Y.weights Non-negative weights: an N x N matrix, dense or sparse. NA is 0.
#' @param X.restriction `"colSums"` (the default), `"colSqSums"`, `"none"` or `"fixed"`; for `"bi"`, only
#'   `"none"` (the default) or `"fixed"`.
#' @param X.init As for [nmfkc.signed()], N x Q, without `"spa"`.
#' @param C.init For `"tri"`: a non-negative Q x Q start of C.
#' @param Cp.init,Cn.init For `"signed"`: non-negative Q x Q starts of the two parts of C. Give both.
#' @param C.L1 For `"tri"`: a non-negative number, times the sum of C.
#' @param nstart A whole number of whole fits. The least loss wins.
#'
#' @return A list of class `"nmfkc.net"`, with [methods][predict.nmfkc.net].
#' \item{X, C, Cp, Cn, B}{The factors; for `"signed"` the two parts of C; and CX'.}
#' \item{X.prob, X.cluster}{Each node's shares of its fitted edges, in proportion to `X[i, q]` times row q of
#'   `abs(C) %*% colSums(X)`, and the group with the largest. An isolated node has shares of 0 and group NA.
#'   One that no group serves follows the nearest node that has a group, or else gets the groups' shares of
#'   all edges. Under `"EU"` the shares are those of the row of X, and a row of zeros has group NA.}
#' \item{modularity, n.isolated}{The modularity of those groups in `Y` (NA if it has negative values), and
#'   the number of nodes without an edge.}
#' \item{method, temper, objfunc}{The method; `m`, or 0 if no edge was tempered; and the method's loss.}
#' \item{XB, Y1hat}{The fitted values, or `NULL` beyond 1e7 cells.}
#' \item{sigma, mae}{The weighted root mean square and mean absolute residual. `mae` is NA for a fit
#'   with negative values and more than 10,000 nodes.}
#' \item{dims, type, diag.exclude}{N, the type, and `TRUE` if the diagonal was excluded.}
#' \item{...}{`objfunc.iter`, the three R-squared values, `iter`, `converged` and the other
#'   fields that describe the run are as for [nmfkc.signed()].}
#' @seealso [nmfkc.net.ecv()] to choose the number of groups, [nmfkc.net.DOT()] to draw them.
#' @examples
#' # Two groups of ten nodes, with few edges between them.
#' set.seed(1)
#' group <- rep(1:2, each = 10)
#' Y <- matrix(runif(400) < ifelse(outer(group, group, "=="), 0.7, 0.1), 20) * upper.tri(diag(20))
#' fit <- nmfkc.net(Y + t(Y), rank = 2)
#' table(fit$X.cluster, group)
#' summary(fit)
#' @export
nmfkc.net <- function(Y, rank = 2, type = c("tri", "bi", "signed"), epsilon = NULL, maxit = 5000,
                      verbose = FALSE, ..., solver = getOption("fastnmfkc.solver", "als"),
                      method = NULL, temper = NULL, guard = "auto", prior = "auto", diag.exclude = NULL,
                      Y.weights = NULL, X.restriction = NULL, X.init = NULL, C.init = NULL, Cp.init = NULL,
                      Cn.init = NULL, X.L2.ortho = 0, C.L1 = 0, nstart = 1, seed = 123, prefix = "Basis",
                      cores = getOption("mc.cores", 2L), parallel = "threads") {
  started <- elapsed()
  call <- match.call()
  options <- complete_options(c(mget(named_options(call, nmfkc.net)), list(...)), nmfkc.net)
  options <- network_options(options, type)
  network <- as_network(check_present(Y), options)
  rank <- check_count((if (missing(rank)) implied_rank(network, options)) %||% rank, "rank")
  fit <- fit_model(network_problem(network, rank, options), rank, call, "nmfkc.net", started)
  if (options$verbose) message(model_text(fit), ": ", convergence_text(fit, 3))
  fit
}

# What each type lets C be, and the options that only it takes.
network_signs <- c(tri = "nonnegative", bi = "identity", signed = "any")
type_options <- list(tri = c("C.L1", "C.init"), bi = character(), signed = c("Cp.init", "Cn.init"))

network_options <- function(options, type) {
  type <- options$type <- check_choice(type, "type", names(network_signs))
  allowed <- if (type == "bi") c("none", "fixed") else setdiff(restrictions, "totalSum")
  options$X.restriction <- options$X.restriction %||% allowed[1]
  if (!options$X.restriction %in% allowed) {
    abort(
      "argument", "{.arg X.restriction} must be one of {.val {allowed}} for {.code type = \"{type}\"}.",
      if (type == "bi") "With C fixed, X has to carry the scale of {.arg Y}."
    )
  }
  if (identical(options$X.init, "spa")) abort("argument", "{.code X.init = \"spa\"} does not apply to networks.")
  used <- Filter(function(name) !is.null(options[[name]]) && !identical(options[[name]], 0), unlist(type_options))
  misplaced <- setdiff(used, type_options[[type]])
  if (length(misplaced) > 0) abort("argument", "{.arg {misplaced}} cannot be used with {.code type = \"{type}\"}.")
  if (type == "signed" && length(used) == 1) abort("argument", "Give both {.arg Cp.init} and {.arg Cn.init}.")
  with_network_method(options)
}

# The `method` and the defaults that follow from it. C takes it as a `loss`, which may be `by.degree`.
with_network_method <- function(options) {
  squared <- c(
    "`type = \"signed\"`" = options$type == "signed", "`C.L1`" = options$C.L1 > 0,
    "`X.L2.ortho`" = options$X.L2.ortho > 0
  )
  published <- options$solver == "mu"
  method <- options$method <- options$method %||% if (published) "EU" else if (any(squared)) "weighted" else "KL"
  options$temper <- check_flag(options$temper %||% (method != "EU"), "temper")
  if (published && (method != "EU" || options$temper)) {
    abort("argument", "{.code solver = \"mu\"} takes only {.code method = \"EU\"}, without {.arg temper}.")
  }
  if (method == "KL" && any(squared)) {
    abort("argument", "{names(which(squared))[1]} needs {.arg method} {.val weighted} or {.val EU}, not {.val KL}.")
  }
  # The steps of EM below this gain hardly move a node to another group.
  options$epsilon <- options$epsilon %||% if (method == "KL") 1e-3 else 1e-4
  if (published) options$diag.exclude <- options$diag.exclude %||% FALSE
  options[c("loss", "by.degree")] <- list(if (method == "KL") "KL" else "EU", method == "weighted")
  options
}

network_problem <- function(network, ranks, options, holds = "cells") {
  Q <- as.double(max(ranks))
  N <- nrow(network$Y)
  check_size((10 + 2 * options$nstart) * Q * (N + Q) + 4000 * options$nstart, "This fit", "Use a lower `rank`.")
  reads_data <- is.character(options$X.init) && !options$X.init %in% c("spectral", "runif")
  starts <- function(resample, options) {
    Y <- if (reads_data) visible_adjacency(network, resample) else network$Y
    function(rank) {
      lapply(seq_len(options$nstart), function(k) network_start(Y, rank, options, start_seed(options, k), k))
    }
  }
  c(new_problem("network", network, options, network_signs[[options$type]], starts, holds), finish = finish_network)
}

network_start <- function(Y, rank, options, seed, k) {
  multiplicative <- options$solver == "mu"
  if (!multiplicative && k > 1 && options$X.restriction != "fixed") {
    return(random_restart(nrow(Y), rank, seed))
  }
  links <- given_links(options, rank) %||% if (multiplicative) with_seed(seed + 1, draw_links(rank, options$type))
  X <- if (!identical(options$X.init, "spectral")) with_seed(seed, cold_basis(Y, rank, options, NULL))
  new_start(X, links[["C"]], links$Cp, links$Cn)
}

given_links <- function(options, rank) {
  given <- Filter(Negate(is.null), options[c("C.init", "Cp.init", "Cn.init")])
  for (arg in names(given)) {
    check_shape(given[[arg]], arg, rank, rank, "`rank` by `rank`")
    check_values(given[[arg]], arg, non.negative = TRUE)
  }
  links <- lapply(unname(given), function(M) (M + t(M)) / 2)
  switch(length(links),
    list(C = links[[1]]),
    list(C = links[[1]] - links[[2]], Cp = links[[1]], Cn = links[[2]])
  )
}

draw_links <- function(rank, type) {
  symmetric <- function(values) (matrix(values, rank) + matrix(values, rank, byrow = TRUE)) / 2
  if (type == "tri") {
    list(C = symmetric(0.1 * abs(stats::rnorm(rank^2))))
  } else if (type == "signed") {
    C <- symmetric(stats::runif(rank^2, -1, 1))
    diag(C) <- abs(diag(C)) + 0.001
    list(Cp = pmax(C, 0), Cn = pmax(-C, 0))
  }
}

finish_network <- function(fit, run, sums, problem) {
  type <- problem$options$type
  signed <- type == "signed"
  fit <- c(fit, list(
    Cp = if (signed) run$Cp %||% pmax(run$C, 0), Cn = if (signed) run$Cn %||% pmax(-run$C, 0), Y1hat = fit$XB,
    dims = c(N = nrow(fit$X)), type = type, temper = run$temper, n.isolated = as.integer(run$isolated),
    modularity = if (is.nan(run$modularity)) NA_real_ else run$modularity,
    mae = sums$weighted.abs.r / sums$weight, sigma = sqrt(sums$weighted.r2 / sums$weight)
  ))
  fit <- c(fit, network_groups(fit, run$source))
  if (fit$method == "weighted" || fit$temper > 0) {
    if (!is.null(fit$restarts)) fit$restarts$objfunc <- fit$restarts$objfunc - fit$objfunc + run$loss
    fit$objfunc <- run$loss
  }
  if (problem$samples$diag.exclude) fit$diag.exclude <- TRUE
  classed(fit, c(paste0("nmfkc.net.", type), "nmfkc.net", "nmfkc", "nmf"))
}

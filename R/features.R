#' Random Fourier features
#'
#' Builds covariates \eqn{Z = \sqrt{2/D} \cos(\omega U + b)}{Z = sqrt(2 / D) cos(omega U + b)} whose
#' inner products approximate the Gaussian kernel \eqn{\exp(-\beta |u - v|^2)}{exp(-beta |u - v|^2)}.
#' Standardise inputs that are on different scales first.
#'
#' @param U Inputs: a p x N numeric matrix or data frame with samples in columns. A vector is one
#'   row. NA is allowed only with `pars`, and gives NA features.
#' @param beta A positive number. By default, one over the median squared distance between distinct
#'   samples, among at most 256 spread through `U`.
#' @param D A whole number of features.
#' @param seed A whole number, or `NULL` to draw from the caller's random stream.
#' @param ... Must be empty.
#' @param pars The `pars` list of an earlier call, to map new samples in the same way. It overrides
#'   `beta`, `D` and `seed`. If both sets of inputs have row names, they are matched by name.
#' @param cores A whole number of threads.
#' @return A list of `Z` (D x N) and `pars`: `omega` (D x p), `b`, `D`, `beta` and, if `U` has row
#'   names, `input.names`.
#' @references Rahimi, A. and Recht, B. (2007). Random features for large-scale kernel machines.
#'   *Advances in Neural Information Processing Systems*, 20.
#' @examples
#' U <- t(scale(iris[1:4]))
#' train <- nmfkc.signed.rff(U[, 1:100], D = 50, seed = 1)
#' test <- nmfkc.signed.rff(U[, 101:150], pars = train$pars)
#' dim(test$Z)
#' @export
nmfkc.signed.rff <- function(U, beta = NULL, D = ceiling(ncol(U) / 2), seed = NULL, ...,
                             pars = NULL, cores = getOption("mc.cores", 2L)) {
  check_dots_empty()
  if (is.null(pars)) {
    U <- as_inputs(U, "U")
    D <- check_count(D, "D")
    check_feature_size(D, U)
    pars <- draw_cosine_map(U, beta, D, seed)
    map <- pars
  } else {
    map <- check_feature_map(pars)
    U <- map_inputs(U, "U", map)
    if (length(U) > 0) check_values(U, "U", allow.na = TRUE)
    check_feature_size(nrow(map$omega), U)
  }
  Z <- .Call(ffi_features, list(map = map, U = U), runtime(cores))
  dimnames(Z) <- matrix_names(NULL, colnames(U))
  list(Z = Z, pars = pars)
}

check_feature_size <- function(D, U) {
  check_size(as.double(D) * sum(dim(U)), "The features", "Lower `D`; a few hundred often suffice.")
}

draw_cosine_map <- function(U, beta, D, seed) {
  beta <- check_positive(beta %||% median_bandwidth(U), "beta")
  pars <- with_seed(if (!is.null(seed)) check_seed(seed), list(
    omega = matrix(stats::rnorm(D * nrow(U), sd = sqrt(2 * beta)), D),
    b = stats::runif(D, 0, 2 * pi), D = D, beta = beta
  ))
  pars$input.names <- rownames(U)
  pars
}

median_bandwidth <- function(U, most = 256) {
  # Golden-ratio steps spread the picks without falling in step with periodic data.
  N <- ncol(U)
  picks <- if (N > most) ceiling(N * (seq_len(most) * (sqrt(5) - 1) / 2) %% 1) else seq_len(N)
  picked <- U[, picks, drop = FALSE]
  if (all(picked == picked[, 1])) {
    picked <- U[, c(picks[1], utils::head(which(colSums(U != picked[, 1]) > 0), most)), drop = FALSE]
  }
  distances <- stats::dist(t(picked))
  if (!any(distances > 0)) {
    abort("data", "{.arg U} has no two distinct samples to take a bandwidth from; give {.arg beta}.")
  }
  1 / stats::median(distances[distances > 0])^2
}

is_finite_double <- function(x) is.double(x) && length(x) > 0 && all(is.finite(x))

is_cosine_map <- function(pars) {
  is_finite_double(pars[["omega"]]) && is_finite_double(pars[["b"]]) && identical(length(pars$b), nrow(pars$omega))
}

# `pars` as C takes it, checked to make `count` features if that is given.
check_feature_map <- function(pars, count = NULL) {
  if (!is.list(pars) || !is_cosine_map(pars)) {
    stop_argument(pars, "pars", "the `pars` element of a result of nmfkc.signed.rff()")
  }
  if (!is.null(count) && nrow(pars$omega) != count) {
    abort("argument", "{.arg pars} makes {nrow(pars$omega)} feature{?s}, but the model has {count} covariate{?s}.")
  }
  pars
}

map_inputs <- function(U, arg, map) as_new_samples(U, arg, ncol(map$omega), map$input.names)

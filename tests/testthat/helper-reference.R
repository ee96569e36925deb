# The models and the multiplicative updates in plain R, written from their equations.

plus <- function(M) pmax(M, 0)
minus <- function(M) pmax(-M, 0)
off_diagonal <- function(M) M - diag(diag(M), nrow(M))

no_penalties <- list(X.L2.ortho = 0, X.L2.smooth = 0, C.L1 = 0, C.L2 = 0, ridge = 0)

basis_scales <- function(X, restriction) {
  switch(restriction,
    colSums = colSums(X),
    colSqSums = sqrt(colSums(X^2)),
    totalSum = rep(sum(X), ncol(X)),
    rep(1, ncol(X))
  )
}

# `size` is the sum that C.L1 multiplies.
reference_objective <- function(Y, A, X, C, penalties = list(), W = 1, size = sum(abs(C))) {
  p <- utils::modifyList(no_penalties, penalties)
  varying <- apply(A, 1, function(a) any(a != a[1]))
  sum(W * (Y - X %*% C %*% A)^2) + p$C.L1 * size + p$C.L2 * sum(C^2) +
    p$ridge * sum((X %*% C)[, varying]^2) + p$X.L2.smooth / 2 * sum(diff(X)^2) +
    p$X.L2.ortho / 2 * sum(off_diagonal(crossprod(X))^2)
}

basis_ratio <- function(X, above, below, p, offset = 1e-16) {
  neighbours <- abs(outer(seq_len(nrow(X)), seq_len(nrow(X)), "-")) == 1
  (above + p$X.L2.smooth * neighbours %*% X) /
    (below + p$X.L2.ortho * X %*% off_diagonal(crossprod(X)) +
      p$X.L2.smooth * rowSums(neighbours) * X + offset)
}

normalised <- function(f, restriction) {
  scales <- basis_scales(f$X, restriction)
  list(X = t(t(f$X) / scales), Cp = f$Cp * scales, Cn = f$Cn * scales)
}

# One step from the factors `f`; with weights `W`, in the weighted form.
reference_signed_step <- function(Y, A, f, p, restriction, power, W = NULL) {
  X <- f$X
  S <- tcrossprod(A)
  project <- function(M) crossprod(X, (if (is.null(W)) M else W * M)) %*% t(A)
  terms <- function(Cp, Cn) {
    if (is.null(W)) {
      up <- crossprod(X) %*% (Cp %*% minus(S) + Cn %*% plus(S))
      down <- crossprod(X) %*% (Cp %*% plus(S) + Cn %*% minus(S))
    } else {
      up <- minus(project(X %*% Cp %*% A)) + plus(project(X %*% Cn %*% A))
      down <- plus(project(X %*% Cp %*% A)) + minus(project(X %*% Cn %*% A))
    }
    list(up = plus(project(Y)) + up + p$C.L2 * Cn, down = minus(project(Y)) + down + p$C.L2 * Cp)
  }
  first <- terms(f$Cp, f$Cn)
  Cp <- f$Cp * (first$up / (first$down + p$C.L1 / 2 + 1e-16))^power
  second <- terms(Cp, f$Cn)
  Cn <- f$Cn * (second$down / (second$up + p$C.L1 / 2 + 1e-16))^power
  B <- (Cp - Cn) %*% A
  ratio <- if (is.null(W)) {
    M <- tcrossprod(B)
    basis_ratio(X, plus(Y %*% t(B)) + X %*% minus(M), minus(Y %*% t(B)) + X %*% plus(M), p)
  } else {
    e <- (W * Y) %*% t(B)
    g <- (W * X %*% B) %*% t(B)
    basis_ratio(X, plus(e) + minus(g), minus(e) + plus(g), p)
  }
  normalised(list(X = if (restriction == "fixed") X else X * ratio^power, Cp = Cp, Cn = Cn), restriction)
}

# The factors and objective after each of `steps` steps.
reference_signed_mu <- function(Y, A, f, steps, penalties = list(), restriction = "colSums",
                                power = 1, W = NULL) {
  p <- utils::modifyList(no_penalties, penalties)
  value <- function(f) {
    reference_objective(Y, A, f$X, f$Cp - f$Cn, p, if (is.null(W)) 1 else W, sum(f$Cp + f$Cn))
  }
  f <- normalised(f, restriction)
  iterates <- list()
  for (step in seq_len(steps)) {
    for (exponent in if (is.null(W)) power else 3^-(1:9)) {
      trial <- reference_signed_step(Y, A, f, p, restriction, exponent, W)
      if (value(trial) <= value(f)) break
    }
    if (!is.null(W) && value(trial) > value(f)) break
    f <- trial
    iterates[[step]] <- c(f, objective = value(f))
  }
  iterates
}

reference_nonnegative_mu <- function(Y, A, X, steps) {
  X <- t(t(X) / colSums(X))
  C <- matrix(1, ncol(X), nrow(A))
  for (step in seq_len(steps)) {
    B <- C %*% A
    fit <- X %*% B
    X <- X * Y %*% t(B) / (fit %*% t(B) + 1e-10)
    X <- t(t(X) / colSums(X))
    C <- C * t(X) %*% Y %*% t(A) / (t(X) %*% fit %*% t(A) + 1e-10)
  }
  list(X = X, C = C)
}

# The least objective that a general-purpose optimiser finds from a fit: no lower, at an optimum.
polished_objective <- function(Y, A, fit, penalties, W = 1) {
  cells <- seq_along(fit$X)
  parts <- length(fit$X) + seq_along(fit$C)
  value <- function(theta) {
    X <- matrix(theta[cells], nrow(fit$X)) + 1e-300
    size <- theta[-cells]
    C <- matrix(theta[parts] - theta[-c(cells, parts)], nrow(fit$C))
    reference_objective(Y, A, t(t(X) / basis_scales(X, fit$X.restriction)), C, penalties, W, sum(size))
  }
  start <- c(fit$X, plus(fit$C), minus(fit$C))
  stats::optim(start, value, method = "L-BFGS-B", lower = 0, control = list(maxit = 40))$value
}

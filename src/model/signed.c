#include "model/signed.h"

#include "linalg/product.h"
#include "model/nonnegative_mu.h"
#include "model/penalty.h"
#include "model/signed_als.h"
#include "model/signed_mu.h"

#include <math.h>

// An unpenalised non-negative fit on the two signs of A: its coefficients are Cp beside Cn.
static void start_warm(Exec *ex, const Regression *shared, SplitFactors f) {
  Settings settings = *shared->settings;
  settings.penalty = (Penalty){0};
  const int D = f.Vp.rows;
  const Mat V = mat_new(ex, 2 * D, f.X.cols);
  mat_fill(V, 1);
  nonnegative_mu(ex, &shared->split, &settings, f.X, V);
  mat_copy(f.Vp, mat_rows(V, 0, D));
  mat_copy(f.Vn, mat_rows(V, D, D));
}

static Fit multiplicative_fit(Exec *ex, const RankedRegression *problem, const Start *start) {
  const Settings *settings = problem->shared->settings;
  const int D = problem->loss.G.cols, Q = problem->rank;
  const SplitFactors f = {mat_clone(ex, start->X), mat_new(ex, D, Q), mat_new(ex, D, Q)};
  if (starts_warm(start)) {
    start_warm(ex, problem->shared, f);
  } else if (start->C.v) {
    ex->kernels->split_signs((ptrdiff_t)D * Q, 1, mat_clone(ex, mat_t(start->C)).v, f.Vp.v, f.Vn.v);
  } else {
    mat_copy(f.Vp, mat_t(start->Cp));
    mat_copy(f.Vn, mat_t(start->Cn));
    if (start->weighted) signed_mu_rescale(ex, &problem->loss, f);
  }
  const bool damped = start->weighted || loss_varies_by_row(&problem->loss);
  Fit fit = {f.X, .trace = signed_mu(ex, &problem->loss, settings, damped, f)};
  fit.objective = fit.trace.objective[fit.trace.iterations - 1];
  fit.Cp = mat_clone(ex, mat_t(f.Vp));
  fit.Cn = mat_clone(ex, mat_t(f.Vn));
  fit.C = mat_clone(ex, fit.Cp);
  mat_add(ex, fit.C, -1, fit.Cn);
  return fit;
}

static double ridge_term(Exec *ex, const Loss *loss, const Fit *fit) {
  if (!loss->ridge) return 0;
  const Mat KC = mat_product(ex, mat_product(ex, mat_t(fit->X), fit->X), fit->C);
  double term = 0;
  for (int d = 0; d < KC.cols; d++)
    term += loss->ridge[d] * mat_dot(ex, mat_cols(KC, d, 1), mat_cols(fit->C, d, 1));
  return term;
}

Fit signed_fit(Exec *ex, const RankedRegression *problem, const Start *start) {
  const Regression *shared = problem->shared;
  const Penalty *penalty = &shared->settings->penalty;
  Fit fit = shared->settings->solver == SOLVER_MU ? multiplicative_fit(ex, problem, start)
                                                  : signed_als(ex, problem, start);
  fit.ridge = problem->whitened.ridge;
  fit.loss = fit.objective - ridge_term(ex, &problem->loss, &fit) -
             penalty_of_split(ex, penalty, fit.X, fit.Cp.v ? fit.Cp : fit.C, fit.Cn);
  fit.bound =
      loss_varies_by_row(&problem->loss) ? NAN : whitened_bound(&shared->plain, problem->rank);
  fit.gap = NAN;
  if (!start->weighted && !isnan(fit.bound) && !penalises_basis(penalty) &&
      !penalises_coefficients(penalty)) {
    // An exact fit has a bound of 0, which the floor keeps from being divided by.
    const double bound = whitened_bound(&problem->whitened, problem->rank);
    const double excess = positive_part(fit.objective - bound);
    fit.gap = excess > 0 ? excess / fmax(bound, 1e-9 * problem->loss.total) : 0;
  }
  return fit;
}

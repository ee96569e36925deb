#include "model/signed.h"

#include "model/nonnegative_mu.h"
#include "model/penalty.h"
#include "model/regression_als.h"
#include "model/signed_mu.h"

#include <math.h>

// An unpenalised non-negative fit on the two signs of A: its coefficients are Cp beside Cn.
static void start_warm(Exec *ex, const Regression *shared, SplitFactors f) {
  Settings settings = *shared->settings;
  settings.penalty = (Penalty){0};
  const int D = f.Vp.rows;
  const Mat V = mat_new(ex, 2 * D, f.X.cols);
  mat_fill(V, 1);
  const Loss loss = loss_of_moments(&shared->split);
  nonnegative_mu(ex, &loss, &settings, f.X, V);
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

Fit signed_fit(Exec *ex, const RankedRegression *problem, const Start *start) {
  const Regression *shared = problem->shared;
  const Penalty *penalty = &shared->settings->penalty;
  Fit fit = shared->settings->solver == SOLVER_MU ? multiplicative_fit(ex, problem, start)
                                                  : regression_als(ex, problem, start);
  regression_complete(ex, problem, &fit);
  if (!loss_varies_by_row(&problem->loss))
    fit.bound = whitened_bound(&shared->plain, problem->rank);
  if (!start->weighted && !isnan(fit.bound) && !penalises_basis(penalty) &&
      !penalises_coefficients(penalty)) {
    // An exact fit has a bound of 0, which the floor keeps from being divided by.
    const double bound = whitened_bound(&problem->whitened, problem->rank);
    const double excess = positive_part(fit.objective - bound);
    fit.gap = excess > 0 ? excess / fmax(bound, 1e-9 * problem->loss.total) : 0;
  }
  return fit;
}

#include "model/nonnegative.h"

#include "linalg/product.h"
#include "model/nonnegative_mu.h"
#include "model/penalty.h"
#include "model/regression_als.h"

Mat nonnegative_start(Exec *ex, const Start *start, int D) {
  if (start->C.v) return mat_clone(ex, mat_t(start->C));
  const Mat V = mat_new(ex, D, start->X.cols);
  mat_fill(V, 1);
  return V;
}

static Fit multiplicative_fit(Exec *ex, const RankedRegression *problem, const Start *start) {
  const Loss *loss = &problem->loss;
  const Mat X = mat_clone(ex, start->X), V = nonnegative_start(ex, start, loss->G.cols);
  Fit fit = {X, .trace = nonnegative_mu(ex, loss, problem->shared->settings, X, V)};
  fit.C = mat_clone(ex, mat_t(V));
  const Mat image = mat_new(ex, V.rows, V.cols);
  loss_apply(ex, loss, X, V, image);
  fit.objective = loss->total - 2 * mat_dot(ex, X, loss_times(ex, loss, V)) + mat_dot(ex, V, image) +
                  penalty_of_split(ex, &problem->shared->settings->penalty, X, V, (Mat){0});
  return fit;
}

Fit nonnegative_fit(Exec *ex, const RankedRegression *problem, const Start *start) {
  Fit fit = problem->shared->settings->solver == SOLVER_MU ? multiplicative_fit(ex, problem, start)
                                                           : regression_als(ex, problem, start);
  regression_complete(ex, problem, &fit);
  return fit;
}

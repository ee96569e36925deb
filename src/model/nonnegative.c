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
  fit.objective = loss->total - 2 * mat_dot(ex, X, loss_times(ex, loss, V)) +
                  mat_dot(ex, V, image) +
                  penalty_of_split(ex, &problem->shared->settings->penalty, X, V, (Mat){0});
  return fit;
}

// Equal covariates share their coefficient evenly, which is the least norm among equal fits.
static void share_among_repeats(Exec *ex, Mat S, Mat C) {
  int *first = exec_alloc(ex, (size_t)C.cols, sizeof(int));
  double *count = vec_zeros(ex, C.cols);
  for (int d = 0; d < C.cols; d++) {
    int e = 0;
    while (e < d && (AT(S, e, d) != AT(S, d, d) || AT(S, e, e) != AT(S, d, d))) e++;
    first[d] = e < d ? first[e] : d;
    count[first[d]]++;
    if (e < d) mat_add(ex, mat_cols(C, first[d], 1), 1, mat_cols(C, d, 1));
  }
  for (int d = C.cols - 1; d >= 0; d--)
    ex->kernels->shift_scale(C.rows, 1 / count[first[d]], mat_col(C, first[d]), NULL,
                             mat_col(C, d));
}

Fit nonnegative_fit(Exec *ex, const RankedRegression *problem, const Start *start) {
  Fit fit = problem->shared->settings->solver == SOLVER_MU ? multiplicative_fit(ex, problem, start)
                                                           : regression_als(ex, problem, start);
  regression_complete(ex, problem, &fit);
  if (problem->shared->settings->solver == SOLVER_ALS)
    share_among_repeats(ex, problem->loss.S, fit.C);
  return fit;
}

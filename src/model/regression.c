#include "model/regression.h"

#include "model/penalty.h"
#include "model/ridge.h"

Coding regression_coding(const Settings *settings, bool warm) {
  if (settings->solver == SOLVER_MU) return warm ? CODING_SPLIT : CODING_RAW;
  return penalises_coefficients(&settings->penalty) ? CODING_RAW : CODING_CENTRED;
}

static double *ridges_by_rank(Exec *ex, const Regression *r, int max_rank) {
  const Settings *settings = r->settings;
  if (settings->ridge < 0 && ridge_may_help(settings->covariates, r->moments.count))
    return ridge_choose(ex, &r->plain, &r->filled, max_rank);
  const Mat ridges = mat_new(ex, max_rank, 1);
  mat_fill(ridges, positive_part(settings->ridge));
  return ridges.v;
}

const Regression *regression_new(Exec *ex, Samples samples, const Moments *known,
                                 const Settings *settings, Coding coding, int max_rank) {
  Regression *r = exec_zeros(ex, 1, sizeof(Regression));
  r->settings = settings;
  r->samples = samples_simplify(ex, samples);
  double *row_scale = r->samples.W.v ? vec_new(ex, samples.Y.rows) : NULL;
  r->filled = row_scale ? samples_fill(ex, &r->samples, row_scale) : r->samples;
  r->moments = known ? *known : moments_of(ex, &r->filled, coding);
  if (coding == CODING_SPLIT) {
    r->split = r->moments;
    r->moments = moments_join_signs(ex, &r->split);
  }
  r->plain = whitened_new(ex, &r->moments, 0, max_rank);
  r->ridges = ridges_by_rank(ex, r, max_rank);
  bool exact = false;
  for (int q = 0; q < max_rank; q++) exact |= r->ridges[q] == 0;
  if (exact && !row_scale && settings->solver == SOLVER_ALS)
    whitened_refine(ex, &r->plain, &r->filled);
  r->loss = row_scale ? loss_of_cells(ex, &r->samples, &r->filled, &r->moments, row_scale, max_rank)
                      : loss_of_moments(&r->moments);
  return r;
}

const RankedRegression *regression_at_rank(Exec *ex, const Regression *shared, int rank) {
  const Settings *settings = shared->settings;
  const double ridge = shared->ridges[rank - 1];
  RankedRegression *r = exec_zeros(ex, 1, sizeof(RankedRegression));
  r->shared = shared;
  r->rank = rank;
  r->whitened = ridge > 0 ? whitened_new(ex, &shared->moments, ridge, rank) : shared->plain;
  r->loss = shared->loss;
  r->loss.ridge = frame_ridge(ex, &shared->moments.frame, ridge);
  if (settings->solver == SOLVER_ALS && settings->penalty.l2 > 0 && settings->penalty.l1 == 0) {
    const Mat S = mat_clone(ex, r->loss.S);
    for (int d = 0; d < S.rows && ridge > 0; d++) AT(S, d, d) += r->loss.ridge[d];
    r->reduced = tridiagonal_reduce(ex, S);
  }
  return r;
}

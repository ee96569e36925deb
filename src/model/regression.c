#include "model/regression.h"

#include "linalg/product.h"
#include "model/penalty.h"
#include "model/ridge.h"

#include <math.h>

Coding regression_coding(const Settings *settings, bool warm) {
  if (settings->solver == SOLVER_MU) return warm ? CODING_SPLIT : CODING_RAW;
  return constrains_coefficients(settings) ? CODING_RAW : CODING_CENTRED;
}

static double *ridges_by_rank(Exec *ex, const Regression *r, int max_rank) {
  const Settings *settings = r->settings;
  if (settings->ridge < 0 && ridge_may_help(settings->covariates, r->moments.count))
    return ridge_choose(ex, &r->plain, &r->filled, max_rank);
  const Mat ridges = mat_new(ex, max_rank, 1);
  mat_fill(ridges, positive_part(settings->ridge));
  return ridges.v;
}

// A non-negative C is never solved for in whitened terms, and its start needs only a rough span.
static Whitened plain_regression(Exec *ex, const Regression *r, int max_rank) {
  if (!r->settings->nonnegative) return whitened_new(ex, &r->moments, 0, max_rank);
  const Mat Z = mat_clone(ex, r->moments.G);
  for (int d = 0; d < Z.cols; d++)
    if (AT(r->moments.S, d, d) > 0) mat_scale(mat_cols(Z, d, 1), 1 / sqrt(AT(r->moments.S, d, d)));
  return (Whitened){&r->moments, .spectrum = eigen_of_gram(ex, Z, max_rank)};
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
  r->plain = plain_regression(ex, r, max_rank);
  r->ridges = ridges_by_rank(ex, r, max_rank);
  bool exact = false;
  for (int q = 0; q < max_rank; q++) exact |= r->ridges[q] == 0;
  if (exact && !row_scale && samples.A.v && coding == CODING_CENTRED)
    whitened_refine(ex, &r->plain, &r->filled);
  r->loss = row_scale ? loss_of_cells(ex, &r->samples, &r->filled, &r->moments, row_scale, max_rank)
                      : loss_of_moments(&r->moments);
  return r;
}

const Regression *regression_of_sides(Exec *ex, const Sides *sides, Mat A, const Settings *settings,
                                      int max_rank) {
  Regression *r = exec_zeros(ex, 1, sizeof(Regression));
  const int N = A.cols, P = sides->basis.WY.cols;
  const Mat ones = mat_new(ex, P, 1);
  mat_fill(ones, 1);
  // Each column's mean weight stands in for its cells'.
  const Mat weights = side_weights(ex, &sides->scores, ones), At = mat_clone(ex, mat_t(A));
  mat_scale(weights, 1.0 / P);
  if (sides->column_weights) {
    mat_scale_rows(ex, weights, sides->column_weights, weights);
    mat_scale_rows(ex, At, sides->column_weights, At);
  }
  r->settings = settings;
  r->filled = (Samples){mat_view(ones.v, 0, N), A, .column_weights = weights.v};
  r->moments = moments_of(ex, &r->filled, CODING_RAW);
  r->moments.G = side_cross(ex, &sides->basis, At);
  r->moments.total = sides->total;
  r->plain = plain_regression(ex, r, max_rank);
  r->ridges = ridges_by_rank(ex, r, max_rank);
  r->loss = loss_of_sides(sides, A, &r->moments);
  return r;
}

void regression_complete(Exec *ex, const RankedRegression *problem, Fit *fit) {
  const Loss *loss = &problem->loss;
  const Penalty *penalty = &problem->shared->settings->penalty;
  fit->ridge = problem->whitened.ridge;
  fit->bound = fit->gap = NAN;
  fit->loss =
      fit->objective - penalty_of_split(ex, penalty, fit->X, fit->Cp.v ? fit->Cp : fit->C, fit->Cn);
  if (!loss->ridge) return;
  const Mat KC = mat_product(ex, mat_product(ex, mat_t(fit->X), fit->X), fit->C);
  for (int d = 0; d < KC.cols; d++)
    fit->loss -= loss->ridge[d] * mat_dot(ex, mat_cols(KC, d, 1), mat_cols(fit->C, d, 1));
}

const RankedRegression *regression_at_rank(Exec *ex, const Regression *shared, int rank) {
  const Settings *settings = shared->settings;
  const double ridge = shared->ridges[rank - 1];
  RankedRegression *r = exec_zeros(ex, 1, sizeof(RankedRegression));
  r->shared = shared;
  r->rank = rank;
  r->whitened = ridge > 0 && !settings->nonnegative
                    ? whitened_new(ex, &shared->moments, ridge, rank)
                    : shared->plain;
  r->whitened.ridge = ridge;
  r->loss = shared->loss;
  r->loss.ridge = frame_ridge(ex, &shared->moments.frame, ridge);
  if (settings->solver == SOLVER_ALS && settings->penalty.l2 > 0 && settings->penalty.l1 == 0) {
    const Mat S = mat_clone(ex, r->loss.S);
    for (int d = 0; d < S.rows && ridge > 0; d++) AT(S, d, d) += r->loss.ridge[d];
    r->reduced = tridiagonal_reduce(ex, S);
  }
  return r;
}

// Near a good fit the divergence is a sum of squares with weights 1 / fit. The table's margins
// stand in for that fit, which gives the first start. It tends to miss a small topic that random
// starts find, so a few of those are tried too, all loosely, and the best is taken further.
#include "blocks/divergence.h"
#include "blocks/penalty.h"
#include "data/compression.h"
#include "families/factorisation_runs.h"
#include "linalg/noise.h"
#include "published/nonnegative.h"

#include <math.h>

enum { LEAST_TRIALS = 3, MOST_TRIALS = 12 };
// The tolerance of runs that only compare starts.
static const double LOOSE_EPSILON = 1e-2;
// A start gives this share of each component to the margin, so that every count has a fit.
static const double LIFTED_SHARE = 0.05;

double *inverse_roots(Exec *ex, Mat sums) {
  double *scales = vec_new(ex, sums.rows);
  for (int i = 0; i < sums.rows; i++) scales[i] = sums.v[i] > 0 ? 1 / sqrt(sums.v[i]) : 0;
  return scales;
}

void divergence_prepare(Exec *ex, Factorisation *f, const Sides *filled, int max_rank) {
  const Samples *samples = &f->samples;
  if (samples->A.v) f->At = mat_clone(ex, mat_t(samples->A));
  const Mat weights = by_column_weight(ex, filled, mat_ones(ex, samples->Y.cols));
  f->row_sums = side_cross(ex, &filled->basis, weights);
  f->column_sums = side_cross(ex, &filled->scores, mat_ones(ex, samples->Y.rows));
  f->compressed = sides_compressed(ex, filled, max_rank + 2, inverse_roots(ex, f->row_sums),
                                   inverse_roots(ex, f->column_sums));
}

// Adds to each column of M a multiple of the margin. An empty column gets its neighbours' size.
static void lift(const Exec *ex, Mat M, Mat margin, Mat open) {
  const double whole = ex->kernels->absolute_sum(M.rows, margin.v);
  const double mean = ex->kernels->absolute_sum((ptrdiff_t)mat_size(M), M.v) / M.cols;
  for (int q = 0; q < M.cols && whole > 0; q++) {
    const double sum = ex->kernels->absolute_sum(M.rows, mat_col(M, q));
    const double size = sum > 0 ? sum : mean > 0 ? mean : 1;
    ex->kernels->axpy(M.rows, LIFTED_SHARE * size / whole, margin.v, mat_col(M, q));
  }
  if (open.v) ex->kernels->multiply((ptrdiff_t)mat_size(M), M.v, open.v, M.v);
}

static Mat times_roots(Exec *ex, Mat M, Mat sums) {
  const Mat scaled = mat_clone(ex, M), roots = mat_clone(ex, sums);
  ex->kernels->root(roots.rows, 1, roots.v);
  mat_scale_rows(ex, scaled, roots.v, scaled);
  return scaled;
}

static Proposal propose(Exec *ex, const void *context, Progress progress, Start *start) {
  const Runs *runs = context;
  const Factorisation *f = runs->problem;
  const Mat X = start->X;
  // With covariates, or mostly positive cells, random starts are only long shots.
  const bool has_rivals = !f->At.v && 2 * f->counts.entries < (double)X.rows * f->samples.Y.cols;
  if (progress.turn >= (progress.affordable ? MOST_TRIALS : has_rivals ? LEAST_TRIALS : 1))
    return PROPOSE_DONE;
  if (progress.turn > 0) {
    for (size_t i = 0; i < mat_size(X); i++)
      X.v[i] = pow(noise_at(i * 64 + (size_t)progress.turn), 3);
    mat_scale_rows(ex, X, f->row_sums.v, X);
    return PROPOSED;
  }
  const Fit found = compressed_fit(ex, *runs, X.cols, &(Start){.anchors = start->anchors});
  start->X = times_roots(ex, found.X, f->row_sums);
  if (!f->At.v) start->C = mat_t(times_roots(ex, mat_t(found.C), f->column_sums));
  return PROPOSED;
}

Fit divergence_run(Exec *ex, const Runs *runs, Fit from, double share) {
  const Factorisation *f = runs->problem;
  const Divergence problem = {&f->counts, &f->prior, f->At, runs->settings, runs->open};
  return divergence_fit(ex, &problem, from.X, mat_t(from.C), share);
}

void divergence_lift(Exec *ex, const Runs *runs, Mat X, Mat V) {
  const Factorisation *f = runs->problem;
  if (runs->settings->restriction != RESTRICT_FIXED) lift(ex, X, f->row_sums, runs->open);
  lift(ex, V, f->At.v ? mat_ones(ex, V.rows) : f->column_sums, (Mat){0});
}

static Fit run_trial(Exec *ex, const void *context, const Start *start) {
  const Runs *runs = context;
  const Factorisation *f = runs->problem;
  const Mat X = mat_clone(ex, start->X);
  const Mat V = published_start(ex, start, f->At.v ? f->At.cols : f->samples.Y.cols);
  divergence_lift(ex, runs, X, V);
  Fit from = {X, mat_t(V)};
  if (f->At.v) { // one step gives the scoring a fit of the right size
    Settings once = *runs->settings;
    once.maxit = 1;
    from = scored_fit(ex, runs, divergence_run(ex, &(Runs){f, &once, runs->open}, from, 0));
  }
  return divergence_run(ex, runs, from, runs->share);
}

Fit divergence_search(Exec *ex, const Runs *runs, int rank, const Start *start) {
  const Factorisation *f = runs->problem;
  const Counts *counts = &f->counts;
  Settings loose = *runs->settings;
  loose.epsilon = fmax(loose.epsilon, LOOSE_EPSILON);
  const Search search = {
      &(Runs){f, &loose, runs->open, runs->share},
      propose,
      run_trial,
      &loose,
      f->samples.Y.rows,
      rank,
      counts->mass,
      0,
      .step_work = 20 * (counts->entries + 20.0 * (f->samples.Y.rows + f->samples.Y.cols)) * rank};
  Fit fit = search_starts(ex, &search, start);
  if (f->At.v) fit = scored_fit(ex, runs, fit);
  fit = settle_prior(ex, runs, fit, true);
  fit.loss += counts->saturated;
  fit.objective = fit.loss + penalty_of_split(ex, &loose.penalty, fit.X, mat_t(fit.C), (Mat){0});
  for (int k = 0; k < fit.trace.iterations; k++) fit.trace.objective[k] += counts->saturated;
  return fit;
}

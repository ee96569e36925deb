// The non-negative model on a table, dense or sparse: Y ~ X B; or, where moments do not serve,
// X C A.
#include "families/factorisation.h"

#include "blocks/divergence.h"
#include "blocks/penalty.h"
#include "blocks/scores.h"
#include "blocks/starts.h"
#include "data/compression.h"
#include "data/row_grams.h"
#include "engine/holdout.h"
#include "families/factorisation_runs.h"
#include "linalg/product.h"
#include "published/table.h"

static Factorisation *factorisation_new(Exec *ex, Samples samples) {
  Factorisation *f = exec_zeros(ex, 1, sizeof(Factorisation));
  samples = samples_simplified(ex, samples_listing_zeros(ex, samples));
  f->observed = samples_observed(ex, &samples);
  f->samples = samples_columns(ex, &samples, f->observed);
  f->sides = sides_new(ex, &f->samples);
  return f;
}

// A spectral start would fit the zeros in masked cells, so it sees the prior's values there. Those
// of the first reference are too rough for least squares, which would fit their errors.
static void compress_table(Exec *ex, Factorisation *f, LossFunction loss, int max_rank) {
  const bool is_rough = loss == LOSS_SQUARED && f->prior.mask && !f->prior.cells.start;
  const double share = prior_dilution(&f->prior) * (is_rough ? 0.01 : 1);
  const Sides filled = prior_applied(ex, &f->prior, &f->sides, share);
  if (loss == LOSS_DIVERGENCE) {
    divergence_prepare(ex, f, &filled, max_rank);
  } else {
    f->compressed = is_rough ? sides_regressed(ex, &filled, max_rank + 2)
                             : sides_compressed(ex, &filled, max_rank + 2, NULL, NULL);
  }
}

static const void *prepare(Exec *ex, const Stage *stage) {
  Factorisation *f = factorisation_new(ex, stage->training);
  const Settings *settings = &stage->settings;
  if (settings->solver == SOLVER_MU) return f;
  if (settings->loss == LOSS_DIVERGENCE) f->counts = counts_new(ex, &f->samples, &f->sides);
  if (stage->problem->bases_given && settings->restriction == RESTRICT_FIXED && !f->samples.A.v)
    return f;
  f->prior = prior_new(ex, &f->samples, &f->sides);
  // Covariates hold the fit without a prior.
  if (f->prior.mask && !f->samples.A.v) measure_reference(ex, f, settings->loss);
  if (!f->prior.cells.start) compress_table(ex, f, settings->loss, stage->problem->max_rank);
  return f;
}

// Each rank completes the table for itself, so that it does not depend on the other candidates.
static const void *specialise(Exec *ex, const Stage *stage) {
  if (!((const Factorisation *)stage->prepared)->prior.cells.start) return stage->prepared;
  Factorisation *f = exec_alloc(ex, 1, sizeof(Factorisation));
  *f = *(const Factorisation *)stage->prepared;
  f->prior = prior_completed(ex, f->prior, &f->samples, &f->sides, stage->rank);
  compress_table(ex, f, stage->settings.loss, stage->rank);
  return f;
}

// On a given basis, the scores are one exact step.
static Fit fixed_fit(Exec *ex, const Factorisation *f, const Settings *settings, Mat X) {
  const Sides *sides = &f->sides;
  const Mat V = exact_scores(ex, sides, settings, X), weighted = by_column_weight(ex, sides, V);
  Fit fit = {X, mat_t(V), {vec_new(ex, 1), .iterations = 1, .converged = true}};
  if (settings->loss == LOSS_SQUARED) {
    const Mat terms = rows_times(ex, V, side_grams(ex, &sides->scores, X, NULL));
    mat_add(ex, terms, -2, side_cross(ex, &sides->scores, X));
    fit.loss = positive_part(sides->total + mat_dot(ex, weighted, terms));
  } else {
    fit.loss = divergence_of(ex, &f->counts, X, V) + f->counts.saturated;
  }
  fit.objective = fit.loss + penalty_of_split(ex, &settings->penalty, X, V, (Mat){0});
  fit.trace.objective[0] = fit.objective;
  return fit;
}

static Fit fit_observed(Exec *ex, const Factorisation *f, const Settings *settings, int rank,
                        const Start *start) {
  const Samples *samples = &f->samples;
  if (settings->solver == SOLVER_MU)
    return published_table(
        ex, samples, &f->sides, settings, mat_clone(ex, start->X),
        published_start(ex, start, samples->A.v ? samples->A.rows : samples->Y.cols));
  if (settings->restriction == RESTRICT_FIXED && start->X.v && !samples->A.v)
    return fixed_fit(ex, f, settings, start->X);
  const Mat ones = mat_ones(ex, samples->Y.cols);
  const double *seen = weighs_cells(samples) ? side_weights(ex, &f->sides.basis, ones).v : NULL;
  Runs runs = {f, settings, open_cells(ex, samples->Y.rows, rank, start->anchors, seen)};
  if (f->prior.errors)
    runs.share =
        settings->prior == AUTOMATIC ? prior_first_share(&f->prior, rank) : settings->prior;
  return (settings->loss == LOSS_DIVERGENCE ? divergence_search : squared_search)(ex, &runs, rank,
                                                                                  start);
}

// B for all N columns, with `unseen` in those that were not observed.
static Mat all_scores(Exec *ex, Mat scores, Subset observed, int N, Mat unseen) {
  if (observed.count == N) return scores;
  const Mat B = mat_new(ex, scores.rows, N);
  for (int n = 0, j = 0; n < N; n++) {
    const bool is_observed = j < observed.count && observed.items[j] == n;
    mat_copy(mat_cols(B, n, 1), is_observed ? mat_cols(scores, j++, 1) : unseen);
  }
  return B;
}

// A sample that was not seen is taken for an average one; published and fixed fits give it zeros.
static Mat unseen_scores(Exec *ex, const Factorisation *f, const Settings *settings, Mat scores) {
  if (settings->solver == SOLVER_MU || settings->restriction == RESTRICT_FIXED)
    return mat_zeros(ex, scores.rows, 1);
  const Mat weights = by_column_weight(ex, &f->sides, mat_ones(ex, scores.cols));
  mat_scale(weights, 1 / ex->kernels->absolute_sum(weights.rows, weights.v));
  return mat_product(ex, scores, weights);
}

// Without covariates the fit's C is B.
static Fit fit(Exec *ex, const Stage *stage, const Start *given) {
  const Factorisation *f = stage->specialised;
  Start start = *given;
  if (start.C.v && !f->samples.A.v)
    start.C = mat_gather(ex, start.C, f->observed.items, f->observed.count);
  Fit result = fit_observed(ex, f, &stage->settings, stage->rank, &start);
  if (!f->samples.A.v)
    result.C = all_scores(ex, result.C, f->observed, stage->training.Y.cols,
                          unseen_scores(ex, f, &stage->settings, result.C));
  return result;
}

Mat factorisation_scores(Exec *ex, Samples samples, const Settings *fitted, Mat X) {
  const Factorisation *f = factorisation_new(ex, samples);
  if (f->observed.count == 0) return mat_zeros(ex, X.cols, samples.Y.cols);
  const Mat V = exact_scores(ex, &f->sides, fitted, X);
  return mat_clone(ex,
                   all_scores(ex, mat_t(V), f->observed, samples.Y.cols, mat_zeros(ex, X.cols, 1)));
}

// Held-out columns without covariates get the scores that fit them best.
static void score(Exec *ex, const Stage *stage, const Fit *best, Scorer *scorer) {
  const Samples *all = &stage->problem->samples;
  Mat B = best->C;
  if (all->A.v) {
    B = holdout_scores(ex, stage, best->C);
  } else if (stage->problem->holds == HOLD_COLUMNS) {
    B = factorisation_scores(ex, samples_columns(ex, all, stage->resample.held), &stage->settings,
                             best->X);
  }
  holdout_score(ex, stage, best->X, B, scorer);
}

const Family FACTORISATION_FAMILY = {
    .prepare = prepare, .specialise = specialise, .fit = fit, .score = score};

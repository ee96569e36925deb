// Y ~ X C A under squared error, with X >= 0 and C signed or non-negative.
#include "blocks/fold_moments.h"
#include "blocks/leverage.h"
#include "blocks/penalty.h"
#include "blocks/regression_starts.h"
#include "engine/holdout.h"
#include "linalg/product.h"
#include "published/nonnegative.h"
#include "published/signed.h"

#include <math.h>

typedef struct {
  const FoldMoments *folds; // or NULL
  const int *twins;         // as for repeats_new, or NULL
} Shared;

static const void *share(Exec *ex, const Stage *stage) {
  const Problem *problem = stage->problem;
  const Samples *samples = &problem->samples;
  Shared *shared = exec_zeros(ex, 1, sizeof(Shared));
  if (problem->moments) return shared;
  const bool is_kernel = problem->holds == HOLD_KERNEL_COLUMNS;
  if (!is_kernel && (stage->settings.ridge == AUTOMATIC || problem->probes.count > 0))
    shared->twins = repeats_of_covariates(ex, samples->A);
  if ((is_kernel || problem->holds == HOLD_COLUMNS) && problem->scored && samples->Y.dense.v &&
      !stage->settings.free_means &&
      !regression_reduces(&stage->settings, samples->A.rows, samples->A.cols))
    shared->folds = fold_moments_new(ex, problem, regression_coding(&stage->settings));
  return shared;
}

static const Moments *known_moments(Exec *ex, const Stage *stage, const Samples *training) {
  const Problem *problem = stage->problem;
  const FoldMoments *folds = ((const Shared *)stage->shared)->folds;
  if (problem->moments)
    return moments_recoded(ex, *problem->moments, problem->levels,
                           regression_coding(&stage->settings));
  if (!folds ||
      regression_reduces(&stage->settings, training->A.rows, samples_observed(ex, training).count))
    return NULL;
  return (problem->holds == HOLD_KERNEL_COLUMNS ? fold_moments_of_kernel : fold_moments_of)(
      ex, folds, stage->resample, training);
}

// The rows' weighted means of Y, less X C A if there is a fit.
static Mat row_means(Exec *ex, const Samples *samples, const Fit *fit) {
  const int P = samples->Y.rows;
  const Mat means = mat_zeros(ex, P, 1), residual = mat_new(ex, P, 1);
  const Mat B = fit ? mat_product(ex, fit->C, samples->A) : (Mat){0};
  double *w = vec_new(ex, P), *weights = vec_zeros(ex, P);
  for (int n = 0; n < samples->Y.cols; n++) {
    samples_weights(samples, n, w);
    samples_values(samples, n, residual.v);
    if (fit) mat_mul_add(ex, residual, -1, fit->X, mat_cols(B, n, 1));
    ex->kernels->multiply_add(P, w, residual.v, means.v);
    ex->kernels->axpy(P, 1, w, weights);
  }
  for (int p = 0; p < P; p++) means.v[p] = weights[p] > 0 ? means.v[p] / weights[p] : 0;
  return means;
}

// For free means, R has given A a constant row, and has centred a Gram object's moments.
static const void *prepare(Exec *ex, const Stage *stage) {
  Samples training =
      stage->problem->moments ? (Samples){0} : samples_simplified(ex, stage->training);
  if (stage->settings.free_means && training.Y.dense.v) {
    const Mat centred = mat_clone(ex, training.Y.dense);
    mat_mul_add(ex, centred, -1, row_means(ex, &training, NULL), mat_t(mat_ones(ex, centred.cols)));
    training.Y.dense = centred;
  }
  return regression_new(ex, training, known_moments(ex, stage, &training),
                        ((const Shared *)stage->shared)->twins, &stage->settings,
                        stage->problem->max_rank);
}

static const void *specialise(Exec *ex, const Stage *stage) {
  return regression_at_rank(ex, stage->prepared, &stage->settings, stage->rank);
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

static double ridge_term(Exec *ex, const double *ridge, const Fit *fit) {
  const Mat KC = mat_product(ex, mat_product(ex, mat_t(fit->X), fit->X), fit->C);
  double term = 0;
  for (int d = 0; d < KC.cols && ridge; d++)
    term += ridge[d] * mat_dot(ex, mat_cols(KC, d, 1), mat_cols(fit->C, d, 1));
  return term;
}

// The reduced-rank regression bounds the loss; with the same ridge, it bounds the objective.
static void add_bounds(Exec *ex, const RankedRegression *problem, Fit *fit) {
  const bool has_bound = !loss_varies_by_row(&problem->loss);
  const Whitened *whitened = &problem->whitened;
  fit_add(fit, (Part){"loss.bound",
                      .number = has_bound ? whitened_bound(&problem->shared->plain, problem->rank)
                                          : NAN});
  fit_add(fit, (Part){"bound", .number = has_bound && !penalises(&problem->settings->penalty)
                                             ? whitened_bound(whitened, problem->rank)
                                             : NAN});
  fit_add(fit, (Part){"freedom", .number = whitened_freedom(ex, whitened)});
}

// A sample is left out together with its repeats.
static Mat probe_leverages(Exec *ex, const Stage *stage, const RankedRegression *problem) {
  const Samples simplified = samples_simplified(ex, stage->training), *samples = &simplified;
  const int *twins = ((const Shared *)stage->shared)->twins, N = samples->Y.cols;
  const Repeats repeats =
      repeats_new(ex, samples, twins ? twins : repeats_of_covariates(ex, samples->A), false);
  double *weights = vec_new(ex, N);
  for (int n = 0; n < N; n++) weights[n] = repeats.weights[repeats.first[n]];
  Subset probes = stage->problem->probes;
  const Mat A = stage->problem->moments ? samples->A : problem->shared->samples.A;
  if (A.cols < N) { // only the observed columns are left, and the probes are among them
    const Subset observed = samples_observed(ex, samples);
    int *places = exec_alloc(ex, (size_t)probes.count, sizeof(int));
    for (int j = 0, k = 0; j < observed.count; j++) {
      weights[j] = weights[observed.items[j]];
      if (k < probes.count && probes.items[k] == observed.items[j]) places[k++] = j;
    }
    probes.items = places;
  }
  return leverages_of(ex, &problem->whitened, A, probes, weights);
}

// The free means take the place of the constant covariates' coefficients.
static void add_means(Exec *ex, const Stage *stage, Fit *fit) {
  const Problem *problem = stage->problem;
  const bool *constant =
      problem->moments ? NULL : frame_new(ex, &stage->training, CODING_RAW).constant;
  for (int d = 0; d < fit->C.cols; d++)
    if (problem->moments ? problem->levels[d] != 0 : constant[d])
      mat_fill(mat_cols(fit->C, d, 1), 0);
  if (!problem->moments) fit_add(fit, (Part){"intercept", row_means(ex, &stage->training, fit)});
}

static Fit fit(Exec *ex, const Stage *stage, const Start *given) {
  const RankedRegression *problem = stage->specialised;
  const Reduction *reduction = &problem->shared->reduction;
  const bool is_signed = stage->settings.signs == SIGNS_ANY;
  Start start = *given;
  if (reduction->A.v && start.C.v) start.C = reduction_enter(ex, reduction, start.C);
  Fit found;
  if (stage->settings.solver == SOLVER_MU) {
    found = (is_signed ? published_signed : published_nonnegative)(ex, problem, &start);
  } else {
    found = regression_search(ex, problem, &start, !stage->problem->scored);
    found.loss = found.objective -
                 penalty_of_split(ex, &stage->settings.penalty, found.X, found.C, (Mat){0});
    if (!is_signed) share_among_repeats(ex, problem->loss.S, found.C);
  }
  found.loss -= ridge_term(ex, problem->loss.ridge, &found);
  fit_add(&found, (Part){"ridge", .number = problem->whitened.ridge});
  if (is_signed && !stage->problem->scored) add_bounds(ex, problem, &found);
  if (reduction->A.v) found.C = reduction_leave(ex, reduction, found.C);
  if (stage->problem->probes.count > 0)
    fit_add(&found, (Part){"leverage", probe_leverages(ex, stage, problem)});
  if (stage->settings.free_means) add_means(ex, stage, &found);
  return found;
}

static void score(Exec *ex, const Stage *stage, const Fit *best, Scorer *scorer) {
  Mat X = best->X, B = holdout_scores(ex, stage, best->C);
  if (stage->settings.free_means) { // as one more basis, whose scores are 1
    const Mat wider = mat_new(ex, X.rows, X.cols + 1), taller = mat_new(ex, B.rows + 1, B.cols);
    mat_copy(mat_cols(wider, 0, X.cols), X);
    mat_copy(mat_cols(wider, X.cols, 1), best->parts[best->part_count - 1].matrix);
    mat_fill(taller, 1);
    mat_copy(mat_rows(taller, 0, B.rows), B);
    X = wider;
    B = taller;
  }
  holdout_score(ex, stage, X, B, scorer);
}

const Family REGRESSION_FAMILY = {share, prepare, specialise, fit, score};

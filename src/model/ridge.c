// Leaving sample n out turns its residual e into e / (1 - h), h being its leverage. In the basis
// that makes S tridiagonal, e and h cost O(D) for each sample and candidate. The sum of e^2 follows
// exactly from the moments, so for large N only the excess over it is estimated from a subsample.
#include "model/ridge.h"

#include "linalg/kernels.h"
#include "linalg/noise.h"
#include "linalg/product.h"
#include "linalg/tridiagonal.h"

#include <math.h>

// Candidate c is the norm of S times 10^(c / 2 - 12). The first stands for no ridge: it is the
// smallest that rounding leaves meaningful, and gives samples of leverage 1 their limiting error.
enum { CANDIDATES = 27, PROBES = 12, LEAST_SUBSAMPLE = 400 };
static const double REQUIRED_GAIN = 0.05;

static double candidate(double norm, double position) {
  return norm * pow(10, position / 2 - 12);
}

typedef struct {
  int count;
  int *columns;
  double *stands_for; // one over the chance of being picked
} Subsample;

typedef struct {
  const Samples *samples;
  const Moments *moments;
  Subsample subsample;
  Mat G;          // k x D: the moments of the k response directions, without the intercept's
  Mat Y;          // subsample x k: centred, and scaled by the root of the weight
  double *totals; // k: their centred sums of squares
} Scoring;

// Estimates of each column's leverage, from random directions in the whitened space.
static double *sketch_leverages(Exec *ex, const Whitened *plain, const Samples *samples) {
  const int N = samples->A.cols, width = block_width(PROBES);
  double *leverages = vec_new(ex, N);
  const Mark mark = exec_mark(ex);
  const Mat signs = mat_new(ex, PROBES, plain->factor.rank);
  const Mat probes = mat_new(ex, PROBES, plain->factor.n), block = mat_new(ex, PROBES, width);
  for (size_t i = 0; i < mat_size(signs); i++) signs.v[i] = noise_at(i) < 0.5 ? -1 : 1;
  cholesky_unwhiten(ex, &plain->factor, signs, probes);
  frame_to_raw(&plain->moments->frame, probes);
  for (int first = 0; first < N; first += width) {
    const Mat scores = mat_cols(block, 0, imin(width, N - first));
    mat_mul(ex, scores, probes, mat_cols(samples->A, first, scores.cols));
    for (int j = 0; j < scores.cols; j++) {
      const double mean = ex->kernels->dot(PROBES, mat_col(scores, j), mat_col(scores, j)) / PROBES;
      leverages[first + j] = fmin(1, column_weight(samples, first + j) * mean);
    }
  }
  exec_release(ex, mark);
  return leverages;
}

// Systematic sampling. Half the picks go by leverage and half by its cube, which makes sure of the
// few outlying samples that decide the error at small ridges.
static Subsample pick_columns(Exec *ex, const Whitened *plain, const Samples *samples) {
  const int N = samples->A.cols, wanted = imax(LEAST_SUBSAMPLE, plain->factor.n / 5 * 4);
  const double *h =
      plain->moments->count > 1.5 * wanted ? sketch_leverages(ex, plain, samples) : NULL;
  Subsample picked = {0, exec_alloc(ex, 2 * (size_t)wanted, sizeof(int)), vec_new(ex, 2 * wanted)};
  double sum = 0, cubes = 0, due = 0.5;
  for (int n = 0; h && n < N; n++) {
    sum += h[n];
    cubes += h[n] * h[n] * h[n];
  }
  for (int n = 0; n < N; n++) {
    if (column_weight(samples, n) == 0) continue;
    const double chance = h ? fmin(1, wanted * h[n] * (1 / sum + h[n] * h[n] / cubes) / 2) : 1;
    due += chance;
    if (due < 1 || picked.count == 2 * wanted) continue;
    due -= 1;
    picked.columns[picked.count] = n;
    picked.stands_for[picked.count++] = 1 / chance;
  }
  return picked;
}

static Scoring prepare_scoring(Exec *ex, const Whitened *plain, const Samples *samples) {
  const Moments *moments = plain->moments;
  const Mat Ut = mat_clone(ex, mat_t(plain->spectrum.vectors));
  const int k = Ut.rows, one = moments->frame.intercept;
  Scoring scoring = {samples, moments,
                     samples->A.v ? pick_columns(ex, plain, samples) : (Subsample){0},
                     .G = mat_product(ex, Ut, moments->G), .totals = vec_zeros(ex, k)};
  scoring.Y = mat_new(ex, scoring.subsample.count, k);
  double *mean = vec_zeros(ex, k);
  for (int q = 0; q < k && one >= 0; q++) {
    mean[q] = AT(scoring.G, q, one) * moments->frame.level / AT(moments->S, one, one);
    AT(scoring.G, q, one) = 0;
  }
  if (!samples->A
           .v) { // the full regression's residual is taken to spread evenly over the directions
    const double residual =
        positive_part(moments->total - mat_dot(ex, plain->Z, plain->Z)) / moments->G.rows;
    for (int q = 0; q < k; q++) scoring.totals[q] = plain->spectrum.values[q] + residual;
    for (int q = 0; q < k && one >= 0; q++)
      scoring.totals[q] -= pow(mean[q] / moments->frame.level, 2) * AT(moments->S, one, one);
  }
  const int N = samples->A.cols, width = imin(N, block_width(k));
  const Mat block = mat_new(ex, k, width);
  for (int first = 0, next = 0; first < N; first += width) {
    const Mat Y = mat_cols(block, 0, imin(width, N - first));
    mat_mul(ex, Y, Ut, mat_cols(samples->Y, first, Y.cols));
    for (int j = 0; j < Y.cols; j++) {
      double *y = mat_col(Y, j);
      ex->kernels->shift_scale(k, sqrt(column_weight(samples, first + j)), y, mean, y);
      for (int q = 0; q < k; q++) scoring.totals[q] += y[q] * y[q];
      if (next < scoring.subsample.count && scoring.subsample.columns[next] == first + j)
        mat_copy(mat_rows(scoring.Y, next++, 1), mat_t(mat_cols(Y, j, 1)));
    }
  }
  return scoring;
}

// The regression in the tridiagonal basis of S, with the covariates first multiplied by `units`.
typedef struct {
  const Scoring *scoring;
  Tridiagonal S;
  Mat A, G;   // subsample x D, and k x D
  Mat errors; // k x candidates
} Path;

static Path enter_path(Exec *ex, const Scoring *scoring, const double *units, Mat errors) {
  const Moments *moments = scoring->moments;
  const int D = moments->frame.D, count = scoring->subsample.count, k = scoring->G.rows;
  const Mat S = mat_new(ex, D, D), stacked = mat_new(ex, count + k, D);
  for (int d = 0; d < D; d++) {
    ex->kernels->multiply(D - d, &AT(moments->S, d, d), units + d, &AT(S, d, d));
    ex->kernels->shift_scale(D - d, units[d], &AT(S, d, d), NULL, &AT(S, d, d));
  }
  const Mat coded = mat_new(ex, D, STRIP);
  for (int first = 0; first < count; first += STRIP) {
    const int rows = imin(STRIP, count - first);
    for (int i = 0; i < rows; i++) {
      const int n = scoring->subsample.columns[first + i];
      frame_code(ex, &moments->frame, mat_col(scoring->samples->A, n),
                 sqrt(column_weight(scoring->samples, n)), mat_col(coded, i));
    }
    mat_copy(mat_rows(stacked, first, rows), mat_t(mat_cols(coded, 0, rows)));
  }
  mat_copy(mat_rows(stacked, count, k), scoring->G);
  for (int d = 0; d < D; d++)
    ex->kernels->shift_scale(count + k, units[d], mat_col(stacked, d), NULL, mat_col(stacked, d));
  const Tridiagonal reduced = tridiagonal_reduce(ex, S);
  tridiagonal_enter(ex, &reduced, stacked);
  return (Path){scoring, reduced, mat_rows(stacked, 0, count),
                mat_clone(ex, mat_rows(stacked, count, k)), errors};
}

// The factor of generalised cross-validation, 1 / (1 - the mean leverage)^2.
static double mean_inflation(Exec *ex, const Moments *moments, const ShiftedFactor *factor,
                             double ridge) {
  double freedom = factor->n + (moments->frame.intercept >= 0), inverse = 0;
  for (int j = factor->n - 1; j >= 0; j--) { // the diagonal of the inverse, from its end
    inverse = factor->inverse_d[j] + (j + 1 < factor->n ? pow(factor->l[j + 1], 2) * inverse : 0);
    freedom -= ridge * inverse;
  }
  exec_tick(ex, factor->n);
  return 1 / pow(fmax(1 - freedom / moments->count, 1e-6), 2);
}

static void score_candidate(Exec *ex, void *context, int c) {
  const Path *path = context;
  const Scoring *scoring = path->scoring;
  const Frame *frame = &scoring->moments->frame;
  const int count = path->A.rows, one = frame->intercept;
  const double ridge = candidate(path->S.norm, c);
  const ShiftedFactor factor = tridiagonal_shift(ex, &path->S, ridge);
  const Mat C = mat_clone(ex, path->G), residuals = mat_clone(ex, scoring->Y);
  tridiagonal_solve(&factor, C);
  mat_mul_add(ex, residuals, -1, path->A, mat_t(C));
  double *excess = vec_new(ex, count);
  ex->kernels->bidiagonal_norms(path->A, factor.l, factor.inverse_d, excess);
  const double per_weight = one < 0 ? 0 : pow(frame->level, 2) / AT(scoring->moments->S, one, one);
  for (int i = 0; i < count; i++) {
    const double weight = column_weight(scoring->samples, scoring->subsample.columns[i]);
    const double slack = fmax(1 - excess[i] - weight * per_weight, 1e-14);
    excess[i] = scoring->subsample.stands_for[i] * (1 / (slack * slack) - 1);
  }
  const double inflation =
      scoring->samples->A.v ? 1 : mean_inflation(ex, scoring->moments, &factor, ridge);
  for (int q = 0; q < C.rows; q++) {
    double error = scoring->totals[q];
    for (int d = 0; d < C.cols; d++)
      error -= AT(C, q, d) * (AT(path->G, q, d) + ridge * AT(C, q, d));
    double *e = mat_col(residuals, q);
    ex->kernels->multiply(count, e, e, e);
    AT(path->errors, q, c) =
        inflation * fmax(error, 1e-13 * scoring->totals[q]) + ex->kernels->dot(count, e, excess);
  }
}

// Fills `errors` with each direction's leave-one-out error. Returns the norm of S.
static double score_candidates(Exec *ex, const Scoring *scoring, const double *units, Mat errors) {
  const Mark mark = exec_mark(ex);
  Path path = enter_path(ex, scoring, units, errors);
  exec_for(ex, errors.cols, score_candidate, &path);
  exec_release(ex, mark);
  return path.S.norm;
}

static double best_candidate(const double *errors, double norm) {
  int best = 0;
  for (int c = 1; c < CANDIDATES; c++) best = errors[c] < errors[best] ? c : best;
  if (!(errors[best] < (1 - REQUIRED_GAIN) * errors[0])) return 0;
  if (best == CANDIDATES - 1) return candidate(norm, best);
  // The vertex of the parabola through the best three.
  const double left = errors[best - 1] - errors[best], right = errors[best + 1] - errors[best];
  return candidate(norm, best + (left - right) / (2 * (left + right)));
}

double *ridge_choose(Exec *ex, const Whitened *plain, const Samples *samples, int max_rank) {
  double *ridges = vec_zeros(ex, max_rank);
  const Moments *moments = plain->moments;
  const int D = moments->frame.D, k = plain->spectrum.vectors.cols;
  const Mark mark = exec_mark(ex);
  double *ones = vec_zeros(ex, D), *standard = vec_zeros(ex, D), least = INFINITY, greatest = 0;
  for (int d = 0; d < D; d++) {
    if (d == moments->frame.intercept || plain->factor.scale[d] == 0) continue;
    ones[d] = 1;
    standard[d] = plain->factor.scale[d];
    least = fmin(least, standard[d]);
    greatest = fmax(greatest, standard[d]);
  }
  if (k > 0 && greatest > 0 && moments->count > 1) {
    const Scoring scoring = prepare_scoring(ex, plain, samples);
    const Mat errors = mat_new(ex, k, CANDIDATES);
    const double norm = score_candidates(ex, &scoring, ones, errors);
    // With units far apart, even the first candidate would suppress the smaller covariates.
    if (greatest > 1e3 * least) score_candidates(ex, &scoring, standard, mat_cols(errors, 0, 1));
    double summed[CANDIDATES] = {0};
    for (int q = 0; q < max_rank; q++) {
      for (int c = 0; c < CANDIDATES && q < k; c++) summed[c] += AT(errors, q, c);
      ridges[q] = best_candidate(summed, norm);
    }
  }
  exec_release(ex, mark);
  return ridges;
}

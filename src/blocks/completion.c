// The rows are centred and scaled, and fitted by alternating ridge regressions on the other side's
// principal axes. With a share o of the P x N cells observed and the noise variance v, a singular
// value d keeps 1 - t / d^2 of itself, where t = v (P + N) / o is the size of noise alone. That
// is about its posterior mean (Efron and Morris 1972). The variance is that of left-out cells, so
// a model that only memorises is shrunk all the more.
//
// As with counts, a large sample has more noise and still more signal. So it weighs less in the
// loadings, and its scores are shrunk less.
#include "blocks/completion.h"

#include "data/row_grams.h"
#include "linalg/eigen.h"
#include "linalg/noise.h"
#include "linalg/product.h"

#include <math.h>

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 50 };
// A component that looks like noise keeps this share of itself, so that it can grow back.
static const double LEAST_KEPT = 0.05;

// The rest of a left-out cell's error is that of the fit.
static const double NOISE_SHARE = 0.8;

typedef struct {
  const Incomplete *table;
  int P, N, K;
  double share;                       // of the cells that are observed
  double *per_size;                   // N: the inverse of a large sample's size, and otherwise 1
  double *columns;                    // N: their weights, with mean 1
  double *per_weight;                 // P: the inverses of the rows' mean weights
  double *totals, *squares, *spreads; // P: the sums of w, w y^2 and w (y - mean)^2
  double *scales;                     // P: what each row is multiplied by
  double variance;                    // of the noise, on that scale
} Model;

typedef struct {
  Mat vectors;  // orthonormal, or 0
  double *kept; // the share of each that its ridge leaves
} Axes;

static Mat scaled_rows(Exec *ex, Mat M, const double *scales) {
  const Mat scaled = mat_new(ex, M.rows, M.cols);
  mat_scale_rows(ex, scaled, scales, M);
  return scaled;
}

// Those of M, whose columns had `kept` these shares, under weights on its rows.
static Axes principal_axes(Exec *ex, const Model *m, Mat M, const double *kept,
                           const double *weights) {
  const Eigen spectrum = eigen_leading(ex, mat_weighted_gram(ex, M, weights), m->K);
  const double noise = NOISE_SHARE * m->variance * (m->P + m->N) / m->share;
  double *shares = vec_new(ex, m->K);
  for (int k = 0; k < m->K; k++) {
    const double square = spectrum.values[k];
    double undone = 0;
    for (int j = 0; j < m->K; j++) undone += pow(AT(spectrum.vectors, j, k), 2) / kept[j];
    const bool is_real = square > 1e-14 * spectrum.values[0];
    shares[k] = is_real ? fmax(1 - noise / (square * undone * undone), LEAST_KEPT) : LEAST_KEPT;
    mat_scale(mat_cols(spectrum.vectors, k, 1), is_real ? 1 / sqrt(square) : 0);
  }
  return (Axes){mat_product(ex, M, spectrum.vectors), shares};
}

static double ridge(const Model *m, double kept) {
  return m->share * (1 / kept - 1) + 1e-12;
}

// The `factors` multiply each row's ridge. A column past the axes has none.
static void regress(Exec *ex, const Model *m, RowProblems rows, const double *kept,
                    const double *factors, Mat out) {
  for (int k = 0; k < m->K; k++)
    ex->kernels->axpy(out.rows, ridge(m, kept[k]), factors,
                      mat_col(rows.M.triangles, pair_index(k, k)));
  rows_solve(ex, &rows, out);
}

static Mat fit_scores(Exec *ex, const Model *m, Axes U, const double *means) {
  const Side *side = &m->table->sides->scores;
  const Mat terms = scaled_rows(ex, scaled_rows(ex, U.vectors, m->per_weight), m->scales);
  const RowProblems samples = {side_cross(ex, side, terms),
                               side_grams(ex, side, U.vectors, m->per_weight)};
  mat_add(ex, samples.F, -1, side_weights(ex, side, scaled_rows(ex, terms, means)));
  regress(ex, m, samples, U.kept, m->per_size, samples.F);
  return samples.F;
}

// The last column of V is constant, so that of L holds the means. Returns each row's weighted
// squared error.
static double *fit_loadings(Exec *ex, const Model *m, Mat V, const double *kept, Mat L) {
  const Side *side = &m->table->sides->basis;
  const RowProblems rows = {side_cross(ex, side, scaled_rows(ex, V, m->columns)),
                            side_grams(ex, side, V, m->columns)};
  regress(ex, m, rows, kept, m->table->weight, L);
  double *errors = mat_clone(ex, mat_view(m->squares, m->P, 1)).v;
  for (int k = 0; k < L.cols; k++) {
    const double penalty = k < m->K ? ridge(m, kept[k]) : 0;
    for (int p = 0; p < m->P; p++)
      errors[p] -= AT(L, p, k) * (AT(rows.F, p, k) + penalty * m->table->weight[p] * AT(L, p, k));
  }
  return errors;
}

// Leaving a cell out divides its residual by 1 less its leverage, in its sample's scores and in its
// row's loadings. Returns the errors' mean share of the rows' spreads.
static double leave_out(const Model *m, Axes U, double *errors, double *slack) {
  double in_row = 1, relative = 0;
  for (int k = 0; k < m->K; k++) in_row += U.kept[k];
  for (int p = 0; p < m->P; p++) {
    double in_sample = 0;
    for (int k = 0; k < m->K; k++)
      in_sample += AT(U.vectors, p, k) * AT(U.vectors, p, k) * U.kept[k];
    slack[p] = fmax(1 - in_sample / m->share, 0.01) * fmax(1 - in_row / m->share / m->N, 0.01);
    errors[p] = fmin(positive_part(errors[p]) / (slack[p] * slack[p]), m->spreads[p]);
    relative += m->spreads[p] > 0 ? errors[p] / m->spreads[p] : 0;
  }
  return relative / m->P;
}

// A row's scale lies midway between its spread and its noise. By its noise alone, a row that is
// fitted well would be fitted ever better.
static void rescale(Model *m, const double *errors) {
  m->variance = 0;
  for (int p = 0; p < m->P; p++) {
    if (m->spreads[p] == 0) continue;
    const double square =
        m->totals[p] / m->spreads[p] / sqrt(fmax(errors[p] / m->spreads[p], 1e-6));
    m->scales[p] = sqrt(square);
    m->variance += errors[p] * square * m->per_weight[p] / m->table->observed;
  }
}

static Model model_new(Exec *ex, const Incomplete *table, int K, double *means) {
  const Side *side = &table->sides->basis;
  const int P = table->samples->Y.rows, N = table->samples->Y.cols;
  const Mat per_size = mat_new(ex, N, 1);
  for (int n = 0; n < N; n++) per_size.v[n] = 1 / fmax(table->sizes[n], 1);
  const Mat columns = mat_clone(ex, by_column_weight(ex, table->sides, per_size));
  mat_scale(columns, N / ex->kernels->absolute_sum(N, columns.v));
  Model m = {table,
             P,
             N,
             K,
             table->observed / P / N,
             per_size.v,
             columns.v,
             vec_new(ex, P),
             .totals = side_weights(ex, side, columns).v,
             .squares = sides_row_squares(ex, table->sides, table->samples, columns.v),
             .spreads = vec_new(ex, P),
             .scales = vec_zeros(ex, P)};
  const double *sums = side_cross(ex, side, columns).v;
  for (int p = 0; p < P; p++) {
    m.per_weight[p] = table->weight[p] > 0 ? 1 / table->weight[p] : 0;
    means[p] = table->weight[p] > 0 && m.totals[p] > 0 ? sums[p] / m.totals[p] : 0;
    const double spread = m.squares[p] - means[p] * sums[p];
    m.spreads[p] = spread > 1e-13 * m.squares[p] ? spread : 0;
  }
  rescale(&m, m.spreads);
  return m;
}

Completion completion_of(Exec *ex, const Incomplete *table, int components) {
  const int P = table->samples->Y.rows, N = table->samples->Y.cols;
  const int K = imin(components, imin(P, N));
  const Completion result = {mat_new(ex, P, K + 1), mat_new(ex, N, K + 1), vec_new(ex, P)};
  const Mark scratch = exec_mark(ex);
  const Mat L = mat_cols(result.L, 0, K);
  Model m = model_new(ex, table, K, mat_col(result.L, K));
  mat_fill(result.V, 1);
  for (size_t i = 0; i < mat_size(L); i++) L.v[i] = noise_at(i) - 0.5;
  const Mat kept = mat_new(ex, K, 1); // by the columns of L; the first round's are all the same
  mat_fill(kept, m.share / (1 + m.share));
  double last = INFINITY;
  for (int round = 1; round <= MOST_ROUNDS; round++) {
    const Mark mark = exec_mark(ex);
    Axes U = principal_axes(ex, &m, round > 1 ? scaled_rows(ex, L, m.scales) : L, kept.v, NULL);
    if (round == 1) U.kept = kept.v;
    const Mat scores = fit_scores(ex, &m, U, mat_col(result.L, K));
    const Axes V = principal_axes(ex, &m, scores, U.kept, m.columns);
    mat_copy(mat_cols(result.V, 0, K), V.vectors);
    if (round > 1) mat_copy(kept, mat_view(V.kept, K, 1));
    double *errors = fit_loadings(ex, &m, result.V, kept.v, result.L);
    U = principal_axes(ex, &m, scaled_rows(ex, L, m.scales), kept.v, NULL);
    const double error = leave_out(&m, U, errors, result.slack);
    rescale(&m, errors);
    exec_release(ex, mark);
    if (round >= LEAST_ROUNDS && !(error < 0.99 * last)) break;
    last = error;
  }
  exec_release(ex, scratch);
  return result;
}

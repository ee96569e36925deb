#include "blocks/prior.h"

#include "blocks/completion.h"
#include "data/row_grams.h"
#include "linalg/cholesky.h"
#include "linalg/product.h"

#include <math.h>

enum { SPARE_COMPONENTS = 4 };
static const double UNLISTED_SHARE = 0.1;
// A linear completion may fall to 0 where a count is large. So it stays above this share of the
// first reference, or less where it is the more exact.
static const double FLOOR = 0.5;

// Weight 1 on the cells that have weight 0.
static Side mask_of(Exec *ex, const Side *side) {
  const Sparse S = side->corrections;
  Side mask = {{side->WY.rows, side->WY.cols}, .base = side->base == 0, .blocks = side->blocks};
  mask.held_weight = side->base > 0;
  if (!S.start) return mask;
  int *start = exec_zeros(ex, (size_t)S.cols + 1, sizeof(int));
  int *row = exec_alloc(ex, (size_t)sparse_count(S), sizeof(int));
  double *value = side->base == 0 ? vec_new(ex, sparse_count(S)) : NULL;
  for (int j = 0, count = 0; j < S.cols; start[++j] = count)
    for (int k = S.start[j]; k < S.start[j + 1]; k++)
      if (value || S.value[k] == -side->base) row[count++] = S.row[k];
  if (value) mat_fill(mat_view(value, sparse_count(S), 1), -1);
  mask.corrections = (Sparse){S.rows, S.cols, start, row, value};
  return mask;
}

static Mat ratios(Mat above, Mat below, double otherwise) {
  for (int i = 0; i < above.rows; i++)
    above.v[i] = below.v[i] > 0 ? above.v[i] / below.v[i] : otherwise;
  return above;
}

// The rows' weighted sums over those of the sizes.
static Mat profile_for(Exec *ex, const Sides *sides, Mat row_sums, Mat sizes) {
  return ratios(mat_clone(ex, row_sums),
                side_weights(ex, &sides->basis, by_column_weight(ex, sides, sizes)), 0);
}

// How far the sizes hold for a cell that is left out of them: the slope, within 0 and 1, of
// y - profile on profile * (size without that cell - 1). `expected` holds the sizes' denominators.
static double size_reliability(Exec *ex, const Samples *samples, const Sides *sides,
                               const Prior *prior, Mat expected) {
  const int P = prior->profile.rows, N = prior->sizes.rows;
  const double *m = prior->profile.v, *s = prior->sizes.v;
  const Mat powers = mat_new(ex, N, 3);
  for (int n = 0; n < N; n++)
    for (int k = 0; k < 3; k++) AT(powers, n, k) = k == 0 ? 1 : s[n] * AT(powers, n, k - 1);
  const Mat sums = side_weights(ex, &sides->basis, by_column_weight(ex, sides, powers));
  double *a = vec_new(ex, P), cross = 0, squares = 0;
  const double whole = ex->kernels->dot(P, m, prior->weight);
  for (int p = 0; p < P; p++) { // as if all were 0
    a[p] = m[p] / fmax(1 - m[p] * prior->weight[p] / whole, 1e-9);
    cross -= m[p] * (a[p] * AT(sums, p, 1) - m[p] * AT(sums, p, 0));
    squares +=
        a[p] * (a[p] * AT(sums, p, 2) - 2 * m[p] * AT(sums, p, 1)) + m[p] * m[p] * AT(sums, p, 0);
  }
  for (int n = 0; n < N; n++) {
    const Column weighted = table_column(&sides->scores.WY, n);
    for (int k = 0; k < weighted.count; k++) {
      const int p = column_row(weighted, k);
      const double wy = column_value(weighted, k);
      if (wy == 0 || !(expected.v[n] > 0)) continue;
      const double w =
          samples->Y.dense.v ? wy / AT(samples->Y.dense, p, n) : listed_weight(samples, p, n);
      const double before = a[p] * s[n] - m[p], u = before - a[p] * wy / expected.v[n];
      cross += column_weight(samples, n) * (wy * u - w * m[p] * (u - before));
      squares += column_weight(samples, n) * w * (u * u - before * before);
    }
  }
  return squares > 0 ? fmin(positive_part(cross / squares), 1) : 0;
}

static void find_reference(Exec *ex, const Samples *samples, const Sides *sides, Prior *prior) {
  const Mat row_sums =
      side_cross(ex, &sides->basis, by_column_weight(ex, sides, mat_ones(ex, samples->Y.cols)));
  const Mat column_sums = side_cross(ex, &sides->scores, mat_ones(ex, samples->Y.rows));
  Mat expected = {0};
  prior->sizes = mat_ones(ex, samples->Y.cols);
  for (int round = 0; round < 2; round++) {
    prior->profile = profile_for(ex, sides, row_sums, prior->sizes);
    expected = side_weights(ex, &sides->scores, prior->profile);
    prior->sizes = ratios(mat_clone(ex, column_sums), expected, 1);
  }
  const double reliability = size_reliability(ex, samples, sides, prior, expected);
  for (int n = 0; n < expected.rows; n++)
    prior->sizes.v[n] = 1 + reliability * (prior->sizes.v[n] - 1);
  prior->profile = profile_for(ex, sides, row_sums, prior->sizes);
  const int P = row_sums.rows;
  const double whole = ex->kernels->dot(P, prior->profile.v, prior->weight);
  prior->slack = vec_new(ex, P);
  for (int p = 0; p < P; p++) {
    const double leverage = whole > 0 ? prior->profile.v[p] * prior->weight[p] / whole : 0;
    prior->slack[p] = fmax((1 - reliability * leverage) * (1 - P / prior->observed), 1e-6);
  }
}

Prior prior_new(Exec *ex, const Samples *samples, const Sides *sides) {
  if (!weighs_cells(samples)) return (Prior){0};
  const int P = samples->Y.rows, N = samples->Y.cols;
  Sides *mask = exec_alloc(ex, 1, sizeof(Sides));
  *mask = (Sides){mask_of(ex, &sides->basis), mask_of(ex, &sides->scores)};
  const Mat masked = side_weights(ex, &mask->basis, mat_ones(ex, N));
  Prior prior = {mask, .weight = side_weights(ex, &sides->basis, mat_ones(ex, N)).v,
                 .observed = (double)P * N - ex->kernels->absolute_sum(P, masked.v)};
  if (prior.observed == (double)P * N) return (Prior){0};
  for (int p = 0; p < P; p++)
    prior.weight[p] = masked.v[p] < N ? positive_part(prior.weight[p]) / (N - masked.v[p]) : 0;
  // Unlisted cells all have one weight, and so must their prior.
  const double mean = ex->kernels->absolute_sum(P, prior.weight) / P;
  const bool is_unlisted = samples->base == 0 || samples->blocks.count > 0;
  if (is_unlisted) mat_fill(mat_view(prior.weight, P, 1), samples->base > 0 ? samples->base : mean);
  prior.squares = sides_row_squares(ex, sides, samples, sides->column_weights);
  find_reference(ex, samples, sides, &prior);
  if (!is_unlisted && !samples->A.v) prior.cells = mask->scores.corrections;
  return prior;
}

// Each row weighs the first reference and the completion by the inverse squares of their errors.
Prior prior_completed(Exec *ex, Prior prior, const Samples *samples, const Sides *sides, int rank) {
  const Incomplete table = {samples, sides, prior.weight, prior.sizes.v, prior.observed};
  const Completion expected = completion_of(ex, &table, rank + SPARE_COMPONENTS);
  double *errors = prior_row_losses(ex, &prior, sides, expected.L, expected.V);
  const int P = expected.L.rows, K = expected.L.cols;
  const Mat L = mat_new(ex, P, K + 1), V = mat_new(ex, expected.V.rows, K + 1);
  double *least = vec_new(ex, P);
  for (int p = 0; p < P; p++) {
    errors[p] /= pow(expected.slack[p], 2);
    const double first = errors[p] > 0 ? 1 / (1 + pow(prior.errors[p] / errors[p], 2)) : 0;
    errors[p] += first * (prior.errors[p] - errors[p]);
    for (int k = 0; k < K; k++) AT(L, p, k) = (1 - first) * AT(expected.L, p, k);
    AT(L, p, K) = first * prior.profile.v[p];
    least[p] =
        errors[p] > 0 ? FLOOR * fmin(errors[p] / prior.errors[p], 1) * prior.profile.v[p] : 0;
  }
  mat_copy(mat_cols(V, 0, K), expected.V);
  mat_copy(mat_cols(V, K, 1), prior.sizes);
  double *values = vec_new(ex, sparse_count(prior.cells));
  ex->kernels->rows->sampled_dots(&prior.cells, mat_as_rows(ex, L), mat_as_rows(ex, V).v, values);
  const Sparse cells = prior.cells;
  for (int n = 0; n < cells.cols; n++)
    for (int k = cells.start[n]; k < cells.start[n + 1]; k++) {
      const double lowest = least[cells.row[k]] * prior.sizes.v[n];
      values[k] = values[k] > lowest ? values[k] : lowest;
    }
  prior.cells.value = values;
  prior.errors = errors;
  return prior;
}

double prior_dilution(const Prior *prior) {
  if (!prior->mask || prior->cells.start) return 1;
  const double cells = (double)prior->profile.rows * prior->sizes.rows;
  return fmin(1, prior->observed / (cells - prior->observed));
}

// One component cannot follow both a sample's size and its rows' means, so it is held harder.
double prior_first_share(const Prior *prior, int rank) {
  if (!prior->cells.start) return UNLISTED_SHARE * prior_dilution(prior);
  return rank == 1 ? 4 : 1;
}

// W * Y with the reference in the listed cells, times the share of their row's weight.
static Table filled_table(Exec *ex, const Prior *prior, Table table, double share) {
  const Sparse S = table.sparse, cells = prior->cells;
  if (table.dense.v) {
    table.dense = mat_clone(ex, table.dense);
    for (int j = 0; j < cells.cols; j++)
      for (int k = cells.start[j]; k < cells.start[j + 1]; k++)
        AT(table.dense, cells.row[k], j) = share * prior->weight[cells.row[k]] * cells.value[k];
    return table;
  }
  const size_t count = (size_t)sparse_count(S) + (size_t)sparse_count(cells);
  int *start = exec_zeros(ex, (size_t)S.cols + 1, sizeof(int)),
      *row = exec_alloc(ex, count, sizeof(int));
  double *value = exec_alloc(ex, count, sizeof(double));
  for (int j = 0, next = 0; j < S.cols; start[++j] = next) {
    for (int k = S.start[j]; k < S.start[j + 1]; k++, next++) {
      row[next] = S.row[k];
      value[next] = sparse_value(S, k);
    }
    for (int k = cells.start[j]; k < cells.start[j + 1]; k++, next++) {
      row[next] = cells.row[k];
      value[next] = share * prior->weight[cells.row[k]] * cells.value[k];
    }
  }
  return table_of_sparse((Sparse){S.rows, S.cols, start, row, value});
}

// `by_row` says whether the side's columns are the rows of Y.
static Side tethered_side(Exec *ex, const Prior *prior, Side side, bool by_row, double share) {
  const Sparse S = side.corrections;
  double *corrections = vec_new(ex, sparse_count(S));
  const double unlisted = share * prior->weight[0];
  for (int j = 0; j < S.cols && S.start; j++) {
    for (int k = S.start[j]; k < S.start[j + 1]; k++) {
      const double added =
          (S.value[k] == -side.base) * share * prior->weight[by_row ? j : S.row[k]];
      corrections[k] = S.value[k] + (side.base > 0 ? added : -unlisted);
    }
  }
  side.corrections.value = corrections;
  if (ex->kernels->absolute_sum(sparse_count(S), corrections) == 0) side.corrections = (Sparse){0};
  side.dense = (Mat){0};
  side.base = side.base > 0 ? side.base : unlisted;
  side.held_weight = unlisted;
  return side;
}

Sides prior_applied(Exec *ex, const Prior *prior, const Sides *sides, double share) {
  if (share == 0 || !prior->mask) return *sides;
  Sides tethered = {tethered_side(ex, prior, sides->basis, true, share),
                    tethered_side(ex, prior, sides->scores, false, share), sides->column_weights,
                    sides->total};
  const Sparse cells = prior->cells;
  if (cells.start) {
    sides_adopt(ex, &tethered, filled_table(ex, prior, sides->scores.WY, share));
    for (int j = 0; j < cells.cols; j++)
      for (int k = cells.start[j]; k < cells.start[j + 1]; k++)
        tethered.total += share * prior->weight[cells.row[k]] * cells.value[k] * cells.value[k] *
                          (sides->column_weights ? sides->column_weights[j] : 1);
    return tethered;
  }
  const Mat pull = mat_clone(ex, prior->profile), squares = mat_clone(ex, prior->sizes);
  mat_scale_rows(ex, pull, prior->weight, pull);
  mat_scale(pull, share);
  mat_scale_rows(ex, squares, squares.v, squares);
  const Mat masked = side_weights(ex, &prior->mask->basis, by_column_weight(ex, sides, squares));
  mat_scale_rows(ex, masked, prior->profile.v, masked);
  tethered.total += mat_dot(ex, pull, masked);
  tethered.basis.tether = (Tether){&prior->mask->basis, pull.v, prior->sizes.v};
  tethered.scores.tether = (Tether){&prior->mask->scores, prior->sizes.v, pull.v};
  return tethered;
}

double *prior_row_losses(Exec *ex, const Prior *prior, const Sides *sides, Mat X, Mat V) {
  double *losses = mat_clone(ex, mat_view(prior->squares, X.rows, 1)).v;
  const Mark mark = exec_mark(ex);
  const Mat terms = rows_times(ex, X, side_grams(ex, &sides->basis, V, sides->column_weights));
  mat_add(ex, terms, -2, side_cross(ex, &sides->basis, by_column_weight(ex, sides, V)));
  for (int q = 0; q < X.cols; q++)
    ex->kernels->multiply_add(X.rows, mat_col(terms, q), mat_col(X, q), losses);
  for (int p = 0; p < X.rows; p++) losses[p] = positive_part(losses[p]);
  exec_release(ex, mark);
  return losses;
}

// Leaving a cell out of its sample's scores turns its residual e into e / (1 - h), where h is its
// row's leverage in X. So a row that has a component to itself is predicted no better than by the
// reference.
//
// Let r be the ratio of the fit's loss to the reference's. A completion keeps r of its share. The
// first reference is a normal prior, with the share r / (1 - r); a sample's masked cells err
// together, so each gets a tenth of it, diluted. Above rank 1 that ends at a half: a rank that is
// too high must still show in cross-validation.
double prior_share(Exec *ex, const Prior *prior, Mat X, const double *precision,
                   const double *losses) {
  const Cholesky factor = cholesky_factor(ex, mat_weighted_gram(ex, X, precision), NULL);
  const Mat U = cholesky_whiten(ex, &factor, X);
  const double column_slack = 1 - (double)X.cols * X.rows / prior->observed;
  const double seen = prior->cells.start ? 1 : prior->observed / X.rows / prior->sizes.rows;
  double error = 0, whole = 0;
  for (int p = 0; p < X.rows; p++) {
    double slack = 1;
    for (int q = 0; q < U.cols; q++) slack -= precision[p] * AT(U, p, q) * AT(U, p, q) / seen;
    slack *= column_slack;
    const double most = prior->errors[p];
    error += slack > 1e-6 ? fmin(losses[p] / (slack * slack), most) : most;
    whole += most;
  }
  const double ratio = whole > 0 ? error / whole : 1;
  if (!(ratio > 1e-9)) return 0;
  if (prior->cells.start) return ratio * prior_first_share(prior, X.cols);
  const double ceiling = X.cols == 1 ? 10 : 0.5;
  return ratio / (10 * (1 - ratio) / prior_dilution(prior) + 1 / ceiling);
}

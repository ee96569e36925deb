#include "data/masked_cells.h"

#include "linalg/kernels.h"

#include <math.h>

bool masks_cells(const WeightedTable *data) {
  for (int k = 0; k < sparse_count(data->exceptions); k++)
    if (data->exceptions.value[k] == 0) return true;
  return false;
}

static Sparse list_masked(Exec *ex, Sparse S) {
  int *start = exec_zeros(ex, (size_t)S.cols + 1, sizeof(int));
  int *row = exec_alloc(ex, (size_t)sparse_count(S), sizeof(int));
  for (int j = 0, count = 0; j < S.cols; start[++j] = count)
    for (int k = S.start[j]; k < S.start[j + 1]; k++)
      if (S.value[k] == 0) row[count++] = S.row[k];
  return (Sparse){S.rows, S.cols, start, row};
}

static double sample_weight(const Sides *sides, int n) {
  return sides->column_weights ? sides->column_weights[n] : 1;
}

// Honest predictions vary no more than the observed cells of their rows do. A few masked cells may
// hold outliers by chance, so there is room for two of the largest besides.
static double allowed_pull(Exec *ex, const WeightedTable *data, const Sides *sides,
                           const MaskedCells *masked) {
  const int P = data->Y.rows, N = data->Y.cols;
  double *squares = vec_zeros(ex, P), *widest = vec_zeros(ex, P), sum = 0, outlier = 0;
  for (int n = 0; n < N; n++) {
    const Column weighted = table_column(&sides->scores.WY, n);
    for (int k = 0; k < weighted.count; k++) {
      const int p = column_row(weighted, k);
      const double wy = column_value(weighted, k);
      const double y = table_at(&data->Y, p, n);
      squares[p] += wy * y / N;
      if (wy > 0) widest[p] = fmax(widest[p], y - masked->mean[p]);
    }
  }
  for (int n = 0; n < N; n++) {
    for (int k = masked->cells.start[n]; k < masked->cells.start[n + 1]; k++) {
      const int p = masked->cells.row[k];
      const double mean = masked->mean[p], weight = masked->weight[p];
      sum += sample_weight(sides, n) * positive_part(squares[p] - weight * mean * mean);
      outlier = fmax(outlier, sample_weight(sides, n) * weight * widest[p] * widest[p]);
    }
  }
  return 1.5 * sum + 2 * outlier + 1e-12 * sides->total;
}

MaskedCells masked_cells_new(Exec *ex, const WeightedTable *data, const Sides *sides) {
  const int P = data->Y.rows, N = data->Y.cols;
  const Mat ones = mat_new(ex, N, 1);
  mat_fill(ones, 1);
  MaskedCells masked = {list_masked(ex, data->exceptions), side_cross(ex, &sides->basis, ones).v,
                        side_weights(ex, &sides->basis, ones).v};
  for (int p = 0; p < P; p++) {
    masked.mean[p] = masked.weight[p] > 0 ? masked.mean[p] / masked.weight[p] : 0;
    masked.weight[p] /= N;
  }
  masked.allowed = allowed_pull(ex, data, sides, &masked);
  return masked;
}

Sides masked_cells_tethered(Exec *ex, const MaskedCells *masked, const Sides *sides, double share) {
  Sides tethered = *sides;
  const Sparse S = sides->scores.corrections, cells = masked->cells;
  double *corrections = vec_new(ex, sparse_count(S)), *values = vec_new(ex, sparse_count(cells));
  for (int n = 0, next = 0; n < S.cols; n++) {
    for (int k = S.start[n]; k < S.start[n + 1]; k++) {
      const int p = S.row[k];
      corrections[k] = S.value[k];
      if (next == cells.start[n + 1] || cells.row[next] != p) continue;
      corrections[k] += share * masked->weight[p];
      values[next] = share * masked->weight[p] * masked->mean[p];
      tethered.total += sample_weight(sides, n) * values[next++] * masked->mean[p];
    }
  }
  tethered.scores.dense = tethered.basis.dense = (Mat){0};
  tethered.scores.corrections.value = corrections;
  tethered.scores.extra = (Sparse){cells.rows, cells.cols, cells.start, cells.row, values};
  tethered.basis.corrections = sparse_transpose(ex, tethered.scores.corrections);
  tethered.basis.extra = sparse_transpose(ex, tethered.scores.extra);
  return tethered;
}

double masked_cells_pull(Exec *ex, const MaskedCells *masked, const Sides *sides, Mat X, Mat V) {
  const Mark mark = exec_mark(ex);
  const Sparse cells = masked->cells;
  double *fit = vec_new(ex, sparse_count(cells)), pull = 0;
  ex->kernels->rows->sampled_dots(&cells, mat_as_rows(ex, X), mat_as_rows(ex, V).v, fit);
  for (int n = 0; n < cells.cols; n++) {
    for (int k = cells.start[n]; k < cells.start[n + 1]; k++) {
      const int p = cells.row[k];
      const double distance = fit[k] - masked->mean[p];
      pull += sample_weight(sides, n) * masked->weight[p] * distance * distance;
    }
  }
  exec_release(ex, mark);
  return pull;
}

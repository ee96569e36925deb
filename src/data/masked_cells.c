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

static double reference(const MaskedCells *masked, int p, int n) {
  return masked->profile[p] * masked->sizes[n];
}

// The least-squares factor of one side, given a single column for the other.
static double *best_factor(Exec *ex, const Side *side, double *other) {
  const Mat column = mat_view(other, side->WY.rows, 1);
  double *factor = side_cross(ex, side, column).v;
  const double *squares = side_grams(ex, side, column, NULL).v;
  const double least = 1e-12 * ex->kernels->range(side->WY.cols, squares).greatest;
  for (int i = 0; i < side->WY.cols; i++)
    factor[i] = squares[i] > least ? factor[i] / squares[i] : 0;
  return factor;
}

// Honest predictions stray from the reference about as far as the observed cells of their rows do,
// and their squares get `slack` times that. A few masked cells may hold outliers by chance, so
// there is room for two of the largest besides.
static MaskedCells with_reference(Exec *ex, const WeightedTable *data, const Sides *sides,
                                  MaskedCells masked, double slack) {
  const int P = data->Y.rows, N = data->Y.cols;
  double *losses = vec_zeros(ex, P), *widest = vec_zeros(ex, P), sum = 0, outlier = 0;
  double mean_weight = 0;
  masked.profile = best_factor(ex, &sides->basis, masked.sizes);
  for (int n = 0; n < N; n++) {
    mean_weight += sample_weight(sides, n) / N;
    const Column weighted = table_column(&sides->scores.WY, n);
    for (int k = 0; k < weighted.count; k++) {
      const int p = column_row(weighted, k);
      const double wy = column_value(weighted, k);
      const double residual = table_at(&data->Y, p, n) - reference(&masked, p, n);
      losses[p] += wy * residual; // the residuals are orthogonal to the reference
      if (wy > 0) widest[p] = fmax(widest[p], residual);
    }
  }
  for (int n = 0; n < N; n++) {
    for (int k = masked.cells.start[n]; k < masked.cells.start[n + 1]; k++) {
      const int p = masked.cells.row[k];
      sum += sample_weight(sides, n) * positive_part(losses[p]) / N;
      outlier = fmax(outlier, sample_weight(sides, n) * masked.weight[p] * widest[p] * widest[p]);
    }
  }
  masked.loss = 0;
  for (int p = 0; p < P; p++) masked.loss += mean_weight * positive_part(losses[p]);
  masked.allowed = slack * sum + 2 * outlier + 1e-12 * sides->total;
  return masked;
}

MaskedCells masked_cells_new(Exec *ex, const WeightedTable *data, const Sides *sides) {
  const Mat ones = mat_new(ex, data->Y.cols, 1);
  mat_fill(ones, 1);
  const Mat weight = side_weights(ex, &sides->basis, ones);
  mat_scale(weight, 1.0 / ones.rows);
  const MaskedCells masked = {list_masked(ex, data->exceptions), .sizes = ones.v,
                              .weight = weight.v};
  return with_reference(ex, data, sides, masked, 1.5);
}

// This reference is itself less sure in masked cells than in observed ones, so it has more slack.
MaskedCells masked_cells_scaled(Exec *ex, const WeightedTable *data, const Sides *sides,
                                const MaskedCells *means) {
  MaskedCells masked = *means;
  masked.sizes = best_factor(ex, &sides->scores, means->profile);
  return with_reference(ex, data, sides, masked, 4);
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
      values[next] = share * masked->weight[p] * reference(masked, p, n);
      tethered.total += sample_weight(sides, n) * values[next++] * reference(masked, p, n);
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
      const double distance = fit[k] - reference(masked, p, n);
      pull += sample_weight(sides, n) * masked->weight[p] * distance * distance;
    }
  }
  exec_release(ex, mark);
  return pull;
}

#include "data/samples.h"

#include <math.h>

Samples samples_simplify(Exec *ex, Samples samples) {
  const Mat W = samples.W;
  if (!W.v) return samples;
  for (int n = 0; n < W.cols; n++)
    for (int p = 1; p < W.rows; p++)
      if (AT(W, p, n) != AT(W, 0, n)) return samples;
  return (Samples){samples.Y, samples.A, .column_weights = mat_clone(ex, mat_rows(W, 0, 1)).v};
}

// The typical weight of a column is sum(w^2) / sum(w): that of its observed cells under a mask.
static double typical_weight(int count, const double *w) {
  double largest = 0, sum = 0, squares = 0;
  for (int p = 0; p < count; p++) largest = w[p] > largest ? w[p] : largest;
  if (largest == 0) return 0;
  for (int p = 0; p < count; p++) {
    const double share = w[p] / largest; // exactly 1 where the weights are equal
    sum += share;
    squares += share * share;
  }
  return largest * (squares / sum);
}

// The same measure along each row, of the weights relative to their columns'; and the row means.
static void summarise_rows(Exec *ex, const Samples *samples, const double *column, double *scale,
                           double *mean) {
  const int P = samples->Y.rows;
  double *shares = vec_zeros(ex, P), *weight = vec_zeros(ex, P);
  for (int p = 0; p < P; p++) scale[p] = mean[p] = 0;
  for (int n = 0; n < samples->Y.cols; n++) {
    if (column[n] == 0) continue;
    for (int p = 0; p < P; p++) {
      const double w = AT(samples->W, p, n), share = w / column[n];
      shares[p] += share;
      scale[p] += share * share;
      weight[p] += w;
      mean[p] += w * AT(samples->Y, p, n);
    }
  }
  for (int p = 0; p < P; p++) {
    if (shares[p] == 0) continue;
    scale[p] /= shares[p];
    mean[p] /= weight[p];
  }
}

Samples samples_fill(Exec *ex, const Samples *samples, double *row_scale) {
  const int P = samples->Y.rows, N = samples->Y.cols;
  double *column = vec_new(ex, N), *mean = vec_new(ex, P), *root = vec_new(ex, P), largest = 0;
  for (int n = 0; n < N; n++) column[n] = typical_weight(P, mat_col(samples->W, n));
  summarise_rows(ex, samples, column, row_scale, mean);
  for (int p = 0; p < P; p++) largest = fmax(largest, row_scale[p]);
  for (int p = 0; p < P && largest > 0; p++) row_scale[p] /= largest;
  for (int p = 0; p < P; p++) root[p] = sqrt(row_scale[p]);
  const Mat filled = mat_new(ex, P, N);
  for (int n = 0; n < N; n++) {
    column[n] *= largest;
    for (int p = 0; p < P; p++) {
      const double w = AT(samples->W, p, n), expected = row_scale[p] * column[n];
      const double trust = w < expected ? w / expected : w > 0;
      AT(filled, p, n) = root[p] * (trust * AT(samples->Y, p, n) + (1 - trust) * mean[p]);
    }
  }
  exec_tick(ex, 20.0 * P * N);
  return (Samples){filled, samples->A, .column_weights = column};
}

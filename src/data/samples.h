// The data of a model with covariates. Samples are columns.
#ifndef FASTNMFKC_SAMPLES_H
#define FASTNMFKC_SAMPLES_H

#include "linalg/matrix.h"

// At most one kind of weights is set. Cells of weight 0 hold any finite number.
typedef struct {
  Mat Y;                        // P x N
  Mat A;                        // D x N
  Mat W;                        // P x N, or none
  const double *column_weights; // N, or NULL
} Samples;

static inline double column_weight(const Samples *samples, int n) {
  return samples->column_weights ? samples->column_weights[n] : 1;
}

static inline double cell_weight(const Samples *samples, int p, int n) {
  return samples->W.v ? AT(samples->W, p, n) : column_weight(samples, n);
}

// How many columns of `rows` values make a block that stays in the second-level cache.
static inline int block_width(int rows) {
  return imax(8, 16384 / imax(rows, 1));
}

// The same samples, with cell weights that are equal down each column held as column weights.
Samples samples_simplify(Exec *ex, Samples samples);

// A stand-in for samples with cell weights, W[p, n] ~ row_scale[p] * column_weights[n], on which
// the unweighted methods work. Its Y is the data, moved towards the row's mean as far as W falls
// short of that product, times sqrt(row_scale). `row_scale` receives P values in [0, 1].
Samples samples_fill(Exec *ex, const Samples *samples, double *row_scale);

#endif

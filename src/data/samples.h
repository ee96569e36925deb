// The data of every model: a table Y, its weights, and covariates if there are any. Samples are
// columns. Weights are one number but for listed cells, so that a few NA cost memory only for
// themselves.
#ifndef FASTNMFKC_SAMPLES_H
#define FASTNMFKC_SAMPLES_H

#include "data/blocks.h"
#include "data/table.h"

// Cells of weight 0 hold any finite number. A network lists only the upper triangle's exceptions.
typedef struct {
  Table Y;                      // P x N
  Mat A;                        // D x N, or none
  const double *column_weights; // N factors on the weights below, or NULL
  double base;                  // the weight of a cell that is not listed
  Sparse exceptions;            // other weights; or none
  Blocks blocks;                // of weight 0, without any exception in them; or none
} Samples;

// Some of the columns, cells or groups, from 0.
typedef struct {
  const int *items;
  int count;
} Subset;

static inline double column_weight(const Samples *samples, int n) {
  return samples->column_weights ? samples->column_weights[n] : 1;
}

// Without the column's factor or the blocks.
static inline double listed_weight(const Samples *samples, int i, int j) {
  const int entry = samples->exceptions.start ? sparse_find(samples->exceptions, i, j) : -1;
  return entry < 0 ? samples->base : sparse_value(samples->exceptions, entry);
}

static inline Column exceptions_in(const Samples *samples, int j) {
  const Table exceptions = table_of_sparse(samples->exceptions);
  return samples->exceptions.start ? table_column(&exceptions, j) : (Column){0};
}

static inline bool weighs_cells(const Samples *samples) {
  return sparse_count(samples->exceptions) > 0 || samples->blocks.count > 0;
}

// How many columns of `rows` values make a block that stays in the second-level cache.
static inline int block_width(int rows) {
  return imax(8, 16384 / imax(rows, 1));
}

// Column j in full: its values, and its weights with their factor.
void samples_values(const Samples *samples, int j, double *y);
void samples_weights(const Samples *samples, int j, double *w);

// The same weights, as factors on the columns and a mask wherever they are no more than that.
Samples samples_simplified(Exec *ex, Samples samples);

// Sparse weights as dense ones arrive, with their zeros listed, unless those are far too many.
Samples samples_listing_zeros(Exec *ex, Samples samples);

// The N items but for the `held` ones, ascending.
Subset subset_without(Exec *ex, Subset held, int N);

// The columns of positive weight.
Subset samples_observed(Exec *ex, const Samples *samples);

// Those columns alone; no copy if they are all.
Samples samples_columns(Exec *ex, const Samples *samples, Subset columns);

// With weight 0 on the held blocks.
Samples samples_without_blocks(Exec *ex, const Samples *samples, Blocks blocks);

// With weight 0 on the `cells`, which are linear indices.
Samples samples_without(Exec *ex, const Samples *samples, Subset cells);

#endif

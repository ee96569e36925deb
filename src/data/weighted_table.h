// A table with weights that are one number but for listed cells, so that a few NA or a mask cost
// memory only for themselves.
#ifndef FASTNMFKC_WEIGHTED_TABLE_H
#define FASTNMFKC_WEIGHTED_TABLE_H

#include "data/table.h"

// Cells of weight 0 hold any finite number. A network lists only the upper triangle's exceptions.
typedef struct {
  Table Y;
  double base;
  Sparse exceptions;            // other weights; or none
  const double *column_weights; // positive factors on the above, or NULL
} WeightedTable;

// Without the column's factor.
static inline double listed_weight(const WeightedTable *data, int i, int j) {
  const int entry = sparse_find(data->exceptions, i, j);
  return entry < 0 ? data->base : sparse_value(data->exceptions, entry);
}

static inline double column_factor(const WeightedTable *data, int j) {
  return data->column_weights ? data->column_weights[j] : 1;
}

// Column j in full: its values, and its weights with their factor.
void weighted_table_column(const WeightedTable *data, int j, double *y, double *w);

WeightedTable weighted_table_columns(Exec *ex, const WeightedTable *data, const int *columns,
                                     int count);

// With weight 0 on the `cells`, which are linear indices.
WeightedTable weighted_table_without(Exec *ex, const WeightedTable *data, const int *cells,
                                     int count);

#endif

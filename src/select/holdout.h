// Holding out columns or cells of dense samples or of a weighted table, and scoring X B on them.
#ifndef FASTNMFKC_HOLDOUT_H
#define FASTNMFKC_HOLDOUT_H

#include "data/samples.h"
#include "data/weighted_table.h"
#include "select/grid.h"

typedef struct {
  Samples samples;
  const WeightedTable *table; // in place of the samples, or NULL
  int P;
  bool by_column;
  double *row_weights, *row_sums; // P each: of w and of w * y
  double mean;
} Holdout;

Holdout holdout_new(Exec *ex, Samples samples, const WeightedTable *table, bool by_column);

// The samples with weight 0 on what the split holds out.
Samples holdout_training(Exec *ex, const Holdout *holdout, Split split);

// The columns of M that a split by column holds out, or M itself for a split by cell.
Mat holdout_columns(Exec *ex, const Holdout *holdout, Split split, Mat M);

// B has the columns that holdout_columns gives.
void holdout_score(Exec *ex, const Holdout *holdout, Split split, Mat X, Mat B, Scorer *scorer);

#endif

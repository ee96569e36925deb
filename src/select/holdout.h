// Holding out columns or cells of dense samples or of a weighted table, and scoring X B on them.
#ifndef FASTNMFKC_HOLDOUT_H
#define FASTNMFKC_HOLDOUT_H

#include "data/samples.h"
#include "data/weighted_table.h"
#include "select/grid.h"

// In the order of `holdout_kinds` in R/grid.R. Where the covariates are a kernel of the samples, a
// held-out column takes its row of them along.
typedef enum { HOLD_CELLS, HOLD_COLUMNS, HOLD_KERNEL_COLUMNS } HoldoutKind;

typedef struct {
  Samples samples;
  const WeightedTable *table; // in place of the samples, or NULL
  int P;
  HoldoutKind kind;
  double *row_weights, *row_sums; // P each: of w and of w * y
  double mean;
} Holdout;

Holdout holdout_new(Exec *ex, Samples samples, const WeightedTable *table, HoldoutKind kind);

// The columns, of N, that a split by column leaves for training; ascending.
Split holdout_kept(Exec *ex, Split split, int N);

// The samples without what the split holds out, or with weight 0 there.
Samples holdout_training(Exec *ex, const Holdout *holdout, Split split);

// Those `columns` of the covariates A, as the model of a split by column sees them.
Mat holdout_covariates(Exec *ex, const Holdout *holdout, Split split, Mat A, Split columns);

// C A, for the columns that the split holds out, or for all under a split by cell.
Mat holdout_scores(Exec *ex, const Holdout *holdout, Split split, Mat C, Mat A);

// B has the columns that holdout_scores gives.
void holdout_score(Exec *ex, const Holdout *holdout, Split split, Mat X, Mat B, Scorer *scorer);

#endif

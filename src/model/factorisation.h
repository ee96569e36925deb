// The non-negative model on a weighted table, dense or sparse: Y ~ X B, or X C A, under squared
// error or the Kullback-Leibler divergence.
#ifndef FASTNMFKC_FACTORISATION_H
#define FASTNMFKC_FACTORISATION_H

#include "data/masked_cells.h"
#include "model/fit.h"
#include "model/regression.h"

// What the fits to one table share, whatever their rank and start.
typedef struct {
  WeightedTable data;
  Sides sides;
  Mat A; // or none
  const Settings *settings;
  Mat U;                        // leading left singular vectors, under "als"
  Sides compressed;             // on them
  MaskedCells masked, scaled;   // under "als", if there are any; with each reference
  bool grows;                   // so many are masked that the start is grown
  const Regression *regression; // for "als" with covariates under squared error
} Factorisation;

const Factorisation *factorisation_new(Exec *ex, WeightedTable data, Mat A,
                                       const Settings *settings, int max_rank);

// Without covariates, the fit's C is B. Not for a problem that has a `regression`.
Fit factorisation_fit(Exec *ex, const Factorisation *problem, int rank, const Start *start);

// The B (Q x N) that fits new columns best with X held.
Mat factorisation_scores(Exec *ex, WeightedTable data, const Settings *settings, Mat X);

#endif

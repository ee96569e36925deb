// A grid over the models Y ~ X C A under squared error.
#ifndef FASTNMFKC_REGRESSION_GRID_H
#define FASTNMFKC_REGRESSION_GRID_H

#include "model/regression.h"
#include "select/holdout.h"

typedef struct {
  Samples samples;
  const Moments *moments; // in place of the samples, or NULL
  const Settings *settings;
  Coding coding;
  HoldoutKind holds;
  Fit (*fit)(Exec *ex, const RankedRegression *problem, const Start *start);
} RegressionGrid;

void regression_grid_run(Exec *ex, const Grid *grid, const RegressionGrid *task);

#endif

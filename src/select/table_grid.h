// A grid over the non-negative model on a weighted table.
#ifndef FASTNMFKC_TABLE_GRID_H
#define FASTNMFKC_TABLE_GRID_H

#include "data/weighted_table.h"
#include "select/holdout.h"

typedef struct {
  WeightedTable data;
  Mat A; // or none: then held-out columns get the scores that fit them best
  const Settings *settings;
  HoldoutKind holds;
} TableGrid;

void table_grid_run(Exec *ex, const Grid *grid, const TableGrid *task);

#endif

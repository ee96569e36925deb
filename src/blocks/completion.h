// The expected values of masked cells, given the observed ones, under a factor model whose weak
// components are shrunk away. With nothing to learn from the other rows, they are the rows' means.
#ifndef FASTNMFKC_COMPLETION_H
#define FASTNMFKC_COMPLETION_H

#include "data/sides.h"

typedef struct {
  const Samples *samples;
  const Sides *sides;
  const double *weight; // P: the mean weight of each row's observed cells
  const double *sizes;  // N, with a mean of about 1
  double observed;      // the number of cells that are not masked
} Incomplete;

// The expected table is L V'.
typedef struct {
  Mat L, V;
  double *slack; // P: what a cell's residual is divided by when the cell is left out
} Completion;

Completion completion_of(Exec *ex, const Incomplete *table, int components);

#endif

// The selection engine: fits a model for each split of the data, candidate and start, and scores
// the best start of each on what its split holds out. It knows a model only through GridModel.
// An ordinary fit is a grid of one split that holds out nothing.
#ifndef FASTNMFKC_GRID_H
#define FASTNMFKC_GRID_H

#include "model/fit.h"
#include "select/score.h"

// What a split holds out. The model decides whether items are columns, cells or groups.
typedef struct {
  const int *items; // from 0
  int count;
  int partition; // splits of one partition, as the folds of one seed, are disjoint
} Split;

// One split with one candidate.
typedef struct {
  int split, rank;
  const Start *starts;
  int start_count;
  double *predictions; // receives one per held-out cell, unless NULL
  Fit *fits;           // result: one per start; the factors only if they are to be kept
  Score score;         // result: of the start with the least training loss
} GridCell;

typedef struct {
  const void *context;
  double split_bytes, cell_bytes; // roughly what the next two functions keep
  // The work that a split's candidates share, and then the work that a candidate's starts share.
  const void *(*prepare)(Exec *ex, const void *context, int split);
  const void *(*specialise)(Exec *ex, const void *prepared, int rank);
  Fit (*fit)(Exec *ex, const void *specialised, const Start *start);
  void (*score)(Exec *ex, const void *prepared, const Fit *fit, Scorer *scorer);
} GridModel;

typedef struct {
  const Split *splits;
  int split_count;
  GridCell *cells; // ordered by split
  int cell_count;
  int max_rank;
  bool keep_fits; // return the fits instead of scoring them
  LossFunction loss;
} Grid;

void grid_run(Exec *ex, const Grid *grid, const GridModel *model);

#endif

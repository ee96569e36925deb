// Nothing in the loss holds a fit in its masked cells. Where the observed cells of a sample say
// little about a component, the exact fit can put values there far outside the data's range.
#ifndef FASTNMFKC_MASKED_CELLS_H
#define FASTNMFKC_MASKED_CELLS_H

#include "data/sides.h"

// The masked cells, and a reference for them: the rank-1 fit profile[p] * sizes[n].
typedef struct {
  Sparse cells;    // of weight 0, among the listed exceptions
  double *profile; // P
  double *sizes;   // N
  double *weight;  // P: each row's mean weight
  double loss;     // of the reference, at the samples' mean weight
  double allowed;  // the pull (see below) beyond which a fit has run away
} MaskedCells;

bool masks_cells(const WeightedTable *data);

// With the rows' means for a reference.
MaskedCells masked_cells_new(Exec *ex, const WeightedTable *data, const Sides *sides);

// With those means scaled to each sample, which is far closer where samples differ mainly in size.
MaskedCells masked_cells_scaled(Exec *ex, const WeightedTable *data, const Sides *sides,
                                const MaskedCells *means);

// The sides with each masked cell observed at its reference, with `share` of its row's mean weight.
Sides masked_cells_tethered(Exec *ex, const MaskedCells *masked, const Sides *sides, double share);

// What a share of 1 adds to the loss of X V'.
double masked_cells_pull(Exec *ex, const MaskedCells *masked, const Sides *sides, Mat X, Mat V);

#endif

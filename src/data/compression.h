// A table of low rank that stands in for a large one while starts are tried.
#ifndef FASTNMFKC_COMPRESSION_H
#define FASTNMFKC_COMPRESSION_H

#include "data/sides.h"

// W * Y with its rows and columns multiplied by scales, which may be NULL, and projected on its
// leading left singular vectors, with even weights. Those vectors are the `own` of its basis.
Sides sides_compressed(Exec *ex, const Sides *sides, int count, const double *row_scales,
                       const double *column_scales);

// The same for a table whose weights are far from even, but all positive: by a few rounds of
// weighted regressions on each side in turn.
Sides sides_regressed(Exec *ex, const Sides *sides, int count);

#endif

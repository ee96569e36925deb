// The signed model: Y ~ X C A with only X >= 0.
#ifndef FASTNMFKC_SIGNED_H
#define FASTNMFKC_SIGNED_H

#include "model/fit.h"
#include "model/regression.h"

// Under "mu".
static inline bool starts_warm(const Start *start) {
  return !start->C.v && !start->Cp.v;
}

Fit signed_fit(Exec *ex, const RankedRegression *problem, const Start *start);

#endif

// The signed model: Y ~ X C A with only X >= 0.
#ifndef FASTNMFKC_SIGNED_H
#define FASTNMFKC_SIGNED_H

#include "model/fit.h"
#include "model/regression.h"

static inline bool starts_warm(const Settings *settings, const Start *start) {
  return settings->solver == SOLVER_MU && !start->C.v && !start->Cp.v;
}

Fit signed_fit(Exec *ex, const RankedRegression *problem, const Start *start);

#endif

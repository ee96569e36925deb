// The non-negative model with covariates, under squared error: Y ~ X C A with X and C >= 0.
#ifndef FASTNMFKC_NONNEGATIVE_H
#define FASTNMFKC_NONNEGATIVE_H

#include "model/fit.h"
#include "model/regression.h"

// "mu" needs a loss without cell weights; factorisation.h has the one for any weights.
Fit nonnegative_fit(Exec *ex, const RankedRegression *problem, const Start *start);

// The start's C transposed, or all ones.
Mat nonnegative_start(Exec *ex, const Start *start, int D);

#endif

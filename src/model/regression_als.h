#ifndef FASTNMFKC_REGRESSION_ALS_H
#define FASTNMFKC_REGRESSION_ALS_H

#include "model/fit.h"
#include "model/regression.h"

// Sets the factors, the trace, the objective and the guard.
Fit regression_als(Exec *ex, const RankedRegression *problem, const Start *start);

#endif

#ifndef FASTNMFKC_NETWORK_ALS_H
#define FASTNMFKC_NETWORK_ALS_H

#include "model/network.h"

// One run from X, which it uses as scratch. C may be absent.
Fit network_als(Exec *ex, const NetworkProblem *problem, Mat X, Mat C);

// Normalises X and moves the scales into both sides of C, unless that is absent. Returns them.
const double *network_normalise(Exec *ex, const NetworkProblem *problem, Mat X, Mat C);

#endif

#ifndef FASTNMFKC_NONNEGATIVE_MU_H
#define FASTNMFKC_NONNEGATIVE_MU_H

#include "data/moments.h"
#include "model/driver.h"
#include "model/settings.h"

// The multiplicative updates for Y ~ X C A with everything non-negative, from (X, V = C').
Trace nonnegative_mu(Exec *ex, const Moments *moments, const Settings *settings, Mat X, Mat V);

#endif

#ifndef FASTNMFKC_NONNEGATIVE_MU_H
#define FASTNMFKC_NONNEGATIVE_MU_H

#include "data/loss.h"
#include "model/driver.h"
#include "model/settings.h"

// What the published updates of the non-negative model add to each denominator.
static const double NONNEGATIVE_OFFSET = 1e-10;

// Those updates for Y ~ X C A on moments, from (X, V = C').
Trace nonnegative_mu(Exec *ex, const Loss *loss, const Settings *settings, Mat X, Mat V);

#endif

#ifndef FASTNMFKC_TABLE_MU_H
#define FASTNMFKC_TABLE_MU_H

#include "model/factorisation.h"

// Multiplicative updates from (X, V = C'), in place.
Fit table_mu(Exec *ex, const Factorisation *problem, Mat X, Mat V);

#endif

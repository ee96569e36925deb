#ifndef FASTNMFKC_NETWORK_MU_H
#define FASTNMFKC_NETWORK_MU_H

#include "model/network.h"

// The start holds X and, as the type needs, C or Cp and Cn.
Fit network_mu(Exec *ex, const NetworkProblem *problem, const Start *start);

#endif

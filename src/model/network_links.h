// The links between groups: the symmetric C that minimises <C, K C K> - 2 <T, C> + l1 * sum(C).
#ifndef FASTNMFKC_NETWORK_LINKS_H
#define FASTNMFKC_NETWORK_LINKS_H

#include "model/network.h"

// Improves C within what the problem's type allows.
void links_solve(Exec *ex, const NetworkProblem *problem, Mat K, Mat T, Mat C);

// The positive scales of the columns of X that stand in for the best diagonal C.
const double *links_as_scales(Exec *ex, Mat K, Mat T);

#endif

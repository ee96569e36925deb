#ifndef FASTNMFKC_DISTANCES_H
#define FASTNMFKC_DISTANCES_H

#include "linalg/matrix.h"

// For each column of U, the squared distance to the nearest column of V. With `self`, V is U and a
// column is not its own neighbour.
void nearest_distances(Exec *ex, Mat U, Mat V, bool self, double *out);

#endif

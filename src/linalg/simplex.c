// The projection is max(y - tau, 0). Michelot's (1986) iteration raises tau to its value in a few
// passes, without sorting.
#include "linalg/simplex.h"

#include "linalg/matrix.h"

void simplex_project(int n, double *y) {
  // Measured from the largest score, tau lies in [-1, 0), so large scores lose no digits.
  double top = y[0];
  for (int i = 1; i < n; i++) top = y[i] > top ? y[i] : top;
  for (int i = 0; i < n; i++) y[i] -= top;
  double tau = -1;
  for (int support = n + 1;;) {
    double excess = 0;
    int count = 0;
    for (int i = 0; i < n; i++) {
      excess += positive_part(y[i] - tau);
      count += y[i] > tau;
    }
    if (count >= support) break;
    support = count;
    tau += (excess - 1) / count;
  }
  for (int i = 0; i < n; i++) y[i] = positive_part(y[i] - tau);
}

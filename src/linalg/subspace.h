// Approximate leading eigenvectors of a large symmetric operator, good enough for a start.
#ifndef FASTNMFKC_SUBSPACE_H
#define FASTNMFKC_SUBSPACE_H

#include "linalg/matrix.h"

typedef struct {
  int n;
  // out = the operator times V; both are laid out by mat_by_row.
  void (*apply)(Exec *ex, const void *context, Mat V, Mat out);
  const void *context;
  int least_products; // before the values are trusted to have settled
  double tolerance;   // on their relative change in a round
} Operator;

// Up to `count` orthonormal vectors, by decreasing magnitude of their eigenvalues.
Mat subspace_leading(Exec *ex, const Operator *op, int count);

#endif

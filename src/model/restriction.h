// The scale of X, which the loss leaves free.
#ifndef FASTNMFKC_RESTRICTION_H
#define FASTNMFKC_RESTRICTION_H

#include "linalg/matrix.h"
#include "model/settings.h"

// What normalising divides each column by; 1 for a zero column.
double *basis_scales(Exec *ex, Restriction restriction, Mat X);

// Normalises X, and returns those divisors.
double *restrict_basis(Exec *ex, Restriction restriction, Mat X);

// Moves those divisors into the columns of V = C', which keeps X C as it was.
void absorb_scales(const Exec *ex, const double *scales, Mat V);

#endif

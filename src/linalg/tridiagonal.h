// S = U T U' with U orthogonal and T tridiagonal. In this basis a system in S + shift * I costs
// O(n) for any shift, which is what eigenvectors would give at three times the price.
#ifndef FASTNMFKC_TRIDIAGONAL_H
#define FASTNMFKC_TRIDIAGONAL_H

#include "linalg/matrix.h"

typedef struct {
  int n;
  double *diagonal; // n
  double *below;    // n: below[j] is T[j + 1, j]; the last is 0
  double norm;      // an upper bound on the eigenvalues, within a factor of 3
  Mat V;            // n x n: column j holds Householder vector j from row j + 1 on
  Mat couplings;    // for each block of vectors, the R of their product I - V R V'
} Tridiagonal;

// T + shift * I = L D L', with L unit lower bidiagonal.
typedef struct {
  int n;
  double *l;         // n: l[j] is L[j, j - 1]; l[0] is 0
  double *inverse_d; // n
} ShiftedFactor;

// Reads the lower triangle of S, and overwrites S with the Householder vectors.
Tridiagonal tridiagonal_reduce(Exec *ex, Mat S);

// B = B U, and B = B U'.
void tridiagonal_enter(Exec *ex, const Tridiagonal *t, Mat B);
void tridiagonal_leave(Exec *ex, const Tridiagonal *t, Mat B);

// T must be positive semi-definite, and the shift above its rounding.
ShiftedFactor tridiagonal_shift(Exec *ex, const Tridiagonal *t, double shift);

// B = B (T + shift * I)^-1
void tridiagonal_solve(const ShiftedFactor *factor, Mat B);

#endif

#ifndef FASTNMFKC_SIMPLEX_H
#define FASTNMFKC_SIMPLEX_H

// Replaces the finite y by the nearest point that is non-negative and sums to 1.
void simplex_project(int n, double *y);

#endif

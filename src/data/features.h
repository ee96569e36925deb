// Maps from raw inputs to covariates.
#ifndef FASTNMFKC_FEATURES_H
#define FASTNMFKC_FEATURES_H

#include "linalg/matrix.h"

// Random Fourier features (Rahimi and Recht 2007): sqrt(2 / D) * cos(omega u + phase).
typedef struct {
  Mat omega;           // D x p
  const double *phase; // D
} FeatureMap;

// Z (D x N) = the features of the columns of U (p x N). NA in an input gives NA features.
void features_apply(Exec *ex, const FeatureMap *map, Mat U, Mat Z);

#endif

// What the fits of Y ~ X C A to one set of samples share, whatever their rank and start.
#ifndef FASTNMFKC_REGRESSION_H
#define FASTNMFKC_REGRESSION_H

#include "data/loss.h"
#include "linalg/tridiagonal.h"
#include "model/fit.h"
#include "model/settings.h"

typedef struct {
  const Settings *settings;
  Samples samples;
  Samples filled;  // the samples without cell weights: see samples_fill
  Moments moments; // of `filled`
  Moments split;   // the same for the signs of A apart, if that was the coding
  Whitened plain;  // without a ridge; only its spectrum, for a non-negative C
  double *ridges;  // for each rank from 1
  Loss loss;       // without a ridge
} Regression;

// The same, completed for one rank.
typedef struct {
  const Regression *shared;
  int rank;
  Whitened whitened;   // with this rank's ridge
  Loss loss;           // likewise
  Tridiagonal reduced; // of S + ridge, where CoefficientProblem needs it
} RankedRegression;

// The coding of the covariates that a solver needs. Penalties on C apply to the raw coefficients.
Coding regression_coding(const Settings *settings, bool warm);

// `known` holds the samples' finished moments in that coding, or is NULL. With them, the
// samples may be absent.
const Regression *regression_new(Exec *ex, Samples samples, const Moments *known,
                                 const Settings *settings, Coding coding, int max_rank);

// The same for a table that may be sparse.
const Regression *regression_of_sides(Exec *ex, const Sides *sides, Mat A, const Settings *settings,
                                      int max_rank);

const RankedRegression *regression_at_rank(Exec *ex, const Regression *shared, int rank);

// Sets a fit's ridge and, from its objective, its loss.
void regression_complete(Exec *ex, const RankedRegression *problem, Fit *fit);

#endif

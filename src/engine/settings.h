// The options of a fit, as every family takes them. The bridge fills them by name.
#ifndef FASTNMFKC_SETTINGS_H
#define FASTNMFKC_SETTINGS_H

#include "linalg/matrix.h"

typedef enum { SOLVER_ALS, SOLVER_MU } Solver;

typedef enum { LOSS_SQUARED, LOSS_DIVERGENCE } LossFunction;

typedef enum {
  RESTRICT_COLUMN_SUMS,
  RESTRICT_COLUMN_NORMS,
  RESTRICT_TOTAL,
  RESTRICT_NONE,
  RESTRICT_FIXED,
} Restriction;

// What C may be.
typedef enum { SIGNS_ANY, SIGNS_NONNEGATIVE, SIGNS_IDENTITY } Signs;

typedef struct {
  double ortho;  // times half the sum of the squared off-diagonal entries of X'X
  double smooth; // times half the sum of the squared differences of adjacent rows of X
  double l1;     // times the sum of |C|
  double l2;     // times the sum of C^2
} Penalty;

// A strength that the data is to choose.
static const double AUTOMATIC = -1;

typedef struct {
  Solver solver;
  LossFunction loss;
  Restriction restriction;
  Signs signs;
  Penalty penalty;
  double ridge;      // times |XC|^2; see blocks/ridge.h
  Mat ridges;        // if it is AUTOMATIC, the user's candidates; or none
  bool free_means;   // each row of Y has an intercept outside the rank
  bool standardised; // the ridge is on the coefficients of standardised covariates
  bool features;     // the covariates are features of a kernel with a unit diagonal
  double guard;      // against components that cancel; see engine/alternation.h
  double prior;      // on masked cells; see blocks/prior.h
  bool by_degree;    // a network's cells are weighed by their nodes' degrees; see data/edges.h
  bool tempered;     // and its heavy edges are tempered
  double sigma2;     // with random effects, the variance of the noise, or AUTOMATIC
  double tau2;       // and that of the effects
  double ortho2;     // as penalty.ortho, on the rows of X2 in three layers
  double epsilon;
  int maxit;
  bool refines;        // the start is the converged fit of nearly the same problem
  double update_power; // of the multiplicative ratios
  bool warm;           // some start of "mu" is a warm one
} Settings;

#endif

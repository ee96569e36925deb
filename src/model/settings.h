// The options of a fit, as every model takes them.
#ifndef FASTNMFKC_SETTINGS_H
#define FASTNMFKC_SETTINGS_H

#include <stdbool.h>

// The bridge passes these enums by position: keep R/options.R in the same order.
typedef enum { SOLVER_ALS, SOLVER_MU } Solver;

typedef enum { LOSS_SQUARED, LOSS_DIVERGENCE } LossFunction;

typedef enum {
  RESTRICT_COLUMN_SUMS,
  RESTRICT_COLUMN_NORMS,
  RESTRICT_TOTAL,
  RESTRICT_NONE,
  RESTRICT_FIXED,
} Restriction;

typedef struct {
  double ortho;  // times half the sum of the squared off-diagonal entries of X'X
  double smooth; // times half the sum of the squared differences of adjacent rows of X
  double l1;     // times the sum of |C|
  double l2;     // times the sum of C^2
} Penalty;

typedef struct {
  Solver solver;
  LossFunction loss;
  Restriction restriction;
  Penalty penalty;
  double ridge; // times |XC|^2; negative to choose it from the data
  double epsilon;
  int maxit;
  double update_power; // of the multiplicative ratios
  bool nonnegative;    // C >= 0
  int covariates;      // rows of the user's A, which may have been reduced since
} Settings;

#endif

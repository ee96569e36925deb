// The ridge chosen by leave-one-out error.
#ifndef FASTNMFKC_RIDGE_H
#define FASTNMFKC_RIDGE_H

#include "data/whitened.h"

// Whether `ridge = "auto"` looks at the data: an ordinary regression gets no ridge.
static inline bool ridge_may_help(int covariates, double samples) {
  return covariates > 30 || samples <= covariates;
}

// The ridge for each rank from 1 to max_rank, given the regression without one. Rank Q scores the
// Q leading response directions only: tuned on all P rows, the ridge over-shrinks a low-rank fit.
// With no samples, generalised cross-validation takes the place of leaving one out.
double *ridge_choose(Exec *ex, const Whitened *plain, const Samples *samples, int max_rank);

#endif

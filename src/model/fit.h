// Where a fit starts, and what it returns.
#ifndef FASTNMFKC_FIT_H
#define FASTNMFKC_FIT_H

#include "model/driver.h"

// Any matrix may be absent. Whatever needs R's random numbers was drawn beforehand.
typedef struct {
  Mat X;              // P x Q; absent for the spectral start
  Mat C;              // Q x D, from the user
  Mat Cp, Cn;         // Q x D, drawn for "mu"; with neither these nor C, it starts warm
  const int *anchors; // Q rows of X that load on one basis each, or NULL
  bool alone;         // a restart: never fall back on the spectral start
  bool weighted;      // the user's data has weights or NA, so "mu" takes its damped form
} Start;

typedef struct {
  Mat X, C;
  Mat Cp, Cn;         // "mu" only
  const int *anchors; // the start's
  Trace trace;
  double loss;      // without penalties
  double objective; // with the ridge and penalties
  double ridge, guard;
  double bound; // on the loss, or NaN
  double gap;   // of the objective above its own bound, relative to it; or NaN
} Fit;

// A copy that outlives the scratch memory in which the fit was made.
Fit fit_clone(Exec *ex, Fit fit);

#endif

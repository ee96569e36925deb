// The one iteration loop: it keeps the trace, tests for convergence and allows cancellation.
#ifndef FASTNMFKC_DRIVER_H
#define FASTNMFKC_DRIVER_H

#include "linalg/matrix.h"

typedef enum {
  STEP_TAKEN,
  STEP_STUCK,     // no step lowers the objective: the fit has converged
  STEP_ABANDONED, // the solver gives this run up
} StepOutcome;

typedef struct {
  double objective;
  double scale; // what the change of the objective is measured against
  StepOutcome outcome;
  bool is_telling; // if it changes little, so would the next, and it counts for both
} Step;

typedef struct {
  int maxit;
  double epsilon;
  int first_test; // the first step at which the fit may stop
  int patience;   // how many steps running must change less than epsilon * scale
} Stopping;

typedef struct {
  double *objective; // after each step
  int iterations;
  double last_change; // relative to its scale; infinite if never tested
  bool converged;
} Trace;

// What a step allocates is released after it.
typedef Step (*StepFunction)(Exec *ex, void *state);

Trace drive(Exec *ex, Stopping stopping, double first_objective, StepFunction step, void *state);

// The scale of the "als" stopping rule: the smaller of the residual and the explained sum of
// squares, but never so small that rounding in `total` counts as a gain.
double gain_scale(double residual, double total, double epsilon);

#endif

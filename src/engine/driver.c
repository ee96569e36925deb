#include "engine/driver.h"

#include <math.h>
#include <string.h>

static void record(Exec *ex, Trace *trace, size_t *capacity, double objective) {
  const size_t length = (size_t)trace->iterations;
  if (length == *capacity) {
    *capacity = 2 * length + 64;
    double *longer = exec_alloc(ex, *capacity, sizeof(double));
    if (length > 0) memcpy(longer, trace->objective, length * sizeof(double));
    trace->objective = longer;
  }
  trace->objective[trace->iterations++] = objective;
}

Trace drive(Exec *ex, Stopping stopping, double first_objective, StepFunction step, void *state) {
  Trace trace = {.last_change = INFINITY};
  size_t capacity = 0;
  double previous = first_objective;
  for (int calm = 0; trace.iterations < stopping.maxit && !trace.converged;) {
    const Mark mark = exec_mark(ex);
    const Step taken = step(ex, state);
    exec_release(ex, mark);
    record(ex, &trace, &capacity, taken.objective);
    if (taken.outcome == STEP_ABANDONED || !isfinite(taken.objective)) break;
    if (trace.iterations >= stopping.first_test) {
      const double change = fabs(previous - taken.objective);
      trace.last_change = change > 0 ? change / taken.scale : 0;
      calm = trace.last_change < stopping.epsilon ? calm + 1 + taken.is_telling : 0;
    }
    trace.converged = calm >= stopping.patience || taken.outcome == STEP_STUCK;
    previous = taken.objective;
    exec_tick(ex, 1e4);
  }
  return trace;
}

double gain_scale(double residual, double total, double epsilon) {
  return fmax(fmin(residual, total - residual), epsilon > 0 ? 1e-14 * total / epsilon : 0);
}

#include "model/fit.h"

Fit fit_clone(Exec *ex, Fit fit) {
  Mat *factors[] = {&fit.X, &fit.C, &fit.Cp, &fit.Cn};
  for (int i = 0; i < 4; i++)
    if (factors[i]->v) *factors[i] = mat_clone(ex, *factors[i]);
  fit.trace.objective = mat_clone(ex, mat_view(fit.trace.objective, fit.trace.iterations, 1)).v;
  return fit;
}

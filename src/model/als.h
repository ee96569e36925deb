// Alternating least squares for Y ~ X C A: the iteration, given a way to solve for C.
#ifndef FASTNMFKC_ALS_H
#define FASTNMFKC_ALS_H

#include "linalg/kernels.h"
#include "model/coefficients.h"
#include "model/driver.h"

typedef struct {
  Mat X; // P x Q, normalised
  Mat V; // D x Q: C' in the coordinates of the loss
  Trace trace;
  double objective; // with the ridge and penalties, without the guard
  double guard;     // its strength, or 0 if the components never cancelled
} AlsFit;

// Fits from the start X, and from V unless that is absent. `open` is as in RowProblems; `bound` is
// the least that the objective could be, or negative if that is unknown.
AlsFit als_fit(Exec *ex, CoefficientProblem problem, Mat X, Mat V, Mat open, double bound);

// Improves X by sweeps of exact coordinate updates. A column that would vanish keeps its values.
void als_improve_basis(Exec *ex, const RowProblems *problems, Mat X);

// Carries X on along its move from `last_move`, the further the longer the `streak` of steps for
// which that has worked. `last_move` becomes the normalised X as it was.
void als_extrapolate(Exec *ex, Restriction restriction, Mat X, Mat last_move, int streak);

// A later start must win clearly, so that rounding does not choose among equally good bases.
static inline bool clearly_lower(double objective, double held, double total) {
  return objective < held * (1 - 1e-7) - 1e-13 * total;
}

static inline AlsFit als_better(AlsFit held, AlsFit challenger, double total) {
  return !held.X.v || clearly_lower(challenger.objective, held.objective, total) ? challenger
                                                                                 : held;
}

#endif

#include "engine/alternation.h"

#include "blocks/basis.h"

#include <math.h>

enum { MOST_DAMPINGS = 14 };
// The guard comes on when the summed size is this many times the sum of squares, at this strength.
static const double CANCELLATION_LIMIT = 1e3, GUARD_STRENGTH = 1e-6;

typedef struct {
  const Steps *steps;
  Iterate at;
  Mat trial;
  Mat last_move; // X after the last sweep and before extrapolation, normalised
  int streak;    // steps since extrapolation last failed
  double gain;   // of the last step
  bool cancels;
} Alternation;

// Carries X on along its move from `last`, which becomes X as it was, divided by its `scales`.
static void extrapolate(Exec *ex, Mat X, Mat last, const double *scales, double momentum,
                        double kept_share) {
  double *column = vec_new(ex, X.rows);
  for (int q = 0; q < X.cols; q++) {
    double *x = mat_col(X, q);
    if (momentum > 0) {
      ex->kernels->shift_scale(X.rows, -momentum * scales[q], mat_col(last, q), NULL, column);
      ex->kernels->axpy(X.rows, 1 + momentum - kept_share, x, column);
    }
    ex->kernels->shift_scale(X.rows, 1 / scales[q], x, NULL, mat_col(last, q));
    if (momentum == 0 || !(ex->kernels->range(X.rows, column).greatest > 0)) continue;
    ex->kernels->split_signs(X.rows, 1, column, x, column);
    if (kept_share > 0) ex->kernels->axpy(X.rows, kept_share * scales[q], mat_col(last, q), x);
  }
}

// Returns by how much the trial raises the objective; if it does not, it becomes the present point.
static double try_move(Exec *ex, Alternation *a) {
  const Mark mark = exec_mark(ex);
  const double objective = a->steps->move(ex, a->steps->state, &a->at, a->trial);
  exec_release(ex, mark);
  if (!(objective <= a->at.objective))
    return isnan(objective) ? INFINITY : objective - a->at.objective;
  const Mat left = a->at.X;
  a->at.X = a->trial;
  a->at.objective = objective;
  a->trial = left;
  return 0;
}

static double advance(Exec *ex, Alternation *a) {
  const Restriction restriction = a->steps->settings->restriction;
  const double *scales = NULL;
  a->at.momentum = a->streak > 0 ? (a->streak + 1.0) / (a->streak + 4.0) : 0;
  mat_copy(a->trial, a->at.X);
  if (restriction != RESTRICT_FIXED) {
    const Mark mark = exec_mark(ex);
    a->steps->sweep(ex, a->steps->state, &a->at, a->trial);
    exec_release(ex, mark);
    scales = basis_scales(ex, restriction, a->trial);
    extrapolate(ex, a->trial, a->last_move, scales, a->at.momentum, a->steps->kept_share);
  }
  double rise = try_move(ex, a);
  if (rise > 0 && a->streak > 0) {
    if (scales) mat_copy(a->trial, a->last_move);
    if (scales) absorb_scales(ex, scales, a->trial);
    a->at.momentum = a->streak = 0;
    rise = try_move(ex, a);
  }
  a->streak = rise > 0 ? 0 : a->streak + 1;
  return rise;
}

static Step alternating_step(Exec *ex, void *state) {
  Alternation *a = state;
  const Steps *steps = a->steps;
  const double total = steps->total, epsilon = steps->settings->epsilon;
  a->cancels = steps->size && steps->settings->guard == AUTOMATIC && a->at.guard == 0 &&
               steps->settings->restriction != RESTRICT_FIXED &&
               steps->size(ex, steps->state, &a->at) > CANCELLATION_LIMIT * total;
  if (a->cancels) return (Step){a->at.objective, 1, STEP_ABANDONED};
  const double before = a->at.objective, last_gain = a->gain;
  for (int tries = 0; tries < MOST_DAMPINGS; tries++) {
    const double rise = advance(ex, a);
    if (rise == 0) a->at.damping /= 2;
    if (rise <= 1e-14 * total) break; // only rounding is left
    a->at.damping = fmin(4 * a->at.damping + 0.25, 1e9);
  }
  // Near a known bound, gains are measured against what is left to gain.
  const double f = a->at.objective;
  const double left =
      steps->resolution > 0 ? steps->resolution * f : fmax(f - steps->bound, 1e-2 * f);
  // A step that is shortened or not carried on may gain little for that reason alone.
  a->gain = before - f;
  const bool collapses = a->at.momentum > 0 && a->at.damping == 0 && 4 * a->gain < last_gain;
  return (Step){f, fmin(gain_scale(f, total, epsilon), gain_scale(left, total, epsilon)),
                STEP_TAKEN, steps->settings->refines && (collapses || isnan(last_gain))};
}

static Trace run(Exec *ex, Alternation *a) {
  const Settings *settings = a->steps->settings;
  const Mark mark = exec_mark(ex);
  a->at.objective = a->steps->begin(ex, a->steps->state, &a->at);
  exec_release(ex, mark);
  a->streak = 0;
  a->gain = NAN;
  const Stopping stopping = {settings->maxit, settings->epsilon, .first_test = 1, .patience = 2};
  return drive(ex, stopping, a->at.objective, alternating_step, a);
}

Fit alternate(Exec *ex, const Steps *steps, Mat X) {
  const Mark scratch = exec_mark(ex);
  Alternation a = {steps,
                   {X, .guard = steps->size ? positive_part(steps->settings->guard) : 0},
                   .trial = mat_new(ex, X.rows, X.cols),
                   .last_move = mat_new(ex, X.rows, X.cols)};
  Fit fit = {X, .trace = run(ex, &a)};
  if (a.cancels) {
    a.at.guard = GUARD_STRENGTH;
    fit.trace = run(ex, &a);
  }
  fit.objective = a.at.objective;
  fit.guard = a.at.guard;
  if (a.at.X.v != X.v) mat_copy(X, a.at.X);
  fit.trace.objective = exec_release_but(ex, scratch, fit.trace.objective,
                                         (size_t)fit.trace.iterations * sizeof(double));
  return fit;
}

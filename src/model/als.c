// One step: a few HALS sweeps on X (Cichocki and Phan 2009), extrapolation along X's last move
// (Ang and Gillis 2019), normalisation, and the best C for the result. A step that raises the
// objective is redone without extrapolation and then, under penalties, with a shorter move.
//
// The guard. For signed Y the optimum often does not exist: bases merge while their coefficients
// grow without limit and cancel (Gillis and Kumar 2015). When the components' summed size,
// |x_q|^2 |c_q A|^2, far exceeds that of the fit, the run starts over from where it stands with a
// small multiple of that size added to the objective.
#include "model/als.h"

#include "linalg/product.h"
#include "model/penalty.h"
#include "model/restriction.h"

#include <math.h>

enum { MOST_DAMPINGS = 12 };

typedef struct {
  CoefficientProblem problem;
  Mat open;
  double bound;
  Mat X, V;
  Mat last_move; // X after the last sweeps, before extrapolation
  double objective;
  int streak; // steps since extrapolation last failed
  double damping;
  bool cancels;
} Als;

static bool is_penalised(const Settings *settings) {
  return penalises_basis(&settings->penalty) || penalises_coefficients(&settings->penalty);
}

static void keep_vanished_columns(const Exec *ex, Mat X, Mat before) {
  for (int q = 0; q < X.cols; q++)
    if (!(ex->kernels->absolute_sum(X.rows, mat_col(X, q)) > 0))
      mat_copy(mat_cols(X, q, 1), mat_cols(before, q, 1));
}

void als_improve_basis(Exec *ex, const RowProblems *problems, Mat X) {
  const Mark mark = exec_mark(ex);
  const Mat before = mat_clone(ex, X);
  hals_improve(ex, problems, X);
  keep_vanished_columns(ex, X, before);
  exec_release(ex, mark);
}

void als_extrapolate(Exec *ex, Restriction restriction, Mat X, Mat last_move, int streak) {
  const double momentum = (streak + 1.0) / (streak + 4.0);
  const Mark mark = exec_mark(ex);
  const Mat column = mat_new(ex, X.rows, 1);
  const double *scales = basis_scales(ex, restriction, X);
  for (int q = 0; q < X.cols; q++) {
    double *x = mat_col(X, q), *last = mat_col(last_move, q);
    ex->kernels->shift_scale(X.rows, -momentum * scales[q], last, NULL, column.v);
    ex->kernels->axpy(X.rows, 1 + momentum, x, column.v);
    ex->kernels->shift_scale(X.rows, 1 / scales[q], x, NULL, last);
    if (ex->kernels->range(X.rows, column.v).greatest > 0)
      ex->kernels->split_signs(X.rows, 1, column.v, x, column.v);
  }
  exec_release(ex, mark);
}

// |c_q A|^2 for each component.
static double *score_sizes(Exec *ex, const Loss *loss, Mat V) {
  double *sizes = vec_new(ex, V.cols);
  const Mat SV = loss_shared(ex, loss, V);
  for (int q = 0; q < V.cols; q++) sizes[q] = mat_dot(ex, mat_cols(SV, q, 1), mat_cols(V, q, 1));
  return sizes;
}

static double summed_size(Exec *ex, const Loss *loss, Mat X, const double *sizes) {
  const Mat scaled = loss->row_scale ? mat_new(ex, X.rows, X.cols) : X;
  if (loss->row_scale) mat_scale_rows(ex, scaled, loss->row_scale, X);
  double sum = 0;
  for (int q = 0; q < X.cols; q++)
    sum += sizes[q] * mat_dot(ex, mat_cols(scaled, q, 1), mat_cols(X, q, 1));
  return sum;
}

static RowProblems basis_problems(Exec *ex, const Als *als, const double *sizes) {
  const Loss *loss = als->problem.loss;
  const RowProblems problems = {loss_times(ex, loss, als->V), loss_row_grams(ex, loss, als->V),
                                als->open};
  for (int q = 0; q < als->V.cols && sizes && als->problem.guard > 0; q++)
    for (int p = 0; p < problems.M.rows; p++)
      AT(problems.M, p, pair_index(q, q)) +=
          als->problem.guard * sizes[q] * (loss->row_scale ? loss->row_scale[p] : 1);
  return problems;
}

static double solve_coefficients(Exec *ex, const Als *als, Mat X, Mat V) {
  const Mark mark = exec_mark(ex);
  const double objective = coefficients_solve(ex, &als->problem, X, V) +
                           penalty_on_basis(ex, &als->problem.settings->penalty, X);
  exec_release(ex, mark);
  return objective;
}

// Moves to X, which it normalises, with the best V; unless that raises the objective.
static bool try_move(Exec *ex, Als *als, Mat X) {
  const Mat V = mat_clone(ex, als->V);
  absorb_scales(ex, restrict_basis(ex, als->problem.settings->restriction, X), V);
  const double objective = solve_coefficients(ex, als, X, V);
  if (!(objective <= als->objective)) return false;
  als->objective = objective;
  mat_copy(als->X, X);
  mat_copy(als->V, V);
  return true;
}

static bool move_basis(Exec *ex, Als *als, RowProblems problems) {
  const Settings *settings = als->problem.settings;
  if (is_penalised(settings)) {
    problems.F = mat_clone(ex, problems.F);
    problems.M = mat_clone(ex, problems.M);
    penalty_add_model(ex, settings, als->X, als->V, als->damping, NULL, &problems);
  }
  const Mat X = mat_clone(ex, als->X);
  als_improve_basis(ex, &problems, X);
  if (als->streak > 0) {
    const Mat further = mat_clone(ex, X);
    als_extrapolate(ex, settings->restriction, further, als->last_move, als->streak);
    if (try_move(ex, als, further)) {
      als->streak++;
      return true;
    }
  }
  als->streak = try_move(ex, als, X);
  mat_copy(als->last_move, X);
  return als->streak > 0;
}

static void alternate(Exec *ex, Als *als, const double *sizes) {
  const Settings *settings = als->problem.settings;
  if (settings->restriction != RESTRICT_FIXED) {
    const RowProblems problems = basis_problems(ex, als, sizes);
    for (int tries = is_penalised(settings) ? MOST_DAMPINGS : 1; tries > 0; tries--) {
      const Mark mark = exec_mark(ex);
      const bool moved = move_basis(ex, als, problems);
      exec_release(ex, mark);
      als->damping = moved ? als->damping / 2 : fmin(4 * als->damping + 0.25, 1e8);
      if (moved) return;
    }
  }
  try_move(ex, als, mat_clone(ex, als->X));
}

static Step als_step(Exec *ex, void *state) {
  Als *als = state;
  const Loss *loss = als->problem.loss;
  const Settings *settings = als->problem.settings;
  const double *sizes = settings->nonnegative ? NULL : score_sizes(ex, loss, als->V);
  als->cancels = sizes && als->problem.guard == 0 && settings->restriction != RESTRICT_FIXED &&
                 !penalises_coefficients(&settings->penalty) &&
                 summed_size(ex, loss, als->X, sizes) > CANCELLATION_LIMIT * loss->total;
  if (als->cancels) return (Step){als->objective, 1, STEP_ABANDONED};
  alternate(ex, als, sizes);
  // Near a known bound, gains are measured against what is left to gain.
  const double f = als->objective, left = als->bound < 0 ? f : fmax(f - als->bound, 1e-3 * f);
  const double scale = fmin(gain_scale(f, loss->total, settings->epsilon),
                            gain_scale(left, loss->total, settings->epsilon));
  return (Step){f, scale, STEP_TAKEN};
}

static Trace run(Exec *ex, Als *als) {
  const Settings *settings = als->problem.settings;
  als->objective = solve_coefficients(ex, als, als->X, als->V);
  als->streak = 0;
  const Stopping stopping = {settings->maxit, settings->epsilon, .first_test = 1, .patience = 2};
  return drive(ex, stopping, als->objective, als_step, als);
}

AlsFit als_fit(Exec *ex, CoefficientProblem problem, Mat X, Mat V, Mat open, double bound) {
  const Loss *loss = problem.loss;
  const int D = loss->G.v ? loss->G.cols : loss->sides->scores.WY.cols;
  Als als = {problem,
             open,
             bound,
             .X = mat_clone(ex, X),
             .V = V.v ? mat_clone(ex, V) : mat_zeros(ex, D, X.cols),
             .last_move = mat_clone(ex, X)};
  absorb_scales(ex, restrict_basis(ex, problem.settings->restriction, als.X), als.V);
  AlsFit fit = {als.X, als.V, .trace = run(ex, &als)};
  if (als.cancels) {
    fit.guard = als.problem.guard = GUARD_STRENGTH;
    fit.trace = run(ex, &als);
    als.objective -=
        fit.guard * summed_size(ex, problem.loss, als.X, score_sizes(ex, problem.loss, als.V));
  }
  fit.objective = als.objective;
  return fit;
}

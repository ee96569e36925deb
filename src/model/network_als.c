// One step, at the cost of one product with Y and one with the weights' exceptions:
//  1. HALS sweeps move the left X of X C X' against the residual, the right one held. Both move in
//     truth, so only part of that step is taken; then X is extrapolated along its last move.
//  2. C solves its Q x Q least-squares problem for the new X.
// Under weights both use the approximation W[i, j] ~ scale[i] * scale[j] for their curvature and
// the exact gradient. A step that raises the objective is redone without extrapolation, then
// shorter.
//
// The guard is that of als.c: it adds a multiple of diag(X'X) to X'X on both sides of C. The
// objective also holds the graph's penalty on masked cells that leave the range of the data.
#include "model/network_als.h"

#include "linalg/product.h"
#include "model/als.h"
#include "model/network_links.h"
#include "model/penalty.h"
#include "model/restriction.h"

#include <math.h>

static const double FULL_STEP = 0.6;
enum { MOST_SHORTENINGS = 14 };

typedef struct {
  Mat X, C;
  Mat K;        // X' diag(scale) X
  Mat residual; // (W * Y) X - (W * (X C X')) X
  Mat uneven;   // the part of (W * (X C X')) X that `scale` does not give; only under weights
  double objective, loss, excess, guard_term;
} Point;

typedef struct {
  const NetworkProblem *problem;
  Point now, next;
  Mat last_move;
  double step, guard;
  int streak;
} NetworkAls;

static void scale_both_sides(Mat C, const double *scales, double power) {
  for (int b = 0; b < C.cols; b++)
    for (int a = 0; a < C.rows; a++) AT(C, a, b) *= pow(scales[a] * scales[b], power);
}

const double *network_normalise(Exec *ex, const NetworkProblem *problem, Mat X, Mat C) {
  const double *scales = restrict_basis(ex, problem->settings->restriction, X);
  if (C.v) scale_both_sides(C, scales, 1);
  return scales;
}

// to += factor * diag(scale) X M, for the graph's scale or ones.
static void add_scaled_product(Exec *ex, const Graph *graph, Mat to, double factor, Mat X, Mat M) {
  if (!graph->scale) {
    mat_mul_add(ex, to, factor, X, M);
    return;
  }
  const Mark mark = exec_mark(ex);
  const Mat column = mat_new(ex, X.rows, X.cols);
  mat_mul(ex, column, X, M);
  mat_scale_rows(ex, column, graph->scale, column);
  mat_add(ex, to, factor, column);
  exec_release(ex, mark);
}

// Completes a point whose X, C and K are set and whose `residual` holds (W * Y) X.
static void evaluate(Exec *ex, const NetworkAls *als, Point *p, Mat T) {
  const Graph *graph = &als->problem->graph;
  const Mat CK = mat_product(ex, p->C, p->K);
  const double even = mat_dot(ex, CK, mat_clone(ex, mat_t(CK)));
  double fitted = even;
  if (graph->scale) {
    graph_fitted_times(ex, graph, p->X, p->C, p->uneven);
    fitted = mat_dot(ex, mat_product(ex, mat_t(p->X), p->uneven), p->C);
    p->excess = graph_add_excess(ex, graph, p->X, p->C, p->uneven);
    mat_add(ex, p->residual, -1, p->uneven);
    add_scaled_product(ex, graph, p->uneven, -1, p->X, CK);
  } else {
    mat_mul_add(ex, p->residual, -1, p->X, CK);
  }
  const Mat guarded = mat_product(ex, p->C, with_guard(ex, p->K, als->guard));
  p->guard_term = mat_dot(ex, guarded, mat_clone(ex, mat_t(guarded))) - even;
  p->loss = positive_part(graph->total - 2 * mat_dot(ex, T, p->C) + fitted);
  p->objective = p->loss + p->excess + p->guard_term +
                 penalty_of_split(ex, &als->problem->settings->penalty, p->X, p->C, (Mat){0});
}

// Sets K and the product with Y, and returns X' (W * Y) X.
static Mat multiply(Exec *ex, const Graph *graph, Point *p) {
  table_cross(ex, p->residual, &graph->WY, p->X);
  mat_copy(p->K, mat_weighted_gram(ex, p->X, graph->scale));
  return mat_product(ex, mat_t(p->X), p->residual);
}

// What X' (W * fit) X has beyond the scaled approximation, for the present fit and the next X, to
// first order in the move.
static Mat uneven_part(Exec *ex, const NetworkAls *als) {
  const Mat cross = mat_product(ex, mat_t(als->next.X), als->now.uneven);
  const Mat part = mat_clone(ex, mat_t(cross));
  mat_add(ex, part, 1, cross);
  mat_mul_add(ex, part, -1, mat_t(als->now.X), als->now.uneven);
  return part;
}

// Completes `next` from its X; `share` <= 1 shortens the move of C. Takes it if it is no worse.
static bool try_next(Exec *ex, NetworkAls *als, double share) {
  const NetworkProblem *problem = als->problem;
  const Mark mark = exec_mark(ex);
  Point *next = &als->next;
  const Mat correction = problem->graph.scale ? uneven_part(ex, als) : (Mat){0};
  mat_copy(next->C, als->now.C);
  const double *scales = network_normalise(ex, problem, next->X, next->C);
  const Mat T = multiply(ex, &problem->graph, next), target = mat_clone(ex, T);
  const Mat before = mat_clone(ex, next->C);
  if (correction.v) {
    scale_both_sides(correction, scales, -1);
    mat_add(ex, target, -1, correction);
  }
  links_solve(ex, problem, with_guard(ex, next->K, als->guard), target, next->C);
  if (share < 1) {
    mat_scale(next->C, share);
    mat_add(ex, next->C, 1 - share, before);
  }
  evaluate(ex, als, next, T);
  exec_release(ex, mark);
  if (!(next->objective <= als->now.objective)) return false;
  const Point left = als->now;
  als->now = *next;
  als->next = left;
  return true;
}

// Writes into X the result of the sweeps, for a step of the present length.
static void sweep_basis(Exec *ex, const NetworkAls *als, Mat X) {
  const Point *p = &als->now;
  const Graph *graph = &als->problem->graph;
  Settings settings = *als->problem->settings;
  mat_copy(X, p->X);
  if (settings.restriction == RESTRICT_FIXED) return;
  const Mark mark = exec_mark(ex);
  const Mat plain = mat_product(ex, mat_product(ex, p->C, p->K), p->C);
  const Mat M =
      with_guard(ex, mat_product(ex, mat_product(ex, p->C, with_guard(ex, p->K, als->guard)), p->C),
                 als->guard);
  // Row i minimises x (M / step) x' - 2 x f', whose slope at the present x is the true one over
  // scale[i].
  const Mat F = mat_product(ex, p->residual, p->C), curvature = mat_clone(ex, M);
  for (int q = 0; q < F.cols && graph->scale; q++)
    for (int i = 0; i < F.rows; i++) AT(F, i, q) /= graph->scale[i] > 0 ? graph->scale[i] : 1;
  mat_scale(curvature, 1 / als->step);
  mat_add(ex, plain, 1 / als->step - 1, M);
  mat_mul_add(ex, F, 1, p->X, plain);
  const RowProblems problems = {F, shared_row_gram(ex, curvature)};
  if (penalises_basis(&settings.penalty) || penalises_coefficients(&settings.penalty)) {
    settings.penalty.ortho /= 2; // these problems carry half of the loss's slope
    penalty_add_model(ex, &settings, p->X, p->C, FULL_STEP / als->step - 1, graph->scale,
                      &problems);
  }
  als_improve_basis(ex, &problems, X);
  exec_release(ex, mark);
}

static bool advance(Exec *ex, NetworkAls *als) {
  const Settings *settings = als->problem->settings;
  const bool shortened = als->problem->graph.scale && als->step < FULL_STEP / 2;
  const double share = shortened ? 2 * als->step / FULL_STEP : 1;
  sweep_basis(ex, als, als->next.X);
  if (als->streak > 0) {
    als_extrapolate(ex, settings->restriction, als->next.X, als->last_move, als->streak);
    if (try_next(ex, als, share)) {
      als->streak++;
      return true;
    }
    sweep_basis(ex, als, als->next.X);
  }
  mat_copy(als->last_move, als->next.X);
  restrict_basis(ex, settings->restriction, als->last_move);
  als->streak = try_next(ex, als, share);
  return als->streak > 0;
}

static bool needs_guard(Exec *ex, const NetworkAls *als) {
  const Point *p = &als->now;
  if (als->guard > 0 || als->problem->settings->restriction == RESTRICT_FIXED) return false;
  const Mat M = mat_product(ex, mat_product(ex, p->C, p->K), p->C);
  double size = 0;
  for (int q = 0; q < M.cols; q++) size += AT(p->K, q, q) * AT(M, q, q);
  return size > CANCELLATION_LIMIT * als->problem->graph.total;
}

static Step network_step(Exec *ex, void *state) {
  NetworkAls *als = state;
  const double before = als->now.objective, total = als->problem->graph.total;
  for (int tries = 0; tries < MOST_SHORTENINGS; tries++) {
    if (advance(ex, als)) {
      als->step = fmin(FULL_STEP, 1.2 * als->step);
      break;
    }
    if (als->next.objective - before <= 1e-14 * total) break; // only rounding is left
    als->step = fmax(als->step / 2, 1e-9);
  }
  const double objective = als->now.objective, epsilon = als->problem->settings->epsilon;
  // A small graph is cheap to take further, and its groups can turn on the last digits.
  const double scale = gain_scale(objective, total, epsilon) * fmin(1, als->now.X.rows / 500.0);
  return (Step){objective, gain_scale(scale, total, epsilon),
                needs_guard(ex, als) ? STEP_ABANDONED : STEP_TAKEN};
}

static Point point_new(Exec *ex, const Graph *graph, Mat X) {
  const int N = X.rows, Q = X.cols;
  return (Point){X, mat_zeros(ex, Q, Q), mat_new(ex, Q, Q), mat_new(ex, N, Q),
                 graph->scale ? mat_new(ex, N, Q) : (Mat){0}};
}

// Without a C to start from, takes the best one for the approximate weights. X X' has none to
// take up the scale of Y, so there X does.
static void begin(Exec *ex, NetworkAls *als, Mat C) {
  const NetworkProblem *problem = als->problem;
  Point *p = &als->now;
  if (C.v) mat_copy(p->C, C);
  network_normalise(ex, problem, p->X, p->C);
  if (problem->type == NETWORK_BI && problem->settings->restriction != RESTRICT_FIXED) {
    const Mat T = multiply(ex, &problem->graph, p);
    absorb_scales(ex, links_as_scales(ex, p->K, T), p->X);
  }
  const Mat T = multiply(ex, &problem->graph, p);
  if (!C.v || !problem->graph.scale) links_solve(ex, problem, p->K, T, p->C);
  evaluate(ex, als, p, T);
}

static Trace run(Exec *ex, NetworkAls *als) {
  const Settings *settings = als->problem->settings;
  const Stopping stopping = {settings->maxit, settings->epsilon, .first_test = 1, .patience = 2};
  als->step = FULL_STEP;
  als->streak = 0;
  return drive(ex, stopping, als->now.objective, network_step, als);
}

Fit network_als(Exec *ex, const NetworkProblem *problem, Mat X, Mat C) {
  const Graph *graph = &problem->graph;
  Fit fit = {mat_clone(ex, X), mat_new(ex, X.cols, X.cols)};
  const Mark scratch = exec_mark(ex);
  NetworkAls als = {problem, point_new(ex, graph, fit.X), point_new(ex, graph, X),
                    .last_move = mat_new(ex, X.rows, X.cols)};
  begin(ex, &als, C);
  fit.trace = run(ex, &als);
  if (needs_guard(ex, &als)) {
    als.guard = GUARD_STRENGTH;
    evaluate(ex, &als, &als.now, multiply(ex, graph, &als.now));
    fit.trace = run(ex, &als);
  }
  if (als.now.X.v != fit.X.v) mat_copy(fit.X, als.now.X);
  mat_copy(fit.C, als.now.C);
  fit.loss = als.now.loss;
  fit.objective = als.now.objective - als.now.guard_term;
  fit.guard = als.now.excess > 0 ? 1 : als.guard;
  fit.trace.objective = exec_release_but(ex, scratch, fit.trace.objective,
                                         (size_t)fit.trace.iterations * sizeof(double));
  return fit;
}

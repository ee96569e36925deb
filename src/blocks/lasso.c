// One component at a time. While few coefficients are non-zero, as under a smooth kernel, they are
// added a few at a time, and followed by Newton steps (Lawson and Hanson 1974). Beyond that,
// coordinate descent finds the set, and Newton steps do what it cannot for nearly collinear
// covariates.
#include "blocks/lasso.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>

enum { MOST_SWEEPS = 20, MOST_NEWTON_STEPS = 4, MOST_PASSES = 4, FEW = 48 };

// One column of V: minimise v' (k S + diag(extra)) v - 2 t'v + 2 threshold |v|.
typedef struct {
  Mat S;
  double k, threshold, negligible;
  double *extra, *v;
  bool nonnegative;
  double *r; // t less the matrix times v
} Component;

// The exact update of one coefficient. `gain` receives a lower bound on the decrease.
static double best_change(const Component *c, int d, double *gain) {
  const double curvature = c->k * AT(c->S, d, d) + c->extra[d];
  const double pull = c->r[d] + curvature * c->v[d];
  const double excess = positive_part((c->nonnegative ? pull : fabs(pull)) - c->threshold);
  const double change =
      (excess > 0 && curvature > 0 ? copysign(excess / curvature, pull) : 0) - c->v[d];
  *gain = curvature * change * change;
  return change;
}

static double update(Exec *ex, const Component *c, int d) {
  double gain;
  const double change = best_change(c, d, &gain);
  if (change == 0) return 0;
  c->v[d] += change;
  ex->kernels->axpy(c->S.rows, -c->k * change, mat_col(c->S, d), c->r);
  c->r[d] -= c->extra[d] * change;
  exec_tick(ex, 8.0 * c->S.rows);
  return gain;
}

static double descend(Exec *ex, const Component *c) {
  double decrease = 0;
  for (int d = 0; d < c->S.rows; d++) decrease += update(ex, c, d);
  return decrease;
}

// Moves v by `move` if that lowers the objective. Returns the decrease.
static double try_move(Exec *ex, const Component *c, Mat move) {
  const Mat image = mat_zeros(ex, move.rows, 1);
  for (int d = 0; d < move.rows; d++)
    if (move.v[d] != 0) ex->kernels->axpy(move.rows, move.v[d], mat_col(c->S, d), image.v);
  double decrease = 0;
  for (int d = 0; d < move.rows; d++) {
    image.v[d] = c->k * image.v[d] + c->extra[d] * move.v[d];
    decrease += move.v[d] * (2 * c->r[d] - image.v[d]) +
                2 * c->threshold * (fabs(c->v[d]) - fabs(c->v[d] + move.v[d]));
  }
  if (!(decrease > 0)) return 0;
  ex->kernels->axpy(move.rows, 1, move.v, c->v);
  ex->kernels->axpy(move.rows, -1, image.v, c->r);
  return decrease;
}

// The step to the optimum over the non-zero coefficients, were their signs to stay.
static Mat newton_direction(Exec *ex, const Component *c) {
  const int D = c->S.rows;
  int *active = exec_alloc(ex, (size_t)D, sizeof(int)), count = 0;
  for (int d = 0; d < D; d++)
    if (c->v[d] != 0) active[count++] = d;
  const Mat system = mat_new(ex, count, count), step = mat_new(ex, 1, count);
  for (int j = 0; j < count; j++) {
    const int d = active[j];
    for (int i = j; i < count; i++) AT(system, i, j) = c->k * AT(c->S, active[i], d);
    // The slight excess gives dependent covariates a long, finite step to their first zero.
    AT(system, j, j) = (AT(system, j, j) + c->extra[d]) * (1 + 1e-12);
    step.v[j] = c->r[d] - copysign(c->threshold, c->v[d]);
  }
  const Cholesky factor = cholesky_factor(ex, system, NULL);
  cholesky_solve(ex, &factor, step);
  const Mat direction = mat_zeros(ex, D, 1);
  for (int j = 0; j < count; j++) direction.v[active[j]] = step.v[j];
  return direction;
}

// Follows the Newton direction, stopping each coefficient at 0, and shortens the step until it
// helps: at worst to where the first one reaches 0. Returns true if none did.
static bool newton_step(Exec *ex, const Component *c, double *decrease) {
  const Mark mark = exec_mark(ex);
  const Mat direction = newton_direction(ex, c), move = mat_new(ex, direction.rows, 1);
  double safe = 1, gain = 0;
  for (int d = 0; d < move.rows; d++)
    if (direction.v[d] * c->v[d] < 0) safe = fmin(safe, -c->v[d] / direction.v[d] * (1 + 1e-12));
  for (int quartered = 0; gain == 0; quartered++) {
    const double length = quartered < 8 ? fmax(safe, ldexp(1, -2 * quartered)) : safe;
    for (int d = 0; d < move.rows; d++) {
      const double step = length * direction.v[d];
      move.v[d] = (c->v[d] + step) * c->v[d] > 0 ? step : -c->v[d];
    }
    gain = try_move(ex, c, move);
    if (length == safe) break;
  }
  exec_release(ex, mark);
  *decrease += gain;
  return safe == 1 || gain == 0;
}

static void newton_steps(Exec *ex, const Component *c, int most, double *decrease) {
  for (int step = 0; step < most; step++) {
    const bool arrived = newton_step(ex, c, decrease);
    if (arrived) return;
  }
}

static int count_active(const Component *c) {
  int count = 0;
  for (int d = 0; d < c->S.rows; d++) count += c->v[d] != 0;
  return count;
}

// Brings in the coefficient at 0 that gains most, unless that is at most `least`. Returns its gain.
static double add_best(Exec *ex, const Component *c, double least) {
  int best = 0;
  double most = 0;
  for (int d = 0; d < c->S.rows; d++) {
    double gain = 0;
    if (c->v[d] == 0 && (c->nonnegative ? c->r[d] : fabs(c->r[d])) > c->threshold)
      best_change(c, d, &gain);
    best = gain > most ? d : best;
    most = gain > most ? gain : most;
  }
  return most > least ? update(ex, c, best) : 0;
}

// Returns whether it reached the optimum while the non-zero coefficients were few. A round may
// double their number, for as long as the newcomers do not overlap much.
static bool add_greedily(Exec *ex, const Component *c, double *decrease) {
  for (int round = 0, calm = 0, active; round < 8 * FEW && (active = count_active(c)) <= FEW;
       round++) {
    const double before = *decrease, first = add_best(ex, c, 0);
    if (first == 0 && round > 0) return true;
    *decrease += first;
    for (int added = 0; added < imin(active + 2, FEW - active - 1) && first > 0; added++) {
      const double gain = add_best(ex, c, 0.01 * first);
      if (gain == 0) break;
      *decrease += gain;
    }
    newton_steps(ex, c, FEW + 1, decrease);
    calm = *decrease - before <= c->negligible ? calm + 1 : 0;
    if (calm == 2) return true;
  }
  return false;
}

static double improve_component(Exec *ex, const Component *c) {
  double decrease = 0;
  if (add_greedily(ex, c, &decrease)) return decrease;
  const double first = descend(ex, c);
  decrease += first;
  for (int sweep = 1; sweep < MOST_SWEEPS; sweep++) {
    const double gain = descend(ex, c);
    decrease += gain;
    if (gain <= 1e-3 * first + c->negligible) return decrease;
  }
  newton_steps(ex, c, MOST_NEWTON_STEPS, &decrease);
  return decrease;
}

static double improve_each(Exec *ex, const Lasso *lasso, Mat V, Mat R) {
  const Loss *loss = lasso->loss;
  double decrease = 0;
  for (int q = 0; q < V.cols; q++) {
    const Mark mark = exec_mark(ex);
    const Mat before = mat_clone(ex, mat_cols(V, q, 1)), image = mat_clone(ex, mat_cols(R, q, 1));
    const Component c = {loss->S,
                         AT(lasso->K, q, q),
                         lasso->penalty.l1 / 2,
                         lasso->negligible,
                         vec_new(ex, V.rows),
                         mat_col(V, q),
                         lasso->nonnegative,
                         mat_col(R, q)};
    for (int d = 0; d < V.rows; d++)
      c.extra[d] = lasso->penalty.l2 + (loss->ridge ? c.k * loss->ridge[d] : 0);
    decrease += improve_component(ex, &c);
    // The change of this component's residual holds k S times its move, which the others feel too.
    mat_add(ex, before, -1, mat_cols(V, q, 1));
    mat_add(ex, image, -1, mat_cols(R, q, 1));
    mat_add(ex, image, lasso->penalty.l2, before);
    for (int j = 0; j < V.cols && c.k > 0; j++)
      if (j != q) mat_add(ex, mat_cols(R, j, 1), -AT(lasso->K, q, j) / c.k, image);
    exec_release(ex, mark);
  }
  return decrease;
}

void lasso_improve(Exec *ex, const Lasso *lasso, Mat V, Mat R) {
  const double first = improve_each(ex, lasso, V, R);
  for (int pass = 1; pass < MOST_PASSES && first > lasso->negligible && V.cols > 1; pass++)
    if (improve_each(ex, lasso, V, R) < 0.05 * first) break;
}

// Generalised least squares for the fixed effects.
#include "families/mixed.h"

#include "data/row_grams.h"
#include "linalg/cholesky.h"
#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>

// The solution of S v = t over the `loose` entries, with 0 in the others.
static Mat solve_loose(Exec *ex, Mat S, Mat t, const bool *loose) {
  const Mat part = mat_clone(ex, S), v = mat_clone(ex, t);
  for (int i = 0; i < S.rows; i++) AT(part, i, i) *= loose[i];
  const Cholesky factor = cholesky_factor(ex, part, NULL);
  cholesky_solve(ex, &factor, mat_t(v));
  return v;
}

// Moves v towards the `goal` until an entry reaches 0, and binds it. Returns whether one did.
static bool approach(Mat v, Mat goal, bool *loose) {
  double reach = 1;
  int bound = -1;
  for (int i = 0; i < v.rows; i++)
    if (goal.v[i] < 0 && v.v[i] <= reach * (v.v[i] - goal.v[i])) {
      reach = v.v[i] / (v.v[i] - goal.v[i]);
      bound = i;
    }
  for (int i = 0; i < v.rows; i++)
    v.v[i] = i == bound ? 0 : positive_part((1 - reach) * v.v[i] + reach * goal.v[i]);
  if (bound >= 0) loose[bound] = false;
  return bound >= 0;
}

// Frees the bound entry that has most to gain. Returns whether there is one.
static bool release(Exec *ex, Mat S, Mat t, Mat v, bool *loose) {
  const Mat fitted = mat_product(ex, S, v);
  double most = 1e-18 * mat_dot(ex, v, fitted);
  int best = -1;
  for (int i = 0; i < v.rows; i++) {
    const double pull = positive_part(t.v[i] - fitted.v[i]);
    if (loose[i] || !(pull * pull > most * AT(S, i, i))) continue;
    most = pull * pull / AT(S, i, i);
    best = i;
  }
  if (best >= 0) loose[best] = true;
  return best >= 0;
}

// The active-set method of Lawson and Hanson (1974). The likelihood's slope needs the exact
// optimum.
static void solve_nonnegative(Exec *ex, Mat S, Mat t, Mat v) {
  bool *loose = exec_alloc(ex, (size_t)v.rows, sizeof(bool)), changed = true;
  for (int i = 0; i < v.rows; i++) loose[i] = v.v[i] > 0;
  for (int round = 0; round <= 4 * v.rows && changed; round++) {
    const Mark mark = exec_mark(ex);
    changed = approach(v, solve_loose(ex, S, t, loose), loose) || release(ex, S, t, v, loose);
    exec_release(ex, mark);
  }
}

// With one pattern the normal equations are S V M = T, and the two sides are solved apart.
static void solve_sides(Exec *ex, Mat S, Mat triangle, Mat V) {
  const Mat M = triangle_unpacked(ex, triangle, 0, V.cols);
  const Cholesky left = cholesky_factor(ex, S, NULL), right = cholesky_factor(ex, M, NULL);
  cholesky_solve(ex, &right, V);
  cholesky_solve(ex, &left, mat_t(V));
}

void mixed_coefficients(Exec *ex, const Likelihood *likelihood, Mat M, Mat T, Mat V) {
  const Mat moments = likelihood->visits->moments;
  const double ridge = likelihood->settings->penalty.l2;
  const bool any_sign = likelihood->settings->signs == SIGNS_ANY;
  const int D = V.rows, Q = V.cols;
  if (any_sign) mat_copy(V, T);
  if (any_sign && moments.cols == 1 && ridge == 0) {
    solve_sides(ex, mat_view(moments.v, D, D), M, V);
    return;
  }
  const Mat blocks = mat_product(ex, moments, M), S = mat_new(ex, D * Q, D * Q);
  for (int q = 0; q < Q; q++)
    for (int j = 0; j < Q; j++)
      mat_copy(mat_block(S, j * D, q * D, D, D), mat_view(mat_col(blocks, pair_index(q, j)), D, D));
  for (int i = 0; i < S.rows; i++) AT(S, i, i) += ridge;
  if (any_sign) {
    const Cholesky factor = cholesky_factor(ex, S, NULL);
    cholesky_solve(ex, &factor, mat_view(V.v, 1, D * Q));
  } else {
    solve_nonnegative(ex, S, mat_view(T.v, D * Q, 1), mat_view(V.v, D * Q, 1));
  }
}

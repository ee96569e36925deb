// Kernels that fuse a whole pass of an algorithm over a matrix.
#include "linalg/kernels/lanes.h"

// Columns j and j + 1 of a symmetric pass, below row j + 1.
INLINE void symmetric_pair(const SymmetricPass *pass, int j) {
  const ptrdiff_t n = pass->M.rows;
  const double *v = pass->v, *w = pass->w, *u = pass->u;
  double *y = pass->y, *left = mat_col(pass->M, j), *right = mat_col(pass->M, j + 1);
  const Vec v0 = splat(-v[j]), w0 = splat(-w[j]), u0 = splat(u[j]);
  const Vec v1 = splat(-v[j + 1]), w1 = splat(-w[j + 1]), u1 = splat(u[j + 1]);
  Vec sum0 = splat(0), sum1 = sum0;
  for (ptrdiff_t i = j + 2; i < n; i += LANES) {
    const ptrdiff_t rest = n - i;
    const Vec vi = load_upto(v + i, rest), wi = load_upto(w + i, rest), ui = load_upto(u + i, rest);
    const Vec m0 = mul_add(vi, w0, mul_add(wi, v0, load_upto(left + i, rest)));
    const Vec m1 = mul_add(vi, w1, mul_add(wi, v1, load_upto(right + i, rest)));
    store_upto(y + i, mul_add(m0, u0, mul_add(m1, u1, load_upto(y + i, rest))), rest);
    store_upto(left + i, m0, rest);
    store_upto(right + i, m1, rest);
    sum0 = mul_add(m0, ui, sum0);
    sum1 = mul_add(m1, ui, sum1);
  }
  y[j] += lane_sum(sum0);
  y[j + 1] += lane_sum(sum1);
}

INLINE void symmetric_cell(const SymmetricPass *pass, int i, int j) {
  const double m = AT(pass->M, i, j) -= pass->v[i] * pass->w[j] + pass->w[i] * pass->v[j];
  pass->y[i] += m * pass->u[j];
  if (i != j) pass->y[j] += m * pass->u[i];
}

KERNEL void symmetric_pass(const SymmetricPass *pass) {
  for (int j = 0; j < pass->M.rows; j += 2) {
    symmetric_cell(pass, j, j);
    if (j + 1 == pass->M.rows) break;
    symmetric_cell(pass, j + 1, j);
    symmetric_cell(pass, j + 1, j + 1);
    symmetric_pair(pass, j);
  }
}

// Eight sums hide the latency of each. Rows with matrices of their own wait on loads instead.
enum { SWEEP_VECTORS = 8 };

// Vector `which` of a column that has `rows` values left; zeros past its end.
INLINE Vec load_vector(const double *column, ptrdiff_t which, ptrdiff_t rows) {
  return which * LANES < rows ? load_upto(column + which * LANES, rows - which * LANES) : splat(0);
}

INLINE void store_vector(double *column, ptrdiff_t which, ptrdiff_t rows, Vec v) {
  if (which * LANES < rows) store_upto(column + which * LANES, v, rows - which * LANES);
}

INLINE Vec inverse_or_zero(Vec v) {
  return choose((Bits)(v > splat(0)), splat(1) / v, splat(0));
}

INLINE Vec hals_rows(const RowProblems *problems, Mat X, int first, const int rows,
                     const int vectors, const bool shared) {
  const Mat F = problems->F, M = problems->M.triangles, open = problems->open;
  Vec decrease[2] = {0};
  for (int q = 0; q < X.cols; q++) {
    Vec pull[SWEEP_VECTORS];
    UNROLLED for (int c = 0; c < vectors; c++) pull[c] =
        load_vector(mat_col(F, q) + first, c, rows);
    const double *own = mat_col(M, pair_index(q, q));
    const Vec common = splat(*own), common_inverse = inverse_or_zero(common);
    for (int j = 0, pair = pair_count(q); j < X.cols; pair += j < q ? 1 : j + 1, j++) {
      const double *m = mat_col(M, pair), *x = mat_col(X, j) + first;
      UNROLLED for (int c = 0; c < vectors; c++) pull[c] = mul_add(
          shared ? -splat(*m) : -load_vector(m + first, c, rows), load_vector(x, c, rows), pull[c]);
    }
    double *x = mat_col(X, q) + first;
    UNROLLED for (int c = 0; c < vectors; c++) {
      const Vec curvature = shared ? common : load_vector(own + first, c, rows);
      const Vec inverse = shared ? common_inverse : inverse_or_zero(curvature);
      const Vec old = load_vector(x, c, rows);
      Vec updated = larger(mul_add(inverse, pull[c], old), splat(0));
      if (open.v) updated *= load_vector(mat_col(open, q) + first, c, rows);
      store_vector(x, c, rows, updated);
      decrease[c % 2] = mul_add(curvature * (updated - old), updated - old, decrease[c % 2]);
    }
  }
  return decrease[0] + decrease[1];
}

INLINE double hals_all_rows(const RowProblems *problems, Mat X, const bool shared) {
  Vec decrease = splat(0);
  int i = 0;
  UNROLLED for (int vectors = SWEEP_VECTORS / (shared ? 1 : 2); vectors > 1; vectors /= 2) {
    for (; i + vectors * LANES <= X.rows; i += vectors * LANES)
      decrease += hals_rows(problems, X, i, vectors * LANES, vectors, shared);
  }
  if (i < X.rows) decrease += hals_rows(problems, X, i, X.rows - i, 2, shared);
  return lane_sum(decrease);
}

// By the factorisation L D L', whose inverse diagonal takes the place of D.
KERNEL void solve_rows(const RowProblems *problems, Mat X, double *room) {
  const int Q = X.cols;
  double *x = room + (ptrdiff_t)pair_count(Q) * LANES, *scaled = x + (ptrdiff_t)Q * LANES;
  for (int first = 0; first < X.rows; first += LANES) {
    const int left = X.rows - first;
    for (int q = 0; q < Q; q++) {
      double *row = room + (ptrdiff_t)pair_count(q) * LANES;
      Vec right = load_upto(mat_col(problems->F, q) + first, left);
      for (ptrdiff_t j = 0; j <= q; j++) {
        const double *other = room + (ptrdiff_t)pair_count((int)j) * LANES;
        Vec sum = load_upto(mat_col(problems->M.triangles, pair_count(q) + (int)j) + first, left);
        for (ptrdiff_t k = 0; k < j; k++)
          sum = mul_add(-load(scaled + k * LANES), load(other + k * LANES), sum);
        store(scaled + j * LANES, sum);
        const Vec entry = j < q ? sum * load(other + j * LANES) : inverse_or_zero(sum);
        store(row + j * LANES, entry);
        if (j < q) right = mul_add(-entry, load(x + j * LANES), right);
      }
      store(x + (ptrdiff_t)q * LANES, right);
    }
    for (ptrdiff_t q = Q - 1; q >= 0; q--) {
      Vec sum = load(x + q * LANES) * load(room + (pair_count((int)q) + q) * LANES);
      for (ptrdiff_t j = q + 1; j < Q; j++)
        sum = mul_add(-load(room + (pair_count((int)j) + q) * LANES), load(x + j * LANES), sum);
      store(x + q * LANES, sum);
      store_upto(mat_col(X, (int)q) + first, sum, left);
    }
  }
}

KERNEL double hals_sweep(const RowProblems *problems, Mat X) {
  return problems->M.triangles.rows == 1 ? hals_all_rows(problems, X, true)
                                         : hals_all_rows(problems, X, false);
}

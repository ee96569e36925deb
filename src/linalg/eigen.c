// Symmetric QR with Wilkinson's shift (Golub and Van Loan, Matrix Computations, 8.3.3). The
// rotations are logged and then replayed backwards on the wanted vectors alone, so k vectors cost
// O(n^2 k) after the reduction.
#include "linalg/eigen.h"

#include "linalg/kernels.h"
#include "linalg/product.h"
#include "linalg/tridiagonal.h"

#include <float.h>
#include <math.h>

typedef struct {
  double c, s;
} Rotation;

// Rotations of the neighbours (first, first + 1) to (last - 1, last), in that order.
typedef struct Sweep {
  const struct Sweep *previous;
  int first, last;
  Rotation rotations[];
} Sweep;

static void chase_bulge(double *d, double *e, Sweep *sweep) {
  const int first = sweep->first, last = sweep->last;
  const double half = (d[last - 1] - d[last]) / 2, e2 = e[last - 1] * e[last - 1];
  const double shift = d[last] - e2 / (half + copysign(sqrt(half * half + e2), half));
  double x = d[first] - shift, bulge = e[first];
  for (int k = first; k < last; k++) {
    const double r = sqrt(x * x + bulge * bulge);
    const double c = r > 0 ? x / r : 1, s = r > 0 ? bulge / r : 0;
    if (k > first) e[k - 1] = r;
    const double mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    d[k] += s * mixed;
    d[k + 1] -= s * mixed;
    x = e[k] = c * mixed - e[k];
    if (k + 1 < last) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    sweep->rotations[k - first] = (Rotation){c, s};
  }
}

// Leaves the eigenvalues of the tridiagonal (d, e), of norm about 1, in d. Returns the last sweep.
static const Sweep *diagonalise(Exec *ex, int n, double *d, double *e) {
  const Sweep *log = NULL;
  // Convergence is cubic: the bound on tries only ends the loop on NaN.
  for (int last = n - 1, tries = 0; last > 0;) {
    int first = last;
    while (first > 0 && fabs(e[first - 1]) > DBL_EPSILON / 8) first--;
    if (first == last || ++tries > 60) {
      last--;
      tries = 0;
      continue;
    }
    Sweep *sweep = exec_alloc(ex, 1, sizeof(Sweep) + (size_t)(last - first) * sizeof(Rotation));
    sweep->previous = log;
    sweep->first = first;
    sweep->last = last;
    chase_bulge(d, e, sweep);
    log = sweep;
    exec_tick(ex, 100.0 * (last - first));
  }
  return log;
}

static void fix_signs(Mat vectors) {
  for (int k = 0; k < vectors.cols; k++) {
    const double *v = mat_col(vectors, k);
    int top = 0;
    for (int i = 1; i < vectors.rows; i++) top = fabs(v[i]) > fabs(v[top]) * (1 + 1e-9) ? i : top;
    if (v[top] < 0) mat_scale(mat_cols(vectors, k, 1), -1);
  }
}

Eigen eigen_leading(Exec *ex, Mat S, int count) {
  const int n = S.rows;
  const Eigen result = {vec_new(ex, count), mat_new(ex, n, count)};
  if (count == 0) return result;
  const Mark mark = exec_mark(ex);
  const Tridiagonal t = tridiagonal_reduce(ex, mat_clone(ex, S));
  const double size = t.norm > 0 ? t.norm : 1;
  for (int i = 0; i < n; i++) {
    t.diagonal[i] /= size;
    t.below[i] /= size;
  }
  const Sweep *sweep = diagonalise(ex, n, t.diagonal, t.below);
  const Mat rows = mat_zeros(ex, count, n);
  for (int k = 0; k < count; k++) {
    int top = 0;
    for (int i = 1; i < n; i++) top = t.diagonal[i] > t.diagonal[top] ? i : top;
    result.values[k] = t.diagonal[top] * size;
    t.diagonal[top] = -INFINITY;
    AT(rows, k, top) = 1;
  }
  for (; sweep; sweep = sweep->previous) {
    for (int k = sweep->last - 1; k >= sweep->first; k--) {
      const Rotation r = sweep->rotations[k - sweep->first];
      ex->kernels->rotate(count, mat_col(rows, k), mat_col(rows, k + 1), r.c, -r.s);
    }
    exec_tick(ex, 6.0 * count * (sweep->last - sweep->first));
  }
  tridiagonal_leave(ex, &t, rows);
  mat_copy(result.vectors, mat_t(rows));
  fix_signs(result.vectors);
  exec_release(ex, mark);
  return result;
}

Eigen eigen_of_gram(Exec *ex, Mat Z, int count) {
  const bool tall = Z.rows > Z.cols;
  count = imin(count, imin(Z.rows, Z.cols));
  Eigen result = {vec_new(ex, count), mat_new(ex, Z.rows, count)};
  const Mark mark = exec_mark(ex);
  const Eigen small = eigen_leading(ex, mat_gram(ex, tall ? mat_t(Z) : Z), count);
  int rank = 0;
  for (; rank < count && small.values[rank] > 16 * DBL_EPSILON * small.values[0]; rank++)
    result.values[rank] = small.values[rank];
  result.vectors.cols = rank;
  if (tall) {
    mat_mul(ex, result.vectors, Z, mat_cols(small.vectors, 0, rank));
    for (int k = 0; k < rank; k++)
      mat_scale(mat_cols(result.vectors, k, 1), 1 / sqrt(result.values[k]));
    fix_signs(result.vectors);
  } else {
    mat_copy(result.vectors, mat_cols(small.vectors, 0, rank));
  }
  exec_release(ex, mark);
  return result;
}

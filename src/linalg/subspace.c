// Subspace iteration with a Chebyshev filter (Rutishauser 1970). Each round damps the eigenvalues
// that are smaller in magnitude than the block's last, and orthonormalises once.
#include "linalg/subspace.h"

#include "linalg/cholesky.h"
#include "linalg/eigen.h"
#include "linalg/kernels.h"
#include "linalg/noise.h"
#include "linalg/product.h"

#include <math.h>

enum { SPARE_VECTORS = 2, SOLVED_WHOLE = 48, HIGHEST_DEGREE = 5, MOST_PRODUCTS = 120 };

typedef struct {
  Mat V, image, spare; // n x width, by row
} Block;

static void exchange(Mat *a, Mat *b) {
  const Mat kept = *a;
  *a = *b;
  *b = kept;
}

// Directions that have become dependent turn to zero columns.
static void orthonormalise(Exec *ex, Block *block) {
  const Mark mark = exec_mark(ex);
  const int width = block->V.cols;
  const Cholesky factor = cholesky_factor(ex, mat_product(ex, mat_t(block->V), block->V), NULL);
  const Mat map = mat_zeros(ex, width, width);
  mat_copy(mat_cols(map, 0, factor.rank), cholesky_whiten(ex, &factor, mat_identity(ex, width)));
  mat_mul(ex, block->spare, block->V, map);
  exchange(&block->V, &block->spare);
  exec_release(ex, mark);
}

// Given the image of V, replaces V by T(operator / edge) V, T being the Chebyshev polynomial.
static void filter(Exec *ex, const Operator *op, Block *block, double edge, int degree) {
  const ptrdiff_t size = (ptrdiff_t)mat_size(block->V);
  ex->kernels->shift_scale(size, 1 / edge, block->image.v, NULL, block->image.v);
  for (int step = 1; step < degree; step++) {
    op->apply(ex, op->context, block->image, block->spare);
    // 2 / edge * spare - V, in the place of V
    ex->kernels->axpy(size, -2 / edge, block->spare.v, block->V.v);
    ex->kernels->shift_scale(size, -1, block->V.v, NULL, block->V.v);
    exchange(&block->V, &block->image);
  }
  exchange(&block->V, &block->image);
}

static bool has_settled(const double *squares, double *previous, int count, double tolerance) {
  bool settled = true;
  for (int k = 0; k < count; k++) {
    settled &= squares[k] - previous[k] <= 2 * tolerance * squares[k] + 1e-12 * squares[0];
    previous[k] = squares[k];
  }
  return settled;
}

Mat subspace_leading(Exec *ex, const Operator *op, int count) {
  const int n = op->n;
  count = imin(count, n);
  Mat U = mat_new(ex, n, count);
  const Mark mark = exec_mark(ex);
  const bool whole = n <= imax(SOLVED_WHOLE, 2 * (count + SPARE_VECTORS));
  const int width = ceil_div(whole ? n : count + SPARE_VECTORS, ROW_PADDING) * ROW_PADDING;
  Block block = {mat_by_row(ex, n, width), mat_by_row(ex, n, width), mat_by_row(ex, n, width)};
  for (int i = 0; i < n && whole; i++) AT(block.V, i, i) = 1;
  for (size_t i = 0; i < mat_size(block.V) && !whole; i++) block.V.v[i] = noise_at(i) - 0.5;
  double *previous = vec_zeros(ex, count);
  for (int products = 1;; products++) {
    if (!whole) orthonormalise(ex, &block);
    op->apply(ex, op->context, block.V, block.image);
    const Eigen ritz = eigen_leading(ex, mat_product(ex, mat_t(block.image), block.image), width);
    const bool settled = has_settled(ritz.values, previous, count, op->tolerance);
    const double *squares = ritz.values;
    if (whole || !(squares[0] > 0) || products >= MOST_PRODUCTS ||
        (settled && products >= op->least_products)) {
      while (U.cols > 0 && !(squares[U.cols - 1] > 1e-13 * squares[0])) U.cols--;
      for (int k = 0; k < U.cols; k++)
        mat_scale(mat_cols(ritz.vectors, k, 1), 1 / sqrt(squares[k]));
      mat_mul(ex, U, block.image, mat_cols(ritz.vectors, 0, U.cols));
      break;
    }
    // The filter may spread the block's lengths by 1e5, which orthonormalising can undo.
    const double edge = sqrt(fmax(squares[width - 1], 1e-12 * squares[0]));
    const double growth = acosh(1.05 * sqrt(squares[0]) / edge);
    const int degree =
        products < 3 ? products : imax(1, (int)fmin(HIGHEST_DEGREE, log(1e5) / growth));
    filter(ex, op, &block, edge, degree);
    products += degree - 1;
  }
  exec_release(ex, mark);
  return U;
}

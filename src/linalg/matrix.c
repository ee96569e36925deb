#include "linalg/matrix.h"

#include "linalg/kernels.h"

#include <string.h>

enum { TRANSPOSE_TILE = 32 };

Mat mat_new(Exec *ex, int rows, int cols) {
  return mat_view(exec_alloc(ex, (size_t)rows * (size_t)cols, sizeof(double)), rows, cols);
}

Mat mat_zeros(Exec *ex, int rows, int cols) {
  return mat_view(exec_zeros(ex, (size_t)rows * (size_t)cols, sizeof(double)), rows, cols);
}

Mat mat_clone(Exec *ex, Mat M) {
  const Mat copy = mat_new(ex, M.rows, M.cols);
  mat_copy(copy, M);
  return copy;
}

Mat mat_ones(Exec *ex, int rows) {
  const Mat ones = mat_new(ex, rows, 1);
  mat_fill(ones, 1);
  return ones;
}

Mat mat_identity(Exec *ex, int n) {
  const Mat identity = mat_zeros(ex, n, n);
  for (int i = 0; i < n; i++) AT(identity, i, i) = 1;
  return identity;
}

Mat mat_gather(Exec *ex, Mat M, const int *columns, int count) {
  const Mat picked = mat_new(ex, M.rows, count);
  for (int j = 0; j < count; j++) mat_copy(mat_cols(picked, j, 1), mat_cols(M, columns[j], 1));
  return picked;
}

double *vec_new(Exec *ex, int n) {
  return mat_new(ex, n, 1).v;
}

double *vec_zeros(Exec *ex, int n) {
  return mat_zeros(ex, n, 1).v;
}

static bool is_gapless(Mat M) {
  return M.down == 1 && M.across == M.rows;
}

// The same cells, with the stride of 1 down the columns.
static Mat by_column(Mat M) {
  return M.down == 1 && (M.rows > 1 || M.across != 1) ? M : mat_t(M);
}

// The loops below take their cells in pairs, which compilers turn into vector code.
void mat_fill(Mat M, double value) {
  M = by_column(M);
  for (int j = 0; j < M.cols; j++) {
    double *x = mat_col(M, j);
    for (int i = 0; i + 1 < M.rows; i += 2) x[i] = x[i + 1] = value;
    if (M.rows % 2 == 1) x[M.rows - 1] = value;
  }
}

// `to` is stored by column, and `from` by row.
static void copy_across(Mat to, Mat from) {
  for (int first = 0; first < to.rows; first += TRANSPOSE_TILE) {
    const int end = imin(to.rows, first + TRANSPOSE_TILE);
    int j = 0;
    for (; j + 1 < to.cols; j += 2) {
      double *left = mat_col(to, j), *right = mat_col(to, j + 1);
      int i = first;
      for (const double *x = &AT(from, i, j); i + 1 < end; i += 2, x += 2 * from.down) {
        const double cells[] = {x[0], x[from.down], x[1], x[from.down + 1]};
        memcpy(left + i, cells, 2 * sizeof(double));
        memcpy(right + i, cells + 2, 2 * sizeof(double));
      }
      if (i < end) left[i] = AT(from, i, j);
      if (i < end) right[i] = AT(from, i, j + 1);
    }
    for (int i = first; i < end && j < to.cols; i++) AT(to, i, j) = AT(from, i, j);
  }
}

void mat_copy(Mat to, Mat from) {
  if (to.down != 1) {
    to = mat_t(to);
    from = mat_t(from);
  }
  if (is_gapless(to) && is_gapless(from)) {
    memcpy(to.v, from.v, mat_size(to) * sizeof(double));
  } else if (from.down == 1) {
    for (int j = 0; j < to.cols; j++)
      memcpy(mat_col(to, j), mat_col(from, j), (size_t)to.rows * sizeof(double));
  } else {
    copy_across(to, from);
  }
}

void mat_scale(Mat M, double factor) {
  M = by_column(M);
  for (int j = 0; j < M.cols; j++) {
    double *x = mat_col(M, j);
    for (int i = 0; i + 1 < M.rows; i += 2) {
      x[i] *= factor;
      x[i + 1] *= factor;
    }
    if (M.rows % 2 == 1) x[M.rows - 1] *= factor;
  }
}

void mat_mirror(Mat M) {
  for (int first = 0; first < M.rows; first += TRANSPOSE_TILE)
    for (int j = first + 1; j < M.cols; j++)
      for (int i = first; i < imin(j, first + TRANSPOSE_TILE); i++) AT(M, i, j) = AT(M, j, i);
}

void mat_scale_rows(const Exec *ex, Mat to, const double *scales, Mat from) {
  for (int j = 0; j < to.cols; j++)
    ex->kernels->multiply(to.rows, scales, mat_col(from, j), mat_col(to, j));
}

double mat_dot(const Exec *ex, Mat A, Mat B) {
  if (is_gapless(A) && is_gapless(B)) return ex->kernels->dot((ptrdiff_t)mat_size(A), A.v, B.v);
  double sum = 0;
  for (int j = 0; j < A.cols; j++) sum += ex->kernels->dot(A.rows, mat_col(A, j), mat_col(B, j));
  return sum;
}

void mat_add(const Exec *ex, Mat to, double factor, Mat from) {
  if (is_gapless(to) && is_gapless(from)) {
    ex->kernels->axpy((ptrdiff_t)mat_size(to), factor, from.v, to.v);
    return;
  }
  for (int j = 0; j < to.cols; j++)
    ex->kernels->axpy(to.rows, factor, mat_col(from, j), mat_col(to, j));
}

#include "data/row_grams.h"

#include "linalg/product.h"

enum { ROWS_AT_ONCE = 512 };

void add_triangle(Mat triangles, Mat M) {
  for (int q = 0, pair = 0; q < M.cols; q++)
    for (int j = 0; j <= q; j++, pair++) {
      const double term = AT(M, j, q);
      for (int p = 0; p < triangles.rows; p++) AT(triangles, p, pair) += term;
    }
}

Mat triangle_unpacked(Exec *ex, Mat triangles, int row, int Q) {
  const Mat M = mat_new(ex, Q, Q);
  for (int q = 0; q < Q; q++)
    for (int j = 0; j < Q; j++) AT(M, j, q) = AT(triangles, row, pair_index(q, j));
  return M;
}

RowGrams shared_row_gram(Exec *ex, Mat M) {
  const Mat row = mat_zeros(ex, 1, pair_count(M.cols));
  add_triangle(row, M);
  return (RowGrams){row};
}

Mat row_grams_of(Exec *ex, RowGrams grams, int first, int count) {
  if (!grams.group)
    return grams.triangles.rows > 1 ? mat_rows(grams.triangles, first, count) : grams.triangles;
  const Mat each = mat_new(ex, count, grams.triangles.cols);
  for (int pair = 0; pair < each.cols; pair++) {
    const double *from = mat_col(grams.triangles, pair);
    double *to = mat_col(each, pair);
    for (int i = 0; i < count; i++) to[i] = from[grams.group[first + i]];
  }
  return each;
}

void rows_solve(Exec *ex, const RowProblems *problems, Mat X) {
  double *room = mat_new(ex, WIDEST_LANES, pair_count(X.cols) + 2 * X.cols).v;
  for (int first = 0; first < X.rows; first += ROWS_AT_ONCE) {
    const Mark mark = exec_mark(ex);
    const int count = imin(ROWS_AT_ONCE, X.rows - first);
    const RowProblems part = {mat_rows(problems->F, first, count),
                              {row_grams_of(ex, problems->M, first, count)}};
    ex->kernels->solve_rows(&part, mat_rows(X, first, count), room);
    exec_tick(ex, (double)count * X.cols * pair_count(X.cols));
    exec_release(ex, mark);
  }
}

Mat rows_times(Exec *ex, Mat X, RowGrams grams) {
  const int Q = X.cols;
  if (grams.triangles.rows == 1)
    return mat_product(ex, X, triangle_unpacked(ex, grams.triangles, 0, Q));
  const Mat product = mat_zeros(ex, X.rows, Q);
  for (int first = 0; first < X.rows; first += ROWS_AT_ONCE) {
    const Mark mark = exec_mark(ex);
    const int count = imin(ROWS_AT_ONCE, X.rows - first);
    const Mat M = row_grams_of(ex, grams, first, count);
    for (int q = 0; q < Q; q++)
      for (int j = 0; j < Q; j++)
        ex->kernels->multiply_add(count, mat_col(M, pair_index(q, j)), mat_col(X, j) + first,
                                  mat_col(product, q) + first);
    exec_release(ex, mark);
  }
  return product;
}

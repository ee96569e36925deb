#include "data/row_grams.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

void add_triangle(Mat grams, Mat M) {
  for (int q = 0, pair = 0; q < M.cols; q++)
    for (int j = 0; j <= q; j++, pair++) {
      const double term = AT(M, j, q);
      for (int p = 0; p < grams.rows; p++) AT(grams, p, pair) += term;
    }
}

Mat shared_row_gram(Exec *ex, Mat M) {
  const Mat row = mat_zeros(ex, 1, pair_count(M.cols));
  add_triangle(row, M);
  return row;
}

Mat rows_times(Exec *ex, Mat X, Mat grams) {
  const int Q = X.cols;
  if (grams.rows == 1) {
    const Mat M = mat_new(ex, Q, Q);
    for (int q = 0; q < Q; q++)
      for (int j = 0; j < Q; j++) AT(M, j, q) = AT(grams, 0, pair_index(q, j));
    return mat_product(ex, X, M);
  }
  const Mat product = mat_zeros(ex, X.rows, Q), term = mat_new(ex, X.rows, 1);
  for (int q = 0; q < Q; q++) {
    for (int j = 0; j < Q; j++) {
      ex->kernels->multiply(X.rows, mat_col(grams, pair_index(q, j)), mat_col(X, j), term.v);
      mat_add(ex, mat_cols(product, q, 1), 1, term);
    }
  }
  return product;
}

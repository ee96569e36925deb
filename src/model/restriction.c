#include "model/restriction.h"

#include "linalg/kernels.h"

#include <math.h>

double *basis_scales(Exec *ex, Restriction restriction, Mat X) {
  double *scales = vec_zeros(ex, X.cols), total = 0;
  if (restriction == RESTRICT_NONE || restriction == RESTRICT_FIXED) {
    mat_fill(mat_view(scales, X.cols, 1), 1);
    return scales;
  }
  for (int q = 0; q < X.cols; q++) {
    const double *x = mat_col(X, q);
    scales[q] = restriction == RESTRICT_COLUMN_NORMS ? sqrt(ex->kernels->dot(X.rows, x, x))
                                                     : ex->kernels->absolute_sum(X.rows, x);
    total += scales[q];
  }
  for (int q = 0; q < X.cols; q++) {
    if (restriction == RESTRICT_TOTAL) scales[q] = total;
    if (!(scales[q] > 1e-290)) scales[q] = 1;
  }
  return scales;
}

double *restrict_basis(Exec *ex, Restriction restriction, Mat X) {
  double *scales = basis_scales(ex, restriction, X);
  for (int q = 0; q < X.cols; q++)
    if (scales[q] != 1)
      ex->kernels->shift_scale(X.rows, 1 / scales[q], mat_col(X, q), NULL, mat_col(X, q));
  return scales;
}

void absorb_scales(const Exec *ex, const double *scales, Mat V) {
  for (int q = 0; q < V.cols; q++)
    ex->kernels->shift_scale(V.rows, scales[q], mat_col(V, q), NULL, mat_col(V, q));
}

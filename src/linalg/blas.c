#include "linalg/blas.h"

#include <R_ext/BLAS.h>

// A view as BLAS takes it. Its leading dimension must be valid even where it is never used.
typedef struct {
  const char *transposed;
  int leading;
} Operand;

static Operand operand(Mat M) {
  if (M.down == 1 && (M.across >= M.rows || M.cols == 1))
    return (Operand){"N", imax((int)M.across, M.rows)};
  return (Operand){"T", imax((int)M.down, M.cols)};
}

void blas_multiply(Mat C, double alpha, Mat A, Mat B, double beta) {
  const Operand a = operand(A), b = operand(B), c = operand(C);
  F77_CALL(dgemm)
  (a.transposed, b.transposed, &C.rows, &C.cols, &A.cols, &alpha, A.v, &a.leading, B.v, &b.leading,
   &beta, C.v, &c.leading FCONE FCONE);
}

void blas_add_gram(Mat C, double alpha, Mat A) {
  const Operand a = operand(A), c = operand(C);
  const double one = 1;
  F77_CALL(dsyrk)
  ("L", a.transposed, &C.rows, &A.cols, &alpha, A.v, &a.leading, &one, C.v, &c.leading FCONE FCONE);
}

// R's BLAS. Main thread only: not every BLAS is thread-safe, and threaded ones contend with OpenMP.
#ifndef FASTNMFKC_BLAS_H
#define FASTNMFKC_BLAS_H

#include "linalg/matrix.h"

// C = alpha * A * B + beta * C. C is stored by column, and no dimension is 0.
void blas_multiply(Mat C, double alpha, Mat A, Mat B, double beta);

// The lower triangle of C gains alpha * A * A'.
void blas_add_gram(Mat C, double alpha, Mat A);

#endif

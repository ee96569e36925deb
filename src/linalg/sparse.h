// Sparse matrices, stored by column as the package Matrix stores them.
#ifndef FASTNMFKC_SPARSE_H
#define FASTNMFKC_SPARSE_H

#include "linalg/matrix.h"

typedef struct {
  int rows, cols;
  const int *start;    // cols + 1: where each column's entries begin; NULL for "no matrix"
  const int *row;      // ascending within a column
  const double *value; // NULL if all are 1
} Sparse;

static inline int sparse_count(Sparse S) {
  return S.start ? S.start[S.cols] : 0;
}

static inline double sparse_value(Sparse S, int entry) {
  return S.value ? S.value[entry] : 1;
}

// Whether the rows of `width` values that its entries gather lie beyond the second-level cache.
static inline bool sparse_is_distant(Sparse S, ptrdiff_t width) {
  return S.rows * width > 65536;
}

// The entry that holds cell (i, j), or -1.
int sparse_find(Sparse S, int i, int j);

// Whether the offsets and row indices describe a matrix with `count` entries.
bool sparse_is_valid(Sparse S, ptrdiff_t count);
bool sparse_is_symmetric(Exec *ex, Sparse S);

Sparse sparse_transpose(Exec *ex, Sparse S);

// A view of `count` columns, with their entries numbered from 0.
Sparse sparse_columns(Exec *ex, Sparse S, int first, int count);

// A view of rows x cols cells, zeroed, whose rows are contiguous and padded to whole vectors. The
// sparse products take and give this layout without copying.
Mat mat_by_row(Exec *ex, int rows, int cols);
Mat mat_as_rows(Exec *ex, Mat M);

// The rows of a matrix as the sparse kernels gather them: one of the two arrays, times `unit`.
typedef struct {
  const double *doubles;
  const float *singles;
  ptrdiff_t width; // values from one row to the next
  double unit;
} Rows;

Rows rows_exactly(Exec *ex, Mat X);

// Where S would wait on memory, X is rounded to single precision, which halves what is fetched. X
// has no gaps, or is laid out by mat_by_row.
Rows rows_roughly(Exec *ex, Sparse S, Mat X);

// out = S' X
void sparse_cross(Exec *ex, Mat out, Sparse S, Mat X);

// The same from rows_roughly: enough for a start, or for a step that is then evaluated exactly.
void sparse_cross_roughly(Exec *ex, Mat out, Sparse S, Mat X);

// out += (M * (L X')) X, where L X' is symmetric and M is the symmetric matrix whose upper triangle
// is `pairs`. Their rows need not ascend.
void pairs_add_product(Exec *ex, Mat out, Sparse pairs, Mat L, Mat X);

#endif

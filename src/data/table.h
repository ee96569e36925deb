// A data matrix that is either dense or sparse.
#ifndef FASTNMFKC_TABLE_H
#define FASTNMFKC_TABLE_H

#include "linalg/sparse.h"

typedef struct {
  int rows, cols;
  Mat dense;     // or none
  Sparse sparse; // or none
} Table;

static inline Table table_of_dense(Mat M) {
  return (Table){M.rows, M.cols, .dense = M};
}

static inline Table table_of_sparse(Sparse S) {
  return (Table){S.rows, S.cols, .sparse = S};
}

// The stored entries of one column: all its cells, if the table is dense.
typedef struct {
  int count;
  const int *row;      // NULL for 0, 1, 2 and so on
  const double *value; // NULL for ones
} Column;

static inline Column table_column(const Table *T, int j) {
  if (!T->sparse.start) return (Column){T->rows, NULL, mat_col(T->dense, j)};
  const Sparse S = T->sparse;
  return (Column){S.start[j + 1] - S.start[j], S.row + S.start[j],
                  S.value ? S.value + S.start[j] : NULL};
}

static inline int column_row(Column column, int k) {
  return column.row ? column.row[k] : k;
}

static inline double column_value(Column column, int k) {
  return column.value ? column.value[k] : 1;
}

static inline double table_entries(const Table *T) {
  return T->dense.v ? (double)mat_size(T->dense) : sparse_count(T->sparse);
}

// The same in either storage.
double table_nonzeros(const Table *T);

double table_at(const Table *T, int i, int j);
double table_squares(const Exec *ex, const Table *T);
// The column sums of a non-negative table.
double *table_sums(Exec *ex, const Table *T);

// out = T' X
void table_cross(Exec *ex, Mat out, const Table *T, Mat X);

// The same as sparse_cross_roughly gives it, for an X that has no gaps or is laid out by row.
void table_cross_roughly(Exec *ex, Mat out, const Table *T, Mat X);

typedef struct {
  Table table;    // W * T; if sparse, without its zeros
  double squares; // the sum of W * T^2
  double largest; // of the values with positive weight
} Weighted;

typedef double (*CellWeight)(const void *context, int i, int j);
Weighted table_weighted(Exec *ex, const Table *T, CellWeight weight, const void *context);

bool table_is_symmetric(Exec *ex, const Table *T);

// Which cells of a dense matrix its sparse form lists.
typedef struct {
  double background; // the value that is left out
  bool upper;        // only the upper triangle
} Listing;

// Their number, or -1 as soon as it is clear that it exceeds `most`.
ptrdiff_t count_listed(Mat M, Listing listing, ptrdiff_t most);
// Writes those cells in the layout of Sparse.
void compress(Mat M, Listing listing, int *start, int *row, double *value);

#endif

#include "data/table.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

double table_nonzeros(const Table *T) {
  const double *values = T->dense.v ? T->dense.v : T->sparse.value;
  const ptrdiff_t entries = (ptrdiff_t)table_entries(T);
  ptrdiff_t zeros = 0;
  for (ptrdiff_t i = 0; i < entries && values; i++) zeros += values[i] == 0;
  return (double)(entries - zeros);
}

double table_at(const Table *T, int i, int j) {
  if (T->dense.v) return AT(T->dense, i, j);
  const int entry = sparse_find(T->sparse, i, j);
  return entry < 0 ? 0 : sparse_value(T->sparse, entry);
}

double table_squares(const Exec *ex, const Table *T) {
  const double *values = T->dense.v ? T->dense.v : T->sparse.value;
  return values ? ex->kernels->dot((ptrdiff_t)table_entries(T), values, values) : table_entries(T);
}

double *table_sums(Exec *ex, const Table *T) {
  double *sums = vec_new(ex, T->cols);
  for (int j = 0; j < T->cols; j++) {
    const Column column = table_column(T, j);
    sums[j] = column.value ? ex->kernels->absolute_sum(column.count, column.value) : column.count;
  }
  return sums;
}

void table_cross(Exec *ex, Mat out, const Table *T, Mat X) {
  if (T->dense.v) {
    mat_mul(ex, out, mat_t(T->dense), X);
  } else {
    sparse_cross(ex, out, T->sparse, X);
  }
}

void table_cross_roughly(Exec *ex, Mat out, const Table *T, Mat X) {
  if (T->dense.v) {
    table_cross(ex, out, T, X);
  } else {
    sparse_cross_roughly(ex, out, T->sparse, X);
  }
}

static double weigh_cell(Weighted *sums, double y, double w) {
  sums->squares += w * y * y;
  if (w > 0 && y > sums->largest) sums->largest = y;
  return w * y;
}

static Weighted weighted_dense(Exec *ex, Mat M, CellWeight weight, const void *context) {
  const Mat copy = mat_new(ex, M.rows, M.cols);
  Weighted result = {table_of_dense(copy)};
  for (int j = 0; j < M.cols; j++) {
    for (int i = 0; i < M.rows; i++)
      AT(copy, i, j) = weigh_cell(&result, AT(M, i, j), weight(context, i, j));
    exec_tick(ex, 50.0 * M.rows);
  }
  return result;
}

Weighted table_weighted(Exec *ex, const Table *T, CellWeight weight, const void *context) {
  if (T->dense.v) return weighted_dense(ex, T->dense, weight, context);
  const Sparse S = T->sparse;
  Weighted result = {0};
  int *start = exec_zeros(ex, (size_t)S.cols + 1, sizeof(int)), count = 0;
  int *row = exec_alloc(ex, (size_t)sparse_count(S), sizeof(int));
  double *value = NULL; // until one is not 1
  for (int j = 0; j < S.cols; start[++j] = count) {
    for (int k = S.start[j]; k < S.start[j + 1]; k++) {
      const double product = weigh_cell(&result, sparse_value(S, k), weight(context, S.row[k], j));
      if (!value && product != 0 && product != 1) {
        value = vec_new(ex, sparse_count(S));
        mat_fill(mat_view(value, count, 1), 1);
      }
      row[count] = S.row[k];
      if (value) value[count] = product;
      count += product != 0;
    }
    exec_tick(ex, 50.0 * (S.start[j + 1] - S.start[j]));
  }
  result.table = table_of_sparse((Sparse){S.rows, S.cols, start, row, value});
  return result;
}

bool table_is_symmetric(Exec *ex, const Table *T) {
  if (!T->dense.v) return sparse_is_symmetric(ex, T->sparse);
  bool equal = true;
  for (int first = 0; first < T->cols && equal; first += 16)
    for (int i = first; i < T->rows; i++)
      for (int j = first; j < imin(T->cols, first + 16); j++)
        equal &= AT(T->dense, i, j) == AT(T->dense, j, i);
  return equal;
}

ptrdiff_t count_listed(Mat M, Listing listing, ptrdiff_t most) {
  ptrdiff_t count = 0;
  for (int j = 0; j < M.cols && count <= most; j++)
    for (int i = 0, end = listing.upper ? j + 1 : M.rows; i < end; i++)
      count += AT(M, i, j) != listing.background;
  return count <= most ? count : -1;
}

void compress(Mat M, Listing listing, int *start, int *row, double *value) {
  int count = start[0] = 0;
  for (int j = 0; j < M.cols; start[++j] = count) {
    for (int i = 0, end = listing.upper ? j + 1 : M.rows; i < end; i++) {
      if (AT(M, i, j) == listing.background) continue;
      row[count] = i;
      value[count++] = AT(M, i, j);
    }
  }
}

#include "data/weighted_table.h"

#include <string.h>

static void scatter(Column column, double *to) {
  for (int k = 0; k < column.count; k++) to[column_row(column, k)] = column_value(column, k);
}

static void listed_weights(const WeightedTable *data, int j, double *w) {
  const Table exceptions = table_of_sparse(data->exceptions);
  mat_fill(mat_view(w, data->Y.rows, 1), data->base);
  if (data->exceptions.start) scatter(table_column(&exceptions, j), w);
}

void weighted_table_column(const WeightedTable *data, int j, double *y, double *w) {
  memset(y, 0, (size_t)data->Y.rows * sizeof(double));
  scatter(table_column(&data->Y, j), y);
  listed_weights(data, j, w);
  if (data->column_weights) mat_scale(mat_view(w, data->Y.rows, 1), data->column_weights[j]);
}

static Sparse gather_sparse(Exec *ex, Sparse S, const int *columns, int count) {
  if (!S.start) return S;
  int *start = exec_zeros(ex, (size_t)count + 1, sizeof(int));
  for (int j = 0; j < count; j++)
    start[j + 1] = start[j] + S.start[columns[j] + 1] - S.start[columns[j]];
  int *row = exec_alloc(ex, (size_t)start[count], sizeof(int));
  double *value = S.value ? vec_new(ex, start[count]) : NULL;
  for (int j = 0; j < count; j++) {
    for (int k = start[j], from = S.start[columns[j]]; k < start[j + 1]; k++, from++) {
      row[k] = S.row[from];
      if (value) value[k] = S.value[from];
    }
  }
  return (Sparse){S.rows, count, start, row, value};
}

WeightedTable weighted_table_columns(Exec *ex, const WeightedTable *data, const int *columns,
                                     int count) {
  const Table *Y = &data->Y;
  double *factors = data->column_weights ? vec_new(ex, count) : NULL;
  for (int j = 0; j < count && factors; j++) factors[j] = data->column_weights[columns[j]];
  return (WeightedTable){Y->dense.v ? table_of_dense(mat_gather(ex, Y->dense, columns, count))
                                    : table_of_sparse(gather_sparse(ex, Y->sparse, columns, count)),
                         data->base, gather_sparse(ex, data->exceptions, columns, count), factors};
}

WeightedTable weighted_table_without(Exec *ex, const WeightedTable *data, const int *cells,
                                     int count) {
  const int P = data->Y.rows, N = data->Y.cols;
  const size_t room = (size_t)sparse_count(data->exceptions) + (size_t)count + 1;
  int *start = exec_zeros(ex, (size_t)N + 1, sizeof(int)), *row = exec_alloc(ex, room, sizeof(int));
  double *value = exec_alloc(ex, room, sizeof(double));
  const Mark mark = exec_mark(ex);
  bool *held = exec_zeros(ex, (size_t)P * (size_t)N, sizeof(bool));
  double *w = vec_new(ex, P);
  for (int k = 0; k < count; k++) held[cells[k]] = true;
  for (int j = 0, next = 0; j < N; start[++j] = next) {
    listed_weights(data, j, w);
    for (int i = 0; i < P; i++) {
      row[next] = i;
      value[next] = w[i] * !held[(ptrdiff_t)j * P + i];
      next += value[next] != data->base;
    }
    exec_tick(ex, 10.0 * P);
  }
  exec_release(ex, mark);
  return (WeightedTable){data->Y, data->base, {P, N, start, row, value}, data->column_weights};
}

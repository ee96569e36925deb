#include "data/samples.h"

#include <math.h>
#include <string.h>

static void scatter(Column column, double *to) {
  for (int k = 0; k < column.count; k++) to[column_row(column, k)] = column_value(column, k);
}

void samples_values(const Samples *samples, int j, double *y) {
  memset(y, 0, (size_t)samples->Y.rows * sizeof(double));
  scatter(table_column(&samples->Y, j), y);
}

void samples_weights(const Samples *samples, int j, double *w) {
  const Column listed = exceptions_in(samples, j);
  const double factor = column_weight(samples, j);
  mat_fill(mat_view(w, samples->Y.rows, 1), samples->base * factor);
  for (int k = 0; k < listed.count; k++) w[listed.row[k]] = column_value(listed, k) * factor;
}

// The one positive weight that a column's observed cells have: 0 if there is none, -1 if they
// differ.
static double common_weight(const Samples *samples, int j) {
  const Column listed = exceptions_in(samples, j);
  double common = listed.count < samples->Y.rows ? samples->base : 0;
  for (int k = 0; k < listed.count; k++) {
    const double w = column_value(listed, k);
    if (w > 0 && common > 0 && w != common) return -1;
    if (w > 0) common = w;
  }
  return common;
}

// The exceptions in columns of positive weight and outside the blocks; with `zeros`, only those of
// weight 0.
static Sparse remaining_exceptions(Exec *ex, const Samples *samples, bool zeros) {
  const Sparse S = samples->exceptions;
  int *start = exec_zeros(ex, (size_t)samples->Y.cols + 1, sizeof(int)), count = 0;
  int *row = exec_alloc(ex, (size_t)sparse_count(S), sizeof(int));
  double *value = vec_new(ex, sparse_count(S));
  for (int j = 0; j < S.cols; start[++j] = count) {
    for (int k = S.start[j]; k < S.start[j + 1] && column_weight(samples, j) > 0; k++) {
      row[count] = S.row[k];
      value[count] = sparse_value(S, k);
      count += (!zeros || value[count] == 0) && !in_held_block(samples->blocks, S.row[k], j);
    }
  }
  return count > 0 ? (Sparse){S.rows, S.cols, start, row, value} : (Sparse){0};
}

Samples samples_simplified(Exec *ex, Samples samples) {
  const int N = samples.Y.cols;
  if (samples.base == 1 && sparse_count(samples.exceptions) == 0) return samples;
  double *factors = vec_new(ex, N);
  bool is_mask = samples.base > 0, all_one = true;
  for (int j = 0; j < N; j++) {
    factors[j] = column_weight(&samples, j) > 0 ? common_weight(&samples, j) : 0;
    is_mask &= factors[j] >= 0;
  }
  for (int j = 0; j < N; j++) {
    factors[j] = column_weight(&samples, j) * (is_mask ? factors[j] : factors[j] != 0);
    all_one &= factors[j] == 1;
  }
  samples.column_weights = all_one ? NULL : factors;
  samples.base = is_mask ? 1 : samples.base;
  samples.exceptions = remaining_exceptions(ex, &samples, is_mask);
  return samples;
}

static Sparse gather_sparse(Exec *ex, Sparse S, const int *columns, int count) {
  if (!S.start) return S;
  int *start = exec_zeros(ex, (size_t)count + 1, sizeof(int));
  for (int j = 0; j < count; j++)
    start[j + 1] = start[j] + S.start[columns[j] + 1] - S.start[columns[j]];
  int *row = exec_alloc(ex, (size_t)start[count], sizeof(int));
  double *value = S.value ? vec_new(ex, start[count]) : NULL;
  for (int j = 0; j < count; j++) {
    const size_t length = (size_t)(start[j + 1] - start[j]);
    memcpy(row + start[j], S.row + S.start[columns[j]], length * sizeof(int));
    if (value) memcpy(value + start[j], S.value + S.start[columns[j]], length * sizeof(double));
  }
  return (Sparse){S.rows, count, start, row, value};
}

Subset subset_without(Exec *ex, Subset held, int N) {
  int *kept = exec_zeros(ex, (size_t)N, sizeof(int)), count = 0;
  for (int i = 0; i < held.count; i++) kept[held.items[i]] = 1;
  for (int n = 0; n < N; n++)
    if (!kept[n]) kept[count++] = n;
  return (Subset){kept, count};
}

Subset samples_observed(Exec *ex, const Samples *samples) {
  int *columns = exec_alloc(ex, (size_t)samples->Y.cols, sizeof(int)), count = 0;
  for (int j = 0; j < samples->Y.cols; j++)
    if (column_weight(samples, j) > 0) columns[count++] = j;
  return (Subset){columns, count};
}

Samples samples_columns(Exec *ex, const Samples *samples, Subset columns) {
  const Table *Y = &samples->Y;
  const int *items = columns.items, count = columns.count;
  bool in_order = count == Y->cols;
  for (int j = 0; j < count && in_order; j++) in_order = items[j] == j;
  if (in_order) return *samples;
  double *factors = vec_new(ex, count);
  bool all_one = true;
  for (int j = 0; j < count; j++) all_one &= (factors[j] = column_weight(samples, items[j])) == 1;
  Blocks blocks = samples->blocks;
  int *groups = exec_alloc(ex, blocks.count > 0 ? (size_t)count : 0, sizeof(int));
  for (int j = 0; j < count && blocks.count > 0; j++) groups[j] = blocks.column_group[items[j]];
  blocks.column_group = groups;
  return (Samples){Y->dense.v ? table_of_dense(mat_gather(ex, Y->dense, items, count))
                              : table_of_sparse(gather_sparse(ex, Y->sparse, items, count)),
                   samples->A.v ? mat_gather(ex, samples->A, items, count) : samples->A,
                   all_one ? NULL : factors,
                   samples->base,
                   gather_sparse(ex, samples->exceptions, items, count),
                   blocks};
}

Samples samples_without_blocks(Exec *ex, const Samples *samples, Blocks blocks) {
  Samples rest = *samples;
  rest.blocks = blocks;
  rest.exceptions = remaining_exceptions(ex, &rest, false);
  if (rest.base == 0) rest.blocks = (Blocks){0}; // they were only exceptions
  return rest;
}

// The same weights, but 0 in the `cells`, listed against this `base`.
static Samples relisted(Exec *ex, const Samples *samples, Subset cells, double base) {
  const int P = samples->Y.rows, N = samples->Y.cols;
  const size_t room =
      1 + (base == samples->base ? (size_t)sparse_count(samples->exceptions) + (size_t)cells.count
                                 : (size_t)P * (size_t)N);
  int *start = exec_zeros(ex, (size_t)N + 1, sizeof(int)), *row = exec_alloc(ex, room, sizeof(int));
  double *value = exec_alloc(ex, room, sizeof(double));
  const Mark mark = exec_mark(ex);
  bool *held = exec_zeros(ex, (size_t)P * (size_t)N, sizeof(bool));
  double *w = vec_new(ex, P);
  for (int k = 0; k < cells.count; k++) held[cells.items[k]] = true;
  for (int j = 0, next = 0; j < N; start[++j] = next) {
    mat_fill(mat_view(w, P, 1), samples->base);
    scatter(exceptions_in(samples, j), w);
    for (int i = 0; i < P; i++) {
      row[next] = i;
      value[next] = w[i] * !held[(ptrdiff_t)j * P + i];
      next += value[next] != base;
    }
    exec_tick(ex, 10.0 * P);
  }
  exec_release(ex, mark);
  Samples rest = *samples;
  rest.base = base;
  rest.exceptions = (Sparse){P, N, start, row, value};
  return rest;
}

Samples samples_without(Exec *ex, const Samples *samples, Subset cells) {
  return relisted(ex, samples, cells, samples->base);
}

Samples samples_listing_zeros(Exec *ex, Samples samples) {
  const double cells = (double)samples.Y.rows * samples.Y.cols;
  const bool affordable = cells <= 1e6 + fmin(5.0 * sparse_count(samples.exceptions), 1e8);
  return samples.base == 0 && affordable ? relisted(ex, &samples, (Subset){0}, 1) : samples;
}

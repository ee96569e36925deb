#include "linalg/sparse.h"

#include "linalg/kernels.h"

#include <math.h>
#include <string.h>

enum { ENTRIES_PER_TASK = 1 << 16, COLUMNS_PER_TICK = 256, AHEAD = 16 };

int sparse_find(Sparse S, int i, int j) {
  if (!S.start) return -1;
  int low = S.start[j], count = S.start[j + 1] - low;
  if (count == 0) return -1;
  __builtin_prefetch(S.row + S.start[imin(j + AHEAD, S.cols)]); // callers go through the columns
  for (int half = count / 2; half > 0; count -= half, half = count / 2)
    low += S.row[low + half] <= i ? half : 0;
  return S.row[low] == i ? low : -1;
}

bool sparse_is_valid(Sparse S, ptrdiff_t count) {
  if (S.start[0] != 0 || S.start[S.cols] != count) return false;
  for (int j = 0; j < S.cols; j++) {
    if (S.start[j + 1] < S.start[j] || S.start[j + 1] > count) return false;
    int previous = -1;
    for (int k = S.start[j]; k < S.start[j + 1]; previous = S.row[k++])
      if (S.row[k] <= previous) return false;
    if (previous >= S.rows) return false;
  }
  return true;
}

// Going through the columns in order meets the mirrors of each column's entries in order.
bool sparse_is_symmetric(Exec *ex, Sparse S) {
  int *next = exec_alloc(ex, (size_t)S.cols, sizeof(int));
  memcpy(next, S.start, (size_t)S.cols * sizeof(int));
  const int count = sparse_count(S);
  for (int j = 0; j < S.cols; j++) {
    for (int k = S.start[j]; k < S.start[j + 1]; k++) {
      if (k < count - 2 * AHEAD) {
        __builtin_prefetch(next + S.row[k + 2 * AHEAD]);
        __builtin_prefetch(S.row + next[S.row[k + AHEAD]]);
      }
      const int i = S.row[k], mirror = next[i]++;
      if (mirror >= S.start[i + 1] || S.row[mirror] != j) return false;
      if (S.value && !(S.value[mirror] == S.value[k])) return false;
    }
  }
  return true;
}

Sparse sparse_transpose(Exec *ex, Sparse S) {
  const int count = sparse_count(S);
  int *start = exec_zeros(ex, (size_t)S.rows + 2, sizeof(int));
  int *row = exec_alloc(ex, (size_t)count, sizeof(int));
  double *value = S.value ? vec_new(ex, count) : NULL;
  for (int k = 0; k < count; k++) start[S.row[k] + 2]++;
  for (int i = 0; i < S.rows; i++) start[i + 2] += start[i + 1];
  for (int j = 0; j < S.cols; j++) {
    for (int k = S.start[j]; k < S.start[j + 1]; k++) {
      const int later = start[S.row[k < count - AHEAD ? k + AHEAD : k] + 1];
      __builtin_prefetch(row + later, 1);
      if (value) __builtin_prefetch(value + later, 1);
      const int at = start[S.row[k] + 1]++;
      row[at] = j;
      if (value) value[at] = S.value[k];
    }
  }
  exec_tick(ex, 20.0 * count);
  return (Sparse){S.cols, S.rows, start, row, value};
}

Sparse sparse_columns(Exec *ex, Sparse S, int first, int count) {
  const int from = S.start[first];
  int *start = exec_alloc(ex, (size_t)count + 1, sizeof(int));
  for (int j = 0; j <= count; j++) start[j] = S.start[first + j] - from;
  return (Sparse){S.rows, count, start, S.row + from, S.value ? S.value + from : NULL};
}

static int padded(int cols) {
  return ceil_div(cols, ROW_PADDING) * ROW_PADDING;
}

static bool is_by_row(Mat M) {
  return M.across == 1 && M.down == padded(M.cols);
}

Mat mat_by_row(Exec *ex, int rows, int cols) {
  return mat_cols(mat_t(mat_zeros(ex, padded(cols), rows)), 0, cols);
}

Mat mat_as_rows(Exec *ex, Mat M) {
  if (is_by_row(M)) return M;
  const Mat copy = mat_cols(mat_t(mat_new(ex, padded(M.cols), M.rows)), 0, M.cols);
  for (int first = 0; first < M.rows; first += 256) {
    const Mat rows = mat_rows(copy, first, imin(256, M.rows - first));
    if (M.cols < copy.down) memset(rows.v, 0, (size_t)(rows.rows * copy.down) * sizeof(double));
    mat_copy(rows, mat_rows(M, first, rows.rows));
  }
  return copy;
}

Rows rows_exactly(Exec *ex, Mat X) {
  X = mat_as_rows(ex, X);
  return (Rows){X.v, NULL, X.down, 1};
}

Rows rows_roughly(Exec *ex, Sparse S, Mat X) {
  enum { ROWS_AT_ONCE = 128 };
  const int width = padded(X.cols);
  const bool pays = sparse_is_distant(S, width / 2) && sparse_count(S) > 8.0 * X.rows;
  const ptrdiff_t size = (ptrdiff_t)X.rows * (is_by_row(X) ? width : X.cols);
  const double unit = pays ? sqrt(ex->kernels->dot(size, X.v, X.v)) : 0;
  if (!(unit > 0 && unit < INFINITY)) return rows_exactly(ex, X);
  // Rows that all but fill their cache lines are made to.
  const ptrdiff_t stride = width + (width % 16 == 12) * ROW_PADDING;
  float *singles = exec_alloc(ex, (size_t)X.rows * (size_t)stride, sizeof(float)), *to = singles;
  const Mat room = mat_by_row(ex, ROWS_AT_ONCE, X.cols);
  for (int first = 0; first < X.rows; first += ROWS_AT_ONCE) {
    const Mat rows = mat_rows(room, 0, imin(ROWS_AT_ONCE, X.rows - first));
    mat_copy(rows, mat_rows(X, first, rows.rows));
    ex->kernels->shift_scale(rows.rows * rows.down, 1 / unit, rows.v, NULL, rows.v);
    for (const double *from = rows.v; from < &AT(rows, rows.rows, 0); from += width, to += stride)
      for (int q = 0; q < width; q += ROW_PADDING)
        for (int k = 0; k < ROW_PADDING; k++) to[q + k] = (float)from[q + k];
  }
  return (Rows){NULL, singles, stride, unit};
}

typedef struct {
  Mat out;
  Sparse S;
  Rows X;
  int width; // columns of S in one task
} Crossing;

static void cross_part(Exec *ex, void *context, int part) {
  const Crossing *job = context;
  const int first = part * job->width, count = imin(job->width, job->S.cols - first);
  const Mat out = mat_rows(job->out, first, count);
  const Mat rows =
      is_by_row(out) ? out : mat_cols(mat_t(mat_new(ex, padded(out.cols), count)), 0, out.cols);
  ex->kernels->rows->sparse_cross(&job->S, first, job->X, rows);
  if (job->X.singles)
    ex->kernels->shift_scale(count * rows.down, job->X.unit, rows.v, NULL, rows.v);
  if (rows.v != out.v) mat_copy(out, rows);
  exec_tick(ex, 8.0 * out.cols * (job->S.start[first + count] - job->S.start[first] + count));
}

static void cross(Exec *ex, Mat out, Sparse S, Rows X) {
  const int width = imax(1, (int)(ENTRIES_PER_TASK / (8 + (double)sparse_count(S) / S.cols)));
  exec_for(ex, ceil_div(S.cols, width), cross_part, &(Crossing){out, S, X, width});
}

void sparse_cross(Exec *ex, Mat out, Sparse S, Mat X) {
  const Mark mark = exec_mark(ex);
  cross(ex, out, S, rows_exactly(ex, X));
  exec_release(ex, mark);
}

void sparse_cross_roughly(Exec *ex, Mat out, Sparse S, Mat X) {
  const Mark mark = exec_mark(ex);
  cross(ex, out, S, rows_roughly(ex, S, X));
  exec_release(ex, mark);
}

void pairs_add_product(Exec *ex, Mat out, Sparse pairs, Mat L, Mat X) {
  const Mark mark = exec_mark(ex);
  const Mat sums = mat_as_rows(ex, out), left = mat_as_rows(ex, L), right = mat_as_rows(ex, X);
  for (int first = 0; first < pairs.cols; first += COLUMNS_PER_TICK) {
    const int end = imin(pairs.cols, first + COLUMNS_PER_TICK);
    ex->kernels->rows->pair_products(&pairs, first, end, left.v, right, sums.v);
    exec_tick(ex, 16.0 * X.cols * (pairs.start[end] - pairs.start[first]));
  }
  if (sums.v != out.v) mat_copy(out, sums);
  exec_release(ex, mark);
}

// Kernels that gather rows of a dense matrix by index. The rows are padded to whole vectors.
#include "linalg/kernels/lanes.h"

enum { MOST_ROW_VECTORS = 6, GATHER_AHEAD = 24, LINE = 8 };

INLINE void cross_columns(const Sparse *S, int first, int count, const double *X, ptrdiff_t width,
                          double *out, const int vectors) {
  const int *row = S->row, last = sparse_count(*S) - 1;
  const double *value = S->value;
  const bool distant = S->rows * width > 65536; // beyond the second-level cache
  for (int j = 0; j < count; j++) {
    Vec sum[MOST_ROW_VECTORS];
    UNROLLED for (int c = 0; c < vectors; c++) sum[c] = splat(0);
    for (int k = S->start[first + j], end = S->start[first + j + 1]; k < end; k++) {
      if (distant) {
        const double *later = X + row[k < last - GATHER_AHEAD ? k + GATHER_AHEAD : last] * width;
        UNROLLED for (int at = 0; at < vectors * LANES; at += LINE) __builtin_prefetch(later + at);
      }
      const Vec y = splat(value ? value[k] : 1);
      const double *x = X + row[k] * width;
      UNROLLED for (int c = 0; c < vectors; c++) sum[c] = mul_add(y, load(x + c * LANES), sum[c]);
    }
    UNROLLED for (int c = 0; c < vectors; c++) store(out + j * width + c * LANES, sum[c]);
  }
}

KERNEL void sparse_cross_rows(const Sparse *S, int first, int count, Mat X, double *out) {
  for (int at = 0, vectors; at < X.down; at += vectors * LANES) {
    const int left = ((int)X.down - at) / LANES;
    vectors = ceil_div(left, ceil_div(left, MOST_ROW_VECTORS));
    UNROLLED for (int v = 1; v <= MOST_ROW_VECTORS; v++) if (v == vectors)
        cross_columns(S, first, count, X.v + at, X.down, out + at, v);
  }
}

INLINE void add_pairs(const Pairs *pairs, const double *L, const double *X, double *out,
                      const ptrdiff_t width) {
  const int *is = pairs->i, *js = pairs->j;
  const double *value = pairs->value;
  for (int k = 0, count = pairs->count; k < count; k++) {
    const ptrdiff_t i = is[k] * width, j = js[k] * width;
    Vec sum = load(L + i) * load(X + j);
    for (ptrdiff_t q = LANES; q < width; q += LANES) sum = mul_add(load(L + i + q), load(X + j + q), sum);
    // A cell of the diagonal is its own mirror.
    const Vec score = spread_sum(sum) * splat(i == j ? value[k] / 2 : value[k]);
    for (ptrdiff_t q = 0; q < width; q += LANES) {
      store(out + i + q, mul_add(score, load(X + j + q), load(out + i + q)));
      store(out + j + q, mul_add(score, load(X + i + q), load(out + j + q)));
    }
  }
}

KERNEL void pair_products(const Pairs *pairs, const double *L, Mat X, double *out) {
  if (X.down == ROW_PADDING) {
    add_pairs(pairs, L, X.v, out, ROW_PADDING);
  } else if (X.down == 2 * ROW_PADDING) {
    add_pairs(pairs, L, X.v, out, 2 * ROW_PADDING);
  } else {
    add_pairs(pairs, L, X.v, out, X.down);
  }
}

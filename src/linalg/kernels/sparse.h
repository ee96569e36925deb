// Kernels that gather rows of a dense matrix by index. The rows are padded to whole vectors.
#include "linalg/kernels/lanes.h"

enum { MOST_ROW_VECTORS = 6, GATHER_AHEAD = 48, LINE = 64 };

INLINE void fetch(const void *row, const int bytes) {
  UNROLLED for (int at = 0; at < bytes; at += LINE) __builtin_prefetch((const char *)row + at);
}

typedef float Singles __attribute__((vector_size(LANES * sizeof(float))));

INLINE Vec widened(Singles values) {
#ifdef KERNEL_AVX2
  return _mm256_cvtps_pd(values);
#else
  return (Vec){values[0], values[1]};
#endif
}

// The rows that are gathered, from some column on.
typedef struct {
  const char *first;
  ptrdiff_t bytes; // from one row to the next
} Gathered;

INLINE Gathered gathered(Rows X) {
  return X.singles ? (Gathered){(const char *)X.singles, X.width * (ptrdiff_t)sizeof(float)}
                   : (Gathered){(const char *)X.doubles, X.width * (ptrdiff_t)sizeof(double)};
}

typedef enum { NEAR, DISTANT, DISTANT_SINGLES } Source;

INLINE Vec load_gathered(const char *row, ptrdiff_t which, const Source source) {
  if (source != DISTANT_SINGLES) return load((const double *)row + which * LANES);
  Singles values;
  memcpy(&values, row + which * (ptrdiff_t)sizeof values, sizeof values);
  return widened(values);
}

// Few sums would wait on one another, so the entries of a narrow X take turns at several.
INLINE void cross_columns(const Sparse *S, int first, Gathered X, Mat out, const int vectors,
                          const Source source) {
  const int *row = S->row, last = sparse_count(*S) - 1, turns = vectors <= 3 ? 2 : 1;
  const int bytes = vectors * (int)(source == DISTANT_SINGLES ? sizeof(Singles) : sizeof(Vec));
  const double *value = S->value;
  for (int j = 0; j < out.rows; j++) {
    Vec sum[2][MOST_ROW_VECTORS];
    UNROLLED for (int c = 0; c < vectors; c++) sum[0][c] = sum[1][c] = splat(0);
    const int end = S->start[first + j + 1];
    const int ahead = end <= last - GATHER_AHEAD ? GATHER_AHEAD : 0;
    for (int k = S->start[first + j]; k < end;) {
      UNROLLED for (int turn = 0; turn < turns; turn++, k++) {
        if (turn > 0 && k == end) break;
        if (source != NEAR) fetch(X.first + row[k + ahead] * X.bytes, bytes);
        const Vec y = splat(value ? value[k] : 1);
        const char *x = X.first + row[k] * X.bytes;
        UNROLLED for (int c = 0; c < vectors; c++) sum[turn][c] =
            mul_add(y, load_gathered(x, c, source), sum[turn][c]);
      }
    }
    UNROLLED for (int c = 0; c < vectors; c++)
        store(&AT(out, j, 0) + c * LANES, turns > 1 ? sum[0][c] + sum[1][c] : sum[0][c]);
  }
}

INLINE void cross_from(const Sparse *S, int first, Gathered X, Mat out, const Source source) {
  const ptrdiff_t size = source == DISTANT_SINGLES ? sizeof(float) : sizeof(double);
  for (int at = 0, vectors; at < out.down; at += vectors * LANES) {
    const int left = ((int)out.down - at) / LANES;
    const Gathered part = {X.first + at * size, X.bytes};
    vectors = ceil_div(left, ceil_div(left, MOST_ROW_VECTORS));
    UNROLLED for (int v = 1; v <= MOST_ROW_VECTORS; v++) if (v == vectors)
        cross_columns(S, first, part, mat_cols(out, at, v * LANES), v, source);
  }
}

KERNEL void sparse_cross_rows(const Sparse *S, int first, Rows X, Mat out) {
  if (X.singles) {
    cross_from(S, first, gathered(X), out, DISTANT_SINGLES);
  } else if (sparse_is_distant(*S, X.width)) {
    cross_from(S, first, gathered(X), out, DISTANT);
  } else {
    cross_from(S, first, gathered(X), out, NEAR);
  }
}

// Column j of the pairs. Its own row of the result is summed in registers if it is `narrow`.
INLINE void add_pairs(const Sparse *pairs, int j, const double *L, const double *X, double *out,
                      const ptrdiff_t width, const bool narrow) {
  const int *row = pairs->row;
  const double *value = pairs->value, *l = L + j * width, *x = X + j * width;
  double *own = out + j * width;
  Vec sums[3 * ROW_PADDING / LANES] = {0};
  for (int k = pairs->start[j], end = pairs->start[j + 1]; k < end; k++) {
    const ptrdiff_t i = row[k] * width;
    Vec product = load(l) * load(X + i);
    UNROLLED for (ptrdiff_t q = LANES; q < width; q += LANES) product =
        mul_add(load(l + q), load(X + i + q), product);
    // A cell of the diagonal is its own mirror.
    const Vec score = spread_sum(product) * splat(row[k] == j ? value[k] / 2 : value[k]);
    UNROLLED for (ptrdiff_t q = 0; q < width; q += LANES) {
      store(out + i + q, mul_add(score, load(x + q), load(out + i + q)));
      if (narrow) {
        sums[q / LANES] = mul_add(score, load(X + i + q), sums[q / LANES]);
      } else {
        store(own + q, mul_add(score, load(X + i + q), load(own + q)));
      }
    }
  }
  UNROLLED for (ptrdiff_t q = 0; q < width && narrow; q += LANES)
      store(own + q, load(own + q) + sums[q / LANES]);
}

KERNEL void pair_products(const Sparse *pairs, int first, int end, const double *L, Mat X,
                          double *out) {
  for (int j = first; j < end; j++) {
    if (X.down > 3 * ROW_PADDING) add_pairs(pairs, j, L, X.v, out, X.down, false);
    UNROLLED for (int width = ROW_PADDING; width <= 3 * ROW_PADDING;
                  width += ROW_PADDING) if (X.down == width)
        add_pairs(pairs, j, L, X.v, out, width, true);
  }
}

INLINE void dots_of_width(const Sparse *S, const double *L, const double *R, double *out,
                          const int vectors) {
  const ptrdiff_t width = (ptrdiff_t)vectors * LANES;
  const int *row = S->row, last = sparse_count(*S) - 1;
  const bool distant = sparse_is_distant(*S, width);
  for (int j = 0; j < S->cols; j++) {
    const double *r = R + j * width;
    for (int k = S->start[j], end = S->start[j + 1]; k < end; k++) {
      if (distant && k < last - GATHER_AHEAD)
        fetch(L + row[k + GATHER_AHEAD] * width, vectors * (int)sizeof(Vec));
      const double *l = L + row[k] * width;
      Vec sum = load(l) * load(r);
      UNROLLED for (ptrdiff_t q = LANES; q < width; q += LANES) sum =
          mul_add(load(l + q), load(r + q), sum);
      out[k] = spread_sum(sum)[0];
    }
  }
}

KERNEL void sampled_dots(const Sparse *S, Mat L, const double *R, double *out) {
  const int vectors = (int)L.down / LANES;
  if (vectors > MOST_ROW_VECTORS) dots_of_width(S, L.v, R, out, vectors);
  UNROLLED for (int v = 1; v <= MOST_ROW_VECTORS; v++) if (v == vectors)
      dots_of_width(S, L.v, R, out, v);
}

INLINE void ratios_of_width(const SampledRatios *job, Gathered X, const ptrdiff_t vectors,
                            const Source source) {
  const Sparse S = job->S;
  const int last = sparse_count(S) - 1;
  const int bytes = (int)vectors * (int)(source == DISTANT_SINGLES ? sizeof(Singles) : sizeof(Vec));
  for (int j = 0; j < S.cols; j++) {
    const double *l = &AT(job->L, j, 0);
    double *restrict sums = &AT(job->out, j, 0), *restrict fits = job->fits;
    UNROLLED for (ptrdiff_t c = 0; c < vectors; c++) store(sums + c * LANES, splat(0));
    for (int k = S.start[j], end = S.start[j + 1]; k < end; k++) {
      if (k < last - GATHER_AHEAD) fetch(X.first + S.row[k + GATHER_AHEAD] * X.bytes, bytes);
      const char *x = X.first + S.row[k] * X.bytes;
      Vec fit = splat(0);
      UNROLLED for (ptrdiff_t c = 0; c < vectors; c++) fit =
          mul_add(load(l + c * LANES), load_gathered(x, c, source), fit);
      fit = spread_sum(fit);
      fits[k] = fit[0];
      const Vec ratio = choose((Bits)(fit > splat(0)), splat(sparse_value(S, k)) / fit, splat(0));
      UNROLLED for (ptrdiff_t c = 0; c < vectors; c++) store(
          sums + c * LANES, mul_add(ratio, load_gathered(x, c, source), load(sums + c * LANES)));
    }
  }
}

INLINE void ratios_from(const SampledRatios *job, Gathered X, const Source source) {
  const ptrdiff_t vectors = job->out.down / LANES;
  if (vectors > MOST_ROW_VECTORS) ratios_of_width(job, X, vectors, source);
  UNROLLED for (int v = 1; v <= MOST_ROW_VECTORS; v++) if (v == vectors)
      ratios_of_width(job, X, v, source);
}

KERNEL void sampled_ratios(const SampledRatios *job) {
  if (job->X.singles) {
    ratios_from(job, gathered(job->X), DISTANT_SINGLES);
  } else {
    ratios_from(job, gathered(job->X), DISTANT);
  }
}

const RowKernels ROW_KERNEL_TABLE = {sparse_cross_rows, sampled_ratios, sampled_dots,
                                     pair_products};

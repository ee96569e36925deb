// Kernels that reduce arrays to a few numbers.
#include "linalg/kernels/lanes.h"

enum { CHAINS = 4, STRIDE = CHAINS * LANES }; // independent sums hide the latency of each

KERNEL double dot(ptrdiff_t n, const double *x, const double *y) {
  Vec sum[CHAINS] = {0};
  ptrdiff_t i = 0;
  for (; i + STRIDE <= n; i += STRIDE)
    UNROLLED for (ptrdiff_t c = 0; c < CHAINS; c++) sum[c] =
        mul_add(load(x + i + c * LANES), load(y + i + c * LANES), sum[c]);
  for (; i < n; i += LANES)
    sum[0] = mul_add(load_upto(x + i, n - i), load_upto(y + i, n - i), sum[0]);
  return lane_sum((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

KERNEL double absolute_sum(ptrdiff_t n, const double *x) {
  Vec sum[CHAINS] = {0};
  ptrdiff_t i = 0;
  for (; i + STRIDE <= n; i += STRIDE)
    UNROLLED for (ptrdiff_t c = 0; c < CHAINS; c++) sum[c] += magnitude(load(x + i + c * LANES));
  for (; i < n; i += LANES) sum[0] += magnitude(load_upto(x + i, n - i));
  return lane_sum((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

KERNEL Range range(ptrdiff_t n, const double *x) {
  Vec high = splat(-INFINITY), minus_low = high;
  Vec poison[CHAINS] = {0}; // 0 * x is NaN unless x is finite
  ptrdiff_t i = 0;
  for (; i + STRIDE <= n; i += STRIDE) {
    UNROLLED for (ptrdiff_t c = 0; c < CHAINS; c++) {
      const Vec v = load(x + i + c * LANES);
      high = larger(v, high);
      minus_low = larger(-v, minus_low);
      poison[c] = mul_add(v, splat(0), poison[c]);
    }
  }
  for (; i < n; i++) {
    high = larger(splat(x[i]), high);
    minus_low = larger(splat(-x[i]), minus_low);
    poison[0] += splat(x[i] * 0);
  }
  return (Range){.least = -lane_max(minus_low),
                 .greatest = lane_max(high),
                 .all_finite = lane_sum(poison[0] + poison[1] + poison[2] + poison[3]) == 0};
}

// Cells i to i + LANES - 1. With `masked` false, all of them count with weight 1.
INLINE void add_cells(const FitCells *cells, ptrdiff_t i, const bool masked, Vec *sum) {
  const double ones[] = {1, 1, 1, 1, 1, 1, 1, 1};
  const ptrdiff_t left = masked ? cells->n - i : LANES;
  const Vec zero = splat(0),
            w = masked ? load_upto(cells->w ? cells->w + i : ones, left) : splat(1);
  const Bits valid = (Bits)(w > zero);
  const Vec y = choose(valid, load_upto(cells->y + i, left), zero);
  const Vec r = y - choose(valid, load_upto(cells->fit + i, left), zero);
  const Vec row_centred = y - choose(valid, load_upto(cells->row_mean + i, left), zero);
  const Vec centred_y = y - choose(valid, splat(cells->grand_mean), zero);
  const Vec centred_fit = centred_y - r;
  sum[SUM_COUNT] += choose(valid, splat(1), zero);
  sum[SUM_WEIGHT] += w;
  sum[SUM_WEIGHTED_R2] = mul_add(w * r, r, sum[SUM_WEIGHTED_R2]);
  sum[SUM_WEIGHTED_ABS_R] += w * magnitude(r);
  sum[SUM_R2] = mul_add(r, r, sum[SUM_R2]);
  sum[SUM_ABS_R] += magnitude(r);
  sum[SUM_Y2] = mul_add(y, y, sum[SUM_Y2]);
  sum[SUM_ROW_CENTRED_Y2] = mul_add(row_centred, row_centred, sum[SUM_ROW_CENTRED_Y2]);
  sum[SUM_CENTRED_FIT] += centred_fit;
  sum[SUM_CENTRED_Y2] = mul_add(centred_y, centred_y, sum[SUM_CENTRED_Y2]);
  sum[SUM_CENTRED_FIT2] = mul_add(centred_fit, centred_fit, sum[SUM_CENTRED_FIT2]);
  sum[SUM_CENTRED_CROSS] = mul_add(centred_y, centred_fit, sum[SUM_CENTRED_CROSS]);
}

KERNEL void fit_sums(const FitCells *cells, FitSums *sums) {
  Vec sum[FIT_SUM_COUNT] = {0};
  ptrdiff_t i = 0;
  for (; !cells->w && i + LANES <= cells->n; i += LANES) add_cells(cells, i, false, sum);
  for (; i < cells->n; i += LANES) add_cells(cells, i, true, sum);
  UNROLLED for (int s = 0; s < FIT_SUM_COUNT; s++) sums->all[s] += lane_sum(sum[s]);
}

// Kernels that map arrays to arrays.
#include "linalg/kernels/lanes.h"

KERNEL void axpy(ptrdiff_t n, double a, const double *x, double *y) {
  for (ptrdiff_t i = 0; i < n; i += LANES)
    store_upto(y + i, mul_add(splat(a), load_upto(x + i, n - i), load_upto(y + i, n - i)), n - i);
}

KERNEL void multiply(ptrdiff_t n, const double *x, const double *y, double *out) {
  for (ptrdiff_t i = 0; i < n; i += LANES)
    store_upto(out + i, load_upto(x + i, n - i) * load_upto(y + i, n - i), n - i);
}

KERNEL void multiply_ratio(ptrdiff_t n, const double *above, const double *below, double offset,
                           double *x) {
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    const Vec ratio = load_upto(above + i, n - i) / (load_upto(below + i, n - i) + splat(offset));
    store_upto(x + i, load_upto(x + i, n - i) * ratio, n - i);
  }
}

KERNEL void drop_small(ptrdiff_t n, double least, const double *x, double *out) {
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    const Vec v = load_upto(x + i, n - i);
    store_upto(out + i, choose((Bits)(magnitude(v) < splat(least)), splat(0), v), n - i);
  }
}

KERNEL void shift_scale(ptrdiff_t n, double a, const double *x, const double *shift, double *out) {
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    const Vec offset = shift ? load_upto(shift + i, n - i) : splat(0);
    store_upto(out + i, splat(a) * (load_upto(x + i, n - i) - offset), n - i);
  }
}

KERNEL void split_signs(ptrdiff_t n, double a, const double *x, double *positive,
                        double *negative) {
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    const Vec v = splat(a) * load_upto(x + i, n - i);
    store_upto(positive + i, larger(v, splat(0)), n - i);
    store_upto(negative + i, larger(-v, splat(0)), n - i);
  }
}

KERNEL void rotate(ptrdiff_t n, double *x, double *y, double c, double s) {
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    const Vec u = load_upto(x + i, n - i), v = load_upto(y + i, n - i);
    store_upto(x + i, mul_add(splat(c), u, splat(s) * v), n - i);
    store_upto(y + i, mul_add(splat(c), v, splat(-s) * u), n - i);
  }
}

// cos x = (-1)^k cos(x - k pi), by its Taylor series to degree 20 on [-pi/2, pi/2]. Pi is split so
// that k times each of its first two parts is exact for |x| <= 1e6; the absolute error is 3e-16.
INLINE Vec moderate_cosine(Vec x) {
  static const double TAYLOR[] = {1 / 2432902008176640000.0,
                                  -1 / 6402373705728000.0,
                                  1 / 20922789888000.0,
                                  -1 / 87178291200.0,
                                  1 / 479001600.0,
                                  -1 / 3628800.0,
                                  1 / 40320.0,
                                  -1 / 720.0,
                                  1 / 24.0,
                                  -1 / 2.0,
                                  1};
  const Vec rounder = splat(0x1.8p52); // adding it leaves the nearest integer in the low bits
  const Vec rounded = mul_add(x, splat(0.31830988618379067154), rounder);
  const Vec k = rounded - rounder;
  Vec r = mul_add(k, splat(-0x1.921fb544p+1), x);
  r = mul_add(k, splat(-0x1.0b4611a6p-33), r);
  r = mul_add(k, splat(-0x1.3198a2e037073p-68), r);
  const Vec r2 = r * r;
  Vec sum = splat(TAYLOR[0]);
  UNROLLED for (int term = 1; term < 11; term++) sum = mul_add(sum, r2, splat(TAYLOR[term]));
  const Bits odd = -((Bits)rounded & 1);
  return (Vec)((Bits)sum ^ (odd & (Bits)splat(-0.0)));
}

KERNEL void cosine(ptrdiff_t n, double a, const double *phase, double *x) {
  Vec largest = splat(0);
  for (ptrdiff_t i = 0; i < n; i += LANES) {
    const Vec angle = load_upto(x + i, n - i) + load_upto(phase + i, n - i);
    largest = larger(magnitude(angle), largest);
    store_upto(x + i, angle, n - i);
  }
  if (lane_max(largest) > 1e6) {
    for (ptrdiff_t i = 0; i < n; i++) x[i] = a * cos(x[i]);
    return;
  }
  for (ptrdiff_t i = 0; i < n; i += LANES)
    store_upto(x + i, splat(a) * moderate_cosine(load_upto(x + i, n - i)), n - i);
}

// The product of long rows of A with long columns of B, as in X'X. The vectors run along the terms,
// so nothing is packed and a few rows waste no lanes. A cell's bits do not depend on its tile.
#include "linalg/kernels/lanes.h"

enum { INNER_ROWS = LANES == 8 ? 5 : 3, INNER_COLS = 4 };

// The sums over whole vectors.
INLINE void inner_tile(const InnerProduct *p, int row, int col, const int rows, const int cols,
                       Vec (*out)[INNER_ROWS]) {
  const ptrdiff_t depth = p->A.cols, a_down = p->A.down, b_across = p->B.across;
  const double *a = &AT(p->A, row, 0), *b = mat_col(p->B, col);
  Vec sum[INNER_COLS][INNER_ROWS];
  UNROLLED for (int j = 0; j < cols; j++) UNROLLED for (int i = 0; i < rows; i++) sum[j][i] =
      splat(0);
  for (ptrdiff_t k = 0; k + LANES <= depth; k += LANES) {
    Vec left[INNER_ROWS];
    UNROLLED for (int i = 0; i < rows; i++) left[i] = load(a + i * a_down + k);
    UNROLLED for (int j = 0; j < cols; j++) {
      const Vec right = load(b + j * b_across + k);
      UNROLLED for (int i = 0; i < rows; i++) sum[j][i] = mul_add(left[i], right, sum[j][i]);
    }
  }
  UNROLLED for (int j = 0; j < cols; j++) UNROLLED for (int i = 0; i < rows; i++) out[j][i] =
      sum[j][i];
}

INLINE void finish_cell(const InnerProduct *p, int row, int col, Vec sum) {
  const int left = p->A.cols % LANES, k = p->A.cols - left;
  if (left > 0)
    sum = mul_add(load_part(&AT(p->A, row, k), left), load_part(&AT(p->B, k, col), left), sum);
  double *c = &AT(p->C, row, col);
  *c = mul_add(splat(p->alpha), splat(lane_sum(sum)), splat(p->overwrite ? 0 : *c))[0];
}

// The longer side of C should be its columns: those of B are then read once.
KERNEL void inner_product(const InnerProduct *p) {
  for (int j = 0; j < p->C.cols; j += INNER_COLS) {
    for (int i = 0; i < p->C.rows; i += INNER_ROWS) {
      const int rows = imin(INNER_ROWS, p->C.rows - i), cols = imin(INNER_COLS, p->C.cols - j);
      Vec sums[INNER_COLS][INNER_ROWS];
      UNROLLED for (int r = 1; r <= INNER_ROWS; r++)
          UNROLLED for (int c = 1; c <= INNER_COLS; c++) if (r == rows && c == cols)
              inner_tile(p, i, j, r, c, sums);
      for (int c = 0; c < cols; c++)
        for (int r = 0; r < rows; r++) finish_cell(p, i + r, j + c, sums[c][r]);
    }
  }
}

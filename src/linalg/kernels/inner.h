// The product of long rows of A with long columns of B, as in X'X. The vectors run along the terms,
// so nothing is packed and a few rows waste no lanes. A cell's bits do not depend on its tile.
#include "linalg/kernels/lanes.h"

enum { INNER_ROWS = LANES == 8 ? 5 : 3, INNER_COLS = 4 };

INLINE void inner_tile(const InnerProduct *p, int row, int col, const int rows, const int cols) {
  const ptrdiff_t depth = p->A.cols, a_down = p->A.down, b_across = p->B.across;
  const double *a = &AT(p->A, row, 0), *b = mat_col(p->B, col);
  Vec sum[INNER_COLS][INNER_ROWS];
  UNROLLED for (int j = 0; j < cols; j++) UNROLLED for (int i = 0; i < rows; i++) sum[j][i] =
      splat(0);
  ptrdiff_t k = 0;
  for (; k + LANES <= depth; k += LANES) {
    Vec left[INNER_ROWS];
    UNROLLED for (int i = 0; i < rows; i++) left[i] = load(a + i * a_down + k);
    UNROLLED for (int j = 0; j < cols; j++) {
      const Vec right = load(b + j * b_across + k);
      UNROLLED for (int i = 0; i < rows; i++) sum[j][i] = mul_add(left[i], right, sum[j][i]);
    }
  }
  UNROLLED for (int j = 0; j < cols; j++) {
    UNROLLED for (int i = 0; i < rows; i++) {
      if (k < depth)
        sum[j][i] = mul_add(load_part(a + i * a_down + k, depth - k),
                            load_part(b + j * b_across + k, depth - k), sum[j][i]);
      double *c = &AT(p->C, row + i, col + j);
      *c = mul_add(splat(p->alpha), splat(lane_sum(sum[j][i])), splat(p->overwrite ? 0 : *c))[0];
    }
  }
}

// The longer side of C should be its columns: those of B are then read once.
KERNEL void inner_product(const InnerProduct *p) {
  for (int j = 0; j < p->C.cols; j += INNER_COLS) {
    for (int i = 0; i < p->C.rows; i += INNER_ROWS) {
      const int rows = imin(INNER_ROWS, p->C.rows - i), cols = imin(INNER_COLS, p->C.cols - j);
      UNROLLED for (int r = 1; r <= INNER_ROWS; r++)
          UNROLLED for (int c = 1; c <= INNER_COLS; c++) if (r == rows && c == cols)
              inner_tile(p, i, j, r, c);
    }
  }
}

// The matrix product, in register tiles of three vectors by TILE_COLS columns. Each cell of C sums
// its terms in the same order wherever its tile falls, so splitting C among threads changes no bit.
#include "linalg/kernels/lanes.h"

enum { SHALLOW_CELLS = 1024, TILE_VECTORS = 3, TILE_ROWS = TILE_VECTORS * LANES };

typedef struct {
  const double *a, *b;
  double *c;
  int rows;
  uintptr_t ahead, ahead_step; // what to prefetch at each step, which may lie past any array
} Tile;

// These are constants at each use, so that the sums stay in registers.
typedef struct {
  int vectors;
  bool ragged, distances;
} Shape;

INLINE void tile(const Product *p, Tile t, const Shape shape, const int cols) {
  const int vectors = shape.vectors;
  const bool ragged = shape.ragged;
  const ptrdiff_t a_across = p->a_across, b_down = p->B.down, b_across = p->B.across;
  const ptrdiff_t c_across = p->C.across;
  const int last = vectors - 1, tail = ragged ? t.rows - last * LANES : LANES;
  Vec sum[TILE_COLS][TILE_VECTORS];
  UNROLLED for (int j = 0; j < cols; j++) {
    __builtin_prefetch(t.c + j * c_across);
    __builtin_prefetch(t.c + j * c_across + (t.rows - 1));
    UNROLLED for (int i = 0; i < vectors; i++) sum[j][i] = splat(0);
  }
  ptrdiff_t a_at = 0, b_at = 0;
  for (int k = p->B.rows; k > 0; k--, a_at += a_across, b_at += b_down) {
    __builtin_prefetch((const void *)t.ahead); // NOLINT(performance-no-int-to-ptr)
    t.ahead += t.ahead_step;
    Vec a[TILE_VECTORS];
    UNROLLED for (ptrdiff_t i = 0; i < vectors; i++) {
      const double *from = t.a + a_at + i * LANES;
      a[i] = ragged && i == last ? load_part(from, tail) : load(from);
    }
    UNROLLED for (int j = 0; j < cols; j++) {
      const Vec b = splat(t.b[b_at + j * b_across]);
      UNROLLED for (int i = 0; i < vectors; i++) sum[j][i] =
          shape.distances ? mul_add(a[i] - b, a[i] - b, sum[j][i]) : mul_add(a[i], b, sum[j][i]);
    }
  }
  const Vec alpha = splat(p->alpha);
  const bool overwrite = p->overwrite;
  UNROLLED for (int j = 0; j < cols; j++) {
    UNROLLED for (ptrdiff_t i = 0; i < vectors; i++) {
      double *c = t.c + j * c_across + i * LANES;
      const int left = i == last ? tail : LANES;
      store_upto(c, mul_add(alpha, sum[j][i], overwrite ? splat(0) : load_upto(c, left)), left);
    }
  }
}

INLINE void tile_of_shape(const Product *p, Tile t, const Shape shape, int cols) {
  UNROLLED for (int known = TILE_COLS; known > 0; known--) if (cols == known)
      tile(p, t, shape, known);
}

KERNEL __attribute__((noinline)) void short_tile(const Product *p, Tile t, int cols) {
  if (t.rows > 2 * LANES) {
    tile_of_shape(p, t, (Shape){3, true, false}, cols);
  } else if (t.rows == 2 * LANES) {
    tile_of_shape(p, t, (Shape){2, false, false}, cols);
  } else if (t.rows > LANES) {
    tile_of_shape(p, t, (Shape){2, true, false}, cols);
  } else if (t.rows == LANES) {
    tile_of_shape(p, t, (Shape){1, false, false}, cols);
  } else {
    tile_of_shape(p, t, (Shape){1, true, false}, cols);
  }
}

KERNEL __attribute__((noinline)) void distance_tile(const Product *p, Tile t, int cols) {
  if (t.rows == TILE_ROWS) {
    tile_of_shape(p, t, (Shape){TILE_VECTORS, false, true}, cols);
    return;
  }
  for (int left = t.rows; left > 0; left -= LANES) {
    Tile part = t;
    part.a += t.rows - left;
    part.c += t.rows - left;
    part.rows = imin(left, LANES);
    tile_of_shape(p, part, (Shape){1, true, true}, cols);
  }
}

// The larger operand comes from far away: fetch the part of it that a later tile will read.
INLINE void aim_ahead(const Product *p, Tile *t) {
  if (p->C.cols > p->C.rows && p->B.down == 1) {
    t->ahead = (uintptr_t)t->b + (uintptr_t)p->B.across * PANEL * sizeof(double);
    t->ahead_step = TILE_COLS * sizeof(double);
  } else {
    t->ahead = (uintptr_t)t->a + (p->a_across == PANEL ? 16 : 3) * sizeof(double) * PANEL;
    t->ahead_step = (uintptr_t)p->a_across * sizeof(double);
  }
}

// Columns go in groups of PANEL, so that a group of B and a panel of A share the first-level cache.
// A shallow B fits there whole.
// Small tiles wait on the latency of their few sums, so remainders are shared out evenly.
KERNEL void product(const Product *p) {
  const int width = p->B.rows * p->C.cols <= SHALLOW_CELLS ? p->C.cols : PANEL;
  for (int group = 0; group < p->C.cols; group += width) {
    const int end = imin(p->C.cols, group + width);
    Tile t;
    for (int i = 0; i < p->C.rows; i += t.rows) {
      const int below = p->C.rows - i;
      const bool halve = p->a_panel == PANEL && below > TILE_ROWS && below <= 4 * LANES;
      t.rows = halve ? 2 * LANES : imin(TILE_ROWS, below);
      t.a = p->a + i / PANEL * p->a_panel + i % PANEL;
      for (int j = group, cols; j < end; j += cols) {
        const int left = end - j;
        cols = left <= TILE_COLS       ? left
               : left <= 2 * TILE_COLS ? (left + 1) / 2
               : left <= 3 * TILE_COLS ? (left + 2) / 3
                                       : TILE_COLS;
        t.b = mat_col(p->B, j);
        t.c = mat_col(p->C, j) + i;
        aim_ahead(p, &t);
        if (p->distances) {
          distance_tile(p, t, cols);
        } else if (t.rows == TILE_ROWS) {
          tile_of_shape(p, t, (Shape){TILE_VECTORS, false, false}, cols);
        } else {
          short_tile(p, t, cols);
        }
      }
    }
  }
}

KERNEL void pack(Mat A, double *panels) {
  enum { COLUMNS_AT_ONCE = 8 }; // few enough streams for the hardware to prefetch
  const int whole = A.down == 1 ? A.rows / PANEL * PANEL : 0;
  const ptrdiff_t depth = A.cols;
  for (ptrdiff_t first = 0; first < depth; first += COLUMNS_AT_ONCE) {
    const ptrdiff_t end = first + COLUMNS_AT_ONCE < depth ? first + COLUMNS_AT_ONCE : depth;
    for (int i = 0; i < whole; i += PANEL)
      for (ptrdiff_t k = first; k < end; k++)
        UNROLLED for (int r = 0; r < PANEL; r += LANES)
            store(panels + i * depth + k * PANEL + r, load(A.v + k * A.across + i + r));
  }
  for (int i = whole; i < A.rows; i += PANEL) {
    const int rows = imin(PANEL, A.rows - i);
    for (ptrdiff_t k = 0; k < depth; k++) {
      double *to = panels + i * depth + k * PANEL;
      UNROLLED for (int r = 0; r < PANEL; r++) to[r] = r < rows ? AT(A, i + r, k) : 0;
    }
  }
}

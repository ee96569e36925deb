#include "linalg/product.h"

#include "linalg/blas.h"
#include "linalg/kernels.h"

enum {
  PACKED_DEPTH = 160,    // two panels of this depth fit the first-level cache
  PACKED_ROWS = 240,     // and this many rows of them the second
  STREAMED_CELLS = 4096, // of an unpacked operand, which then stay in the first
  CACHED_CELLS = 32768,  // an operand this small stays in the second-level cache
  LONG_DEPTH = 192,      // from here on, a skinny product goes to the inner kernel
  INNER_DEPTH = 1024,    // and this much of it at once
  SKINNY = 32,           // with fewer columns in the result, packing does not pay for itself
};

// In floating-point operations: the least that is worth threads or BLAS, and the most that one
// BLAS call gets, since it cannot be interrupted.
static const double LARGE_PRODUCT = 8e6, LARGEST_BLAS_CALL = 4e8;

typedef struct {
  Mat C, A, B;
  double alpha;
  bool overwrite, distances;
  bool packed, inner; // these and `depth` follow from the whole product, never from a thread's part
  int depth;
  int parts;
} Multiplication;

bool uses_blas(const Exec *ex, double operations) {
  return ex->team->use_blas && !ex->in_task && operations >= LARGE_PRODUCT;
}

static int blas_depth(double operations, int depth) {
  return imax(64,
              (int)(depth * (operations > LARGEST_BLAS_CALL ? LARGEST_BLAS_CALL / operations : 1)));
}

static void multiply_inner(Exec *ex, const Multiplication *m, Mat C, Mat A, Mat B) {
  for (int k = 0; k < A.cols; k += INNER_DEPTH) {
    const int depth = imin(INNER_DEPTH, A.cols - k);
    ex->kernels->inner_product(&(InnerProduct){C, mat_cols(A, k, depth), mat_rows(B, k, depth),
                                               m->alpha, m->overwrite && k == 0});
    exec_tick(ex, 2.0 * (double)mat_size(C) * depth);
  }
}

static void multiply_blocks(Exec *ex, const Multiplication *m, Mat C, Mat A, Mat B) {
  const int panel = ex->kernels->panel;
  const Mark mark = exec_mark(ex);
  const int height = m->packed ? imin(PACKED_ROWS, ceil_div(C.rows, panel) * panel) : C.rows;
  double *panels = m->packed ? mat_new(ex, height, m->depth).v : NULL;
  for (int k = 0; k < A.cols; k += m->depth) {
    const int depth = imin(m->depth, A.cols - k);
    for (int i = 0; i < C.rows; i += height) {
      const Mat block = mat_block(A, i, k, imin(height, C.rows - i), depth);
      if (panels) ex->kernels->pack(block, panels);
      ex->kernels->product(&(Product){.C = mat_rows(C, i, block.rows),
                                      .B = mat_rows(B, k, depth),
                                      .a = panels ? panels : block.v,
                                      .a_panel = panels ? panel * depth : panel,
                                      .a_across = panels ? panel : block.across,
                                      .alpha = m->alpha,
                                      .overwrite = m->overwrite && k == 0,
                                      .distances = m->distances});
      exec_tick(ex, 2.0 * block.rows * depth * C.cols);
    }
  }
  exec_release(ex, mark);
}

// Parts are runs of the result's longer side.
static void multiply_part(Exec *ex, void *context, int part) {
  const int panel = ex->kernels->panel;
  const Multiplication *m = context;
  const int length = imax(m->C.rows, m->C.cols);
  const int size = ceil_div(ceil_div(length, panel), m->parts) * panel, first = part * size;
  if (first >= length) return;
  const int count = imin(size, length - first);
  if (m->C.rows >= m->C.cols) {
    (m->inner ? multiply_inner : multiply_blocks)(ex, m, mat_rows(m->C, first, count),
                                                  mat_rows(m->A, first, count), m->B);
  } else {
    (m->inner ? multiply_inner : multiply_blocks)(ex, m, mat_cols(m->C, first, count), m->A,
                                                  mat_cols(m->B, first, count));
  }
}

static void multiply_in_parts(Exec *ex, Multiplication *m) {
  if (2.0 * (double)mat_size(m->C) * m->A.cols < LARGE_PRODUCT || ex->threads == 1) {
    (m->inner ? multiply_inner : multiply_blocks)(ex, m, m->C, m->A, m->B);
  } else {
    m->parts = ex->threads;
    exec_for(ex, m->parts, multiply_part, m);
  }
}

static void multiply_by_column(Exec *ex, Multiplication m) {
  const int depth = m.A.cols;
  const double operations = 2.0 * (double)mat_size(m.C) * depth;
  if (!m.distances && imin(m.C.rows, m.C.cols) > SKINNY && uses_blas(ex, operations)) {
    for (int k = 0, step = blas_depth(operations, depth); k < depth; k += step) {
      const int count = imin(step, depth - k);
      blas_multiply(m.C, m.alpha, mat_cols(m.A, k, count), mat_rows(m.B, k, count),
                    m.overwrite && k == 0 ? 0 : 1);
      exec_tick(ex, operations);
    }
    return;
  }
  const bool cached = mat_size(m.A) <= CACHED_CELLS;
  m.packed = m.A.down != 1 || (!cached && m.C.cols > SKINNY);
  // The hardware prefetches only so many columns at once, but short ones make a single stream.
  const int streamed =
      imax(2 * ex->kernels->panel / 3, imin(PACKED_DEPTH, (int)(STREAMED_CELLS / m.A.across)));
  m.depth = m.packed || cached ? PACKED_DEPTH : streamed;
  // A short A meets a long B: go down whole columns of B, which then streams.
  if (m.C.rows <= SKINNY && m.B.down == 1 && cached) m.depth = depth;
  m.depth = ceil_div(depth, ceil_div(depth, m.depth));
  multiply_in_parts(ex, &m);
}

static Multiplication transposed(Multiplication m) {
  return (Multiplication){mat_t(m.C), mat_t(m.B), mat_t(m.A), m.alpha, m.overwrite, m.distances};
}

static void multiply(Exec *ex, Multiplication m) {
  if (mat_size(m.C) == 0) return;
  if (m.A.cols == 0) {
    if (m.overwrite) mat_fill(m.C, 0);
    return;
  }
  if (m.A.across == 1 && m.B.down != 1 && m.B.cols <= SKINNY && m.A.rows > SKINNY &&
      mat_size(m.B) > CACHED_CELLS && m.A.cols > 4 * INNER_DEPTH) {
    const Mark mark = exec_mark(ex);
    m.B = mat_clone(ex, m.B);
    multiply(ex, m);
    exec_release(ex, mark);
    return;
  }
  if (m.A.across == 1 && m.B.down == 1 && m.A.cols >= LONG_DEPTH &&
      imin(m.C.rows, m.C.cols) <= SKINNY && !m.distances) {
    if (m.C.rows > m.C.cols) m = transposed(m);
    m.inner = true;
    multiply_in_parts(ex, &m);
    return;
  }
  if (m.C.down != 1) m = transposed(m);
  if (m.A.down == 1 && m.A.cols <= PACKED_DEPTH &&
      mat_size(m.C) <= 512) { // planning would cost more
    ex->kernels->product(&(Product){m.C, m.B, m.A.v, ex->kernels->panel, m.A.across, m.alpha,
                                    m.overwrite, m.distances});
    return;
  }
  // A large operand is read fastest along its storage. If that is not how the kernel would meet
  // it, and the result is small beside it, form the transposed result and copy it over.
  const bool large_a = m.C.cols <= SKINNY && m.C.rows > m.C.cols && m.A.down != 1;
  const bool large_b = m.C.rows <= SKINNY && m.C.cols > m.C.rows && m.B.down != 1;
  if ((large_a || large_b) && m.A.cols > SKINNY) {
    const Mark mark = exec_mark(ex);
    Multiplication flipped = transposed(m);
    flipped.C = m.overwrite ? mat_new(ex, m.C.cols, m.C.rows) : mat_clone(ex, mat_t(m.C));
    multiply_by_column(ex, flipped);
    mat_copy(m.C, mat_t(flipped.C));
    exec_release(ex, mark);
  } else {
    multiply_by_column(ex, m);
  }
}

void mat_mul(Exec *ex, Mat C, Mat A, Mat B) {
  multiply(ex, (Multiplication){.C = C, .A = A, .B = B, .alpha = 1, .overwrite = true});
}

void mat_mul_add(Exec *ex, Mat C, double alpha, Mat A, Mat B) {
  multiply(ex, (Multiplication){.C = C, .A = A, .B = B, .alpha = alpha});
}

void mat_distances(Exec *ex, Mat C, Mat A, Mat B) {
  multiply(ex, (Multiplication){C, A, B, .alpha = 1, .overwrite = true, .distances = true});
}

Mat mat_product(Exec *ex, Mat A, Mat B) {
  const Mat C = mat_new(ex, A.rows, B.cols);
  mat_mul(ex, C, A, B);
  return C;
}

Packed mat_pack(Exec *ex, Mat A) {
  const int panel = ex->kernels->panel;
  double *panels = mat_new(ex, ceil_div(A.rows, panel) * panel, A.cols).v;
  ex->kernels->pack(A, panels);
  return (Packed){panels, A.rows, A.cols};
}

typedef struct {
  Mat C, B;
  Packed A;
  int height; // of a part, in whole panels
} PackedMultiplication;

static void packed_part(Exec *ex, void *context, int part) {
  const int panel = ex->kernels->panel;
  const PackedMultiplication *m = context;
  const int first = part * m->height, count = imin(m->height, m->A.rows - first);
  ex->kernels->product(&(Product){.C = mat_rows(m->C, first, count),
                                  .B = m->B,
                                  .a = m->A.panels + (ptrdiff_t)first * m->A.cols,
                                  .a_panel = (ptrdiff_t)panel * m->A.cols,
                                  .a_across = panel,
                                  .alpha = 1,
                                  .overwrite = true});
  exec_tick(ex, 2.0 * count * (double)mat_size(m->B));
}

void packed_mul(Exec *ex, Mat C, Packed A, Mat B) {
  const int panel = ex->kernels->panel;
  const double panels = LARGE_PRODUCT / 8 / (2.0 * panel * (double)mat_size(B));
  PackedMultiplication m = {C, B, A, .height = panel * imax(3, (int)panels)};
  exec_for(ex, ceil_div(A.rows, m.height), packed_part, &m);
}

// One packed copy of A serves as both operands. Parts take turns at the panels of columns.
static void gram_part(Exec *ex, void *context, int part) {
  const int panel = ex->kernels->panel;
  const Multiplication *m = context;
  const int n = m->A.rows;
  double *panels = mat_new(ex, ceil_div(n, panel) * panel, m->depth).v;
  for (int k = 0; k < m->A.cols; k += m->depth) {
    const int depth = imin(m->depth, m->A.cols - k);
    ex->kernels->pack(mat_cols(m->A, k, depth), panels);
    for (int j = part * panel; j < n; j += m->parts * panel) {
      double *own = panels + (ptrdiff_t)j * depth;
      const int width = imin(panel, n - j);
      ex->kernels->product(&(Product){.C = mat_block(m->C, j, j, n - j, width),
                                      .B = {own, depth, width, panel, 1},
                                      .a = own,
                                      .a_panel = (ptrdiff_t)panel * depth,
                                      .a_across = panel,
                                      .alpha = m->alpha});
      exec_tick(ex, 2.0 * (n - j) * width * depth);
    }
  }
}

void mat_add_gram(Exec *ex, Mat C, double alpha, Mat A) {
  if (mat_size(A) == 0) return;
  const double operations = (double)mat_size(A) * A.rows;
  if (A.rows > SKINNY && uses_blas(ex, operations)) {
    for (int k = 0, step = blas_depth(operations, A.cols); k < A.cols; k += step) {
      blas_add_gram(C, alpha, mat_cols(A, k, imin(step, A.cols - k)));
      exec_tick(ex, operations);
    }
    return;
  }
  Multiplication m = {.C = C, .A = A, .alpha = alpha};
  m.depth = ceil_div(A.cols, ceil_div(A.cols, PACKED_DEPTH));
  m.parts = operations < LARGE_PRODUCT ? 1 : imin(ex->threads, ceil_div(A.rows, STRIP));
  exec_for(ex, m.parts, gram_part, &m);
}

Mat mat_gram(Exec *ex, Mat A) {
  const Mat C = mat_zeros(ex, A.rows, A.rows);
  mat_add_gram(ex, C, 1, A);
  mat_mirror(C);
  return C;
}

Mat mat_weighted_gram(Exec *ex, Mat X, const double *weights) {
  if (!weights) return mat_product(ex, mat_t(X), X);
  const Mat K = mat_zeros(ex, X.cols, X.cols);
  const Mark mark = exec_mark(ex);
  const Mat block = mat_new(ex, imin(X.rows, 4 * PACKED_DEPTH), X.cols);
  for (int first = 0; first < X.rows; first += block.rows) {
    const Mat rows = mat_rows(X, first, imin(block.rows, X.rows - first)),
              scaled = mat_rows(block, 0, rows.rows);
    mat_scale_rows(ex, scaled, weights + first, rows);
    mat_mul_add(ex, K, 1, mat_t(scaled), rows);
  }
  exec_release(ex, mark);
  return K;
}

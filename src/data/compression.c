#include "data/compression.h"

#include "data/row_grams.h"
#include "linalg/eigen.h"
#include "linalg/noise.h"
#include "linalg/subspace.h"

// M is stored by row.
static void scale_each_row(Mat M, const double *scales) {
  for (int i = 0; i < M.rows && scales; i++) mat_scale(mat_rows(M, i, 1), scales[i]);
}

typedef struct {
  const Sides *sides;
  const double *row_scales, *column_scales;
} Scaled;

// The scaled table's transpose times V, by row.
static Mat scaled_scores(Exec *ex, const Scaled *table, Mat V) {
  const Mat scores = mat_by_row(ex, table->sides->scores.WY.cols, V.cols);
  const Mat scaled = table->row_scales ? mat_by_row(ex, V.rows, V.cols) : V;
  if (table->row_scales) mat_copy(scaled, V);
  scale_each_row(scaled, table->row_scales);
  side_cross_into(ex, &table->sides->scores, scaled, scores, true);
  scale_each_row(scores, table->column_scales);
  return scores;
}

static void apply_outer(Exec *ex, const void *context, Mat V, Mat out) {
  const Scaled *table = context;
  const Mark mark = exec_mark(ex);
  const Mat scores = scaled_scores(ex, table, V);
  scale_each_row(scores, table->column_scales);
  side_cross_into(ex, &table->sides->basis, scores, out, true);
  scale_each_row(out, table->row_scales);
  exec_release(ex, mark);
}

// W * Y = U Zt', with one weight. Its sum of squares only sets the tolerance, so twice that will
// do.
static Sides projected(Exec *ex, const Sides *sides, Mat U, Mat Zt, double weight) {
  return (Sides){{sides->basis.WY, U, Zt, .base = weight},
                 {sides->scores.WY, Zt, U, .base = weight},
                 sides->column_weights,
                 2 * mat_dot(ex, by_column_weight(ex, sides, Zt), Zt) / weight};
}

Sides sides_compressed(Exec *ex, const Sides *sides, int count, const double *row_scales,
                       const double *column_scales) {
  const Scaled table = {sides, row_scales, column_scales};
  const int P = sides->basis.WY.cols, N = sides->scores.WY.cols;
  // The iteration that follows does the rest, so two or three products are enough.
  const Mat U = subspace_leading(ex, &(Operator){P, apply_outer, &table, 2, 0.5}, count);
  const Mat Zt = U.cols > 0 ? mat_clone(ex, scaled_scores(ex, &table, U)) : mat_new(ex, N, 0);
  const double mean =
      ex->kernels->absolute_sum(P, side_weights(ex, &sides->basis, mat_ones(ex, N)).v) / P / N;
  Sides compressed = projected(ex, sides, U, Zt, mean);
  if (!row_scales) compressed.total = sides->total;
  return compressed;
}

static Mat regressed(Exec *ex, const Side *side, Mat other, const double *factors) {
  const Mat terms = factors ? mat_new(ex, other.rows, other.cols) : other;
  if (factors) mat_scale_rows(ex, terms, factors, other);
  if (other.cols == 0) return mat_new(ex, side->WY.cols, 0);
  const RowProblems rows = {side_cross_roughly(ex, side, terms),
                            side_grams(ex, side, other, factors)};
  rows_solve(ex, &rows, rows.F);
  return rows.F;
}

// An orthonormal basis of M's columns, which has fewer if they are dependent.
static Mat axes_of(Exec *ex, Mat M) {
  return M.cols > 0 ? eigen_of_gram(ex, M, M.cols).vectors : M;
}

Sides sides_regressed(Exec *ex, const Sides *sides, int count) {
  enum { ROUNDS = 4 };
  const int P = sides->basis.WY.cols, N = sides->scores.WY.cols;
  Mat U = mat_new(ex, P, imin(count, imin(P, N)));
  const Mark mark = exec_mark(ex);
  for (size_t i = 0; i < mat_size(U); i++) U.v[i] = noise_at(i) - 0.5;
  for (int round = 0; round < ROUNDS; round++) {
    const Mat V = axes_of(ex, regressed(ex, &sides->scores, U, NULL));
    const Mat axes = axes_of(ex, regressed(ex, &sides->basis, V, sides->column_weights));
    U.cols = axes.cols;
    if (U.cols > 0) mat_copy(U, axes);
    exec_release(ex, mark);
  }
  return projected(ex, sides, U, regressed(ex, &sides->scores, U, NULL), 1);
}

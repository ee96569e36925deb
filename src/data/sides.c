#include "data/sides.h"

#include "data/row_grams.h"
#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>

static const double DENSE_SHARE = 0.3;
enum { TILE_DEPTH = 40 * STRIP }; // a tile of the fit stays in the second-level cache

static Table corrections_of(const Side *side) {
  return side->dense.v ? table_of_dense(side->dense) : table_of_sparse(side->corrections);
}

static double weight_of(const void *data, int i, int j) {
  return in_held_block(((const Samples *)data)->blocks, i, j) ? 0 : listed_weight(data, i, j);
}

static Sparse outside_blocks(Exec *ex, Sparse S, Blocks blocks) {
  int *start = exec_zeros(ex, (size_t)S.cols + 1, sizeof(int)), count = 0;
  int *row = exec_alloc(ex, (size_t)sparse_count(S), sizeof(int));
  double *value = S.value ? vec_new(ex, sparse_count(S)) : NULL;
  for (int j = 0; j < S.cols; start[++j] = count) {
    const int held = held_partner(blocks, blocks.column_group[j]);
    for (int k = S.start[j]; k < S.start[j + 1]; k++) {
      row[count] = S.row[k];
      if (value) value[count] = S.value[k];
      count += blocks.row_group[S.row[k]] != held;
    }
  }
  exec_tick(ex, 10.0 * sparse_count(S));
  return (Sparse){S.rows, S.cols, start, row, value};
}

static Table weighted_values(Exec *ex, const Samples *data) {
  const Sparse S = data->exceptions;
  if (data->base == 1 && !weighs_cells(data)) return data->Y;
  if (data->base == 1 && !S.start && !data->Y.dense.v)
    return table_of_sparse(outside_blocks(ex, data->Y.sparse, data->blocks));
  if (!data->Y.dense.v || data->blocks.count > 0)
    return table_weighted(ex, &data->Y, weight_of, data).table;
  const Mat Y = data->Y.dense, WY = mat_new(ex, Y.rows, Y.cols);
  ex->kernels->shift_scale((ptrdiff_t)mat_size(Y), data->base, Y.v, NULL, WY.v);
  for (int j = 0; j < Y.cols && S.start; j++)
    for (int k = S.start[j]; k < S.start[j + 1]; k++)
      AT(WY, S.row[k], j) = S.value[k] * AT(Y, S.row[k], j);
  return table_of_dense(WY);
}

static double weighted_squares(const Exec *ex, const Samples *data, const Table *WY) {
  double total = 0;
  for (int j = 0; j < WY->cols; j++) {
    const Column column = table_column(WY, j);
    double sum = 0;
    if (!column.row) {
      sum = ex->kernels->dot(column.count, column.value, mat_col(data->Y.dense, j));
    } else if (column.value && !data->exceptions.start) {
      sum = ex->kernels->dot(column.count, column.value, column.value) / data->base;
    } else {
      for (int k = 0; k < column.count; k++)
        sum += column_value(column, k) * column_value(column, k) /
               listed_weight(data, column.row[k], j);
    }
    total += column_weight(data, j) * sum;
  }
  return total;
}

double *sides_row_squares(Exec *ex, const Sides *sides, const Samples *data,
                          const double *factors) {
  const Table *WY = &sides->scores.WY;
  double *squares = vec_zeros(ex, WY->rows), *terms = vec_new(ex, WY->rows);
  for (int j = 0; j < WY->cols; j++) {
    const Column wy = table_column(WY, j);
    const double factor = factors ? factors[j] : 1;
    if (!wy.row) {
      ex->kernels->multiply(wy.count, wy.value, mat_col(data->Y.dense, j), terms);
      ex->kernels->axpy(wy.count, factor, terms, squares);
    }
    for (int k = 0; wy.row && k < wy.count; k++)
      squares[wy.row[k]] +=
          factor * column_value(wy, k) * column_value(wy, k) / listed_weight(data, wy.row[k], j);
  }
  return squares;
}

void sides_adopt(Exec *ex, Sides *sides, Table WY) {
  sides->scores.WY = WY;
  sides->basis.WY = WY.dense.v ? table_of_dense(mat_t(WY.dense))
                               : table_of_sparse(sparse_transpose(ex, WY.sparse));
}

Sides sides_new(Exec *ex, const Samples *data) {
  const Table WY = weighted_values(ex, data);
  Sides sides = {.basis = {.base = data->base, .blocks = blocks_transposed(data->blocks)},
                 .scores = {.base = data->base, .blocks = data->blocks},
                 data->column_weights,
                 weighted_squares(ex, data, &WY)};
  sides_adopt(ex, &sides, WY);
  const int count = sparse_count(data->exceptions);
  if (count == 0) return sides;
  double *corrections = vec_new(ex, count);
  for (int k = 0; k < count; k++) corrections[k] = data->exceptions.value[k] - data->base;
  sides.scores.corrections = data->exceptions;
  sides.scores.corrections.value = corrections;
  sides.basis.corrections = sparse_transpose(ex, sides.scores.corrections);
  if (count < DENSE_SHARE * WY.rows * WY.cols) return sides;
  const Sparse S = sides.scores.corrections;
  sides.scores.dense = mat_zeros(ex, S.rows, S.cols);
  for (int j = 0; j < S.cols; j++)
    for (int k = S.start[j]; k < S.start[j + 1]; k++)
      AT(sides.scores.dense, S.row[k], j) = S.value[k];
  sides.basis.dense = mat_t(sides.scores.dense);
  return sides;
}

Mat by_column_weight(Exec *ex, const Sides *sides, Mat M) {
  if (!sides->column_weights) return M;
  const Mat scaled = mat_new(ex, M.rows, M.cols);
  mat_scale_rows(ex, scaled, sides->column_weights, M);
  return scaled;
}

void side_cross_into(Exec *ex, const Side *side, Mat other, Mat out, bool roughly) {
  (roughly ? table_cross_roughly : table_cross)(ex, out, &side->WY, other);
  if (!side->tether.mask) return;
  const Mark mark = exec_mark(ex);
  const Mat scaled = mat_clone(ex, other);
  mat_scale_rows(ex, scaled, side->tether.other, scaled);
  const Mat sums = side_weights(ex, side->tether.mask, scaled);
  for (int q = 0; q < out.cols; q++)
    for (int i = 0; i < out.rows; i++) AT(out, i, q) += side->tether.own[i] * AT(sums, i, q);
  exec_release(ex, mark);
}

static Mat new_cross(Exec *ex, const Side *side, Mat other, bool roughly) {
  const Mat out = mat_new(ex, side->WY.cols, other.cols);
  if (side->own.v) {
    mat_mul(ex, out, side->own, mat_product(ex, mat_t(side->across), other));
  } else {
    side_cross_into(ex, side, other, out, roughly);
  }
  return out;
}

Mat side_cross(Exec *ex, const Side *side, Mat other) {
  return new_cross(ex, side, other, false);
}

Mat side_cross_roughly(Exec *ex, const Side *side, Mat other) {
  return new_cross(ex, side, other, true);
}

Mat side_weights(Exec *ex, const Side *side, Mat other) {
  const Mat out = mat_zeros(ex, side->WY.cols, other.cols);
  const Table corrections = corrections_of(side);
  const Blocks blocks = side->blocks;
  if (side->corrections.start) table_cross(ex, out, &corrections, other);
  const Mat by_group = blocks.count > 0 ? blocks_sums(ex, blocks, other) : (Mat){0};
  for (int q = 0; q < other.cols; q++) {
    double sum = 0;
    for (int j = 0; j < other.rows && side->base != 0; j++) sum += AT(other, j, q);
    for (int i = 0; i < out.rows; i++) AT(out, i, q) += side->base * sum;
    for (int i = 0; i < out.rows && by_group.v; i++)
      AT(out, i, q) += (side->held_weight - side->base) *
                       AT(by_group, q, held_partner(blocks, blocks.column_group[i]));
  }
  return out;
}

// As if no cell were listed.
static RowGrams unlisted_grams(Exec *ex, const Side *side, Mat other, const double *factors) {
  const Blocks blocks = side->blocks;
  const int Q = other.cols;
  if (blocks.count == 0) {
    const Mat K = mat_weighted_gram(ex, other, factors);
    mat_scale(K, side->base);
    return shared_row_gram(ex, K);
  }
  const Mat triangles = mat_zeros(ex, blocks.count, pair_count(Q));
  const Mat grams = blocks_grams(ex, blocks, other, factors), K = mat_new(ex, Q, Q);
  for (int g = 0; g < blocks.count; g++) {
    mat_fill(K, 0);
    for (int h = 0; h < blocks.count; h++)
      mat_add(ex, K, h == held_partner(blocks, g) ? side->held_weight : side->base,
              mat_cols(grams, h * Q, Q));
    add_triangle(mat_rows(triangles, g, 1), K);
  }
  return (RowGrams){triangles, blocks.column_group};
}

RowGrams side_grams(Exec *ex, const Side *side, Mat other, const double *factors) {
  enum { PAIRS_AT_ONCE = 24 };
  const int Q = other.cols, pairs = pair_count(Q);
  const RowGrams unlisted = unlisted_grams(ex, side, other, factors);
  if (!side->corrections.start) return unlisted;
  const Mat grams = mat_new(ex, side->WY.cols, pairs);
  const Mark mark = exec_mark(ex);
  const Table corrections = corrections_of(side);
  const Mat products = mat_new(ex, other.rows, imin(pairs, PAIRS_AT_ONCE));
  for (int q = 0, pair = 0, held = 0; q < Q; q++) {
    for (int j = 0; j <= q; j++) {
      double *product = mat_col(products, held++);
      ex->kernels->multiply(other.rows, mat_col(other, q), mat_col(other, j), product);
      if (factors) ex->kernels->multiply(other.rows, factors, product, product);
      if (++pair < pairs && held < PAIRS_AT_ONCE) continue;
      table_cross(ex, mat_cols(grams, pair - held, held), &corrections,
                  mat_cols(products, 0, held));
      held = 0;
    }
  }
  for (int q = 0, pair = 0; q < Q; q++) {
    for (int j = 0; j <= q; j++, pair++) {
      const double *common = mat_col(unlisted.triangles, pair);
      double *sums = mat_col(grams, pair);
      // Where the mask hides all of a component, only rounding is left of its curvature.
      const double least = j == q ? 1e-11 * common[0] : -INFINITY;
      for (int i = 0; i < grams.rows; i++) {
        const double sum = sums[i] + common[unlisted.group ? unlisted.group[i] : 0];
        sums[i] = sum > least ? sum : 0;
      }
    }
  }
  exec_release(ex, mark);
  return (RowGrams){grams};
}

typedef struct {
  Table table;
  Mat own, old, other, out;
  bool divides;
  double offset;
  double *logs;
  int width;
} Sampling;

static void combine(const Exec *ex, const Sampling *job, int count, const double *y, double *fit) {
  if (job->divides) {
    ex->kernels->divide(count, y, job->offset, fit);
  } else {
    ex->kernels->multiply(count, y, fit, fit);
  }
}

// Adds the terms of the table's cells in Y, which starts at its row `at` and column `first`.
static void sample_tile(Exec *ex, const Sampling *job, Mat Y, int at, int first) {
  const Mark mark = exec_mark(ex);
  // The fit takes the layout of Y, whichever way round that is stored.
  const bool flipped = Y.down != 1;
  const Mat stored = flipped ? mat_t(Y) : Y, fit = mat_new(ex, stored.rows, stored.cols);
  const Mat view = flipped ? mat_t(fit) : fit, out = mat_rows(job->out, first, Y.cols);
  mat_mul(ex, view, mat_rows(job->old, at, Y.rows), mat_t(mat_rows(job->own, first, Y.cols)));
  for (int j = 0; j < fit.cols; j++) {
    const double *y = mat_col(stored, j);
    if (job->logs && !flipped)
      job->logs[first + j] += ex->kernels->log_dot(fit.rows, y, mat_col(fit, j), job->offset);
    combine(ex, job, fit.rows, y, mat_col(fit, j));
  }
  mat_mul_add(ex, out, 1, mat_t(view), mat_rows(job->other, at, Y.rows));
  exec_release(ex, mark);
}

static void sample_dense(Exec *ex, void *context, int block) {
  const Sampling *job = context;
  const int first = block * job->width, count = imin(job->width, job->out.rows - first);
  const Mat Y = mat_cols(job->table.dense, first, count);
  mat_fill(mat_rows(job->out, first, count), 0);
  if (job->logs) mat_fill(mat_view(job->logs + first, count, 1), 0);
  for (int at = 0; at < Y.rows; at += TILE_DEPTH)
    sample_tile(ex, job, mat_rows(Y, at, imin(TILE_DEPTH, Y.rows - at)), at, first);
}

static void sample_sparse(Exec *ex, void *context, int block) {
  const Sampling *job = context;
  const int first = block * job->width, count = imin(job->width, job->out.rows - first);
  Sparse part = sparse_columns(ex, job->table.sparse, first, count);
  const int entries = sparse_count(part), *start = part.start;
  const double *y = part.value ? part.value : mat_ones(ex, entries).v;
  double *fit = vec_new(ex, entries);
  part.value = fit;
  ex->kernels->rows->sampled_dots(&part, job->old, &AT(job->own, first, 0), fit);
  for (int j = 0; j < count && job->logs; j++)
    job->logs[first + j] =
        ex->kernels->log_dot(start[j + 1] - start[j], y + start[j], fit + start[j], job->offset);
  combine(ex, job, entries, y, fit);
  sparse_cross(ex, mat_rows(job->out, first, count), part, job->other);
}

static Mat sample(Exec *ex, Sampling job) {
  job.out = mat_new(ex, job.table.cols, job.other.cols);
  const Mark mark = exec_mark(ex);
  const double per_column = 1 + table_entries(&job.table) / job.table.cols;
  job.width = imax(job.table.dense.v ? 2 * STRIP : 1, (int)(16384 / per_column));
  if (job.table.cols < 2 * job.width) job.width = job.table.cols;
  if (!job.table.dense.v) {
    job.own = mat_as_rows(ex, job.own);
    job.old = mat_as_rows(ex, job.old);
    job.other = mat_as_rows(ex, job.other);
  }
  exec_for(ex, ceil_div(job.table.cols, job.width),
           job.table.dense.v ? sample_dense : sample_sparse, &job);
  exec_release(ex, mark);
  return job.out;
}

Mat side_fitted(Exec *ex, const Side *side, Mat own, Mat old, Mat other) {
  const Mat out = side->corrections.start
                      ? sample(ex, (Sampling){corrections_of(side), own, old, other})
                      : mat_zeros(ex, own.rows, other.cols);
  mat_mul_add(ex, out, side->base, own, mat_product(ex, mat_t(old), other));
  for (size_t i = 0; i < mat_size(out) && side->corrections.start; i++)
    out.v[i] = positive_part(out.v[i]);
  return out;
}

Mat side_ratios(Exec *ex, const Side *side, Mat own, Mat old, Mat other, double offset,
                double *logs) {
  Sampling job = {side->WY, own, old, other, .divides = true, .offset = offset};
  job.logs = logs;
  return sample(ex, job);
}

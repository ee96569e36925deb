#include "data/loss.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>

Loss loss_of_whitened(const Whitened *whitened) {
  return (Loss){.kind = LOSS_WHITE, .total = whitened->moments->total, .G = whitened->Z};
}

Loss loss_of_moments(const Moments *moments) {
  return (Loss){.kind = LOSS_SHARED,
                .total = moments->total,
                .G = moments->G,
                .S = moments->S,
                .frame = &moments->frame};
}

Loss loss_of_sides(const Sides *sides) {
  return (Loss){.kind = LOSS_BY_TABLE, .total = sides->total, .sides = sides};
}

typedef struct {
  const Samples *samples;
  const Loss *loss;
  bool is_mask; // every exception is 0, so that a row's moments are S less its masked columns'
  Mat *row_S;
} RowMoments;

static bool subtracts(const RowMoments *job, int listed) {
  return job->is_mask && 2 * listed <= job->samples->Y.cols;
}

static bool rows_are_cheaper(const RowMoments *job, double Q) {
  const Sparse listed = job->loss->sides->basis.corrections;
  const double P = listed.cols, N = listed.rows, D = job->loss->S.rows, products = 40;
  double columns = 0;
  for (int p = 0; p < listed.cols; p++) {
    const int count = listed.start[p + 1] - listed.start[p];
    columns += subtracts(job, count) || job->samples->base == 0 ? count : N;
  }
  if (P * D * D > fmax(1 << 22, 2 * (P + D) * N)) return false;
  // In multiply-adds at the speed of a large product; passes bound by memory count for more.
  const double by_row = columns * D * (D / 2 + 12) + products * P * (D * D * (4 + Q / 3) + 2000);
  return by_row <
         products * (N * (2 * D * fmax(Q, 4) + 4 * Q * Q) + sparse_count(listed) * (Q * Q + 16));
}

static void form_row_moments(Exec *ex, void *context, int p) {
  const RowMoments *job = context;
  const Samples *samples = job->samples;
  const Sparse listed = job->loss->sides->basis.corrections;
  const Mat S = job->row_S[p], A = mat_t(job->loss->At);
  if (S.v == job->loss->S.v) return;
  const bool subtract = subtracts(job, listed.start[p + 1] - listed.start[p]);
  double *weights = vec_new(ex, A.cols);
  mat_fill(mat_view(weights, A.cols, 1), subtract ? 0 : samples->base);
  for (int k = listed.start[p]; k < listed.start[p + 1]; k++)
    weights[listed.row[k]] = subtract ? samples->base : samples->base + listed.value[k];
  if (samples->column_weights)
    ex->kernels->multiply(A.cols, samples->column_weights, weights, weights);
  Moments row = moments_empty(ex, (Frame){CODING_RAW, A.rows, .intercept = -1}, 0);
  moments_add_samples(ex, &row, &(Samples){table_of_dense(mat_rows(A, 0, 0)), A, weights});
  mat_mirror(row.S);
  mat_copy(S, subtract ? job->loss->S : row.S);
  if (subtract) mat_add(ex, S, -1, row.S);
}

void loss_weigh_cells(Exec *ex, Loss *loss, const Samples *samples, const Sides *sides,
                      const StandIn *stand_in, int rank) {
  const Sparse exceptions = samples->exceptions, listed = sides->basis.corrections;
  *loss = (Loss){LOSS_BY_TABLE,       sides->total,   stand_in->G,        loss->S,
                 stand_in->row_scale, .sides = sides, .At = stand_in->At, .frame = loss->frame};
  RowMoments job = {samples, loss,
                    ex->kernels->range(sparse_count(exceptions), exceptions.value).greatest == 0};
  if (samples->blocks.count > 0 || !rows_are_cheaper(&job, rank)) return;
  job.row_S = exec_alloc(ex, (size_t)listed.cols, sizeof(Mat));
  for (int p = 0; p < listed.cols; p++) {
    const bool is_whole = job.is_mask && listed.start[p + 1] == listed.start[p];
    job.row_S[p] = is_whole ? loss->S : mat_new(ex, loss->S.rows, loss->S.rows);
  }
  exec_for(ex, listed.cols, form_row_moments, &job);
  loss->kind = LOSS_BY_ROW;
  loss->row_S = job.row_S;
}

void loss_free_means(Exec *ex, Loss *loss) {
  const Sides *sides = loss->sides;
  const Mat weights =
      side_weights(ex, &sides->basis, by_column_weight(ex, sides, mat_ones(ex, loss->At.rows)));
  for (int p = 0; p < weights.rows; p++)
    weights.v[p] = loss->row_scale[p] > 0 ? 1 / sqrt(weights.v[p]) : 0;
  loss->means =
      side_weights(ex, &sides->basis, by_column_weight(ex, sides, mat_clone(ex, loss->At)));
  mat_scale_rows(ex, loss->means, weights.v, loss->means);
}

static Mat ridge_times(Exec *ex, const Loss *loss, Mat V) {
  const Mat product = mat_new(ex, V.rows, V.cols);
  mat_scale_rows(ex, product, loss->ridge, V);
  return product;
}

// S V. Under a kernel, a non-negative V uses few of the columns of a large S.
static Mat times_used_rows(Exec *ex, Mat S, Mat V) {
  enum { LARGE = 256 };
  int used = 0;
  for (int q = 0; q < V.cols && V.rows >= LARGE; q++)
    for (int d = 0; d < V.rows; d++) used += AT(V, d, q) != 0;
  if (V.rows < LARGE || used > V.rows / 2) return mat_product(ex, S, V);
  const Mat product = mat_zeros(ex, S.rows, V.cols);
  for (int d = 0; d < V.rows; d++)
    for (int q = 0; q < V.cols; q++)
      if (AT(V, d, q) != 0)
        ex->kernels->axpy(S.rows, AT(V, d, q), mat_col(S, d), mat_col(product, q));
  return product;
}

Mat loss_shared(Exec *ex, const Loss *loss, Mat V) {
  if (loss->kind == LOSS_WHITE) return mat_clone(ex, V);
  const Mat product = times_used_rows(ex, loss->S, V);
  if (loss->ridge) mat_add(ex, product, 1, ridge_times(ex, loss, V));
  return product;
}

Mat loss_times(Exec *ex, const Loss *loss, Mat V) {
  if (loss->G.v) return mat_product(ex, loss->G, V);
  return side_cross_roughly(ex, &loss->sides->basis, by_column_weight(ex, loss->sides, V));
}

static Mat table_scores(Exec *ex, const Loss *loss, Mat V) {
  return loss->At.v ? mat_product(ex, loss->At, V) : V;
}

static void grams_by_row(Exec *ex, const Loss *loss, Mat V, Mat grams) {
  const Mat C = mat_clone(ex, mat_t(V)), SV = mat_new(ex, V.rows, V.cols);
  const Mat M = mat_new(ex, V.cols, V.cols),
            whole = mat_product(ex, C, mat_product(ex, loss->S, V));
  for (int p = 0; p < grams.rows; p++) {
    const bool is_whole = loss->row_S[p].v == loss->S.v;
    if (!is_whole) {
      mat_mul(ex, SV, loss->row_S[p], V);
      mat_mul(ex, M, C, SV);
    }
    add_triangle(mat_rows(grams, p, 1), is_whole ? whole : M);
  }
}

RowGrams loss_row_grams(Exec *ex, const Loss *loss, Mat V) {
  if (!loss_varies_by_row(loss))
    return shared_row_gram(ex, mat_product(ex, mat_t(V), loss_shared(ex, loss, V)));
  const RowGrams grams = loss->kind == LOSS_BY_TABLE
                             ? side_grams(ex, &loss->sides->basis, table_scores(ex, loss, V),
                                          loss->sides->column_weights)
                             : (RowGrams){mat_zeros(ex, loss->G.rows, pair_count(V.cols))};
  if (loss->kind == LOSS_BY_ROW) grams_by_row(ex, loss, V, grams.triangles);
  if (loss->ridge)
    add_triangle(grams.triangles, mat_product(ex, mat_t(V), ridge_times(ex, loss, V)));
  if (!loss->means.v) return grams;
  const Mat means = mat_product(ex, loss->means, V), negated = mat_clone(ex, means);
  mat_scale(negated, -1);
  for (int q = 0; q < V.cols; q++)
    for (int j = 0; j <= q; j++)
      ex->kernels->multiply_add(means.rows, mat_col(means, q), mat_col(negated, j),
                                mat_col(grams.triangles, pair_index(q, j)));
  return grams;
}

static void apply_by_row(Exec *ex, const Loss *loss, Mat X, Mat V, Mat out) {
  const Mat rows = mat_product(ex, V, mat_t(X)), moved = mat_new(ex, V.rows, X.rows);
  for (int p = 0; p < X.rows; p++)
    mat_mul(ex, mat_cols(moved, p, 1), loss->row_S[p], mat_cols(rows, p, 1));
  mat_mul(ex, out, moved, X);
}

static void apply_by_table(Exec *ex, const Hessian *hessian, Mat V, Mat out) {
  const Loss *loss = hessian->loss;
  const Mat image = rows_times(ex, table_scores(ex, loss, V), hessian->grams);
  if (loss->sides->column_weights) mat_scale_rows(ex, image, loss->sides->column_weights, image);
  mat_mul(ex, out, mat_t(loss->At), image);
}

static void subtract_means(Exec *ex, const Hessian *hessian, Mat V, Mat out) {
  const Mat X = hessian->X, scores = mat_product(ex, hessian->loss->means, V);
  double *fitted = vec_zeros(ex, X.rows);
  for (int q = 0; q < X.cols; q++)
    ex->kernels->multiply_add(X.rows, mat_col(scores, q), mat_col(X, q), fitted);
  mat_scale_rows(ex, scores, fitted, X);
  mat_mul_add(ex, out, -1, mat_t(hessian->loss->means), scores);
}

Hessian loss_hessian(Exec *ex, const Loss *loss, Mat X) {
  Hessian hessian = {loss, X, mat_product(ex, mat_t(X), X)};
  if (loss->kind == LOSS_BY_TABLE) hessian.grams = side_grams(ex, &loss->sides->scores, X, NULL);
  return hessian;
}

void hessian_apply(Exec *ex, const Hessian *hessian, Mat V, Mat out) {
  const Loss *loss = hessian->loss;
  const Mark mark = exec_mark(ex);
  if (!loss_varies_by_row(loss)) {
    mat_mul(ex, out, loss_shared(ex, loss, V), hessian->K);
  } else {
    if (loss->kind == LOSS_BY_ROW) apply_by_row(ex, loss, hessian->X, V, out);
    if (loss->kind == LOSS_BY_TABLE) apply_by_table(ex, hessian, V, out);
    if (loss->ridge) mat_mul_add(ex, out, 1, ridge_times(ex, loss, V), hessian->K);
    if (loss->means.v) subtract_means(ex, hessian, V, out);
  }
  exec_release(ex, mark);
}

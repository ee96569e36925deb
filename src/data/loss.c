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

Loss loss_of_sides(const Sides *sides, Mat A, const Moments *moments) {
  Loss loss = moments ? loss_of_moments(moments) : (Loss){.total = sides->total};
  if (!moments || sides_are_uneven(sides)) loss.kind = LOSS_BY_TABLE;
  loss.sides = sides;
  loss.A = A;
  return loss;
}

// How the moments of one row are had most cheaply: from its own weights, or, as under a light
// mask, from S less the few columns in which its weight falls short.
typedef struct {
  int observed, short_of;
  bool exceeds;
} RowPlan;

static bool subtracts(RowPlan plan) {
  return !plan.exceeds && plan.short_of <= plan.observed;
}

static RowPlan *plan_rows(Exec *ex, Mat W, const double *column_weights) {
  RowPlan *plans = exec_zeros(ex, (size_t)W.rows, sizeof(RowPlan));
  for (int n = 0; n < W.cols; n++) {
    for (int p = 0; p < W.rows; p++) {
      plans[p].observed += AT(W, p, n) > 0;
      plans[p].short_of += AT(W, p, n) < column_weights[n];
      plans[p].exceeds |= AT(W, p, n) > column_weights[n];
    }
  }
  return plans;
}

static bool rows_are_cheaper(const RowPlan *plans, const Samples *samples, double Q) {
  const double P = samples->Y.rows, N = samples->Y.cols, D = samples->A.rows, products = 40;
  double stored = 0, columns = 0;
  for (int p = 0; p < samples->Y.rows; p++) {
    stored += plans[p].exceeds || plans[p].short_of > 0;
    columns += subtracts(plans[p]) ? plans[p].short_of : plans[p].observed;
  }
  if (stored * D * D > fmax(1 << 22, 2 * (P + D) * N)) return false;
  // In multiply-adds at the speed of a large product; passes bound by memory count for more.
  const double by_row = columns * D * (D / 2 + 12) + products * P * (D * D * (4 + Q / 3) + 2000);
  return by_row < products * N * (2 * D * fmax(Q, 4) + P * (2 * Q + Q * Q / 6 + 8));
}

typedef struct {
  const Samples *samples;
  const double *column_weights;
  const Moments *moments;
  const RowPlan *plans;
  Mat *row_S;
} RowMoments;

static void form_row_moments(Exec *ex, void *context, int p) {
  const RowMoments *job = context;
  const Mat S = job->row_S[p], A = job->samples->A;
  if (S.v == job->moments->S.v) return;
  const bool subtract = subtracts(job->plans[p]);
  double *weights = vec_new(ex, A.cols);
  for (int n = 0; n < A.cols; n++) {
    const double w = AT(job->samples->W, p, n);
    weights[n] = subtract ? job->column_weights[n] - w : w;
  }
  Moments row = moments_empty(ex, job->moments->frame, 0);
  moments_add_samples(ex, &row,
                      &(Samples){mat_rows(job->samples->Y, p, 0), A, .column_weights = weights});
  mat_mirror(row.S);
  mat_copy(S, subtract ? job->moments->S : row.S);
  if (subtract) mat_add(ex, S, -1, row.S);
}

static void weigh_responses(Exec *ex, Loss *loss) {
  const Samples *samples = loss->samples;
  const int P = samples->Y.rows, N = samples->Y.cols, width = imin(N, imax(160, block_width(P)));
  loss->G = mat_zeros(ex, P, samples->A.rows);
  loss->total = 0;
  const Mark mark = exec_mark(ex);
  const Mat block = mat_new(ex, P, width);
  for (int first = 0; first < N; first += width) {
    const Mat WY = mat_cols(block, 0, imin(width, N - first));
    const Mat Y = mat_cols(samples->Y, first, WY.cols);
    ex->kernels->multiply((ptrdiff_t)mat_size(WY), mat_col(samples->W, first), Y.v, WY.v);
    loss->total += mat_dot(ex, WY, Y);
    mat_mul_add(ex, loss->G, 1, WY, mat_t(mat_cols(samples->A, first, WY.cols)));
  }
  frame_centre_product(loss->frame, loss->G);
  exec_release(ex, mark);
}

Loss loss_of_cells(Exec *ex, const Samples *samples, const Samples *filled, const Moments *moments,
                   const double *row_scale, int rank) {
  const int P = samples->Y.rows, D = samples->A.rows;
  Loss loss = loss_of_moments(moments);
  loss.kind = LOSS_BY_CELL;
  loss.samples = samples;
  loss.row_scale = row_scale;
  weigh_responses(ex, &loss);
  const RowPlan *plans = plan_rows(ex, samples->W, filled->column_weights);
  if (!rows_are_cheaper(plans, samples, rank)) return loss;
  RowMoments job = {samples, filled->column_weights, moments, plans,
                    exec_alloc(ex, (size_t)P, sizeof(Mat))};
  for (int p = 0; p < P; p++)
    job.row_S[p] = plans[p].exceeds || plans[p].short_of > 0 ? mat_new(ex, D, D) : moments->S;
  exec_for(ex, P, form_row_moments, &job);
  loss.kind = LOSS_BY_ROW;
  loss.row_S = job.row_S;
  return loss;
}

static Mat ridge_times(Exec *ex, const Loss *loss, Mat V) {
  const Mat product = mat_new(ex, V.rows, V.cols);
  mat_scale_rows(ex, product, loss->ridge, V);
  return product;
}

Mat loss_shared(Exec *ex, const Loss *loss, Mat V) {
  if (loss->kind == LOSS_WHITE) return mat_clone(ex, V);
  const Mat product = mat_product(ex, loss->S, V);
  if (loss->ridge) mat_add(ex, product, 1, ridge_times(ex, loss, V));
  return product;
}

Mat loss_times(Exec *ex, const Loss *loss, Mat V) {
  if (loss->G.v) return mat_product(ex, loss->G, V);
  if (loss->sides->column_weights) {
    V = mat_clone(ex, V);
    mat_scale_rows(ex, V, loss->sides->column_weights, V);
  }
  return side_cross(ex, &loss->sides->basis, V);
}

static Mat table_scores(Exec *ex, const Loss *loss, Mat V) {
  return loss->A.v ? mat_product(ex, mat_t(loss->A), V) : V;
}

// C (Q x D) for the covariates as they are stored.
static Mat raw_coefficients(Exec *ex, const Loss *loss, Mat V) {
  const Mat C = mat_clone(ex, mat_t(V));
  frame_to_raw(loss->frame, C);
  return C;
}

static void grams_by_cell(Exec *ex, const Loss *loss, Mat V, Mat grams) {
  const Samples *samples = loss->samples;
  const int N = samples->A.cols, width = imin(N, imax(160, block_width(grams.cols)));
  const Mat C = raw_coefficients(ex, loss, V), scores = mat_new(ex, width, V.cols);
  const Mat products = mat_new(ex, width, grams.cols);
  for (int first = 0; first < N; first += width) {
    const int count = imin(width, N - first);
    mat_mul(ex, mat_t(mat_rows(scores, 0, count)), C, mat_cols(samples->A, first, count));
    for (int q = 0, pair = 0; q < V.cols; q++)
      for (int j = 0; j <= q; j++, pair++)
        ex->kernels->multiply(count, mat_col(scores, q), mat_col(scores, j),
                              mat_col(products, pair));
    mat_mul_add(ex, grams, 1, mat_cols(samples->W, first, count), mat_rows(products, 0, count));
  }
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

Mat loss_row_grams(Exec *ex, const Loss *loss, Mat V) {
  if (loss->kind == LOSS_BY_TABLE) {
    const Mat grams =
        side_grams(ex, &loss->sides->basis, table_scores(ex, loss, V), loss->sides->column_weights);
    if (loss->ridge) add_triangle(grams, mat_product(ex, mat_t(V), ridge_times(ex, loss, V)));
    return grams;
  }
  const Mat grams = mat_zeros(ex, loss_varies_by_row(loss) ? loss->G.rows : 1, pair_count(V.cols));
  const Mark mark = exec_mark(ex);
  if (!loss_varies_by_row(loss)) {
    add_triangle(grams, mat_product(ex, mat_t(V), loss_shared(ex, loss, V)));
  } else {
    (loss->kind == LOSS_BY_ROW ? grams_by_row : grams_by_cell)(ex, loss, V, grams);
    if (loss->ridge) add_triangle(grams, mat_product(ex, mat_t(V), ridge_times(ex, loss, V)));
  }
  exec_release(ex, mark);
  return grams;
}

static void apply_by_cell(Exec *ex, const Loss *loss, Mat X, Mat V, Mat out) {
  const Samples *samples = loss->samples;
  const int N = samples->A.cols, width = imin(N, imax(32, block_width(X.rows + V.rows)));
  const Mat C = raw_coefficients(ex, loss, V), Xt = mat_clone(ex, mat_t(X));
  const Mat scores = mat_new(ex, X.cols, width), fitted = mat_new(ex, X.rows, width);
  mat_fill(out, 0);
  for (int first = 0; first < N; first += width) {
    const Mat A = mat_cols(samples->A, first, imin(width, N - first));
    const Mat B = mat_cols(scores, 0, A.cols), XB = mat_cols(fitted, 0, A.cols);
    mat_mul(ex, B, C, A);
    mat_mul(ex, XB, X, B);
    ex->kernels->multiply((ptrdiff_t)mat_size(XB), mat_col(samples->W, first), XB.v, XB.v);
    mat_mul(ex, B, Xt, XB);
    mat_mul_add(ex, out, 1, A, mat_t(B));
  }
  frame_centre_product(loss->frame, mat_t(out));
}

static void apply_by_row(Exec *ex, const Loss *loss, Mat X, Mat V, Mat out) {
  const Mat rows = mat_product(ex, V, mat_t(X)), moved = mat_new(ex, V.rows, X.rows);
  for (int p = 0; p < X.rows; p++)
    mat_mul(ex, mat_cols(moved, p, 1), loss->row_S[p], mat_cols(rows, p, 1));
  mat_mul(ex, out, moved, X);
}

static void apply_by_table(Exec *ex, const Loss *loss, Mat X, Mat V, Mat out) {
  const Mat image =
      rows_times(ex, table_scores(ex, loss, V), side_grams(ex, &loss->sides->scores, X, NULL));
  if (loss->sides->column_weights) mat_scale_rows(ex, image, loss->sides->column_weights, image);
  mat_mul(ex, out, loss->A, image);
}

void loss_apply(Exec *ex, const Loss *loss, Mat X, Mat V, Mat out) {
  const Mark mark = exec_mark(ex);
  if (!loss_varies_by_row(loss)) {
    mat_mul(ex, out, loss_shared(ex, loss, V), mat_product(ex, mat_t(X), X));
  } else {
    (loss->kind == LOSS_BY_ROW    ? apply_by_row
     : loss->kind == LOSS_BY_CELL ? apply_by_cell
                                  : apply_by_table)(ex, loss, X, V, out);
    if (loss->ridge)
      mat_mul_add(ex, out, 1, ridge_times(ex, loss, V), mat_product(ex, mat_t(X), X));
  }
  exec_release(ex, mark);
}

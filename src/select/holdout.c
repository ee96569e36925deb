#include "select/holdout.h"

#include "linalg/kernels.h"
#include "linalg/product.h"
#include "model/predict.h"

static void read_column(const Holdout *holdout, int n, double *y, double *w) {
  if (holdout->table) {
    weighted_table_column(holdout->table, n, y, w);
    return;
  }
  for (int p = 0; p < holdout->P; p++) {
    y[p] = AT(holdout->samples.Y, p, n);
    w[p] = cell_weight(&holdout->samples, p, n);
  }
}

// Adds w and w * y of the listed columns, or of the first `count`, to their rows' sums.
static void sum_columns(Exec *ex, const Holdout *holdout, const int *columns, int count,
                        double *weights, double *sums) {
  const int P = holdout->P;
  double *y = vec_new(ex, P), *w = vec_new(ex, P);
  for (int i = 0; i < count; i++) {
    read_column(holdout, columns ? columns[i] : i, y, w);
    for (int p = 0; p < P; p++) {
      weights[p] += w[p];
      sums[p] += w[p] * y[p];
    }
    exec_tick(ex, 10.0 * P);
  }
}

Holdout holdout_new(Exec *ex, Samples samples, const WeightedTable *table, HoldoutKind kind) {
  const int P = table ? table->Y.rows : samples.Y.rows, N = table ? table->Y.cols : samples.Y.cols;
  Holdout holdout = {samples, table, P, kind, vec_zeros(ex, P), vec_zeros(ex, P)};
  sum_columns(ex, &holdout, NULL, N, holdout.row_weights, holdout.row_sums);
  for (int p = 0; p < P; p++) holdout.mean += holdout.row_sums[p];
  holdout.mean /= ex->kernels->absolute_sum(P, holdout.row_weights);
  return holdout;
}

static bool by_column(const Holdout *holdout) {
  return holdout->kind != HOLD_CELLS;
}

Split holdout_kept(Exec *ex, Split split, int N) {
  int *kept = exec_zeros(ex, (size_t)N, sizeof(int)), count = 0;
  for (int i = 0; i < split.count; i++) kept[split.items[i]] = 1;
  for (int n = 0; n < N; n++)
    if (!kept[n]) kept[count++] = n;
  return (Split){kept, count};
}

Mat holdout_covariates(Exec *ex, const Holdout *holdout, Split split, Mat A, Split columns) {
  if (holdout->kind != HOLD_KERNEL_COLUMNS) return mat_gather(ex, A, columns.items, columns.count);
  const Split rows = holdout_kept(ex, split, A.rows);
  const Mat part = mat_new(ex, rows.count, columns.count);
  for (int j = 0; j < columns.count; j++) {
    const double *column = mat_col(A, columns.items[j]);
    for (int i = 0; i < rows.count; i++) mat_col(part, j)[i] = column[rows.items[i]];
  }
  return part;
}

static Samples kernel_training(Exec *ex, const Holdout *holdout, Split split) {
  const Samples *all = &holdout->samples;
  const Split kept = holdout_kept(ex, split, all->Y.cols);
  Samples training = {mat_gather(ex, all->Y, kept.items, kept.count),
                      holdout_covariates(ex, holdout, split, all->A, kept)};
  if (all->W.v) training.W = mat_gather(ex, all->W, kept.items, kept.count);
  double *weights = all->column_weights ? vec_new(ex, kept.count) : NULL;
  for (int n = 0; n < kept.count && weights; n++) weights[n] = column_weight(all, kept.items[n]);
  training.column_weights = weights;
  return training;
}

Samples holdout_training(Exec *ex, const Holdout *holdout, Split split) {
  const Samples *all = &holdout->samples;
  if (split.count == 0) return *all;
  if (holdout->kind == HOLD_KERNEL_COLUMNS) return kernel_training(ex, holdout, split);
  const int P = all->Y.rows, N = all->Y.cols;
  const bool cell_weights = all->W.v || !by_column(holdout);
  const Mat W = all->W.v ? mat_clone(ex, all->W) : mat_new(ex, cell_weights ? P : 1, N);
  for (int n = 0; n < N && !all->W.v; n++) mat_fill(mat_cols(W, n, 1), column_weight(all, n));
  for (int i = 0; i < split.count; i++) {
    if (by_column(holdout)) {
      mat_fill(mat_cols(W, split.items[i], 1), 0);
    } else {
      W.v[split.items[i]] = 0;
    }
  }
  return cell_weights ? (Samples){all->Y, all->A, .W = W}
                      : (Samples){all->Y, all->A, .column_weights = W.v};
}

Mat holdout_scores(Exec *ex, const Holdout *holdout, Split split, Mat C, Mat A) {
  return mat_product(ex, C,
                     by_column(holdout) ? holdout_covariates(ex, holdout, split, A, split) : A);
}

typedef struct {
  int p, n;
  double y, w;
} Cell;

static Cell read_cell(const Holdout *holdout, int index) {
  const int p = index % holdout->P, n = index / holdout->P;
  const WeightedTable *table = holdout->table;
  return table ? (Cell){p, n, table_at(&table->Y, p, n),
                        listed_weight(table, p, n) * column_factor(table, n)}
               : (Cell){p, n, AT(holdout->samples.Y, p, n), cell_weight(&holdout->samples, p, n)};
}

static double *training_means(Exec *ex, const Holdout *holdout, Split split) {
  double *means = vec_zeros(ex, holdout->P), *held_weights = vec_zeros(ex, holdout->P);
  if (by_column(holdout)) sum_columns(ex, holdout, split.items, split.count, held_weights, means);
  for (int i = 0; i < split.count && !by_column(holdout); i++) {
    const Cell c = read_cell(holdout, split.items[i]);
    held_weights[c.p] += c.w;
    means[c.p] += c.w * c.y;
  }
  for (int p = 0; p < holdout->P; p++) {
    const double weight = holdout->row_weights[p] - held_weights[p];
    const bool trained = weight > 1e-12 * holdout->row_weights[p];
    means[p] = trained ? (holdout->row_sums[p] - means[p]) / weight : 0;
  }
  return means;
}

static void score_columns(Exec *ex, const Holdout *holdout, Split split, Mat X, Mat B,
                          const double *baseline, Scorer *scorer) {
  const int P = holdout->P;
  const Mat block = mat_new(ex, P, STRIP);
  double *y = vec_new(ex, P), *w = vec_new(ex, P);
  for (int i = 0; i < split.count; i++) {
    const int count = imin(STRIP, split.count - i);
    if (i % STRIP == 0) mat_mul(ex, mat_cols(block, 0, count), X, mat_cols(B, i, count));
    const double *predictions = mat_col(block, i % STRIP);
    read_column(holdout, split.items[i], y, w);
    for (int p = 0; p < P; p++) score_add(scorer, w[p], y[p], predictions[p], baseline[p]);
    const int label = first_maximum(P, y);
    const double weight = y[label] > 0 ? w[label] : 0;
    scorer->score.all[SCORE_LABELLED] += weight;
    if (first_maximum(P, predictions) == label) scorer->score.all[SCORE_CORRECT] += weight;
    exec_tick(ex, 50.0 * P);
  }
}

void holdout_score(Exec *ex, const Holdout *holdout, Split split, Mat X, Mat B, Scorer *scorer) {
  const double *baseline = training_means(ex, holdout, split);
  scorer->centre = holdout->mean;
  if (by_column(holdout)) {
    score_columns(ex, holdout, split, X, B, baseline, scorer);
    return;
  }
  const Mat rows = mat_clone(ex, mat_t(X));
  for (int i = 0; i < split.count; i++) {
    const Cell c = read_cell(holdout, split.items[i]);
    score_add(scorer, c.w, c.y, ex->kernels->dot(B.rows, mat_col(rows, c.p), mat_col(B, c.n)),
              baseline[c.p]);
    exec_tick(ex, 300);
  }
}

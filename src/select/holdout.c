#include "select/holdout.h"

#include "linalg/kernels.h"
#include "linalg/product.h"
#include "model/predict.h"

Holdout holdout_new(Exec *ex, Samples samples, bool by_column) {
  const Mat Y = samples.Y;
  Holdout holdout = {samples, by_column, vec_zeros(ex, Y.rows), vec_zeros(ex, Y.rows)};
  for (int n = 0; n < Y.cols; n++) {
    for (int p = 0; p < Y.rows; p++) {
      holdout.row_weights[p] += cell_weight(&samples, p, n);
      holdout.row_sums[p] += cell_weight(&samples, p, n) * AT(Y, p, n);
    }
  }
  for (int p = 0; p < Y.rows; p++) holdout.mean += holdout.row_sums[p];
  holdout.mean /= ex->kernels->absolute_sum(Y.rows, holdout.row_weights);
  return holdout;
}

Samples holdout_training(Exec *ex, const Holdout *holdout, Split split) {
  const Samples *all = &holdout->samples;
  if (split.count == 0) return *all;
  const int P = all->Y.rows, N = all->Y.cols;
  const bool cell_weights = all->W.v || !holdout->by_column;
  const Mat W = all->W.v ? mat_clone(ex, all->W) : mat_new(ex, cell_weights ? P : 1, N);
  for (int n = 0; n < N && !all->W.v; n++) mat_fill(mat_cols(W, n, 1), column_weight(all, n));
  for (int i = 0; i < split.count; i++) {
    if (holdout->by_column) {
      mat_fill(mat_cols(W, split.items[i], 1), 0);
    } else {
      W.v[split.items[i]] = 0;
    }
  }
  return cell_weights ? (Samples){all->Y, all->A, .W = W}
                      : (Samples){all->Y, all->A, .column_weights = W.v};
}

Mat holdout_columns(Exec *ex, const Holdout *holdout, Split split, Mat M) {
  return holdout->by_column ? mat_gather(ex, M, split.items, split.count) : M;
}

typedef struct {
  int p, n;
} Cell;

// The i-th held-out cell, in the order in which predictions are returned.
static Cell cell_at(const Holdout *holdout, Split split, int item, int row) {
  const int P = holdout->samples.Y.rows, index = split.items[item];
  return holdout->by_column ? (Cell){row, index} : (Cell){index % P, index / P};
}

static double *training_means(Exec *ex, const Holdout *holdout, Split split) {
  const Samples *samples = &holdout->samples;
  const int P = samples->Y.rows;
  double *means = vec_zeros(ex, P), *held_weights = vec_zeros(ex, P);
  for (int i = 0; i < split.count; i++) {
    for (int row = 0; row < (holdout->by_column ? P : 1); row++) {
      const Cell c = cell_at(holdout, split, i, row);
      held_weights[c.p] += cell_weight(samples, c.p, c.n);
      means[c.p] += cell_weight(samples, c.p, c.n) * AT(samples->Y, c.p, c.n);
    }
  }
  for (int p = 0; p < P; p++) {
    const double weight = holdout->row_weights[p] - held_weights[p];
    const bool trained = weight > 1e-12 * holdout->row_weights[p];
    means[p] = trained ? (holdout->row_sums[p] - means[p]) / weight : 0;
  }
  return means;
}

static void score_column(const Samples *samples, int n, const double *predictions,
                         const double *baseline, Scorer *scorer) {
  const int P = samples->Y.rows, label = first_maximum(P, mat_col(samples->Y, n));
  for (int p = 0; p < P; p++)
    score_add(scorer, cell_weight(samples, p, n), AT(samples->Y, p, n), predictions[p],
              baseline[p]);
  const double weight = AT(samples->Y, label, n) > 0 ? cell_weight(samples, label, n) : 0;
  scorer->score.all[SCORE_LABELLED] += weight;
  if (first_maximum(P, predictions) == label) scorer->score.all[SCORE_CORRECT] += weight;
}

void holdout_score(Exec *ex, const Holdout *holdout, Split split, Mat X, Mat B, Scorer *scorer) {
  const Samples *samples = &holdout->samples;
  const double *baseline = training_means(ex, holdout, split);
  scorer->centre = holdout->mean;
  if (holdout->by_column) {
    const Mat predictions = mat_product(ex, X, B);
    for (int i = 0; i < split.count; i++)
      score_column(samples, split.items[i], mat_col(predictions, i), baseline, scorer);
    return;
  }
  const Mat rows = mat_clone(ex, mat_t(X));
  for (int i = 0; i < split.count; i++) {
    const Cell c = cell_at(holdout, split, i, 0);
    score_add(scorer, cell_weight(samples, c.p, c.n), AT(samples->Y, c.p, c.n),
              ex->kernels->dot(B.rows, mat_col(rows, c.p), mat_col(B, c.n)), baseline[c.p]);
  }
}

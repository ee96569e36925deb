#include "engine/holdout.h"

#include "evaluate/predict.h"
#include "linalg/kernels.h"
#include "linalg/product.h"

// Some columns, or all of them if `columns` has no items; and of those, the held blocks if there
// are any.
typedef struct {
  Subset columns;
  Blocks blocks;
} Region;

static int region_column(Region region, int i) {
  return region.columns.items ? region.columns.items[i] : i;
}

static bool region_has(Region region, int p, int n) {
  return region.blocks.count == 0 || in_held_block(region.blocks, p, n);
}

// Each column of a region holds one group of rows whole.
static int row_group(Region region, int p) {
  return region.blocks.count > 0 ? region.blocks.row_group[p] : 0;
}

static int group_in_column(Region region, int n) {
  return region.blocks.count > 0 ? held_partner(region.blocks, region.blocks.column_group[n]) : 0;
}

// Lists the `places` of column n's entries in the region, without a branch to mispredict.
static int entries_within(Region region, Column column, int n, int *places) {
  const int group = group_in_column(region, n);
  int count = 0;
  for (int k = 0; k < column.count; k++) {
    places[count] = k;
    count += row_group(region, column_row(column, k)) == group;
  }
  return count;
}

// Adds w and w * y of its cells to their rows' sums.
static void sum_region(Exec *ex, const Samples *samples, Region region, Holdout totals) {
  double *unlisted = vec_zeros(ex, imax(region.blocks.count, 1));
  int *places = exec_alloc(ex, (size_t)samples->Y.rows, sizeof(int));
  for (int i = 0; i < region.columns.count; i++) {
    const int n = region_column(region, i);
    const double factor = column_weight(samples, n);
    const Column y = table_column(&samples->Y, n), w = exceptions_in(samples, n);
    unlisted[group_in_column(region, n)] += factor * samples->base;
    for (int j = 0, count = entries_within(region, y, n, places); j < count; j++)
      totals.sums[column_row(y, places[j])] += factor * samples->base * column_value(y, places[j]);
    for (int k = 0; k < w.count; k++) {
      const double more =
          factor * (column_value(w, k) - samples->base) * region_has(region, w.row[k], n);
      totals.weights[w.row[k]] += more;
      totals.sums[w.row[k]] += more * table_at(&samples->Y, w.row[k], n);
    }
    exec_tick(ex, 10.0 * (y.count + w.count));
  }
  for (int p = 0; p < samples->Y.rows; p++) totals.weights[p] += unlisted[row_group(region, p)];
}

const Holdout *holdout_new(Exec *ex, const Samples *samples) {
  Holdout *holdout = exec_alloc(ex, 1, sizeof(Holdout));
  *holdout = (Holdout){vec_zeros(ex, samples->Y.rows), vec_zeros(ex, samples->Y.rows)};
  sum_region(ex, samples, (Region){{NULL, samples->Y.cols}}, *holdout);
  return holdout;
}

static Mat kernel_block(Exec *ex, Mat K, Subset rows, Subset columns) {
  const Mat part = mat_new(ex, rows.count, columns.count);
  for (int j = 0; j < columns.count; j++) {
    const double *column = mat_col(K, columns.items[j]);
    for (int i = 0; i < rows.count; i++) mat_col(part, j)[i] = column[rows.items[i]];
  }
  return part;
}

Samples holdout_training(Exec *ex, const Problem *problem, Resample resample) {
  Samples samples = problem->samples;
  const Subset held = resample.held;
  const int N = samples.Y.cols;
  const bool zeroes_columns = problem->holds == HOLD_COLUMNS && held.count > 0;
  if (resample.weights || zeroes_columns) {
    double *weights = vec_new(ex, N);
    for (int n = 0; n < N; n++)
      weights[n] = column_weight(&samples, n) * (resample.weights ? resample.weights[n] : 1);
    for (int i = 0; i < held.count && zeroes_columns; i++) weights[held.items[i]] = 0;
    samples.column_weights = weights;
  }
  if (problem->holds == HOLD_BLOCKS) return samples_without_blocks(ex, &samples, resample.blocks);
  if (held.count > 0 && problem->holds == HOLD_CELLS) return samples_without(ex, &samples, held);
  if (held.count == 0 || problem->holds != HOLD_KERNEL_COLUMNS) return samples;
  const Subset kept = subset_without(ex, held, N);
  samples.A = (Mat){0};
  samples = samples_columns(ex, &samples, kept);
  samples.A = kernel_block(ex, problem->samples.A, kept, kept);
  return samples;
}

Mat holdout_scores(Exec *ex, const Stage *stage, Mat C) {
  Mat A = stage->problem->samples.A;
  const Subset held = stage->resample.held;
  if (stage->problem->holds == HOLD_COLUMNS) A = mat_gather(ex, A, held.items, held.count);
  if (stage->problem->holds == HOLD_KERNEL_COLUMNS)
    A = kernel_block(ex, A, subset_without(ex, held, A.rows), held);
  return mat_product(ex, C, A);
}

// For a few terms, a kernel's call costs more than it saves.
static double short_dot(int count, const double *x, const double *y) {
  double sum = 0;
  for (int q = 0; q < count; q++) sum += x[q] * y[q];
  return sum;
}

static Observation read_cell(const Samples *samples, int p, int n) {
  return (Observation){samples->Y.dense.v ? AT(samples->Y.dense, p, n)
                                          : table_at(&samples->Y, p, n),
                       listed_weight(samples, p, n) * column_weight(samples, n)};
}

// The rows' means without the `held` sums.
static double *row_means(Exec *ex, const Holdout *all, Holdout held, int P) {
  double *means = vec_new(ex, P);
  for (int p = 0; p < P; p++) {
    const double weight = all->weights[p] - held.weights[p];
    means[p] = weight > 1e-12 * all->weights[p] ? (all->sums[p] - held.sums[p]) / weight : 0;
  }
  return means;
}

static void score_columns(Exec *ex, const Stage *stage, Mat X, Mat B, const double *centres,
                          Holdout held, Scorer *scorer) {
  const Samples *samples = &stage->problem->samples;
  const Subset columns = stage->resample.held;
  const int P = X.rows;
  sum_region(ex, samples, (Region){columns}, held);
  const double *baseline = row_means(ex, stage->holdout, held, P);
  const Mat block = mat_new(ex, P, STRIP);
  double *y = vec_new(ex, P), *w = vec_new(ex, P);
  for (int i = 0; i < columns.count; i++) {
    const int count = imin(STRIP, columns.count - i);
    if (i % STRIP == 0) mat_mul(ex, mat_cols(block, 0, count), X, mat_cols(B, i, count));
    const double *predictions = mat_col(block, i % STRIP);
    samples_values(samples, columns.items[i], y);
    samples_weights(samples, columns.items[i], w);
    for (int p = 0; p < P; p++)
      score_add(scorer, (Observation){y[p], w[p]}, predictions[p], baseline[p], centres[p]);
    const int label = first_maximum(P, y);
    const double weight = y[label] > 0 ? w[label] : 0;
    scorer->score.all[SCORE_LABELLED] += weight;
    if (first_maximum(P, predictions) == label) scorer->score.all[SCORE_CORRECT] += weight;
    exec_tick(ex, 50.0 * P);
  }
}

static void score_cells(Exec *ex, const Stage *stage, Mat X, Mat B, const double *centres,
                        Holdout held, Scorer *scorer) {
  const Subset cells = stage->resample.held;
  const int P = X.rows;
  Observation *seen = exec_alloc(ex, (size_t)cells.count, sizeof(Observation));
  for (int i = 0; i < cells.count; i++) {
    const int p = cells.items[i] % P;
    seen[i] = read_cell(&stage->problem->samples, p, cells.items[i] / P);
    held.weights[p] += seen[i].weight;
    held.sums[p] += seen[i].weight * seen[i].y;
  }
  const double *baseline = row_means(ex, stage->holdout, held, P);
  const Mat rows = mat_clone(ex, mat_t(X));
  Scorer own = *scorer; // which can stay in registers
  for (int i = 0; i < cells.count; i++) {
    const int p = cells.items[i] % P;
    const double fit = short_dot(B.rows, mat_col(rows, p), mat_col(B, cells.items[i] / P));
    score_add(&own, seen[i], fit, baseline[p], centres[p]);
  }
  *scorer = own;
  exec_tick(ex, 300.0 * cells.count);
}

// What a group of rows adds to the scores of a column of zeros.
typedef struct {
  Score fixed;    // whatever the fit
  Mat sums, gram; // of its rows of X
} Zeros;

static Zeros *zeros_by_group(Exec *ex, Region region, Mat X, LossFunction loss,
                             const double *baseline, const double *centres) {
  const int groups = imax(region.blocks.count, 1);
  Zeros *zeros = exec_alloc(ex, (size_t)groups, sizeof(Zeros));
  const Mat members = mat_new(ex, X.rows, 1);
  for (int g = 0; g < groups; g++) {
    Scorer scorer = {loss};
    for (int p = 0; p < X.rows; p++) {
      members.v[p] = row_group(region, p) == g;
      score_add(&scorer, (Observation){0, members.v[p]}, 0, baseline[p], centres[p]);
    }
    zeros[g] = (Zeros){scorer.score, mat_product(ex, mat_t(X), members),
                       mat_weighted_gram(ex, X, members.v)};
  }
  return zeros;
}

static void add_zeros(Scorer *scorer, const Zeros *zeros, const double *b, double weight) {
  double fitted = 0, squares = 0, *sum = scorer->score.all;
  for (int q = 0; q < zeros->gram.cols; q++) {
    fitted += zeros->sums.v[q] * b[q];
    for (int j = 0; j < zeros->gram.rows; j++) squares += b[j] * AT(zeros->gram, j, q) * b[q];
  }
  for (int k = 0; k < SCORE_COUNT; k++) sum[k] += weight * zeros->fixed.all[k];
  sum[SCORE_LOSS] += weight * (scorer->loss == LOSS_SQUARED ? squares : fitted);
  sum[SCORE_SQUARED_ERROR] += weight * squares;
}

// Scores the region as if it held only zeros of the base weight, and then corrects the listed
// cells.
static void score_region(Exec *ex, const Stage *stage, Region region, Mat X, Mat B,
                         const double *centres, Holdout held, Scorer *scorer) {
  const Samples *samples = &stage->problem->samples;
  sum_region(ex, samples, region, held);
  const double *baseline = row_means(ex, stage->holdout, held, X.rows);
  const Zeros *zeros = zeros_by_group(ex, region, X, scorer->loss, baseline, centres);
  const Mat rows = mat_clone(ex, mat_t(X));
  B = mat_clone(ex, B);
  int *places = exec_alloc(ex, (size_t)X.rows, sizeof(int));
  double unlisted = 0;
  for (int i = 0; i < region.columns.count; i++) {
    const int n = region_column(region, i);
    const double factor = column_weight(samples, n), *b = mat_col(B, i);
    unlisted += factor * samples->base * X.rows;
    add_zeros(scorer, &zeros[group_in_column(region, n)], b, factor * samples->base);
    const Column y = table_column(&samples->Y, n), w = exceptions_in(samples, n);
    const int within = entries_within(region, y, n, places);
    for (int k = 0; k < w.count + within; k++) {
      const bool of_weight = k < w.count;
      const int p = of_weight ? w.row[k] : column_row(y, places[k - w.count]);
      if (!region_has(region, p, n)) continue;
      const double fit = short_dot(B.rows, mat_col(rows, p), b);
      const double weight = factor * listed_weight(samples, p, n);
      const Observation seen = {of_weight ? 0 : column_value(y, places[k - w.count]), weight};
      score_add(scorer, seen, fit, baseline[p], centres[p]);
      score_add(scorer, (Observation){0, of_weight ? -factor * samples->base : -weight}, fit,
                baseline[p], centres[p]);
    }
    exec_tick(ex, 100.0 * (y.count + w.count) + B.rows * B.rows);
  }
  // Where every cell is masked, or fitted exactly, the corrections leave only rounding.
  double *sum = scorer->score.all;
  if (sum[SCORE_WEIGHT] <= 1e-12 * unlisted) scorer->score = (Score){0};
  sum[SCORE_SQUARED_ERROR] = positive_part(sum[SCORE_SQUARED_ERROR]);
  if (scorer->loss == LOSS_SQUARED) sum[SCORE_LOSS] = sum[SCORE_SQUARED_ERROR];
}

void holdout_score(Exec *ex, const Stage *stage, Mat X, Mat B, Scorer *scorer) {
  const Holdout held = {vec_zeros(ex, X.rows), vec_zeros(ex, X.rows)};
  const double *centres = row_means(ex, stage->holdout, held, X.rows);
  const Table *Y = &stage->problem->samples.Y;
  const Holds holds = stage->problem->holds;
  // A table with more entries than columns has no classes to judge.
  const bool sparse = !Y->dense.v && !scorer->predictions && table_entries(Y) > Y->cols;
  if (holds == HOLD_BLOCKS) {
    score_region(ex, stage, (Region){{NULL, Y->cols}, stage->resample.blocks}, X, B, centres, held,
                 scorer);
  } else if (holds != HOLD_CELLS && sparse) {
    score_region(ex, stage, (Region){stage->resample.held}, X, B, centres, held, scorer);
  } else {
    (holds == HOLD_CELLS ? score_cells : score_columns)(ex, stage, X, B, centres, held, scorer);
  }
}

#include "select/regression_grid.h"

#include "select/fold_moments.h"

typedef struct {
  const Grid *grid;
  const RegressionGrid *task;
  Holdout holdout;
  const FoldMoments *fold_moments;
} Context;

typedef struct {
  const Context *context;
  Split split;
  const Regression *regression;
  const RankedRegression *ranked;
} Stage;

static const void *prepare(Exec *ex, const void *shared, int split) {
  const Context *context = shared;
  const RegressionGrid *task = context->task;
  Stage *stage = exec_alloc(ex, 1, sizeof(Stage));
  *stage = (Stage){context, context->grid->splits[split]};
  const Samples training = holdout_training(ex, &context->holdout, stage->split);
  const Moments *moments = context->fold_moments
                               ? fold_moments_of(ex, context->fold_moments, split, &training)
                               : task->moments;
  stage->regression =
      regression_new(ex, training, moments, task->settings, task->coding, context->grid->max_rank);
  return stage;
}

static const void *specialise(Exec *ex, const void *prepared, int rank) {
  Stage *stage = exec_alloc(ex, 1, sizeof(Stage));
  *stage = *(const Stage *)prepared;
  stage->ranked = regression_at_rank(ex, stage->regression, rank);
  return stage;
}

static Fit fit(Exec *ex, const void *specialised, const Start *start) {
  const Stage *stage = specialised;
  return stage->context->task->fit(ex, stage->ranked, start);
}

static void score(Exec *ex, const void *prepared, const Fit *best, Scorer *scorer) {
  const Stage *stage = prepared;
  const Holdout *holdout = &stage->context->holdout;
  const Mat B = holdout_scores(ex, holdout, stage->split, best->C, holdout->samples.A);
  holdout_score(ex, holdout, stage->split, best->X, B, scorer);
}

void regression_grid_run(Exec *ex, const Grid *grid, const RegressionGrid *task) {
  const Samples samples = samples_simplify(ex, task->samples);
  Context context = {grid, task, .holdout = {samples}};
  if (!grid->keep_fits) context.holdout = holdout_new(ex, samples, NULL, task->holds);
  const bool copies = samples.W.v || (!grid->keep_fits && task->holds != HOLD_COLUMNS);
  if (!copies && grid->split_count > 1)
    context.fold_moments = fold_moments_new(ex, grid, &context.holdout.samples, task->coding);
  const double D = samples.A.rows, P = samples.Y.rows, N = samples.Y.cols;
  const GridModel model = {&context,
                           .split_bytes =
                               8 * (5 * D * (D + P) + (copies ? (4 * P + 2 * D) * N : N)),
                           .cell_bytes = 8 * D * (D + P),
                           prepare,
                           specialise,
                           fit,
                           score};
  grid_run(ex, grid, &model);
}

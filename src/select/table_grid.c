#include "select/table_grid.h"

#include "model/factorisation.h"
#include "model/nonnegative.h"

typedef struct {
  const Grid *grid;
  const TableGrid *task;
  Holdout holdout;
} Context;

typedef struct {
  const Context *context;
  Split split;
  const Factorisation *problem;
  const RankedRegression *ranked; // if the problem has a regression
  int rank;
} Stage;

static const void *prepare(Exec *ex, const void *shared, int index) {
  const Context *context = shared;
  const TableGrid *task = context->task;
  const Split split = context->grid->splits[index];
  WeightedTable data = task->data;
  Mat A = task->A;
  if (split.count > 0 && task->holds == HOLD_CELLS) {
    data = weighted_table_without(ex, &data, split.items, split.count);
  } else if (split.count > 0) {
    const Split kept = holdout_kept(ex, split, data.Y.cols);
    data = weighted_table_columns(ex, &data, kept.items, kept.count);
    if (A.v) A = holdout_covariates(ex, &context->holdout, split, A, kept);
  }
  Stage *stage = exec_alloc(ex, 1, sizeof(Stage));
  *stage = (Stage){context, split,
                   factorisation_new(ex, data, A, task->settings, context->grid->max_rank)};
  return stage;
}

static const void *specialise(Exec *ex, const void *prepared, int rank) {
  Stage *stage = exec_alloc(ex, 1, sizeof(Stage));
  *stage = *(const Stage *)prepared;
  stage->rank = rank;
  if (stage->problem->regression)
    stage->ranked = regression_at_rank(ex, stage->problem->regression, rank);
  return stage;
}

static Fit fit(Exec *ex, const void *specialised, const Start *start) {
  const Stage *stage = specialised;
  return stage->ranked ? nonnegative_fit(ex, stage->ranked, start)
                       : factorisation_fit(ex, stage->problem, stage->rank, start);
}

static void score(Exec *ex, const void *prepared, const Fit *best, Scorer *scorer) {
  const Stage *stage = prepared;
  const TableGrid *task = stage->context->task;
  const Holdout *holdout = &stage->context->holdout;
  const Split split = stage->split;
  Mat B = best->C;
  if (task->A.v) {
    B = holdout_scores(ex, holdout, split, best->C, task->A);
  } else if (task->holds != HOLD_CELLS) {
    B = factorisation_scores(ex, weighted_table_columns(ex, &task->data, split.items, split.count),
                             task->settings, best->X);
  }
  holdout_score(ex, holdout, split, best->X, B, scorer);
}

void table_grid_run(Exec *ex, const Grid *grid, const TableGrid *task) {
  Context context = {grid, task};
  if (!grid->keep_fits) context.holdout = holdout_new(ex, (Samples){0}, &task->data, task->holds);
  const Table *Y = &task->data.Y;
  const double listed = sparse_count(task->data.exceptions) + (double)grid->splits[0].count;
  const double D = task->A.rows, factors = 8 * ((double)Y->rows + Y->cols) * grid->max_rank;
  const GridModel model = {&context,
                           .split_bytes = 24 * table_entries(Y) + 32 * listed +
                                          8 * D * (Y->cols + 5 * D) + 2 * factors,
                           .cell_bytes = factors + 8 * D * D,
                           prepare,
                           specialise,
                           fit,
                           score};
  grid_run(ex, grid, &model);
}

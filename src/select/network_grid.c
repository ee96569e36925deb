#include "select/network_grid.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

typedef struct {
  const Grid *grid;
  const NetworkGrid *task;
  Graph whole; // only for scoring
} Context;

typedef struct {
  const Context *context;
  Split split;
  const NetworkProblem *problem;
  int rank;
} Stage;

static const void *prepare(Exec *ex, const void *shared, int index) {
  const Context *context = shared;
  const NetworkGrid *task = context->task;
  const Grid *grid = context->grid;
  const Split split = grid->splits[index];
  Blocks blocks = {0};
  if (task->groups) {
    blocks.count = grid->split_count / (grid->splits[grid->split_count - 1].partition + 1);
    blocks.group = task->groups + (ptrdiff_t)split.partition * task->network.Y.rows;
    blocks.held = split.items[0];
  }
  const Graph graph =
      graph_new(ex, &task->network, split.items, task->groups ? 0 : split.count, blocks);
  Stage *stage = exec_alloc(ex, 1, sizeof(Stage));
  *stage = (Stage){context, split,
                   network_problem(ex, graph, task->settings, task->type, grid->max_rank)};
  return stage;
}

static const void *specialise(Exec *ex, const void *prepared, int rank) {
  Stage *stage = exec_alloc(ex, 1, sizeof(Stage));
  *stage = *(const Stage *)prepared;
  stage->rank = rank;
  return stage;
}

static Fit fit(Exec *ex, const void *specialised, const Start *start) {
  const Stage *stage = specialised;
  return network_fit(ex, stage->problem, stage->rank, start);
}

// Weighted sums over all cells of a graph, both triangles.
typedef struct {
  double weight, y, y2, loss;
} Totals;

static Totals totals_of(const Exec *ex, const Graph *graph) {
  return (Totals){ex->kernels->absolute_sum(graph->N, graph->row_weight),
                  ex->kernels->absolute_sum(graph->N, graph->degree), graph->total};
}

static Totals totals_with_loss(Exec *ex, const Graph *graph, const Fit *best) {
  const Mark mark = exec_mark(ex);
  Totals totals = totals_of(ex, graph);
  const Mat product = mat_new(ex, best->X.rows, best->X.cols);
  table_cross(ex, product, &graph->WY, best->X);
  totals.loss = graph->total - 2 * mat_dot(ex, mat_product(ex, mat_t(best->X), product), best->C);
  graph_fitted_times(ex, graph, best->X, best->C, product);
  totals.loss += mat_dot(ex, mat_product(ex, mat_t(best->X), product), best->C);
  exec_release(ex, mark);
  return totals;
}

// The held blocks are the whole graph less the training one. That counts a pair twice and a cell of
// the diagonal once, so with the diagonal scored singly besides, everything counts twice.
static void add_held_blocks(Exec *ex, const Stage *stage, const Fit *best, double baseline,
                            Scorer *scorer) {
  const Totals all = totals_with_loss(ex, &stage->context->whole, best);
  const Totals training = totals_with_loss(ex, &stage->problem->graph, best);
  const double weight = all.weight - training.weight, y = all.y - training.y,
               y2 = all.y2 - training.y2;
  const double centre = scorer->centre;
  double *sum = scorer->score.all;
  sum[SCORE_WEIGHT] += weight;
  sum[SCORE_SQUARED_ERROR] = sum[SCORE_LOSS] += positive_part(all.loss - training.loss);
  sum[SCORE_NULL_LOSS] += y2 - 2 * baseline * y + baseline * baseline * weight;
  sum[SCORE_Y] += y - centre * weight;
  sum[SCORE_Y2] += y2 - 2 * centre * y + centre * centre * weight;
  for (int s = 0; s < SCORE_COUNT; s++) sum[s] /= 2;
}

static void score(Exec *ex, const void *prepared, const Fit *best, Scorer *scorer) {
  const Stage *stage = prepared;
  const WeightedTable *network = &stage->context->task->network;
  const Graph *graph = &stage->problem->graph;
  const Totals all = totals_of(ex, &stage->context->whole), training = totals_of(ex, graph);
  const double baseline = training.weight > 0 ? training.y / training.weight : 0;
  const bool by_block = graph->blocks.count > 0;
  scorer->centre = all.y / all.weight;
  const Mark mark = exec_mark(ex);
  const Mat X = mat_as_rows(ex, best->X), L = mat_by_row(ex, X.rows, X.cols);
  mat_mul(ex, L, X, best->C);
  for (int k = 0; k < (by_block ? graph->N : stage->split.count); k++) {
    const int i = by_block ? k : stage->split.items[k] % graph->N;
    const int j = by_block ? k : stage->split.items[k] / graph->N;
    if (by_block && !in_held_block(graph->blocks, i, j)) continue;
    score_add(scorer, network_weight(network, i, j), table_at(&network->Y, i, j),
              ex->kernels->dot(X.down, &AT(L, i, 0), &AT(X, j, 0)), baseline);
  }
  exec_release(ex, mark);
  if (by_block) add_held_blocks(ex, stage, best, baseline, scorer);
}

void network_grid_run(Exec *ex, const Grid *grid, const NetworkGrid *task) {
  Context context = {grid, task};
  if (!grid->keep_fits) context.whole = graph_new(ex, &task->network, NULL, 0, (Blocks){0});
  const double factor_bytes = 8.0 * task->network.Y.rows * grid->max_rank;
  const double pairs = sparse_count(task->network.exceptions) + (double)grid->splits[0].count;
  const GridModel model = {&context,
                           .split_bytes =
                               12 * table_entries(&task->network.Y) + 16 * pairs + 8 * factor_bytes,
                           .cell_bytes = factor_bytes,
                           prepare,
                           specialise,
                           fit,
                           score};
  grid_run(ex, grid, &model);
}

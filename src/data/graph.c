#include "data/graph.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>
#include <stdint.h>

double network_weight(const Network *network, int i, int j) {
  const int entry = sparse_find(network->exceptions, imin(i, j), imax(i, j));
  return entry < 0 ? network->base : sparse_value(network->exceptions, entry);
}

typedef struct {
  const Network *network;
  uint8_t *held; // a bit per cell of the upper triangle, or NULL
  Blocks blocks;
} Training;

static bool is_held(const Training *training, int i, int j) {
  const size_t cell = (size_t)imax(i, j) * (size_t)training->network->Y.rows + (size_t)imin(i, j);
  return (training->held && (training->held[cell / 8] >> (cell % 8) & 1U)) ||
         in_held_block(training->blocks, i, j);
}

static double training_weight(const void *context, int i, int j) {
  const Training *training = context;
  return is_held(training, i, j) ? 0 : network_weight(training->network, i, j);
}

static Pairs list_corrections(Exec *ex, const Training *training, const int *cells, int cell_count) {
  const Sparse S = training->network->exceptions;
  const double base = training->network->base;
  const int N = training->network->Y.rows, most = sparse_count(S) + cell_count;
  int *is = exec_alloc(ex, (size_t)most, sizeof(int)), *js = exec_alloc(ex, (size_t)most, sizeof(int));
  double *values = vec_new(ex, most);
  int count = 0;
  for (int j = 0; j < N && S.start; j++) {
    for (int k = S.start[j]; k < S.start[j + 1]; k++) {
      is[count] = S.row[k];
      js[count] = j;
      values[count] = sparse_value(S, k) - base;
      count += !is_held(training, S.row[k], j);
    }
  }
  for (int k = 0; k < cell_count && base > 0; k++, count++) {
    is[count] = cells[k] % N;
    js[count] = cells[k] / N;
    values[count] = -base;
  }
  return (Pairs){count, is, js, values};
}

static int held_partner(Blocks blocks, int group) {
  return (blocks.held - group + blocks.count) % blocks.count;
}

// The row sums of W, and the number of its cells that are positive.
static double sum_weights(Exec *ex, Graph *graph) {
  const int N = graph->N;
  const Blocks blocks = graph->blocks;
  double *sizes = vec_zeros(ex, blocks.count), observed = 0;
  for (int i = 0; i < N && blocks.count > 0; i++) sizes[blocks.group[i]]++;
  graph->row_weight = vec_new(ex, N);
  for (int i = 0; i < N; i++) {
    const double cells = N - (blocks.count > 0 ? sizes[held_partner(blocks, blocks.group[i])] : 0);
    graph->row_weight[i] = graph->base * cells;
    observed += graph->base > 0 ? cells : 0;
  }
  const Pairs pairs = graph->corrections;
  graph->is_mask = true;
  for (int k = 0; k < pairs.count; k++) {
    const bool mirrored = pairs.i[k] != pairs.j[k];
    graph->row_weight[pairs.i[k]] += pairs.value[k];
    graph->row_weight[pairs.j[k]] += mirrored * pairs.value[k];
    observed += (1 + mirrored) * ((graph->base + pairs.value[k] > 0) - (graph->base > 0));
    graph->is_mask &= pairs.value[k] == -graph->base;
  }
  return observed;
}

static void weigh(Exec *ex, Graph *graph, const Training *training, double observed) {
  const Table *Y = &training->network->Y;
  const int N = graph->N;
  graph->WY = table_weighted(ex, Y, training_weight, training);
  graph->scale = vec_new(ex, N);
  const double sum = ex->kernels->absolute_sum(N, graph->row_weight);
  for (int i = 0; i < N; i++) {
    if (graph->row_weight[i] <= 1e-12 * N * graph->base) graph->row_weight[i] = 0;
    graph->scale[i] = sum > 0 ? graph->row_weight[i] / sqrt(sum) : 0;
  }
  if (graph->is_mask && graph->base > 0) {
    graph->total = table_squares(ex, &graph->WY) / graph->base;
    return;
  }
  for (int j = 0; j < N; j++) {
    const Column column = table_column(Y, j);
    for (int k = 0; k < column.count; k++) {
      const double y = column_value(column, k), w = training_weight(training, column_row(column, k), j);
      graph->total += w * y * y;
      graph->plain_squares += (w > 0) * y * y * N * N / observed;
    }
    exec_tick(ex, 50.0 * column.count);
  }
}

Graph graph_new(Exec *ex, const Network *network, const int *cells, int cell_count, Blocks blocks) {
  const int N = network->Y.rows;
  Training training = {network, .blocks = blocks};
  if (cell_count > 0) training.held = exec_zeros(ex, (size_t)N * (size_t)N / 8 + 1, 1);
  for (int k = 0; k < cell_count; k++) training.held[cells[k] / 8] |= (uint8_t)(1U << cells[k] % 8);
  Graph graph = {N, network->Y, .base = network->base, .blocks = blocks,
                 .corrections = list_corrections(ex, &training, cells, cell_count)};
  const double observed = sum_weights(ex, &graph);
  if (graph.base != 1 || graph.corrections.count > 0 || blocks.count > 0) {
    weigh(ex, &graph, &training, observed);
  } else {
    graph.total = table_squares(ex, &graph.WY);
  }
  graph.degree = table_sums(ex, &graph.WY);
  return graph;
}

enum { GROUPED_ROWS = 2048 };

// Sorts a run of nodes by group. `first` receives count + 1 offsets into `order`.
static void sort_by_group(Blocks blocks, int from, int rows, int *first, int *order) {
  for (int g = 0; g <= blocks.count; g++) first[g] = 0;
  for (int i = 0; i < rows; i++) first[blocks.group[from + i]]++;
  for (int g = 1; g <= blocks.count; g++) first[g] += first[g - 1];
  for (int i = rows - 1; i >= 0; i--) order[--first[blocks.group[from + i]]] = from + i;
}

// With `out` absent, adds the Gram matrix of each group's rows of X to its block of `by_group`.
// Otherwise sets the rows of `out` to those of X times their group's block.
static void pass_over_groups(Exec *ex, Blocks blocks, Mat X, Mat by_group, Mat out) {
  const int Q = X.cols;
  int *first = exec_alloc(ex, (size_t)blocks.count + 1, sizeof(int)), order[GROUPED_ROWS];
  const Mat sorted = mat_new(ex, GROUPED_ROWS, Q), moved = mat_new(ex, GROUPED_ROWS, Q);
  for (int from = 0; from < X.rows; from += GROUPED_ROWS) {
    const int rows = imin(GROUPED_ROWS, X.rows - from);
    sort_by_group(blocks, from, rows, first, order);
    for (int q = 0; q < Q; q++)
      for (int i = 0; i < rows; i++) AT(sorted, i, q) = AT(X, order[i], q);
    for (int g = 0; g < blocks.count; g++) {
      const Mat part = mat_rows(sorted, first[g], first[g + 1] - first[g]);
      const Mat block = mat_cols(by_group, g * Q, Q);
      if (out.v) {
        mat_mul(ex, mat_rows(moved, first[g], part.rows), part, block);
      } else {
        mat_mul_add(ex, block, 1, mat_t(part), part);
      }
    }
    for (int q = 0; q < Q && out.v; q++)
      for (int i = 0; i < rows; i++) AT(out, order[i], q) = AT(moved, i, q);
  }
}

// A node of group g sees all nodes but those of one partner group.
static void fitted_outside_blocks(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out) {
  const Blocks blocks = graph->blocks;
  const int Q = X.cols;
  const Mat grams = mat_zeros(ex, Q, Q * blocks.count), maps = mat_zeros(ex, Q, Q * blocks.count);
  const Mat K = mat_zeros(ex, Q, Q);
  pass_over_groups(ex, blocks, X, grams, (Mat){0});
  for (int g = 0; g < blocks.count; g++) mat_add(ex, K, 1, mat_cols(grams, g * Q, Q));
  for (int g = 0; g < blocks.count; g++) {
    const Mat map = mat_cols(maps, g * Q, Q);
    mat_mul_add(ex, map, graph->base, C, K);
    mat_mul_add(ex, map, -graph->base, C, mat_cols(grams, held_partner(blocks, g) * Q, Q));
  }
  pass_over_groups(ex, blocks, X, maps, out);
}

void graph_fitted_times(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out) {
  const Mark mark = exec_mark(ex);
  if (graph->blocks.count > 0) {
    fitted_outside_blocks(ex, graph, X, C, out);
  } else {
    const Mat CK = mat_product(ex, C, mat_product(ex, mat_t(X), X));
    mat_scale(CK, graph->base);
    mat_mul(ex, out, X, CK);
  }
  if (graph->corrections.count > 0) {
    const Mat rows = mat_as_rows(ex, X), L = mat_by_row(ex, X.rows, X.cols);
    mat_mul(ex, L, rows, C);
    pairs_add_product(ex, out, graph->corrections, L, rows);
  }
  exec_release(ex, mark);
}

int *graph_components(Exec *ex, const Graph *graph) {
  int *label = exec_alloc(ex, (size_t)graph->N, sizeof(int));
  int *queue = exec_alloc(ex, (size_t)graph->N, sizeof(int)), found = 0;
  for (int i = 0; i < graph->N; i++) label[i] = -1;
  for (int root = 0, visited = 0; root < graph->N; root++) {
    if (label[root] >= 0) continue;
    label[queue[found++] = root] = root;
    for (; visited < found; visited++) {
      const Column column = table_column(&graph->WY, queue[visited]);
      for (int k = 0; k < column.count; k++)
        if (label[column_row(column, k)] < 0 && column_value(column, k) > 0)
          label[queue[found++] = column_row(column, k)] = root;
    }
  }
  return label;
}

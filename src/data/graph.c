#include "data/graph.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>
#include <string.h>

enum { WATCHED_NODES = 100 };
static const double RANGE_MARGIN = 0.25; // of the range of Y

double network_weight(const Samples *network, int i, int j) {
  return listed_weight(network, imin(i, j), imax(i, j));
}

double training_weight(const void *context, int i, int j) {
  const Samples *network = context;
  if (in_held_block(network->blocks, i, j)) return 0;
  return network_weight(network, i, j) * (column_weight(network, i) * column_weight(network, j));
}

static Sparse list_corrections(Exec *ex, const Samples *network) {
  Sparse S = network->exceptions;
  if (!S.start)
    return (Sparse){network->Y.rows, network->Y.rows,
                    exec_zeros(ex, (size_t)network->Y.rows + 1, sizeof(int))};
  double *value = vec_new(ex, sparse_count(S));
  for (int k = 0; k < sparse_count(S); k++) value[k] = sparse_value(S, k) - network->base;
  S.value = value;
  return S;
}

// Parts the corrections into those on the diagonal and, if there are others, their mirror image.
static void part_corrections(Exec *ex, Graph *graph) {
  const Sparse pairs = graph->corrections;
  int others = sparse_count(pairs);
  graph->loops = vec_zeros(ex, graph->N);
  for (int j = 0; j < graph->N && pairs.row; j++) {
    for (int k = pairs.start[j]; k < pairs.start[j + 1]; k++) {
      if (pairs.row[k] == j) graph->loops[j] = pairs.value[k];
      others -= pairs.row[k] == j;
    }
  }
  if (others > 0) graph->mirrored = sparse_transpose(ex, pairs);
}

// Both triangles hold the diagonal, which is then taken off once.
static void listed_weights_times(Exec *ex, const Graph *graph, Mat X, Mat out) {
  mat_scale_rows(ex, out, graph->loops, X);
  if (!graph->mirrored.start) return;
  const Mat rows = mat_as_rows(ex, X), triangle = mat_new(ex, X.rows, X.cols);
  mat_scale(out, -1);
  sparse_cross(ex, triangle, graph->corrections, rows);
  mat_add(ex, out, 1, triangle);
  sparse_cross(ex, triangle, graph->mirrored, rows);
  mat_add(ex, out, 1, triangle);
}

void graph_weights_times(Exec *ex, const Graph *graph, Mat X, Mat out) {
  const Mark mark = exec_mark(ex);
  const Blocks blocks = graph->blocks;
  const Mat Z = graph->node_weight ? mat_new(ex, X.rows, X.cols) : X;
  if (graph->node_weight) mat_scale_rows(ex, Z, graph->node_weight, X);
  const Mat unseen = blocks.count > 0 ? blocks_sums(ex, blocks, Z) : (Mat){0};
  const double *ones = mat_ones(ex, X.rows).v;
  listed_weights_times(ex, graph, Z, out);
  for (int q = 0; q < X.cols; q++) {
    const double sum = ex->kernels->absolute_sum(X.rows, mat_col(Z, q));
    double *to = mat_col(out, q);
    if (!unseen.v) ex->kernels->axpy(X.rows, graph->base * sum, ones, to);
    for (int i = 0; i < X.rows && unseen.v; i++)
      to[i] += graph->base * (sum - AT(unseen, q, held_partner(blocks, blocks.row_group[i])));
    // What is left where the listed weights cancel all the others is rounding.
    ex->kernels->drop_small(X.rows, 1e-12 * graph->base * sum, to, to);
  }
  if (graph->node_weight) mat_scale_rows(ex, out, graph->node_weight, out);
  exec_release(ex, mark);
}

// As when a graph without loops leaves out its diagonal: then W * Y is Y, and needs no copy.
static bool masks_only_zeros(const Graph *graph, const Samples *training) {
  const Sparse listed = graph->corrections;
  if (graph->node_weight || graph->base != 1 || graph->blocks.count > 0) return false;
  for (int j = 0; j < graph->N; j++)
    for (int k = listed.start[j]; k < listed.start[j + 1]; k++)
      if (table_at(&training->Y, listed.row[k], j) != 0) return false;
  return true;
}

static Range value_range(const Exec *ex, const Table *T) {
  const double *values = T->dense.v ? T->dense.v : T->sparse.value;
  if (table_entries(T) == 0) return (Range){0};
  return values ? ex->kernels->range((ptrdiff_t)table_entries(T), values) : (Range){1, 1};
}

static Weighted unweighted(const Exec *ex, const Table *Y) {
  return (Weighted){*Y, table_squares(ex, Y), value_range(ex, Y).greatest};
}

static double signed_sum(const Table *T) {
  const double *values = T->dense.v ? T->dense.v : T->sparse.value;
  double sum = 0;
  for (ptrdiff_t k = 0; k < (ptrdiff_t)table_entries(T); k++) sum += values[k];
  return sum;
}

static void weigh(Exec *ex, Graph *graph, const Samples *training) {
  const int N = graph->N;
  const double sum = ex->kernels->absolute_sum(N, graph->row_weight);
  const Weighted weighted = masks_only_zeros(graph, training)
                                ? unweighted(ex, &training->Y)
                                : table_weighted(ex, &training->Y, training_weight, training);
  graph->WY = weighted.table;
  graph->total = weighted.squares;
  graph->largest = weighted.largest;
  graph->scale = vec_new(ex, N);
  ex->kernels->shift_scale(N, sum > 0 ? 1 / sqrt(sum) : 0, graph->row_weight, NULL, graph->scale);
}

// The nodes of highest degree, ascending.
static int list_hubs(const Graph *graph, int *hubs) {
  int count = 0, weakest = 0;
  for (int i = 0; i < graph->N; i++) {
    if (count == WATCHED_NODES) {
      if (graph->degree[i] <= graph->degree[hubs[weakest]]) continue;
      memmove(hubs + weakest, hubs + weakest + 1, (size_t)(--count - weakest) * sizeof(int));
    }
    hubs[count++] = i;
    weakest = 0;
    for (int k = 1; k < count; k++)
      weakest = graph->degree[hubs[k]] < graph->degree[hubs[weakest]] ? k : weakest;
  }
  return count;
}

// The masked cells among the hubs, and on the diagonal unless the user has excluded all of that.
static Sparse list_watched(Exec *ex, const Graph *graph, const Samples *training) {
  const int N = graph->N;
  int hubs[WATCHED_NODES], count = 0;
  const int hub_count = list_hubs(graph, hubs);
  int *start = exec_zeros(ex, (size_t)N + 1, sizeof(int));
  int *row = exec_alloc(ex, (size_t)N + (size_t)pair_count(hub_count), sizeof(int));
  bool has_diagonal = false;
  for (int i = 0; i < N && !has_diagonal; i++) has_diagonal = training_weight(training, i, i) > 0;
  for (int j = 0, hub = 0; j < N; start[++j] = count) {
    if (hub < hub_count && hubs[hub] == j) {
      for (int k = 0; k < hub; k++)
        if (training_weight(training, hubs[k], j) == 0) row[count++] = hubs[k];
      hub++;
    }
    if (has_diagonal && training_weight(training, j, j) == 0) row[count++] = j;
  }
  return (Sparse){N, N, start, row};
}

static double lowest_observed(const Samples *network) {
  double least = 0;
  for (int j = 0; j < network->Y.cols; j++) {
    const Column column = table_column(&network->Y, j);
    for (int k = 0; k < column.count; k++)
      if (column_value(column, k) < least && training_weight(network, column_row(column, k), j) > 0)
        least = column_value(column, k);
  }
  return least;
}

Graph graph_new(Exec *ex, const Samples *network) {
  Graph graph = {network->Y.rows,
                 network->Y,
                 .base = network->base,
                 .blocks = network->blocks,
                 .corrections = list_corrections(ex, network),
                 .node_weight = network->column_weights};
  part_corrections(ex, &graph);
  graph.row_weight = vec_new(ex, graph.N);
  graph_weights_times(ex, &graph, mat_ones(ex, graph.N), mat_view(graph.row_weight, graph.N, 1));
  if (graph.node_weight || graph.base != 1 || sparse_count(graph.corrections) > 0 ||
      graph.blocks.count > 0) {
    weigh(ex, &graph, network);
  } else {
    graph.total = table_squares(ex, &graph.WY);
  }
  graph.degree = table_sums(ex, &graph.WY);
  graph.edges = table_nonzeros(&graph.WY);
  const bool is_signed = value_range(ex, &graph.WY).least < 0;
  const double sum =
      is_signed ? signed_sum(&graph.WY) : ex->kernels->absolute_sum(graph.N, graph.degree);
  graph.mean = sum == 0 ? 0 : sum / ex->kernels->absolute_sum(graph.N, graph.row_weight);
  if (is_signed) graph.least = lowest_observed(network);
  if (graph.scale) graph.watched = list_watched(ex, &graph, network);
  return graph;
}

double graph_add_excess(Exec *ex, const Graph *graph, double strength, Mat X, Mat C, Mat out) {
  const Sparse watched = graph->watched;
  const double margin = RANGE_MARGIN * (graph->largest - graph->least);
  const double low = graph->least - margin, high = graph->largest + margin;
  double *scores = vec_zeros(ex, X.cols), penalty = 0;
  for (int j = 0; j < watched.cols; j++) {
    if (watched.start[j] == watched.start[j + 1]) continue;
    mat_fill(mat_view(scores, X.cols, 1), 0);
    for (int q = 0; q < X.cols; q++) ex->kernels->axpy(X.cols, AT(X, j, q), mat_col(C, q), scores);
    for (int k = watched.start[j]; k < watched.start[j + 1]; k++) {
      const int i = watched.row[k];
      double fit = 0;
      for (int q = 0; q < X.cols; q++) fit += AT(X, i, q) * scores[q];
      if (fit >= low && fit <= high) continue;
      const double excess = fit - (fit > high ? high : low),
                   pull = strength * graph->scale[i] * graph->scale[j] * excess;
      penalty += (i == j ? 1 : 2) * pull * excess;
      for (int q = 0; q < X.cols; q++) {
        AT(out, i, q) += pull * AT(X, j, q);
        if (i != j) AT(out, j, q) += pull * AT(X, i, q);
      }
    }
  }
  return penalty;
}

// A node of group g sees all nodes but those of one partner group.
static void fitted_outside_blocks(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out) {
  const Blocks blocks = graph->blocks;
  const int Q = X.cols;
  const Mat grams = blocks_grams(ex, blocks, X, NULL), maps = mat_zeros(ex, Q, Q * blocks.count);
  const Mat K = mat_zeros(ex, Q, Q);
  for (int g = 0; g < blocks.count; g++) mat_add(ex, K, 1, mat_cols(grams, g * Q, Q));
  for (int g = 0; g < blocks.count; g++) {
    const Mat map = mat_cols(maps, g * Q, Q);
    mat_mul_add(ex, map, graph->base, C, K);
    mat_mul_add(ex, map, -graph->base, C, mat_cols(grams, held_partner(blocks, g) * Q, Q));
  }
  blocks_map(ex, blocks, X, maps, out);
}

// Node weights w make it a problem without them in Z = sqrt(w) X.
void graph_fitted_times(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out) {
  const Mark mark = exec_mark(ex);
  double *roots = graph->node_weight ? vec_new(ex, graph->N) : NULL;
  if (roots) {
    memcpy(roots, graph->node_weight, (size_t)graph->N * sizeof(double));
    ex->kernels->root(graph->N, 1, roots);
    const Mat Z = mat_new(ex, X.rows, X.cols);
    mat_scale_rows(ex, Z, roots, X);
    X = Z;
  }
  if (graph->blocks.count > 0) {
    fitted_outside_blocks(ex, graph, X, C, out);
  } else {
    const Mat CK = mat_product(ex, C, mat_product(ex, mat_t(X), X));
    mat_scale(CK, graph->base);
    mat_mul(ex, out, X, CK);
  }
  if (sparse_count(graph->corrections) > 0) {
    const Mat rows = mat_as_rows(ex, X), L = mat_by_row(ex, X.rows, X.cols);
    mat_mul(ex, L, rows, C);
    pairs_add_product(ex, out, graph->corrections, L, rows);
  }
  if (roots) mat_scale_rows(ex, out, roots, out);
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
        if (label[column_row(column, k)] < 0 && column_value(column, k) != 0)
          label[queue[found++] = column_row(column, k)] = root;
    }
  }
  return label;
}

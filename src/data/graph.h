// A symmetric matrix with weights, as the network solvers see it:
//   loss = total - 2 <W * Y, X C X'> + <W * (X C X'), X C X'>.
// No N x N matrix is formed: W is one number, but for listed pairs and held-out blocks.
#ifndef FASTNMFKC_GRAPH_H
#define FASTNMFKC_GRAPH_H

#include "data/weighted_table.h"

// Pair (i, j) is in block fold (group[i] + group[j]) mod count.
typedef struct {
  int count;        // 0 for none
  const int *group; // N
  int held;         // the fold that has weight 0
} Blocks;

typedef struct {
  int N;
  Table WY;
  double total;
  double base;
  Sparse corrections; // the weights less `base`: upper triangle, outside the held blocks
  Blocks blocks;
  double *degree;     // N: the row sums of W * Y
  double *row_weight; // N: the row sums of W
  double *scale;      // N: W[i, j] is roughly scale[i] * scale[j]; NULL if W is all ones
  Sparse watched;     // the cells of weight 0 where a fit is likeliest to run away: upper triangle
  double largest;     // the largest value of Y with positive weight
} Graph;

static inline bool in_held_block(Blocks blocks, int i, int j) {
  return blocks.count > 0 && (blocks.group[i] + blocks.group[j]) % blocks.count == blocks.held;
}

double network_weight(const WeightedTable *network, int i, int j);

// The network less the `cells` (linear indices into the upper triangle) and less the held blocks.
Graph graph_new(Exec *ex, const WeightedTable *network, const int *cells, int cell_count,
                Blocks blocks);

// out = (W * (X C X')) X
void graph_fitted_times(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out);

// Nothing in the loss stops a fit from growing without limit in masked cells. This returns a
// penalty on the watched cells that lie well outside the range of Y, as if they were observed at
// its edge, and adds its term to a result of graph_fitted_times.
double graph_add_excess(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out);

// Each node's connected component, as the number of its first node.
int *graph_components(Exec *ex, const Graph *graph);

#endif

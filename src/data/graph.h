// A symmetric matrix with weights, as the network solvers see it:
//   loss = total - 2 <W * Y, X C X'> + <W * (X C X'), X C X'>.
// No N x N matrix is formed: W is one number, but for listed pairs and held-out blocks.
#ifndef FASTNMFKC_GRAPH_H
#define FASTNMFKC_GRAPH_H

#include "data/table.h"

// The user's data. Cells of weight 0 hold any finite number.
typedef struct {
  Table Y;
  double base;       // the weight of a cell
  Sparse exceptions; // other weights, in the upper triangle
} Network;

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
  Pairs corrections; // the weights less `base`, outside the held blocks
  Blocks blocks;
  double *degree;       // N: the row sums of W * Y
  double *row_weight;   // N: the row sums of W
  double *scale;        // N: W[i, j] is roughly scale[i] * scale[j]; NULL if W is all ones
  double plain_squares; // what the sum of squares of Y might be with no cell masked
  bool is_mask;         // every weight is 0 or `base`
} Graph;

static inline bool in_held_block(Blocks blocks, int i, int j) {
  return blocks.count > 0 && (blocks.group[i] + blocks.group[j]) % blocks.count == blocks.held;
}

double network_weight(const Network *network, int i, int j);

// The network less the `cells` (linear indices into the upper triangle) and less the held blocks.
Graph graph_new(Exec *ex, const Network *network, const int *cells, int cell_count, Blocks blocks);

// out = (W * (X C X')) X
void graph_fitted_times(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out);

// Each node's connected component, as the number of its first node.
int *graph_components(Exec *ex, const Graph *graph);

#endif

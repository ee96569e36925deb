// A symmetric matrix with weights, as the network solvers see it:
//   loss = total - 2 <W * Y, X C X'> + <W * (X C X'), X C X'>.
// No N x N matrix is formed: W is one number, but for listed pairs and held-out blocks, times a
// factor for each of the two nodes.
#ifndef FASTNMFKC_GRAPH_H
#define FASTNMFKC_GRAPH_H

#include "data/samples.h"

typedef struct {
  int N;
  Table WY;
  double total;
  double edges; // the cells of W * Y that are not 0
  double base;
  Sparse corrections; // the weights less `base`: upper triangle, outside the held blocks
  double *loops;      // N: those on the diagonal
  Sparse mirrored;    // their transpose, unless they all lie there
  Blocks blocks;
  const double *node_weight; // N: the samples' column weights, or NULL
  double *degree;            // N: the row sums of |W * Y|
  double *row_weight;        // N: the row sums of W
  double *scale;             // N: W[i, j] is roughly scale[i] * scale[j]; NULL if W is all ones
  Sparse watched; // the cells of weight 0 where a fit is likeliest to run away: upper triangle
  double mean;    // of Y, weighted
  double least;   // the least value of Y with positive weight, or 0 if that is less
  double largest; // the largest value of Y with positive weight
} Graph;

double network_weight(const Samples *network, int i, int j);
// The same for a `context` of Samples, with their node weights and held blocks.
double training_weight(const void *context, int i, int j);

Graph graph_new(Exec *ex, const Samples *network);

// out = W X, for X >= 0
void graph_weights_times(Exec *ex, const Graph *graph, Mat X, Mat out);

// out = (W * (X C X')) X
void graph_fitted_times(Exec *ex, const Graph *graph, Mat X, Mat C, Mat out);

// Nothing in the loss stops a fit from growing without limit in masked cells. This returns a
// penalty on the watched cells that lie well outside the range of Y, as if they were observed at
// its edge, and adds its term to a result of graph_fitted_times.
double graph_add_excess(Exec *ex, const Graph *graph, double strength, Mat X, Mat C, Mat out);

// Each node's connected component, as the number of its first node.
int *graph_components(Exec *ex, const Graph *graph);

#endif

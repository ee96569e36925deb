// A grid over the network models. Scores run over the upper triangle.
#ifndef FASTNMFKC_NETWORK_GRID_H
#define FASTNMFKC_NETWORK_GRID_H

#include "model/network.h"
#include "select/grid.h"

typedef struct {
  WeightedTable network;
  const Settings *settings;
  NetworkType type;
  // With block folds, each node's group from 0 (N x partitions), and a split's one item is its
  // fold. Otherwise NULL, and the items are cells of the upper triangle.
  const int *groups;
} NetworkGrid;

void network_grid_run(Exec *ex, const Grid *grid, const NetworkGrid *task);

#endif

// The network models: a symmetric Y ~ X C X' with X >= 0.
#ifndef FASTNMFKC_NETWORK_H
#define FASTNMFKC_NETWORK_H

#include "data/graph.h"
#include "model/fit.h"
#include "model/settings.h"

// In the order of `network_types` in R/net.R.
typedef enum {
  NETWORK_TRI,    // C >= 0
  NETWORK_BI,     // C = I
  NETWORK_SIGNED, // any symmetric C
} NetworkType;

// What the fits to one graph share, whatever their rank and start.
typedef struct {
  Graph graph;
  const Settings *settings;
  NetworkType type;
  Mat plain;       // leading eigenvectors of W * Y, under "als"
  Mat regularised; // the same with the degrees evened out; absent if they are about even
} NetworkProblem;

const NetworkProblem *network_problem(Exec *ex, Graph graph, const Settings *settings,
                                      NetworkType type, int max_rank);

Fit network_fit(Exec *ex, const NetworkProblem *problem, int rank, const Start *start);

#endif

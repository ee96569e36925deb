// Which starts "als" runs on a network. The loss of a graph with uneven degrees has many local
// minima, so beyond the spectral starts it tries as many as the search can afford.
#include "blocks/links.h"
#include "blocks/starts.h"
#include "engine/search.h"
#include "families/network.h"
#include "linalg/kernels.h"
#include "linalg/noise.h"
#include "linalg/subspace.h"

#include <math.h>

enum { SPECTRAL_STARTS = 3, MOST_FURTHER_STARTS = 24 };

// diag(scale) (W * Y) diag(scale) + shift * I
typedef struct {
  const Graph *graph;
  const double *scale; // NULL for ones
  double shift;
} Adjacency;

static void scale_rows(const Exec *ex, const double *scale, Mat from, Mat to) {
  for (int i = 0; i < from.rows; i++)
    ex->kernels->shift_scale(from.cols, scale[i], &AT(from, i, 0), NULL, &AT(to, i, 0));
}

static void apply_adjacency(Exec *ex, const void *context, Mat V, Mat out) {
  const Adjacency *adjacency = context;
  const Mark mark = exec_mark(ex);
  const Mat scaled = adjacency->scale ? mat_by_row(ex, V.rows, V.cols) : V;
  if (adjacency->scale) scale_rows(ex, adjacency->scale, V, scaled);
  table_cross_roughly(ex, out, &adjacency->graph->WY, scaled);
  if (adjacency->scale) scale_rows(ex, adjacency->scale, out, out);
  if (adjacency->shift > 0) mat_add(ex, mat_t(out), adjacency->shift, mat_t(V));
  exec_release(ex, mark);
}

// A few steps of the power method, from the vector of ones.
static double spectral_radius(Exec *ex, const Adjacency *adjacency) {
  const Mat v = mat_by_row(ex, adjacency->graph->N, 1), image = mat_by_row(ex, v.rows, 1);
  mat_fill(image, 1);
  double length = sqrt(v.rows);
  for (int step = 0; step < 4 && length > 0; step++) {
    for (int i = 0; i < v.rows; i++) AT(v, i, 0) = AT(image, i, 0) / length;
    apply_adjacency(ex, adjacency, v, image);
    length = sqrt(mat_dot(ex, mat_t(image), mat_t(image)));
  }
  return length;
}

static Mat leading_vectors(Exec *ex, const Graph *graph, Signs signs, const double *scale,
                           int count) {
  Adjacency adjacency = {graph, scale, 0};
  // X X' has no use for negative eigenvalues; the shift puts the positive ones first.
  if (signs == SIGNS_IDENTITY) adjacency.shift = spectral_radius(ex, &adjacency) / 2;
  // A community's vector takes about log N products to rise out of a random block.
  const int N = graph->N, least = (int)((1 + (adjacency.shift > 0)) * log(N));
  return subspace_leading(ex, &(Operator){N, apply_adjacency, &adjacency, least, 0.02}, count);
}

void network_find_spectra(Exec *ex, Network *network, const Settings *settings, int max_rank) {
  const Graph *graph = &network->graph;
  const int N = graph->N;
  const double mean = ex->kernels->absolute_sum(N, graph->degree) / N;
  const bool has_hubs = ex->kernels->dot(N, graph->degree, graph->degree) / N > 1.15 * mean * mean;
  if (!has_hubs || is_plain_loss(settings))
    network->plain = leading_vectors(ex, graph, settings->signs, NULL, max_rank);
  if (!has_hubs) return;
  // Qin and Rohe (2013): hubs otherwise draw the leading vectors to themselves.
  double *scale = vec_new(ex, N);
  for (int i = 0; i < N; i++) scale[i] = 1 / sqrt(graph->degree[i] + mean);
  const Mat U = network->regularised = leading_vectors(ex, graph, settings->signs, scale, max_rank);
  if (!is_plain_loss(settings)) return;
  for (int i = 0; i < N; i++) scale[i] = sqrt((graph->degree[i] + mean) / mean);
  mat_scale_rows(ex, U, scale, U);
}

typedef struct {
  const Network *network;
  const Settings *settings;
} Runs;

static Fit run(Exec *ex, const void *context, const Start *start) {
  const Runs *runs = context;
  const Graph *graph = &runs->network->graph;
  if (runs->settings->restriction != RESTRICT_FIXED) {
    fill_empty_columns(ex, start->X, (Mat){0});
    for (int i = 0; i < graph->N; i++)
      if (graph->degree[i] == 0) mat_fill(mat_rows(start->X, i, 1), 0);
    fill_empty_columns(ex, start->X, (Mat){0});
  }
  if (runs->settings->loss == LOSS_DIVERGENCE)
    return poisson_run(ex, runs->network, runs->settings, start->X, start->C);
  return network_run(ex, graph, runs->settings, start->X, start->C);
}

// Adds to x a node, picked with a chance that grows with its degree, and its neighbours.
static void seed_neighbourhood(const Exec *ex, const Graph *graph, uint64_t draw, double *x) {
  double left = noise_at(draw) * ex->kernels->absolute_sum(graph->N, graph->degree);
  int node = 0;
  while (node < graph->N - 1 && (left -= graph->degree[node]) > 0) node++;
  const Column column = table_column(&graph->WY, node);
  double largest = 0;
  for (int k = 0; k < column.count; k++) {
    x[column_row(column, k)] += positive_part(column_value(column, k));
    largest = fmax(largest, column_value(column, k));
  }
  x[node] += largest;
}

// The component that adds least to the fit, and its share of the summed contributions.
static int weakest_component(Exec *ex, const Fit *fit, double *share) {
  double *lengths = vec_new(ex, fit->X.cols), least = INFINITY, sum = 0;
  int weakest = 0;
  for (int q = 0; q < fit->X.cols; q++)
    lengths[q] = mat_dot(ex, mat_cols(fit->X, q, 1), mat_cols(fit->X, q, 1));
  for (int q = 0; q < fit->X.cols; q++) {
    double size = 0;
    for (int j = 0; j < fit->X.cols; j++)
      size += pow(AT(fit->C, q, j), 2) * lengths[q] * lengths[j];
    sum += size;
    weakest = size < least ? q : weakest;
    least = fmin(least, size);
  }
  *share = least / sum;
  return weakest;
}

// Further starts take turns: the best fit with its weakest component replaced, and neighbourhoods
// alone. A dead component is replaced whatever that costs.
static Proposal propose_further(Exec *ex, const Graph *graph, Progress progress, int k, Mat X) {
  double share;
  const int weakest = weakest_component(ex, progress.best, &share);
  const bool is_cheap =
      progress.affordable && k < MOST_FURTHER_STARTS && progress.fruitless < X.cols;
  const bool revives = share < 1e-10 && (k == 0 || progress.fruitless == 0);
  if (!is_cheap && !revives) return PROPOSE_DONE;
  mat_copy(X, progress.best->X);
  for (int q = 0; q < X.cols; q++) {
    if (q != weakest && (!is_cheap || k % 2 == 0)) continue;
    mat_fill(mat_cols(X, q, 1), 0);
    seed_neighbourhood(ex, graph, (uint64_t)k * (uint64_t)X.cols + (uint64_t)q, mat_col(X, q));
  }
  return PROPOSED;
}

static Proposal propose(Exec *ex, const void *context, Progress progress, Start *start) {
  const Runs *runs = context;
  const Network *network = runs->network;
  int turn = progress.turn;
  if (runs->settings->signs == SIGNS_ANY && runs->settings->restriction != RESTRICT_FIXED) {
    if (turn-- == 0) {
      // Continuing from the best fit with C >= 0 makes sure of doing no worse than it.
      Settings restricted = *runs->settings;
      restricted.signs = SIGNS_NONNEGATIVE;
      const Fit found = network_search(ex, network, &restricted, start->X.cols, &(Start){0});
      *start = (Start){found.X, found.C};
      return PROPOSED;
    }
    if (!progress.affordable) return PROPOSE_DONE;
  }
  if (turn >= SPECTRAL_STARTS)
    return propose_further(ex, &network->graph, progress, turn - SPECTRAL_STARTS, start->X);
  if ((turn == 0 && !network->regularised.v) || (turn == 1 && !network->plain.v) ||
      (turn == 2 && !progress.affordable))
    return PROPOSE_SKIPPED;
  if (turn < 2) orthogonal_start(ex, turn == 0 ? network->regularised : network->plain, start->X);
  if (turn == 2)
    spectral_start(ex, network->plain.v ? network->plain : network->regularised, START_ROTATED,
                   NULL, start->X);
  return PROPOSED;
}

// In a connected component that no basis serves, X only decays towards 0, and what is left of it
// would give the nodes arbitrary groups.
static void clear_unserved_components(Exec *ex, const Graph *graph, Mat X) {
  double *mass = vec_zeros(ex, X.rows);
  for (int q = 0; q < X.cols; q++) {
    const double size = mat_dot(ex, mat_cols(X, q, 1), mat_cols(X, q, 1));
    for (int i = 0; i < X.rows && size > 0; i++) mass[i] += AT(X, i, q) * AT(X, i, q) / size;
  }
  bool faint = false;
  for (int i = 0; i < X.rows; i++) faint |= mass[i] > 0 && mass[i] < 1e-3 * X.cols / X.rows;
  if (!faint) return;
  const int *component = graph_components(ex, graph);
  for (int i = 0; i < X.rows; i++)
    if (component[i] != i) mass[component[i]] += mass[i];
  for (int i = 0; i < X.rows; i++)
    if (mass[component[i]] < 1e-4) mat_fill(mat_rows(X, i, 1), 0);
}

Fit network_search(Exec *ex, const Network *network, const Settings *settings, int rank,
                   const Start *start) {
  const Graph *graph = &network->graph;
  // Gathering a row costs as much as several multiply-adds, and a step of EM gathers it twice.
  const double gathers =
      (1 + (settings->loss == LOSS_DIVERGENCE)) * graph->edges + sparse_count(graph->corrections);
  const double per_column = 8 * (gathers + (double)graph->N * rank);
  const Search search = {&(Runs){network, settings},
                         propose,
                         run,
                         settings,
                         graph->N,
                         rank,
                         network->total,
                         0,
                         .step_work = per_column * fmax(rank, 4)};
  const Fit best = search_starts(ex, &search, start);
  if (settings->restriction != RESTRICT_FIXED) {
    if (settings->loss == LOSS_SQUARED) clear_unserved_components(ex, graph, best.X);
    links_normalise(ex, settings->restriction, best.X, best.C);
  }
  return best;
}

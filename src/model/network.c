// Which starts "als" runs. The loss of a graph with uneven degrees has many local minima, so it
// tries as many as the graph's size makes cheap.
#include "model/network.h"

#include "linalg/noise.h"
#include "linalg/subspace.h"
#include "model/als.h"
#include "model/network_als.h"
#include "model/network_mu.h"
#include "model/penalty.h"
#include "model/spectral_start.h"

#include <math.h>

// The multiply-adds that one step of all the further starts together may cost.
static const double CHEAP_WORK = 5e5, CHEAP_WORK_UNEVEN = 4e6;
enum { MOST_FURTHER_STARTS = 24, SPARE_STARTS = 2 };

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
  table_cross(ex, out, &adjacency->graph->WY, scaled);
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

static Mat leading_vectors(Exec *ex, const NetworkProblem *problem, const double *scale,
                           int count) {
  Adjacency adjacency = {&problem->graph, scale, 0};
  // X X' has no use for negative eigenvalues; the shift puts the positive ones first.
  if (problem->type == NETWORK_BI) adjacency.shift = spectral_radius(ex, &adjacency) / 2;
  // A community's vector takes about log N products to rise out of a random block.
  const int N = problem->graph.N, least = (int)((1 + (adjacency.shift > 0)) * log(N));
  return subspace_leading(ex, &(Operator){N, apply_adjacency, &adjacency, least, 0.02}, count);
}

const NetworkProblem *network_problem(Exec *ex, Graph graph, const Settings *settings,
                                      NetworkType type, int max_rank) {
  NetworkProblem *problem = exec_alloc(ex, 1, sizeof(NetworkProblem));
  *problem = (NetworkProblem){graph, settings, type};
  if (settings->solver == SOLVER_MU) return problem;
  problem->plain = leading_vectors(ex, problem, NULL, max_rank);
  const int N = graph.N;
  const double mean = ex->kernels->absolute_sum(N, graph.degree) / N;
  if (!(ex->kernels->dot(N, graph.degree, graph.degree) / N > 1.15 * mean * mean)) return problem;
  // Qin and Rohe (2013): hubs otherwise draw the leading vectors to themselves.
  double *scale = vec_new(ex, N);
  for (int i = 0; i < N; i++) scale[i] = 1 / sqrt(graph.degree[i] + mean);
  const Mat U = problem->regularised = leading_vectors(ex, problem, scale, max_rank);
  for (int i = 0; i < N; i++) scale[i] = sqrt((graph.degree[i] + mean) / mean);
  mat_scale_rows(ex, U, scale, U);
  return problem;
}

// Runs from X, which it changes, and keeps the result in `best` if it is clearly better.
static void try_start(Exec *ex, const NetworkProblem *problem, Mat X, Mat C, Fit *best) {
  if (problem->settings->restriction != RESTRICT_FIXED) {
    fill_empty_columns(ex, X, (Mat){0});
    for (int i = 0; i < X.rows; i++)
      if (problem->graph.degree[i] == 0) mat_fill(mat_rows(X, i, 1), 0);
    fill_empty_columns(ex, X, (Mat){0});
  }
  const Mark mark = exec_mark(ex);
  const Fit fit = network_als(ex, problem, X, C);
  if (best->X.v && !clearly_lower(fit.objective, best->objective, problem->graph.total)) {
    exec_release(ex, mark);
  } else {
    *best = fit;
  }
}

// Adds to x a node, picked with a chance that grows with its degree, and its neighbours.
static void seed_neighbourhood(const Exec *ex, const Graph *graph, uint64_t draw, double *x) {
  double left = noise_at(draw) * ex->kernels->absolute_sum(graph->N, graph->degree);
  int node = 0;
  while (node < graph->N - 1 && (left -= graph->degree[node]) > 0) node++;
  const Column column = table_column(&graph->WY, node);
  double largest = 0;
  for (int k = 0; k < column.count; k++) {
    x[column_row(column, k)] += column_value(column, k);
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

static int cheap_starts(const NetworkProblem *problem, int rank) {
  const Graph *graph = &problem->graph;
  const double budget = problem->regularised.v ? CHEAP_WORK_UNEVEN : CHEAP_WORK;
  const double work =
      table_entries(&graph->WY) + 4.0 * sparse_count(graph->corrections) + 8.0 * graph->N * rank;
  return (int)fmin(MOST_FURTHER_STARTS, budget / (work * fmax(rank, 4)));
}

// Further starts take turns: the best fit with its weakest component replaced, and neighbourhoods
// alone. A dead component is replaced even where starts are not cheap.
static void try_further_starts(Exec *ex, const NetworkProblem *problem, Mat X, Fit *best) {
  const int cheap = cheap_starts(problem, X.cols);
  for (int k = 0, fruitless = 0; k < cheap + X.cols && fruitless < X.cols + SPARE_STARTS; k++) {
    double share;
    const int weakest = weakest_component(ex, best, &share);
    const double before = best->objective;
    if (!best->trace.converged || before <= 1e-12 * problem->graph.total) return;
    if (k >= cheap && !(share < 1e-10)) return;
    mat_copy(X, best->X);
    for (int q = 0; q < X.cols; q++) {
      if (q != weakest && (k >= cheap || k % 2 == 0)) continue;
      mat_fill(mat_cols(X, q, 1), 0);
      seed_neighbourhood(ex, &problem->graph, (uint64_t)k * (uint64_t)X.cols + (uint64_t)q,
                         mat_col(X, q));
    }
    try_start(ex, problem, X, (Mat){0}, best);
    fruitless = best->objective < before * (1 - 1e-4) ? 0 : fruitless + 1;
    if (k >= cheap && fruitless > 0) return;
  }
}

static void try_spectral_starts(Exec *ex, const NetworkProblem *problem, Mat X, Fit *best) {
  const Mat spectra[] = {problem->regularised, problem->plain};
  for (int k = 0; k < 2; k++) {
    if (!spectra[k].v || (best->X.v && !best->trace.converged)) continue;
    orthogonal_start(ex, spectra[k], X);
    try_start(ex, problem, X, (Mat){0}, best);
    if (problem->settings->restriction == RESTRICT_FIXED) return;
  }
  if (best->X.v && best->trace.converged && cheap_starts(problem, X.cols) > 0) {
    spectral_start(ex, problem->plain, START_ROTATED, NULL, X);
    try_start(ex, problem, X, (Mat){0}, best);
  }
}

static void search(Exec *ex, const NetworkProblem *problem, Mat X, Fit *best) {
  const bool fixed = problem->settings->restriction == RESTRICT_FIXED;
  if (problem->type == NETWORK_SIGNED && !fixed) {
    // Continuing from the best fit with C >= 0 makes sure of doing no worse than it.
    NetworkProblem restricted = *problem;
    Fit tri = {0};
    restricted.type = NETWORK_TRI;
    search(ex, &restricted, X, &tri);
    try_start(ex, problem, tri.X, tri.C, best);
    if (cheap_starts(problem, X.cols) == 0) return;
  }
  try_spectral_starts(ex, problem, X, best);
  if (!fixed) try_further_starts(ex, problem, X, best);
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

static Fit alternating_fit(Exec *ex, const NetworkProblem *problem, int rank, const Start *start) {
  const bool fixed = problem->settings->restriction == RESTRICT_FIXED;
  const Mat X = mat_new(ex, problem->graph.N, rank);
  Fit best = {0};
  if (start->X.v) {
    mat_copy(X, start->X);
    try_start(ex, problem, X, start->C, &best);
  }
  if (!best.X.v || (best.trace.converged && !start->alone && !fixed)) search(ex, problem, X, &best);
  if (!fixed) {
    clear_unserved_components(ex, &problem->graph, best.X);
    network_normalise(ex, problem, best.X, best.C);
  }
  return best;
}

Fit network_fit(Exec *ex, const NetworkProblem *problem, int rank, const Start *start) {
  Fit fit = problem->settings->solver == SOLVER_MU ? network_mu(ex, problem, start)
                                                   : alternating_fit(ex, problem, rank, start);
  fit.bound = fit.gap = NAN;
  return fit;
}

// The Poisson model of a network, by EM (Ball, Karrer and Newman 2011). With F = X C X', and n
// observed nodes over which each column of X sums to 1, the objective is
//   sum(W * (Y log(Y / F) - Y + F)) - 2 a sum(log(n X)).
// The second term gives every node `a` further edges in each group, so no pair has a rate of 0.
// With G = (W * Y / F) X, a step costs one pass over the edges:
//   X <- (X * G C + a) / (W X C + a n),   C <- C * X'G / X'W X, the divisor for the new X.
// Without links C is diagonal, and X takes it up at the end.
#include "blocks/basis.h"
#include "blocks/links.h"
#include "engine/alternation.h"
#include "families/network.h"
#include "linalg/product.h"

#include <math.h>

enum { ENTRIES_PER_TASK = 8192 };
static const double PRIOR_EDGES = 0.25; // per node, over all groups
static const double START_BLUR = 0.02;  // the share of a start's memberships that is spread evenly
static const double TINY = 1e-300;
static const double ROUNDING = 1e-7; // of single precision

typedef struct {
  Mat X, C;
  Mat G;
  Mat counts; // C * X'G: the edges between each two groups
  Mat WX;
  double loss, objective;
} Point;

typedef struct {
  const Network *network;
  const Settings *settings;
  double a, nodes;
  bool has_links; // now.C is the user's start
  Point now, next;
} Poisson;

typedef struct {
  Sparse WY;
  Rows rows; // of X
  Mat X, C;  // the latter times the rows' unit
  Mat G;
  int width; // columns in one task
  Mat sums;  // for each task, a column of X'G and then the sum of y log(fit)
} EdgePass;

static void pass_over_edges(Exec *ex, void *context, int part) {
  const EdgePass *job = context;
  const int first = part * job->width, count = imin(job->width, job->WY.cols - first);
  const int Q = job->X.cols;
  const Sparse S = sparse_columns(ex, job->WY, first, count);
  const Mat X = mat_rows(job->X, first, count), G = mat_rows(job->G, first, count);
  const SampledRatios pass = {S, job->rows, mat_by_row(ex, count, Q), mat_by_row(ex, count, Q),
                              vec_new(ex, sparse_count(S))};
  mat_copy(pass.L, mat_product(ex, X, job->C));
  ex->kernels->rows->sampled_ratios(&pass);
  mat_copy(G, pass.out);
  mat_scale(G, job->rows.unit);
  double *sums = mat_col(job->sums, part);
  mat_mul(ex, mat_view(sums, Q, Q), mat_t(X), G);
  sums[job->sums.rows - 1] = ex->kernels->log_dot(
      sparse_count(S), S.value ? S.value : mat_ones(ex, sparse_count(S)).v, pass.fits, TINY);
  exec_tick(ex, 16.0 * Q * (sparse_count(S) + count));
}

// Completes a point whose X, C and WX are set; `exposure` is X'W X. The prior keeps X within the
// range of single precision.
static void evaluate(Exec *ex, const Poisson *em, Point *p, Mat exposure) {
  const Graph *graph = &em->network->graph;
  const Sparse WY = graph->WY.sparse;
  const int Q = p->X.cols;
  const int width = imax(Q, (int)(ENTRIES_PER_TASK / (1 + graph->edges / graph->N)));
  const int parts = ceil_div(graph->N, width);
  const bool may_round = em->a > 0 && em->settings->epsilon > ROUNDING;
  EdgePass job = {WY,
                  may_round ? rows_roughly(ex, WY, p->X) : rows_exactly(ex, p->X),
                  p->X,
                  mat_clone(ex, p->C),
                  p->G,
                  width,
                  mat_new(ex, Q * Q + 1, parts)};
  mat_scale(job.C, job.rows.unit);
  exec_for(ex, parts, pass_over_edges, &job);
  const Mat sums = mat_product(ex, job.sums, mat_ones(ex, parts));
  mat_copy(p->counts, mat_view(sums.v, Q, Q));
  ex->kernels->multiply((ptrdiff_t)mat_size(p->C), p->C.v, p->counts.v, p->counts.v);
  mat_mirror(p->counts);
  const double loss = em->network->saturated + mat_dot(ex, exposure, p->C) - sums.v[sums.rows - 1];
  p->objective = p->loss = loss < 0 ? 0 : loss;
  for (int q = 0; q < p->X.cols && em->a > 0; q++)
    p->objective -= 2 * em->a *
                    (ex->kernels->log_dot(graph->N, em->network->observed, mat_col(p->X, q), TINY) +
                     em->nodes * log(em->nodes));
}

static Mat expose(Exec *ex, const Poisson *em, Point *p) {
  graph_weights_times(ex, &em->network->graph, p->X, p->WX);
  const Mat exposure = mat_product(ex, mat_t(p->X), p->WX);
  mat_mirror(exposure);
  return exposure;
}

static bool has_fixed_links(const Poisson *em) {
  return em->settings->signs == SIGNS_IDENTITY && em->settings->restriction == RESTRICT_FIXED;
}

// Moves C a `share` of the way to the rates that give these counts.
static void match_counts(const Poisson *em, Mat counts, Mat exposure, double share, Mat C) {
  for (size_t k = 0; k < mat_size(C) && !has_fixed_links(em); k++) {
    const double rate = counts.v[k] > 1e-100 * em->network->graph.largest && exposure.v[k] > 0
                            ? counts.v[k] / exposure.v[k]
                            : 0;
    C.v[k] += share * (rate - C.v[k]);
  }
}

static void sweep(Exec *ex, void *state, const Iterate *at, Mat X) {
  enum { ROWS_AT_ONCE = 1024 };
  const Poisson *em = state;
  const Point *p = &em->now;
  const double share = 1 / (1 + at->damping), a = em->a;
  const Mat totals = mat_product(ex, p->counts, mat_ones(ex, X.cols));
  for (int first = 0; first < X.rows; first += ROWS_AT_ONCE) {
    const Mark mark = exec_mark(ex);
    const int n = imin(ROWS_AT_ONCE, X.rows - first);
    const Mat above = mat_product(ex, mat_rows(p->G, first, n), p->C);
    const Mat below = mat_product(ex, mat_rows(p->WX, first, n), p->C);
    for (int q = 0; q < X.cols; q++) {
      if (!(totals.v[q] + a > 0)) continue;
      double *x = mat_col(X, q) + first, *edges = mat_col(above, q), *next = mat_col(below, q);
      ex->kernels->multiply(n, x, edges, edges);
      ex->kernels->axpy(n, a, em->network->observed + first, edges);
      ex->kernels->divide(n, edges, a * em->nodes + TINY, next);
      ex->kernels->shift_scale(n, 1 - share, x, NULL, x);
      ex->kernels->axpy(n, share, next, x);
      ex->kernels->drop_small(n, 1e-100, x, x);
    }
    exec_release(ex, mark);
  }
}

static double move(Exec *ex, void *state, const Iterate *at, Mat X) {
  Poisson *em = state;
  Point *next = &em->next;
  restrict_basis(ex, em->settings->restriction, next->X = X);
  const Mat exposure = expose(ex, em, next);
  mat_copy(next->C, em->now.C);
  match_counts(em, em->now.counts, exposure, 1 / (1 + at->damping), next->C);
  evaluate(ex, em, next, exposure);
  const Point reached = *next;
  if (reached.objective <= at->objective) {
    em->next = em->now;
    em->now = reached;
  }
  return reached.objective;
}

// Each node's shares of the columns of X, each of length 1, blurred.
static Mat start_shares(Exec *ex, Mat X) {
  const Mat shares = mat_clone(ex, X);
  restrict_basis(ex, RESTRICT_COLUMN_NORMS, shares);
  const Mat sums = mat_product(ex, shares, mat_ones(ex, X.cols));
  for (int q = 0; q < X.cols; q++)
    for (int i = 0; i < X.rows; i++)
      AT(shares, i, q) = sums.v[i] > 0
                             ? (1 - START_BLUR) * AT(shares, i, q) / sums.v[i] + START_BLUR / X.cols
                             : 1.0 / X.cols;
  return shares;
}

// Divides each node's edges among the groups as the start does, and takes the model for that.
static double begin(Exec *ex, void *state, const Iterate *at) {
  Poisson *em = state;
  const Graph *graph = &em->network->graph;
  Point *p = &em->now;
  p->X = at->X;
  const Mat shares = start_shares(ex, p->X), counts = mat_zeros(ex, p->X.cols, p->X.cols);
  if (em->settings->restriction != RESTRICT_FIXED) {
    mat_scale_rows(ex, p->X, graph->degree, shares);
    for (int q = 0; q < p->X.cols; q++)
      ex->kernels->axpy(graph->N, em->a, em->network->observed, mat_col(p->X, q));
    restrict_basis(ex, em->settings->restriction, p->X);
  }
  if (em->settings->signs == SIGNS_IDENTITY) {
    for (int q = 0; q < p->X.cols; q++)
      AT(counts, q, q) = ex->kernels->dot(graph->N, graph->degree, mat_col(shares, q));
  } else if (!em->has_links) {
    table_cross_roughly(ex, p->G, &graph->WY, shares);
    mat_mul(ex, counts, mat_t(shares), p->G);
    mat_mirror(counts);
  }
  const Mat exposure = expose(ex, em, p);
  if (has_fixed_links(em)) mat_copy(p->C, mat_identity(ex, p->X.cols));
  if (!em->has_links) match_counts(em, counts, exposure, 1, p->C);
  evaluate(ex, em, p, exposure);
  return p->objective;
}

static Point point_new(Exec *ex, int N, int Q) {
  return (Point){.C = mat_zeros(ex, Q, Q), mat_new(ex, N, Q), mat_new(ex, Q, Q), mat_new(ex, N, Q)};
}

void poisson_prepare(Exec *ex, Network *network, const Samples *training) {
  const Graph *graph = &network->graph;
  double *observed = vec_new(ex, graph->N), logs = 0;
  for (int i = 0; i < graph->N; i++) observed[i] = graph->row_weight[i] > 0;
  for (int j = 0; j < graph->N && training->Y.sparse.value; j++) {
    const Column column = table_column(&graph->WY, j);
    for (int k = 0; k < column.count; k++)
      if (column_value(column, k) > 0)
        logs += column_value(column, k) * log(table_at(&training->Y, column_row(column, k), j));
  }
  const double sum = ex->kernels->absolute_sum(graph->N, graph->degree);
  const double weight = ex->kernels->absolute_sum(graph->N, graph->row_weight);
  network->observed = observed;
  network->saturated = logs - sum;
  // Twice the loss of a constant and more, so that gains are measured against the objective.
  network->total = sum > 0 ? 2 * (logs - sum * log(sum / weight) + sum) : 0;
}

Fit poisson_run(Exec *ex, const Network *network, const Settings *settings, Mat X, Mat C) {
  const Graph *graph = &network->graph;
  const int N = graph->N, Q = X.cols;
  const Mat basis = mat_clone(ex, X), links = mat_new(ex, Q, Q);
  const Mark scratch = exec_mark(ex);
  const bool is_fixed = settings->restriction == RESTRICT_FIXED;
  const double prior = is_fixed ? 0 : settings->prior == AUTOMATIC ? PRIOR_EDGES : settings->prior;
  const double edge = ex->kernels->absolute_sum(N, graph->degree) / fmax(graph->edges, 1);
  Settings normalised = *settings;
  if (!is_fixed) normalised.restriction = RESTRICT_COLUMN_SUMS;
  Poisson em = {network,
                &normalised,
                prior * edge / Q,
                ex->kernels->absolute_sum(N, network->observed),
                C.v != NULL,
                point_new(ex, N, Q),
                point_new(ex, N, Q)};
  if (C.v) mat_copy(em.now.C, C);
  const Steps steps = {&em,  begin,       sweep,          move,
                       NULL, &normalised, network->total, .kept_share = KEPT_SHARE};
  Fit fit = alternate(ex, &steps, basis);
  mat_copy(fit.C = links, em.now.C);
  for (int q = 0; q < Q && settings->signs == SIGNS_IDENTITY; q++) {
    mat_scale(mat_cols(basis, q, 1), sqrt(AT(links, q, q)));
    AT(links, q, q) = 1;
  }
  fit.loss = em.now.loss;
  fit_add(&fit, (Part){"prior", .number = prior});
  fit.trace.objective = exec_release_but(ex, scratch, fit.trace.objective,
                                         (size_t)fit.trace.iterations * sizeof(double));
  return fit;
}

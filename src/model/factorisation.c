// "als" for plain NMF. A pass over Y costs far more than the rest of a step, so the starts are run
// on Y's projection on its leading singular vectors, and only the best goes on to Y itself.
#include "model/factorisation.h"

#include "linalg/noise.h"
#include "model/als.h"
#include "model/nonnegative.h"
#include "model/penalty.h"
#include "model/spectral_start.h"
#include "model/table_mu.h"

#include <math.h>

// The multiply-adds that one step of all further starts together may cost.
static const double CHEAP_WORK = 2e5;
// With more than this share of the cells masked, the start is grown (see grown_start).
static const double GROWN_SHARE = 0.01;
enum { START_COUNT = 6 };

const Factorisation *factorisation_new(Exec *ex, WeightedTable data, Mat A,
                                       const Settings *settings, int max_rank) {
  Factorisation *problem = exec_alloc(ex, 1, sizeof(Factorisation));
  *problem = (Factorisation){data, sides_new(ex, &data), A, settings};
  if (settings->solver == SOLVER_MU) return problem;
  if (A.v && settings->loss == LOSS_SQUARED) {
    problem->regression = regression_of_sides(ex, &problem->sides, A, settings, max_rank);
  } else if (max_rank > 0) {
    if (masks_cells(&data)) {
      problem->masked = masked_cells_new(ex, &data, &problem->sides);
      problem->scaled = masked_cells_scaled(ex, &data, &problem->sides, &problem->masked);
    }
    const int masked = sparse_count(problem->masked.cells);
    problem->grows = masked > GROWN_SHARE * data.Y.rows * data.Y.cols;
    // The spectral starts would fit the zeros in masked cells, so they see the rows' means there.
    const Sides filled = masked > 0
                             ? masked_cells_tethered(ex, &problem->masked, &problem->sides, 1)
                             : problem->sides;
    problem->U = sides_leading_vectors(ex, &filled, max_rank + 2);
    problem->compressed = sides_compressed(ex, &filled, problem->U);
  }
  return problem;
}

static AlsFit run(Exec *ex, const Sides *sides, const Settings *settings, Mat X, Mat V, Mat open) {
  const Loss loss = loss_of_sides(sides, (Mat){0}, NULL);
  X = mat_clone(ex, X);
  if (settings->restriction != RESTRICT_FIXED) prepare_start(ex, X, open);
  return als_fit(ex, (CoefficientProblem){.loss = &loss, .settings = settings}, X, V, open, -1);
}

static void make_start(Exec *ex, const Factorisation *problem, int kind, const int *anchors,
                       Mat X) {
  if (kind == 1) {
    orthogonal_start(ex, problem->U, X);
  } else if (kind > 2 ||
             !spectral_start(ex, problem->U, kind == 0 ? START_ROTATED : START_PARTS, anchors, X)) {
    for (size_t i = 0; i < mat_size(X); i++)
      X.v[i] = pow(noise_at(i * START_COUNT + (size_t)kind), 3);
  }
}

// A component whose scores are all 0 gets a new column. Returns whether there was one.
static bool reseed_dead(const Exec *ex, AlsFit fit, Mat X) {
  bool found = false;
  for (int q = 0; q < fit.X.cols; q++) {
    const bool dead = ex->kernels->absolute_sum(fit.V.rows, mat_col(fit.V, q)) == 0;
    for (int p = 0; p < X.rows; p++)
      AT(X, p, q) =
          dead ? pow(noise_at((uint64_t)q * (uint64_t)X.rows + (uint64_t)p), 16) : AT(fit.X, p, q);
    found |= dead;
  }
  return found;
}

static Settings start_settings(const Factorisation *problem, double epsilon) {
  Settings settings = *problem->settings;
  settings.penalty = (Penalty){0};
  settings.restriction = RESTRICT_COLUMN_NORMS;
  settings.epsilon = epsilon;
  return settings;
}

static AlsFit search_starts(Exec *ex, const Factorisation *problem, const Start *start, int rank,
                            Mat open) {
  const Settings settings = start_settings(problem, fmax(problem->settings->epsilon, 1e-6) / 4);
  const Sides *sides = &problem->compressed;
  const Mat X = mat_new(ex, problem->data.Y.rows, rank);
  const double work = ((double)X.rows + problem->data.Y.cols) * rank * (rank + 8);
  AlsFit best = {0};
  for (int kind = 0; kind < START_COUNT && kind <= CHEAP_WORK / work; kind++) {
    make_start(ex, problem, kind, start->anchors, X);
    best = als_better(best, run(ex, sides, &settings, X, (Mat){0}, open), sides->total);
    if (!best.trace.converged || best.objective <= 1e-12 * sides->total) return best;
  }
  if (reseed_dead(ex, best, X))
    best = als_better(best, run(ex, sides, &settings, X, (Mat){0}, open), sides->total);
  return best;
}

// Whatever fills masked cells, spare components of a spectral start fit its errors, and the loss
// never corrects them. Components added a few at a time see only the observed residuals.
static AlsFit grown_start(Exec *ex, const Factorisation *problem, int rank, Mat open) {
  const Settings settings = start_settings(problem, 1e-2);
  const int P = problem->data.Y.rows;
  const Mat X = mat_zeros(ex, P, rank), V = mat_zeros(ex, problem->data.Y.cols, rank);
  spectral_start(ex, problem->U, START_ROTATED, NULL, mat_cols(X, 0, 1));
  for (int grown = 1;;) {
    const Mark mark = exec_mark(ex);
    const AlsFit fit = run(ex, &problem->sides, &settings, mat_cols(X, 0, grown),
                           mat_cols(V, 0, grown), open.v ? mat_cols(open, 0, grown) : open);
    if (grown == rank) return fit;
    mat_copy(mat_cols(X, 0, grown), fit.X);
    mat_copy(mat_cols(V, 0, grown), fit.V);
    for (const int end = imin(rank, grown + imax(1, grown / 2)); grown < end; grown++)
      for (int p = 0; p < P; p++)
        AT(X, p, grown) =
            problem->masked.profile[p] * noise_at((uint64_t)grown * (uint64_t)P + (uint64_t)p);
    exec_release(ex, mark);
  }
}

static AlsFit default_start(Exec *ex, const Factorisation *problem, const Start *start, int rank,
                            Mat open) {
  return problem->grows && !start->anchors ? grown_start(ex, problem, rank, open)
                                           : search_starts(ex, problem, start, rank, open);
}

static bool runs_away(Exec *ex, const Factorisation *problem, const MaskedCells *masked, Mat X,
                      Mat V) {
  return masked_cells_pull(ex, masked, &problem->sides, X, V) > masked->allowed;
}

static AlsFit tethered(Exec *ex, const Factorisation *problem, const MaskedCells *masked,
                       double share, AlsFit fit, Mat open) {
  const Sides sides = masked_cells_tethered(ex, masked, &problem->sides, share);
  fit = run(ex, &sides, problem->settings, fit.X, fit.V, open);
  fit.guard = share;
  fit.objective -= share * masked_cells_pull(ex, masked, &problem->sides, fit.X, fit.V);
  return fit;
}

// As a prior, the scaled reference would weigh the variance of the fit's residuals over that of its
// own, which leaves a fit without noise alone. A sample's masked cells err together, so each gets a
// third of that. With few degrees of freedom left, the residuals say nothing about the noise.
static double prior_share(const Factorisation *problem, AlsFit fit) {
  const double P = fit.X.rows, N = fit.V.rows, Q = fit.X.cols;
  const double observed = P * N - sparse_count(problem->masked.cells);
  const double left = observed - Q * (P + N - Q);
  if (fit.objective >= problem->scaled.loss) return 0; // held back by penalties or a fixed X
  if (left < 0.1 * observed || Q >= fmin(P, N)) return 1.0 / 3;
  return fmin(fit.objective / left / (problem->scaled.loss / (observed - (P + N - 1))), 1) / 3;
}

// The guard: while the fit runs away in masked cells, it is run again with these tethered to their
// rows' means, ever more firmly. If it is still far from the scaled means, it is tethered to those.
static AlsFit guarded(Exec *ex, const Factorisation *problem, AlsFit fit, Mat open) {
  static const double SHARES[] = {1e-3, 1e-2, 1e-1};
  const MaskedCells *means = &problem->masked, *scaled = &problem->scaled;
  for (size_t k = 0; k < sizeof SHARES / sizeof(double); k++) {
    if (!runs_away(ex, problem, means, fit.X, fit.V)) break;
    fit = tethered(ex, problem, means, SHARES[k], fit, open);
  }
  const Mat profile = mat_view(scaled->profile, fit.X.rows, 1);
  const Mat sizes = mat_view(scaled->sizes, fit.V.rows, 1);
  const double share = prior_share(problem, fit);
  const bool needs_prior = share > 1e-4 && runs_away(ex, problem, scaled, fit.X, fit.V) &&
                           !runs_away(ex, problem, means, profile, sizes);
  return needs_prior ? tethered(ex, problem, scaled, share, fit, open) : fit;
}

static Fit alternating_fit(Exec *ex, const Factorisation *problem, int rank, const Start *start,
                           Mat open) {
  const Settings *settings = problem->settings;
  const Sides *sides = &problem->sides;
  const bool fixed = settings->restriction == RESTRICT_FIXED;
  AlsFit best = {0};
  if (start->X.v)
    best = run(ex, sides, settings, start->X, start->C.v ? mat_t(start->C) : start->C, open);
  if (!best.X.v || (best.trace.converged && !start->alone && !fixed)) {
    const AlsFit found = default_start(ex, problem, start, rank, open);
    best = als_better(best, run(ex, sides, settings, found.X, found.V, open), sides->total);
  }
  if (problem->masked.cells.start) best = guarded(ex, problem, best, open);
  Fit fit = {best.X, mat_clone(ex, mat_t(best.V)), .trace = best.trace, .guard = best.guard,
             .objective = best.objective};
  fit.loss = fit.objective - penalty_of_split(ex, &settings->penalty, fit.X, fit.C, (Mat){0});
  return fit;
}

// Multiplicative updates cannot leave a zero, so each gets a small share of its column's mean.
static void lift_zeros(const Exec *ex, Mat M, Mat open) {
  const double overall =
      ex->kernels->absolute_sum((ptrdiff_t)mat_size(M), M.v) / (double)mat_size(M);
  for (int q = 0; q < M.cols; q++) {
    const double mean = ex->kernels->absolute_sum(M.rows, mat_col(M, q)) / M.rows;
    const double least = 0.05 * (mean > 0 ? mean : overall > 0 ? overall : 1);
    for (int i = 0; i < M.rows; i++)
      AT(M, i, q) = fmax(AT(M, i, q), least) * (open.v ? AT(open, i, q) : 1);
  }
}

// The divergence has no alternating solver: it takes a least-squares fit for its start.
static Fit divergence_fit(Exec *ex, const Factorisation *problem, int rank, const Start *start,
                          Mat open) {
  const AlsFit found =
      start->X.v ? (AlsFit){start->X} : default_start(ex, problem, start, rank, open);
  const Start given = {mat_clone(ex, found.X), start->C};
  const int D = problem->A.v ? problem->A.rows : problem->data.Y.cols;
  // Under a mask, least-squares scores can be far off in the very cells that nothing corrects.
  const bool takes_scores = found.V.v && !problem->A.v && !start->C.v && !problem->grows;
  const Mat V = takes_scores ? found.V : nonnegative_start(ex, &given, D);
  if (problem->settings->restriction != RESTRICT_FIXED) lift_zeros(ex, given.X, open);
  lift_zeros(ex, V, (Mat){0});
  return table_mu(ex, problem, given.X, V);
}

Fit factorisation_fit(Exec *ex, const Factorisation *problem, int rank, const Start *start) {
  const Settings *settings = problem->settings;
  Fit fit;
  if (settings->solver == SOLVER_MU) {
    const int D = problem->A.v ? problem->A.rows : problem->data.Y.cols;
    fit = table_mu(ex, problem, mat_clone(ex, start->X), nonnegative_start(ex, start, D));
  } else {
    const Mat ones = mat_new(ex, problem->data.Y.cols, 1);
    mat_fill(ones, 1);
    const double *seen =
        sides_are_uneven(&problem->sides) ? side_weights(ex, &problem->sides.basis, ones).v : NULL;
    const Mat open = open_cells(ex, problem->data.Y.rows, rank, start->anchors, seen);
    fit = (settings->loss == LOSS_SQUARED ? alternating_fit : divergence_fit)(ex, problem, rank,
                                                                              start, open);
  }
  fit.bound = fit.gap = NAN;
  return fit;
}

Mat factorisation_scores(Exec *ex, WeightedTable data, const Settings *settings, Mat X) {
  Settings *held = exec_alloc(ex, 1, sizeof(Settings));
  *held = (Settings){SOLVER_ALS,     settings->loss,
                     RESTRICT_FIXED, .nonnegative = true,
                     .maxit = 2000,  .epsilon = settings->loss == LOSS_SQUARED ? 1e-10 : 1e-7};
  return factorisation_fit(ex, factorisation_new(ex, data, (Mat){0}, held, 0), X.cols, &(Start){X})
      .C;
}

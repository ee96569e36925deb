// "als" for the models with covariates: which starts to run, and on which form of the loss.
//
// For a signed C without cell weights and penalties, all work is on the whitened problem, whose
// size does not depend on N and whose bound says when to try another start. Otherwise that search,
// on the filled data, provides the start for the true objective.
#include "model/regression_als.h"

#include "linalg/product.h"
#include "model/als.h"
#include "model/penalty.h"
#include "model/spectral_start.h"

#include <math.h>

typedef struct {
  const RankedRegression *problem;
  const Start *start;
  Mat open;
  CoefficientProblem exact; // the objective to minimise
  bool is_plain;            // it is the whitened loss and nothing else
} Search;

static AlsFit fit_from(Exec *ex, const Search *search, CoefficientProblem problem, Mat X,
                       double bound) {
  X = mat_clone(ex, X);
  if (problem.settings->restriction != RESTRICT_FIXED || !search->start->X.v)
    prepare_start(ex, X, search->open);
  return als_fit(ex, problem, X, (Mat){0}, search->open, bound);
}

// A fit that ran out of iterations would do so from other starts too. Small problems are cheap
// enough to try them all for a slight gap.
static bool is_settled(const Search *search, AlsFit fit, double bound) {
  const Whitened *whitened = &search->problem->whitened;
  const bool small = (double)mat_size(whitened->Z) * search->problem->rank < 2e4;
  const double allowed = (small && search->is_plain ? 1e-6 : 1e-3) * bound;
  return fit.X.v &&
         (!fit.trace.converged || search->exact.settings->restriction == RESTRICT_FIXED ||
          fit.objective - bound <= allowed + 1e-12 * whitened->moments->total);
}

// Runs the spectral starts on the whitened problem until one settles it.
static AlsFit search_starts(Exec *ex, const Search *search, const Settings *settings, AlsFit best) {
  const Whitened *whitened = &search->problem->whitened;
  const Loss loss = loss_of_whitened(whitened);
  const CoefficientProblem problem = {.loss = &loss, .settings = settings};
  const double bound = whitened_bound(whitened, search->problem->rank);
  const Mat X = mat_new(ex, whitened->Z.rows, search->problem->rank);
  for (int kind = 0; kind < START_KINDS && !is_settled(search, best, bound); kind++) {
    if (!spectral_start(ex, whitened->spectrum.vectors, (StartKind)kind, search->start->anchors, X))
      continue;
    best = als_better(best, fit_from(ex, search, problem, X, search->is_plain ? bound : -1),
                      loss.total);
  }
  return best;
}

static void unscale_rows(const Loss *loss, Mat X) {
  for (int p = 0; p < X.rows && loss->row_scale; p++)
    if (loss->row_scale[p] > 0) mat_scale(mat_rows(X, p, 1), 1 / sqrt(loss->row_scale[p]));
}

// With C >= 0 the cone of X matters, not only its span, so the starts run on the true objective.
static AlsFit search_cones(Exec *ex, const Search *search, AlsFit best) {
  const RankedRegression *problem = search->problem;
  const Mat X = mat_new(ex, problem->loss.G.rows, problem->rank);
  const bool one_start = X.cols == 1 || search->exact.settings->restriction == RESTRICT_FIXED ||
                         problem->loss.G.cols > 200;
  const StartKind kinds[] = {START_ROTATED, START_PARTS};
  for (int k = 0; k < (one_start ? 1 : 2) && (!best.X.v || best.trace.converged); k++) {
    if (!spectral_start(ex, problem->whitened.spectrum.vectors, kinds[k], search->start->anchors,
                        X))
      continue;
    unscale_rows(&problem->loss, X);
    best = als_better(best, fit_from(ex, search, search->exact, X, -1), problem->loss.total);
  }
  return best;
}

// The user's X; with a C too, or alone, the X that suits that C.
static Mat given_basis(Exec *ex, const Search *search) {
  const RankedRegression *problem = search->problem;
  const Start *start = search->start;
  if (!start->C.v || search->exact.settings->restriction == RESTRICT_FIXED) return start->X;
  const Mat X = mat_new(ex, problem->loss.G.rows, problem->rank);
  if (start->X.v) {
    mat_copy(X, start->X);
  } else {
    spectral_start(ex, problem->whitened.spectrum.vectors, START_ROTATED, start->anchors, X);
  }
  const Mat V = mat_clone(ex, mat_t(start->C));
  frame_from_raw(problem->loss.frame, mat_t(V));
  const RowProblems rows = {mat_product(ex, problem->loss.G, V),
                            loss_row_grams(ex, &problem->loss, V), search->open};
  als_improve_basis(ex, &rows, X);
  return X;
}

static AlsFit best_fit(Exec *ex, const Search *search) {
  const RankedRegression *problem = search->problem;
  const Settings *settings = search->exact.settings;
  const Mat given = given_basis(ex, search);
  AlsFit best = {0};
  if (given.v) {
    const double bound = search->is_plain ? whitened_bound(&problem->whitened, problem->rank) : -1;
    best = fit_from(ex, search, search->exact, given, bound);
    if (search->start->alone || !best.trace.converged || settings->restriction == RESTRICT_FIXED)
      return best;
  }
  if (search->is_plain) return search_starts(ex, search, settings, best);
  if (settings->nonnegative) return search_cones(ex, search, best);
  Settings unpenalised = *settings;
  unpenalised.penalty = (Penalty){0};
  const Mat X = search_starts(ex, search, &unpenalised, (AlsFit){0}).X;
  unscale_rows(&problem->loss, X);
  return als_better(best, fit_from(ex, search, search->exact, X, -1), problem->loss.total);
}

Fit regression_als(Exec *ex, const RankedRegression *problem, const Start *start) {
  const Settings *settings = problem->shared->settings;
  const Whitened *whitened = &problem->whitened;
  const bool in_raw_terms = constrains_coefficients(settings);
  const bool is_white = !in_raw_terms && !loss_varies_by_row(&problem->loss);
  const Loss loss = is_white ? loss_of_whitened(whitened) : problem->loss;
  const Search search = {
      problem, start,
      .open = open_cells(ex, loss.G.rows, problem->rank, start->anchors, problem->loss.row_scale),
      .exact = {&loss, settings, &whitened->factor, &problem->reduced, 0},
      .is_plain = is_white && !penalises_basis(&settings->penalty)};
  const AlsFit best = best_fit(ex, &search);
  const Mat C = mat_new(ex, problem->rank, problem->loss.G.cols);
  if (is_white) {
    cholesky_unwhiten(ex, &whitened->factor, mat_t(best.V), C);
  } else {
    mat_copy(C, mat_t(best.V));
  }
  if (!in_raw_terms) whitened_finish(ex, whitened, C);
  return (Fit){best.X, C, .trace = best.trace, .objective = best.objective, .guard = best.guard};
}

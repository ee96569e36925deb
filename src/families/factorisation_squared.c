// A pass over Y costs far more than the rest of a step, so the starts are run on Y's projection on
// its leading singular vectors, and only the best goes on to Y itself.
#include "blocks/als.h"
#include "blocks/penalty.h"
#include "blocks/starts.h"
#include "families/factorisation_runs.h"
#include "linalg/noise.h"

#include <math.h>

enum { START_COUNT = 6 };

static Fit run_on(Exec *ex, const Runs *runs, const Sides *sides, Mat X, Mat C) {
  const Loss loss = loss_of_sides(sides);
  return als_fit(ex, (CoefficientProblem){&loss, runs->settings}, X, C, runs->open, 0);
}

// Directions far smaller than the first are lost in compressing, and then only Y can rank the
// starts.
static Fit run_compressed(Exec *ex, const void *context, const Start *start) {
  const Runs *runs = context;
  const Factorisation *f = runs->problem;
  const bool lossy =
      runs->settings->loss == LOSS_SQUARED && f->compressed.basis.own.cols < start->X.cols;
  return run_on(ex, runs, lossy ? &f->sides : &f->compressed, start->X, start->C);
}

// A component whose scores are all 0 gets a new column. Returns whether there was one.
static bool reseed_dead(const Fit *fit, Mat X) {
  bool found = false;
  for (int q = 0; q < X.cols; q++) {
    bool dead = true;
    for (int n = 0; n < fit->C.cols && dead; n++) dead = AT(fit->C, q, n) == 0;
    for (int p = 0; p < X.rows; p++)
      AT(X, p, q) =
          dead ? pow(noise_at((uint64_t)q * (uint64_t)X.rows + (uint64_t)p), 16) : AT(fit->X, p, q);
    found |= dead;
  }
  return found;
}

static Proposal propose_compressed(Exec *ex, const void *context, Progress progress, Start *start) {
  const Mat U = ((const Runs *)context)->problem->compressed.basis.own, X = start->X;
  const int turn = progress.turn;
  if (turn == START_COUNT) return reseed_dead(progress.best, X) ? PROPOSED : PROPOSE_DONE;
  if (turn > START_COUNT) return PROPOSE_DONE;
  if (!progress.affordable) return PROPOSE_SKIPPED;
  if (turn == 1) {
    orthogonal_start(ex, U, X);
  } else if (turn > 2 ||
             !spectral_start(ex, U, turn ? START_PARTS : START_ROTATED, start->anchors, X)) {
    for (size_t i = 0; i < mat_size(X); i++)
      X.v[i] = pow(noise_at(i * START_COUNT + (size_t)turn), 3);
  }
  return PROPOSED;
}

static Search search_of(const Runs *runs, int rank) {
  const Table *Y = &runs->problem->samples.Y;
  return (Search){runs,
                  propose_compressed,
                  run_compressed,
                  runs->settings,
                  Y->rows,
                  rank,
                  runs->problem->sides.total,
                  0,
                  .step_work = 4.0 * ((double)Y->rows + Y->cols) * rank * (rank + 8)};
}

Settings start_settings(const Settings *given, double epsilon) {
  Settings settings = *given;
  settings.penalty = (Penalty){0};
  settings.restriction = RESTRICT_COLUMN_NORMS;
  settings.epsilon = epsilon;
  return settings;
}

Fit compressed_fit(Exec *ex, Runs runs, int rank, const Start *start) {
  const Settings settings = start_settings(runs.settings, fmax(runs.settings->epsilon, 1e-6) / 4);
  runs.settings = &settings;
  Search search = search_of(&runs, rank);
  search.total = runs.problem->compressed.total;
  return search_starts(ex, &search, start);
}

Fit squared_run(Exec *ex, const Runs *runs, Fit from, double share) {
  const Factorisation *f = runs->problem;
  const Sides sides = prior_applied(ex, &f->prior, &f->sides, share);
  Fit fit = run_on(ex, runs, &sides, from.X, from.C);
  const Mat V = mat_t(fit.C);
  const double penalties = penalty_of_split(ex, &runs->settings->penalty, fit.X, V, (Mat){0});
  fit.loss = fit.objective - penalties;
  if (share == 0) return fit;
  fit.loss =
      ex->kernels->absolute_sum(fit.X.rows, prior_row_losses(ex, &f->prior, &f->sides, fit.X, V));
  fit.objective = fit.loss + penalties;
  return fit;
}

static Proposal propose_squared(Exec *ex, const void *context, Progress progress, Start *start) {
  if (progress.turn > 0) return PROPOSE_DONE;
  const Fit found = compressed_fit(ex, *(const Runs *)context, start->X.cols,
                                   &(Start){.anchors = start->anchors});
  start->X = found.X;
  start->C = found.C;
  return PROPOSED;
}

static Fit run_squared(Exec *ex, const void *context, const Start *start) {
  const Runs *runs = context;
  Settings settings = *runs->settings;
  settings.refines = start->C.v && !penalises(&settings.penalty);
  Runs last = *runs;
  last.settings = &settings;
  return settle_prior(ex, &last, (Fit){start->X, start->C}, start->C.v != NULL);
}

Fit squared_search(Exec *ex, const Runs *runs, int rank, const Start *start) {
  Search search = search_of(runs, rank);
  search.propose = propose_squared;
  search.run = run_squared;
  return search_starts(ex, &search, start);
}

// The starts and runs of the model of mixed.h.
//
// The guard. Where the subjects differ in fewer directions than the means do, the likelihood rises
// as two bases merge and their coefficients cancel, and has no maximum. The guard adds a multiple
// of -log det of the bases' cosines: a prior against a singular covariance of the effects. It also
// chooses the largest volume among equally likely bases. If it is AUTOMATIC, a run goes on without
// it, and keeps that result unless the bases then collapse.
#include "families/mixed.h"

#include "blocks/basis.h"
#include "blocks/starts.h"
#include "engine/holdout.h"
#include "engine/search.h"
#include "linalg/eigen.h"
#include "linalg/kernels.h"
#include "linalg/noise.h"
#include "linalg/product.h"

#include <math.h>

enum { MOST_RECORDED = 5000, FRUITLESS_STARTS = 5 };
// The guard's strength, and the fall of the log volume without it that counts as a collapse.
static const double GUARD = 0.5, COLLAPSE = 2;

typedef struct {
  Visits each, pooled;
  double *row_weights; // P: summed over the subjects
  Mat directions;      // the leading left singular vectors of Y
} Prepared;

// Y with each row's mean for its missed visits.
static Mat filled(Exec *ex, const Visits *each) {
  const Mat Y = mat_clone(ex, each->Y);
  for (int p = 0; p < Y.rows; p++) {
    double sum = 0, count = 0;
    for (int n = 0; n < Y.cols; n++) {
      sum += AT(Y, p, n);
      count += AT(each->W, p, n) > 0;
    }
    for (int n = 0; n < Y.cols && count > 0; n++)
      if (AT(each->W, p, n) == 0) AT(Y, p, n) = sum / count;
  }
  return Y;
}

static const void *prepare(Exec *ex, const Stage *stage) {
  Prepared *data = exec_alloc(ex, 1, sizeof(Prepared));
  data->each = visits_new(ex, &stage->training);
  const Visits pooled = data->pooled =
      visits_pooled(ex, &data->each, stage->training.column_weights);
  const int G = pooled.weights.cols;
  data->row_weights = mat_product(ex, pooled.weights, mat_view(pooled.subjects, G, 1)).v;
  const Mat Y = G == 1 && pooled.Y.cols > 0 ? pooled.Y : filled(ex, &data->each);
  data->directions = eigen_of_gram(ex, Y, stage->problem->max_rank).vectors;
  return data;
}

typedef struct {
  Likelihood likelihood;
  QuasiNewton search;
  double least_volume; // below this log volume, the run is given up
  Mat record;          // a column per step: the residual squares, all squares, and the nll
} Run;

static Step step(Exec *ex, void *state) {
  Run *run = state;
  const Estimate *at = &run->likelihood.estimate;
  const Mat V = mat_clone(ex, at->V);
  const StepOutcome outcome = quasi_newton_step(ex, &run->search);
  if (outcome == STEP_STUCK) { // a non-negative C is improved from where it stands
    mat_copy(at->V, V);
    quasi_newton_refresh(ex, &run->search);
  }
  if (run->record.cols < MOST_RECORDED)
    mat_copy(mat_cols(run->record, run->record.cols++, 1),
             mat_view((double[]){at->residual, at->squares, at->nll}, 3, 1));
  return (Step){run->search.at.value, 1,
                at->log_volume < run->least_volume ? STEP_ABANDONED : outcome};
}

// A log-likelihood has no units, so its gains are compared with epsilon itself.
static Trace descend(Exec *ex, Run *run, int maxit) {
  const Stopping stopping = {maxit, run->likelihood.settings->epsilon, 1, .patience = 2};
  return drive(ex, stopping, run->search.at.value, step, run);
}

// The variables of mixed_objective for X and rho = unit. Without any evidence on rho, as with one
// row, it stays there.
static Mat first_point(Exec *ex, Mat X) {
  const Mat x = mat_zeros(ex, X.rows + 1, X.cols);
  mat_copy(mat_rows(x, 0, X.rows), X);
  AT(x, X.rows, 0) = log(2);
  return x;
}

static void begin(Exec *ex, const Stage *stage, const Start *start, Run *run) {
  const Prepared *data = stage->prepared;
  const Settings *settings = &stage->settings;
  const Mat X = start->X, open = mat_zeros(ex, X.rows + 1, X.cols);
  const bool moves = settings->restriction != RESTRICT_FIXED;
  if (moves) {
    const Mat cells = open_cells(ex, X.rows, X.cols, start->anchors, data->row_weights);
    prepare_start(ex, X, cells);
    restrict_basis(ex, settings->restriction, X);
    mat_copy(mat_rows(open, 0, X.rows), cells);
  }
  AT(open, X.rows, 0) = 1;
  const Mat K = mat_weighted_gram(ex, X, data->row_weights);
  const double size = mat_dot(ex, K, mat_identity(ex, X.cols)) / X.cols;
  const double subjects =
      ex->kernels->absolute_sum(data->pooled.weights.cols, data->pooled.subjects);
  const double guard = settings->guard == AUTOMATIC ? GUARD : settings->guard;
  *run = (Run){{&data->pooled,
                settings,
                size > 0 ? subjects / size : 1,
                moves && X.cols > 1 ? guard : 0,
                {mat_new(ex, X.rows, X.cols), mat_zeros(ex, data->pooled.A.rows, X.cols)}},
               .least_volume = -INFINITY,
               .record = mat_cols(mat_new(ex, 3, imin(settings->maxit, MOST_RECORDED)), 0, 0)};
  run->search = quasi_newton_new(ex, mixed_objective, &run->likelihood, first_point(ex, X), open);
}

// The fit at the run's present point.
static Fit snapshot(Exec *ex, const Run *run, Trace trace) {
  const Estimate *at = &run->likelihood.estimate;
  return (Fit){mat_clone(ex, at->X),
               mat_t(mat_clone(ex, at->V)),
               trace,
               at->nll,
               .guard = run->likelihood.guard,
               .parts = {{"rho", .number = at->rho},
                         {"sigma2", .number = at->sigma2},
                         {"freedom", .number = at->freedom},
                         {"squares", .number = at->squares},
                         {"record", run->record}},
               .part_count = 5};
}

static Fit without_guard(Exec *ex, Run *run, Fit guarded) {
  const Trace before = guarded.trace;
  const int left = run->likelihood.settings->maxit - before.iterations;
  run->likelihood.guard = 0;
  run->least_volume = run->likelihood.estimate.log_volume - COLLAPSE;
  quasi_newton_refresh(ex, &run->search);
  Trace trace = descend(ex, run, left);
  if (run->likelihood.estimate.log_volume < run->least_volume) return guarded;
  const Mat both = mat_new(ex, 1, before.iterations + trace.iterations);
  mat_copy(mat_cols(both, 0, before.iterations), mat_view(before.objective, 1, before.iterations));
  mat_copy(mat_cols(both, before.iterations, trace.iterations),
           mat_view(trace.objective, 1, trace.iterations));
  trace.objective = both.v;
  trace.iterations = both.cols;
  return snapshot(ex, run, trace);
}

// The search compares positive objectives by their ratio. So it gets the guarded objective as the
// variance that would give it, over the mean square of Y; past 1, that goes on as a straight line.
static Fit run_from(Exec *ex, const void *context, const Start *start) {
  const Stage *stage = context;
  Run run;
  begin(ex, stage, start, &run);
  const Trace trace = descend(ex, &run, stage->settings.maxit);
  const Visits *visits = run.likelihood.visits;
  const double log_variance = (2 * run.search.at.value + visits->log_weights) / visits->cells;
  Fit found = snapshot(ex, &run, trace);
  if (stage->settings.guard == AUTOMATIC && found.guard > 0 && trace.converged)
    found = without_guard(ex, &run, found);
  const double excess = log_variance - log(visits->total / visits->cells + 1e-250);
  found.objective = excess < 0 ? exp(excess) : 1 + excess;
  return found;
}

// One basis, and a bootstrap draw beside its own start, get the first spectral start alone.
static Proposal propose(Exec *ex, const void *context, Progress progress, Start *start) {
  const Stage *stage = context;
  const Prepared *data = stage->prepared;
  const Mat X = start->X;
  const int enough = X.cols > 1 && !stage->resample.weights ? FRUITLESS_STARTS : 0;
  if (progress.turn > 0 && (!progress.affordable || progress.fruitless >= enough))
    return PROPOSE_DONE;
  if (progress.turn < START_KINDS)
    return spectral_start(ex, data->directions, (StartKind)progress.turn, start->anchors, X)
               ? PROPOSED
               : PROPOSE_SKIPPED;
  for (size_t i = 0; i < mat_size(X); i++)
    X.v[i] = pow(noise_at(mat_size(X) * (size_t)progress.turn + i), 4);
  return PROPOSED;
}

// A bootstrap draw has no use for the subjects' effects.
static Fit fit(Exec *ex, const Stage *stage, const Start *start) {
  const Prepared *data = stage->prepared;
  const double P = data->pooled.Y.rows, Q = stage->rank, M = data->pooled.Y.cols;
  const Search search = {stage,
                         propose,
                         run_from,
                         &stage->settings,
                         (int)P,
                         stage->rank,
                         .step_work = (P + Q) * Q * (M * (8 + Q) + 2e3)};
  Fit found = search_starts(ex, &search, start);
  if (stage->resample.weights) return found;
  const Effects effects = mixed_effects(ex, &data->each, found.X, mat_t(found.C),
                                        found.parts[0].number, found.parts[1].number);
  fit_add(&found, (Part){"U.var", mat_t(effects.variances)});
  fit_add(&found, (Part){"U", mat_t(effects.U)});
  return found;
}

// Held-out visits are predicted with the effects that the subject's other visits give.
static void score(Exec *ex, const Stage *stage, const Fit *fit, Scorer *scorer) {
  const Mat B = holdout_scores(ex, stage, fit->C);
  mat_add(ex, B, 1, fit->parts[fit->part_count - 1].matrix);
  holdout_score(ex, stage, fit->X, B, scorer);
}

const Family MIXED_FAMILY = {.prepare = prepare, .fit = fit, .score = score};

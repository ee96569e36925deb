// The default searches of the factorisation family, one for each loss.
#ifndef FASTNMFKC_FACTORISATION_RUNS_H
#define FASTNMFKC_FACTORISATION_RUNS_H

#include "blocks/counts.h"
#include "blocks/prior.h"
#include "engine/search.h"

// What the fits to one table share, whatever their rank and start.
typedef struct {
  Subset observed; // the columns that `samples` keeps
  Samples samples;
  Sides sides;
  Prior prior;
  Sides compressed; // under "als"
  // The rest is for the divergence, whose compressed table is divided by the roots of its margins.
  Counts counts;
  Mat row_sums, column_sums;
  Mat At; // the covariates, N x D; or none
} Factorisation;

typedef struct {
  const Factorisation *problem;
  const Settings *settings;
  Mat open;     // as in RowProblems
  double share; // at which the prior begins; 0 without one
} Runs;

// No penalties, and this tolerance.
Settings start_settings(const Settings *given, double epsilon);

// The best least-squares fit to the compressed table, without penalties.
Fit compressed_fit(Exec *ex, Runs runs, int rank, const Start *start);

// Completes `f` for the divergence. `filled` is its table with the prior's values in masked cells.
void divergence_prepare(Exec *ex, Factorisation *f, const Sides *filled, int max_rank);

// 1 / sqrt(sums), or 0.
double *inverse_roots(Exec *ex, Mat sums);

// Lowers the divergence of a fit with covariates, in place, for as long as Fisher scoring can.
Fit scored_fit(Exec *ex, const Runs *runs, Fit fit);

// Makes a start's fit positive wherever Y is.
void divergence_lift(Exec *ex, const Runs *runs, Mat X, Mat V);

// For each loss: one run from a fit, with the prior at this share; and the whole search.
Fit squared_run(Exec *ex, const Runs *runs, Fit from, double share);
Fit divergence_run(Exec *ex, const Runs *runs, Fit from, double share);
Fit squared_search(Exec *ex, const Runs *runs, int rank, const Start *start);
Fit divergence_search(Exec *ex, const Runs *runs, int rank, const Start *start);

// Fills in the errors of the prior's first reference.
void measure_reference(Exec *ex, Factorisation *f, LossFunction loss);

// The last run, from a fit that may be near its end. An AUTOMATIC share is changed, and the run
// taken further, for as long as the fit suits a very different one. Records the share.
Fit settle_prior(Exec *ex, const Runs *runs, Fit fit, bool is_near);

#endif

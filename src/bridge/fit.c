#include "bridge/bridge.h"
#include "model/signed.h"

typedef struct {
  const RankedRegression *problem;
  Start *starts;
  Fit *fits;
  Arena *arenas;
} Restarts;

static void run_start(Exec *ex, void *context, int index) {
  const Restarts *job = context;
  Exec kept = exec_in(ex, &job->arenas[index]);
  job->fits[index] = fit_clone(&kept, signed_fit(ex, job->problem, &job->starts[index]));
  exec_advance(ex);
}

SEXP signed_fit_entry(Exec *ex, SEXP arguments) {
  SEXP starts = field(arguments, "starts");
  const int count = Rf_length(starts), rank = int_field(arguments, "rank");
  const Settings settings = as_settings(field(arguments, "settings"));
  Restarts job = {.starts = exec_alloc(ex, (size_t)count, sizeof(Start)),
                  .fits = exec_alloc(ex, (size_t)count, sizeof(Fit)),
                  .arenas = exec_new_arenas(ex, count)};
  for (int i = 0; i < count; i++) job.starts[i] = as_start(VECTOR_ELT(starts, i));
  const Coding coding = regression_coding(&settings, starts_warm(&settings, job.starts));
  const Samples samples = as_samples(field(arguments, "samples"));
  job.problem = regression_at_rank(ex, regression_new(ex, samples, &settings, coding, rank), rank);
  exec_for(ex, count, run_start, &job);
  SEXP fits = PROTECT(Rf_allocVector(VECSXP, count));
  for (int i = 0; i < count; i++) SET_VECTOR_ELT(fits, i, from_fit(&job.fits[i]));
  UNPROTECT(1);
  return fits;
}

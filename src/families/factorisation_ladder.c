// Where masked cells are too many to list and fill, as in held blocks, a spectral start would fit
// the errors of the prior's values there. So a least-squares fit is grown instead, through loose
// fits of the ranks 1, 2, 4, 8, ..., whose new components see only the observed residuals.
#include "families/factorisation_runs.h"
#include "linalg/noise.h"

Fit grown_fit(Exec *ex, Runs runs, int rank) {
  const Factorisation *f = runs.problem;
  const Rung *below = f->top;
  while (below && below->fit.X.cols >= rank) below = below->below;
  const Settings settings = start_settings(runs.settings, LOOSE_EPSILON);
  const int P = f->samples.Y.rows, held = below ? below->fit.X.cols : 0;
  const Mat X = mat_new(ex, P, rank), V = mat_zeros(ex, f->samples.Y.cols, rank);
  if (below) mat_copy(mat_cols(X, 0, held), below->fit.X);
  if (below) mat_copy(mat_cols(V, 0, held), mat_t(below->fit.C));
  for (int q = held; q < rank; q++)
    for (int p = 0; p < P; p++)
      AT(X, p, q) =
          f->prior.profile.v[p] * (q > 0 ? noise_at((uint64_t)q * (uint64_t)P + (uint64_t)p) : 1);
  runs.settings = &settings;
  return squared_run(ex, &runs, (Fit){X, mat_t(V)}, runs.share);
}

void ladder_build(Exec *ex, Factorisation *f, const Settings *settings, int max_rank) {
  const Runs runs = {f, settings, .share = prior_first_share(&f->prior, 1)};
  for (int rank = 1; rank < max_rank; rank *= 2) {
    Rung *rung = exec_alloc(ex, 1, sizeof(Rung));
    *rung =
        (Rung){{mat_new(ex, f->samples.Y.rows, rank), mat_t(mat_new(ex, f->samples.Y.cols, rank))},
               f->top};
    const Mark mark = exec_mark(ex);
    const Fit fit = grown_fit(ex, runs, rank);
    mat_copy(rung->fit.X, fit.X);
    mat_copy(rung->fit.C, fit.C);
    exec_release(ex, mark);
    f->top = rung;
  }
}

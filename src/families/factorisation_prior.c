// How strong the prior on masked cells is: it follows how well the fit predicts new cells.
#include "blocks/divergence.h"
#include "families/factorisation_runs.h"

// A completion's errors are squared ones, under either loss.
static double *row_losses(Exec *ex, const Factorisation *f, LossFunction loss, Mat X, Mat V) {
  return loss == LOSS_SQUARED || f->prior.cells.start
             ? prior_row_losses(ex, &f->prior, &f->sides, X, V)
             : divergence_by_row(ex, &f->counts, X, V);
}

void measure_reference(Exec *ex, Factorisation *f, LossFunction loss) {
  Prior *prior = &f->prior;
  prior->errors = row_losses(ex, f, loss, prior->profile, prior->sizes);
  for (int p = 0; p < f->samples.Y.rows; p++) prior->errors[p] /= prior->slack[p] * prior->slack[p];
}

// A count's variance is about its row's mean.
static double suited_share(Exec *ex, const Runs *runs, const Fit *fit) {
  const Prior *prior = &runs->problem->prior;
  const LossFunction loss = runs->settings->loss;
  double *precision = mat_clone(ex, mat_view(prior->weight, fit->X.rows, 1)).v;
  for (int p = 0; p < fit->X.rows && loss == LOSS_DIVERGENCE; p++)
    precision[p] = prior->profile.v[p] > 0 ? precision[p] / prior->profile.v[p] : 0;
  return prior_share(ex, prior, fit->X, precision,
                     row_losses(ex, runs->problem, loss, fit->X, mat_t(fit->C)));
}

Fit settle_prior(Exec *ex, const Runs *runs, Fit fit, bool is_near) {
  const bool is_automatic = runs->settings->prior == AUTOMATIC;
  double share = runs->share;
  if (is_automatic && share > 0 && is_near && !runs->problem->prior.cells.start)
    share = suited_share(ex, runs, &fit);
  for (bool first = true;; first = false) {
    fit =
        (runs->settings->loss == LOSS_SQUARED ? squared_run : divergence_run)(ex, runs, fit, share);
    if (!is_automatic || share == 0 || !fit.trace.converged) break;
    const double suited = suited_share(ex, runs, &fit);
    if (!(suited < share / 2 || (first && suited > 2 * share))) break;
    share = suited;
  }
  fit_add(&fit, (Part){"prior", .number = share});
  return fit;
}

// With E held, the model is the regression of Y on the R covariates E'A, whose moments are small.
// With W = X C held, E holds the non-negative coefficients of a regression on the basis W.
//
// The guard g acts on both sides. With K = X'X and B = E'SE, it turns the curvature B (x) K of C
// into (B + g diag B) (x) (K + g diag K).
#include "blocks/als.h"
#include "blocks/lasso.h"
#include "blocks/penalty.h"
#include "families/layers.h"
#include "linalg/product.h"

#include <math.h>

// The loss for the covariates E'A, whose ridge is their side of the guard.
static Loss encoded_loss(Exec *ex, const Loss *loss, Mat E, double guard) {
  Loss encoded = {LOSS_SHARED, loss->total, loss_times(ex, loss, E),
                  mat_product(ex, mat_t(E), loss_shared(ex, loss, E)), loss->row_scale};
  double *ridge = vec_new(ex, E.cols);
  for (int r = 0; r < E.cols; r++) ridge[r] = guard * AT(encoded.S, r, r);
  encoded.ridge = guard > 0 ? ridge : NULL;
  if (!loss_varies_by_row(loss)) return encoded;
  const Mat triangles = row_grams_of(ex, loss_row_grams(ex, loss, E), 0, loss->G.rows);
  Mat *row_S = exec_alloc(ex, (size_t)loss->G.rows, sizeof(Mat));
  for (int p = 0; p < loss->G.rows; p++)
    row_S[p] = triangle_unpacked(ex, triangles, triangles.rows > 1 ? p : 0, E.cols);
  encoded.kind = LOSS_BY_ROW;
  encoded.row_S = row_S;
  return encoded;
}

// Half the downhill slope of the loss in E.
static Mat residual_moments(Exec *ex, const Loss *loss, Mat W, Mat E) {
  const Mat residual = mat_product(ex, mat_t(loss->G), W), image = mat_new(ex, E.rows, E.cols);
  const Hessian hessian = loss_hessian(ex, loss, W);
  hessian_apply(ex, &hessian, E, image);
  mat_add(ex, residual, -1, image);
  return residual;
}

// What the guard adds to the Gram matrix of W.
static Mat guard_gram(Exec *ex, const Descent *d, Mat W, double guard) {
  const Mat K = mat_weighted_gram(ex, d->X, d->layers->loss->row_scale);
  const Mat scaled = mat_clone(ex, d->C);
  for (int q = 0; q < K.cols; q++) mat_scale(mat_rows(scaled, q, 1), guard * AT(K, q, q));
  const Mat added = with_guard(ex, mat_product(ex, mat_t(d->C), scaled), guard);
  for (int r = 0; r < W.cols; r++)
    AT(added, r, r) += guard * mat_dot(ex, mat_cols(W, r, 1), mat_cols(W, r, 1));
  return added;
}

// Adds the penalties' slope to the `residual`, and returns a bound on their curvature.
static double add_penalties(Exec *ex, const Descent *d, Mat E, Mat residual) {
  const Settings settings = encoder_settings(d->layers);
  if (!penalises(&settings.penalty)) return 0;
  const RowProblems model = {residual, {mat_zeros(ex, 1, pair_count(E.cols))}};
  penalty_add_model(ex, &settings, E, d->C, 0, NULL, &model);
  double most = 0;
  for (int r = 0; r < E.cols; r++) {
    const double curvature = model.M.triangles.v[pair_index(r, r)];
    mat_add(ex, mat_cols(residual, r, 1), -curvature, mat_cols(E, r, 1));
    most = fmax(most, curvature);
  }
  return most;
}

static void improve_encoder(Exec *ex, const Descent *d, const Iterate *at, Mat E) {
  const Loss *loss = d->layers->loss;
  const Mat W = mat_product(ex, d->X, d->C), K = mat_weighted_gram(ex, W, loss->row_scale);
  const Mat residual = residual_moments(ex, loss, W, E);
  if (at->guard > 0) {
    const Mat added = guard_gram(ex, d, W, at->guard);
    mat_mul_add(ex, residual, -1, loss_shared(ex, loss, E), added);
    mat_add(ex, K, 1, added);
  }
  const Penalty curvature = {.l2 = add_penalties(ex, d, E, residual)};
  const double negligible =
      fmax(0.1 * d->layers->settings.epsilon * at->objective, 1e-16 * loss->total);
  mat_scale_rows(ex, residual, d->layers->used.v, residual);
  lasso_improve(ex, &(Lasso){loss, K, curvature, negligible, .nonnegative = true}, E, residual);
}

static Fit fit_decoder(Exec *ex, const Descent *d, const Settings *settings, Mat C, Mat E) {
  const Loss loss = encoded_loss(ex, d->layers->loss, E, settings->guard);
  const Cholesky factor = cholesky_factor(ex, loss.S, loss.ridge);
  const Tridiagonal reduced = settings->penalty.l2 > 0
                                  ? tridiagonal_reduce(ex, with_guard(ex, loss.S, settings->guard))
                                  : (Tridiagonal){0};
  return als_fit(ex, (CoefficientProblem){&loss, settings, &factor, &reduced}, d->X, C, d->open, 0);
}

static void evaluate(Exec *ex, const Layers *layers, Fit *fit) {
  const Loss *loss = layers->loss;
  const Mat E = encoder_of(fit), W = mat_product(ex, fit->X, fit->C);
  const double ridged = loss->total - mat_dot(ex, loss_times(ex, loss, E), W) -
                        mat_dot(ex, residual_moments(ex, loss, W, E), E);
  const double ridge = loss->ridge ? mat_dot(ex, mat_weighted_gram(ex, E, loss->ridge),
                                             mat_weighted_gram(ex, W, NULL))
                                   : 0;
  fit->loss = positive_part(ridged - ridge);
  fit->objective = positive_part(ridged);
}

const LayerSteps SQUARED_LAYERS = {improve_encoder, fit_decoder, evaluate};

// For the components u_k v_k', given the Gram matrices of the u and of the v.
static double side_ratio(const Exec *ex, Mat left, Mat right, double floor) {
  const double size = mat_dot(ex, left, right);
  double summed = 0;
  for (int k = 0; k < left.cols; k++) summed += AT(left, k, k) * AT(right, k, k);
  return size > floor ? summed / size : 0;
}

// Scores of separate covariates may well cancel, as when they share a large mean. So the encoder's
// side takes the covariates as uncorrelated, and sees only the overlap of its bases.
double layers_size_ratio(Exec *ex, const Layers *layers, const Fit *fit) {
  const Loss *loss = layers->loss;
  const Mark mark = exec_mark(ex);
  const Mat E = encoder_of(fit), V = mat_product(ex, E, mat_t(fit->C));
  const double floor = 1e-12 * loss->total;
  const double ratio =
      fmax(side_ratio(ex, mat_weighted_gram(ex, fit->X, loss->row_scale),
                      mat_product(ex, mat_t(V), loss_shared(ex, loss, V)), floor),
           side_ratio(ex, mat_weighted_gram(ex, mat_product(ex, fit->X, fit->C), loss->row_scale),
                      mat_weighted_gram(ex, E, layers->squares), floor));
  exec_release(ex, mark);
  return ratio;
}

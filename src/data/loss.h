// The weighted squared error as a function of the factors, with V = C':
//   loss = total - 2 <G, X V'> + sum over rows p of (x_p V') S_p (V x_p'),
// where S_p = A diag(W[p, ]) A' plus the ridge. Solvers see their data only through this.
#ifndef FASTNMFKC_LOSS_H
#define FASTNMFKC_LOSS_H

#include "data/row_grams.h"
#include "data/stand_in.h"
#include "data/whitened.h"

typedef enum {
  LOSS_WHITE,    // every S_p is the identity
  LOSS_SHARED,   // every S_p is S
  LOSS_BY_ROW,   // each S_p is stored
  LOSS_BY_TABLE, // each product passes over the table
} LossKind;

typedef struct {
  LossKind kind;
  double total;
  Mat G;                   // P x D; absent without covariates
  Mat S;                   // D x D; under cell weights, S_p is roughly row_scale[p] * S
  const double *row_scale; // P, or NULL for ones
  const double *ridge;     // D: added to the diagonal of every S_p; or NULL
  const Mat *row_S;        // LOSS_BY_ROW
  const Sides *sides;      // LOSS_BY_TABLE
  Mat At;                  // LOSS_BY_TABLE: N x D, the coded covariates; absent for the identity
  const Frame *frame;
  Mat means; // P x D: each S_p is less the outer product of row p with itself; or none
} Loss;

Loss loss_of_whitened(const Whitened *whitened);
Loss loss_of_moments(const Moments *moments);

// Without covariates.
Loss loss_of_sides(const Sides *sides);

// Turns the loss of a stand-in's moments into that of its samples. Stores the S_p if that is
// cheaper over a typical fit of this rank.
void loss_weigh_cells(Exec *ex, Loss *loss, const Samples *samples, const Sides *sides,
                      const StandIn *stand_in, int rank);

// Gives each row of a centred Y with cell weights its best intercept: its covariates are centred
// too.
void loss_free_means(Exec *ex, Loss *loss);

static inline bool loss_varies_by_row(const Loss *loss) {
  return loss->kind != LOSS_WHITE && loss->kind != LOSS_SHARED;
}

// (S + ridge) V, as a new matrix.
Mat loss_shared(Exec *ex, const Loss *loss, Mat V);

// G V, as a new matrix. Without covariates it may be rough (see sparse_cross_roughly).
Mat loss_times(Exec *ex, const Loss *loss, Mat V);

// The triangles of V' S_p V.
RowGrams loss_row_grams(Exec *ex, const Loss *loss, Mat V);

// Half the Hessian in V, at one X.
typedef struct {
  const Loss *loss;
  Mat X, K;       // K = X'X
  RowGrams grams; // LOSS_BY_TABLE: the same for each sample, under its weights
} Hessian;

Hessian loss_hessian(Exec *ex, const Loss *loss, Mat X);

// out (D x Q) = the sum over rows p of S_p V x_p' x_p.
void hessian_apply(Exec *ex, const Hessian *hessian, Mat V, Mat out);

#endif

// The weighted squared error as a function of the factors, with V = C':
//   loss = total - 2 <G, X V'> + sum over rows p of (x_p V') S_p (V x_p'),
// where S_p = A diag(W[p, ]) A' plus the ridge. Solvers see their data only through this.
#ifndef FASTNMFKC_LOSS_H
#define FASTNMFKC_LOSS_H

#include "data/row_grams.h"
#include "data/sides.h"
#include "data/whitened.h"

typedef enum {
  LOSS_WHITE,    // every S_p is the identity
  LOSS_SHARED,   // every S_p is S
  LOSS_BY_ROW,   // each S_p is stored
  LOSS_BY_CELL,  // each product passes over the samples
  LOSS_BY_TABLE, // each product passes over a weighted table; A may be absent, for the identity
} LossKind;

typedef struct {
  LossKind kind;
  double total;
  Mat G;                   // P x D; absent if A is
  Mat S;                   // D x D; under cell weights, S_p is roughly row_scale[p] * S
  const double *row_scale; // P, or NULL for ones
  const double *ridge;     // D: added to the diagonal of every S_p; or NULL
  const Mat *row_S;        // LOSS_BY_ROW
  const Samples *samples;  // LOSS_BY_CELL
  const Sides *sides;      // LOSS_BY_TABLE
  Mat A;                   // LOSS_BY_TABLE
  const Frame *frame;
} Loss;

Loss loss_of_whitened(const Whitened *whitened);
Loss loss_of_moments(const Moments *moments);

// With covariates, their `moments` must be given too; otherwise NULL.
Loss loss_of_sides(const Sides *sides, Mat A, const Moments *moments);

// For samples with cell weights, given what samples_fill made of them and its moments. Stores the
// S_p if that is cheaper over a typical fit of this rank.
Loss loss_of_cells(Exec *ex, const Samples *samples, const Samples *filled, const Moments *moments,
                   const double *row_scale, int rank);

static inline bool loss_varies_by_row(const Loss *loss) {
  return loss->kind != LOSS_WHITE && loss->kind != LOSS_SHARED;
}

// (S + ridge) V, as a new matrix.
Mat loss_shared(Exec *ex, const Loss *loss, Mat V);

// G V, as a new matrix.
Mat loss_times(Exec *ex, const Loss *loss, Mat V);

// The triangles of V' S_p V, laid out as RowProblems takes them.
Mat loss_row_grams(Exec *ex, const Loss *loss, Mat V);

// out (D x Q) = the sum over rows p of S_p V x_p' x_p: half the Hessian in V, applied to V.
void loss_apply(Exec *ex, const Loss *loss, Mat X, Mat V, Mat out);

#endif

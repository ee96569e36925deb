// A weighted table as the two halves of an alternating method see it. Each side gives sums, for
// each row of the factor being solved for, over the rows of the `other` factor. For Y ~ X B these
// factors are X (P x Q) and B' (N x Q). Column weights are the caller's to apply.
#ifndef FASTNMFKC_SIDES_H
#define FASTNMFKC_SIDES_H

#include "data/weighted_table.h"

typedef struct {
  Table WY;           // a column per row being solved for
  Mat own, across;    // if present, WY is taken to be across * own'
  Sparse corrections; // the weights less `base`, laid out like WY
  Mat dense;          // the same again, if they are so many that dense products are faster
  Sparse extra;       // if present, added to WY by side_cross
  double base;
} Side;

typedef struct {
  Side basis, scores;
  const double *column_weights;
  double total; // the weighted sum of squares
} Sides;

Sides sides_new(Exec *ex, const WeightedTable *data);

// The same problem on the projection of W * Y on the orthonormal columns of U, with even weights.
Sides sides_compressed(Exec *ex, const Sides *sides, Mat U);

// Approximate leading left singular vectors of W * Y.
Mat sides_leading_vectors(Exec *ex, const Sides *sides, int count);

static inline bool sides_are_uneven(const Sides *sides) {
  return sparse_count(sides->scores.corrections) > 0;
}

// The rest return new matrices. In each, w and y are a cell's weight and value, o is its row of
// `other`, and `fit` is the product of its rows of `own` and `old`.

// The sums of w y o.
Mat side_cross(Exec *ex, const Side *side, Mat other);

// The sums of w o.
Mat side_weights(Exec *ex, const Side *side, Mat other);

// The triangles of the sums of w factor o o', as RowProblems takes them. `factors` may be NULL.
Mat side_grams(Exec *ex, const Side *side, Mat other, const double *factors);

// The sums of w fit o.
Mat side_fitted(Exec *ex, const Side *side, Mat own, Mat old, Mat other);

// The sums of w y / (fit + offset) o. `logs`, unless NULL, receives each row's sum of
// w y log(fit + offset).
Mat side_ratios(Exec *ex, const Side *side, Mat own, Mat old, Mat other, double offset,
                double *logs);

#endif

// A weighted table as the two halves of an alternating method see it. Each side gives sums, for
// each row of the factor being solved for, over the rows of the `other` factor. For Y ~ X B these
// factors are X (P x Q) and B' (N x Q). Column weights are the caller's to apply.
#ifndef FASTNMFKC_SIDES_H
#define FASTNMFKC_SIDES_H

#include "data/samples.h"
#include "linalg/kernels.h"

typedef struct Side Side;

// The values that a prior adds to W * Y: own[i] * other[j] times the weights of `mask`.
typedef struct {
  const Side *mask; // NULL for none
  const double *own, *other;
} Tether;

struct Side {
  Table WY;           // a column per row being solved for
  Mat own, across;    // if present, WY is taken to be across * own'
  Sparse corrections; // the weights less `base`, laid out like WY
  Mat dense;          // the same again, if they are so many that dense products are faster
  double base;
  Blocks blocks;      // laid out like WY
  double held_weight; // in the place of `base` in their held cells
  Tether tether;      // only side_cross adds it
};

typedef struct {
  Side basis, scores;
  const double *column_weights;
  double total; // the weighted sum of squares
} Sides;

Sides sides_new(Exec *ex, const Samples *data);

// Each row's sum of w y^2, with these factors on the columns, or with none.
double *sides_row_squares(Exec *ex, const Sides *sides, const Samples *data, const double *factors);

// Gives both sides this W * Y.
void sides_adopt(Exec *ex, Sides *sides, Table WY);

// A copy of M (N x Q) with its rows multiplied by the column weights; or M itself if there are
// none.
Mat by_column_weight(Exec *ex, const Sides *sides, Mat M);

// out = (W * Y)' other, in any layout: exactly, or as table_cross_roughly gives it.
void side_cross_into(Exec *ex, const Side *side, Mat other, Mat out, bool roughly);

// The rest return new matrices. In each, w and y are a cell's weight and value, o is its row of
// `other`, and `fit` is the product of its rows of `own` and `old`.

// The sums of w y o.
Mat side_cross(Exec *ex, const Side *side, Mat other);
Mat side_cross_roughly(Exec *ex, const Side *side, Mat other);

// The sums of w o.
Mat side_weights(Exec *ex, const Side *side, Mat other);

// The sums of w factor o o'. `factors` may be NULL.
RowGrams side_grams(Exec *ex, const Side *side, Mat other, const double *factors);

// The sums of w fit o.
Mat side_fitted(Exec *ex, const Side *side, Mat own, Mat old, Mat other);

// The sums of w y / (fit + offset) o. `logs`, unless NULL, receives each row's sum of
// w y log(fit + offset).
Mat side_ratios(Exec *ex, const Side *side, Mat own, Mat old, Mat other, double offset,
                double *logs);

#endif

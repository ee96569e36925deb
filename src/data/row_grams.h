// Small symmetric matrices held as rows of their triangles, as RowProblems takes them.
#ifndef FASTNMFKC_ROW_GRAMS_H
#define FASTNMFKC_ROW_GRAMS_H

#include "linalg/kernels.h"

// Adds the triangle of M to every row.
void add_triangle(Mat triangles, Mat M);

// The Q x Q matrix that one row holds, as a new matrix.
Mat triangle_unpacked(Exec *ex, Mat triangles, int row, int Q);

RowGrams shared_row_gram(Exec *ex, Mat M);

// The triangles for `count` rows from `first` on: one for all, or one each.
Mat row_grams_of(Exec *ex, RowGrams grams, int first, int count);

// Each row of F times the inverse of its own positive definite matrix, into X.
void rows_solve(Exec *ex, const RowProblems *problems, Mat X);

// Each row of X times its own matrix, as a new matrix.
Mat rows_times(Exec *ex, Mat X, RowGrams grams);

#endif

// Small symmetric matrices held as rows of their triangles, as RowProblems takes them: one row that
// serves every row of a factor, or a row for each.
#ifndef FASTNMFKC_ROW_GRAMS_H
#define FASTNMFKC_ROW_GRAMS_H

#include "linalg/matrix.h"

// Adds the triangle of M to every row.
void add_triangle(Mat grams, Mat M);

Mat shared_row_gram(Exec *ex, Mat M);

// Each row of X times its own matrix, as a new matrix.
Mat rows_times(Exec *ex, Mat X, Mat grams);

#endif

// Entries that inspect a table. A sparse table is a list of `dim`, `p`,
// `i` and `x` as in the package Matrix, with no `x` if all are 1.
#include "bridge/bridge.h"
#include "linalg/kernels.h"

#include <math.h>

SEXP sparse_valid_entry(Exec *ex, SEXP arguments) {
  (void)ex;
  return Rf_ScalarLogical(sparse_is_valid(as_sparse(arguments), Rf_xlength(field(arguments, "i"))));
}

SEXP symmetric_entry(Exec *ex, SEXP arguments) {
  const Table Y = as_table(field(arguments, "Y"));
  return Rf_ScalarLogical(table_is_symmetric(ex, &Y));
}

// `p`, `i` and `x` of a dense matrix, or NULL if more than `most` cells are to be listed.
SEXP compress_entry(Exec *ex, SEXP arguments) {
  (void)ex;
  const Mat Y = mat_field(arguments, "Y");
  const Listing listing = {real_field(arguments, "background"), flag_field(arguments, "upper")};
  const ptrdiff_t count = count_listed(Y, listing, int_field(arguments, "most"));
  if (count < 0) return R_NilValue;
  const char *names[] = {"p", "i", "x", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  int *start = INTEGER(SET_VECTOR_ELT(result, 0, Rf_allocVector(INTSXP, (R_xlen_t)Y.cols + 1)));
  int *row = INTEGER(SET_VECTOR_ELT(result, 1, Rf_allocVector(INTSXP, count)));
  compress(Y, listing, start, row, REAL(SET_VECTOR_ELT(result, 2, Rf_allocVector(REALSXP, count))));
  UNPROTECT(1);
  return result;
}

// For each row of M, or each of its columns: its `shares` of their sum, or else the place of its
// first largest value. A sum of 0 leaves the values as they are, and has no such place.
SEXP shares_entry(Exec *ex, SEXP arguments) {
  (void)ex;
  const Mat given = mat_field(arguments, "M");
  const bool by_row = flag_field(arguments, "by.row"), shares = flag_field(arguments, "shares");
  const Mat M = by_row ? given : mat_t(given);
  SEXP result = shares ? new_matrix(given.rows, given.cols) : Rf_allocVector(INTSXP, M.rows);
  double *values = shares ? REAL(result) : NULL;
  int *places = shares ? NULL : INTEGER(result);
  for (int i = 0; i < M.rows; i++) {
    double sum = 0, largest = -INFINITY;
    int place = 0;
    for (int j = 0; j < M.cols; j++) {
      sum += AT(M, i, j);
      place = AT(M, i, j) > largest ? j : place;
      largest = AT(M, i, j) > largest ? AT(M, i, j) : largest;
    }
    if (places) places[i] = sum == 0 || isnan(sum) ? NA_INTEGER : place + 1;
    for (int j = 0; j < M.cols && values; j++)
      values[&AT(M, i, j) - M.v] = sum == 0 ? AT(M, i, j) : AT(M, i, j) / sum;
  }
  return result;
}

// Entries that inspect a table, or evaluate a fit on one. A sparse table is a list of `dim`, `p`,
// `i` and `x` as in the package Matrix, with no `x` if all are 1.
#include "bridge/bridge.h"
#include "linalg/kernels.h"
#include "model/table_statistics.h"

static Sparse as_sparse(SEXP list) {
  if (Rf_isNull(list)) return (Sparse){0};
  const int *dim = ints_field(list, "dim");
  return (Sparse){dim[0], dim[1], ints_field(list, "p"), ints_field(list, "i"),
                  mat_field(list, "x").v};
}

Table as_table(SEXP x) {
  return Rf_isMatrix(x) ? table_of_dense(as_mat(x)) : table_of_sparse(as_sparse(x));
}

WeightedTable as_weighted_table(SEXP list) {
  return (WeightedTable){as_table(field(list, "Y")), real_field(list, "base"),
                         as_sparse(field(list, "exceptions")), mat_field(list, "column.weights").v};
}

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

SEXP table_statistics_entry(Exec *ex, SEXP arguments) {
  const WeightedTable data = as_weighted_table(field(arguments, "data"));
  const FitSums sums =
      table_statistics(ex, &data, flag_field(arguments, "symmetric"), mat_field(arguments, "X"),
                       mat_t(mat_field(arguments, "B")));
  return from_doubles(sums.all, FIT_SUM_COUNT);
}

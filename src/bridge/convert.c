#include "bridge/bridge.h"

#include <math.h>
#include <string.h>

SEXP field(SEXP list, const char *name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
    if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
  return R_NilValue;
}

double real_field(SEXP list, const char *name) {
  return Rf_asReal(field(list, name));
}

int int_field(SEXP list, const char *name) {
  return Rf_asInteger(field(list, name));
}

bool flag_field(SEXP list, const char *name) {
  return Rf_asLogical(field(list, name)) == TRUE;
}

const int *ints_field(SEXP list, const char *name) {
  SEXP x = field(list, name);
  return Rf_isNull(x) ? NULL : INTEGER_RO(x);
}

Mat as_mat(SEXP x) {
  // REAL would make R copy a matrix that it shares behind a wrapper; the core only reads these.
  return Rf_isNull(x) ? (Mat){0} : mat_view((double *)REAL_RO(x), Rf_nrows(x), Rf_ncols(x));
}

Mat mat_field(SEXP list, const char *name) {
  return as_mat(field(list, name));
}

Samples as_samples(SEXP list) {
  return (Samples){mat_field(list, "Y"), mat_field(list, "A"), mat_field(list, "W"),
                   mat_field(list, "column.weights").v};
}

Settings as_settings(SEXP list) {
  return (Settings){.solver = (Solver)int_field(list, "solver"),
                    .loss = (LossFunction)int_field(list, "loss"),
                    .restriction = (Restriction)int_field(list, "restriction"),
                    .penalty = {real_field(list, "X.L2.ortho"), real_field(list, "X.L2.smooth"),
                                real_field(list, "C.L1"), real_field(list, "C.L2")},
                    .ridge = real_field(list, "ridge"),
                    .epsilon = real_field(list, "epsilon"),
                    .maxit = int_field(list, "maxit"),
                    .update_power = real_field(list, "update.power"),
                    .nonnegative = flag_field(list, "nonnegative"),
                    .covariates = int_field(list, "covariates")};
}

Start as_start(SEXP list) {
  return (Start){.X = mat_field(list, "X"),
                 .C = mat_field(list, "C"),
                 .Cp = mat_field(list, "Cp"),
                 .Cn = mat_field(list, "Cn"),
                 .anchors = ints_field(list, "anchors"),
                 .alone = flag_field(list, "alone"),
                 .weighted = flag_field(list, "weighted")};
}

FeatureMap as_feature_map(SEXP list) {
  return (FeatureMap){(FeatureKind)int_field(list, "kind"), mat_field(list, "omega"),
                      mat_field(list, "phase").v,           real_field(list, "beta"),
                      real_field(list, "second"),           flag_field(list, "intercept"),
                      flag_field(list, "partial")};
}

SEXP new_matrix(int rows, int cols) {
  SEXP x = Rf_allocMatrix(REALSXP, rows, cols);
  prefer_huge_pages(REAL(x), (size_t)rows * (size_t)cols * sizeof(double));
  return x;
}

SEXP from_mat(Mat M) {
  if (!M.v) return R_NilValue;
  SEXP x = new_matrix(M.rows, M.cols);
  mat_copy(mat_view(REAL(x), M.rows, M.cols), M);
  return x;
}

SEXP from_doubles(const double *values, int count) {
  SEXP x = Rf_allocVector(REALSXP, count);
  for (int i = 0; i < count; i++) REAL(x)[i] = values[i];
  return x;
}

static SEXP real_or_na(double value) {
  return Rf_ScalarReal(isnan(value) ? NA_REAL : value);
}

SEXP from_fit(const Fit *fit) {
  const char *names[] = {"X",    "C",     "Cp",    "Cn",    "trace", "last.change", "converged",
                         "loss", "ridge", "guard", "bound", "gap",   "anchors",     ""};
  SEXP list = PROTECT(Rf_mkNamed(VECSXP, names));
  const Mat factors[] = {fit->X, fit->C, fit->Cp, fit->Cn};
  const double numbers[] = {fit->loss, fit->ridge, fit->guard, fit->bound, fit->gap};
  int at = 0;
  for (int i = 0; i < 4; i++) SET_VECTOR_ELT(list, at++, from_mat(factors[i]));
  SET_VECTOR_ELT(list, at++, from_doubles(fit->trace.objective, fit->trace.iterations));
  SET_VECTOR_ELT(list, at++, Rf_ScalarReal(fit->trace.last_change));
  SET_VECTOR_ELT(list, at++, Rf_ScalarLogical(fit->trace.converged));
  for (int i = 0; i < 5; i++) SET_VECTOR_ELT(list, at++, real_or_na(numbers[i]));
  int *anchors =
      fit->anchors ? INTEGER(SET_VECTOR_ELT(list, at, Rf_allocVector(INTSXP, fit->X.cols))) : NULL;
  for (int q = 0; anchors && q < fit->X.cols; q++) anchors[q] = fit->anchors[q] + 1;
  UNPROTECT(1);
  return list;
}

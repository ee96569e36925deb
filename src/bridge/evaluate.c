// Entries that make one pass over the data.
#include "bridge/bridge.h"
#include "data/distances.h"
#include "linalg/product.h"
#include "model/predict.h"
#include "model/statistics.h"

#include <math.h>

SEXP statistics_entry(Exec *ex, SEXP arguments) {
  const Samples samples = as_samples(field(arguments, "samples"));
  const Mat X = mat_field(arguments, "X"), C = mat_field(arguments, "C");
  const char *names[] = {"B", "XB", "sums", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, new_matrix(C.rows, samples.A.cols));
  if (flag_field(arguments, "keep.fitted"))
    SET_VECTOR_ELT(result, 1, new_matrix(X.rows, samples.A.cols));
  const Mat B = mat_field(result, "B");
  mat_mul(ex, B, C, samples.A);
  const FitSums sums = statistics_of(ex, &samples, X, B, mat_field(result, "XB"));
  SET_VECTOR_ELT(result, 2, from_doubles(sums.all, FIT_SUM_COUNT));
  UNPROTECT(1);
  return result;
}

SEXP predict_entry(Exec *ex, SEXP arguments) {
  const FeatureMap map = as_feature_map(field(arguments, "map"));
  const Predictor predictor = {mat_field(arguments, "X"), mat_field(arguments, "C"),
                               map.omega.v ? &map : NULL,
                               (PredictionType)int_field(arguments, "type"), NA_REAL};
  const Mat inputs = mat_field(arguments, "inputs");
  const char *names[] = {"values", "complete", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0,
                 new_matrix(predictor.type == PREDICT_CLASS ? 1 : predictor.X.rows, inputs.cols));
  const bool complete = predict(ex, &predictor, inputs, mat_field(result, "values"));
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(complete));
  UNPROTECT(1);
  return result;
}

SEXP features_entry(Exec *ex, SEXP arguments) {
  const FeatureMap map = as_feature_map(field(arguments, "map"));
  const Mat U = mat_field(arguments, "U");
  SEXP Z = PROTECT(new_matrix(map.omega.rows, U.cols));
  features_apply(ex, &map, U, as_mat(Z));
  UNPROTECT(1);
  return Z;
}

SEXP nearest_entry(Exec *ex, SEXP arguments) {
  const Mat U = mat_field(arguments, "U");
  double *squares = vec_new(ex, U.cols);
  nearest_distances(ex, U, mat_field(arguments, "V"), flag_field(arguments, "self"), squares);
  return from_doubles(squares, U.cols);
}

SEXP range_entry(Exec *ex, SEXP arguments) {
  SEXP x = field(arguments, "x");
  const Range range = ex->kernels->range(Rf_xlength(x), REAL_RO(x));
  const double values[] = {range.least, range.greatest, range.all_finite};
  return from_doubles(values, 3);
}

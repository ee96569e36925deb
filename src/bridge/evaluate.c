// Entries that run outside a grid of fits.
#include "bridge/bridge.h"
#include "data/distances.h"
#include "model/kmeans.h"
#include "model/predict.h"
#include "model/statistics.h"

#include <math.h>

SEXP statistics_entry(Exec *ex, SEXP arguments) {
  const Samples samples = as_samples(field(arguments, "samples"));
  const Mat X = mat_field(arguments, "X"), B = mat_field(arguments, "B");
  const char *names[] = {"XB", "sums", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  if (flag_field(arguments, "keep.fitted")) SET_VECTOR_ELT(result, 0, new_matrix(X.rows, B.cols));
  const FitSums sums = statistics_of(ex, &samples, X, B, mat_field(result, "XB"));
  SET_VECTOR_ELT(result, 1, from_doubles(sums.all, FIT_SUM_COUNT));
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
                 new_matrix(predictor.type == PREDICT_CLASS
                                ? 1
                                : (predictor.X.v ? predictor.X : predictor.C).rows,
                            inputs.cols));
  const bool complete = predict(ex, &predictor, inputs, mat_field(result, "values"));
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(complete));
  UNPROTECT(1);
  return result;
}

SEXP features_entry(Exec *ex, SEXP arguments) {
  const FeatureMap map = as_feature_map(field(arguments, "map"));
  const Mat U = mat_field(arguments, "U");
  SEXP Z = PROTECT(new_matrix(feature_count(&map), U.cols));
  features_apply(ex, &map, U, as_mat(Z));
  UNPROTECT(1);
  return Z;
}

SEXP feature_peak_entry(Exec *ex, SEXP arguments) {
  const FeatureMap map = as_feature_map(field(arguments, "map"));
  return Rf_ScalarReal(features_peak(ex, &map, mat_field(arguments, "U")));
}

SEXP feature_moments_entry(Exec *ex, SEXP arguments) {
  const FeatureMap map = as_feature_map(field(arguments, "map"));
  const Mat U = mat_field(arguments, "U");
  double *sums = vec_new(ex, imax(feature_count(&map), U.rows));
  const Moments moments = features_moments(ex, &map, mat_field(arguments, "Y"), U, sums);
  const char *names[] = {"S", "G0", "Y.squares", "A.sums", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, from_mat(moments.S));
  SET_VECTOR_ELT(result, 1, from_mat(moments.G));
  SET_VECTOR_ELT(result, 2, Rf_ScalarReal(moments.total));
  SET_VECTOR_ELT(result, 3, from_doubles(sums, moments.S.rows));
  UNPROTECT(1);
  return result;
}

SEXP nearest_entry(Exec *ex, SEXP arguments) {
  const Mat U = mat_field(arguments, "U");
  double *squares = vec_new(ex, U.cols);
  nearest_distances(ex, U, mat_field(arguments, "V"), flag_field(arguments, "self"), squares);
  return from_doubles(squares, U.cols);
}

SEXP kmeans_entry(Exec *ex, SEXP arguments) {
  const Mat Y = mat_field(arguments, "Y");
  SEXP picks = field(arguments, "picks");
  const int K = Rf_nrows(picks), count = Rf_ncols(picks);
  const char *names[] = {"centres", "squares", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, new_matrix(Y.rows, Rf_length(picks)));
  SET_VECTOR_ELT(result, 1, new_matrix(K, count));
  const Mat centres = mat_field(result, "centres"), squares = mat_field(result, "squares");
  Clustering *starts = exec_alloc(ex, (size_t)count, sizeof *starts);
  for (int s = 0; s < count; s++)
    starts[s] = (Clustering){INTEGER_RO(picks) + (ptrdiff_t)s * K, mat_cols(centres, s * K, K),
                             mat_col(squares, s)};
  kmeans(ex, Y, int_field(arguments, "rounds"), starts, count);
  UNPROTECT(1);
  return result;
}

SEXP range_entry(Exec *ex, SEXP arguments) {
  SEXP x = field(arguments, "x");
  const Range range = ex->kernels->range(Rf_xlength(x), REAL_RO(x));
  const double values[] = {range.least, range.greatest, range.all_finite};
  return from_doubles(values, 3);
}

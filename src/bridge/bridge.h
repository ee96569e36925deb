// Between R objects and the core's structs. R has checked every type and shape by now.
#ifndef FASTNMFKC_BRIDGE_H
#define FASTNMFKC_BRIDGE_H

#include "data/features.h"
#include "data/graph.h"
#include "data/samples.h"
#include "model/fit.h"
#include "model/settings.h"

#include <Rinternals.h>

// Runs on the main thread and may use both R's API and the core. `arguments` is a named list.
typedef SEXP (*Entry)(Exec *ex, SEXP arguments);

// Runs an entry under the `runtime` of R/runtime.R. However it ends, the core's memory is freed
// first; an interrupt or error that arose on the way then continues to the caller's handlers.
SEXP bridge_run(Entry entry, SEXP arguments, SEXP runtime);

// An element of a named list; NULL if there is none.
SEXP field(SEXP list, const char *name);
double real_field(SEXP list, const char *name);
int int_field(SEXP list, const char *name);
bool flag_field(SEXP list, const char *name);
const int *ints_field(SEXP list, const char *name);

// A view of a double matrix, or of a vector as one column. NULL gives no matrix.
Mat as_mat(SEXP x);
Mat mat_field(SEXP list, const char *name);

Samples as_samples(SEXP list);
Table as_table(SEXP x);
WeightedTable as_weighted_table(SEXP list);
Settings as_settings(SEXP list);
Start as_start(SEXP list);
FeatureMap as_feature_map(SEXP list);

// A new R matrix for the core to fill.
SEXP new_matrix(int rows, int cols);
SEXP from_mat(Mat M);
SEXP from_doubles(const double *values, int count);
SEXP from_fit(const Fit *fit);

SEXP regression_grid_entry(Exec *ex, SEXP arguments);
SEXP table_grid_entry(Exec *ex, SEXP arguments);
SEXP scores_entry(Exec *ex, SEXP arguments);
SEXP feature_peak_entry(Exec *ex, SEXP arguments);
SEXP feature_moments_entry(Exec *ex, SEXP arguments);
SEXP network_grid_entry(Exec *ex, SEXP arguments);
SEXP sparse_valid_entry(Exec *ex, SEXP arguments);
SEXP symmetric_entry(Exec *ex, SEXP arguments);
SEXP compress_entry(Exec *ex, SEXP arguments);
SEXP table_statistics_entry(Exec *ex, SEXP arguments);
SEXP nearest_entry(Exec *ex, SEXP arguments);
SEXP kmeans_entry(Exec *ex, SEXP arguments);
SEXP statistics_entry(Exec *ex, SEXP arguments);
SEXP predict_entry(Exec *ex, SEXP arguments);
SEXP features_entry(Exec *ex, SEXP arguments);
SEXP range_entry(Exec *ex, SEXP arguments);

#endif

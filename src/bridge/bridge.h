// Between R objects and the core's structs. R has checked every type and shape by now. Everything
// crosses by name, and a name that is missing is an error.
#ifndef FASTNMFKC_BRIDGE_H
#define FASTNMFKC_BRIDGE_H

#include "data/features.h"
#include "engine/fit.h"
#include "engine/settings.h"

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

// Runs on the main thread and may use both R's API and the core. `arguments` is a named list.
typedef SEXP Entry(Exec *ex, SEXP arguments);

Entry grid_entry, scores_entry, predict_entry, statistics_entry, features_entry, feature_peak_entry,
    feature_moments_entry, nearest_entry, likelihoods_entry, twins_entry, distances_entry,
    range_entry, sparse_valid_entry, symmetric_entry, compress_entry, shares_entry, linalg_entry;

// The one way in: runs the entry that `runtime` (see R/engine-runtime.R) names. However it ends,
// the core's memory is freed first; an interrupt or error on the way then continues to the caller.
SEXP ffi_run(SEXP arguments, SEXP runtime);

// An element of a named list, which may be NULL.
SEXP field(SEXP list, const char *name);
double real_field(SEXP list, const char *name);
int int_field(SEXP list, const char *name);
bool flag_field(SEXP list, const char *name);
const int *ints_field(SEXP list, const char *name);
Mat mat_field(SEXP list, const char *name);

// The place of a string field among `choices`, an array of names that an enum indexes.
int choice_field(SEXP list, const char *name, const char *const *choices, size_t count);
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CHOICE(list, name, choices) choice_field(list, name, choices, COUNT_OF(choices))

// A view of a double matrix, or of a vector as one column. NULL gives no matrix.
Mat as_mat(SEXP x);
Sparse as_sparse(SEXP list);
Table as_table(SEXP x);
Samples as_samples(SEXP list);
Penalty as_penalty(SEXP list);
Settings as_settings(SEXP list);
FeatureMap as_feature_map(SEXP list);

// A new R matrix for the core to fill.
SEXP new_matrix(int rows, int cols);
SEXP from_mat(Mat M);
// `names` may be NULL.
SEXP from_doubles(const double *values, const char *const *names, int count);
SEXP from_parts(const Part *parts, int count);

// X B with these dimnames, formed on first use.
SEXP deferred_product(SEXP X, SEXP B, SEXP dimnames);
void deferred_register(DllInfo *dll);

#endif

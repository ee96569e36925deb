#include "bridge/bridge.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

// Each name is the routine ffi_<name>(arguments, runtime), which runs <name>_entry.
// clang-format off
#define ROUTINES(EACH) \
  EACH(regression_grid) EACH(table_grid) EACH(network_grid) \
  EACH(features) EACH(feature_peak) EACH(feature_moments) EACH(nearest) EACH(kmeans) \
  EACH(predict) EACH(scores) EACH(statistics) EACH(table_statistics) \
  EACH(range) EACH(sparse_valid) EACH(symmetric) EACH(compress)
// clang-format on

#define DEFINE(name)                                                                               \
  static SEXP ffi_##name(SEXP arguments, SEXP runtime) {                                           \
    return bridge_run(name##_entry, arguments, runtime);                                           \
  }
ROUTINES(DEFINE)

// The cast through void (*)(void) tells the compiler that the change of type is meant.
#define REGISTER(name) {"ffi_" #name, (DL_FUNC)(void (*)(void))ffi_##name, 2},
static const R_CallMethodDef ROUTINE_TABLE[] = {ROUTINES(REGISTER){NULL, NULL, 0}};

void R_init_fastnmfkc(DllInfo *dll);

attribute_visible void R_init_fastnmfkc(DllInfo *dll) {
  R_registerRoutines(dll, NULL, ROUTINE_TABLE, NULL, NULL);
  R_useDynamicSymbols(dll, FALSE);
  R_forceSymbols(dll, TRUE);
}

// Entries that fit. Each takes `splits`, `partitions` and `cells` as R/grid.R builds them.
#include "bridge/bridge.h"
#include "model/factorisation.h"
#include "model/nonnegative.h"
#include "model/signed.h"
#include "select/network_grid.h"
#include "select/regression_grid.h"
#include "select/table_grid.h"

static GridCell as_cell(Exec *ex, SEXP list) {
  SEXP starts = field(list, "starts");
  const int count = Rf_length(starts);
  Start *converted = exec_alloc(ex, (size_t)count, sizeof(Start));
  for (int k = 0; k < count; k++) converted[k] = as_start(VECTOR_ELT(starts, k));
  GridCell cell = {int_field(list, "split") - 1, int_field(list, "rank"), converted, count};
  const int predictions = int_field(list, "predictions");
  if (predictions > 0) cell.predictions = vec_new(ex, predictions);
  return cell;
}

static Grid as_grid(Exec *ex, SEXP arguments) {
  SEXP items = field(arguments, "splits"), cells = field(arguments, "cells");
  const int *partitions = ints_field(arguments, "partitions");
  Split *splits = exec_alloc(ex, (size_t)Rf_length(items), sizeof(Split));
  for (int s = 0; s < Rf_length(items); s++) {
    SEXP held = VECTOR_ELT(items, s);
    splits[s] = (Split){INTEGER_RO(held), Rf_length(held), partitions[s] - 1};
  }
  const Grid grid = {splits,
                     Rf_length(items),
                     exec_alloc(ex, (size_t)Rf_length(cells), sizeof(GridCell)),
                     Rf_length(cells),
                     int_field(arguments, "max.rank"),
                     flag_field(arguments, "keep.fits"),
                     as_settings(field(arguments, "settings")).loss};
  for (int c = 0; c < grid.cell_count; c++) grid.cells[c] = as_cell(ex, VECTOR_ELT(cells, c));
  return grid;
}

static SEXP from_cell(const GridCell *cell, bool keep_fits, int predictions) {
  SEXP result = PROTECT(Rf_allocVector(VECSXP, keep_fits ? cell->start_count : 2));
  if (keep_fits) {
    for (int k = 0; k < cell->start_count; k++) SET_VECTOR_ELT(result, k, from_fit(&cell->fits[k]));
  } else {
    SET_VECTOR_ELT(result, 0, from_doubles(cell->score.all, SCORE_COUNT));
    SET_VECTOR_ELT(result, 1, from_doubles(cell->predictions, predictions));
  }
  UNPROTECT(1);
  return result;
}

// For each cell, its fits; or its score and predictions.
static SEXP from_grid(const Grid *grid, SEXP arguments) {
  SEXP cells = field(arguments, "cells"),
       results = PROTECT(Rf_allocVector(VECSXP, grid->cell_count));
  for (int c = 0; c < grid->cell_count; c++) {
    const int predictions = int_field(VECTOR_ELT(cells, c), "predictions");
    SET_VECTOR_ELT(results, c, from_cell(&grid->cells[c], grid->keep_fits, predictions));
  }
  UNPROTECT(1);
  return results;
}

static bool any_start_is_warm(const Grid *grid) {
  for (int c = 0; c < grid->cell_count; c++)
    if (starts_warm(grid->cells[c].starts)) return true;
  return false;
}

SEXP regression_grid_entry(Exec *ex, SEXP arguments) {
  const Settings settings = as_settings(field(arguments, "settings"));
  const Grid grid = as_grid(ex, arguments);
  const Coding coding =
      regression_coding(&settings, !settings.nonnegative && any_start_is_warm(&grid));
  RegressionGrid task = {as_samples(field(arguments, "samples")),
                         NULL,
                         &settings,
                         coding,
                         (HoldoutKind)int_field(arguments, "holds"),
                         settings.nonnegative ? nonnegative_fit : signed_fit};
  SEXP gram = field(arguments, "gram");
  Moments moments = {.S = mat_field(gram, "S"), .G = mat_field(gram, "G0")};
  if (moments.S.v) {
    moments.total = real_field(gram, "Y.squares");
    moments.count = real_field(gram, "N");
    moments = moments_recoded(ex, moments, mat_field(gram, "A.constant").v, coding);
    task.moments = &moments;
  }
  regression_grid_run(ex, &grid, &task);
  return from_grid(&grid, arguments);
}

SEXP table_grid_entry(Exec *ex, SEXP arguments) {
  const Settings settings = as_settings(field(arguments, "settings"));
  const Grid grid = as_grid(ex, arguments);
  const TableGrid task = {as_weighted_table(field(arguments, "data")), mat_field(arguments, "A"),
                          &settings, (HoldoutKind)int_field(arguments, "holds")};
  table_grid_run(ex, &grid, &task);
  return from_grid(&grid, arguments);
}

SEXP scores_entry(Exec *ex, SEXP arguments) {
  const Settings settings = {.loss = (LossFunction)int_field(arguments, "loss")};
  return from_mat(factorisation_scores(ex, as_weighted_table(field(arguments, "data")), &settings,
                                       mat_field(arguments, "X")));
}

SEXP network_grid_entry(Exec *ex, SEXP arguments) {
  const Settings settings = as_settings(field(arguments, "settings"));
  const Grid grid = as_grid(ex, arguments);
  const NetworkGrid task = {as_weighted_table(field(arguments, "network")), &settings,
                            (NetworkType)int_field(arguments, "type"),
                            ints_field(arguments, "groups")};
  network_grid_run(ex, &grid, &task);
  return from_grid(&grid, arguments);
}

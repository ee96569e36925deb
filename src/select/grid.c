// Splits go in batches that bound the memory held. A batch is one ordered list of tasks: prepare
// each split, specialise each cell, fit each start, score each cell. A task waits only for those
// that it needs and writes only its own slot, so the results do not depend on the threads.
#include "select/grid.h"

enum { MOST_SPLITS_AT_ONCE = 32 };
static const double BATCH_BYTES = 1e9;

typedef enum { PREPARE, SPECIALISE, FIT, SCORE, PHASES } Phase;

// What a split or a cell shares.
typedef struct {
  const void *value;
  atomic_int done; // tasks: for a cell, its specialising and then its fits
} Shared;

typedef struct {
  Phase phase;
  int slot, cell, start; // positions within the batch; `slot` is the split's
  Arena *arena;          // for what the task leaves behind
} Item;

typedef struct {
  const Grid *grid;
  const GridModel *model;
  GridCell *cells;
  int counts[PHASES];
  Item *items;
  Shared *prepared, *specialised;
} Batch;

static void score_cell(Exec *ex, const Batch *batch, GridCell *cell, const void *prepared) {
  const Fit *best = cell->fits;
  for (int k = 1; k < cell->start_count; k++)
    if (cell->fits[k].loss < best->loss || isnan(best->loss)) best = &cell->fits[k];
  Scorer scorer = {.loss = batch->grid->loss, .predictions = cell->predictions};
  batch->model->score(ex, prepared, best, &scorer);
  cell->score = scorer.score;
  cell->score.all[SCORE_STEPS] = best->trace.iterations;
  cell->score.all[SCORE_CONVERGED] = best->trace.converged;
}

static void run_item(Exec *ex, void *context, int index) {
  const Batch *batch = context;
  const GridModel *model = batch->model;
  const Item item = batch->items[index];
  GridCell *cell = &batch->cells[item.cell];
  Shared *split = &batch->prepared[item.slot], *own = &batch->specialised[item.cell];
  Exec kept = exec_in(ex, item.arena);
  if (item.phase == PREPARE) {
    split->value = model->prepare(&kept, model->context, cell->split);
    arena_trim(item.arena);
    split->done++;
    return;
  }
  if (item.phase == SPECIALISE) {
    exec_await(ex, &split->done, 1);
    own->value = model->specialise(&kept, split->value, cell->rank);
  } else if (item.phase == FIT) {
    exec_await(ex, &own->done, 1);
    const Fit fit = model->fit(ex, own->value, &cell->starts[item.start]);
    cell->fits[item.start] = fit_clone(&kept, fit);
    cell->fits[item.start].anchors = cell->starts[item.start].anchors;
    exec_advance(ex);
  } else {
    exec_await(ex, &own->done, 1 + cell->start_count);
    score_cell(ex, batch, cell, split->value);
  }
  own->done++;
}

static bool opens_split(const GridCell *cells, int c) {
  return c == 0 || cells[c].split != cells[c - 1].split;
}

// Takes whole splits, from cell `first` on, while they fit.
static Batch plan_batch(const Grid *grid, const GridModel *model, int first) {
  Batch batch = {grid, model, grid->cells + first};
  double bytes = 0;
  for (int c = 0; first + c < grid->cell_count; c++) {
    if (opens_split(batch.cells, c)) {
      if (batch.counts[PREPARE] == MOST_SPLITS_AT_ONCE || bytes > BATCH_BYTES) break;
      batch.counts[PREPARE]++;
      bytes += model->split_bytes;
    }
    bytes += model->cell_bytes;
    batch.counts[SPECIALISE]++;
    batch.counts[FIT] += batch.cells[c].start_count;
    batch.counts[SCORE] += !grid->keep_fits;
  }
  return batch;
}

// A split's specialising is followed at once by its fits, which gives work to a thread that would
// otherwise wait for the last split to be prepared.
static void list_items(const Batch *batch, Arena *arenas) {
  const int cells = batch->counts[SPECIALISE];
  int next = batch->counts[PREPARE], scored = next + cells + batch->counts[FIT];
  for (int first = 0, end, slot = 0; first < cells; first = end, slot++) {
    for (end = first + 1; end < cells && !opens_split(batch->cells, end);) end++;
    batch->items[slot] = (Item){PREPARE, slot, first};
    for (int c = first; c < end; c++) batch->items[next++] = (Item){SPECIALISE, slot, c};
    // Ranks usually ascend, and the long fits should not be left for the end.
    for (int c = end - 1; c >= first; c--)
      for (int k = 0; k < batch->cells[c].start_count; k++)
        batch->items[next++] = (Item){FIT, slot, c, k};
    for (int c = first; c < end && batch->counts[SCORE] > 0; c++)
      batch->items[scored++] = (Item){SCORE, slot, c};
  }
  for (int i = 0; i < scored; i++) batch->items[i].arena = &arenas[i];
}

static void run_batch(Exec *ex, Batch batch) {
  const int *counts = batch.counts;
  const int total = counts[PREPARE] + counts[SPECIALISE] + counts[FIT] + counts[SCORE];
  Item *items = batch.items = exec_alloc(ex, (size_t)total, sizeof(Item));
  batch.prepared = exec_zeros(ex, (size_t)counts[PREPARE], sizeof(Shared));
  batch.specialised = exec_zeros(ex, (size_t)counts[SPECIALISE], sizeof(Shared));
  list_items(&batch, exec_new_arenas(ex, total));
  // While a phase has a single task, that task gets all the threads.
  int alone = 0;
  for (; alone < PHASES && counts[alone] == 1; alone++, batch.items++)
    exec_for(ex, 1, run_item, &batch);
  exec_for(ex, total - alone, run_item, &batch);
  for (int i = 0; i < total; i++)
    if (items[i].phase != FIT || !batch.grid->keep_fits) arena_free(items[i].arena);
}

void grid_run(Exec *ex, const Grid *grid, const GridModel *model) {
  for (int c = 0; c < grid->cell_count; c++)
    grid->cells[c].fits = exec_alloc(ex, (size_t)grid->cells[c].start_count, sizeof(Fit));
  for (int first = 0; first < grid->cell_count;) {
    const Batch batch = plan_batch(grid, model, first);
    run_batch(ex, batch);
    first += batch.counts[SPECIALISE];
  }
}

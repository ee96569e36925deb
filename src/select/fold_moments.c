#include "select/fold_moments.h"

#include <math.h>
#include <string.h>

enum { LEAST_GROUPS = 10 };
static const double MOST_BYTES = 1e9;

struct FoldMoments {
  const Grid *grid;
  const Samples *samples;
  Frame frame;
  int groups;       // per partition; one more holds the columns that no fold does
  int **group_of;   // per partition, each column's group
  Moments *moments; // partitions x (groups + 1)
};

// The samples of one group, with the weights of `samples`.
static void add_group(Exec *ex, const Samples *samples, const int *group_of, int group,
                      Moments *moments) {
  const Mark mark = exec_mark(ex);
  double *weights = vec_new(ex, samples->Y.cols);
  for (int n = 0; n < samples->Y.cols; n++)
    weights[n] = group_of[n] == group ? column_weight(samples, n) : 0;
  moments_add_samples(ex, moments, &(Samples){samples->Y, samples->A, .column_weights = weights});
  exec_release(ex, mark);
}

static void take_group(Exec *ex, void *context, int index) {
  const FoldMoments *shared = context;
  const int *group_of = shared->group_of[index / (shared->groups + 1)];
  if (group_of)
    add_group(ex, shared->samples, group_of, index % (shared->groups + 1), &shared->moments[index]);
}

// Only for the partitions that this grid has cells in.
static void assign_groups(Exec *ex, const FoldMoments *shared) {
  const Grid *grid = shared->grid;
  const int N = shared->samples->Y.cols;
  for (int c = 0; c < grid->cell_count; c++) {
    const int partition = grid->splits[grid->cells[c].split].partition;
    if (shared->group_of[partition]) continue;
    int *group_of = shared->group_of[partition] = exec_alloc(ex, (size_t)N, sizeof(int));
    for (int n = 0; n < N; n++) group_of[n] = shared->groups;
    for (int s = 0, fold = 0; s < grid->split_count; s++) {
      const Split split = grid->splits[s];
      if (split.partition != partition) continue;
      for (int i = 0; i < split.count; i++) group_of[split.items[i]] = fold % shared->groups;
      fold++;
    }
  }
}

const FoldMoments *fold_moments_new(Exec *ex, const Grid *grid, const Samples *samples,
                                    Coding coding) {
  const int partitions = grid->splits[grid->split_count - 1].partition + 1;
  const int folds = grid->split_count / partitions, P = samples->Y.rows;
  FoldMoments *shared = exec_alloc(ex, 1, sizeof(FoldMoments));
  *shared = (FoldMoments){grid, samples, frame_new(ex, samples, coding),
                          .groups = imin(folds, imax(LEAST_GROUPS, (int)sqrt(folds)))};
  const int count = partitions * (shared->groups + 1), D = shared->frame.D;
  if (8.0 * count * D * (D + (double)P) > MOST_BYTES) return NULL;
  shared->group_of = exec_zeros(ex, (size_t)partitions, sizeof(int *));
  assign_groups(ex, shared);
  shared->moments = exec_alloc(ex, (size_t)count, sizeof(Moments));
  for (int i = 0; i < count; i++) shared->moments[i] = moments_empty(ex, shared->frame, P);
  exec_for(ex, count, take_group, shared);
  return shared;
}

const Moments *fold_moments_of(Exec *ex, const FoldMoments *shared, int split,
                               const Samples *training) {
  // A row may be constant in the training columns alone, and is then their intercept.
  const Frame own = frame_new(ex, training, CODING_RAW);
  if (memcmp(own.constant, shared->frame.constant, (size_t)own.D * sizeof(bool)) != 0) return NULL;
  const Split held = shared->grid->splits[split];
  const int *group_of = shared->group_of[held.partition], group = group_of[held.items[0]];
  Moments *moments = exec_alloc(ex, 1, sizeof(Moments));
  *moments = moments_empty(ex, shared->frame, training->Y.rows);
  add_group(ex, training, group_of, group, moments);
  for (int other = 0; other <= shared->groups; other++)
    if (other != group)
      moments_add(ex, moments, &shared->moments[held.partition * (shared->groups + 1) + other]);
  moments_finish(ex, moments);
  return moments;
}

#include "blocks/fold_moments.h"

#include <math.h>
#include <string.h>

enum { LEAST_GROUPS = 10 };
static const double MOST_BYTES = 1e9;

struct FoldMoments {
  Samples samples;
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
  const int group = index % (shared->groups + 1);
  Moments *moments = &shared->moments[index];
  bool is_used = false;
  for (int n = 0; n < shared->samples.Y.cols; n++) is_used |= group_of[n] == group;
  if (!is_used) return; // its sums are never read, and take no memory
  mat_fill(moments->S, 0);
  mat_fill(moments->G, 0);
  add_group(ex, &shared->samples, group_of, group, moments);
}

static void assign_groups(Exec *ex, const Problem *problem, const FoldMoments *shared) {
  const int N = shared->samples.Y.cols;
  for (int r = 0, fold = 0; r < problem->resample_count; r++, fold++) {
    const Resample resample = problem->resamples[r];
    int **group_of = &shared->group_of[resample.partition];
    if (!*group_of) {
      *group_of = exec_alloc(ex, (size_t)N, sizeof(int));
      for (int n = 0; n < N; n++) (*group_of)[n] = shared->groups;
      fold = 0;
    }
    for (int i = 0; i < resample.held.count; i++)
      (*group_of)[resample.held.items[i]] = fold % shared->groups;
  }
}

const FoldMoments *fold_moments_new(Exec *ex, const Problem *problem, Coding coding) {
  const Samples samples = samples_simplified(ex, problem->samples);
  const int partitions = problem->resamples[problem->resample_count - 1].partition + 1;
  const int folds = problem->resample_count / partitions, P = samples.Y.rows;
  for (int r = 0; r < problem->resample_count; r++)
    if (problem->resamples[r].weights) return NULL;
  if (folds < 2 || weighs_cells(&samples)) return NULL;
  const bool is_kernel = problem->holds == HOLD_KERNEL_COLUMNS;
  if (is_kernel && (folds > LEAST_GROUPS || coding != CODING_RAW)) return NULL;
  FoldMoments *shared = exec_alloc(ex, 1, sizeof(FoldMoments));
  *shared = (FoldMoments){samples, frame_new(ex, &samples, coding),
                          .groups = imin(folds, imax(LEAST_GROUPS, (int)sqrt(folds)))};
  const int count = partitions * (shared->groups + 1), D = shared->frame.D;
  if (8.0 * count * D * (D + (double)P) > MOST_BYTES) return NULL;
  shared->group_of = exec_zeros(ex, (size_t)partitions, sizeof(int *));
  assign_groups(ex, problem, shared);
  shared->moments = exec_alloc(ex, (size_t)count, sizeof(Moments));
  for (int i = 0; i < count; i++)
    shared->moments[i] = (Moments){shared->frame, mat_new(ex, D, D), mat_new(ex, P, D)};
  exec_for(ex, count, take_group, shared);
  return shared;
}

// Adds the terms of the `kept` covariates alone.
static void add_kept(Moments *moments, const Moments *more, Subset kept) {
  for (int j = 0; j < kept.count; j++) {
    const double *from = mat_col(more->S, kept.items[j]);
    double *to = mat_col(moments->S, j);
    for (int i = j; i < kept.count; i++) to[i] += from[kept.items[i]];
    for (int p = 0; p < more->G.rows; p++) AT(moments->G, p, j) += AT(more->G, p, kept.items[j]);
  }
  moments->total += more->total;
  moments->count += more->count;
  moments->weight += more->weight;
}

// The fold is a group of its own, and the kernel is not centred.
const Moments *fold_moments_of_kernel(Exec *ex, const FoldMoments *shared, Resample fold,
                                      const Samples *training) {
  const int *group_of = shared->group_of[fold.partition], group = group_of[fold.held.items[0]];
  const Subset kept = subset_without(ex, fold.held, shared->samples.Y.cols);
  Moments *moments = exec_alloc(ex, 1, sizeof(Moments));
  *moments = moments_empty(ex, frame_new(ex, training, CODING_RAW), training->Y.rows);
  for (int other = 0; other <= shared->groups; other++) {
    const Moments *more = &shared->moments[fold.partition * (shared->groups + 1) + other];
    if (other != group && more->count > 0) add_kept(moments, more, kept);
  }
  moments_finish(ex, moments);
  return moments;
}

const Moments *fold_moments_of(Exec *ex, const FoldMoments *shared, Resample fold,
                               const Samples *training) {
  // A row may be constant in the training columns alone, and is then their intercept.
  const Frame own = frame_new(ex, training, CODING_RAW);
  if (memcmp(own.constant, shared->frame.constant, (size_t)own.D * sizeof(bool)) != 0) return NULL;
  const int *group_of = shared->group_of[fold.partition], group = group_of[fold.held.items[0]];
  Moments *moments = exec_alloc(ex, 1, sizeof(Moments));
  *moments = moments_empty(ex, shared->frame, training->Y.rows);
  add_group(ex, training, group_of, group, moments);
  for (int other = 0; other <= shared->groups; other++) {
    const Moments *more = &shared->moments[fold.partition * (shared->groups + 1) + other];
    if (other != group && more->count > 0) moments_add(ex, moments, more);
  }
  moments_finish(ex, moments);
  return moments;
}

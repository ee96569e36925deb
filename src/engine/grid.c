// Resamples go in batches that bound the memory held. A batch is one ordered list of tasks: prepare
// each resample, specialise each job, fit each start, score each job. A task waits only for those
// that it needs and writes only its own slot, so the results do not depend on the threads.
#include "engine/grid.h"

#include "engine/holdout.h"

#include <math.h>

enum { MOST_RESAMPLES_AT_ONCE = 32 };
static const double BATCH_BYTES = 1e9;

typedef enum { PREPARE, SPECIALISE, FIT, SCORE, PHASES } Phase;

// What the tasks of a resample or of a job share.
typedef struct {
  Stage stage;
  atomic_int done; // tasks: for a job, its specialising and then its fits
} Slot;

typedef struct {
  Phase phase;
  int resample, job, start; // positions within the batch
  Arena *arena;             // for what the task leaves behind
} Item;

typedef struct {
  const Family *family;
  Stage common;
  Job *jobs;
  int counts[PHASES];
  Item *items;
  Slot *prepared, *specialised;
} Batch;

static void prepare(Exec *ex, const Batch *batch, const Job *job, Stage *stage) {
  *stage = batch->common;
  stage->resample = stage->problem->resamples[job->resample];
  stage->training = holdout_training(ex, stage->problem, stage->resample);
  stage->prepared = batch->family->prepare(ex, stage);
}

static void specialise(Exec *ex, const Batch *batch, const Job *job, Stage *stage) {
  stage->rank = job->candidate.rank;
  stage->rank2 = job->candidate.rank2;
  stage->settings.penalty = job->candidate.penalty;
  if (batch->family->specialise) stage->specialised = batch->family->specialise(ex, stage);
}

static void fit_start(Exec *ex, Exec *kept, const Batch *batch, const Stage *stage, Job *job,
                      int k) {
  Fit fit = batch->family->fit(ex, stage, &job->starts[k]);
  // The published restarts go by the loss alone.
  fit.standing = stage->settings.solver == SOLVER_MU ? fit.loss : fit.objective;
  job->fits[k] = fit_clone(kept, fit);
  exec_advance(ex);
}

static void score_job(Exec *ex, const Batch *batch, Job *job, const Stage *stage) {
  const Fit *best = job->fits;
  for (int k = 1; k < job->start_count; k++)
    if (job->fits[k].standing < best->standing || isnan(best->standing)) best = &job->fits[k];
  Scorer scorer = {.loss = stage->settings.loss, .predictions = job->predictions};
  batch->family->score(ex, stage, best, &scorer);
  job->score = scorer.score;
  job->score.all[SCORE_STEPS] = best->trace.iterations;
  job->score.all[SCORE_CONVERGED] = best->trace.converged;
}

static void run_item(Exec *ex, void *context, int index) {
  const Batch *batch = context;
  const Item item = batch->items[index];
  Job *job = &batch->jobs[item.job];
  Slot *resample = &batch->prepared[item.resample], *own = &batch->specialised[item.job];
  Exec kept = exec_in(ex, item.arena);
  if (item.phase == PREPARE) {
    prepare(&kept, batch, job, &resample->stage);
    arena_trim(item.arena);
    resample->done++;
    return;
  }
  if (item.phase == SPECIALISE) {
    exec_await(ex, &resample->done, 1);
    own->stage = resample->stage;
    specialise(&kept, batch, job, &own->stage);
  } else if (item.phase == FIT) {
    exec_await(ex, &own->done, 1);
    fit_start(ex, &kept, batch, &own->stage, job, item.start);
  } else if (batch->common.problem->scored) {
    exec_await(ex, &own->done, 1 + job->start_count);
    score_job(ex, batch, job, &own->stage);
  }
  if (item.phase != SCORE) own->done++;
}

static bool opens_resample(const Job *jobs, int j) {
  return j == 0 || jobs[j].resample != jobs[j - 1].resample;
}

// Takes whole resamples while they fit. Each may keep a few copies of the data and of its moments.
static void plan_batch(Batch *batch, int left, int threads) {
  const Problem *problem = batch->common.problem;
  const Samples *data = &problem->samples;
  const double P = data->Y.rows, N = data->Y.cols, D = data->A.rows;
  const double per_job = 8 * ((P + N) * problem->max_rank + fmin(D, N) * (fmin(D, N) + P));
  const double listed = sparse_count(data->exceptions) + (double)problem->resamples[0].held.count;
  // The copies of a large sparse table are most of the memory, so there is one for each thread.
  // One thread alone takes them one by one, and so finds its memory ready.
  const int most =
      sparse_count(data->Y.sparse) > 5e5 || threads == 1 ? threads : MOST_RESAMPLES_AT_ONCE;
  double bytes = 0;
  for (int j = 0; j < left; j++) {
    if (opens_resample(batch->jobs, j)) {
      if (batch->counts[PREPARE] == most || bytes > BATCH_BYTES) break;
      batch->counts[PREPARE]++;
      bytes += 4 * per_job + 16 * (table_entries(&data->Y) + 2 * listed) + 8 * D * N;
    }
    bytes += per_job;
    batch->counts[SPECIALISE]++;
    batch->counts[FIT] += batch->jobs[j].start_count;
    batch->counts[SCORE]++;
  }
}

// A resample's specialising is followed at once by its fits, which gives work to a thread that
// would otherwise wait for the last resample to be prepared.
static void list_items(const Batch *batch, Arena *arenas) {
  const int jobs = batch->counts[SPECIALISE];
  int next = batch->counts[PREPARE], last = next + jobs + batch->counts[FIT];
  for (int first = 0, end, slot = 0; first < jobs; first = end, slot++) {
    for (end = first + 1; end < jobs && !opens_resample(batch->jobs, end);) end++;
    batch->items[slot] = (Item){PREPARE, slot, first};
    for (int j = first; j < end; j++) batch->items[next++] = (Item){SPECIALISE, slot, j};
    // Ranks usually ascend, and the long fits should not be left for the end.
    for (int j = end - 1; j >= first; j--)
      for (int k = 0; k < batch->jobs[j].start_count; k++)
        batch->items[next++] = (Item){FIT, slot, j, k};
    for (int j = first; j < end; j++) batch->items[last++] = (Item){SCORE, slot, j};
  }
  for (int i = 0; i < last; i++) batch->items[i].arena = &arenas[i];
}

static void run_batch(Exec *ex, Batch batch) {
  const int *counts = batch.counts;
  const int total = counts[PREPARE] + counts[SPECIALISE] + counts[FIT] + counts[SCORE];
  Item *items = batch.items = exec_alloc(ex, (size_t)total, sizeof(Item));
  batch.prepared = exec_zeros(ex, (size_t)counts[PREPARE], sizeof(Slot));
  batch.specialised = exec_zeros(ex, (size_t)counts[SPECIALISE], sizeof(Slot));
  list_items(&batch, exec_new_arenas(ex, total));
  // While a phase has a single task, that task gets all the threads.
  int alone = 0;
  for (; alone < PHASES && counts[alone] == 1; alone++, batch.items++)
    exec_for(ex, 1, run_item, &batch);
  exec_for(ex, total - alone, run_item, &batch);
  for (int i = 0; i < total; i++)
    if (items[i].phase != FIT || batch.common.problem->scored) arena_free(items[i].arena);
}

void grid_run(Exec *ex, const Problem *problem, const Family *family, Job *jobs, int count) {
  Stage common = {problem, .settings = problem->settings};
  if (problem->scored) common.holdout = holdout_new(ex, &problem->samples);
  if (family->share) common.shared = family->share(ex, &common);
  for (int j = 0; j < count; j++)
    jobs[j].fits = exec_alloc(ex, (size_t)jobs[j].start_count, sizeof(Fit));
  for (int first = 0; first < count;) {
    Batch batch = {family, common, jobs + first};
    plan_batch(&batch, count - first, ex->threads);
    run_batch(ex, batch);
    first += batch.counts[SPECIALISE];
  }
}

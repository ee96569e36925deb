// K-means by the transfers of Hartigan and Wong (1979, Applied Statistics 28, 100-108).
//
// The starts of solver "mu" must equal those from stats::kmeans(), even where data have ties.
// So the vector kernels settle only the comparisons that rounding cannot turn. Close ones are made
// again on plain sums, and the order of the arithmetic below is part of the result.
#include "model/kmeans.h"

#include "linalg/kernels.h"

#include <math.h>
#include <stdint.h>

// As in stats::kmeans(), a quick stage of this many passes ends the run.
enum { MOST_QUICK_PASSES = 50 };

typedef struct {
  int size;
  double leave, join; // times a point's squared distance: what its going saves, its coming costs
  int64_t moved;      // the step of its last transfer
  double drift;       // the length of its centre's path
} Cluster;

// A point's distances to its cluster and to the next best, less and plus their drifts at the time.
typedef struct {
  double own, other;
} Reach;

typedef struct {
  Exec *ex;
  Mat Y, centres;
  Cluster *clusters;
  int (*nearest)[2]; // each point's cluster, and the next best
  Reach *reach;
  int *listed;       // some clusters,
  double *distances; // and the current point's squared distances to them
  int64_t step;      // counts the visits to points
  int quiet;         // the full visits since the last transfer
} Partition;

static double plain_distance(const Partition *p, int point, int cluster) {
  const double *y = mat_col(p->Y, point), *centre = mat_col(p->centres, cluster);
  double sum = 0;
  for (int i = 0; i < p->Y.rows; i++) sum += (y[i] - centre[i]) * (y[i] - centre[i]);
  return sum;
}

static void measure(const Partition *p, int point, int count) {
  p->ex->kernels->distances_to(mat_col(p->Y, point), p->centres, p->listed, count, p->distances);
  exec_tick(p->ex, 3.0 * count * (p->Y.rows + 8));
}

// Whether distance a * times < distance b * above / below, for two places in the list.
static inline bool is_less(const Partition *p, int point, int a, double times, int b, double above,
                           double below) {
  const double left = p->distances[a] * times * below, right = p->distances[b] * above;
  if (fabs(left - right) > 1e-15 * (p->Y.rows + 8) * right) return left < right;
  return plain_distance(p, point, p->listed[a]) * times <
         plain_distance(p, point, p->listed[b]) * above / below;
}

static void resize(Cluster *cluster, int size, int64_t step) {
  *cluster = (Cluster){size, size / (size - 1.0), size / (size + 1.0), step, cluster->drift};
}

// Adds a point to a cluster, or with sign -1 takes it out.
static void shift_centre(const Partition *p, int point, int k, int sign) {
  const double *y = mat_col(p->Y, point), size = p->clusters[k].size;
  double *centre = mat_col(p->centres, k);
  double path = 0;
  for (int i = 0; i < p->Y.rows; i++) {
    const double moved = (centre[i] * size + sign * y[i]) / (size + sign);
    path += (moved - centre[i]) * (moved - centre[i]);
    centre[i] = moved;
  }
  p->clusters[k].drift += sqrt(path);
  resize(&p->clusters[k], p->clusters[k].size + sign, p->step);
}

static void transfer(Partition *p, int point) {
  int *nearest = p->nearest[point];
  const int from = nearest[0], to = nearest[1];
  shift_centre(p, point, from, -1);
  shift_centre(p, point, to, 1);
  nearest[0] = to;
  nearest[1] = from;
  p->reach[point].own = INFINITY;
  p->quiet = 0;
}

// Notes the distances to the first listed cluster and to another.
static void note_reach(const Partition *p, int point, int other) {
  p->reach[point] = (Reach){sqrt(p->distances[0]) - p->clusters[p->listed[0]].drift,
                            sqrt(p->distances[other]) + p->clusters[p->listed[other]].drift};
}

// By the triangle inequality, with a wide margin for rounding.
static bool must_stay(Reach reach, const Cluster *own, const Cluster *other) {
  const double most = reach.own + own->drift + 1e-7 * (own->drift + reach.other),
               least = positive_part(reach.other - other->drift);
  return most * most * own->leave < least * least * other->join;
}

static void find_two_nearest(const Partition *p, int point) {
  int first = 0, second = -1;
  measure(p, point, p->centres.cols);
  for (int k = 1; k < p->centres.cols; k++) {
    if (second >= 0 && !is_less(p, point, k, 1, second, 1, 1)) continue;
    const bool is_first = is_less(p, point, k, 1, first, 1, 1);
    second = is_first ? first : k;
    if (is_first) first = k;
  }
  p->nearest[point][0] = first;
  p->nearest[point][1] = second;
  p->reach[point] = (Reach){INFINITY, 0};
}

// False if a cluster is empty.
static bool take_means(const Partition *p) {
  mat_fill(p->centres, 0);
  for (int k = 0; k < p->centres.cols; k++) p->clusters[k].size = 0;
  for (int point = 0; point < p->Y.cols; point++) {
    const int k = p->nearest[point][0];
    p->ex->kernels->axpy(p->Y.rows, 1, mat_col(p->Y, point), mat_col(p->centres, k));
    p->clusters[k].size++;
  }
  for (int k = 0; k < p->centres.cols; k++) {
    if (p->clusters[k].size == 0) return false;
    resize(&p->clusters[k], p->clusters[k].size, p->step);
    for (int i = 0; i < p->Y.rows; i++) AT(p->centres, i, k) /= p->clusters[k].size;
  }
  return true;
}

// Offers a point every cluster that has changed since the step `since`; all, if its own has.
static void visit_fully(Partition *p, int point, int64_t since) {
  int *nearest = p->nearest[point], count = 0, best = 1;
  const Cluster *own = &p->clusters[nearest[0]];
  if (own->size == 1) return;
  p->listed[count++] = nearest[0];
  p->listed[count++] = nearest[1];
  for (int k = 0; k < p->centres.cols; k++) {
    if (k != nearest[0] && k != nearest[1] && (own->moved > since || p->clusters[k].moved > since))
      p->listed[count++] = k;
  }
  measure(p, point, count);
  double join = p->clusters[nearest[1]].join;
  for (int at = 2; at < count; at++) {
    if (!is_less(p, point, at, 1, best, join, p->clusters[p->listed[at]].join)) continue;
    best = at;
    join = p->clusters[p->listed[at]].join;
  }
  nearest[1] = p->listed[best];
  note_reach(p, point, best);
  if (is_less(p, point, best, join, 0, own->leave, 1)) transfer(p, point);
}

// One pass in which each point may go anywhere; the last began after the step `last`. False once a
// whole round of points has stayed.
static bool full_stage(Partition *p, int64_t last) {
  for (int point = 0; point < p->Y.cols; point++) {
    p->step++;
    p->quiet++;
    visit_fully(p, point, last + point + 1);
    if (p->quiet == p->Y.cols) return false;
  }
  return true;
}

// Whether a point has gone to its next best cluster.
static bool visit_quickly(Partition *p, int point) {
  const int *nearest = p->nearest[point];
  const Cluster *own = &p->clusters[nearest[0]], *other = &p->clusters[nearest[1]];
  const int64_t since = p->step - p->Y.cols;
  if (must_stay(p->reach[point], own, other) || own->size == 1 ||
      (own->moved <= since && other->moved <= since))
    return false;
  p->listed[0] = nearest[0];
  p->listed[1] = nearest[1];
  measure(p, point, 2);
  note_reach(p, point, 1);
  if (!is_less(p, point, 1, 1, 0, own->leave, other->join)) return false;
  transfer(p, point);
  return true;
}

// Passes until a whole round of points has stayed. False if there are too many.
static bool quick_stage(Partition *p) {
  const int64_t end = p->step + (int64_t)MOST_QUICK_PASSES * p->Y.cols;
  for (int point = 0, stayed = 0; stayed < p->Y.cols;
       point = point + 1 < p->Y.cols ? point + 1 : 0) {
    if (++p->step >= end) return false;
    stayed = visit_quickly(p, point) ? 0 : stayed + 1;
  }
  return true;
}

static void improve(Partition *p, int rounds) {
  int64_t last = -1 - (int64_t)p->Y.cols;
  for (int round = 0; round < rounds; round++) {
    const int64_t start = p->step;
    if (!full_stage(p, last) || !quick_stage(p) || p->centres.cols == 2) return;
    last = start;
  }
}

static void sum_squares(const Partition *p, double *squares) {
  for (int i = 0; i < p->Y.rows; i++) {
    for (int point = 0; point < p->Y.cols; point++) {
      const int k = p->nearest[point][0];
      const double difference = AT(p->Y, i, point) - AT(p->centres, i, k);
      squares[k] += difference * difference;
    }
    exec_tick(p->ex, 16.0 * p->Y.cols);
  }
}

typedef struct {
  Mat Y;
  int rounds;
  const Clustering *starts;
} Runs;

static void run_start(Exec *ex, void *context, int index) {
  const Runs *runs = context;
  const Clustering *start = &runs->starts[index];
  const int K = start->centres.cols;
  Partition p = {ex,
                 runs->Y,
                 mat_new(ex, runs->Y.rows, K),
                 exec_zeros(ex, (size_t)K, sizeof *p.clusters),
                 exec_alloc(ex, (size_t)runs->Y.cols, sizeof *p.nearest),
                 exec_alloc(ex, (size_t)runs->Y.cols, sizeof *p.reach),
                 exec_alloc(ex, (size_t)K, sizeof *p.listed),
                 vec_new(ex, K)};
  for (int k = 0; k < K; k++) {
    mat_copy(mat_cols(p.centres, k, 1), mat_cols(p.Y, start->picks[k] - 1, 1));
    p.listed[k] = k;
  }
  for (int point = 0; point < p.Y.cols; point++) find_two_nearest(&p, point);
  const bool filled = take_means(&p);
  mat_fill(mat_view(start->squares, K, 1), filled ? 0 : INFINITY);
  if (filled && K > 1) {
    improve(&p, runs->rounds);
    take_means(&p);
  }
  if (filled) sum_squares(&p, start->squares);
  mat_copy(start->centres, p.centres);
}

void kmeans(Exec *ex, Mat Y, int rounds, const Clustering *starts, int count) {
  exec_for(ex, count, run_start, &(Runs){Y, rounds, starts});
}

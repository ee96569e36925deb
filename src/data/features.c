#include "data/features.h"

#include "data/samples.h"
#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>

typedef struct {
  const FeatureMap *map;
  Mat U, Z;
  int width;
} Mapping;

static void map_block(Exec *ex, void *context, int block) {
  const Mapping *job = context;
  const int first = block * job->width, count = imin(job->width, job->U.cols - first);
  const Mat Z = mat_cols(job->Z, first, count);
  mat_mul(ex, Z, job->map->omega, mat_cols(job->U, first, count));
  for (int n = 0; n < count; n++)
    ex->kernels->cosine(Z.rows, sqrt(2.0 / Z.rows), job->map->phase, mat_col(Z, n));
  exec_tick(ex, 40.0 * (double)mat_size(Z));
}

void features_apply(Exec *ex, const FeatureMap *map, Mat U, Mat Z) {
  Mapping job = {map, U, Z, imax(2 * PANEL, block_width(Z.rows))};
  exec_for(ex, ceil_div(U.cols, job.width), map_block, &job);
}

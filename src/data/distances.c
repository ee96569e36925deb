#include "data/distances.h"

#include "linalg/kernels.h"
#include "linalg/product.h"

#include <math.h>

enum { QUERIES = 2 * STRIP, CANDIDATES = 20 * STRIP };

typedef struct {
  Mat U, Vt;
  bool self;
  double *out;
} Search;

static void search_block(Exec *ex, void *context, int block) {
  const Search *search = context;
  const int first = block * QUERIES, count = imin(QUERIES, search->U.cols - first);
  double *out = search->out + first, *buffer = mat_new(ex, CANDIDATES, count).v;
  mat_fill(mat_view(out, count, 1), INFINITY);
  for (int from = 0; from < search->Vt.rows; from += CANDIDATES) {
    const Mat distances = mat_view(buffer, imin(CANDIDATES, search->Vt.rows - from), count);
    mat_distances(ex, distances, mat_rows(search->Vt, from, distances.rows),
                  mat_cols(search->U, first, count));
    for (int j = 0; j < count; j++) {
      const int own = first + j - from;
      if (search->self && own >= 0 && own < distances.rows) AT(distances, own, j) = INFINITY;
      out[j] = fmin(out[j], ex->kernels->range(distances.rows, mat_col(distances, j)).least);
    }
  }
}

void nearest_distances(Exec *ex, Mat U, Mat V, bool self, double *out) {
  Search search = {U, mat_clone(ex, mat_t(V)), self};
  search.out = out;
  exec_for(ex, ceil_div(U.cols, QUERIES), search_block, &search);
}

#ifndef FASTNMFKC_KMEANS_H
#define FASTNMFKC_KMEANS_H

#include "linalg/matrix.h"

// K-means on the columns of Y from one start, with K columns of Y as the first centres.
typedef struct {
  const int *picks; // their indices, from 1; a repeated column leaves a cluster empty
  Mat centres;      // the result, P x K
  double *squares;  // each cluster's sum of squares; infinite if a cluster starts empty
} Clustering;

// Runs `count` starts, each for at most `rounds` rounds. K is 1, or less than the columns of Y.
void kmeans(Exec *ex, Mat Y, int rounds, const Clustering *starts, int count);

#endif

// The training moments of all column folds from about one pass over the data.
//
// The folds of a partition form groups, whose moments are taken once; a fold trains on the sum of
// the other groups and the rest of its own. Summing, unlike subtracting a fold from the total,
// leaves no trace of the held-out values in the rounding.
#ifndef FASTNMFKC_FOLD_MOMENTS_H
#define FASTNMFKC_FOLD_MOMENTS_H

#include "data/moments.h"
#include "engine/family.h"

typedef struct FoldMoments FoldMoments;

// NULL if the folds are not plain ones, or their groups' moments would take too much memory.
const FoldMoments *fold_moments_new(Exec *ex, const Problem *problem, Coding coding);

// The finished moments of a fold's training samples; NULL if they need a frame of their own.
const Moments *fold_moments_of(Exec *ex, const FoldMoments *shared, Resample fold,
                               const Samples *training);

// The same where the covariates are a kernel, whose held rows the `training` samples lack.
const Moments *fold_moments_of_kernel(Exec *ex, const FoldMoments *shared, Resample fold,
                                      const Samples *training);

#endif

// Nothing in the loss holds a fit in its masked cells. Where the observed cells of a sample say
// little about a component, the exact fit can put values there far outside the data's range. So
// each masked cell counts as observed at a reference, with a share of its row's weight.
//
// The first reference has rank 1: the rows' means, scaled to each sample as far as its size
// predicts cells that it was not taken from. Where the masked cells are few enough to list, it is
// completed by their expected values (blocks/completion.h).
#ifndef FASTNMFKC_PRIOR_H
#define FASTNMFKC_PRIOR_H

#include "data/sides.h"

typedef struct {
  const Sides *mask; // weight 1 on the masked cells; NULL if there are none
  Mat profile;       // P x 1: the first reference is profile[p] * sizes[n]
  Mat sizes;         // N x 1
  Sparse cells;      // the masked cells if they are listed; once completed, with the reference
  double *weight;    // P: each row's mean weight
  double *squares;   // P: its weighted sum of squares
  double *slack;     // P: 1 less its leverage in the first reference
  double *errors;    // P: the reference's loss on new cells, which the family fills in
  double observed;   // the number of cells that are not masked
} Prior;

Prior prior_new(Exec *ex, const Samples *samples, const Sides *sides);

// The same prior towards the expected values, for a fit of this rank. Its mask must list the cells.
Prior prior_completed(Exec *ex, Prior prior, const Samples *samples, const Sides *sides, int rank);

// The share, up to 1, at which the first reference weighs no more than the data; 1 if the cells are
// listed.
double prior_dilution(const Prior *prior);

// The share that a fit of this rank starts at.
double prior_first_share(const Prior *prior, int rank);

// The sides with the prior at this share. The entries of a sparse column may no longer ascend.
Sides prior_applied(Exec *ex, const Prior *prior, const Sides *sides, double share);

// The squared error of X V' in each row, without the prior.
double *prior_row_losses(Exec *ex, const Prior *prior, const Sides *sides, Mat X, Mat V);

// The share that suits a fit with the basis X and these `losses` in its rows. `precision` weighs
// each row's squared residuals.
double prior_share(Exec *ex, const Prior *prior, Mat X, const double *precision,
                   const double *losses);

#endif

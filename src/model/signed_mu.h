#ifndef FASTNMFKC_SIGNED_MU_H
#define FASTNMFKC_SIGNED_MU_H

#include "data/loss.h"
#include "model/driver.h"
#include "model/settings.h"

// C = Cp - Cn, held transposed.
typedef struct {
  Mat X;      // P x Q
  Mat Vp, Vn; // D x Q
} SplitFactors;

// The sign-split multiplicative updates, in place. `damped` takes the weighted form of the step,
// which is the only one under cell weights.
Trace signed_mu(Exec *ex, const Loss *loss, const Settings *settings, bool damped,
                SplitFactors factors);

// Multiplies C by the number that fits best, which exchanges Cp and Cn if it is negative.
void signed_mu_rescale(Exec *ex, const Loss *loss, SplitFactors factors);

#endif

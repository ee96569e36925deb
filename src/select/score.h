// Sums over held-out cells, from which R derives every measure of a cross-validation.
#ifndef FASTNMFKC_SCORE_H
#define FASTNMFKC_SCORE_H

#include "model/settings.h"

#include <math.h>

// R/grid.R names these in order. All but the last two are weighted.
typedef enum {
  SCORE_WEIGHT,
  SCORE_LOSS,
  SCORE_NULL_LOSS, // of predicting the training mean
  SCORE_SQUARED_ERROR,
  SCORE_Y, // this and the next are of y less the Scorer's centre
  SCORE_Y2,
  SCORE_LABELLED, // samples with a class, and those whose largest prediction is that class
  SCORE_CORRECT,
  SCORE_STEPS,
  SCORE_CONVERGED,
  SCORE_COUNT,
} ScoreSum;

typedef struct {
  double all[SCORE_COUNT];
} Score;

typedef struct {
  LossFunction loss;
  double centre;       // near the mean of y and the same for all splits, so sums keep their digits
  double *predictions; // where the next one goes, or NULL
  Score score;
} Scorer;

static inline double cell_loss(LossFunction loss, double y, double prediction) {
  if (loss == LOSS_SQUARED) return (y - prediction) * (y - prediction);
  return prediction - (y > 0 ? y * log(fmax(prediction, 0) + 1e-10) : 0);
}

static inline void score_add(Scorer *scorer, double weight, double y, double prediction,
                             double baseline) {
  if (scorer->predictions) *scorer->predictions++ = prediction;
  if (weight == 0) return;
  double *sum = scorer->score.all;
  sum[SCORE_WEIGHT] += weight;
  sum[SCORE_LOSS] += weight * cell_loss(scorer->loss, y, prediction);
  sum[SCORE_NULL_LOSS] += weight * cell_loss(scorer->loss, y, baseline);
  sum[SCORE_SQUARED_ERROR] += weight * cell_loss(LOSS_SQUARED, y, prediction);
  sum[SCORE_Y] += weight * (y - scorer->centre);
  sum[SCORE_Y2] += weight * cell_loss(LOSS_SQUARED, y, scorer->centre);
}

#endif

// The vector kernels. Each is written once, under kernels/, and compiled for AVX-512, for AVX2 with
// FMA and for any processor. They call no BLAS and no R, so any thread may run them.
#ifndef FASTNMFKC_KERNELS_H
#define FASTNMFKC_KERNELS_H

#include "linalg/sparse.h"

// GCC on Windows can spill AVX registers to a misaligned stack (its bug 54412).
#if defined(__x86_64__) && !defined(_WIN32)
#define FASTNMFKC_AVX 1
#endif

// A width for blocks of columns, at which the product kernel runs at full speed.
enum { STRIP = 24 };

enum { WIDEST_LANES = 8 };

// The sparse kernels take rows padded to a multiple of this many values.
enum { ROW_PADDING = 4 };

// C = alpha * A * B, or C += the same. C is stored by column; B may have any strides.
typedef struct {
  Mat C, B;
  const double *a; // A[i, k] is a[i / panel * a_panel + i % panel + k * a_across]
  ptrdiff_t
      a_panel; // the kernels' `panel` for an ordinary matrix, times the depth for a packed one
  ptrdiff_t a_across; // the column stride; `panel` if packed
  double alpha;
  bool overwrite;
  bool distances; // sum the squared differences of the terms instead of their products
} Product;

// The same for an A stored by row, a B stored by column, and any C.
typedef struct {
  Mat C, A, B;
  double alpha;
  bool overwrite;
} InnerProduct;

// One pass over the lower triangle of a symmetric M: M -= v w' + w v', then y += M u.
typedef struct {
  Mat M;
  const double *v, *w, *u;
  double *y;
} SymmetricPass;

// Sums over the cells of positive weight w, with r = y - fit.
typedef enum {
  SUM_COUNT,
  SUM_WEIGHT,
  SUM_WEIGHTED_R2,
  SUM_WEIGHTED_ABS_R,
  SUM_R2,
  SUM_ABS_R,
  SUM_Y2,
  SUM_ROW_CENTRED_Y2,
  SUM_CENTRED_FIT, // from here on, y and the fit are taken less the grand mean of y
  SUM_CENTRED_Y2,
  SUM_CENTRED_FIT2,
  SUM_CENTRED_CROSS,
  FIT_SUM_COUNT,
} FitSum;

typedef struct {
  double all[FIT_SUM_COUNT];
} FitSums;

// Equal runs of cells for FitSums. w == NULL means weight 1.
typedef struct {
  ptrdiff_t n;
  const double *y, *fit, *w, *row_mean;
  double grand_mean;
} FitCells;

// A symmetric Q x Q matrix for each row of a factor, as a triangle along a row (see pair_index).
typedef struct {
  Mat triangles;    // one row for all, one for each, or one for each group
  const int *group; // each row's group in that last case, which the kernels do not take; or NULL
} RowGrams;

// For each row x of X, min over x >= 0 of x M x' - 2 x f', with f that row of F.
typedef struct {
  Mat F; // P x Q
  RowGrams M;
  Mat open; // P x Q, 0 where X must be 0 and else 1; or none
} RowProblems;

// One row of a CountSweep (blocks/counts.h). `x`, `linear` and `pseudo` step by `stride`.
typedef struct {
  Mat terms; // a row for each count, stored by column
  const double *y;
  double *x;
  const double *linear, *pseudo;
  ptrdiff_t stride;
  double offset;
  double *fit;  // room for the fits, in whole vectors
  double *logs; // unless NULL, receives the sum of y log(fit), and one row keeps its fits
} PoissonRow;

static inline int pair_count(int n) {
  return n * (n + 1) / 2;
}

static inline int pair_index(int i, int j) {
  return pair_count(imax(i, j)) + imin(i, j);
}

typedef struct {
  double least, greatest; // leaving out NaN
  bool all_finite;
} Range;

// For each entry (i, j) of S, `fits` gets row i of X times row j of L. Then out = (S / fits)' X,
// without the fits of 0. L and `out` are laid out by mat_by_row.
typedef struct {
  Sparse S;
  Rows X;
  Mat L, out;
  double *fits;
} SampledRatios;

// These take matrices by row, padded for at most four lanes.
typedef struct {
  // Rows `first` on of S'X into `out`, which is laid out by mat_by_row.
  void (*sparse_cross)(const Sparse *S, int first, Rows X, Mat out);
  void (*sampled_ratios)(const SampledRatios *job);
  // For each entry (i, j) of S, row i of L times row j of R; both are laid out by mat_by_row.
  void (*sampled_dots)(const Sparse *S, Mat L, const double *R, double *out);
  // As pairs_add_product for columns `first` to `end` - 1, with L and `out` laid out like X.
  void (*pair_products)(const Sparse *pairs, int first, int end, const double *L, Mat X,
                        double *out);
} RowKernels;

typedef struct Kernels {
  int panel; // the product takes its left operand in panels of this many rows, a divisor of STRIP
  void (*product)(const Product *p);
  void (*inner_product)(const InnerProduct *p);
  // Copies A into panels for the product kernel; the last is padded with zeros.
  void (*pack)(Mat A, double *panels);
  double (*dot)(ptrdiff_t n, const double *x, const double *y);
  double (*absolute_sum)(ptrdiff_t n, const double *x);
  // y += a * x
  void (*axpy)(ptrdiff_t n, double a, const double *x, double *y);
  // out = x * y, cell by cell
  void (*multiply)(ptrdiff_t n, const double *x, const double *y, double *out);
  // out += x * y, cell by cell
  void (*multiply_add)(ptrdiff_t n, const double *x, const double *y, double *out);
  // x *= above / (below + offset)
  void (*multiply_ratio)(ptrdiff_t n, const double *above, const double *below, double offset,
                         double *x);
  // out = x, or 0 where its magnitude is below `least`
  void (*drop_small)(ptrdiff_t n, double least, const double *x, double *out);
  // out = a * (x - shift); shift may be NULL
  void (*shift_scale)(ptrdiff_t n, double a, const double *x, const double *shift, double *out);
  // The positive and negative parts of a * x
  void (*split_signs)(ptrdiff_t n, double a, const double *x, double *positive, double *negative);
  // x = a * cos(x + phase); phase may be NULL
  void (*cosine)(ptrdiff_t n, double a, const double *phase, double *x);
  // x = exp((a * x + b) + c)
  void (*exponential)(ptrdiff_t n, double a, double b, double c, double *x);
  // x = (x + shift)^degree, or 0 if that is negative
  void (*power)(ptrdiff_t n, double shift, int degree, double *x);
  // x = a * sqrt(x)
  void (*root)(ptrdiff_t n, double a, double *x);
  // x = y / (x + offset)
  void (*divide)(ptrdiff_t n, const double *y, double offset, double *x);
  // The sum of y * log(x + offset), for x >= 0 and offset > 0
  double (*log_dot)(ptrdiff_t n, const double *y, const double *x, double offset);
  Range (*range)(ptrdiff_t n, const double *x);
  void (*fit_sums)(const FitCells *cells, FitSums *sums);
  void (*symmetric_pass)(const SymmetricPass *pass);
  // The optima without the bound, for a positive definite matrix in each row. `room` holds
  // WIDEST_LANES values for each pair of columns, and twice for each column.
  void (*solve_rows)(const RowProblems *problems, Mat X, double *room);
  // One pass of exact coordinate updates over the columns of X. Returns the decrease's lower
  // bound, the sum of M[q, q] * change^2.
  double (*hals_sweep)(const RowProblems *problems, Mat X);
  void (*poisson_sweep)(const PoissonRow *row);
  // For `count` rows that share their terms and follow one another in `y`, `x` and the rest. `fit`
  // has room for 2 * WIDEST_LANES values for each count of one.
  void (*poisson_sweep_across)(const PoissonRow *rows, int count);
  const RowKernels *rows;
} Kernels;

typedef enum { KERNELS_AVX512, KERNELS_AVX2, KERNELS_PORTABLE } KernelSet;

// The widest kernels that this processor runs, up to `widest`.
const Kernels *kernels_choose(KernelSet widest);

#ifdef FASTNMFKC_AVX
extern const Kernels AVX2_KERNELS, AVX512_KERNELS;
extern const RowKernels AVX2_ROW_KERNELS;
#endif
extern const Kernels PORTABLE_KERNELS;
extern const RowKernels PORTABLE_ROW_KERNELS;

#endif

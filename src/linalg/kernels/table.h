// Included once per build of the kernels, with KERNEL_TARGET and the tables' names defined.
#include "linalg/kernels/elementwise.h"
#include "linalg/kernels/functions.h"
#include "linalg/kernels/inner.h"
#include "linalg/kernels/poisson.h"
#include "linalg/kernels/product.h"
#include "linalg/kernels/reductions.h"
#include "linalg/kernels/sweeps.h"

const Kernels KERNEL_TABLE = {
    .panel = PANEL,
    .product = product,
    .inner_product = inner_product,
    .power = power,
    .pack = pack,
    .dot = dot,
    .absolute_sum = absolute_sum,
    .axpy = axpy,
    .multiply = multiply,
    .multiply_add = multiply_add,
    .multiply_ratio = multiply_ratio,
    .drop_small = drop_small,
    .shift_scale = shift_scale,
    .split_signs = split_signs,
    .cosine = cosine,
    .exponential = exponential,
    .root = root,
    .divide = divide,
    .log_dot = log_dot,
    .range = range,
    .fit_sums = fit_sums,
    .symmetric_pass = symmetric_pass,
    .solve_rows = solve_rows,
    .hals_sweep = hals_sweep,
    .poisson_sweep = poisson_sweep,
    .poisson_sweep_across = poisson_sweep_across,
    .rows = &ROW_KERNEL_TABLE,
};

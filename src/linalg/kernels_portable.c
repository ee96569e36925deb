// The kernels on two lanes, which the compiler maps to SSE2, NEON or scalars; and the choice.
#include "linalg/kernels.h"

#define KERNEL_NAME "portable"
#define KERNEL_TARGET
#include "linalg/kernels/table.h"

const Kernels *kernels_choose(bool portable) {
#ifdef FASTNMFKC_AVX2
  if (!portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return kernels_avx2();
#endif
  (void)portable;
  return &KERNEL_TABLE;
}

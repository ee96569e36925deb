// The kernels on two lanes, which the compiler maps to SSE2, NEON or scalars; and the choice.
#include "linalg/kernels.h"

#define KERNEL_TARGET
#define KERNEL_TABLE PORTABLE_KERNELS
#define ROW_KERNEL_TABLE PORTABLE_ROW_KERNELS
#include "linalg/kernels/sparse.h"
#include "linalg/kernels/table.h"

const Kernels *kernels_choose(KernelSet widest) {
#ifdef FASTNMFKC_AVX
  if (widest <= KERNELS_AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    return widest == KERNELS_AVX512 && has_avx512 ? &AVX512_KERNELS : &AVX2_KERNELS;
  }
#endif
  (void)widest;
  return &PORTABLE_KERNELS;
}

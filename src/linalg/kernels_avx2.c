// The kernels on four lanes with fused multiply-add.
#include "linalg/kernels.h"

#ifdef FASTNMFKC_AVX2
#define KERNEL_AVX2
#define KERNEL_NAME "avx2"
#define KERNEL_TARGET __attribute__((target("avx2,fma")))
#include "linalg/kernels/table.h"

const Kernels *kernels_avx2(void) {
  return &KERNEL_TABLE;
}
#endif

// The kernels on four lanes with fused multiply-add.
#include "linalg/kernels.h"

#ifdef FASTNMFKC_AVX
#define KERNEL_AVX2
#define KERNEL_TARGET __attribute__((target("avx2,fma")))
#define KERNEL_TABLE AVX2_KERNELS
#define ROW_KERNEL_TABLE AVX2_ROW_KERNELS
#include "linalg/kernels/sparse.h"
#include "linalg/kernels/table.h"
#endif

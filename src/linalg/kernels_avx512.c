// The kernels on eight lanes. Those that gather rows wait on memory, and stay on four.
#include "linalg/kernels.h"

#ifdef FASTNMFKC_AVX
#define KERNEL_AVX512
#define KERNEL_TARGET __attribute__((target("avx512f,avx512dq")))
#define KERNEL_TABLE AVX512_KERNELS
#define ROW_KERNEL_TABLE AVX2_ROW_KERNELS
#include "linalg/kernels/table.h"
#endif

// Fixed pseudo-random numbers for probes and fallback starts. R's generator is not for threads,
// and these draws must not depend on the user's seed.
#ifndef FASTNMFKC_NOISE_H
#define FASTNMFKC_NOISE_H

#include <stdint.h>

// The number in (0, 1) at a position of the SplitMix64 stream (Steele, Lea and Flood 2014).
static inline double noise_at(uint64_t position) {
  uint64_t z = (position + 1) * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return ((double)((z ^ (z >> 31U)) >> 12U) + 0.5) * 0x1p-52;
}

#endif

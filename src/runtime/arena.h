// A stack allocator over malloc. R_alloc cannot be called from worker threads, so the core takes
// its memory here, and the bridge frees every arena however the call ends.
#ifndef FASTNMFKC_ARENA_H
#define FASTNMFKC_ARENA_H

#include <stddef.h>

typedef struct Chunk Chunk;

// A position in an arena. Rewinding to it releases all that was allocated since.
typedef struct {
  Chunk *chunk;
  size_t used;
} Mark;

// Zero-initialised is empty.
typedef struct {
  Chunk *first;
  Mark top;
} Arena;

// Uninitialised memory aligned to a cache line, or NULL if the system has none.
void *arena_alloc(Arena *arena, size_t bytes);
// Gives the released part of an arena back to the system.
void arena_trim(Arena *arena);
void arena_free(Arena *arena);

// Asks Linux to back fresh memory with huge pages; first touching a large result otherwise costs
// more than computing it.
void prefer_huge_pages(void *memory, size_t bytes);

#endif

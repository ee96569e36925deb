#include "runtime/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#ifdef FASTNMFKC_EXACT_BLOCKS // a fresh malloc for each block, whose ends a sanitizer then sees
enum { ALIGNMENT = 8, FIRST_CHUNK = 0, LARGEST_SHARED_CHUNK = 0 };
#else
enum { ALIGNMENT = 64, FIRST_CHUNK = 1 << 14, LARGEST_SHARED_CHUNK = 1 << 21 };
#endif

struct Chunk {
  Chunk *next;
  char *data;
  size_t size;
};

void prefer_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t huge = (size_t)1 << 21U, skipped = huge - (uintptr_t)memory % huge;
  if (bytes >= 2 * huge)
    madvise((char *)memory + skipped, (bytes - skipped) / huge * huge, MADV_HUGEPAGE);
#else
  (void)memory;
  (void)bytes;
#endif
}

static void free_chunks(Chunk *chunk) {
  while (chunk) {
    Chunk *next = chunk->next;
    free(chunk);
    chunk = next;
  }
}

static Chunk *new_chunk(size_t bytes, const Chunk *previous) {
  size_t size = previous ? 4 * previous->size : FIRST_CHUNK;
  if (size > LARGEST_SHARED_CHUNK) size = LARGEST_SHARED_CHUNK;
  if (size < bytes) size = bytes;
  Chunk *chunk = malloc(sizeof(Chunk) + ALIGNMENT + size);
  if (!chunk) return NULL;
  char *data = (char *)(chunk + 1);
  prefer_huge_pages(data, size);
  *chunk = (Chunk){.data = data + (ALIGNMENT - (uintptr_t)data % ALIGNMENT), .size = size};
  return chunk;
}

// Moves the smallest chunk of the list that holds `bytes` to its head, if there is one.
static bool bring_forward(Chunk **list, size_t bytes) {
  Chunk **best = NULL;
  for (Chunk **link = list; *link; link = &(*link)->next)
    if ((*link)->size >= bytes && (!best || (*link)->size < (*best)->size)) best = link;
  if (!best) return false;
  Chunk *chunk = *best;
  *best = chunk->next;
  chunk->next = *list;
  *list = chunk;
  return true;
}

void *arena_alloc(Arena *arena, size_t bytes) {
  if (bytes > SIZE_MAX / 2) return NULL;
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  Mark *top = &arena->top;
  if (!top->chunk || top->used + bytes > top->chunk->size) {
    // Released chunks stay linked for reuse, until none of them is large enough.
    Chunk **next = top->chunk ? &top->chunk->next : &arena->first;
    if (FIRST_CHUNK == 0 || !bring_forward(next, bytes)) {
      free_chunks(*next);
      *next = new_chunk(bytes, top->chunk);
      if (!*next) return NULL;
    }
    *top = (Mark){.chunk = *next};
  }
  void *memory = top->chunk->data + top->used;
  top->used += bytes;
  return memory;
}

void arena_trim(Arena *arena) {
  Chunk **rest = arena->top.chunk ? &arena->top.chunk->next : &arena->first;
  free_chunks(*rest);
  *rest = NULL;
}

void arena_free(Arena *arena) {
  free_chunks(arena->first);
  *arena = (Arena){0};
}

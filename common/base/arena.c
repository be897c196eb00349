#include "common/base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/memory.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

struct Arena {
    Allocator allocator;
    size_t limit, bytes;
    void **blocks;
    size_t block_count;
    bool failed, sealed;
};

static void *host_allocate(void *context, size_t bytes) {
    (void)context;
    bool huge = bytes >= 2 * (size_t)HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0) return NULL;
    // Only a hint: sampling a large replay is bound by TLB misses.
    if (huge) (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memset(memory, 0, bytes);
}

static void host_release(void *context, void *memory) {
    (void)context;
    free(memory);
}

const Allocator host_allocator = {.allocate = host_allocate, .release = host_release};

Arena *arena_new(Allocator allocator, size_t limit) {
    Arena *arena = NEW(Arena);
    arena->allocator = allocator;
    arena->limit = limit;
    return arena;
}

void arena_free(Arena *arena) {
    if (!arena) return;
    for (size_t i = 0; i < arena->block_count; i++)
        arena->allocator.release(arena->allocator.context, arena->blocks[i]);
    free(arena->blocks);
    free(arena);
}

void *arena_take(Arena *arena, size_t count, size_t size) {
    CHECK(!arena->sealed);
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(arena->bytes, bytes, &arena->bytes)) {
        arena->bytes = SIZE_MAX;
        arena->failed = true;
    }
    if (arena->bytes > arena->limit) arena->failed = true;
    if (arena->failed) return NULL;

    void *block = arena->allocator.allocate(arena->allocator.context, MAX(bytes, 1));
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    arena->blocks = memory_resize(arena->blocks, (arena->block_count + 1) * sizeof(void *));
    arena->blocks[arena->block_count++] = block;
    return block;
}

bool arena_ok(const Arena *arena) { return !arena->failed; }

size_t arena_bytes(const Arena *arena) { return arena->bytes; }

void arena_seal(Arena *arena) { arena->sealed = true; }

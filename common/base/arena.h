// An arena owns everything that a run needs. It is filled at start-up and then sealed, which is
// what keeps memory flat.
//
// A request that does not fit returns NULL and is remembered. So code allocates all that it needs
// without touching it, and its caller asks arena_ok once.
#pragma once

#include "common/base/error.h"

// Where an arena gets its memory: the host, or a device.
typedef struct {
    void *(*allocate)(void *context, size_t bytes); // zeroed and 64-byte aligned, or NULL
    void (*release)(void *context, void *memory);
    void *context;
} Allocator;

// Touches every page, so that the process has its final size from the start.
extern const Allocator host_allocator;

typedef struct Arena Arena;

Arena *arena_new(Allocator allocator, size_t limit);
void arena_free(Arena *arena);

// Each request is a block of its own, so that sanitizers see an overrun.
void *arena_take(Arena *arena, size_t count, size_t size);
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_take((arena), (size_t)(count), sizeof(Type)))

bool arena_ok(const Arena *arena);

// The bytes asked for, whether or not they fitted.
size_t arena_bytes(const Arena *arena);

// Any later request is a failed CHECK.
void arena_seal(Arena *arena);

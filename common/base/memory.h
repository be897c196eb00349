// Small allocations, which end the process if they fail. Anything whose size a user chooses comes
// from an Arena instead, which reports failure.
#pragma once

#include "common/base/portable.h"

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t bytes) __attribute__((returns_nonnull));
char *memory_text(const char *text) __attribute__((returns_nonnull));

// The allocator keeps freed memory for later. After a rare, large use, this returns it to the
// system: all of it, if the main thread allocated it.
void memory_give_back(void);

#define NEW(Type) ((Type *)memory_zeroed(1, sizeof(Type)))
#define NEW_ARRAY(Type, count) ((Type *)memory_zeroed((size_t)(count), sizeof(Type)))

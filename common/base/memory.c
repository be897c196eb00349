#include "common/base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/error.h"

static void *or_exit(void *memory) {
    if (memory) return memory;
    fputs("out of memory\n", stderr);
    _exit(EXIT_FAILED);
}

void *memory_zeroed(size_t count, size_t size) {
    return or_exit(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *memory, size_t bytes) { return or_exit(realloc(memory, MAX(bytes, 1))); }

char *memory_text(const char *text) { return or_exit(strdup(text)); }

void memory_give_back(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

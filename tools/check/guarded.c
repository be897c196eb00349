#include "tools/check/guarded.h"

#include <string.h>

#include "common/base/memory.h"

enum { GUARD_BYTES = 256, GUARD = 0xa7 };

// There is room for floats that were written where bytes belong.
uint8_t *guarded_new(size_t bytes) {
    uint8_t *memory = memory_zeroed(sizeof(float), bytes + 16 * (size_t)GUARD_BYTES);
    memset(memory + bytes, GUARD, GUARD_BYTES);
    return memory;
}

bool bytes_are_all(const uint8_t *memory, size_t bytes, uint8_t value) {
    return bytes == 0 || (memory[0] == value && memcmp(memory, memory + 1, bytes - 1) == 0);
}

bool guarded_is_intact(const uint8_t *memory, size_t bytes) {
    return bytes_are_all(memory + bytes, GUARD_BYTES, GUARD);
}

// Device memory and pinned memory are the two halves of one reserved range of addresses.
#pragma once

#include <cstddef>
#include <cstdint>

namespace emulator {

constexpr size_t ARENA_BYTES = 16ULL << 30, GRANULE = 256;

extern char *const arenas;
extern uint16_t *const granule_fill; // how many leading bytes of each granule are allocated

enum class Side { device, pinned, pageable };

inline Side side_of(const void *address) {
    size_t offset = (uintptr_t)address - (uintptr_t)arenas;
    return offset < ARENA_BYTES       ? Side::device
           : offset < 2 * ARENA_BYTES ? Side::pinned
                                      : Side::pageable;
}

// Whether the bytes lie within one allocation, of either kind.
bool is_allocated(const void *address, size_t bytes);

struct Whereabouts {
    char text[128];
};
Whereabouts describe_address(const void *address);

// Zeroed pages that cost nothing until they are touched.
void *reserve_pages(size_t bytes);

// Device memory is open only while queued work runs. At other times, touching it is a SIGSEGV.
void set_device_memory_open(bool open);

} // namespace emulator

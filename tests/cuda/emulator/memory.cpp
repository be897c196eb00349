#include "tests/cuda/emulator/memory.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sys/mman.h>

#include "tests/cuda/emulator/streams.h"

namespace emulator {
namespace {

constexpr size_t GAP = 16 * GRANULE, HUGE_PAGE = 2 << 20;

std::map<char *, size_t> allocations;
size_t device_bytes_used;

char *reserve_arenas() {
    char *start = (char *)reserve_pages(2 * ARENA_BYTES + HUGE_PAGE);
    start += -(uintptr_t)start % HUGE_PAGE;
    (void)madvise(start, ARENA_BYTES, MADV_HUGEPAGE); // fewer pages to open and close
    if (mprotect(start, ARENA_BYTES, PROT_NONE) != 0) abort();
    return start;
}

size_t device_bytes_free() {
    return settings.memory - std::min(settings.memory, device_bytes_used);
}

// The first place with a gap on both sides, or nullptr.
char *find_room(Side side, size_t bytes) {
    char *start = arenas + (side == Side::device ? 0 : ARENA_BYTES), *end = start + ARENA_BYTES;
    char *place = start + GAP;
    for (auto next = allocations.lower_bound(start); next != allocations.lower_bound(end); ++next) {
        if (bytes + GAP <= (size_t)(next->first - place)) break;
        place = next->first + round_up(next->second, GRANULE) + GAP;
    }
    return bytes + 2 * GAP <= (size_t)(end - place) ? place : nullptr;
}

void mark_granules(const char *start, size_t bytes, bool allocated) {
    for (size_t done = 0; done < bytes; done += GRANULE)
        granule_fill[(start + done - arenas) / GRANULE] =
            allocated ? std::min(GRANULE, bytes - done) : 0;
}

cudaError_t allocate(Side side, void **out, size_t bytes) {
    TRY(refuse_while_capturing("allocating memory"));
    if (bytes == 0) return *out = nullptr, cudaSuccess;
    size_t room = side == Side::device ? device_bytes_free() : settings.pinned_limit;
    char *start = bytes <= room ? find_room(side, bytes) : nullptr;
    if (!start) return cudaErrorMemoryAllocation;
    allocations[start] = bytes;
    mark_granules(start, bytes, true);
    if (side == Side::device) device_bytes_used += bytes;
    set_device_memory_open(true);
    // NaN as a float or a double, and -1 as an integer.
    if (!settings.count_only) memset(start, 0xff, bytes);
    set_device_memory_open(false);
    count_created();
    *out = start;
    return cudaSuccess;
}

cudaError_t release(Side side, void *memory) {
    if (!memory) return cudaSuccess;
    auto found = allocations.find((char *)memory);
    if (found == allocations.end() || side_of(memory) != side)
        return fault(cudaErrorInvalidValue, "the wrong call or pointer to free %s",
                     describe_address(memory).text);
    TRY(refuse_while_capturing("freeing memory"));
    TRY(wait_for_all_streams());
    mark_granules(found->first, found->second, false);
    if (side == Side::device) device_bytes_used -= found->second;
    allocations.erase(found);
    count_destroyed();
    return cudaSuccess;
}

// The allocation that starts at or before the address, on the same side, or nullptr.
const std::pair<char *const, size_t> *allocation_before(const void *address) {
    auto after = allocations.upper_bound((char *)address);
    if (after == allocations.begin()) return nullptr;
    return side_of((--after)->first) == side_of(address) ? &*after : nullptr;
}

} // namespace

char *const arenas = reserve_arenas();
uint16_t *const granule_fill =
    (uint16_t *)reserve_pages(2 * ARENA_BYTES / GRANULE * sizeof *granule_fill);

void *reserve_pages(size_t bytes) {
    void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        perror("emulated CUDA: cannot reserve addresses");
        abort();
    }
    (void)madvise(pages, bytes, MADV_DONTDUMP);
    return pages;
}

void set_device_memory_open(bool open) {
    if (mprotect(arenas, ARENA_BYTES, open ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) abort();
}

bool is_allocated(const void *address, size_t bytes) {
    auto *before = allocation_before(address);
    return before && bytes <= before->second &&
           (size_t)((const char *)address - before->first) <= before->second - bytes;
}

Whereabouts describe_address(const void *address) {
    Whereabouts where;
    Side side = side_of(address);
    const char *kind = side == Side::device ? "device" : side == Side::pinned ? "pinned" : "host";
    if (auto *before = allocation_before((const char *)address + GAP / 2)) // or just after
        (void)snprintf(where.text, sizeof where.text, "offset %td of %zu bytes of %s memory",
                       (const char *)address - before->first, before->second, kind);
    else
        (void)snprintf(where.text, sizeof where.text, "%s address %p", kind, address);
    return where;
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return api_call([&] { return allocate(Side::device, devPtr, size); });
}

cudaError_t cudaFree(void *devPtr) {
    return api_call([&] { return release(Side::device, devPtr); });
}

// With unified addresses, all pinned memory is mapped, and has the same address on the card.
cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned) {
    return api_call([&] { return allocate(Side::pinned, pHost, size); });
}

cudaError_t cudaMallocHost(void **ptr, size_t size) { return cudaHostAlloc(ptr, size, 0); }

cudaError_t cudaFreeHost(void *ptr) {
    return api_call([&] { return release(Side::pinned, ptr); });
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return api_call([&] {
        *free = device_bytes_free();
        *total = settings.memory;
        return cudaSuccess;
    });
}

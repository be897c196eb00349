// Checks every load and store of a kernel. The .cu files are compiled with g++'s sanitizer
// instrumentation, and linked to the hooks at the end of this file instead of its runtimes.
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "tests/cuda/emulator/kernel_calls.h"
#include "tests/cuda/emulator/kernels.h"
#include "tests/cuda/emulator/memory.h"

namespace emulator {
namespace {

struct AccessSpan {
    uintptr_t start, bytes;
    bool holds(const void *address) const { return (uintptr_t)address - start < bytes; }
};

// Parts of the file that holds this code. __shared__ variables are static, and so among the zeroed.
struct Image {
    AccessSpan constants, zeroed;
};

Image find_image() {
    Dl_info file;
    if (!dladdr((void *)find_image, &file)) abort();
    auto *header = (const ElfW(Ehdr) *)file.dli_fbase;
    auto *segments = (const ElfW(Phdr) *)((const char *)header + header->e_phoff);
    uintptr_t base = header->e_type == ET_DYN ? (uintptr_t)header : 0;
    Image image = {{(uintptr_t)header, 0}, {}};
    for (const auto *part = segments; part < segments + header->e_phnum; part++) {
        uintptr_t start = base + part->p_vaddr;
        if (part->p_type == PT_GNU_RELRO)
            image.constants.bytes = start + part->p_memsz - image.constants.start;
        if (part->p_type == PT_LOAD)
            image.zeroed = {start + part->p_filesz, part->p_memsz - part->p_filesz};
    }
    return image;
}

const Image image = find_image();

// For each byte of some memory, who last wrote it and who last read it.
struct AccessHistory {
    size_t bytes;
    Stamp *writers = (Stamp *)reserve_pages(bytes * sizeof(Stamp));
    Stamp *readers = (Stamp *)reserve_pages(bytes * sizeof(Stamp));
};

const AccessHistory global_history = {2 * ARENA_BYTES};
const AccessHistory shared_history = {image.zeroed.bytes};

struct Access {
    const void *address;
    size_t bytes;
    bool is_write;
    const void *code;
};

[[noreturn]] __attribute__((noinline, cold)) void refuse(Access access, const char *why) {
    in_kernel = false;
    bool is_shared = image.zeroed.holds(access.address);
    kernel_fault(cudaErrorIllegalAddress, access.code, "%s: a %s of %zu bytes at %s", why,
                 access.is_write ? "write" : "read", access.bytes,
                 is_shared ? "shared memory" : describe_address(access.address).text);
}

#define INLINE inline __attribute__((always_inline))

// Whether nothing orders an earlier access before the running thread's. Each block has shared
// memory of its own, so there `first` is the block's first stamp, and otherwise the kernel's.
INLINE bool is_concurrent(Stamp earlier, Stamp first, const Running &now) {
    return (earlier - first < now.block - first) |
           ((earlier >= now.phase) & (earlier != now.thread));
}

// Written without branches, so that the bytes of one access share vector instructions.
INLINE void check_history(Access access, const AccessHistory &history, size_t offset,
                          bool is_shared) {
    Stamp *__restrict writers = history.writers + offset;
    Stamp *__restrict readers = history.readers + offset;
    const Running now = running;
    Stamp first = is_shared ? now.block : now.kernel;
    unsigned races = 0, unset = 0;
#pragma omp simd reduction(| : races, unset)
    for (size_t i = 0; i < access.bytes; i++) {
        bool other_reader = is_concurrent(readers[i], first, now);
        races |= is_concurrent(writers[i], first, now) | (access.is_write & other_reader);
        unset |= is_shared & !access.is_write & (writers[i] < first);
        if (access.is_write)
            writers[i] = now.thread;
        else // another thread's read must outlive this one, which may be followed by a write
            readers[i] = other_reader ? readers[i] : now.thread;
    }
    if (races) refuse(access, "a race with another thread");
    if (unset) refuse(access, "uninitialised shared memory");
}

INLINE void check(Access access) {
    if (!in_kernel || access.bytes == 0) return;
    uintptr_t address = (uintptr_t)access.address;
    size_t offset = address - (uintptr_t)arenas;
    if (offset < 2 * ARENA_BYTES) {
        bool in_one_granule = offset % GRANULE + access.bytes <= granule_fill[offset / GRANULE];
        if (!in_one_granule && !is_allocated(access.address, access.bytes))
            refuse(access, "out of bounds");
        return check_history(access, global_history, offset, false);
    }
    if (address - (uintptr_t)running.stack < STACK_BYTES) return;
    if (image.zeroed.holds(access.address))
        return check_history(access, shared_history, address - image.zeroed.start, true);
    if (access.is_write || !image.constants.holds(access.address)) refuse(access, "a host pointer");
}

} // namespace

void forget_stamps() {
    for (const AccessHistory *history : {&global_history, &shared_history})
        for (Stamp *stamps : {history->writers, history->readers})
            if (madvise(stamps, history->bytes * sizeof(Stamp), MADV_DONTNEED) != 0) abort();
}

void check_range(const void *address, size_t bytes, bool is_write) {
    check({address, bytes, is_write, __builtin_return_address(0)});
}

} // namespace emulator

using namespace emulator;

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names
extern "C" {

#define HOOKS(suffix, bytes, ...)                                    \
    void __tsan_read##suffix(const void *address, ##__VA_ARGS__) {   \
        check({address, bytes, false, __builtin_return_address(0)}); \
    }                                                                \
    void __tsan_write##suffix(const void *address, ##__VA_ARGS__) {  \
        check({address, bytes, true, __builtin_return_address(0)});  \
    }
HOOKS(1, 1)
HOOKS(2, 2)
HOOKS(4, 4)
HOOKS(8, 8)
HOOKS(16, 16)
HOOKS(_range, bytes, size_t bytes)

void __tsan_init() {}
void __tsan_vptr_update(void *, void *) {}

// Each of the next two is given a record that starts with this.
struct SourcePlace {
    const char *file;
    uint32_t line, column;
};

void __ubsan_handle_type_mismatch_v1(const SourcePlace *place, const void *address) {
    if (!in_kernel) return;
    kernel_fault(cudaErrorMisalignedAddress, nullptr, "%s:%u: misaligned access at %s", place->file,
                 place->line, describe_address(address).text);
}

void __ubsan_handle_out_of_bounds(const SourcePlace *place, intptr_t) {
    if (!in_kernel) return;
    kernel_fault(cudaErrorIllegalAddress, nullptr, "%s:%u: an array's index is out of bounds",
                 place->file, place->line);
}
}
// NOLINTEND(bugprone-reserved-identifier)

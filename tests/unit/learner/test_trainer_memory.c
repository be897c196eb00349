// Once a trainer is made, nothing in it allocates. This program counts every allocation of the
// process: through a sanitizer's hook if there is one, or else by standing in front of glibc.
#include <errno.h>
#include <glob.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

static atomic_long allocations;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)

int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *));

static void on_malloc(const volatile void *memory, size_t bytes) {
    (void)memory, (void)bytes;
    allocations++;
}

static void on_free(const volatile void *memory) { (void)memory; }

__attribute__((constructor)) static void install_hooks(void) {
    CHECK(__sanitizer_install_malloc_and_free_hooks(on_malloc, on_free));
}

#else

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

static void *counted(void *memory) {
    allocations++;
    return memory;
}

void *malloc(size_t bytes) { return counted(__libc_malloc(bytes)); }
void *calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void *realloc(void *memory, size_t bytes) { return counted(__libc_realloc(memory, bytes)); }
void *aligned_alloc(size_t unit, size_t bytes) { return counted(__libc_memalign(unit, bytes)); }

int posix_memalign(void **memory, size_t unit, size_t bytes) {
    *memory = aligned_alloc(unit, bytes);
    return *memory ? 0 : ENOMEM;
}

#endif
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

TEST(the_counter_sees_each_way_to_allocate) {
    long before = allocations;
    void *memory = memory_zeroed(1, 8);
    assert_int_equal(allocations, before + 1);
    free(memory_resize(memory, 4096));
    assert_int_equal(allocations, before + 2);
    free(memory_text("from within the C library"));
    assert_int_equal(allocations, before + 3);
    host_allocator.release(NULL, host_allocator.allocate(NULL, 8));
    assert_int_equal(allocations, before + 4);
}

static size_t arena_total(const Trainer *trainer) {
    return trainer_memory(trainer, MEMORY_DEVICE) + trainer_memory(trainer, MEMORY_SHARED);
}

static int threads_awake(void) {
    glob_t threads;
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &threads), 0);
    int awake = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        Error err;
        Buffer status = {0};
        assert_ok(file_read(&status, threads.gl_pathv[i], 1 << 16, &err), err);
        awake += !strstr(status.data, "(sleeping)");
        buffer_free(&status);
    }
    globfree(&threads);
    return awake;
}

TEST(no_round_allocates_and_no_arena_grows) {
    Error err;
    Rig rig = {.device = cpu_open(cpu_best_isa(), 2, &err),
               .shape = {.shards = 2, .envs = 4, .rollout = 16},
               .spaces = plain_spaces(9, 3)};
    assert_ok(rig.device, err);
    // A sanitizer allocates as a thread starts, which may be late. An idle helper then sleeps.
    while (threads_awake() > 1) sched_yield();
    rig.spaces.actions.masked = true;
    // Through the warm-up, several uploads in a round, laps of the ring and copies to the target.
    rig_open(&rig, "algo.updates = 2\n algo.target_every = 3\n"
                   "replay.start = 200\n replay.capacity = 64");
    size_t bytes = arena_total(rig.trainer);
    for (int round = 0; round < 5; round++) {
        rig_invent_round(&rig, round);
        long before = allocations;
        rig_queue(&rig);
        assert_true(trainer_ready(rig.trainer));
        assert_int_equal(rig_collect(&rig).updates, 2 * round);
        assert_int_equal(allocations, before);
        assert_int_equal(arena_total(rig.trainer), bytes);
    }
    rig_close(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_counter_sees_each_way_to_allocate),
        cmocka_unit_test(no_round_allocates_and_no_arena_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

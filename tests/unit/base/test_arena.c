#include "common/base/arena.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/testing.h"

TEST(blocks_are_zeroed_aligned_and_counted) {
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    const size_t sizes[] = {0, 1, 1000, 5 << 20};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        const char *block = ARENA_ARRAY(arena, char, sizes[i]);
        assert_true(block && (uintptr_t)block % 64 == 0);
        char any = 0;
        for (size_t at = 0; at < sizes[i]; at++) any |= block[at];
        assert_int_equal(any, 0);
    }
    assert_true(arena_ok(arena));
    assert_int_equal(arena_bytes(arena), 1001 + (5 << 20));
    arena_free(arena);
}

TEST(a_request_past_the_limit_is_remembered) {
    Arena *arena = arena_new(host_allocator, 400);
    assert_non_null(ARENA_ARRAY(arena, float, 100));
    assert_null(ARENA_ARRAY(arena, float, 1));
    assert_null(ARENA_ARRAY(arena, float, 2));
    assert_false(arena_ok(arena));
    assert_int_equal(arena_bytes(arena), 412);
    arena_free(arena);
}

TEST(a_size_that_overflows_fails) {
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    assert_null(arena_take(arena, SIZE_MAX / 2 + 2, 2));
    assert_null(arena_take(arena, 1, 1));
    assert_int_equal(arena_bytes(arena), SIZE_MAX);
    arena_free(arena);
}

static void *refuse(void *context, size_t bytes) {
    *(size_t *)context = bytes;
    return NULL;
}

TEST(an_allocators_refusal_is_remembered) {
    size_t asked = 0;
    Arena *arena = arena_new((Allocator){.allocate = refuse, .context = &asked}, SIZE_MAX);
    assert_null(arena_take(arena, 3, 4));
    assert_true(asked == 12 && !arena_ok(arena));
    arena_free(arena);
}

TEST(a_sealed_arena_aborts) {
    Arena *arena = arena_new(host_allocator, 100);
    arena_seal(arena);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        arena_take(arena, 1, 1);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_zeroed_aligned_and_counted),
        cmocka_unit_test(a_request_past_the_limit_is_remembered),
        cmocka_unit_test(a_size_that_overflows_fails),
        cmocka_unit_test(an_allocators_refusal_is_remembered),
        cmocka_unit_test(a_sealed_arena_aborts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

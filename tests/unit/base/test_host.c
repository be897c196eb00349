#include "common/base/host.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/testing.h"

TEST(sleep_lasts_at_least_as_long_as_asked) {
    double start = host_seconds();
    host_sleep(0.01);
    assert_true(host_seconds() - start >= 0.01);
}

TEST(cores_follow_the_affinity) {
    cpu_set_t usual, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof usual, &usual), 0);
    assert_in_range(host_cores(), 1, CPU_COUNT(&usual));
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(host_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof usual, &usual), 0);
}

TEST(memory_metrics_follow_use) {
    size_t total = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    assert_in_range(host_memory_available(), 1 << 20, total);
    size_t before = host_memory_resident(), bytes = 32 << 20;
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    assert_true(block != MAP_FAILED);
    assert_in_range(host_memory_resident() - before, bytes / 2, bytes * 2);
    assert_int_equal(munmap(block, bytes), 0);
}

TEST(identifiers_differ) { assert_int_not_equal(host_random(), host_random()); }

TEST(the_program_finds_itself) {
    Path program = host_program();
    assert_true(file_exists(program.text));
    assert_string_equal(path_name(program.text), "test_host");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleep_lasts_at_least_as_long_as_asked),
        cmocka_unit_test(cores_follow_the_affinity),
        cmocka_unit_test(memory_metrics_follow_use),
        cmocka_unit_test(identifiers_differ),
        cmocka_unit_test(the_program_finds_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

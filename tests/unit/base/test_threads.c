#include "common/base/threads.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/host.h"
#include "tests/support/testing.h"

static Monitor monitor;
static bool reported;
static Error err;

static void *report_mask(void *mask) {
    monitor_enter(&monitor);
    reported = pthread_sigmask(SIG_BLOCK, NULL, mask) == 0;
    monitor_notify(&monitor);
    monitor_leave(&monitor);
    return NULL;
}

TEST(a_thread_wakes_a_waiter_and_leaves_signals_to_it) {
    sigset_t theirs, ours;
    pthread_t thread;
    monitor_init(&monitor);
    monitor_enter(&monitor);
    assert_ok(thread_start(&thread, report_mask, &theirs, &err), err);
    while (!reported) assert_true(monitor_wait_until(&monitor, INFINITY));
    monitor_leave(&monitor);
    thread_join(thread);
    assert_int_equal(pthread_sigmask(SIG_BLOCK, NULL, &ours), 0);
    assert_true(sigismember(&theirs, SIGINT) && sigismember(&theirs, SIGTERM));
    assert_false(sigismember(&ours, SIGTERM));
    monitor_destroy(&monitor);
}

TEST(a_wait_lasts_until_its_deadline) {
    monitor_init(&monitor);
    monitor_enter(&monitor);
    assert_false(monitor_wait_until(&monitor, -0.5));
    double deadline = host_seconds() + 0.01;
    while (monitor_wait_until(&monitor, deadline)) continue;
    assert_true(host_seconds() >= deadline);
    monitor_leave(&monitor);
    monitor_destroy(&monitor);
}

static bool is_ringing(int bell) { return poll(&(struct pollfd){bell, POLLIN, 0}, 1, 0) == 1; }

TEST(a_bell_rings_until_it_is_silenced) {
    int bell;
    assert_ok(bell_open(&bell, &err), err);
    bell_silence(bell);
    bell_ring(bell);
    bell_ring(bell);
    assert_true(is_ringing(bell));
    bell_silence(bell);
    assert_false(is_ringing(bell));
    close(bell);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_wakes_a_waiter_and_leaves_signals_to_it),
        cmocka_unit_test(a_wait_lasts_until_its_deadline),
        cmocka_unit_test(a_bell_rings_until_it_is_silenced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <sched.h>
#include <stdatomic.h>

#include "common/base/host.h"
#include "common/compute/cpu/pool.h"
#include "tests/support/testing.h"

enum { MAX_TASKS = 9, MAX_THREADS = 4 };

static Pool *open_pool(int threads) {
    Error err;
    Pool *pool = pool_new(threads, &err);
    assert_ok(pool, err);
    assert_int_equal(pool_threads(pool), threads);
    return pool;
}

// Plain integers, so that ThreadSanitizer would see any missing order between their writers.
typedef struct {
    int *runs;      // [MAX_TASKS]
    int *by_worker; // [threads]
} Counts;

static void count_task(const void *context, int task, int worker) {
    const Counts *counts = context;
    counts->runs[task]++;
    counts->by_worker[worker]++;
}

TEST(each_task_runs_once) {
    for (int threads = 1; threads <= MAX_THREADS; threads++) {
        Pool *pool = open_pool(threads);
        for (int round = 0; round < 3000; round++) {
            int runs[MAX_TASKS] = {0}, by_worker[MAX_THREADS] = {0},
                count = round % (MAX_TASKS + 1);
            pool_run(pool, count_task, &(Counts){runs, by_worker}, count);
            for (int task = 0; task < MAX_TASKS; task++) assert_int_equal(runs[task], task < count);
            for (int worker = 0; worker < threads; worker++) count -= by_worker[worker];
            assert_int_equal(count, 0);
        }
        pool_free(pool);
    }
}

typedef struct {
    int threads;
    atomic_int *arrived;
    bool *met; // [threads]
} Meeting;

// No task ends until all have begun, so each needs a thread of its own. The helpers then linger
// until the caller has given up spinning.
static void meet(const void *context, int task, int worker) {
    (void)task;
    const Meeting *meeting = context;
    atomic_fetch_add(meeting->arrived, 1);
    double deadline = host_seconds() + 20;
    while (atomic_load(meeting->arrived) < meeting->threads && host_seconds() < deadline)
        sched_yield();
    if (worker > 0) host_sleep(0.002);
    meeting->met[worker] = atomic_load(meeting->arrived) == meeting->threads;
}

TEST(sleeping_helpers_join_in_and_are_waited_for) {
    Pool *pool = open_pool(MAX_THREADS);
    for (int round = 0; round < 10; round++) {
        atomic_int arrived = 0;
        bool met[MAX_THREADS] = {false};
        pool_run(pool, meet, &(Meeting){MAX_THREADS, &arrived, met}, MAX_THREADS);
        for (int worker = 0; worker < MAX_THREADS; worker++) assert_true(met[worker]);
        host_sleep(0.002);
    }
    pool_free(pool);
}

typedef struct {
    Pool *pool;
    Meeting meeting;
    int (*runs)[MAX_TASKS], (*by_worker)[MAX_THREADS]; // [threads]
} Nest;

static void meet_and_run_more(const void *context, int task, int worker) {
    const Nest *nest = context;
    meet(&nest->meeting, task, worker);
    pool_run(nest->pool, count_task, &(Counts){nest->runs[task], nest->by_worker[task]}, MAX_TASKS);
}

TEST(each_thread_begins_with_its_own_task_and_keeps_the_tasks_within) {
    Pool *pool = open_pool(MAX_THREADS);
    atomic_int arrived = 0;
    bool met[MAX_THREADS] = {false};
    int runs[MAX_THREADS][MAX_TASKS] = {{0}}, by_worker[MAX_THREADS][MAX_THREADS] = {{0}};
    Nest nest = {pool, {MAX_THREADS, &arrived, met}, runs, by_worker};
    pool_run(pool, meet_and_run_more, &nest, MAX_THREADS);
    for (int task = 0; task < MAX_THREADS; task++) {
        assert_true(met[task]);
        assert_int_equal(by_worker[task][task], MAX_TASKS);
        for (int inner = 0; inner < MAX_TASKS; inner++) assert_int_equal(runs[task][inner], 1);
    }
    assert_int_equal(pool_free_threads(pool), MAX_THREADS);
    pool_free(pool);
}

TEST(few_tasks_call_on_no_more_threads_than_that) {
    Pool *pool = open_pool(MAX_THREADS);
    int runs[MAX_TASKS] = {0}, by_worker[MAX_THREADS] = {0};
    for (int round = 0; round < 3000; round++)
        pool_run(pool, count_task, &(Counts){runs, by_worker}, 2);
    assert_int_equal(by_worker[0] + by_worker[1], 6000);
    pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(sleeping_helpers_join_in_and_are_waited_for),
        cmocka_unit_test(few_tasks_call_on_no_more_threads_than_that),
        cmocka_unit_test(each_thread_begins_with_its_own_task_and_keeps_the_tasks_within),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

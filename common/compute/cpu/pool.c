#include "common/compute/cpu/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/memory.h"

// Long enough to bridge the gap between two operations of one update, and about what it costs to
// fall asleep and be woken.
#define SPIN_SECONDS 50e-6

// A place to wait for a counter. Ringing costs no system call unless someone sleeps.
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t rung;
    atomic_int sleepers;
} Bell;

struct Pool {
    // These three change only while no task is unclaimed or running.
    PoolTask *task;
    const void *context;
    int count;

    atomic_int unclaimed, unfinished;
    atomic_bool closing;
    Bell work_arrived, work_finished;

    int helpers;
    pthread_t *helper; // [helpers]
    atomic_int last_worker;
};

static void bell_init(Bell *bell) {
    CHECK(pthread_mutex_init(&bell->lock, NULL) == 0);
    CHECK(pthread_cond_init(&bell->rung, NULL) == 0);
}

static void bell_destroy(Bell *bell) {
    CHECK(pthread_mutex_destroy(&bell->lock) == 0);
    CHECK(pthread_cond_destroy(&bell->rung) == 0);
}

// Passing through the lock ensures that a sleeper which has just tested its condition hears this.
static void bell_ring(Bell *bell) {
    if (atomic_load(&bell->sleepers) == 0) return;
    CHECK(pthread_mutex_lock(&bell->lock) == 0);
    CHECK(pthread_mutex_unlock(&bell->lock) == 0);
    CHECK(pthread_cond_broadcast(&bell->rung) == 0);
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// An idle helper must not keep an actor, or the caller itself, from its core. It also does least
// harm to lose the core now, when nobody waits for it.
static void give_way(void) { (void)sched_yield(); }

static void bell_await(Bell *bell, bool (*ready)(Pool *), void (*meanwhile)(void), Pool *pool) {
    if (ready(pool)) return;
    for (double until = host_seconds() + SPIN_SECONDS; host_seconds() < until; meanwhile())
        if (ready(pool)) return;
    CHECK(pthread_mutex_lock(&bell->lock) == 0);
    atomic_fetch_add(&bell->sleepers, 1);
    while (!ready(pool)) CHECK(pthread_cond_wait(&bell->rung, &bell->lock) == 0);
    atomic_fetch_sub(&bell->sleepers, 1);
    CHECK(pthread_mutex_unlock(&bell->lock) == 0);
}

static bool helper_needed(Pool *pool) {
    return atomic_load(&pool->unclaimed) > 0 || atomic_load(&pool->closing);
}

static bool all_finished(Pool *pool) { return atomic_load(&pool->unfinished) == 0; }

// A helper looks at the work only once it holds a task of it. So however late it is, it never
// mixes one operation with the next.
static void run_unclaimed_tasks(Pool *pool, int worker) {
    int left = atomic_load(&pool->unclaimed);
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1)) continue;
        pool->task(pool->context, pool->count - left, worker);
        if (atomic_fetch_sub(&pool->unfinished, 1) == 1) bell_ring(&pool->work_finished);
        left = atomic_load(&pool->unclaimed);
    }
}

static void *help(void *argument) {
    Pool *pool = argument;
    int worker = atomic_fetch_add(&pool->last_worker, 1) + 1;
    while (!atomic_load(&pool->closing)) {
        bell_await(&pool->work_arrived, helper_needed, give_way, pool);
        run_unclaimed_tasks(pool, worker);
    }
    return NULL;
}

// Helpers block every signal, so that signals reach the threads that expect them.
static int start_helpers(Pool *pool, int count) {
    sigset_t all, before;
    CHECK(sigfillset(&all) == 0 && pthread_sigmask(SIG_SETMASK, &all, &before) == 0);
    int problem = 0;
    while (pool->helpers < count && !problem) {
        problem = pthread_create(&pool->helper[pool->helpers], NULL, help, pool);
        if (!problem) pool->helpers++;
    }
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
    return problem;
}

Pool *pool_new(int threads, Error *err) {
    Pool *pool = NEW(Pool);
    pool->helper = NEW_ARRAY(pthread_t, threads - 1);
    bell_init(&pool->work_arrived);
    bell_init(&pool->work_finished);
    int problem = start_helpers(pool, threads - 1);
    if (!problem) return pool;
    error_set(err, EXIT_FAILED, "cannot start %d threads: %s", threads, strerror(problem));
    pool_free(pool);
    return NULL;
}

void pool_free(Pool *pool) {
    if (!pool) return;
    atomic_store(&pool->closing, true);
    bell_ring(&pool->work_arrived);
    for (int i = 0; i < pool->helpers; i++) CHECK(pthread_join(pool->helper[i], NULL) == 0);
    bell_destroy(&pool->work_arrived);
    bell_destroy(&pool->work_finished);
    free(pool->helper);
    free(pool);
}

int pool_threads(const Pool *pool) { return pool->helpers + 1; }

void pool_run(Pool *pool, PoolTask *task, const void *context, int count) {
    if (count == 1 || pool->helpers == 0) {
        for (int i = 0; i < count; i++) task(context, i, 0);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->count = count;
    atomic_store(&pool->unfinished, count);
    atomic_store(&pool->unclaimed, count);
    bell_ring(&pool->work_arrived);
    run_unclaimed_tasks(pool, 0);
    bell_await(&pool->work_finished, all_finished, relax, pool);
}

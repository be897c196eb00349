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

enum { CACHE_LINE = 64 };

// Worker 0 is the caller. Each has a bell of its own, so that an operation of few tasks leaves the
// other helpers asleep.
typedef struct {
    Pool *pool;
    pthread_t thread;
    atomic_uint calls; // how often it has been called to work
    Bell called;
    // Its share of the operation is the tasks from end - unclaimed to end - 1.
    atomic_int unclaimed;
    int end;
    char apart[CACHE_LINE];
} Worker;

struct Pool {
    // These two, and each worker's end, change only while no task is unclaimed or running.
    PoolTask *task;
    const void *context;
    atomic_int sharers; // the workers that have a share
    atomic_bool closing;
    int threads, started;
    Worker *workers; // [threads]
    char apart[CACHE_LINE];

    atomic_uint unfinished;
    Bell work_finished;
};

// Of the task that this thread is running.
enum { NO_WORKER = -1 };
static _Thread_local int running_as = NO_WORKER;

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

// What a thread waits for: that a counter has a value, or that it no longer has.
typedef struct {
    atomic_uint *counter;
    unsigned value;
    bool equal;
} PoolCondition;

static bool holds(PoolCondition c) { return (atomic_load(c.counter) == c.value) == c.equal; }

static void bell_await(Bell *bell, PoolCondition ready, void (*meanwhile)(void)) {
    if (holds(ready)) return;
    for (double until = host_seconds() + SPIN_SECONDS; host_seconds() < until; meanwhile())
        if (holds(ready)) return;
    CHECK(pthread_mutex_lock(&bell->lock) == 0);
    atomic_fetch_add(&bell->sleepers, 1);
    while (!holds(ready)) CHECK(pthread_cond_wait(&bell->rung, &bell->lock) == 0);
    atomic_fetch_sub(&bell->sleepers, 1);
    CHECK(pthread_mutex_unlock(&bell->lock) == 0);
}

// A helper looks at the work only once it holds a task of it. So however late it is, it never
// mixes one operation with the next.
static void run_share(Pool *pool, Worker *owner, int worker) {
    int left = atomic_load(&owner->unclaimed);
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&owner->unclaimed, &left, left - 1)) continue;
        pool->task(pool->context, owner->end - left, worker);
        if (atomic_fetch_sub(&pool->unfinished, 1) == 1) bell_ring(&pool->work_finished);
        left = atomic_load(&owner->unclaimed);
    }
}

// Its own share first, and then what is left of the others'.
static void run_unclaimed_tasks(Pool *pool, int worker) {
    int sharers = atomic_load(&pool->sharers);
    running_as = worker;
    for (int i = 0; i < sharers; i++)
        run_share(pool, &pool->workers[(worker + i) % sharers], worker);
    running_as = NO_WORKER;
}

static void *help(void *argument) {
    Worker *self = argument;
    Pool *pool = self->pool;
    for (unsigned seen = 0;;) {
        bell_await(&self->called, (PoolCondition){&self->calls, seen, false}, give_way);
        seen = atomic_load(&self->calls);
        if (atomic_load(&pool->closing)) return NULL;
        run_unclaimed_tasks(pool, (int)(self - pool->workers));
    }
}

static void call(Worker *helper) {
    atomic_fetch_add(&helper->calls, 1);
    bell_ring(&helper->called);
}

// Helpers block every signal, so that signals reach the threads that expect them.
static int start_helpers(Pool *pool) {
    sigset_t all, before;
    CHECK(sigfillset(&all) == 0 && pthread_sigmask(SIG_SETMASK, &all, &before) == 0);
    int problem = 0;
    while (pool->started < pool->threads && !problem) {
        Worker *helper = &pool->workers[pool->started];
        problem = pthread_create(&helper->thread, NULL, help, helper);
        if (!problem) pool->started++;
    }
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
    return problem;
}

Pool *pool_new(int threads, Error *err) {
    Pool *pool = NEW(Pool);
    pool->threads = threads;
    pool->started = 1;
    pool->workers = NEW_ARRAY(Worker, threads);
    for (int i = 0; i < threads; i++) {
        pool->workers[i].pool = pool;
        bell_init(&pool->workers[i].called);
    }
    bell_init(&pool->work_finished);
    int problem = start_helpers(pool);
    if (!problem) return pool;
    error_set(err, EXIT_FAILED, "cannot start %d threads: %s", threads, strerror(problem));
    pool_free(pool);
    return NULL;
}

void pool_free(Pool *pool) {
    if (!pool) return;
    atomic_store(&pool->closing, true);
    for (int i = 1; i < pool->started; i++) call(&pool->workers[i]);
    for (int i = 1; i < pool->started; i++) CHECK(pthread_join(pool->workers[i].thread, NULL) == 0);
    for (int i = 0; i < pool->threads; i++) bell_destroy(&pool->workers[i].called);
    bell_destroy(&pool->work_finished);
    free(pool->workers);
    free(pool);
}

int pool_threads(const Pool *pool) { return pool->threads; }

int pool_free_threads(const Pool *pool) { return running_as == NO_WORKER ? pool_threads(pool) : 1; }

int pool_worker(void) { return running_as == NO_WORKER ? 0 : running_as; }

void pool_run(Pool *pool, PoolTask *task, const void *context, int count) {
    int sharers = MIN(count, pool_free_threads(pool));
    if (sharers <= 1) {
        for (int i = 0; i < count; i++) task(context, i, pool_worker());
        return;
    }
    pool->task = task;
    pool->context = context;
    atomic_store_explicit(&pool->sharers, sharers, memory_order_relaxed);
    atomic_store(&pool->unfinished, (unsigned)count);
    for (int i = 0, first = 0; i < sharers; i++) {
        Worker *worker = &pool->workers[i];
        worker->end = (int)ceil_div((int64_t)count * (i + 1), sharers);
        atomic_store_explicit(&worker->unclaimed, worker->end - first, memory_order_release);
        first = worker->end;
    }
    for (int i = 1; i < sharers; i++) call(&pool->workers[i]);
    run_unclaimed_tasks(pool, 0);
    bell_await(&pool->work_finished, (PoolCondition){&pool->unfinished, 0, true}, relax);
}

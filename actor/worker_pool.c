#include "actor/worker_pool.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/python/python.h"
#include "actor/jobs.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/data/critic_state.h"

enum { MAX_JOBS = 2 * RUN_MAX_SHARDS };

typedef enum { AWAITING_WELCOME, DESCRIBING, AWAITING_START, WORKING } ConnectionStage;

typedef struct {
    WorkerPool *pool;
    pthread_t thread;
    WorkerState worker_state;
    uint64_t job;                   // the one that it is running
    unsigned seen_watchdog_counter; // the watchdog's
    double seen_at;
} ActorWorker;

struct WorkerPool {
    Monitor monitor; // guards all below
    int bell;
    ConnectionStage stage;
    Agreement agreement;
    Weights slots[MAX_SLOTS];
    ActorJob *jobs; // oldest first
    int job_count;
    MessageQueue replies;
    atomic_uint news; // counts events for which an evaluation should give way
    atomic_bool stopping;
    int started, idle, stopped; // workers; an idle one has no job left to end
    ActorWorker workers[];
};

static void announce(WorkerPool *pool) {
    atomic_fetch_add(&pool->news, 1);
    monitor_notify(&pool->monitor);
}

static void add_reply(WorkerPool *pool, const Message *reply) {
    if (pool->replies.count == 0) bell_ring(pool->bell);
    message_queue_push(&pool->replies, reply);
}

// The threads -------------------------------------------------------------------------------------

static const Weights *weights_for(const WorkerPool *pool, const ActorJob *shard) {
    const RunPlan *plan = &pool->agreement.plan;
    int64_t version = version_for_round(shard->round, plan->lag);
    const Weights *slot = &pool->slots[slot_of_version(version, plan->lag)];
    return shard->round < plan->end_round && slot->filled && slot->version == version ? slot : NULL;
}

// Within a round, a thread takes the shards that it opened first: a Python environment lives in the
// opener's child, where two threads would have to take turns.
static bool comes_before(const ActorJob *job, const ActorJob *other, const ActorWorker *worker) {
    if (job->round != other->round) return job->round < other->round;
    return job->opener == worker && other->opener != worker;
}

// What was released comes first, then the earliest round, then the oldest of the rest.
static ActorJob *choose_job(const WorkerPool *pool, const ActorWorker *worker) {
    ActorJob *shard = NULL, *other = NULL;
    for (ActorJob *job = pool->jobs; job; job = job->next) {
        if (job->running) continue;
        if (job->released) return job;
        if (job->kind != JOB_SHARD)
            other = other ? other : job;
        else if (weights_for(pool, job) && (!shard || comes_before(job, shard, worker)))
            shard = job;
    }
    return shard ? shard : other;
}

// Freeing a job calls the environment, so the lock is not held for it.
static void end_job(WorkerPool *pool, ActorJob *job, WatchdogCounter *watchdog_counter) {
    ActorJob **link = &pool->jobs;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
    pool->job_count--;
    monitor_leave(&pool->monitor);
    atomic_fetch_add(watchdog_counter, 1);
    job_free(job);
    atomic_fetch_add(watchdog_counter, 1);
    monitor_enter(&pool->monitor);
}

static Message compute(WorkerPool *pool, ActorJob *job, WorkerState *worker_state) {
    unsigned seen = atomic_load(&pool->news);
    monitor_leave(&pool->monitor);
    Agreement *agreement = &pool->agreement;
    Message reply = {0};
    Error err;
    bool done = job->kind == JOB_DESCRIBE ? job_describe(&reply, agreement, worker_state, &err)
                : job->kind == JOB_SHARD
                    ? job_act(&reply, job, agreement, worker_state, &err)
                    : job_evaluate(&reply, job, agreement, worker_state, &pool->news, seen, &err);
    if (!done) {
        reply = (Message){.kind = MESSAGE_FAILED, .job = job->id, .count = (uint32_t)err.status};
        text_copy(reply.text, sizeof reply.text, err.text);
    }
    monitor_enter(&pool->monitor);
    return reply;
}

static void run_job(ActorWorker *worker, ActorJob *job) {
    WorkerPool *pool = worker->pool;
    if (job->kind == JOB_SHARD && !job->released) {
        const Weights *weights = weights_for(pool, job);
        blob_replace(&job->weights.values, weights->values);
        job->weights = *weights;
    }
    worker->job = job->id;
    if (!job->opener) job->opener = worker;
    job->running = true;
    Message reply = job->released ? (Message){.kind = MESSAGE_RELEASED, .job = job->id}
                                  : compute(pool, job, &worker->worker_state);
    job->running = false;
    if (reply.kind == 0) { // an evaluation gave way, and an idle thread may take it on
        monitor_notify(&pool->monitor);
        return;
    }
    if (reply.kind == MESSAGE_DESCRIBED) pool->stage = AWAITING_START;
    add_reply(pool, &reply);
    blob_release(&reply.payload);
    if (reply.kind == MESSAGE_SEGMENT) {
        job->round++;
        job->released |= job->once;
        blob_release(&job->weights.values);
        if (weights_for(pool, job)) monitor_notify(&pool->monitor);
    } else {
        end_job(pool, job, &worker->worker_state.watchdog_counter);
    }
}

// Each worker ends those that it opened, for the same reason as in comes_before.
static ActorJob *choose_job_to_end(const WorkerPool *pool, const ActorWorker *worker) {
    for (ActorJob *job = pool->jobs; job; job = job->next)
        if (!job->running && job->opener == worker) return job;
    return NULL;
}

// Environments are closed here, side by side and under the watchdog.
static void close_environments(ActorWorker *worker) {
    WorkerPool *pool = worker->pool;
    WatchdogCounter *watchdog_counter = &worker->worker_state.watchdog_counter;
    for (ActorJob *job; (job = choose_job_to_end(pool, worker));)
        end_job(pool, job, watchdog_counter);
    if (++pool->idle < pool->started) return;
    while (pool->jobs) end_job(pool, pool->jobs, watchdog_counter);
    if (!pool->agreement.task) return;
    monitor_leave(&pool->monitor);
    atomic_fetch_add(watchdog_counter, 1);
    task_close(pool->agreement.eval_task);
    task_close(pool->agreement.task);
    atomic_fetch_add(watchdog_counter, 1);
    monitor_enter(&pool->monitor);
}

static void *work(void *argument) {
    ActorWorker *worker = argument;
    WorkerPool *pool = worker->pool;
    python_count_progress(&worker->worker_state.watchdog_counter);
    monitor_enter(&pool->monitor);
    while (!pool->stopping) {
        ActorJob *job = choose_job(pool, worker);
        if (job)
            run_job(worker, job);
        else
            monitor_wait(&pool->monitor);
    }
    close_environments(worker);
    pool->stopped++;
    bell_ring(pool->bell);
    monitor_leave(&pool->monitor);
    return NULL;
}

// The learner's messages --------------------------------------------------------------------------

static bool add_job(WorkerPool *pool, ActorJob job, Error *err) {
    if (pool->job_count == MAX_JOBS) return failure(err, "it gave out too many jobs");
    ActorJob **link = &pool->jobs;
    while (*link) link = &(*link)->next;
    *link = NEW(ActorJob);
    **link = job;
    blob_share(job.state);
    blob_share(job.weights.values);
    pool->job_count++;
    return true;
}

static bool accept_welcome(WorkerPool *pool, const Message *message, Error *err) {
    pool->stage = DESCRIBING;
    return handshake_decode(&pool->agreement.handshake, message->payload, err) &&
           add_job(pool, (ActorJob){.kind = JOB_DESCRIBE}, err);
}

static bool accept_start(WorkerPool *pool, const Message *message, Error *err) {
    Agreement *agreement = &pool->agreement;
    if (!run_plan_decode(&agreement->plan, message->payload, err)) return false;
    Spaces *planned = &agreement->plan.policy.spaces, spaces;
    task_spaces(agreement->task, &spaces);
    spaces = spaces_of_policy(&spaces);
    if (!spaces_match(planned, &spaces, err)) return failure_in(err, "its policy does not fit");
    if (run_plan_has_opponents(&agreement->plan) && spaces.agents != SIDES)
        return failure(err, "it plans opponents for an environment of %d agents", spaces.agents);
    *planned = spaces;
    pool->stage = WORKING;
    return true;
}

static bool accept_weights(WorkerPool *pool, const Message *message, Error *err) {
    const RunPlan *plan = &pool->agreement.plan;
    Blob *values = message->payload;
    for (int i = 0; i < MAX_SLOTS && !values; i++)
        if (pool->slots[i].hash == message->hash) values = pool->slots[i].values;
    uint32_t last = (uint32_t)slot_of_evaluation(plan->lag);
    size_t policies = plan->pool_share > 0 && message->index < last ? 2 : 1;
    if (message->index > last ||
        blob_size(values) != policies * (size_t)policy_weight_count(&plan->policy) * sizeof(float))
        return failure(err, "it sent weights that do not fit the policy");

    Weights *slot = &pool->slots[message->index];
    blob_replace(&slot->values, values);
    *slot = (Weights){true, message->round, message->hash, values, {.epsilon = 0}};
    memcpy(&slot->exploration, message->exploration, sizeof slot->exploration);
    if (blob_size(message->payload) >= WIRE_RECEIPT_BYTES)
        add_reply(pool, &(Message){.kind = MESSAGE_RECEIPT});
    return true;
}

static bool accept_lease(WorkerPool *pool, const Message *message, Error *err) {
    if (message->index >= (uint32_t)pool->agreement.plan.shards || message->round < 0)
        return failure(err, "it leased a shard that does not exist");
    return add_job(pool,
                   (ActorJob){.kind = JOB_SHARD,
                              .id = message->job,
                              .index = (int)message->index,
                              .round = message->round,
                              .once = message->count == 1,
                              .state = message->payload},
                   err);
}

static bool accept_evaluation(WorkerPool *pool, const Message *message, Error *err) {
    const Weights *weights = &pool->slots[slot_of_evaluation(pool->agreement.plan.lag)];
    if (!weights->filled || message->count == 0 || message->count > RUN_MAX_EPISODES ||
        message->index > RUN_MAX_EPISODES)
        return failure(err, "it asked for an evaluation that cannot be played");
    return add_job(pool,
                   (ActorJob){.kind = JOB_EVALUATION,
                              .id = message->job,
                              .index = (int)message->index,
                              .episodes = (int)message->count,
                              .weights = *weights},
                   err);
}

// A job that is not here has failed, and the learner will hear of that.
static bool accept_release(WorkerPool *pool, const Message *message, Error *err) {
    (void)err;
    for (ActorJob *job = pool->jobs; job; job = job->next)
        if (job->id == message->job) job->released = true;
    return true;
}

bool worker_pool_receive(WorkerPool *pool, const Message *message, Error *err) {
    static const struct {
        ConnectionStage stage;
        bool (*accept)(WorkerPool *pool, const Message *message, Error *err);
    } handlers[MESSAGE_DISMISS + 1] = {
        [MESSAGE_WELCOME] = {AWAITING_WELCOME, accept_welcome},
        [MESSAGE_START] = {AWAITING_START, accept_start},
        [MESSAGE_WEIGHTS] = {WORKING, accept_weights},
        [MESSAGE_LEASE] = {WORKING, accept_lease},
        [MESSAGE_EVALUATE] = {WORKING, accept_evaluation},
        [MESSAGE_RELEASE] = {WORKING, accept_release},
    };
    MessageKind kind = message->kind;
    monitor_enter(&pool->monitor);
    bool accepted = handlers[kind].accept && handlers[kind].stage == pool->stage
                        ? handlers[kind].accept(pool, message, err)
                        : failure(err, "it sent a message of kind %d out of turn", kind);
    monitor_leave(&pool->monitor);
    announce(pool);
    return accepted;
}

bool worker_pool_next_reply(WorkerPool *pool, Message *reply) {
    monitor_enter(&pool->monitor);
    bool found = message_queue_pop(&pool->replies, reply);
    monitor_leave(&pool->monitor);
    return found;
}

bool worker_pool_is_stuck(WorkerPool *pool, Message *report, double now) {
    double limit = pool->agreement.handshake.env_timeout;
    for (ActorWorker *worker = pool->workers; worker < pool->workers + pool->started; worker++) {
        unsigned watchdog_counter = atomic_load(&worker->worker_state.watchdog_counter);
        if (watchdog_counter % 2 == 0 || watchdog_counter != worker->seen_watchdog_counter) {
            worker->seen_watchdog_counter = watchdog_counter;
            worker->seen_at = now;
        } else if (now - worker->seen_at > limit) {
            monitor_enter(&pool->monitor);
            *report = (Message){.kind = MESSAGE_FAILED, .job = worker->job, .count = EXIT_FAILED};
            monitor_leave(&pool->monitor);
            text_format(report->text, sizeof report->text,
                        "a call of the environment took more than %g seconds (run.env_timeout)",
                        limit);
            return true;
        }
    }
    return false;
}

// Opening and closing -----------------------------------------------------------------------------

WorkerPool *worker_pool_open(const WorkerPoolSetup *setup, Error *err) {
    WorkerPool *pool =
        memory_zeroed(1, sizeof(WorkerPool) + (size_t)setup->threads * sizeof(ActorWorker));
    monitor_init(&pool->monitor);
    pool->bell = setup->bell;
    pool->agreement.compress = setup->compress;
    pool->agreement.allowed = setup->allowed;
    for (; pool->started < setup->threads; pool->started++) {
        ActorWorker *worker = &pool->workers[pool->started];
        worker->pool = pool;
        worker->worker_state.isa = setup->isa;
        worker->worker_state.stopping = &pool->stopping;
        if (!thread_start(&worker->thread, work, worker, err)) {
            worker_pool_stop(pool);
            worker_pool_close(pool);
            return NULL;
        }
    }
    return pool;
}

bool worker_pool_stop(WorkerPool *pool) {
    monitor_enter(&pool->monitor);
    pool->stopping = true;
    announce(pool);
    bool stopped = pool->stopped == pool->started;
    monitor_leave(&pool->monitor);
    return stopped;
}

bool worker_pool_is_playing(WorkerPool *pool) {
    bool playing = false;
    monitor_enter(&pool->monitor);
    for (const ActorJob *job = pool->jobs; job; job = job->next) playing |= job->running;
    monitor_leave(&pool->monitor);
    return playing;
}

void worker_pool_close(WorkerPool *pool) {
    for (int i = 0; i < pool->started; i++) {
        thread_join(pool->workers[i].thread);
        worker_state_free(&pool->workers[i].worker_state);
    }
    for (int i = 0; i < MAX_SLOTS; i++) blob_release(&pool->slots[i].values);
    handshake_free(&pool->agreement.handshake);
    message_queue_free(&pool->replies);
    monitor_destroy(&pool->monitor);
    free(pool);
}

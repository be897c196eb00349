#include "actor/workshop.h"

#include <stdlib.h>
#include <string.h>

#include "actor/jobs.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/threads.h"

enum { MAX_JOBS = 2 * RUN_MAX_SHARDS };

typedef enum { AWAITING_WELCOME, DESCRIBING, AWAITING_START, WORKING } Stage;

typedef struct {
    Workshop *workshop;
    pthread_t thread;
    Tools tools;
    uint64_t job;        // the one that it is running
    unsigned seen_pulse; // the watchdog's
    double seen_at;
} Worker;

struct Workshop {
    Monitor monitor; // guards all below
    int bell;
    Stage stage;
    Agreement agreement;
    Weights slots[MAX_SLOTS];
    ActorJob *jobs; // oldest first
    int job_count;
    MessageQueue replies;
    atomic_uint news; // counts events for which a trial should give way
    bool stopping;
    int started, stopped;
    Worker workers[];
};

static void announce(Workshop *workshop) {
    atomic_fetch_add(&workshop->news, 1);
    monitor_notify(&workshop->monitor);
}

static void add_reply(Workshop *workshop, const Message *reply) {
    if (workshop->replies.count == 0) bell_ring(workshop->bell);
    message_queue_push(&workshop->replies, reply);
}

// The threads -------------------------------------------------------------------------------------

static const Weights *weights_for(const Workshop *workshop, const ActorJob *shard) {
    const RunPlan *plan = &workshop->agreement.plan;
    int64_t version = version_for_round(shard->round, plan->lag);
    const Weights *slot = &workshop->slots[slot_of_version(version, plan->lag)];
    return shard->round < plan->end_round && slot->filled && slot->version == version ? slot : NULL;
}

// Within a round, a thread takes the shards that it opened first: a Python environment lives in the
// opener's child, where two threads would have to take turns.
static bool comes_before(const ActorJob *job, const ActorJob *other, const Worker *worker) {
    if (job->round != other->round) return job->round < other->round;
    return job->opener == worker && other->opener != worker;
}

// What was released comes first, then the earliest round, then the oldest of the rest.
static ActorJob *choose_job(const Workshop *workshop, const Worker *worker) {
    ActorJob *shard = NULL, *other = NULL;
    for (ActorJob *job = workshop->jobs; job; job = job->next) {
        if (job->running) continue;
        if (job->released) return job;
        if (job->kind != JOB_SHARD)
            other = other ? other : job;
        else if (weights_for(workshop, job) && (!shard || comes_before(job, shard, worker)))
            shard = job;
    }
    return shard ? shard : other;
}

// Freeing a job calls the environment, so the lock is not held for it.
static void end_job(Workshop *workshop, ActorJob *job, Pulse *pulse) {
    ActorJob **link = &workshop->jobs;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
    workshop->job_count--;
    monitor_leave(&workshop->monitor);
    atomic_fetch_add(pulse, 1);
    job_free(job);
    atomic_fetch_add(pulse, 1);
    monitor_enter(&workshop->monitor);
}

static Message compute(Workshop *workshop, ActorJob *job, Tools *tools) {
    unsigned seen = atomic_load(&workshop->news);
    monitor_leave(&workshop->monitor);
    Agreement *agreement = &workshop->agreement;
    Message reply = {0};
    Error err;
    bool done = job->kind == JOB_DESCRIBE ? job_describe(&reply, agreement, tools, &err)
                : job->kind == JOB_SHARD
                    ? job_act(&reply, job, agreement, tools, &err)
                    : job_evaluate(&reply, job, agreement, tools, &workshop->news, seen, &err);
    if (!done) {
        reply = (Message){.kind = MESSAGE_FAILED, .job = job->id, .count = (uint32_t)err.status};
        text_copy(reply.text, sizeof reply.text, err.text);
    }
    monitor_enter(&workshop->monitor);
    return reply;
}

static void run_job(Worker *worker, ActorJob *job) {
    Workshop *workshop = worker->workshop;
    if (job->kind == JOB_SHARD && !job->released) {
        const Weights *weights = weights_for(workshop, job);
        blob_replace(&job->weights.values, weights->values);
        job->weights = *weights;
    }
    worker->job = job->id;
    if (!job->opener) job->opener = worker;
    job->running = true;
    Message reply = job->released ? (Message){.kind = MESSAGE_RELEASED, .job = job->id}
                                  : compute(workshop, job, &worker->tools);
    job->running = false;
    if (reply.kind == 0) { // a trial gave way, and an idle thread may take it on
        monitor_notify(&workshop->monitor);
        return;
    }
    if (reply.kind == MESSAGE_DESCRIBED) workshop->stage = AWAITING_START;
    add_reply(workshop, &reply);
    blob_release(&reply.payload);
    if (reply.kind == MESSAGE_SEGMENT) {
        job->round++;
        job->released |= job->once;
        blob_release(&job->weights.values);
        if (weights_for(workshop, job)) monitor_notify(&workshop->monitor);
    } else {
        end_job(workshop, job, &worker->tools.pulse);
    }
}

static void *work(void *argument) {
    Worker *worker = argument;
    Workshop *workshop = worker->workshop;
    monitor_enter(&workshop->monitor);
    while (!workshop->stopping) {
        ActorJob *job = choose_job(workshop, worker);
        if (job)
            run_job(worker, job);
        else
            monitor_wait(&workshop->monitor);
    }
    workshop->stopped++;
    bell_ring(workshop->bell);
    monitor_leave(&workshop->monitor);
    return NULL;
}

// The learner's messages --------------------------------------------------------------------------

static bool add_job(Workshop *workshop, ActorJob job, Error *err) {
    if (workshop->job_count == MAX_JOBS) return failure(err, "it gave out too many jobs");
    ActorJob **link = &workshop->jobs;
    while (*link) link = &(*link)->next;
    *link = NEW(ActorJob);
    **link = job;
    blob_share(job.state);
    blob_share(job.weights.values);
    workshop->job_count++;
    return true;
}

static bool accept_welcome(Workshop *workshop, const Message *message, Error *err) {
    workshop->stage = DESCRIBING;
    return briefing_decode(&workshop->agreement.briefing, message->payload, err) &&
           add_job(workshop, (ActorJob){.kind = JOB_DESCRIBE}, err);
}

static bool accept_start(Workshop *workshop, const Message *message, Error *err) {
    Agreement *agreement = &workshop->agreement;
    if (!run_plan_decode(&agreement->plan, message->payload, err)) return false;
    Spaces *planned = &agreement->plan.policy.spaces, spaces;
    task_spaces(agreement->task, &spaces);
    if (!spaces_match(planned, &spaces, err)) return failure_in(err, "its policy does not fit");
    *planned = spaces;
    workshop->stage = WORKING;
    return true;
}

static bool accept_weights(Workshop *workshop, const Message *message, Error *err) {
    const RunPlan *plan = &workshop->agreement.plan;
    Blob *values = message->payload;
    for (int i = 0; i < MAX_SLOTS && !values; i++)
        if (workshop->slots[i].hash == message->hash) values = workshop->slots[i].values;
    if (message->index > (uint32_t)slot_of_evaluation(plan->lag) ||
        blob_size(values) != (size_t)policy_weight_count(&plan->policy) * sizeof(float))
        return failure(err, "it sent weights that do not fit the policy");

    Weights *slot = &workshop->slots[message->index];
    blob_replace(&slot->values, values);
    *slot = (Weights){true, message->round, message->hash, values, {.epsilon = 0}};
    memcpy(&slot->exploration, message->exploration, sizeof slot->exploration);
    if (blob_size(message->payload) >= WIRE_RECEIPT_BYTES)
        add_reply(workshop, &(Message){.kind = MESSAGE_RECEIPT});
    return true;
}

static bool accept_lease(Workshop *workshop, const Message *message, Error *err) {
    if (message->index >= (uint32_t)workshop->agreement.plan.shards || message->round < 0)
        return failure(err, "it leased a shard that does not exist");
    return add_job(workshop,
                   (ActorJob){.kind = JOB_SHARD,
                              .id = message->job,
                              .index = (int)message->index,
                              .round = message->round,
                              .once = message->count == 1,
                              .state = message->payload},
                   err);
}

static bool accept_trial(Workshop *workshop, const Message *message, Error *err) {
    const Weights *weights = &workshop->slots[slot_of_evaluation(workshop->agreement.plan.lag)];
    if (!weights->filled || message->count == 0 || message->count > RUN_MAX_EPISODES ||
        message->index > RUN_MAX_EPISODES)
        return failure(err, "it asked for an evaluation that cannot be played");
    return add_job(workshop,
                   (ActorJob){.kind = JOB_TRIAL,
                              .id = message->job,
                              .index = (int)message->index,
                              .episodes = (int)message->count,
                              .weights = *weights},
                   err);
}

// A job that is not here has failed, and the learner will hear of that.
static bool accept_release(Workshop *workshop, const Message *message, Error *err) {
    (void)err;
    for (ActorJob *job = workshop->jobs; job; job = job->next)
        if (job->id == message->job) job->released = true;
    return true;
}

bool workshop_receive(Workshop *workshop, const Message *message, Error *err) {
    static const struct {
        Stage stage;
        bool (*accept)(Workshop *workshop, const Message *message, Error *err);
    } handlers[MESSAGE_DISMISS + 1] = {
        [MESSAGE_WELCOME] = {AWAITING_WELCOME, accept_welcome},
        [MESSAGE_START] = {AWAITING_START, accept_start},
        [MESSAGE_WEIGHTS] = {WORKING, accept_weights},
        [MESSAGE_LEASE] = {WORKING, accept_lease},
        [MESSAGE_EVALUATE] = {WORKING, accept_trial},
        [MESSAGE_RELEASE] = {WORKING, accept_release},
    };
    MessageKind kind = message->kind;
    monitor_enter(&workshop->monitor);
    bool accepted = handlers[kind].accept && handlers[kind].stage == workshop->stage
                        ? handlers[kind].accept(workshop, message, err)
                        : failure(err, "it sent a message of kind %d out of turn", kind);
    monitor_leave(&workshop->monitor);
    announce(workshop);
    return accepted;
}

bool workshop_next_reply(Workshop *workshop, Message *reply) {
    monitor_enter(&workshop->monitor);
    bool found = message_queue_pop(&workshop->replies, reply);
    monitor_leave(&workshop->monitor);
    return found;
}

bool workshop_is_stuck(Workshop *workshop, Message *report, double now) {
    double limit = workshop->agreement.briefing.env_timeout;
    for (Worker *worker = workshop->workers; worker < workshop->workers + workshop->started;
         worker++) {
        unsigned pulse = atomic_load(&worker->tools.pulse);
        if (pulse % 2 == 0 || pulse != worker->seen_pulse) {
            worker->seen_pulse = pulse;
            worker->seen_at = now;
        } else if (now - worker->seen_at > limit) {
            monitor_enter(&workshop->monitor);
            *report = (Message){.kind = MESSAGE_FAILED, .job = worker->job, .count = EXIT_FAILED};
            monitor_leave(&workshop->monitor);
            text_format(report->text, sizeof report->text,
                        "a call of the environment took more than %g seconds (run.env_timeout)",
                        limit);
            return true;
        }
    }
    return false;
}

// Opening and closing -----------------------------------------------------------------------------

Workshop *workshop_open(const WorkshopSetup *setup, Error *err) {
    Workshop *workshop =
        memory_zeroed(1, sizeof(Workshop) + (size_t)setup->threads * sizeof(Worker));
    monitor_init(&workshop->monitor);
    workshop->bell = setup->bell;
    workshop->agreement.compress = setup->compress;
    workshop->agreement.allowed = setup->allowed;
    for (; workshop->started < setup->threads; workshop->started++) {
        Worker *worker = &workshop->workers[workshop->started];
        worker->workshop = workshop;
        worker->tools.isa = setup->isa;
        if (!thread_start(&worker->thread, work, worker, err)) {
            workshop_stop(workshop);
            workshop_close(workshop);
            return NULL;
        }
    }
    return workshop;
}

bool workshop_stop(Workshop *workshop) {
    monitor_enter(&workshop->monitor);
    workshop->stopping = true;
    announce(workshop);
    bool stopped = workshop->stopped == workshop->started;
    monitor_leave(&workshop->monitor);
    return stopped;
}

void workshop_close(Workshop *workshop) {
    for (int i = 0; i < workshop->started; i++) {
        thread_join(workshop->workers[i].thread);
        tools_free(&workshop->workers[i].tools);
    }
    while (workshop->jobs) {
        ActorJob *job = workshop->jobs;
        workshop->jobs = job->next;
        job_free(job);
    }
    for (int i = 0; i < MAX_SLOTS; i++) blob_release(&workshop->slots[i].values);
    if (workshop->agreement.task) task_close(workshop->agreement.task);
    briefing_free(&workshop->agreement.briefing);
    message_queue_free(&workshop->replies);
    monitor_destroy(&workshop->monitor);
    free(workshop);
}

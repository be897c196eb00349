#include "actor/rerun.h"

#include "common/base/host.h"
#include "common/base/signals.h"
#include "common/wire/transcript.h"

static const double TICK_SECONDS = 0.01;

// Waits for the reply that ends the present job.
static bool await_outcome(WorkerPool *pool, Error *err) {
    Message reply = {0};
    while (!reply.kind || reply.kind == MESSAGE_RECEIPT) {
        if (signals_caught()) return failure(err, "stopped by a signal");
        if (!worker_pool_next_reply(pool, &reply) &&
            !worker_pool_is_stuck(pool, &reply, host_seconds()))
            host_sleep(TICK_SECONDS);
        blob_release(&reply.payload);
    }
    if (reply.kind != MESSAGE_FAILED) return true;
    error_set(err, reply.count == EXIT_FAILED ? EXIT_FAILED : EXIT_BAD_INPUT, "%s", reply.text);
    return false;
}

static bool play(WorkerPool *pool, MessageQueue *messages, const char *path, Error *err) {
    for (Message message; message_queue_pop(messages, &message);) {
        bool accepted = worker_pool_receive(pool, &message, err);
        blob_release(&message.payload);
        if (!accepted) return bad_input(err, "%s cannot be played: %s", path, err->text);
        if (message.kind == MESSAGE_WELCOME && !await_outcome(pool, err)) return false;
        if (message.kind == MESSAGE_LEASE || message.kind == MESSAGE_EVALUATE)
            return await_outcome(pool, err);
    }
    return bad_input(err, "%s holds no job", path);
}

// A thread that hangs never stops.
static void close_worker_pool(WorkerPool *pool) {
    Message report;
    for (double end = host_seconds() + 1; !worker_pool_stop(pool); host_sleep(TICK_SECONDS)) {
        double now = host_seconds();
        if (worker_pool_is_stuck(pool, &report, now) || (now > end && worker_pool_is_playing(pool)))
            return;
    }
    worker_pool_close(pool);
}

bool rerun_job(const char *path, const WorkerPoolSetup *setup, Error *err) {
    MessageQueue messages = {0};
    WorkerPool *pool = transcript_read(&messages, path, err) ? worker_pool_open(setup, err) : NULL;
    bool done = pool && play(pool, &messages, path, err);
    message_queue_free(&messages);
    if (pool) close_worker_pool(pool);
    return done;
}

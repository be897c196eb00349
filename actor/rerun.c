#include "actor/rerun.h"

#include "common/base/host.h"
#include "common/base/threads.h"
#include "common/wire/transcript.h"

static const double TICK_SECONDS = 0.01;

// Waits for the reply that ends the present job.
static bool await_outcome(Workshop *workshop, Error *err) {
    Message reply = {0};
    while (!reply.kind || reply.kind == MESSAGE_RECEIPT) {
        if (signals_caught()) return failure(err, "stopped by a signal");
        if (!workshop_next_reply(workshop, &reply) &&
            !workshop_is_stuck(workshop, &reply, host_seconds()))
            host_sleep(TICK_SECONDS);
        blob_release(&reply.payload);
    }
    if (reply.kind != MESSAGE_FAILED) return true;
    error_set(err, reply.count == EXIT_FAILED ? EXIT_FAILED : EXIT_BAD_INPUT, "%s", reply.text);
    return false;
}

static bool play(Workshop *workshop, MessageQueue *messages, const char *path, Error *err) {
    for (Message message; message_queue_pop(messages, &message);) {
        bool accepted = workshop_receive(workshop, &message, err);
        blob_release(&message.payload);
        if (!accepted) return bad_input(err, "%s cannot be played: %s", path, err->text);
        if (message.kind == MESSAGE_WELCOME && !await_outcome(workshop, err)) return false;
        if (message.kind == MESSAGE_LEASE || message.kind == MESSAGE_EVALUATE)
            return await_outcome(workshop, err);
    }
    return bad_input(err, "%s holds no job", path);
}

bool rerun_job(const char *path, const WorkshopSetup *setup, Error *err) {
    MessageQueue messages = {0};
    Workshop *workshop = transcript_read(&messages, path, err) ? workshop_open(setup, err) : NULL;
    bool done = workshop && play(workshop, &messages, path, err);
    message_queue_free(&messages);
    // A thread that hangs never stops.
    for (double end = host_seconds() + 1; workshop && host_seconds() < end;) {
        if (workshop_stop(workshop)) {
            workshop_close(workshop);
            break;
        }
        host_sleep(TICK_SECONDS);
    }
    return done;
}

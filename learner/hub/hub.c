#include <stdlib.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/hub/hub_state.h"
#include "learner/report/console.h"

static const double PATIENCE_SECONDS = 2;

// The network thread ------------------------------------------------------------------------------

// Only this thread changes a peer's stage, and what a joined peer's segments must fit is fixed. So
// the slow part, checking a segment, needs no lock.
static void accept_work(Hub *hub, int line, const Message *message) {
    Segment segment = {0};
    Error err;
    bool valid = message->kind != MESSAGE_SEGMENT ||
                 segment_parse(&segment, blob_data(message->payload), blob_size(message->payload),
                               &hub->description.spaces, hub->shape.envs, hub->shape.rollout, &err);
    monitor_enter(&hub->monitor);
    if (message->kind == MESSAGE_FAILED) // else one that goes well the next time would pass unseen
        console_say("a job failed on actor %s: %s", hub->peers[line].name, message->text);
    if (!valid || !rounds_receive(hub->rounds, line, message, &segment, host_seconds(), &err))
        admission_expel(hub, line, err.text);
    monitor_leave(&hub->monitor);
}

static void accept_event(Hub *hub, const LineEvent *event) {
    if (event->kind == LINE_MESSAGE && hub->peers[event->line].stage == PEER_JOINED) {
        accept_work(hub, event->line, &event->message);
        return;
    }
    monitor_enter(&hub->monitor);
    if (event->kind == LINE_OPENED)
        admission_greet(hub, event->line, &event->message);
    else if (event->kind == LINE_CLOSED)
        admission_forget(hub, event->line, event->died, event->message.text);
    else
        admission_examine(hub, event->line, &event->message);
    monitor_leave(&hub->monitor);
}

static void dispatch(Hub *hub) {
    admission_start_waiting(hub);
    double now = host_seconds();
    if (hub->joined >= hub->expected_actors) hub->patient_until = now;
    if (now >= hub->patient_until) rounds_dispatch(hub->rounds, now);
    const char *poison = rounds_poison(hub->rounds);
    if (poison && !hub->failed) error_set(&hub->failure, EXIT_FAILED, "%s", poison);
    hub->failed |= poison != NULL;
}

static void empty_outboxes(Hub *hub) {
    for (int line = 0; line < hub->peer_end; line++) {
        for (Message message; message_queue_pop(&hub->peers[line].outbox, &message);) {
            switchboard_send(hub->board, line, &message);
            blob_release(&message.payload);
        }
    }
}

static unsigned news_of(const Hub *hub) {
    return (hub->described ? HUB_DESCRIPTION : 0) | (hub->failed ? HUB_FAILURE : 0) |
           (hub->rounds && rounds_can_take(hub->rounds) ? HUB_ROUND : 0) |
           (hub->rounds && rounds_can_take_scores(hub->rounds) ? HUB_SCORES : 0);
}

static void *serve(void *argument) {
    Hub *hub = argument;
    for (bool closing = false; !closing;) {
        switchboard_wait(hub->board, hub->bell);
        for (LineEvent event; switchboard_next(hub->board, &event);) {
            accept_event(hub, &event);
            blob_release(&event.message.payload);
        }
        monitor_enter(&hub->monitor);
        if (hub->rounds) dispatch(hub);
        empty_outboxes(hub);
        bool awaited = news_of(hub) & hub->wanted;
        closing = hub->closing;
        monitor_leave(&hub->monitor);
        if (awaited) monitor_notify(&hub->monitor);
        switchboard_flush(hub->board);
    }
    return NULL;
}

// Opening and closing -----------------------------------------------------------------------------

static void hub_free(Hub *hub) {
    switchboard_free(hub->board);
    for (int i = 0; i < hub->peer_end; i++) message_queue_free(&hub->peers[i].outbox);
    rounds_free(hub->rounds);
    description_free(&hub->description);
    blob_release(&hub->briefing);
    blob_release(&hub->plan);
    monitor_destroy(&hub->monitor);
    if (hub->bell >= 0) (void)close(hub->bell);
    free(hub);
}

Hub *hub_open(const HubSetup *setup, Error *err) {
    Blob *briefing = briefing_encode(setup->briefing, err);
    Socket *socket = briefing ? socket_listen(&setup->endpoint, err) : NULL;
    if (!socket) {
        blob_release(&briefing);
        return NULL;
    }
    Hub *hub = NEW(Hub);
    text_copy(hub->address.text, sizeof hub->address.text, socket_address(socket));
    hub->board = switchboard_new(socket, setup->actor_timeout);
    hub->bell = -1;
    hub->expected_actors = setup->expected_actors;
    hub->resumed = setup->resumed;
    hub->actor_timeout = setup->actor_timeout;
    hub->briefing = briefing;
    monitor_init(&hub->monitor);
    if (bell_open(&hub->bell, err) && thread_start(&hub->thread, serve, hub, err)) return hub;
    hub_free(hub);
    return NULL;
}

void hub_close(Hub *hub, bool finished) {
    if (!hub) return;
    monitor_enter(&hub->monitor);
    hub->closing = true;
    monitor_leave(&hub->monitor);
    bell_ring(hub->bell);
    thread_join(hub->thread);
    switchboard_part(hub->board, finished ? MESSAGE_DISMISS : MESSAGE_GOODBYE, "it has stopped");
    hub_free(hub);
}

const char *hub_address(const Hub *hub) { return hub->address.text; }
size_t hub_briefing_bytes(const Hub *hub) { return blob_size(hub->briefing); }

// The main thread's calls -------------------------------------------------------------------------

unsigned hub_await(Hub *hub, unsigned wanted, double seconds) {
    double deadline = seconds > 0 ? host_seconds() + seconds : 0;
    monitor_enter(&hub->monitor);
    hub->wanted = wanted | HUB_FAILURE;
    while (seconds > 0 && !(news_of(hub) & hub->wanted))
        if (!monitor_wait_until(&hub->monitor, deadline)) break;
    hub->wanted = 0;
    unsigned news = news_of(hub);
    monitor_leave(&hub->monitor);
    return news;
}

bool hub_check(Hub *hub, Error *err) {
    monitor_enter(&hub->monitor);
    bool failed = hub->failed;
    if (failed) *err = hub->failure;
    monitor_leave(&hub->monitor);
    return !failed;
}

const Description *hub_description(Hub *hub) {
    return hub_await(hub, 0, 0) & HUB_DESCRIPTION ? &hub->description : NULL;
}

static void post(void *context, int actor, const Message *message) {
    Hub *hub = context;
    message_queue_push(&hub->peers[actor].outbox, message);
}

void hub_start(Hub *hub, const RunPlan *plan, RoundsSetup setup, const Version *versions,
               int count) {
    const Description *description = hub_description(hub);
    const Spaces *spaces = &description->spaces;
    setup.episode_bytes = episode_width(spaces) * (int)sizeof(float);
    setup.costly_load = description->costly_load;
    setup.unrepeatable = description->unrepeatable;
    setup.nonce = (uint32_t)host_random();
    setup.send = post;
    setup.context = hub;
    int64_t segment_bytes =
        segment_max_bytes(spaces, setup.shape.envs, setup.shape.rollout, description->state_bytes);

    monitor_enter(&hub->monitor);
    hub->shape = setup.shape;
    hub->plan = run_plan_encode(plan);
    hub->payload_limit = (size_t)MAX(segment_bytes, (int64_t)setup.episodes * setup.episode_bytes);
    hub->patient_until = host_seconds() + PATIENCE_SECONDS;
    hub->rounds = rounds_new(&setup);
    for (int i = 0; i < count; i++) rounds_publish(hub->rounds, &versions[i], 0, host_seconds());
    monitor_leave(&hub->monitor);
    bell_ring(hub->bell);
}

void hub_publish(Hub *hub, const Version *version, double learn_seconds) {
    monitor_enter(&hub->monitor);
    rounds_publish(hub->rounds, version, learn_seconds, host_seconds());
    monitor_leave(&hub->monitor);
    bell_ring(hub->bell);
}

bool hub_take(Hub *hub, Delivery *deliveries) {
    monitor_enter(&hub->monitor);
    bool taken = rounds_take(hub->rounds, deliveries);
    monitor_leave(&hub->monitor);
    return taken;
}

void hub_evaluate(Hub *hub, const Version *version) {
    monitor_enter(&hub->monitor);
    rounds_evaluate(hub->rounds, version);
    monitor_leave(&hub->monitor);
    bell_ring(hub->bell);
}

Blob *hub_take_scores(Hub *hub) {
    monitor_enter(&hub->monitor);
    Blob *scores = rounds_take_scores(hub->rounds);
    monitor_leave(&hub->monitor);
    return scores;
}

RoundsStatus hub_status(Hub *hub) {
    monitor_enter(&hub->monitor);
    RoundsStatus status = rounds_status(hub->rounds);
    monitor_leave(&hub->monitor);
    return status;
}

int hub_list_actors(Hub *hub, ActorStatus out[MAX_ACTORS]) {
    int count = 0;
    monitor_enter(&hub->monitor);
    for (int line = 0; line < hub->peer_end; line++) {
        if (hub->peers[line].stage != PEER_JOINED) continue;
        out[count] = (ActorStatus){.line = line, .work = rounds_actor_work(hub->rounds, line)};
        text_copy(out[count++].name, ACTOR_NAME_SIZE, hub->peers[line].name);
    }
    monitor_leave(&hub->monitor);
    return count;
}

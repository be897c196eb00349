#include <stdlib.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/server/server_state.h"

static const double ACTOR_WAIT_SECONDS = 2;

// The network thread ------------------------------------------------------------------------------

// Only this thread changes a peer's stage, and what a joined peer's segments must fit is fixed. So
// the slow part, checking a segment, needs no lock.
static void accept_work(Server *server, int id, const Message *message) {
    // Ctrl-C also kills an environment's subprocesses, and that failure is not the job's fault.
    if (message->kind == MESSAGE_FAILED && signals_caught()) return;
    Segment segment = {0};
    Error err;
    bool valid = message->kind != MESSAGE_SEGMENT ||
                 segment_parse(&segment, blob_data(message->payload), blob_size(message->payload),
                               &server->description.spaces, server->shape.envs,
                               server->shape.rollout, server->hidden_size, &err);
    monitor_enter(&server->monitor);
    if (message->kind == MESSAGE_FAILED) // logged here, since a retry that succeeds would hide it
        console_warn("a job failed on actor %s: %s", server->peers[id].name, message->text);
    if (!valid || !rounds_receive(server->rounds, id, message, &segment, host_seconds(), &err))
        admission_disconnect(server, id, err.text);
    monitor_leave(&server->monitor);
}

static void accept_event(Server *server, const ConnectionEvent *event) {
    if (event->kind == CONNECTION_MESSAGE && server->peers[event->id].stage == PEER_JOINED) {
        accept_work(server, event->id, &event->message);
        return;
    }
    monitor_enter(&server->monitor);
    if (event->kind == CONNECTION_OPENED)
        admission_on_hello(server, event->id, &event->message);
    else if (event->kind == CONNECTION_CLOSED)
        admission_on_close(server, event->id, event->died, event->message.text);
    else
        admission_on_reply(server, event->id, &event->message);
    monitor_leave(&server->monitor);
}

static void dispatch(Server *server) {
    admission_start_waiting(server);
    double now = host_seconds();
    if (server->joined >= server->expected_actors) server->wait_until = now;
    if (now >= server->wait_until) rounds_dispatch(server->rounds, now);
    const char *poison = rounds_poison(server->rounds);
    if (poison && !server->failed) error_set(&server->failure, EXIT_FAILED, "%s", poison);
    server->failed |= poison != NULL;
}

static void empty_outboxes(Server *server) {
    for (int id = 0; id < server->peer_end; id++) {
        for (Message message; message_queue_pop(&server->peers[id].outbox, &message);) {
            connections_send(server->connections, id, &message);
            blob_release(&message.payload);
        }
    }
}

static unsigned pending_events(const Server *server) {
    return (server->described ? SERVER_DESCRIPTION : 0) | (server->failed ? SERVER_FAILURE : 0) |
           (server->rounds && rounds_can_take(server->rounds) ? SERVER_ROUND : 0) |
           (server->rounds && rounds_can_take_scores(server->rounds) ? SERVER_SCORES : 0);
}

static void *serve(void *argument) {
    Server *server = argument;
    for (bool closing = false; !closing;) {
        connections_wait(server->connections, server->bell);
        for (ConnectionEvent event; connections_next(server->connections, &event);) {
            accept_event(server, &event);
            blob_release(&event.message.payload);
        }
        monitor_enter(&server->monitor);
        if (server->rounds) dispatch(server);
        empty_outboxes(server);
        bool awaited = pending_events(server) & server->wanted;
        closing = server->closing;
        monitor_leave(&server->monitor);
        if (awaited) monitor_notify(&server->monitor);
        connections_flush(server->connections);
    }
    return NULL;
}

// Opening and closing -----------------------------------------------------------------------------

static void server_free(Server *server) {
    connections_free(server->connections);
    for (int i = 0; i < server->peer_end; i++) message_queue_free(&server->peers[i].outbox);
    rounds_free(server->rounds);
    description_free(&server->description);
    blob_release(&server->handshake);
    blob_release(&server->plan);
    monitor_destroy(&server->monitor);
    if (server->bell >= 0) (void)close(server->bell);
    free(server);
}

Server *server_open(const ServerSetup *setup, Error *err) {
    Blob *handshake = handshake_encode(setup->handshake, err);
    Socket *socket = handshake ? socket_listen(&setup->endpoint, err) : NULL;
    if (!socket) {
        blob_release(&handshake);
        return NULL;
    }
    Server *server = NEW(Server);
    text_copy(server->address.text, sizeof server->address.text, socket_address(socket));
    server->connections = connections_new(socket, setup->actor_timeout);
    server->bell = -1;
    server->expected_actors = setup->expected_actors;
    server->resumed = setup->resumed;
    server->allow_changed_env = setup->allow_changed_env;
    server->actor_timeout = setup->actor_timeout;
    server->handshake = handshake;
    monitor_init(&server->monitor);
    if (bell_open(&server->bell, err) && thread_start(&server->thread, serve, server, err))
        return server;
    server_free(server);
    return NULL;
}

void server_close(Server *server, bool finished) {
    if (!server) return;
    monitor_enter(&server->monitor);
    server->closing = true;
    monitor_leave(&server->monitor);
    bell_ring(server->bell);
    thread_join(server->thread);
    connections_close_all(server->connections, finished ? MESSAGE_DISMISS : MESSAGE_GOODBYE,
                          "it has stopped");
    server_free(server);
}

const char *server_address(const Server *server) { return server->address.text; }
size_t server_handshake_bytes(const Server *server) { return blob_size(server->handshake); }

// The main thread's calls -------------------------------------------------------------------------

unsigned server_await(Server *server, unsigned wanted, double seconds) {
    double deadline = seconds > 0 ? host_seconds() + seconds : 0;
    monitor_enter(&server->monitor);
    server->wanted = wanted | SERVER_FAILURE;
    while (seconds > 0 && !(pending_events(server) & server->wanted))
        if (!monitor_wait_until(&server->monitor, deadline)) break;
    server->wanted = 0;
    unsigned events = pending_events(server);
    monitor_leave(&server->monitor);
    return events;
}

bool server_has_peers(Server *server) {
    bool found = false;
    monitor_enter(&server->monitor);
    for (int id = 0; id < server->peer_end; id++) found |= server->peers[id].stage != PEER_ABSENT;
    monitor_leave(&server->monitor);
    return found;
}

bool server_check(Server *server, Error *err) {
    monitor_enter(&server->monitor);
    bool failed = server->failed;
    if (failed) *err = server->failure;
    monitor_leave(&server->monitor);
    return !failed;
}

const Description *server_description(Server *server) {
    return server_await(server, 0, 0) & SERVER_DESCRIPTION ? &server->description : NULL;
}

bool server_env_changed(Server *server) {
    return server_description(server) && server->env_changed;
}

static void queue_message(void *context, int actor, const Message *message) {
    Server *server = context;
    message_queue_push(&server->peers[actor].outbox, message);
}

void server_start(Server *server, const RunPlan *plan, RoundsSetup setup, const Version *versions,
                  int count) {
    const Description *description = server_description(server);
    const Spaces *spaces = &description->spaces;
    setup.episode_bytes = evaluation_width(spaces, plan->eval_opponent) * (int)sizeof(float);
    setup.serial_evaluation = description->serial;
    setup.costly_load = description->costly_load;
    setup.unrepeatable = description->unrepeatable;
    setup.nonce = (uint32_t)host_random();
    setup.send = queue_message;
    setup.context = server;
    int hidden_size = policy_state_width(&plan->policy);
    int64_t segment_bytes = segment_max_bytes(
        spaces, setup.shape.envs, setup.shape.rollout, hidden_size,
        description->state_bytes + policy_state_bytes(&plan->policy, setup.shape.envs));

    monitor_enter(&server->monitor);
    server->shape = setup.shape;
    server->hidden_size = hidden_size;
    server->plan = run_plan_encode(plan);
    server->payload_limit =
        (size_t)MAX(segment_bytes, (int64_t)setup.episodes * setup.episode_bytes);
    server->wait_until = host_seconds() + ACTOR_WAIT_SECONDS;
    server->rounds = rounds_new(&setup);
    for (int i = 0; i < count; i++) rounds_publish(server->rounds, &versions[i], 0, host_seconds());
    monitor_leave(&server->monitor);
    bell_ring(server->bell);
}

void server_publish(Server *server, const Version *version, double learn_seconds) {
    monitor_enter(&server->monitor);
    rounds_publish(server->rounds, version, learn_seconds, host_seconds());
    monitor_leave(&server->monitor);
    bell_ring(server->bell);
}

bool server_take(Server *server, Delivery *deliveries) {
    monitor_enter(&server->monitor);
    bool taken = rounds_take(server->rounds, deliveries);
    monitor_leave(&server->monitor);
    return taken;
}

void server_evaluate(Server *server, const Version *version) {
    monitor_enter(&server->monitor);
    rounds_evaluate(server->rounds, version);
    monitor_leave(&server->monitor);
    bell_ring(server->bell);
}

Blob *server_take_scores(Server *server) {
    monitor_enter(&server->monitor);
    Blob *scores = rounds_take_scores(server->rounds);
    monitor_leave(&server->monitor);
    return scores;
}

RoundsStatus server_status(Server *server) {
    monitor_enter(&server->monitor);
    RoundsStatus status = rounds_status(server->rounds);
    monitor_leave(&server->monitor);
    return status;
}

int server_list_actors(Server *server, ActorStatus out[MAX_ACTORS]) {
    int count = 0;
    monitor_enter(&server->monitor);
    for (int id = 0; id < server->peer_end; id++) {
        if (server->peers[id].stage != PEER_JOINED) continue;
        out[count] = (ActorStatus){.id = id, .work = rounds_actor_work(server->rounds, id)};
        text_copy(out[count++].name, ACTOR_NAME_SIZE, server->peers[id].name);
    }
    monitor_leave(&server->monitor);
    return count;
}

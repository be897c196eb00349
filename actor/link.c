#include "actor/link.h"

#include <math.h>

#include "common/base/host.h"
#include "common/base/signals.h"
#include "common/base/stderr.h"
#include "common/base/text.h"
#include "common/policy/handshake.h"
#include "common/wire/dial.h"

static const double GREETING_SECONDS = 20; // until the learner sets its own time-out
static const double TICK_SECONDS = 0.1, LINGER_SECONDS = 0.5;
static const double STUCK_SECONDS = 1, LAST_STEP_SECONDS = 10, SILENT_SECONDS = 2;

typedef struct {
    const LinkSetup *setup;
    Socket *socket;
    Channel *channel;
    WorkerPool *pool;
    double timeout;
    LinkState state;
    bool hung_up;
    Error *why;
} Link;

static void end_link(Link *link, LinkState state, const char *why) {
    if (link->state != LINK_OPEN) return;
    link->state = state;
    error_set(link->why, state == LINK_FAILED ? EXIT_BAD_INPUT : EXIT_FAILED, "%s", why);
}

static void greet(Link *link, double now) {
    link->channel = channel_new(PAYLOAD_MAX_BYTES, now);
    Message hello = {.kind = MESSAGE_HELLO,
                     .protocol = WIRE_PROTOCOL,
                     .count = (uint32_t)link->setup->pool.threads};
    text_copy(hello.text, sizeof hello.text, link->setup->name);
    channel_send(link->channel, &hello);
}

static void accept_message(Link *link, const Message *message) {
    Error err;
    if (message->kind == MESSAGE_DISMISS) {
        end_link(link, LINK_DISMISSED, "the run is finished");
    } else if (message->kind == MESSAGE_REFUSE) {
        error_set(&err, EXIT_BAD_INPUT, "the learner refused this actor: %s", message->text);
        end_link(link, LINK_FAILED, err.text);
    } else if (message->kind == MESSAGE_GOODBYE) {
        end_link(link, LINK_LOST, message->text);
    } else if (link->hung_up) {
        return; // ZeroMQ may have connected again, to anyone who has taken the address
    } else if (!worker_pool_receive(link->pool, message, &err)) {
        end_link(link, LINK_LOST, err.text);
    } else if (message->kind == MESSAGE_WELCOME) {
        link->timeout = fmax(message->seconds, 0.1);
    } else if (message->kind == MESSAGE_START && !link->setup->quiet) {
        stderr_print("actor: joined the learner at %s\n", link->setup->endpoint.text);
    }
}

static void receive(Link *link, double now) {
    for (SocketEvent event; (event = socket_next_event(link->socket)) != SOCKET_QUIET;)
        if (event == SOCKET_DISCONNECTED) link->hung_up = true;
    // What came before a disconnection still counts: it may be the dismissal.
    Packet packet;
    while (link->state == LINK_OPEN && socket_receive(link->socket, NULL, &packet)) {
        Message message;
        Error err;
        ChannelEvent event = channel_receive(link->channel, &message, &packet, now, &err);
        if (event == CHANNEL_BROKEN) end_link(link, LINK_LOST, err.text);
        if (event != CHANNEL_MESSAGE) continue;
        accept_message(link, &message);
        blob_release(&message.payload);
    }
    if (link->hung_up) end_link(link, LINK_LOST, "the connection was closed");
    if (channel_silence(link->channel, now) > link->timeout)
        end_link(link, LINK_LOST, "it went silent");
}

static void send_replies(Link *link, double now) {
    for (Message reply; worker_pool_next_reply(link->pool, &reply);) {
        if (reply.kind == MESSAGE_FAILED && !link->setup->quiet)
            stderr_print("actor: %s\n", reply.text);
        channel_send(link->channel, &reply);
        blob_release(&reply.payload);
    }
    Packet packet;
    while (channel_next_packet(link->channel, &packet, link->timeout / 8, now))
        if (!socket_send(link->socket, NULL, &packet)) link->hung_up = true;
}

static void serve(Link *link) {
    Message report = {0};
    while (link->state == LINK_OPEN) {
        socket_wait(link->socket, link->setup->pool.bell, TICK_SECONDS);
        double now = host_seconds();
        receive(link, now);
        if (signals_caught()) end_link(link, LINK_STOPPED, "it was stopped by a signal");
        if (!report.kind && worker_pool_is_stuck(link->pool, &report, now))
            channel_send(link->channel, &report);
        if (link->state == LINK_OPEN) send_replies(link, now);
        if (report.kind && channel_drained(link->channel)) end_link(link, LINK_STUCK, report.text);
    }
}

// With a goodbye, the learner neither waits for a time-out nor counts this as a death.
static void hang_up(Link *link) {
    Packet packet;
    packet_farewell(&packet, MESSAGE_GOODBYE, link->why->text);
    bool sent = !link->hung_up && socket_send(link->socket, NULL, &packet);
    socket_close(link->socket, sent ? LINGER_SECONDS : 0);
    channel_free(link->channel);
}

// A process that is about to end waits for its environments to close, but not long for a step that
// nobody wants.
static bool is_worth_waiting(Link *link, double waited) {
    Message report;
    if (link->state == LINK_STUCK) return waited < STUCK_SECONDS;
    if (link->state == LINK_LOST && signals_caught()) link->state = LINK_STOPPED;
    if (worker_pool_is_stuck(link->pool, &report, host_seconds())) {
        if (link->state == LINK_LOST)
            link->state = LINK_STUCK;
        else
            stderr_print("actor: an environment was left open: %s\n", report.text);
        return false;
    }
    return link->state == LINK_LOST || waited < LAST_STEP_SECONDS ||
           !worker_pool_is_playing(link->pool);
}

static void close_worker_pool(Link *link) {
    bool said = link->setup->quiet;
    for (double start = host_seconds(); !worker_pool_stop(link->pool); host_sleep(0.001)) {
        double waited = host_seconds() - start;
        if (!is_worth_waiting(link, waited)) return;
        if (said || waited < SILENT_SECONDS) continue;
        stderr_print("actor: waiting for the environments to close%s\n", signals_how_to_quit());
        said = true;
    }
    worker_pool_close(link->pool);
}

LinkState link_serve(const LinkSetup *setup, Error *err) {
    Link link = {.setup = setup, .timeout = GREETING_SECONDS, .why = err};
    link.socket = dial(&setup->endpoint, setup->pool.bell, setup->wait_seconds, err);
    link.pool = link.socket ? worker_pool_open(&setup->pool, err) : NULL;
    if (!link.pool) {
        socket_close(link.socket, 0);
        return signals_caught() ? LINK_STOPPED : LINK_FAILED;
    }
    greet(&link, host_seconds());
    send_replies(&link, host_seconds());
    serve(&link);
    hang_up(&link);
    close_worker_pool(&link);
    return link.state;
}

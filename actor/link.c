#include "actor/link.h"

#include <math.h>
#include <stdio.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "common/policy/briefing.h"
#include "common/wire/dial.h"

static const double GREETING_SECONDS = 20; // until the learner sets its own time-out
static const double TICK_SECONDS = 0.1, LINGER_SECONDS = 0.5;

typedef struct {
    const LinkSetup *setup;
    Socket *socket;
    Channel *channel;
    Workshop *workshop;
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
                     .count = (uint32_t)link->setup->workshop.threads};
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
    } else if (!workshop_receive(link->workshop, message, &err)) {
        end_link(link, LINK_LOST, err.text);
    } else if (message->kind == MESSAGE_WELCOME) {
        link->timeout = fmax(message->seconds, 0.1);
    } else if (message->kind == MESSAGE_START && !link->setup->quiet) {
        fprintf(stderr, "actor: joined the learner at %s\n", link->setup->endpoint.text);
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
    for (Message reply; workshop_next_reply(link->workshop, &reply);) {
        if (reply.kind == MESSAGE_FAILED && !link->setup->quiet)
            fprintf(stderr, "actor: %s\n", reply.text);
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
        socket_wait(link->socket, link->setup->workshop.bell, TICK_SECONDS);
        double now = host_seconds();
        receive(link, now);
        if (!report.kind && workshop_is_stuck(link->workshop, &report, now))
            channel_send(link->channel, &report);
        if (link->state == LINK_OPEN) send_replies(link, now);
        if (report.kind && channel_drained(link->channel)) end_link(link, LINK_STUCK, report.text);
        if (signals_caught()) end_link(link, LINK_STOPPED, "it was stopped by a signal");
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

// A process that is about to end does not wait long for a segment that nobody wants.
static void close_workshop(Link *link) {
    double start = host_seconds();
    while (!workshop_stop(link->workshop)) {
        Message report;
        double now = host_seconds();
        if (link->state == LINK_LOST && signals_caught()) link->state = LINK_STOPPED;
        if (link->state == LINK_LOST && workshop_is_stuck(link->workshop, &report, now))
            link->state = LINK_STUCK;
        if (link->state != LINK_LOST && now - start > 1) return;
        host_sleep(0.001);
    }
    workshop_close(link->workshop);
}

LinkState link_serve(const LinkSetup *setup, Error *err) {
    Link link = {.setup = setup, .timeout = GREETING_SECONDS, .why = err};
    link.socket = dial(&setup->endpoint, setup->workshop.bell, err);
    link.workshop = link.socket ? workshop_open(&setup->workshop, err) : NULL;
    if (!link.workshop) {
        socket_close(link.socket, 0);
        return signals_caught() ? LINK_STOPPED : LINK_FAILED;
    }
    greet(&link, host_seconds());
    send_replies(&link, host_seconds());
    serve(&link);
    hang_up(&link);
    close_workshop(&link);
    return link.state;
}

#include "learner/server/connections.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/rounds/rounds.h"

static const double TICK_SECONDS = 0.1, PARTING_SECONDS = 1;
// A ROUTER hears that someone has gone, but not who. Pinging everyone for a while finds out.
static const double PROBING_SECONDS = 0.1, PROBE_EVERY_SECONDS = 0.02;
// Failed handshakes are logged at most this often, since anyone can cause them.
static const double REFUSAL_EVERY_SECONDS = 10;

// ZeroMQ reads its peers in turn, so this many packets include some from each that has any.
enum { PACKETS_IN_A_PASS = 2 * MAX_ACTORS };

typedef struct {
    Channel *channel; // NULL if this id is free
    PeerId peer;
    bool unreachable;
} Connection;

typedef struct {
    double quiet_until;
    long unsaid;
} Refusals;

struct Connections {
    Socket *socket;
    double timeout;
    double now, awake_since, probing_until;
    int packets_left, swept; // in this pass
    int id_end;              // above every id that has been used
    Refusals refusals[SOCKET_EVENTS];
    Connection items[MAX_ACTORS];
};

Connections *connections_new(Socket *socket, double timeout) {
    Connections *connections = NEW(Connections);
    connections->socket = socket;
    connections->timeout = timeout;
    connections->now = connections->awake_since = host_seconds();
    return connections;
}

void connections_free(Connections *connections) {
    for (int i = 0; i < connections->id_end; i++) channel_free(connections->items[i].channel);
    socket_close(connections->socket, 0);
    free(connections);
}

static bool say_farewell(Connections *connections, const PeerId *peer, MessageKind kind,
                         const char *why) {
    Packet packet;
    packet_farewell(&packet, kind, why);
    return socket_send(connections->socket, peer, &packet);
}

static void free_connection(Connection *connection) {
    channel_free(connection->channel);
    *connection = (Connection){0};
}

void connections_hang_up(Connections *connections, int id, MessageKind farewell, const char *why) {
    (void)say_farewell(connections, &connections->items[id].peer, farewell,
                       why); // it may be gone already
    free_connection(&connections->items[id]);
}

static Connection *find_connection(Connections *connections, const PeerId *peer) {
    for (Connection *connection = connections->items;
         connection < connections->items + connections->id_end; connection++)
        if (connection->channel && memcmp(&connection->peer, peer, sizeof *peer) == 0)
            return connection;
    return NULL;
}

// Receiving ---------------------------------------------------------------------------------------

static bool close_connection(Connections *connections, ConnectionEvent *event, int id, bool died,
                             const char *why) {
    ConnectionEvent closed = {.kind = CONNECTION_CLOSED, .id = id, .died = died};
    text_copy(closed.message.text, sizeof closed.message.text, why);
    connections_hang_up(connections, id, MESSAGE_GOODBYE, why);
    *event = closed;
    return true;
}

static bool may_join(const Message *hello, int id, Error *why) {
    if (hello->protocol != WIRE_PROTOCOL)
        return failure(why, "it speaks protocol %u, and the learner %d; use one version of Rondo",
                       hello->protocol, WIRE_PROTOCOL);
    return id < MAX_ACTORS || failure(why, "the learner has its limit of %d actors", MAX_ACTORS);
}

static bool open_connection(Connections *connections, ConnectionEvent *event, const PeerId *peer,
                            const Packet *packet) {
    int id = 0;
    while (id < MAX_ACTORS && connections->items[id].channel) id++;
    Channel *channel = channel_new(0, connections->now);
    Message *hello = &event->message;
    Error why;
    bool whole = channel_receive(channel, hello, packet, connections->now, &why) == CHANNEL_MESSAGE;
    if (whole && hello->kind == MESSAGE_HELLO && may_join(hello, id, &why)) {
        connections->items[id] = (Connection){.channel = channel, .peer = *peer};
        connections->id_end = MAX(connections->id_end, id + 1);
        event->kind = CONNECTION_OPENED;
        event->id = id;
        return true;
    }
    if (whole && hello->kind == MESSAGE_HELLO) {
        console_warn("refused actor %.80s: %s", hello->text, why.text);
        (void)say_farewell(connections, peer, MESSAGE_REFUSE, why.text);
    } else if (!whole || hello->kind != MESSAGE_GOODBYE) {
        (void)say_farewell(connections, peer, MESSAGE_GOODBYE,
                           "it no longer knows this connection");
    }
    channel_free(channel);
    return false;
}

static bool read_packet(Connections *connections, ConnectionEvent *event, const PeerId *peer,
                        const Packet *packet) {
    Connection *connection = find_connection(connections, peer);
    if (!connection) return open_connection(connections, event, peer, packet);
    Error err;
    event->kind = CONNECTION_MESSAGE;
    event->id = (int)(connection - connections->items);
    ChannelEvent got =
        channel_receive(connection->channel, &event->message, packet, connections->now, &err);
    if (got == CHANNEL_BROKEN)
        return close_connection(connections, event, event->id, false, err.text);
    if (got == CHANNEL_MESSAGE && event->message.kind == MESSAGE_GOODBYE)
        return close_connection(connections, event, event->id, false, event->message.text);
    return got == CHANNEL_MESSAGE;
}

static void say_refusal(Connections *connections, Refusals *alike) {
    if (connections->now < alike->quiet_until) {
        alike->unsaid++;
        return;
    }
    char others[64] = "";
    if (alike->unsaid) text_format(others, sizeof others, " (and %ld more like it)", alike->unsaid);
    console_warn("refused an actor %s%s", socket_refusal(connections->socket), others);
    *alike = (Refusals){.quiet_until = connections->now + REFUSAL_EVERY_SECONDS};
}

void connections_wait(Connections *connections, int bell) {
    bool hurry = connections->now < connections->probing_until;
    socket_wait(connections->socket, bell, hurry ? PROBE_EVERY_SECONDS : TICK_SECONDS);
    double now = host_seconds();
    // Time in which this process was suspended does not count toward an actor's timeout.
    if (now - connections->now > TICK_SECONDS + connections->timeout / 4)
        connections->awake_since = now;
    connections->now = now;
    for (SocketEvent event; (event = socket_next_event(connections->socket)) != SOCKET_QUIET;) {
        if (event == SOCKET_DISCONNECTED)
            connections->probing_until = now + PROBING_SECONDS;
        else if (event != SOCKET_CONNECTED)
            say_refusal(connections, &connections->refusals[event]);
    }
    connections->packets_left = PACKETS_IN_A_PASS;
    connections->swept = 0;
}

// Reading comes first: a connection that seems dead may have a goodbye or a ping waiting.
bool connections_next(Connections *connections, ConnectionEvent *event) {
    PeerId peer;
    Packet packet;
    while (connections->packets_left > 0 && socket_receive(connections->socket, &peer, &packet)) {
        connections->packets_left--;
        if (read_packet(connections, event, &peer, &packet)) return true;
    }
    connections->packets_left = 0;
    while (connections->swept < connections->id_end) {
        int index = connections->swept++;
        const Connection *connection = &connections->items[index];
        if (!connection->channel) continue;
        if (connection->unreachable)
            return close_connection(connections, event, index, true, "its connection broke");
        double silence = channel_silence(connection->channel, connections->now);
        if (MIN(silence, connections->now - connections->awake_since) > connections->timeout)
            return close_connection(connections, event, index, true,
                                    "it went silent (run.actor_timeout)");
    }
    return false;
}

// Sending -----------------------------------------------------------------------------------------

void connections_send(Connections *connections, int id, const Message *message) {
    channel_send(connections->items[id].channel, message);
}

void connections_set_limit(Connections *connections, int id, size_t payload_bytes) {
    channel_set_limit(connections->items[id].channel, payload_bytes);
}

void connections_flush(Connections *connections) {
    bool probing = connections->now < connections->probing_until;
    double ping_seconds = probing ? PROBE_EVERY_SECONDS : connections->timeout / 8;
    for (Connection *connection = connections->items;
         connection < connections->items + connections->id_end; connection++) {
        Packet packet;
        while (connection->channel && !connection->unreachable &&
               channel_next_packet(connection->channel, &packet, ping_seconds, connections->now))
            connection->unreachable = !socket_send(connections->socket, &connection->peer, &packet);
    }
}

// Closing a socket with unread data resets the connection, and the farewell could be lost with it.
// So this reads on, until each actor has answered or gone.
void connections_close_all(Connections *connections, MessageKind farewell, const char *why) {
    for (Connection *connection = connections->items;
         connection < connections->items + connections->id_end; connection++)
        if (connection->channel)
            connection->unreachable = !say_farewell(connections, &connection->peer, farewell, why);
    for (double end = host_seconds() + PARTING_SECONDS; connections->now < end;) {
        bool anyone = false;
        for (int i = 0; i < connections->id_end; i++)
            anyone |= connections->items[i].channel && !connections->items[i].unreachable;
        if (!anyone) return;
        connections_wait(connections, -1);
        for (ConnectionEvent event; connections_next(connections, &event);) {
            if (event.kind == CONNECTION_MESSAGE) blob_release(&event.message.payload);
            if (event.kind == CONNECTION_OPENED)
                (void)say_farewell(connections, &connections->items[event.id].peer, farewell, why);
        }
        connections_flush(connections);
    }
}

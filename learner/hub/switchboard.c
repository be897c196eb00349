#include "learner/hub/switchboard.h"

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
// Strangers can fail a handshake as often as they like, and must not fill the log.
static const double REFUSAL_EVERY_SECONDS = 10;

// ZeroMQ reads its peers in turn, so this many packets include some from each that has any.
enum { PACKETS_IN_A_PASS = 2 * MAX_ACTORS };

typedef struct {
    Channel *channel; // NULL if the line is free
    PeerId peer;
    bool unreachable;
} Line;

typedef struct {
    double quiet_until;
    long unsaid;
} Refusals;

struct Switchboard {
    Socket *socket;
    double timeout;
    double now, awake_since, probing_until;
    int packets_left, swept; // in this pass
    int line_end;            // above every line that has been used
    Refusals refusals[SOCKET_EVENTS];
    Line lines[MAX_ACTORS];
};

Switchboard *switchboard_new(Socket *socket, double timeout) {
    Switchboard *board = NEW(Switchboard);
    board->socket = socket;
    board->timeout = timeout;
    board->now = board->awake_since = host_seconds();
    return board;
}

void switchboard_free(Switchboard *board) {
    for (int i = 0; i < board->line_end; i++) channel_free(board->lines[i].channel);
    socket_close(board->socket, 0);
    free(board);
}

static bool say_farewell(Switchboard *board, const PeerId *peer, MessageKind kind,
                         const char *why) {
    Packet packet;
    packet_farewell(&packet, kind, why);
    return socket_send(board->socket, peer, &packet);
}

static void free_line(Line *line) {
    channel_free(line->channel);
    *line = (Line){0};
}

void switchboard_hang_up(Switchboard *board, int line, MessageKind farewell, const char *why) {
    (void)say_farewell(board, &board->lines[line].peer, farewell, why); // it may be gone already
    free_line(&board->lines[line]);
}

static Line *find_line(Switchboard *board, const PeerId *peer) {
    for (Line *line = board->lines; line < board->lines + board->line_end; line++)
        if (line->channel && memcmp(&line->peer, peer, sizeof *peer) == 0) return line;
    return NULL;
}

// Receiving ---------------------------------------------------------------------------------------

static bool close_line(Switchboard *board, LineEvent *event, int line, bool died, const char *why) {
    LineEvent closed = {.kind = LINE_CLOSED, .line = line, .died = died};
    text_copy(closed.message.text, sizeof closed.message.text, why);
    switchboard_hang_up(board, line, MESSAGE_GOODBYE, why);
    *event = closed;
    return true;
}

static bool may_join(const Message *hello, int line, Error *why) {
    if (hello->protocol != WIRE_PROTOCOL)
        return failure(why, "it speaks protocol %u, and the learner %d; use one version of Rondo",
                       hello->protocol, WIRE_PROTOCOL);
    return line < MAX_ACTORS || failure(why, "the learner has its limit of %d actors", MAX_ACTORS);
}

static bool open_line(Switchboard *board, LineEvent *event, const PeerId *peer,
                      const Packet *packet) {
    int line = 0;
    while (line < MAX_ACTORS && board->lines[line].channel) line++;
    Channel *channel = channel_new(0, board->now);
    Message *hello = &event->message;
    Error why;
    bool whole = channel_receive(channel, hello, packet, board->now, &why) == CHANNEL_MESSAGE;
    if (whole && hello->kind == MESSAGE_HELLO && may_join(hello, line, &why)) {
        board->lines[line] = (Line){.channel = channel, .peer = *peer};
        board->line_end = MAX(board->line_end, line + 1);
        event->kind = LINE_OPENED;
        event->line = line;
        return true;
    }
    if (whole && hello->kind == MESSAGE_HELLO) {
        console_say("refused actor %.80s: %s", hello->text, why.text);
        (void)say_farewell(board, peer, MESSAGE_REFUSE, why.text);
    } else if (!whole || hello->kind != MESSAGE_GOODBYE) {
        (void)say_farewell(board, peer, MESSAGE_GOODBYE, "it no longer knows this connection");
    }
    channel_free(channel);
    return false;
}

static bool read_packet(Switchboard *board, LineEvent *event, const PeerId *peer,
                        const Packet *packet) {
    Line *line = find_line(board, peer);
    if (!line) return open_line(board, event, peer, packet);
    Error err;
    event->kind = LINE_MESSAGE;
    event->line = (int)(line - board->lines);
    ChannelEvent got = channel_receive(line->channel, &event->message, packet, board->now, &err);
    if (got == CHANNEL_BROKEN) return close_line(board, event, event->line, false, err.text);
    if (got == CHANNEL_MESSAGE && event->message.kind == MESSAGE_GOODBYE)
        return close_line(board, event, event->line, false, event->message.text);
    return got == CHANNEL_MESSAGE;
}

static void say_refusal(Switchboard *board, Refusals *alike) {
    if (board->now < alike->quiet_until) {
        alike->unsaid++;
        return;
    }
    char others[64] = "";
    if (alike->unsaid) text_format(others, sizeof others, " (and %ld more like it)", alike->unsaid);
    console_say("refused an actor %s%s", socket_refusal(board->socket), others);
    *alike = (Refusals){.quiet_until = board->now + REFUSAL_EVERY_SECONDS};
}

void switchboard_wait(Switchboard *board, int bell) {
    bool hurry = board->now < board->probing_until;
    socket_wait(board->socket, bell, hurry ? PROBE_EVERY_SECONDS : TICK_SECONDS);
    double now = host_seconds();
    // If this process was paused, the silence was its own.
    if (now - board->now > TICK_SECONDS + board->timeout / 4) board->awake_since = now;
    board->now = now;
    for (SocketEvent event; (event = socket_next_event(board->socket)) != SOCKET_QUIET;) {
        if (event == SOCKET_DISCONNECTED)
            board->probing_until = now + PROBING_SECONDS;
        else if (event != SOCKET_CONNECTED)
            say_refusal(board, &board->refusals[event]);
    }
    board->packets_left = PACKETS_IN_A_PASS;
    board->swept = 0;
}

// Reading comes first: a line that seems dead may have a goodbye or a ping waiting.
bool switchboard_next(Switchboard *board, LineEvent *event) {
    PeerId peer;
    Packet packet;
    while (board->packets_left > 0 && socket_receive(board->socket, &peer, &packet)) {
        board->packets_left--;
        if (read_packet(board, event, &peer, &packet)) return true;
    }
    board->packets_left = 0;
    while (board->swept < board->line_end) {
        int index = board->swept++;
        const Line *line = &board->lines[index];
        if (!line->channel) continue;
        if (line->unreachable) return close_line(board, event, index, true, "its connection broke");
        double silence = channel_silence(line->channel, board->now);
        if (MIN(silence, board->now - board->awake_since) > board->timeout)
            return close_line(board, event, index, true, "it went silent (run.actor_timeout)");
    }
    return false;
}

// Sending -----------------------------------------------------------------------------------------

void switchboard_send(Switchboard *board, int line, const Message *message) {
    channel_send(board->lines[line].channel, message);
}

void switchboard_set_limit(Switchboard *board, int line, size_t payload_bytes) {
    channel_set_limit(board->lines[line].channel, payload_bytes);
}

void switchboard_flush(Switchboard *board) {
    bool probing = board->now < board->probing_until;
    double ping_seconds = probing ? PROBE_EVERY_SECONDS : board->timeout / 8;
    for (Line *line = board->lines; line < board->lines + board->line_end; line++) {
        Packet packet;
        while (line->channel && !line->unreachable &&
               channel_next_packet(line->channel, &packet, ping_seconds, board->now))
            line->unreachable = !socket_send(board->socket, &line->peer, &packet);
    }
}

// Closing a socket with unread data resets the connection, and the farewell could be lost with it.
// So this reads on, until each actor has answered or gone.
void switchboard_part(Switchboard *board, MessageKind farewell, const char *why) {
    for (Line *line = board->lines; line < board->lines + board->line_end; line++)
        if (line->channel) line->unreachable = !say_farewell(board, &line->peer, farewell, why);
    for (double end = host_seconds() + PARTING_SECONDS; board->now < end;) {
        bool anyone = false;
        for (int i = 0; i < board->line_end; i++)
            anyone |= board->lines[i].channel && !board->lines[i].unreachable;
        if (!anyone) return;
        switchboard_wait(board, -1);
        for (LineEvent event; switchboard_next(board, &event);) {
            if (event.kind == LINE_MESSAGE) blob_release(&event.message.payload);
            if (event.kind == LINE_OPENED)
                (void)say_farewell(board, &board->lines[event.line].peer, farewell, why);
        }
        switchboard_flush(board);
    }
}

#include "common/wire/dial.h"

#include <math.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/signals.h"
#include "common/base/stderr.h"
#include "common/base/text.h"
#include "common/wire/frames.h"

static const double GREETING_SECONDS = 2, PAUSE_SECONDS = 0.1, TICK_SECONDS = 0.1;
static const double FIRST_LOOK_SECONDS = 1, FIRST_REMINDER_SECONDS = 10;

// A learner hangs up without a word on an actor that has the wrong key for it. So does one that
// dies, but not this many times in a row while it greets in between.
enum { HANG_UPS_FOR_A_WRONG_KEY = 5 };

// The greeting ------------------------------------------------------------------------------------

// What each side of a ZeroMQ connection sends first, in the clear (RFC 23).
typedef struct {
    uint8_t signature[10], major, minor;
    char mechanism[20];
    uint8_t rest[32];
} Greeting;

typedef enum { NO_GREETING, GREETS_PLAINLY, GREETS_WITH_KEYS } Manner;

// A STREAM socket gives the connection's id, then bytes. None mean that it opened or closed.
static bool stream_read(void *stream, Buffer *id, Buffer *bytes, double deadline) {
    zmq_pollitem_t item = {.socket = stream, .events = ZMQ_POLLIN};
    if (zmq_poll(&item, 1, (long)(1000 * MAX(deadline - host_seconds(), 0))) <= 0) return false;
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    id->size = 0;
    Buffer *parts[] = {id, bytes};
    for (int i = 0; i < COUNT_OF(parts) && frame_receive(stream, &frame); i++)
        buffer_add(parts[i], zmq_msg_data(&frame), zmq_msg_size(&frame));
    CHECK(zmq_msg_close(&frame) == 0);
    return id->size > 0;
}

static bool stream_write(void *stream, const Buffer *id, const void *data, size_t bytes) {
    return frame_send(stream, id->data, id->size, NULL, true) &&
           frame_send(stream, data, bytes, NULL, false);
}

// Ours ends only once theirs has come, so that both sides hear all of the other's.
static bool exchange(void *stream, Greeting *theirs, const Greeting *ours) {
    const size_t opening = offsetof(Greeting, minor);
    double deadline = host_seconds() + GREETING_SECONDS;
    Buffer id = {0}, heard = {0};
    bool open =
        stream_read(stream, &id, &heard, deadline) && stream_write(stream, &id, ours, opening);
    while (open && heard.size < sizeof *theirs) {
        size_t before = heard.size;
        open = stream_read(stream, &id, &heard, deadline) && heard.size > before;
    }
    if (open) memcpy(theirs, heard.data, sizeof *theirs);
    if (open && stream_write(stream, &id, (const uint8_t *)ours + opening, sizeof *ours - opening))
        (void)stream_read(stream, &id, &heard, host_seconds() + PAUSE_SECONDS); // lets it leave
    buffer_free(&id);
    buffer_free(&heard);
    return open;
}

// When only one side has keys, whichever notices first hangs up, and ZeroMQ may tell the other
// nothing. Exchanging the greetings ourselves tells both.
static Manner ask_manner(const Endpoint *endpoint) {
    static const Greeting plain = {{0xff, [9] = 0x7f}, 3, 0, "NULL", {0}},
                          keyed = {{0xff, [9] = 0x7f}, 3, 0, "CURVE", {0}};
    void *context = zmq_ctx_new();
    void *stream = context ? zmq_socket(context, ZMQ_STREAM) : NULL;
    Greeting theirs = {0};
    bool heard = stream && option_set(stream, ZMQ_LINGER, 0) &&
                 option_set(stream, ZMQ_IPV6, endpoint->is_ipv6) &&
                 option_set(stream, ZMQ_RCVHWM, 16) && zmq_connect(stream, endpoint->text) == 0 &&
                 exchange(stream, &theirs, endpoint->keys ? &keyed : &plain);
    close_after(stream, 0);
    context_end(context);
    if (!heard) return NO_GREETING;
    if (memcmp(theirs.mechanism, keyed.mechanism, sizeof keyed.mechanism) == 0)
        return GREETS_WITH_KEYS;
    return memcmp(theirs.mechanism, plain.mechanism, sizeof plain.mechanism) == 0 ? GREETS_PLAINLY
                                                                                  : NO_GREETING;
}

// Dialling ----------------------------------------------------------------------------------------

// SOCKET_QUIET if the time is up, or a signal has come.
static SocketEvent await_handshake(Socket *socket, int bell, double deadline) {
    SocketEvent event = SOCKET_QUIET;
    while (event == SOCKET_QUIET && !signals_caught() && host_seconds() < deadline) {
        socket_wait(socket, bell, MIN(deadline - host_seconds(), TICK_SECONDS));
        event = socket_next_event(socket);
    }
    return event;
}

static bool worth_retrying(const Endpoint *endpoint, SocketEvent event, int *hang_ups, Error *err) {
    const Keys *keys = endpoint->keys;
    if (keys && event == SOCKET_UNLISTED)
        return bad_input(err, "the key in %s is not in the learner's " KEYS_ALLOWED,
                         keys->folder.text);
    Manner manner = event == SOCKET_UNDECIDED ? NO_GREETING : ask_manner(endpoint);
    if (manner == GREETS_WITH_KEYS && !keys)
        return bad_input(err, "the learner requires keys; give this actor --keys DIR");
    if (manner == GREETS_PLAINLY && keys)
        return bad_input(err, "the learner has no keys, and this actor has; give --keys to both");
    *hang_ups = manner == GREETS_WITH_KEYS ? *hang_ups + 1 : 0;
    return !keys || *hang_ups < HANG_UPS_FOR_A_WRONG_KEY ||
           bad_input(err, "%s is not this learner's key",
                     path_join(keys->folder.text, KEYS_LEARNER_PUBLIC).text);
}

typedef struct {
    const Endpoint *endpoint;
    double start, seconds; // that it may take
    double next_look;      // at why no learner answers
    bool hung_up;          // something there did, since the last look
} Wait;

// ZeroMQ retries a failed look-up or connection without an event, so the cause is sought here.
// Returns false once the time is up.
static bool account_for_wait(Wait *wait, Error *err) {
    double waited = host_seconds() - wait->start;
    if (waited < wait->next_look) return true;
    bool resolves = endpoint_resolves(wait->endpoint, err);
    if (resolves)
        error_set(err, EXIT_FAILED, "%s at %s",
                  wait->hung_up ? "something other than a working learner answers"
                                : "no learner answers",
                  wait->endpoint->text);
    Label limit = label_seconds(wait->seconds);
    if (waited >= wait->seconds)
        return failure(err, "%s; gave up after %s (--wait)", err->text, limit.text);
    if (!resolves || waited >= FIRST_REMINDER_SECONDS)
        stderr_print("actor: %s; trying for %s in all (--wait)\n", err->text, limit.text);
    wait->next_look = fmin(fmax(3 * waited, FIRST_REMINDER_SECONDS), wait->seconds);
    wait->hung_up = false;
    return true;
}

// SOCKET_QUIET, with the cause, if it is of no use to wait longer.
static SocketEvent await_answer(Socket *socket, int bell, Wait *wait, Error *err) {
    while (!signals_caught()) {
        if (!account_for_wait(wait, err)) return SOCKET_QUIET;
        SocketEvent event = await_handshake(socket, bell, wait->start + wait->next_look);
        if (event != SOCKET_QUIET) return event;
    }
    error_set(err, EXIT_FAILED, "it was stopped by a signal");
    return SOCKET_QUIET;
}

// Each try has a new socket, because after some failures ZeroMQ does not connect again. It looks up
// a host's name anew for each connection.
Socket *dial(const Endpoint *endpoint, int bell, double seconds, Error *err) {
    Wait wait = {endpoint, host_seconds(), seconds, fmin(FIRST_LOOK_SECONDS, seconds), false};
    for (int hang_ups = 0;; host_sleep(PAUSE_SECONDS)) {
        Socket *socket = socket_connect(endpoint, err);
        if (!socket) return NULL;
        SocketEvent event = await_answer(socket, bell, &wait, err);
        if (event == SOCKET_CONNECTED) return socket;
        if (event == SOCKET_FOREIGN)
            error_set(err, EXIT_BAD_INPUT,
                      "the learner there belongs to %s; to work for it, give both sides --keys, or "
                      "both --insecure",
                      socket_refusal(socket));
        socket_close(socket, 0);
        if (event == SOCKET_QUIET) return NULL;
        wait.hung_up = true;
        if (event != SOCKET_FOREIGN && worth_retrying(endpoint, event, &hang_ups, err)) continue;
        error_prefix(err, "refused at %s", endpoint->text);
        return NULL;
    }
}

// A learner answers a ping from a stranger with a goodbye, and says nothing of it.
static bool answers_ping(Socket *socket, double deadline) {
    Channel *channel = channel_new(0, 0);
    Packet packet;
    Message answer = {0};
    Error ignored;
    bool sent = channel_next_packet(channel, &packet, 0, 0) && socket_send(socket, NULL, &packet);
    bool came = false;
    while (sent && !came && host_seconds() < deadline) {
        socket_wait(socket, -1, deadline - host_seconds());
        came = socket_receive(socket, NULL, &packet);
        while (socket_next_event(socket) != SOCKET_QUIET) continue;
    }
    came = came && channel_receive(channel, &answer, &packet, 0, &ignored) == CHANNEL_MESSAGE;
    channel_free(channel);
    return came && answer.kind == MESSAGE_GOODBYE;
}

bool dial_check(const Endpoint *endpoint, double seconds, Error *err) {
    double deadline = host_seconds() + seconds;
    Socket *socket = socket_connect(endpoint, err);
    if (!socket) return false;
    SocketEvent event = await_handshake(socket, -1, deadline);
    bool answered = event == SOCKET_CONNECTED && answers_ping(socket, deadline);
    socket_close(socket, 0);
    bool hung_up = event != SOCKET_CONNECTED && event != SOCKET_QUIET;
    return answered || failure(err, "no learner answers at %s%s", endpoint->text,
                               hung_up ? "; if one is there, give the --keys that it has" : "");
}

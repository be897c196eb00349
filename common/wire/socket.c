#include "common/wire/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/peer.h"
#include "common/base/threads.h"
#include "common/wire/frames.h"
#include "common/wire/gate.h"

#define MONITOR "inproc://monitor"

enum { HANDSHAKE_MILLISECONDS = 10000 };

struct Socket {
    void *context, *zmq, *monitor;
    void *gate; // of a ROUTER that has keys or is private
    bool is_router;
    bool has_events; // the last wait saw the monitor or the gate readable
    zmq_msg_t frame; // the last one received
    Endpoint endpoint;
    Error refusal;
    // For a private endpoint, as descriptors that ZeroMQ owns:
    int *strangers; // a ROUTER's open connections that are not known to be this user's
    int stranger_count;
    int connection; // a DEALER's latest
};

static bool guard(Socket *socket) {
    const Keys *keys = socket->endpoint.keys;
    if (!socket->is_router) return !keys || gate_present_keys(socket->zmq, keys);
    if (!keys && !socket->endpoint.is_private) return true;
    socket->gate = gate_open(socket->context, socket->zmq, keys);
    return socket->gate != NULL;
}

// ZeroMQ's own heartbeats stay off: in 4.3 they abort a process whose pipe is full.
static Socket *socket_new(int type, const Endpoint *endpoint, Error *err) {
    Socket *socket = NEW(Socket);
    socket->is_router = type == ZMQ_ROUTER;
    socket->endpoint = *endpoint;
    zmq_msg_init(&socket->frame);
    int64_t largest_frame = PACKET_CHUNK_BYTES + 1024;
    int events = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                 ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                 (socket->is_router ? 0 : ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) |
                 (endpoint->is_private ? ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_CONNECTED : 0);
    socket->context = zmq_ctx_new();
    socket->zmq = socket->context ? zmq_socket(socket->context, type) : NULL;
    socket->monitor = socket->zmq ? zmq_socket(socket->context, ZMQ_PAIR) : NULL;
    void *zmq = socket->zmq;
    // The monitor has no high-water mark, because ZeroMQ's I/O thread blocks on a full one.
    // Each connection copies the linger when it is made, and by default would outlast its peer.
    if (socket->monitor && option_set(zmq, ZMQ_LINGER, 0) &&
        option_set(zmq, ZMQ_IPV6, endpoint->is_ipv6) &&
        option_set(zmq, ZMQ_HANDSHAKE_IVL, HANDSHAKE_MILLISECONDS) &&
        option_set(zmq, ZMQ_SNDHWM, 4 * CHANNEL_WINDOW_PACKETS) &&
        option_set(zmq, ZMQ_RCVHWM, 4 * CHANNEL_WINDOW_BYTES / PACKET_CHUNK_BYTES) &&
        zmq_setsockopt(zmq, ZMQ_MAXMSGSIZE, &largest_frame, sizeof largest_frame) == 0 &&
        zmq_socket_monitor(zmq, MONITOR, events) == 0 &&
        option_set(socket->monitor, ZMQ_RCVHWM, 0) && zmq_connect(socket->monitor, MONITOR) == 0 &&
        guard(socket))
        return socket;
    error_set(err, EXIT_FAILED, "cannot open a socket: %s", zmq_strerror(errno));
    socket_close(socket, 0);
    return NULL;
}

Socket *socket_listen(const Endpoint *endpoint, Error *err) {
    Socket *socket =
        endpoint_check_free(endpoint, err) ? socket_new(ZMQ_ROUTER, endpoint, err) : NULL;
    if (!socket) return NULL;
    size_t size = sizeof socket->endpoint.text;
    if (option_set(socket->zmq, ZMQ_ROUTER_MANDATORY, 1) &&
        option_set(socket->zmq, ZMQ_BACKLOG, 1024) && zmq_bind(socket->zmq, endpoint->text) == 0 &&
        zmq_getsockopt(socket->zmq, ZMQ_LAST_ENDPOINT, socket->endpoint.text, &size) == 0)
        return socket;
    const char *cause = errno == EADDRINUSE ? "the address is already in use; choose another with "
                                              "--listen"
                        : errno == ENODEV   ? "the host must be an address of this machine, or *"
                                            : zmq_strerror(errno);
    error_set(err, EXIT_BAD_INPUT, "cannot listen on %s: %s", endpoint->text, cause);
    socket_close(socket, 0);
    return NULL;
}

Socket *socket_connect(const Endpoint *endpoint, Error *err) {
    Socket *socket = socket_new(ZMQ_DEALER, endpoint, err);
    if (!socket) return NULL;
    uint64_t id[2] = {host_random() | 1, host_random()}; // a first byte of 0 is ZeroMQ's own
    void *zmq = socket->zmq;
    if (zmq_setsockopt(zmq, ZMQ_ROUTING_ID, id, sizeof(PeerId)) == 0 &&
        option_set(zmq, ZMQ_IMMEDIATE, 1) && option_set(zmq, ZMQ_RECONNECT_IVL, 5) &&
        option_set(zmq, ZMQ_RECONNECT_IVL_MAX, 1000) &&
        option_set(zmq, ZMQ_CONNECT_TIMEOUT, 3000) && zmq_connect(zmq, endpoint->text) == 0)
        return socket;
    error_set(err, EXIT_BAD_INPUT, "cannot connect to %s: %s", endpoint->text, zmq_strerror(errno));
    socket_close(socket, 0);
    return NULL;
}

void socket_close(Socket *socket, double linger) {
    if (!socket) return;
    CHECK(zmq_msg_close(&socket->frame) == 0);
    if (socket->zmq) CHECK(zmq_socket_monitor(socket->zmq, NULL, 0) == 0);
    close_after(socket->monitor, 0);
    close_after(socket->zmq, linger);
    close_after(socket->gate, 0);
    context_end(socket->context);
    free(socket->strangers);
    free(socket);
}

const char *socket_address(const Socket *socket) { return socket->endpoint.text; }

void socket_wait(Socket *socket, int bell, double seconds) {
    zmq_pollitem_t items[] = {{.socket = socket->zmq, .events = ZMQ_POLLIN},
                              {.socket = socket->monitor, .events = ZMQ_POLLIN},
                              {.socket = socket->gate, .fd = -1, .events = ZMQ_POLLIN},
                              {.fd = bell, .events = ZMQ_POLLIN}};      // -1 is never ready
    long milliseconds = (long)ceil(1000 * fmin(fmax(seconds, 0), 1e6)); // below 0 would be for ever
    if (zmq_poll(items, COUNT_OF(items), milliseconds) < 0) CHECK(errno == EINTR);
    socket->has_events = items[1].revents || items[2].revents;
    if (items[3].revents) bell_silence(bell);
}

// Takes the rest of the message whose first frame has just come, and says whether it is a packet.
static bool read_frames(Socket *socket, PeerId *peer, Packet *packet) {
    zmq_msg_t *frame = &socket->frame;
    bool valid = true;
    int part = socket->is_router ? -1 : 0;
    packet->chunk_bytes = 0;
    for (;; part = MIN(part + 1, 2)) {
        size_t bytes = zmq_msg_size(frame);
        if (part == -1 && bytes == sizeof *peer) {
            memcpy(peer, zmq_msg_data(frame), bytes);
        } else if (part == 0 && bytes <= sizeof packet->header) {
            memcpy(packet->header, zmq_msg_data(frame), bytes);
            packet->header_bytes = bytes;
        } else if (part == 1) {
            packet->chunk = zmq_msg_data(frame);
            packet->chunk_bytes = bytes;
        } else {
            valid = false;
        }
        if (!zmq_msg_more(frame)) return valid && part >= 0;
        if (!frame_receive(socket->zmq, frame)) return false;
    }
}

bool socket_receive(Socket *socket, PeerId *peer, Packet *packet) {
    while (frame_receive(socket->zmq, &socket->frame))
        if (read_frames(socket, peer, packet)) return true;
    return false;
}

bool socket_send(Socket *socket, const PeerId *peer, const Packet *packet) {
    void *zmq = socket->zmq;
    bool has_chunk = packet->chunk_bytes > 0;
    return (!socket->is_router || frame_send(zmq, peer, sizeof *peer, NULL, true)) &&
           frame_send(zmq, packet->header, packet->header_bytes, NULL, has_chunk) &&
           (!has_chunk ||
            frame_send(zmq, packet->chunk, packet->chunk_bytes, packet->owner, false));
}

static SocketEvent name_fault(Socket *socket, uint32_t fault) {
    SocketEvent event = SOCKET_GARBLED;
    const char *cause = "it does not speak Rondo's protocol";
    if (fault == ZMQ_PROTOCOL_ERROR_ZMTP_CRYPTOGRAPHIC) {
        event = SOCKET_WRONG_KEY;
        cause = "its " KEYS_LEARNER_PUBLIC " is not this learner's key";
    } else if (fault == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH) {
        event = SOCKET_ONE_SIDED;
        cause = socket->endpoint.keys ? "it has no keys, and the learner has"
                                      : "it has keys, and the learner has none";
    }
    error_set(&socket->refusal, EXIT_FAILED, "from an unknown address: %s", cause);
    return event;
}

// ZeroMQ may close its descriptor at any time, so the one that is checked and cut off is a copy.
static SocketEvent check_accepted(Socket *socket, int fd) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    PeerUser user = peer_user(copy, &socket->refusal);
    if (user == PEER_FOREIGN) shutdown(copy, SHUT_RDWR);
    if (copy >= 0) close(copy);
    if (user == PEER_OWN) return SOCKET_QUIET;
    socket->strangers =
        memory_resize(socket->strangers, (size_t)(socket->stranger_count + 1) * sizeof(int));
    socket->strangers[socket->stranger_count++] = fd;
    if (user == PEER_ABSENT) return SOCKET_QUIET;
    error_set(&socket->refusal, EXIT_FAILED, "of %s; to admit other users, use --keys",
              socket->refusal.text);
    return SOCKET_FOREIGN;
}

static void forget_stranger(Socket *socket, int fd) {
    for (int i = socket->stranger_count - 1; i >= 0; i--)
        if (socket->strangers[i] == fd)
            socket->strangers[i] = socket->strangers[--socket->stranger_count];
}

static SocketEvent check_learner(Socket *socket, SocketEvent if_own, SocketEvent if_absent) {
    PeerUser user = peer_user(socket->connection, &socket->refusal);
    return user == PEER_OWN ? if_own : user == PEER_ABSENT ? if_absent : SOCKET_FOREIGN;
}

typedef struct __attribute__((packed)) {
    uint16_t event;
    uint32_t detail; // a descriptor, or the cause of a failure
} MonitorReport;

static SocketEvent take_report(Socket *socket, MonitorReport report) {
    switch (report.event) {
    case ZMQ_EVENT_ACCEPTED: return check_accepted(socket, (int)report.detail);
    case ZMQ_EVENT_CONNECTED: // another user's learner would hang up before the handshake's end
        socket->connection = (int)report.detail;
        return check_learner(socket, SOCKET_QUIET, SOCKET_QUIET);
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        if (socket->is_router || !socket->endpoint.is_private) return SOCKET_CONNECTED;
        return check_learner(socket, SOCKET_CONNECTED, SOCKET_DISCONNECTED);
    case ZMQ_EVENT_DISCONNECTED:
        forget_stranger(socket, (int)report.detail);
        return SOCKET_DISCONNECTED;
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL: return name_fault(socket, report.detail);
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return report.detail == GATE_UNLISTED ? SOCKET_UNLISTED : SOCKET_UNDECIDED;
    default: return SOCKET_QUIET;
    }
}

static SocketEvent read_monitor(Socket *socket) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    SocketEvent event = SOCKET_QUIET;
    while (event == SOCKET_QUIET && frame_receive(socket->monitor, &frame)) {
        MonitorReport report = {0};
        if (zmq_msg_size(&frame) >= sizeof report)
            memcpy(&report, zmq_msg_data(&frame), sizeof report);
        while (zmq_msg_more(&frame) && frame_receive(socket->monitor, &frame)) continue;
        event = take_report(socket, report);
    }
    CHECK(zmq_msg_close(&frame) == 0);
    return event;
}

// A request at the gate does not say which connection it is for, but the monitor has reported that
// connection before. So the monitor is read first, and nobody is admitted while a stranger is
// there.
static SocketEvent admit_own_user(Socket *socket) {
    for (;;) {
        bool asked = gate_is_asked(socket->gate);
        SocketEvent event = read_monitor(socket);
        if (event != SOCKET_QUIET || !asked) return event;
        gate_decide(socket->gate, socket->stranger_count == 0);
    }
}

SocketEvent socket_next_event(Socket *socket) {
    if (!socket->has_events) return SOCKET_QUIET;
    if (socket->gate && socket->endpoint.is_private) return admit_own_user(socket);
    GateResult result = socket->gate ? GATE_ADMITTED : GATE_IDLE;
    while (result == GATE_ADMITTED)
        result = gate_answer(socket->gate, socket->endpoint.keys, &socket->refusal);
    return result == GATE_REFUSED ? SOCKET_UNLISTED : read_monitor(socket);
}

const char *socket_refusal(const Socket *socket) { return socket->refusal.text; }

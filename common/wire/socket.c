#include "common/wire/socket.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/threads.h"

#define MONITOR "inproc://monitor"

enum { COPY_BELOW_BYTES = 16 << 10 };

struct Socket {
    void *context, *zmq, *monitor;
    bool is_router;
    bool has_events; // the last wait saw the monitor readable
    zmq_msg_t frame; // the last one received
    Endpoint endpoint;
};

static bool set_int(void *zmq, int option, int value) {
    return zmq_setsockopt(zmq, option, &value, sizeof value) == 0;
}

// ZeroMQ's own heartbeats stay off: in 4.3 they abort a process whose pipe is full.
static Socket *socket_new(int type, const Endpoint *endpoint, Error *err) {
    Socket *socket = NEW(Socket);
    socket->is_router = type == ZMQ_ROUTER;
    socket->endpoint = *endpoint;
    zmq_msg_init(&socket->frame);
    int64_t largest_frame = PACKET_CHUNK_BYTES + 1024;
    int events = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED;
    socket->context = zmq_ctx_new();
    socket->zmq = socket->context ? zmq_socket(socket->context, type) : NULL;
    socket->monitor = socket->zmq ? zmq_socket(socket->context, ZMQ_PAIR) : NULL;
    void *zmq = socket->zmq;
    // The monitor has no high-water mark, because ZeroMQ's I/O thread blocks on a full one.
    // Each connection copies the linger when it is made, and by default would outlast its peer.
    if (socket->monitor && set_int(zmq, ZMQ_LINGER, 0) &&
        set_int(zmq, ZMQ_IPV6, endpoint->is_ipv6) &&
        set_int(zmq, ZMQ_SNDHWM, 4 * CHANNEL_WINDOW_PACKETS) &&
        set_int(zmq, ZMQ_RCVHWM, 4 * CHANNEL_WINDOW_BYTES / PACKET_CHUNK_BYTES) &&
        zmq_setsockopt(zmq, ZMQ_MAXMSGSIZE, &largest_frame, sizeof largest_frame) == 0 &&
        zmq_socket_monitor(zmq, MONITOR, events) == 0 && set_int(socket->monitor, ZMQ_RCVHWM, 0) &&
        zmq_connect(socket->monitor, MONITOR) == 0)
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
    if (set_int(socket->zmq, ZMQ_ROUTER_MANDATORY, 1) && set_int(socket->zmq, ZMQ_BACKLOG, 1024) &&
        zmq_bind(socket->zmq, endpoint->text) == 0 &&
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
        set_int(zmq, ZMQ_IMMEDIATE, 1) && set_int(zmq, ZMQ_RECONNECT_IVL, 5) &&
        set_int(zmq, ZMQ_RECONNECT_IVL_MAX, 1000) && set_int(zmq, ZMQ_CONNECT_TIMEOUT, 3000) &&
        zmq_connect(zmq, endpoint->text) == 0)
        return socket;
    error_set(err, EXIT_BAD_INPUT, "cannot connect to %s: %s", endpoint->text, zmq_strerror(errno));
    socket_close(socket, 0);
    return NULL;
}

static void close_zmq(void *zmq, double linger) {
    if (zmq) CHECK(set_int(zmq, ZMQ_LINGER, (int)(1000 * linger)) && zmq_close(zmq) == 0);
}

void socket_close(Socket *socket, double linger) {
    if (!socket) return;
    CHECK(zmq_msg_close(&socket->frame) == 0);
    if (socket->zmq) CHECK(zmq_socket_monitor(socket->zmq, NULL, 0) == 0);
    close_zmq(socket->monitor, 0);
    close_zmq(socket->zmq, linger);
    while (socket->context && zmq_ctx_term(socket->context) != 0) CHECK(errno == EINTR);
    free(socket);
}

const char *socket_address(const Socket *socket) { return socket->endpoint.text; }

void socket_wait(Socket *socket, int bell, double seconds) {
    zmq_pollitem_t items[] = {{.socket = socket->zmq, .events = ZMQ_POLLIN},
                              {.socket = socket->monitor, .events = ZMQ_POLLIN},
                              {.fd = bell, .events = ZMQ_POLLIN}};
    long milliseconds = (long)ceil(1000 * fmin(fmax(seconds, 0), 1e6)); // below 0 would be for ever
    if (zmq_poll(items, bell < 0 ? 2 : 3, milliseconds) < 0) CHECK(errno == EINTR);
    socket->has_events = items[1].revents != 0;
    if (items[2].revents) bell_silence(bell);
}

static bool receive_frame(void *zmq, zmq_msg_t *frame) {
    while (zmq_msg_recv(frame, zmq, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR) return false;
    return true;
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
        if (!receive_frame(socket->zmq, frame)) return false;
    }
}

bool socket_receive(Socket *socket, PeerId *peer, Packet *packet) {
    while (receive_frame(socket->zmq, &socket->frame))
        if (read_frames(socket, peer, packet)) return true;
    return false;
}

static void release_chunk(void *data, void *owner) {
    (void)data;
    blob_release((Blob **)&owner);
}

// Given an owner, a large frame is not copied, so one buffer serves every actor.
static bool send_frame(void *zmq, const void *data, size_t bytes, Blob *owner, bool more) {
    zmq_msg_t frame;
    if (owner && bytes >= COPY_BELOW_BYTES) {
        CHECK(zmq_msg_init_data(&frame, (void *)data, bytes, release_chunk, blob_share(owner)) ==
              0);
    } else {
        CHECK(zmq_msg_init_size(&frame, bytes) == 0);
        memcpy(zmq_msg_data(&frame), data, bytes);
    }
    while (zmq_msg_send(&frame, zmq, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0) {
        if (errno == EINTR) continue;
        CHECK(zmq_msg_close(&frame) == 0);
        return false;
    }
    return true;
}

bool socket_send(Socket *socket, const PeerId *peer, const Packet *packet) {
    void *zmq = socket->zmq;
    bool has_chunk = packet->chunk_bytes > 0;
    return (!socket->is_router || send_frame(zmq, peer, sizeof *peer, NULL, true)) &&
           send_frame(zmq, packet->header, packet->header_bytes, NULL, has_chunk) &&
           (!has_chunk ||
            send_frame(zmq, packet->chunk, packet->chunk_bytes, packet->owner, false));
}

SocketEvent socket_next_event(Socket *socket) {
    if (!socket->has_events) return SOCKET_QUIET;
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    uint16_t event = 0;
    if (receive_frame(socket->monitor, &frame) && zmq_msg_size(&frame) >= sizeof event)
        memcpy(&event, zmq_msg_data(&frame), sizeof event);
    while (zmq_msg_more(&frame) && receive_frame(socket->monitor, &frame)) continue;
    CHECK(zmq_msg_close(&frame) == 0);
    if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) return SOCKET_CONNECTED;
    return event == ZMQ_EVENT_DISCONNECTED ? SOCKET_DISCONNECTED : SOCKET_QUIET;
}

// Packets over ZeroMQ: one ROUTER for the learner, one DEALER for each connection of an actor.
// Nothing here blocks but socket_wait. One thread at a time uses a socket.
//
// Weights go the same way and not over PUB/SUB, which drops the newest message for a slow reader.
#pragma once

#include "common/wire/channel.h"
#include "common/wire/endpoint.h"

// Random for each DEALER, so that a new connection is never taken for an old one.
typedef struct {
    uint8_t bytes[16];
} PeerId;

typedef struct Socket Socket;

Socket *socket_listen(const Endpoint *endpoint, Error *err);
Socket *socket_connect(const Endpoint *endpoint, Error *err);
// Allows what has been sent `linger` seconds to leave.
void socket_close(Socket *socket, double linger);

const char *socket_address(const Socket *socket); // with the port that it was given

// Until a packet or an event is there, the bell rings, a signal comes or the time is up.
void socket_wait(Socket *socket, int bell, double seconds);

// A DEALER has one peer, and ignores `peer`. Receiving skips whatever is not shaped like a packet.
// Sending fails if the peer has gone, or has stopped reading.
bool socket_receive(Socket *socket, PeerId *peer, Packet *packet);
bool socket_send(Socket *socket, const PeerId *peer, const Packet *packet);

typedef enum {
    SOCKET_QUIET,
    SOCKET_CONNECTED,
    SOCKET_DISCONNECTED, // a ROUTER does not learn from whom
    // Handshakes that failed:
    SOCKET_UNLISTED,  // the actor's key is not on the list
    SOCKET_UNDECIDED, // only a DEALER: the learner cannot read its list
    SOCKET_WRONG_KEY, // only a ROUTER: the peer has another learner's public key
    SOCKET_ONE_SIDED, // one side has keys, and the other none
    SOCKET_GARBLED,   // the peer does not keep to ZeroMQ's protocol
    SOCKET_FOREIGN,   // the endpoint is private, and the peer is another user's
    SOCKET_EVENTS,
} SocketEvent;

// Call it until it is quiet after each wait: this is also what admits peers.
SocketEvent socket_next_event(Socket *socket);
// The cause of the failed handshake that was the last event: of any for a ROUTER, and of
// SOCKET_FOREIGN for a DEALER.
const char *socket_refusal(const Socket *socket);

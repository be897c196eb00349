// Which user is at the other end of a connection within this machine.
#pragma once

#include "common/base/error.h"

typedef enum {
    PEER_OWN,     // this process's user, or root, who can read all of its files anyway
    PEER_FOREIGN, // another user, or one whom the kernel does not name
    PEER_ABSENT,  // no process holds the other end: it has closed it, or not yet accepted it
} PeerUser;

// `fd` is a Unix socket, or a TCP socket on loopback. A foreign peer is described in `who`.
PeerUser peer_user(int fd, Error *who);

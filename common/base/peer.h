// Which user is at the other end of a connection within this machine.
#pragma once

#include <stdio.h>

#include "common/base/error.h"

typedef enum {
    PEER_OWN,     // this process's user, or root, who can read all of its files anyway
    PEER_FOREIGN, // another user, or one whom the kernel does not name
    PEER_ABSENT,  // no process holds the other end: it has closed it, or not yet accepted it
} PeerUser;

// `fd` is a Unix socket, or a TCP socket on loopback. A foreign peer is described in `who`.
PeerUser peer_user(int fd, Error *who);

// What the kernel's tables say of the other end.
typedef struct {
    bool listed;
    long user, listener_user; // -1 if unknown
} PeerSighting;

// Adds what a table in the form of /proc/net/tcp says. The addresses are spelled as it spells them.
void peer_read_table(PeerSighting *seen, FILE *table, const char *ours, const char *theirs);

// Addresses as users write them: tcp://HOST:PORT or ipc://PATH.
#pragma once

#include "common/wire/keys.h"

#define ENDPOINT_DEFAULT "tcp://127.0.0.1:5555"

typedef struct {
    char text[320]; // as ZeroMQ wants it
    bool is_ipc;
    bool is_local; // only this machine can reach it
    bool is_ipv6;
    bool is_private;  // the other end must belong to this user; see endpoint_keep_private
    const Keys *keys; // borrowed; NULL for a connection in the clear
} Endpoint;

// HOST:PORT alone means tcp. To listen, the host may be * (every interface) and the port 0 or *
// (any free one).
bool endpoint_parse(Endpoint *endpoint, const char *text, bool to_listen, Error *err);

// Where no keys tell who is at the other end of a local address, the kernel must, unless the user
// has said --insecure. Call it once the keys are set.
void endpoint_keep_private(Endpoint *endpoint, bool insecure);

bool endpoint_is_wildcard(const Endpoint *endpoint);
void endpoint_set_host(Endpoint *endpoint, const char *host); // of a tcp address

// Turns an address to listen on into the one at which this machine reaches it.
void endpoint_from_here(Endpoint *endpoint);

// False, with the cause, if the address has a host name that cannot be looked up now.
bool endpoint_resolves(const Endpoint *endpoint, Error *err);

// Refuses a path that ZeroMQ would take by deleting what is there: a file, or a live socket.
bool endpoint_check_free(const Endpoint *endpoint, Error *err);

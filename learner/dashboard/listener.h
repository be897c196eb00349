// The page's listening socket, from --page, and which Host names may be used to reach it.
#pragma once

#include "common/base/error.h"

enum { LISTENER_FIRST_PORT = 8470, LISTENER_PORTS = 30, LISTENER_HOST_SIZE = 256 };

typedef struct {
    int fd;
    bool is_loopback;
    char host[LISTENER_HOST_SIZE]; // as it was given, with no brackets
    char url[LISTENER_HOST_SIZE + 32];
} Listener;

// `given` is PORT or HOST:PORT, where the host may be * and the port 0. NULL takes the first free
// one of the usual ports on loopback, or failing that any.
bool listener_open(Listener *listener, const char *given, Error *err);
// Only reads `given`: it finds no host and opens nothing.
bool listener_parse(char host[LISTENER_HOST_SIZE], int64_t *port, const char *given, Error *err);

// A foreign site can point its own name at 127.0.0.1 and so have a browser read from there. On
// loopback, only loopback's names are accepted. The port does not count, so tunnels work.
bool listener_accepts_host(const Listener *listener, const char *header);

#include "learner/dashboard/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/number.h"

static const char LOOPBACK[] = "127.0.0.1";

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

// Splits HOST[:PORT] or [HOST][:PORT]. Returns the port's text, or NULL if the form is wrong.
static const char *split(char host[LISTENER_HOST_SIZE], const char *text) {
    bool bracketed = text[0] == '[';
    size_t length = strcspn(text + bracketed, bracketed ? "]" : ":");
    const char *rest = text + bracketed + length;
    if (length == 0 || length >= LISTENER_HOST_SIZE || (bracketed && *rest++ != ']')) return NULL;
    text_format(host, LISTENER_HOST_SIZE, "%.*s", (int)length, text + bracketed);
    return *rest == ':' ? rest + 1 : *rest ? NULL : rest;
}

static bool is_loopback(const SocketAddress *address) {
    return address->any.sa_family == AF_INET ? ntohl(address->v4.sin_addr.s_addr) >> 24 == 127
                                             : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool listener_accepts_host(const Listener *listener, const char *header) {
    if (!listener->is_loopback || !header) return true; // a browser always sends one
    char host[LISTENER_HOST_SIZE];
    if (!split(host, header)) return false;
    SocketAddress v4 = {.v4.sin_family = AF_INET}, v6 = {.v6.sin6_family = AF_INET6};
    return strcasecmp(host, "localhost") == 0 || strcasecmp(host, listener->host) == 0 ||
           (inet_pton(AF_INET, host, &v4.v4.sin_addr) == 1 && is_loopback(&v4)) ||
           (inet_pton(AF_INET6, host, &v6.v6.sin6_addr) == 1 && is_loopback(&v6));
}

static bool resolve(SocketAddress *address, const char *host, Error *err) {
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    int problem = getaddrinfo(text_equal(host, "*") ? "0.0.0.0" : host, NULL, &hints, &found);
    if (problem) return bad_input(err, "cannot find %s: %s", host, gai_strerror(problem));
    memcpy(address, found->ai_addr, MIN(found->ai_addrlen, sizeof *address));
    freeaddrinfo(found);
    return true;
}

static void write_url(Listener *listener, const SocketAddress *address) {
    char own[LISTENER_HOST_SIZE] = "";
    const char *host = listener->host;
    bool is_wildcard = address->any.sa_family == AF_INET
                           ? address->v4.sin_addr.s_addr == INADDR_ANY
                           : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
    if (is_wildcard && gethostname(own, sizeof own - 1) == 0) host = own;
    text_format(listener->url, sizeof listener->url,
                strchr(host, ':') ? "http://[%s]:%d/" : "http://%s:%d/", host,
                ntohs(address->v4.sin_port));
}

// Both families keep the port in the same place. Reuse gives a resumed run its old port at once.
static bool listen_at(Listener *listener, SocketAddress address, int port, Error *err) {
    address.v4.sin_port = htons((uint16_t)port);
    socklen_t size = address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0) {
        error_set(err, EXIT_BAD_INPUT, "cannot listen on port %d of %s: %s", port, listener->host,
                  strerror(errno));
        if (fd >= 0) close(fd);
        return false;
    }
    listener->fd = fd;
    listener->is_loopback = is_loopback(&address);
    write_url(listener, &address);
    return true;
}

bool listener_parse(char host[LISTENER_HOST_SIZE], int64_t *port, const char *given, Error *err) {
    text_copy(host, LISTENER_HOST_SIZE, LOOPBACK);
    const char *digits = strchr(given, ':') ? split(host, given) : given;
    return (digits && number_read_int(port, digits) && *port >= 0 && *port <= UINT16_MAX) ||
           bad_input(err, "\"%.200s\" is not PORT, HOST:PORT or off", given);
}

bool listener_open(Listener *listener, const char *given, Error *err) {
    *listener = (Listener){.fd = -1};
    int64_t port = 0;
    SocketAddress address = {0};
    if (!listener_parse(listener->host, &port, given ? given : "0", err) ||
        !resolve(&address, listener->host, err))
        return false;
    for (int i = 0; !given && i < LISTENER_PORTS; i++)
        if (listen_at(listener, address, LISTENER_FIRST_PORT + i, err)) return true;
    return listen_at(listener, address, (int)port, err);
}

#include "common/wire/endpoint.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/text.h"

#define IPC "ipc://"
#define TCP "tcp://"
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]%*"

static bool is_loopback(const char *host) {
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
    return text_equal(host, "[::1]");
}

static bool port_is_valid(const char *port, bool to_listen) {
    if (text_equal(port, "*")) return to_listen;
    size_t digits = strspn(port, "0123456789");
    if (digits == 0 || digits > 5 || port[digits]) return false;
    long number = strtol(port, NULL, 10);
    return number <= 65535 && (number > 0 || to_listen);
}

static bool parse_tcp(Endpoint *endpoint, const char *address, bool to_listen) {
    char host[256];
    if (!text_copy(host, sizeof host, address)) return false;
    char *colon = strrchr(host, ':');
    if (!colon || colon == host || !port_is_valid(colon + 1, to_listen)) return false;
    *colon = '\0';
    if (host[strspn(host, HOST_LETTERS)] || (!to_listen && strchr(host, '*'))) return false;
    bool bracketed = host[0] == '[' && colon[-1] == ']';
    if (!bracketed && strpbrk(host, ":[]")) return false;
    const char *name = text_equal(host, "localhost") ? "127.0.0.1" : host;
    endpoint->is_local = is_loopback(name);
    endpoint->is_ipv6 = bracketed;
    return text_format(endpoint->text, sizeof endpoint->text, TCP "%s:%s", name, colon + 1);
}

bool endpoint_parse(Endpoint *endpoint, const char *text, bool to_listen, Error *err) {
    *endpoint = (Endpoint){0};
    if (text_starts_with(text, IPC)) {
        size_t length = strlen(text + strlen(IPC)),
               limit = sizeof((struct sockaddr_un){0}.sun_path);
        if (length == 0 || length >= limit)
            return bad_input(err, "%s: an ipc path has 1 to %zu bytes", text, limit - 1);
        endpoint->is_ipc = endpoint->is_local = true;
        return text_copy(endpoint->text, sizeof endpoint->text, text);
    }
    if (parse_tcp(endpoint, text_starts_with(text, TCP) ? text + strlen(TCP) : text, to_listen))
        return true;
    return bad_input(err, "'%s' is not an address; write tcp://HOST:PORT or ipc://PATH", text);
}

void endpoint_keep_private(Endpoint *endpoint, bool insecure) {
    endpoint->is_private = endpoint->is_local && !endpoint->keys && !insecure;
}

static bool has_host(const Endpoint *endpoint, const char *host) {
    char start[sizeof endpoint->text];
    return text_format(start, sizeof start, TCP "%s:", host) &&
           text_starts_with(endpoint->text, start);
}

bool endpoint_is_wildcard(const Endpoint *endpoint) {
    return has_host(endpoint, "*") || has_host(endpoint, "0.0.0.0") || has_host(endpoint, "[::]");
}

void endpoint_set_host(Endpoint *endpoint, const char *host) {
    Endpoint old = *endpoint;
    text_format(endpoint->text, sizeof endpoint->text, TCP "%s%s", host, strrchr(old.text, ':'));
    endpoint->is_local = is_loopback(host);
    endpoint->is_ipv6 = host[0] == '[';
}

// ZeroMQ listens on an interface's name, such as eth0, but does not connect to one.
void endpoint_from_here(Endpoint *endpoint) {
    if (endpoint_is_wildcard(endpoint)) endpoint_set_host(endpoint, "127.0.0.1");
    struct ifaddrs *all;
    if (endpoint->is_local || getifaddrs(&all) != 0) return;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        const struct sockaddr_in *address = (const struct sockaddr_in *)one->ifa_addr;
        char host[INET_ADDRSTRLEN];
        if (address && address->sin_family == AF_INET && has_host(endpoint, one->ifa_name) &&
            inet_ntop(AF_INET, &address->sin_addr, host, sizeof host))
            endpoint_set_host(endpoint, host);
    }
    freeifaddrs(all);
}

bool endpoint_resolves(const Endpoint *endpoint, Error *err) {
    if (endpoint->is_ipc || endpoint->is_ipv6) return true;
    char host[sizeof endpoint->text];
    text_copy(host, sizeof host, endpoint->text + strlen(TCP));
    host[strcspn(host, ":")] = '\0';
    struct addrinfo *found;
    int status = getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found);
    if (status == 0) freeaddrinfo(found);
    return status == 0 ||
           failure(err, "cannot resolve the host name \"%s\" (%s); check its spelling", host,
                   gai_strerror(status));
}

bool endpoint_check_free(const Endpoint *endpoint, Error *err) {
    const char *path = endpoint->text + strlen(IPC);
    struct stat found;
    if (!endpoint->is_ipc || lstat(path, &found) != 0) return true;
    if (!S_ISSOCK(found.st_mode))
        return bad_input(err, "cannot listen on %s: a file of that name exists", endpoint->text);

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0) return failure(err, "cannot open a socket: %s", strerror(errno));
    bool answered = connect(probe, (struct sockaddr *)&address, sizeof address) == 0 ||
                    errno == EAGAIN; // a listener whose backlog is full
    close(probe);
    return !answered ||
           bad_input(err, "cannot listen on %s: the address is already in use", endpoint->text);
}

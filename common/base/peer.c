#include "common/base/peer.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/text.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} PeerAddress;

// An address and port as /proc/net/tcp or tcp6 writes them.
typedef struct {
    char text[48];
} TableAddress;

// An IPv6 socket may carry an IPv4 connection, so the two ends can be in different tables.
static TableAddress spell(const PeerAddress *address, bool for_ipv6_table) {
    uint32_t words[4] = {0, 0, htonl(0xffff), address->v4.sin_addr.s_addr};
    if (address->any.sa_family == AF_INET6) memcpy(words, &address->v6.sin6_addr, sizeof words);
    TableAddress out;
    unsigned port = ntohs(address->v4.sin_port); // both families keep it in the same place
    if (!for_ipv6_table && words[2] == htonl(0xffff))
        text_format(out.text, sizeof out.text, "%08X:%04X", words[3], port);
    else
        text_format(out.text, sizeof out.text, "%08X%08X%08X%08X:%04X", words[0], words[1],
                    words[2], words[3], port);
    return out;
}

void peer_read_table(PeerSighting *seen, FILE *table, const char *ours, const char *theirs) {
    char line[256], local[48], remote[48], user[16], inode[24];
    while (seen->user < 0 && fgets(line, sizeof line, table)) {
        if (sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %15s %*s %23s", local, remote, user,
                   inode) != 4 ||
            !text_equal(local, theirs))
            continue;
        if (text_ends_with(remote, ":0000")) seen->listener_user = strtol(user, NULL, 10);
        if (!text_equal(remote, ours)) continue;
        seen->listed = true;
        // A socket that no process holds has no inode, and is listed as root's.
        if (!text_equal(inode, "0")) seen->user = strtol(user, NULL, 10);
    }
}

static void search_table(PeerSighting *seen, bool ipv6, const PeerAddress *near,
                         const PeerAddress *far) {
    FILE *table = fopen(ipv6 ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
    if (!table) return;
    peer_read_table(seen, table, spell(near, ipv6).text, spell(far, ipv6).text);
    (void)fclose(table);
}

static PeerUser classify_user(long user, Error *who) {
    if (user == 0 || user == (long)geteuid()) return PEER_OWN;
    error_set(who, EXIT_FAILED, "another user (uid %ld)", user);
    return PEER_FOREIGN;
}

static bool find_far_end(PeerAddress *far, int fd) {
    return getpeername(fd, &far->any, &(socklen_t){sizeof *far}) == 0;
}

static PeerUser tcp_user(int fd, const PeerAddress *near, Error *who) {
    PeerAddress far = {0};
    if (!find_far_end(&far, fd)) return PEER_ABSENT;
    PeerSighting seen = {.user = -1, .listener_user = -1};
    // Each table twice, since a row can be missed while others come and go.
    for (int i = 0; i < 4 && !seen.listed; i++) search_table(&seen, i % 2, near, &far);
    if (seen.user >= 0) return classify_user(seen.user, who);
    if (seen.listener_user >= 0 && classify_user(seen.listener_user, who) == PEER_FOREIGN)
        return PEER_FOREIGN;
    if (seen.listed || seen.listener_user >= 0 || !find_far_end(&far, fd)) return PEER_ABSENT;
    error_set(who, EXIT_FAILED, "a user whom /proc/net/tcp does not name");
    return PEER_FOREIGN;
}

PeerUser peer_user(int fd, Error *who) {
    PeerAddress near = {0};
    if (getsockname(fd, &near.any, &(socklen_t){sizeof near}) != 0) return PEER_ABSENT;
    if (near.any.sa_family != AF_UNIX) return tcp_user(fd, &near, who);
    struct ucred peer;
    bool connected =
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid != (uid_t)-1;
    return connected ? classify_user(peer.uid, who) : PEER_ABSENT;
}

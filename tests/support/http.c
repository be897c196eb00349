#include "tests/support/http.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tests/support/testing.h"

int http_port_in(const char *text) {
    static const char start[] = "http://127.0.0.1:";
    assert_contains(text, start);
    return (int)strtol(strstr(text, start) + strlen(start), NULL, 10);
}

// The small buffer lets a client that does not read hold the server up.
int http_send(int port, const char *request) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), bytes = 4096;
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes), 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_true(file_write_all(fd, request, strlen(request)));
    return fd;
}

const char *http_ask(int port, const char *request) {
    static Buffer answer;
    answer.size = 0;
    buffer_add(&answer, "", 0);
    int fd = http_send(port, request);
    char chunk[4096];
    for (ssize_t bytes; (bytes = read(fd, chunk, sizeof chunk)) > 0;)
        buffer_add(&answer, chunk, (size_t)bytes);
    close(fd);
    return answer.data;
}

const char *http_get(int port, const char *path) {
    char request[256];
    text_format(request, sizeof request,
                "GET %s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nConnection: close\r\n\r\n", path, port);
    const char *answer = http_ask(port, request);
    assert_contains(answer, "HTTP/1.1 200 ");
    return strstr(answer, "\r\n\r\n") + 4;
}

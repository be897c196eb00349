// Sends standard error elsewhere for a while. Assert only afterwards: failures are printed there.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "tests/support/testing.h"

// Takes the descriptor, and returns what stderr_restore needs.
static inline int stderr_divert(int fd) {
    int saved = dup(STDERR_FILENO);
    CHECK(fd >= 0 && saved >= 0 && dup2(fd, STDERR_FILENO) >= 0);
    close(fd);
    return saved;
}

static inline void stderr_restore(int saved) { close(stderr_divert(saved)); }

static inline int overhear_begin(void) {
    return stderr_divert(open(scratch_path("said").text, O_WRONLY | O_CREAT | O_TRUNC, 0600));
}

// The text is good until the next call.
static inline const char *overhear_end(int saved) {
    static Buffer said;
    stderr_restore(saved);
    said.size = 0;
    Error err;
    assert_ok(file_read(&said, scratch_path("said").text, 1 << 24, &err), err);
    return said.data;
}

static inline int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text += strlen(part)) count++;
    return count;
}

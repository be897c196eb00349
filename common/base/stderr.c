#include "common/base/stderr.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/host.h"
#include "common/base/signals.h"
#include "common/base/threads.h"

enum { BACKLOG_BYTES = 4 << 20 };
static const double STALL_SECONDS = 0.5, PARTING_SECONDS = 2;

static Monitor monitor; // guards all below
static Buffer backlog;
static bool writing, overflowed;
static double writing_since, give_up_at = INFINITY;

// A failed write is ignored: a run must outlive its reader. Another program may have made the
// descriptor non-blocking.
static void write_all(const char *text, size_t bytes) {
    while (bytes > 0) {
        ssize_t written = write(STDERR_FILENO, text, bytes);
        if (written > 0) {
            text += written;
            bytes -= (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (written == 0 || errno != EINTR) {
            return;
        }
    }
}

static void *write_backlog(void *unused) {
    static const char NOTE[] = "\n(lines are left out here, because nothing read them in time)\n";
    monitor_enter(&monitor);
    while (backlog.size > 0) {
        Buffer text = backlog;
        bool has_gap = overflowed;
        backlog = (Buffer){0};
        overflowed = false;
        writing_since = host_seconds();
        monitor_leave(&monitor);
        if (has_gap) write_all(NOTE, sizeof NOTE - 1);
        write_all(text.data, text.size);
        buffer_free(&text);
        monitor_enter(&monitor);
    }
    writing = false;
    monitor_notify(&monitor);
    monitor_leave(&monitor);
    return unused;
}

// With every signal blocked, SIGPIPE too.
static bool start_writer(void) {
    sigset_t all, before;
    pthread_t thread;
    CHECK(sigfillset(&all) == 0 && pthread_sigmask(SIG_BLOCK, &all, &before) == 0);
    bool started = pthread_create(&thread, NULL, write_backlog, NULL) == 0;
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
    if (started) CHECK(pthread_detach(thread) == 0);
    writing_since = host_seconds();
    return started;
}

static void drop_older_half(void) {
    const char *end = backlog.data + backlog.size, *middle = end - BACKLOG_BYTES / 2;
    const char *newline = memchr(middle, '\n', BACKLOG_BYTES / 2);
    const char *kept = newline ? newline + 1 : middle;
    backlog.size = (size_t)(end - kept);
    memmove(backlog.data, kept, backlog.size);
    overflowed = true;
}

static void set_up(void) {
    monitor_init(&monitor);
    CHECK(atexit(stderr_flush) == 0);
}

static void enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CHECK(pthread_once(&once, set_up) == 0);
    monitor_enter(&monitor);
}

static bool is_file(void) {
    struct stat info;
    return fstat(STDERR_FILENO, &info) == 0 && S_ISREG(info.st_mode);
}

void stderr_print(const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    CHECK(length >= 0);

    enter();
    buffer_add(&backlog, text, (size_t)length);
    if (backlog.size > BACKLOG_BYTES) drop_older_half();
    if (!writing) writing = !is_file() && start_writer();
    if (!writing) {
        write_all(backlog.data, backlog.size);
        backlog.size = 0;
    }
    monitor_leave(&monitor);
    free(text);
}

bool stderr_is_stalled(void) {
    enter();
    bool stalled = writing && host_seconds() - writing_since > STALL_SECONDS;
    monitor_leave(&monitor);
    return stalled;
}

void stderr_flush_for(double seconds) {
    double deadline = host_seconds() + seconds;
    enter();
    while (writing && host_seconds() < fmin(deadline, give_up_at)) {
        if (signals_caught()) give_up_at = fmin(give_up_at, host_seconds() + PARTING_SECONDS);
        (void)monitor_wait_until(&monitor, host_seconds() + 0.1);
    }
    if (!writing) give_up_at = INFINITY;
    monitor_leave(&monitor);
}

void stderr_flush(void) { stderr_flush_for(INFINITY); }

// Here, since the CUDA back end links error.c alone.
int error_report(const Error *err, const char *program) {
    stderr_print("%s: %s\n", program, err->text);
    stderr_flush();
    return err->status;
}

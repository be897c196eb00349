#include "tools/check/crash_monitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "tools/launch/child.h"

static bool place_failure(const CrashMonitor *monitor, Error *err) {
    const char *call = monitor->call, *check = monitor->check;
    return failure(err, "the environment %s %s%s%s%s%s", err->text,
                   call ? "in " : "between two calls", call ? call : "",
                   check ? ", during the check \"" : "", check ? check : "", check ? "\"" : "");
}

static bool output_has_no_reader(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP));
}

static bool explain_end(const CrashMonitor *monitor, int status, Error *err) {
    if (monitor->finished) {
        *err = monitor->error;
        return monitor->passed;
    }
    // As under `| head`. That is no fault of the environment's, so end as any command does.
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE && output_has_no_reader())
        (void)raise(SIGPIPE);
    if (WIFSIGNALED(status))
        error_set(err, EXIT_FAILED, "crashed (%s)", strsignal(WTERMSIG(status)));
    else
        error_set(err, EXIT_FAILED, "ended the process with status %d", WEXITSTATUS(status));
    return place_failure(monitor, err);
}

static bool watch(pid_t child, const CrashMonitor *monitor, int timeout, Error *err) {
    unsigned calls = 0;
    int status;
    for (double since = host_seconds(); !child_ended(child, &status); host_sleep(0.005)) {
        if (monitor->calls != calls) {
            calls = monitor->calls;
            since = host_seconds();
        } else if (host_seconds() - since > timeout) {
            child_signal_all(child, SIGKILL);
            child_reap(child);
            error_set(err, EXIT_FAILED, "hung for %d s (--timeout)", timeout);
            return place_failure(monitor, err);
        }
    }
    return explain_end(monitor, status, err);
}

bool crash_monitor_run(Work work, const void *context, int timeout, Error *err) {
    CrashMonitor *monitor =
        mmap(NULL, sizeof *monitor, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (monitor == MAP_FAILED) return failure(err, "cannot map memory: %s", strerror(errno));
    pid_t child;
    bool ok = child_fork(&child, err);
    if (ok && child == 0) {
        monitor->passed = work(monitor, context, &monitor->error);
        if ((fflush(stdout) != 0 || ferror(stdout)) && monitor->passed)
            monitor->passed = failure(&monitor->error, "cannot write to standard output");
        monitor->finished = true;
        _Exit(EXIT_DONE);
    }
    ok = ok && watch(child, monitor, timeout, err);
    CHECK(munmap(monitor, sizeof *monitor) == 0);
    return ok;
}

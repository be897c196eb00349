#include "tools/check/witness.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "tools/launch/child.h"

static bool place_failure(const Witness *witness, Error *err) {
    const char *call = witness->call, *check = witness->check;
    return failure(err, "the environment %s %s%s%s%s%s", err->text,
                   call ? "in " : "between two calls", call ? call : "",
                   check ? ", during the check \"" : "", check ? check : "", check ? "\"" : "");
}

static bool explain_end(const Witness *witness, int status, Error *err) {
    if (witness->finished) {
        *err = witness->error;
        return witness->passed;
    }
    if (WIFSIGNALED(status))
        error_set(err, EXIT_FAILED, "crashed (%s)", strsignal(WTERMSIG(status)));
    else
        error_set(err, EXIT_FAILED, "ended the process with status %d", WEXITSTATUS(status));
    return place_failure(witness, err);
}

static bool watch(pid_t child, const Witness *witness, int timeout, Error *err) {
    unsigned calls = 0;
    int status;
    for (double since = host_seconds(); !child_ended(child, &status); host_sleep(0.005)) {
        if (witness->calls != calls) {
            calls = witness->calls;
            since = host_seconds();
        } else if (host_seconds() - since > timeout) {
            child_signal_all(child, SIGKILL);
            child_reap(child);
            error_set(err, EXIT_FAILED, "hung for %d s (--timeout)", timeout);
            return place_failure(witness, err);
        }
    }
    return explain_end(witness, status, err);
}

bool witness_run(Work work, const void *context, int timeout, Error *err) {
    Witness *witness =
        mmap(NULL, sizeof *witness, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (witness == MAP_FAILED) return failure(err, "cannot map memory: %s", strerror(errno));
    pid_t child;
    bool ok = child_fork(&child, err);
    if (ok && child == 0) {
        witness->passed = work(witness, context, &witness->error);
        if ((fflush(stdout) != 0 || ferror(stdout)) && witness->passed)
            witness->passed = failure(&witness->error, "cannot write to standard output");
        witness->finished = true;
        _Exit(EXIT_DONE);
    }
    ok = ok && watch(child, witness, timeout, err);
    CHECK(munmap(witness, sizeof *witness) == 0);
    return ok;
}

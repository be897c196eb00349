#include "learner/report/caller.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/base/stderr.h"
#include "learner/report/console.h"

static const char CALLER_VARIABLE[] = "RONDO_CALLER";
static bool has_caller;

bool caller_attach(Error *err) {
    const char *text = getenv(CALLER_VARIABLE);
    if (!text) return true;
    long caller = strtol(text, NULL, 10);
    CHECK(unsetenv(CALLER_VARIABLE) == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0);
    console_mark_lines();
    has_caller = true;
    // It may have died before the request took effect.
    return getppid() == caller || failure(err, "%s is not the parent process", CALLER_VARIABLE);
}

void caller_tell_directory(const char *path) {
    if (has_caller) stderr_print("[rondo directory] %s\n", path);
}

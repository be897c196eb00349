#include "common/base/signals.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/threads.h"

static const int STOPS[] = {SIGINT, SIGTERM, SIGHUP};
enum { TOGETHER_MILLISECONDS = 1000 };

static atomic_int caught, signal_bell = -1;
static atomic_llong caught_at; // milliseconds

sigset_t signals_that_stop(void) {
    sigset_t stops;
    struct sigaction hangup;
    CHECK(sigemptyset(&stops) == 0 && sigaction(SIGHUP, NULL, &hangup) == 0);
    for (int i = 0; i < COUNT_OF(STOPS); i++)
        if (STOPS[i] != SIGHUP || hangup.sa_handler != SIG_IGN) sigaddset(&stops, STOPS[i]);
    return stops;
}

void signals_note(const siginfo_t *info) {
    long long now = (long long)(1000 * host_seconds());
    bool typed = info->si_signo == SIGINT && info->si_code == SI_KERNEL;
    if (!caught) {
        caught_at = now;
        caught = info->si_signo;
    } else if (typed && now - caught_at >= TOGETHER_MILLISECONDS) {
        _exit(128 + SIGINT);
    }
    if (signal_bell >= 0) bell_ring(signal_bell);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    int saved = errno;
    signals_note(info);
    errno = saved;
}

bool signals_catch(int bell, Error *err) {
    signal_bell = bell;
    struct sigaction note = {.sa_sigaction = on_signal,
                             .sa_mask = signals_that_stop(),
                             .sa_flags = SA_RESTART | SA_SIGINFO};
    struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct rlimit files;
    bool ok = sigaction(SIGPIPE, &ignore, NULL) == 0 && sigaction(SIGXFSZ, &ignore, NULL) == 0 &&
              getrlimit(RLIMIT_NOFILE, &files) == 0;
    for (int i = 0; ok && i < COUNT_OF(STOPS); i++)
        ok = !sigismember(&note.sa_mask, STOPS[i]) || sigaction(STOPS[i], &note, NULL) == 0;
    if (!ok) return failure(err, "cannot set up signals: %s", strerror(errno));
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 65536));
    return setrlimit(RLIMIT_NOFILE, &files) == 0 ||
           failure(err, "cannot raise the limit of open files: %s", strerror(errno));
}

int signals_caught(void) { return caught; }

const char *signals_how_to_quit(void) {
    return caught == SIGINT ? " (Ctrl-C again quits at once)" : "";
}

#include "common/base/threads.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

void monitor_init(Monitor *monitor) {
    pthread_condattr_t monotonic;
    CHECK(pthread_condattr_init(&monotonic) == 0);
    CHECK(pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC) == 0);
    CHECK(pthread_cond_init(&monitor->changed, &monotonic) == 0);
    CHECK(pthread_condattr_destroy(&monotonic) == 0);
    CHECK(pthread_mutex_init(&monitor->mutex, NULL) == 0);
}

void monitor_destroy(Monitor *monitor) {
    CHECK(pthread_cond_destroy(&monitor->changed) == 0);
    CHECK(pthread_mutex_destroy(&monitor->mutex) == 0);
}

void monitor_enter(Monitor *monitor) { CHECK(pthread_mutex_lock(&monitor->mutex) == 0); }
void monitor_leave(Monitor *monitor) { CHECK(pthread_mutex_unlock(&monitor->mutex) == 0); }
void monitor_notify(Monitor *monitor) { CHECK(pthread_cond_broadcast(&monitor->changed) == 0); }

void monitor_wait(Monitor *monitor) {
    CHECK(pthread_cond_wait(&monitor->changed, &monitor->mutex) == 0);
}

bool monitor_wait_until(Monitor *monitor, double deadline) {
    deadline = MIN(MAX(deadline, 0), INT32_MAX);
    time_t whole = (time_t)deadline;
    struct timespec until = {whole, (long)((deadline - (double)whole) * 999999999)};
    int status = pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &until);
    CHECK(status == 0 || status == ETIMEDOUT);
    return status == 0;
}

bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument, Error *err) {
    sigset_t stops, before;
    CHECK(sigemptyset(&stops) == 0);
    CHECK(sigaddset(&stops, SIGINT) == 0 && sigaddset(&stops, SIGTERM) == 0);
    CHECK(pthread_sigmask(SIG_BLOCK, &stops, &before) == 0);
    int status = pthread_create(thread, NULL, body, argument);
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
    return status == 0 || failure(err, "cannot start a thread: %s", strerror(status));
}

void thread_join(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

bool bell_open(int *bell, Error *err) {
    *bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *bell >= 0 || failure(err, "cannot open an event descriptor: %s", strerror(errno));
}

void bell_ring(int bell) { CHECK(eventfd_write(bell, 1) == 0); }

void bell_silence(int bell) {
    eventfd_t rings;
    CHECK(eventfd_read(bell, &rings) == 0 || errno == EAGAIN);
}

static atomic_int caught, signal_bell;

static void on_signal(int number) {
    int saved = errno;
    if (atomic_exchange(&caught, number) != 0) _exit(128 + number);
    if (signal_bell >= 0) bell_ring(signal_bell);
    errno = saved;
}

bool signals_catch(int bell, Error *err) {
    signal_bell = bell;
    struct sigaction count = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct rlimit files;
    if (sigaction(SIGINT, &count, NULL) != 0 || sigaction(SIGTERM, &count, NULL) != 0 ||
        sigaction(SIGPIPE, &ignore, NULL) != 0 || sigaction(SIGXFSZ, &ignore, NULL) != 0 ||
        getrlimit(RLIMIT_NOFILE, &files) != 0)
        return failure(err, "cannot set up signals: %s", strerror(errno));
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, 65536));
    return setrlimit(RLIMIT_NOFILE, &files) == 0 ||
           failure(err, "cannot raise the limit of open files: %s", strerror(errno));
}

int signals_caught(void) { return caught; }

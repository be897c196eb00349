#include "common/base/threads.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#include "common/base/signals.h"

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
    sigset_t stops = signals_that_stop(), before;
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

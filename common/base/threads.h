// Locks, conditions and doorbells. Their calls fail only through a bug, and so abort.
#pragma once

#include <pthread.h>

#include "common/base/error.h"

// A lock, and a condition that is signalled whenever what it guards has changed.
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Monitor;

void monitor_init(Monitor *monitor);
void monitor_destroy(Monitor *monitor);
void monitor_enter(Monitor *monitor);
void monitor_leave(Monitor *monitor);
void monitor_notify(Monitor *monitor); // wakes every waiter
void monitor_wait(Monitor *monitor);
bool monitor_wait_until(Monitor *monitor, double deadline); // false once host_seconds() is past it

// The thread takes no signals: they are the main thread's.
bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument, Error *err);
void thread_join(pthread_t thread);

// A descriptor that one thread polls and others ring. Ringing is safe in a signal handler.
bool bell_open(int *bell, Error *err);
void bell_ring(int bell);
void bell_silence(int bell);

// Counts SIGINT and SIGTERM instead of dying of them. The second one ends the process at once.
// Also ignores SIGPIPE and SIGXFSZ, and allows as many open files as the system does.
bool signals_catch(int bell, Error *err); // rings the bell too, unless it is -1
int signals_caught(void);                 // the signal's number, or 0

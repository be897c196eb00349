// Locks, conditions and wake-up descriptors (bells). Their calls fail only through a bug, and so
// abort.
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

// A bell is an eventfd: one thread polls it, and others ring it. Ringing is safe in a signal
// handler.
bool bell_open(int *bell, Error *err);
void bell_ring(int bell);
void bell_silence(int bell);

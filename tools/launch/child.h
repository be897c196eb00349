// A child process that cannot outlive this one.
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

// Runs the program at argv[0] in a process group of its own, out of reach of the terminal's
// signals. The kernel kills it when the calling thread ends, however that happens.
bool child_start(pid_t *pid, char *const *argv, Error *err);

// The same without another program: it returns twice, and in the child *pid is 0.
bool child_fork(pid_t *pid, Error *err);

// Whether the child has ended, without waiting. If so, it is reaped and *status is as from waitpid.
bool child_ended(pid_t pid, int *status);

bool child_is_paused(pid_t pid);

// Sends a signal to the child and to all that it has started.
void child_signal_all(pid_t pid, int signal);

// Waits for a child that has been killed.
void child_reap(pid_t pid);

// Requests to stop: SIGINT, SIGTERM and SIGHUP. Any number of them is one request, since `timeout`,
// systemd and Slurm deliver several. Only a later Ctrl-C forces an exit.
#pragma once

#include <signal.h>

#include "common/base/error.h"

// Notes requests instead of dying of them, and rings the bell (threads.h) unless it is -1. Also
// ignores SIGPIPE and SIGXFSZ, and allows as many open files as the system does.
bool signals_catch(int bell, Error *err);
int signals_caught(void); // the first request's signal, or 0

// SIGHUP is left out if it is ignored, as under nohup.
sigset_t signals_that_stop(void);

// For a process that waits for these signals itself. A Ctrl-C on the terminal, a second or more
// after the first request, ends the process at once.
void signals_note(const siginfo_t *info);

// Words to append to a message that says what is being waited for; "" unless Ctrl-C was the
// request.
const char *signals_how_to_quit(void);

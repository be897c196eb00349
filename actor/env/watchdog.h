// Ends a command of `rondo` whose plug-in hangs. A thread cannot be taken out of a call, so the
// whole process exits. An actor has a watchdog of its own, and Python's calls have a time limit.
#pragma once

#include "common/base/error.h"

// From now on, a call may take this long. A later start only changes the limit.
bool watchdog_start(int seconds, Error *err);
void watchdog_before_exit(void (*tidy)(void));

// Around each call of an environment, on any thread. They do nothing before the start.
void watchdog_enter(void);
void watchdog_leave(void);

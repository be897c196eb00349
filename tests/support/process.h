// Rondo's programs as a user runs them, in the scratch directory. None outlives the test.
#pragma once

#include <sys/types.h>

#include "common/base/host.h"
#include "tests/support/testing.h"

// Long enough for the slowest build on a busy machine. Only a failing test waits for it.
enum { PATIENCE_SECONDS = 100 };

#define EVENTUALLY(condition)                                                   \
    for (double end_ = host_seconds() + PATIENCE_SECONDS; !(condition);) {      \
        if (host_seconds() > end_) fail_msg("never came true: %s", #condition); \
        host_sleep(0.002);                                                      \
    }

typedef struct {
    pid_t pid;  // 0 once it has ended
    int status; // then its exit status, or 128 + the signal
    int number; // of its log
} Process;

// A shell reads the line, with Rondo's programs on its PATH, and then becomes the program.
// XDG_STATE_HOME is in the scratch directory.
Process process_start(const char *format, ...) PRINTF_LIKE(1, 2);
bool process_ended(Process *process);
int process_wait(Process *process);
void process_signal(const Process *process, int signal);
void process_kill(Process *process); // and waits

// Its standard output and error so far. Good until the next call.
const char *process_output(const Process *process);
int process_count_said(const Process *process, const char *part);
void process_await_said(Process *process, const char *part, int times);

// Waits, and fails with the output unless it ends with this status.
void process_expect(Process *process, int status);

// Runs the line to its end, expects the status, and returns the output.
const char *run_expecting(int status, const char *format, ...) PRINTF_LIKE(2, 3);

// The ids of its children that run the program `name`. Returns how many.
int process_children(const Process *process, const char *name, pid_t *pids, int most);
bool pid_is_running(pid_t pid);

// Before a command, these run it as another account (root only), and with another user's trust.
#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "
#define ELSEWHERE "XDG_STATE_HOME=\"$PWD/.elsewhere\" "

// An address that no other test has.
typedef struct {
    char text[64];
} Address;
Address unique_address(void);

#include "common/base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/threads.h"
#include "tests/support/testing.h"

static int bell;

// A request cannot be taken back, so each case has a process of its own.
static int status_of(bool (*body)(void), void (*hangup)(int)) {
    pid_t child = fork();
    if (child == 0) {
        Error err;
        _exit(signal(SIGHUP, hangup) == SIG_ERR || !bell_open(&bell, &err) ||
              !signals_catch(bell, &err) || !body());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool hear_bell(void) {
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){bell, POLLIN, 0}, 1, 20000)) != 1) return false;
    bell_silence(bell);
    return true;
}

static bool repeat_by_program(void) {
    if (raise(SIGPIPE) != 0 || signals_caught() || raise(SIGHUP) != 0 || !hear_bell()) return false;
    host_sleep(1.05);
    return raise(SIGTERM) == 0 && raise(SIGINT) == 0 && kill(getpid(), SIGINT) == 0 &&
           signals_caught() == SIGHUP;
}

TEST(signals_from_programs_are_one_request_however_far_apart) {
    assert_int_equal(status_of(repeat_by_program, SIG_DFL), 0);
}

static bool hang_up(void) { return raise(SIGHUP) == 0 && !signals_caught(); }

TEST(an_ignored_hangup_stays_ignored) { assert_int_equal(status_of(hang_up, SIG_IGN), 0); }

static bool type_ctrl_c_twice(double pause) {
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY);
    if (keyboard < 0 || unlockpt(keyboard) != 0 || setsid() < 0 ||
        open(ptsname(keyboard), O_RDWR) < 0 || write(keyboard, "\3", 1) != 1 || !hear_bell())
        return false;
    host_sleep(pause);
    return write(keyboard, "\3", 1) == 1 && hear_bell();
}

static bool type_together(void) { return type_ctrl_c_twice(0); }
static bool type_apart(void) { return type_ctrl_c_twice(1.05); }

TEST(only_a_later_ctrl_c_ends_the_process) {
    if (access("/dev/ptmx", R_OK | W_OK) != 0) skip(); // some containers have no pseudo-terminals
    assert_int_equal(status_of(type_together, SIG_DFL), 0);
    assert_int_equal(status_of(type_apart, SIG_DFL), 128 + SIGINT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signals_from_programs_are_one_request_however_far_apart),
        cmocka_unit_test(an_ignored_hangup_stays_ignored),
        cmocka_unit_test(only_a_later_ctrl_c_ends_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

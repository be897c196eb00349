#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "common/base/host.h"
#include "common/base/stderr.h"
#include "common/base/text.h"
#include "common/base/threads.h"
#include "learner/report/console.h"
#include "tests/unit/learner/overhear.h"

typedef struct {
    int screen, saved;
    char shown[512];
} Terminal;

static Terminal terminal_begin(const char *kind, int columns) {
    Terminal terminal = {.screen = posix_openpt(O_RDWR | O_NOCTTY)};
    if (terminal.screen < 0) skip(); // some containers have no pseudo-terminals
    CHECK(grantpt(terminal.screen) == 0 && unlockpt(terminal.screen) == 0);
    int fd = open(ptsname(terminal.screen), O_RDWR | O_NOCTTY);
    struct termios modes;
    CHECK(fd >= 0 && tcgetattr(fd, &modes) == 0);
    cfmakeraw(&modes);
    CHECK(tcsetattr(fd, TCSANOW, &modes) == 0);
    CHECK(ioctl(fd, TIOCSWINSZ, &(struct winsize){.ws_col = (unsigned short)columns}) == 0);
    CHECK(setenv("TERM", kind, 1) == 0);
    terminal.saved = stderr_divert(fd);
    return terminal;
}

static const char *terminal_end(Terminal *terminal) {
    console_finish();
    stderr_flush();
    CHECK(write(STDERR_FILENO, "$", 1) == 1);
    char *end = terminal->shown;
    for (; read(terminal->screen, end, 1) == 1 && *end != '$'; end++)
        CHECK(end + 1 < terminal->shown + sizeof terminal->shown);
    *end = '\0';
    stderr_restore(terminal->saved);
    close(terminal->screen);
    return terminal->shown;
}

TEST(a_log_line_goes_above_the_live_line) {
    Terminal terminal = terminal_begin("xterm", 80);
    console_say("first");
    console_progress("10%");
    console_say("actor %d joined", 2);
    console_progress("20%");
    console_finish();
    console_say("done");
    assert_string_equal(terminal_end(&terminal),
                        "first\n\r10%\033[K\r\033[Kactor 2 joined\n10%\r20%\033[K\ndone\n");
}

TEST(the_live_line_is_cut_short_of_the_last_column_and_between_characters) {
    Terminal terminal = terminal_begin("xterm", 6);
    console_progress("0123456789");
    console_progress("0123\xc3\xa9");
    assert_string_equal(terminal_end(&terminal), "\r01234\033[K\r0123\033[K\n");
}

TEST(a_dumb_terminal_gets_whole_plain_lines) {
    Terminal terminal = terminal_begin("dumb", 6);
    console_progress("0123456789");
    assert_string_equal(terminal_end(&terminal), "0123456789\n");
}

TEST(a_file_gets_plain_lines_that_a_peer_cannot_forge) {
    int saved = overhear_begin();
    console_progress("100%s");
    console_say("actor said: %s", "a\nb\033[2J");
    console_finish();
    assert_string_equal(overhear_end(saved), "100%s\nactor said: a?b?[2J\n");
}

TEST(a_paused_terminal_loses_progress_and_keeps_the_log) {
    Terminal terminal = terminal_begin("dumb", 80);
    CHECK(tcflow(STDERR_FILENO, TCOOFF) == 0);
    console_say("first");
    for (int i = 0; i < 2000 && !stderr_is_stalled(); i++) host_sleep(0.01);
    console_progress("10%");
    console_say("second");
    CHECK(tcflow(STDERR_FILENO, TCOON) == 0);
    stderr_flush();
    console_progress("20%");
    assert_string_equal(terminal_end(&terminal), "first\nsecond\n20%\n");
}

TEST(a_flood_that_nobody_reads_keeps_its_end_and_names_the_gap) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    int saved = stderr_divert(ends[1]);
    for (int i = 0; i < 10000; i++) console_say("%1000d", i);
    console_say("$");
    Buffer said = {0};
    char chunk[4096];
    for (ssize_t got; (got = read(ends[0], chunk, sizeof chunk)) > 0;) {
        buffer_add(&said, chunk, (size_t)got);
        if (memchr(chunk, '$', (size_t)got)) break;
    }
    stderr_flush();
    stderr_restore(saved);
    close(ends[0]);
    assert_in_range(said.size, 2 << 20, 9 << 20);
    assert_contains(said.data, "lines are left out here");
    assert_contains(said.data, " 9999\n$");
    buffer_free(&said);
}

TEST(a_closed_pipe_does_no_harm) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    assert_true(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    int saved = stderr_divert(ends[1]);
    console_say("nobody reads this");
    stderr_flush();
    stderr_restore(saved);

    sigset_t blocked;
    assert_int_equal(pthread_sigmask(SIG_BLOCK, NULL, &blocked), 0);
    assert_false(sigismember(&blocked, SIGPIPE));
}

static void *chatter(void *words) {
    for (int i = 0; i < 200; i++) console_say("%s", (const char *)words);
    return NULL;
}

TEST(lines_of_two_threads_stay_whole) {
    pthread_t other;
    Error err;
    int saved = overhear_begin();
    CHECK(thread_start(&other, chatter, "<left>", &err));
    chatter("<right>");
    thread_join(other);
    const char *said = overhear_end(saved);
    assert_int_equal(occurrences(said, "<left>\n"), 200);
    assert_int_equal(occurrences(said, "<right>\n"), 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_line_goes_above_the_live_line),
        cmocka_unit_test(the_live_line_is_cut_short_of_the_last_column_and_between_characters),
        cmocka_unit_test(a_dumb_terminal_gets_whole_plain_lines),
        cmocka_unit_test(a_file_gets_plain_lines_that_a_peer_cannot_forge),
        cmocka_unit_test(a_paused_terminal_loses_progress_and_keeps_the_log),
        cmocka_unit_test(a_flood_that_nobody_reads_keeps_its_end_and_names_the_gap),
        cmocka_unit_test(a_closed_pipe_does_no_harm),
        cmocka_unit_test(lines_of_two_threads_stay_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

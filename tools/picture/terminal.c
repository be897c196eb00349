#include "tools/picture/terminal.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"

// The other screen, with no cursor and no wrapping of lines; and back.
static const char ENTER[] = "\033[?1049h\033[?25l\033[?7l";
static const char LEAVE[] = "\033[0m\033[?7h\033[?25h\033[?1049l";

enum { MAX_SIDE = 1000, ESCAPE = 033 };

// Signal handlers use these.
static struct termios usual_modes;
static volatile sig_atomic_t wanted, entered, has_keys, cleared;

bool terminal_check(Error *err) {
    const char *kind = getenv("TERM");
    if (!isatty(STDOUT_FILENO))
        return bad_input(err, "standard output is not a terminal; to write a file instead: "
                              "rondo record -o FILE.gif");
    return !kind || !text_equal(kind, "dumb") ||
           bad_input(err, "TERM is dumb, so this terminal cannot show pictures; to write a file "
                          "instead: rondo record -o FILE.gif");
}

// These two may run in a handler. If the terminal has gone, there is nothing to do about it.
static void take_over(void) {
    if (entered) return;
    (void)tcdrain(STDIN_FILENO); // stops a background job, which would read the shell's own modes
    has_keys = tcgetattr(STDIN_FILENO, &usual_modes) == 0;
    entered = cleared = true;
    struct termios modes = usual_modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    if (has_keys) has_keys = tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
    (void)file_write_all(STDOUT_FILENO, ENTER, sizeof ENTER - 1);
}

static void give_back(void) {
    if (!entered) return;
    if (has_keys) (void)tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);
    (void)file_write_all(STDOUT_FILENO, LEAVE, sizeof LEAVE - 1);
    entered = false;
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    action.sa_flags |= SA_NODEFER;
    (void)sigaction(number, &action, NULL);
}

// Lets the signal do what it would have done. Only a stop comes back from that.
static void on_signal(int number) {
    int cause = errno;
    give_back();
    handle(number, SIG_DFL);
    (void)raise(number);
    handle(number, on_signal);
    if (wanted) take_over();
    errno = cause;
}

static bool ends_or_suspends(int number) {
    return number != SIGCHLD && number != SIGCONT && number != SIGURG && number != SIGWINCH &&
           number != SIGTTIN && number != SIGTTOU;
}

// One that is ignored, or has a handler already, is left alone.
static void catch_signals(void) {
    static char spare_stack[1 << 16]; // for a plug-in that overflows the usual one
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        (void)sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction old;
        if (ends_or_suspends(number) && sigaction(number, NULL, &old) == 0 &&
            old.sa_handler == SIG_DFL)
            handle(number, on_signal);
    }
}

void terminal_enter(void) {
    CHECK(atexit(terminal_leave) == 0);
    catch_signals();
    wanted = true;
    take_over();
}

void terminal_leave(void) {
    wanted = false;
    give_back();
}

TerminalSize terminal_size(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
        return (TerminalSize){80, 24};
    return (TerminalSize){MIN(size.ws_col, MAX_SIDE), MIN(size.ws_row, MAX_SIDE)};
}

bool terminal_was_cleared(void) {
    if (!cleared) return false;
    cleared = false;
    return true;
}

static int read_byte(double seconds) {
    static bool input_ended;
    struct pollfd input = {.fd = has_keys && !input_ended ? STDIN_FILENO : -1, .events = POLLIN};
    if (poll(&input, 1, (int)ceil(1000 * fmax(seconds, 0))) <= 0) return KEY_NONE;
    unsigned char byte;
    ssize_t got = read(STDIN_FILENO, &byte, 1);
    input_ended = got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN);
    return got == 1 ? byte : KEY_NONE;
}

int terminal_key(double seconds) {
    const double patience = 0.05; // for the rest of a key's sequence
    int key = read_byte(seconds);
    if (key != ESCAPE) return key;
    if (read_byte(patience) == KEY_NONE) return ESCAPE;
    do key = read_byte(patience);
    while (key != KEY_NONE && key < '@');
    return key == 'A' || key == 'C' ? '+' : key == 'B' || key == 'D' ? '-' : KEY_NONE;
}

bool terminal_write(const Buffer *text, Error *err) {
    return file_write_all(STDOUT_FILENO, text->data, text->size) ||
           failure(err, "cannot write to the terminal: %s", strerror(errno));
}

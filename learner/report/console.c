#include "learner/report/console.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/stderr.h"
#include "common/base/text.h"

#define ERASE_TO_END "\033[K"

enum { LINE_SIZE = 2 * PATH_MAX, LIVE_SIZE = 256, USUAL_COLUMNS = 80 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char live[LIVE_SIZE]; // what the terminal's last line shows, or ""
static bool marks_lines;

// A line that wrapped could not be replaced, and some terminals wrap on the last column.
static void cut_to_terminal(char *text) {
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    size_t end = strnlen(text, (known ? size.ws_col : USUAL_COLUMNS) - 1);
    while (end > 0 && (text[end] & 0xc0) == 0x80) end--; // not within a UTF-8 character
    text[end] = '\0';
}

bool console_is_live(void) {
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && text_equal(kind, "dumb"));
}

void console_mark_lines(void) { marks_lines = true; }

PRINTF_LIKE(2, 0) static void say(const char *mark, const char *format, va_list args) {
    char line[LINE_SIZE];
    text_vformat(line, sizeof line, format, args);
    text_make_printable(line);

    CHECK(pthread_mutex_lock(&lock) == 0);
    const char *erase = live[0] ? "\r" ERASE_TO_END : "";
    cut_to_terminal(live); // the window may have shrunk
    stderr_print("%s%s%s\n%s", erase, marks_lines ? mark : "", line, live);
    CHECK(pthread_mutex_unlock(&lock) == 0);
}

void console_say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    say("[rondo] ", format, args);
    va_end(args);
}

void console_warn(const char *format, ...) {
    va_list args;
    va_start(args, format);
    say("[rondo warning] ", format, args);
    va_end(args);
}

void console_progress(const char *text) {
    if (stderr_is_stalled()) return;
    if (!console_is_live()) {
        console_say("%s", text);
        return;
    }
    CHECK(pthread_mutex_lock(&lock) == 0);
    text_copy(live, sizeof live, text);
    text_make_printable(live);
    cut_to_terminal(live);
    stderr_print("\r%s" ERASE_TO_END, live);
    CHECK(pthread_mutex_unlock(&lock) == 0);
}

void console_finish(void) {
    CHECK(pthread_mutex_lock(&lock) == 0);
    if (live[0]) stderr_print("\n");
    live[0] = '\0';
    CHECK(pthread_mutex_unlock(&lock) == 0);
}

// `rondo watch` in a pseudo-terminal, whose screen the tests keep as a real one would.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tests/system/played.h"
#include "tools/picture/palette.h"

enum { MAX_COLUMNS = 160, MAX_ROWS = 50, INDEXED = 1 << 24 };

typedef struct {
    int master, slave;
    struct termios modes; // before the program began
    Process process;
    Buffer unread;

    int columns, rows, x, y;
    Color pen, paper, pixels[2 * MAX_ROWS][MAX_COLUMNS];
    char status[MAX_COLUMNS + 1]; // the last row
    bool other_screen, cursor_hidden, no_wrap;
    int departures; // from the other screen
} Window;

static Window window;

static void obey_sequence(const char *text, char command) {
    long n[5] = {0};
    char *next = (char *)text + (text[0] == '?');
    for (int i = 0; i < COUNT_OF(n) && next[-1] != command; i++, next++)
        n[i] = strtol(next, &next, 10);
    Color color = (Color)(n[1] == 2 ? n[2] << 16 | n[3] << 8 | n[4] : INDEXED | n[2]);
    if (command == 'H') window.y = (int)n[0] - 1, window.x = (int)n[1] - 1;
    if (command == 'K') memset(window.status, 0, sizeof window.status);
    if (command == 'm' && n[0]) *(n[0] == 38 ? &window.pen : &window.paper) = color;
    if (text[0] != '?') return;
    if (n[0] == 1049) window.other_screen = command == 'h', window.departures += command == 'l';
    if (n[0] == 25) window.cursor_hidden = command == 'l';
    if (n[0] == 7) window.no_wrap = command == 'l';
}

static void put_cell(char letter, bool half_block) {
    int x = window.x++, y = window.y;
    if (!window.other_screen || x >= window.columns || y >= window.rows) return;
    if (y == window.rows - 1) window.status[x] = letter;
    window.pixels[2 * (size_t)y][x] = half_block ? window.pen : window.paper;
    window.pixels[2 * y + 1][x] = window.paper;
}

// Returns the bytes used: 0 if the rest of them has yet to come.
static size_t interpret(const char *text) {
    if (text[0] == '\033') {
        size_t end = text[1] ? 2 + strspn(text + 2, "?0123456789;") : 1;
        if (text[end]) obey_sequence(text + 2, text[end]);
        return text[end] ? end + 1 : 0;
    }
    size_t bytes = text[0] & 0x80 ? strlen("▀") : 1;
    if (strnlen(text, bytes) < bytes) return 0;
    put_cell(text[0], text_starts_with(text, "▀"));
    return bytes;
}

// Is true, to stand first in a condition.
static bool refresh(void) {
    char block[1 << 16];
    for (ssize_t got; (got = read(window.master, block, sizeof block)) > 0;)
        buffer_add(&window.unread, block, (size_t)got);
    if (!window.unread.size) return true;
    const char *text = window.unread.data;
    for (size_t used; (used = interpret(text));) text += used;
    window.unread.size = strlen(text);
    memmove(window.unread.data, text, window.unread.size + 1);
    return true;
}

static void resize(int columns, int rows) {
    window.columns = columns;
    window.rows = rows;
    struct winsize size = {.ws_row = (unsigned short)rows, .ws_col = (unsigned short)columns};
    assert_int_equal(ioctl(window.master, TIOCSWINSZ, &size), 0);
}

static void start(const char *variables, const char *arguments) {
    memset(&window, 0, sizeof window);
    window.master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    assert_true(window.master >= 0 && grantpt(window.master) == 0 && unlockpt(window.master) == 0);
    const char *name = ptsname(window.master);
    window.slave = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_int_equal(tcgetattr(window.slave, &window.modes), 0);
    resize(120, 30);
    window.process = process_start("--default-signal TERM=xterm %s rondo watch %s <%s >%s",
                                   variables, arguments, name, name);
}

static void press(const char *keys) {
    assert_true(file_write_all(window.master, keys, strlen(keys)));
}

#define AWAIT_STATUS(part) EVENTUALLY(refresh() && strstr(window.status, part))

static bool is_as_it_was(void) {
    struct termios modes;
    assert_int_equal(tcgetattr(window.slave, &modes), 0);
    return modes.c_lflag == window.modes.c_lflag && !window.other_screen && !window.cursor_hidden &&
           !window.no_wrap;
}

static void expect_end(int status) {
    EVENTUALLY(refresh() && process_ended(&window.process));
    process_expect(&window.process, status);
    EVENTUALLY(refresh() && is_as_it_was());
    close(window.master);
    close(window.slave);
    buffer_free(&window.unread);
}

static bool shows(const RondoImage *image) {
    for (size_t i = 0; i < picture_bytes(image) / 3; i++)
        if (window.pixels[i / image->width][i % image->width] !=
            color_of_pixel(image->pixels + 3 * i))
            return false;
    return true;
}

static void await_picture(const char *options) {
    run_expecting(0, "rondo record done -o a.png --no-caption --size %dx%d %s", window.columns,
                  2 * (window.rows - 1), options);
    RondoImage image = read_png("a.png");
    EVENTUALLY(refresh() && shows(&image));
    free(image.pixels);
}

// The number that follows those words in a whole status line, or -1.
static double status_number(const char *words) {
    const char *at =
        refresh() && strstr(window.status, "q quit") ? strstr(window.status, words) : NULL;
    if (!at) return -1;
    char *end;
    double number = strtod(at + strlen(words), &end);
    return number * (*end == 'k' ? 1e3 : *end == 'M' ? 1e6 : 1);
}

static int train(void **state) {
    (void)state;
    run_expecting(0, TRAIN_QUICKLY "env.name=acrobot --run-dir done");
    return 0;
}

TEST(the_screen_shows_the_picture_at_any_size) {
    start("COLORTERM=truecolor", "done --speed 1");
    press(" ");
    EVENTUALLY(status_number("paused  episode 1 step") >= 0);
    int steps = (int)status_number("step") + 3;
    press("...");
    EVENTUALLY(status_number("step") == steps);
    char options[32];
    text_format(options, sizeof options, "--steps %d", steps);
    await_picture(options);
    resize(1, 1);
    resize(41, 47);
    await_picture(options);
    AWAIT_STATUS("paused");
    press("q");
    expect_end(0);
}

TEST(keys_change_the_speed_and_the_episode) {
    start("COLORTERM=", "done");
    press("++\033[A");
    AWAIT_STATUS("x8  episode");
    assert_int_equal(window.pixels[0][0], INDEXED | 234); // a dark grey
    press("---\033[B");
    AWAIT_STATUS("x1/2  episode");
    press(" ");
    EVENTUALLY(status_number("paused  x1/2  episode") > 0);
    double episode = status_number("episode");
    press("n");
    EVENTUALLY(status_number("episode") == episode + 1 && status_number("step") == 0);
    press(" ");
    EVENTUALLY(status_number("step") > 0);
    press("\033");
    expect_end(0);

    start("", "done --episodes 1 --speed 100000");
    expect_end(0);
}

TEST(the_terminal_is_restored_whatever_the_signal) {
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGPIPE};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        start("", "done");
        AWAIT_STATUS("episode");
        assert_false(is_as_it_was());
        process_signal(&window.process, signals[i]);
        expect_end(128 + signals[i]);
    }
    start("", "done");
    AWAIT_STATUS("episode");
    process_signal(&window.process, SIGTSTP);
    EVENTUALLY(refresh() && window.departures == 1);
    EVENTUALLY(kill(window.process.pid, SIGCONT) == 0 && refresh() && window.other_screen);
    press("q");
    expect_end(0);
}

TEST(a_hung_plugin_times_out_and_the_terminal_is_restored) {
#define FAULTY "env.name='" BUILD_DIR "/plugins/faulty.so'"
    run_expecting(0, TRAIN_QUICKLY FAULTY " --run-dir plugged");
    start("", "plugged " FAULTY " env.fault=hangs --timeout 1");
    expect_end(1);
    assert_contains(process_output(&window.process), "hung for 1 s");
}

TEST(it_waits_for_a_run_and_follows_its_training) {
    start("", "");
    AWAIT_STATUS("waiting for a policy in runs");
    Process training = process_start(TRAIN_QUICKLY "env.name=cartpole run.steps=1000000000");
    EVENTUALLY(status_number("training") >= 0);
    double first = status_number("training");
    EVENTUALLY(status_number("training") > first);
    process_signal(&training, SIGINT);
    AWAIT_STATUS("trained");
    process_wait(&training);
    press("q");
    expect_end(0);
}

TEST(a_refusal_names_its_cause) {
    assert_contains(run_expecting(2, "rondo watch done"), "standard output is not a terminal");
    const char *cases[][3] = {{"TERM=dumb", "done", "cannot show pictures"},
                              {"", "nowhere", "cannot find nowhere"},
                              {"", "done env.nothing=1", "env.nothing"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        start(cases[i][0], cases[i][1]);
        expect_end(2);
        assert_contains(process_output(&window.process), cases[i][2]);
    }

    run_expecting(0, "cp -r done spoilt");
    start("", "spoilt --latest");
    AWAIT_STATUS("episode");
    Error err;
    assert_ok(file_write(run_file("spoilt", "policy.safetensors").text, "no", 2, &err), err);
    press("n");
    expect_end(2);
    assert_contains(process_output(&window.process), "spoilt/policy.safetensors");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_screen_shows_the_picture_at_any_size),
        cmocka_unit_test(keys_change_the_speed_and_the_episode),
        cmocka_unit_test(the_terminal_is_restored_whatever_the_signal),
        cmocka_unit_test(a_hung_plugin_times_out_and_the_terminal_is_restored),
        cmocka_unit_test(it_waits_for_a_run_and_follows_its_training),
        cmocka_unit_test(a_refusal_names_its_cause),
    };
    return cmocka_run_group_tests(tests, train, NULL);
}

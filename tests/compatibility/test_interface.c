// All that a script could name in any release is still there. With --list, this prints today's
// interface instead, a line for each thing. test_stored.c has the keys of a run's own files.
#include <stdio.h>
#include <stdlib.h>

#include "actor/env/pixels.h"
#include "actor/env/registry.h"
#include "actor/env/task.h"
#include "learner/settings/run_settings.h"
#include "tests/compatibility/releases.h"
#include "tests/support/http.h"

static Buffer today;

static int word_length(const char *text) { return (int)strcspn(text, " ,\n"); }

static const char *next_line(const char *text) {
    text = strchrnul(text, '\n');
    return text + (*text == '\n');
}

// A row of the help is "  -o, --output FILE  what it does".
static void list_flags(const char *command) {
    const char *help = run_expecting(0, "%s --help", command);
    buffer_print(&today, "command %s\n", command);
    for (const char *line = help; *line; line = next_line(line)) {
        if (!text_starts_with(line, "  -")) continue;
        const char *flag = line + 2;
        if (flag[2] == ',') {
            buffer_print(&today, "flag %s %.2s\n", command, flag);
            flag += strlen("-o, ");
        }
        const char *after = flag + word_length(flag);
        buffer_print(&today, "flag %s %.*s%s\n", command, word_length(flag), flag,
                     after[1] == ' ' ? "" : " VALUE");
    }
}

static void list_commands(void) {
    char *help = strdup(run_expecting(0, "rondo --help"));
    const char *line = strstr(help, "\nCommands:\n");
    assert_non_null(line);
    for (line = next_line(line + 1); *line == ' '; line = next_line(line)) {
        char command[64];
        text_format(command, sizeof command, "rondo %.*s", word_length(line + 2), line + 2);
        list_flags(command);
    }
    free(help);
    list_flags("learner");
    list_flags("actor");
    for (line = run_expecting(0, "rondo presets"); *line; line = next_line(line))
        if (word_length(line) > 0) buffer_print(&today, "preset %.*s\n", word_length(line), line);
}

static void list_table(const char *owner, const char *section, const Setting *table) {
    for (const Setting *setting = table; setting->name; setting++) {
        buffer_print(&today, "setting %s %s.%s\n", owner, section, setting->name);
        const char *choice = setting->type == SETTING_CHOICE ? setting->choices : "";
        for (int length; *choice; choice += length + (choice[length] == '|')) {
            length = (int)strcspn(choice, "|");
            buffer_print(&today, "setting %s %s.%s=%.*s\n", owner, section, setting->name, length,
                         choice);
        }
    }
}

static void list_bindings(const char *owner, const Bindings *bindings) {
    for (int i = 0; i < bindings->count; i++)
        list_table(owner, bindings->items[i].section, bindings->items[i].table);
}

static void list_settings(void) {
    Bindings general = {0};
    bindings_add_general(&general, NULL);
    list_bindings("any", &general);
    list_table("any", "env", pixel_settings);
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        Bindings own = {0};
        bindings_add_algorithm(&own, *algorithm, NULL);
        list_bindings((*algorithm)->name, &own);
    }
    for (const RondoEnv *const *env = builtin_envs; *env; env++) {
        Setting *table = task_settings(*env);
        buffer_print(&today, "environment %s\n", (*env)->name);
        list_table((*env)->name, "env", table);
        free(table);
    }
}

static void list_routes(void) {
    static const char *const routes[] = {"/", "/data.json", "/healthz", "/metrics"};
    Process train = process_start("rondo train cartpole-ppo run.device=cpu run.steps=1e12 "
                                  "algo.epochs=1 net.hidden=4 --page 0");
    process_await_said(&train, "watch it at ", 1);
    int port = http_port_in(process_output(&train));
    EVENTUALLY(strstr(http_get(port, "/metrics"), "# TYPE "));
    for (int i = 0; i < COUNT_OF(routes); i++) {
        http_get(port, routes[i]);
        buffer_print(&today, "route %s\n", routes[i]);
    }
    for (const char *line = http_get(port, "/metrics"); *line; line = next_line(line)) {
        if (!text_starts_with(line, "# TYPE ")) continue;
        const char *family = line + strlen("# TYPE ");
        buffer_print(&today, "metric %.*s", (int)(next_line(family) - family), family);
    }
    process_kill(&train);
}

static void list_keys(const char *owner, json_t *json) {
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value) {
        char path[256];
        text_format(path, sizeof path, "%s .%s", owner, key);
        buffer_print(&today, "key %s\n", path);
        list_keys(path, json_is_array(value) ? json_array_get(value, 0) : value);
    }
}

static void list_answer(const char *command, const char *arguments) {
    const char *said = run_expecting(0, "%s %s --json", command, arguments);
    json_t *json = json_loads(said, 0, NULL);
    if (!json) fail_msg("not JSON: %s", said);
    list_keys(command, json);
    json_decref(json);
}

static void list_answers(void) {
    Buffer candles = {0};
    Error err;
    buffer_print(&candles, "time,open,high,low,close,volume\n");
    for (int i = 0; i < 2000; i++)
        buffer_print(&candles, "%d,100,110,90,%d,%d\n", 1700000000 + 3600 * i, 95 + i % 7,
                     1 + i % 5);
    assert_ok(file_write(scratch_path("candles.csv").text, candles.data, candles.size, &err), err);
    buffer_free(&candles);
    run_expecting(0, "rondo train trading env.data=candles.csv env.episode=20 run.device=cpu "
                     "run.steps=1 run.envs=1 eval.episodes=0 --run-dir market");
    list_answer("rondo data", "candles.csv");
    list_answer("rondo predict", "market env.data=candles.csv env.position=cash");
}

static void list_all(void) {
    buffer_print(&today, "\n"); // so that every line lies between two line ends
    list_commands();
    list_settings();
    list_routes();
    list_answers();
}

static void check_all_remain(const char *path) {
    Buffer released = {0};
    Error err;
    assert_ok(file_read(&released, path, 1 << 20, &err), err);
    assert_true(released.size > 0);
    int gone = 0;
    for (const char *line = released.data; *line; line = next_line(line)) {
        char wanted[512];
        text_format(wanted, sizeof wanted, "\n%.*s", (int)(next_line(line) - line), line);
        if (strstr(today.data, wanted)) continue;
        print_error("gone: %s", wanted + 1);
        gone++;
    }
    buffer_free(&released);
    if (gone) fail_msg("%d lines of %s no longer hold", gone, path);
}

TEST(nothing_that_was_released_is_gone) { for_each_released("interface.txt", check_all_remain); }

int main(int argc, char **argv) {
    list_all();
    if (argc > 1 && text_equal(argv[1], "--list"))
        return fputs(today.data + 1, stdout) == EOF || fflush(stdout) != 0;
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_that_was_released_is_gone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

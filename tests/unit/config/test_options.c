#include "common/config/options.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/version.h"
#include "tests/support/testing.h"

static void more_help(Buffer *out) { buffer_print(out, "More.\n"); }

static const Option options[] = {{"run-dir", "DIR", "where to write"},
                                 {"actors", "N", "how many"},
                                 {"json", NULL, "as JSON"},
                                 {0}};
static const Command command = {"rondo train", "[PRESET]", "Trains.", options, more_help};
static Arguments arguments;
static Error err;

static bool parse(char **argv) {
    int argc = 0;
    while (argv[argc]) argc++;
    return options_parse(&arguments, &command, argc, argv, &err);
}

#define PARSE(...) parse((char *[]){"train", __VA_ARGS__, NULL})

TEST(options_and_words_mix_in_any_order) {
    assert_ok(PARSE("snake", "--run-dir", "a", "--json", "-1", "--run-dir=b=c", "--", "--help"),
              err);
    assert_int_equal(arguments.count, 6);
    assert_false(arguments.answered);
    assert_string_equal(options_get(&arguments, "run-dir"), "b=c");
    assert_string_equal(options_get(&arguments, "json"), "");
    assert_null(options_get(&arguments, "actors"));
    assert_true(!arguments.items[0].name && !arguments.items[3].name && !arguments.items[5].name);
    assert_string_equal(arguments.items[5].value, "--help");
}

TEST(bad_usage_says_what_to_change) {
    char *cases[][3] = {
        {"--rundir=a", NULL, "unknown option --rundir; did you mean --run-dir?"},
        {"-json", NULL, "unknown option -json; did you mean --json?"},
        {"--run", NULL, "unknown option --run; did you mean --run-dir?"},
        {"-help", NULL, "unknown option -help; did you mean --help?"},
        {"--resume", NULL, "unknown option --resume; --help lists them"},
        {"--algo.lr=1", NULL, "unknown option --algo.lr; a setting is written algo.lr=VALUE"},
        {"--json=1", NULL, "--json takes no value"},
        {"--actors", NULL, "--actors needs a value: --actors N"},
        {"--run-dir", "--json", "--run-dir needs a value: --run-dir DIR"},
        {"--run-dir", "", "--run-dir needs a value: --run-dir DIR"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_false(PARSE(cases[i][0], cases[i][1]));
        assert_string_equal(err.text, cases[i][2]);
        assert_int_equal(err.status, EXIT_BAD_INPUT);
    }
    char *many[OPTIONS_MAX_WORDS + 3] = {0};
    for (int i = 0; i < OPTIONS_MAX_WORDS + 2; i++) many[i] = "x";
    assert_false(parse(many));
    assert_string_equal(err.text, "there are more than 256 arguments");
}

TEST(integer_options_have_a_range) {
    int actors = 3;
    assert_true(PARSE("snake") && options_get_int(&actors, &arguments, "actors", 1, 100, &err));
    assert_int_equal(actors, 3);
    assert_true(PARSE("--actors=1e2") &&
                options_get_int(&actors, &arguments, "actors", 1, 100, &err));
    assert_int_equal(actors, 100);
    assert_ok(PARSE("--actors", "-1"), err);
    assert_false(options_get_int(&actors, &arguments, "actors", 1, 100, &err));
    assert_string_equal(err.text, "--actors must be an integer from 1 to 100, not \"-1\"");
}

static void expect_answer(char *option, const char *answer) {
    Path path = scratch_path("stdout");
    int file = open(path.text, O_WRONLY | O_CREAT | O_TRUNC, 0600), terminal = dup(STDOUT_FILENO);
    CHECK(fflush(stdout) == 0 && dup2(file, STDOUT_FILENO) >= 0);
    bool ok = PARSE("snake", option);
    CHECK(dup2(terminal, STDOUT_FILENO) >= 0 && close(terminal) == 0 && close(file) == 0);
    assert_true(ok && arguments.answered);
    Buffer printed = {0};
    assert_ok(file_read(&printed, path.text, 4096, &err), err);
    assert_string_equal(printed.data, answer);
    buffer_free(&printed);
}

TEST(help_and_version_are_printed) {
    const char *help = "Usage: rondo train [PRESET] [OPTION ...]\n\nTrains.\n\nOptions:\n"
                       "  --run-dir DIR  where to write\n"
                       "  --actors N     how many\n"
                       "  --json         as JSON\n"
                       "  -h, --help     print this help\n"
                       "  --version      print the version\n\nMore.\n";
    expect_answer("--help", help);
    expect_answer("-h", help);
    expect_answer("--version", "rondo train " RONDO_VERSION "\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_words_mix_in_any_order),
        cmocka_unit_test(bad_usage_says_what_to_change),
        cmocka_unit_test(integer_options_have_a_range),
        cmocka_unit_test(help_and_version_are_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "common/config/settings.h"

#include "tests/support/testing.h"

typedef struct {
    int64_t seed, shards, threads;
    bool wrap;
    char data[CONFIG_VALUE_SIZE];
} RunSection;

typedef struct {
    double lr, floor;
    int schedule;
    IntList hidden;
    Span decay;
} Algo;

static const Setting run_table[] = {
    SETTING(INT, RunSection, seed, "1", "decides every draw"),
    SETTING(INT, RunSection, shards, "4", "vectors of environments", .min = 1, .max = 4096),
    SETTING(INT, RunSection, threads, "auto", "of the learner", .min = 1, .max = 64,
            .automatic = true),
    SETTING(BOOL, RunSection, wrap, "false", "walls wrap"),
    SETTING(TEXT, RunSection, data, "", "a|b"),
    {0},
};

static const Setting algo_table[] = {
    SETTING(REAL, Algo, lr, "1e-3", "learning rate", .max = 1),
    SETTING(REAL, Algo, floor, "-1", "lowest reward", .min = -INFINITY, .max = 0),
    SETTING(CHOICE, Algo, schedule, "constant", "shape", .choices = "constant|linear|cosine"),
    SETTING(LIST, Algo, hidden, "64, 64", "layer widths", .min = 1, .max = 4096),
    SETTING(SPAN, Algo, decay, "30%", "length of the schedule", .min = 10, .max = 1e6),
    {0},
};

static const Setting empty_table[] = {{0}};
static RunSection run;
static Algo algo;
static Error err;
static const Binding bindings[] = {
    {"run", run_table, &run}, {"run", empty_table, NULL}, {"algo", algo_table, &algo}};
enum { COUNT = COUNT_OF(bindings) };

static bool read_text(const char *text) {
    Config config = {0};
    bool ok = config_parse(&config, text, strlen(text), "a.ini", &err) &&
              settings_check_keys(bindings, COUNT, &config, "env", &err) &&
              settings_read(bindings, COUNT, &config, &err);
    config_free(&config);
    return ok;
}

static Buffer written(void) {
    Config config = {0};
    Buffer text = {0};
    settings_write(&config, bindings, COUNT);
    config_print(&text, &config);
    config_free(&config);
    return text;
}

TEST(silence_gives_the_initial_values) {
    assert_ok(read_text("env.anything = 1"), err);
    assert_true(run.seed == 1 && run.shards == 4 && run.threads == 0 && !run.wrap && !run.data[0]);
    assert_true(algo.lr == 1e-3 && algo.schedule == 0 && algo.decay.percent == 30);
    assert_true(algo.hidden.count == 2 && algo.hidden.items[1] == 64);
}

TEST(any_spelling_is_written_in_one_that_reads_back) {
    const char *canonical = "[run]\nseed = 9223372036854775807\nshards = 4096\nthreads = auto\n"
                            "wrap = true\ndata = \"a #1.csv\"\n\n[algo]\nlr = 0.0003\nfloor = -1\n"
                            "schedule = cosine\nhidden = 1000, 2, 3\ndecay = 12.5%\n";
    const char *texts[] = {"[algo]\nlr = 3E-4\nschedule = COSINE\nhidden = [1e3,2 3]\n"
                           "decay = 12.50 %\n[run]\nseed = 9_223_372_036_854_775_807\n"
                           "shards = 4.096e3\nthreads = Auto\nwrap = Yes\ndata = 'a #1.csv'",
                           canonical};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        assert_ok(read_text(texts[i]), err);
        assert_true(run.seed == INT64_MAX && algo.lr == 3e-4 && algo.schedule == 2);
        Buffer text = written();
        assert_string_equal(text.data, canonical);
        buffer_free(&text);
    }
    assert_ok(read_text("algo.hidden = None"), err);
    assert_int_equal(algo.hidden.count, 0);
}

TEST(a_refusal_names_the_origin_key_range_and_value) {
    const char *cases[][2] = {
        {"\nrun.shards = 0", "a.ini:2: run.shards must be an integer from 1 to 4096, not \"0\""},
        {"run.shards = 4097", "from 1 to 4096, not \"4097\""},
        {"run.shards = 1.5", "must be an integer"},
        {"run.shards = auto", "from 1 to 4096, not \"auto\""},
        {"run.shards = 1,000", "(write numbers as 1_000_000 or 0.5)"},
        {"run.threads = 0", "from 1 to 64, or auto, not"},
        {"run.seed = 9223372036854775808", "from 0 to 2^63-1, not"},
        {"run.wrap = maybe", "must be true or false, not \"maybe\""},
        {"run.wrap =", "must be true or false, not \"\""},
        {"algo.lr = nan", "must be a number from 0 to 1, not \"nan\""},
        {"algo.lr = -1e-9", "from 0 to 1"},
        {"algo.floor = 0.1", "must be a number up to 0, not"},
        {"algo.schedule = cos", "must be constant, linear or cosine, not \"cos\""},
        {"algo.hidden = 64, 0", "a list of up to 16 integers from 1 to 4096, or none"},
        {"algo.hidden = 1,024", "not \"1,024\""},
        {"algo.hidden = [", "not \"[\""},
        {"algo.hidden = 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1", "up to 16"},
        {"algo.decay = 101%", "steps from 10 to 1000000, or 0% to 100% of the run"},
        {"algo.decay = 9", "steps from 10"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_false(read_text(cases[i][0]));
        assert_contains(err.text, cases[i][1]);
        assert_int_equal(err.status, EXIT_BAD_INPUT);
    }
}

TEST(text_too_long_for_its_field_is_refused) {
    Config config = {0};
    char text[CONFIG_VALUE_SIZE + 1] = "";
    memset(text, 'x', CONFIG_VALUE_SIZE);
    config_set(&config, "run.data", text, "");
    assert_false(settings_read(bindings, COUNT, &config, &err));
    assert_contains(err.text, "command line: run.data must be text of up to 4095 bytes");
    config_free(&config);
}

TEST(an_unknown_key_suggests_the_nearest) {
    const char *cases[][2] = {
        {"run.sede = 1", "a.ini:1: unknown setting run.sede; did you mean run.seed?"},
        {"lr = 1", "did you mean algo.lr?"},
        {"run.lr = 1", "did you mean algo.lr?"},
        {"[run]\nalgo.hidden = 1", "did you mean algo.hidden?"},
        {"[algorithm]\nshedule = 1", "did you mean algo.schedule?"},
        {"envs.shards = 1", "did you mean run.shards?"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_false(read_text(cases[i][0]));
        assert_contains(err.text, cases[i][1]);
    }
    assert_ptr_equal(settings_find(bindings, COUNT, "algo.floor"), &algo_table[1]);
    assert_null(settings_find(bindings, COUNT, "floor"));
}

TEST(shares_of_the_run_become_steps_and_stay_so) {
    const int64_t cases[][2] = {{1, 10}, {INT64_MAX, 1000000}, {1000, 300}};
    assert_ok(read_text(""), err);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        settings_fix_spans(bindings, COUNT, cases[i][0]);
        assert_int_equal(algo.decay.steps, cases[i][1]);
    }
    Buffer text = written();
    assert_ok(read_text(text.data), err);
    settings_fix_spans(bindings, COUNT, 5000);
    assert_int_equal(algo.decay.steps, 300);
    buffer_free(&text);
}

TEST(help_and_reference_need_no_target) {
    Binding bare = {"run", run_table, NULL};
    Buffer out = {0};
    settings_print_help(&out, &bare, 1);
    settings_print_markdown(&out, &bare, 1);
    assert_contains(out.data, "  run.shards = 4  (an integer from 1 to 4096)\n      vectors of");
    assert_contains(out.data, "| `run.data` | `\"\"` | text of up to 4095 bytes | a\\|b |\n");
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silence_gives_the_initial_values),
        cmocka_unit_test(any_spelling_is_written_in_one_that_reads_back),
        cmocka_unit_test(a_refusal_names_the_origin_key_range_and_value),
        cmocka_unit_test(text_too_long_for_its_field_is_refused),
        cmocka_unit_test(an_unknown_key_suggests_the_nearest),
        cmocka_unit_test(shares_of_the_run_become_steps_and_stay_so),
        cmocka_unit_test(help_and_reference_need_no_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

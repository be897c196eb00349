// Finding and opening environments, including a plug-in that gets things wrong.
#include "common/base/text.h"
#include "tests/unit/env/rig.h"

static const RondoOption probe_options[] = {
    {"size", RONDO_OPTION_INT, "3", "a whole number", .min = 1, .max = 1e6},
    {"fee", RONDO_OPTION_REAL, "0.25", "a share", .min = 0, .max = 1},
    {"loud", RONDO_OPTION_BOOL, "false", .help = "a flag"},
    {"mode", RONDO_OPTION_CHOICE, "easy", "a choice", .choices = "easy|fair|hard"},
    {"map", RONDO_OPTION_TEXT, "", .help = NULL},
    {0},
};

// The probe opens with this spec, or fails with this reason.
static RondoSpec probe_spec;
static const char *probe_refusal;
static int probes_open;

static int open_probe(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    assert_int_equal(spec->size, sizeof(RondoSpec));
    assert_int_equal(setup->size, sizeof(RondoSetup));
    if (probe_refusal) {
        memset(why->text, 'x', sizeof why->text); // with no NUL
        memcpy(why->text, probe_refusal, strlen(probe_refusal));
        return RONDO_FAILED;
    }
    *spec = probe_spec;
    *task = &probes_open;
    probes_open++;
    return RONDO_OK;
}

static void close_probe(void *task) { --*(int *)task; }

static RondoEnv fresh_probe(void) {
    probe_refusal = NULL;
    probe_spec = (RondoSpec){
        .size = sizeof(RondoSpec),
        .agents = 2,
        .field_count = 2,
        .fields = {{"screen", RONDO_U8, 3, {84, 84, 1}, 4, 0, 255},
                   {"speed", RONDO_F32, 1, {2}, 1, -INFINITY, INFINITY}},
        .actions = {RONDO_DISCRETE, 2, .choices = {3, 5}, .low = {-1, -1}, .high = {1, 1}},
        .figure_count = 2,
        .figures = {"score", "laps"},
    };
    RondoEnv env = *builtin_envs[0];
    env.name = "probe";
    env.options = probe_options;
    env.open = open_probe;
    env.close = close_probe;
    env.draw = NULL;
    return env;
}

static void expect_refusal(const RondoEnv *env, const char *settings, const char *message) {
    Error err;
    assert_null(open_with(env, settings, &err));
    assert_contains(err.text, message);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_int_equal(probes_open, 0);
}

TEST(environments_are_found_by_either_name) {
    Error err;
    for (int i = 0; builtin_envs[i]; i++)
        assert_ptr_equal(env_find(builtin_envs[i]->name, &err), builtin_envs[i]);
    assert_string_equal(env_find("CartPole-v1", &err)->name, "cartpole");
    assert_string_equal(env_find("acrobot-v1", &err)->name, "acrobot");
    assert_string_equal(env_find("Pendulum", &err)->name, "pendulum");

    assert_null(env_find("CartPole-v0", &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, "\"CartPole-v0\"; choose from snake, cartpole, acrobot, pendulum");
}

TEST(settings_arrive_parsed_and_in_order) {
    const RondoEnv env = fresh_probe();
    const struct {
        const char *key, *text;
        double number;
    } want[] = {{"env.size", "2000", 2000},
                {"env.fee", "0.25", 0.25},
                {"env.loud", "true", 1},
                {"env.mode", "hard", 2},
                {"env.map", "a b.png", 0}};
    Error err;
    Task *task = open_with(
        &env, "map = a b.png\nmode = hard\nloud = true\nsize = 2e3\nname = Probe\n[run]\nother = 1",
        &err);
    assert_ok(task, err);
    assert_int_equal(task->resolved.count, 1 + COUNT_OF(want));
    assert_string_equal(task->resolved.entries[0].key, "env.name");
    assert_string_equal(task->resolved.entries[0].value, "probe");
    assert_int_equal(task->setup.value_count, COUNT_OF(want));
    for (int i = 0; i < COUNT_OF(want); i++) {
        assert_string_equal(task->resolved.entries[1 + i].key, want[i].key);
        assert_string_equal(task->resolved.entries[1 + i].value, want[i].text);
        assert_string_equal(task->setup.values[i].name, probe_options[i].name);
        assert_string_equal(task->setup.values[i].text, want[i].text);
        assert_close(task->setup.values[i].number, want[i].number, 0);
    }
    task_close(task);
    assert_int_equal(probes_open, 0);
}

TEST(an_environment_may_resolve_its_own_settings) {
    const RondoEnv env = fresh_probe();
    RondoValue fitted = {.name = "size", .text = "1e3"};
    probe_spec.resolved = &fitted;
    probe_spec.resolved_count = 1;
    Error err;
    Task *task = open_with(&env, "size = 20", &err);
    assert_ok(task, err);
    assert_string_equal(config_get(&task->resolved, "env.size"), "1000");
    assert_string_equal(task->setup.values[0].text, "20");
    task_close(task);

    fitted.text = "large";
    expect_refusal(&env, "", "env.size");
    fitted.name = "colour";
    expect_refusal(&env, "", "unknown setting env.colour");
    fitted.text = NULL;
    expect_refusal(&env, "", "no name or no text");
}

TEST(files_reach_the_environment) {
    const RondoEnv env = fresh_probe();
    const RondoFile file = {"map", "maze.txt", "#.#", 3};
    Error err;
    Task *task = task_open(&env, &(Config){0}, &file, 1, &err);
    assert_ok(task, err);
    assert_int_equal(task->setup.file_count, 1);
    assert_ptr_equal(task->setup.files, &file);
    task_close(task);
}

TEST(bad_settings_are_refused_by_name) {
    Error err;
    const RondoEnv *snake = env_find("snake", &err);
    expect_refusal(snake, "widht = 8", "env.widht");
    expect_refusal(snake, "widht = 8", "env.width");
    expect_refusal(snake, "nmae = snake", "env.name");
    expect_refusal(snake, "width = 3", "env.width");
    expect_refusal(snake, "height = 129", "128");
    expect_refusal(snake, "walls = soft", "wrap");
    expect_refusal(env_find("cartpole", &err), "width = 8", "env.width");
}

TEST(a_failure_to_open_is_one_line_of_bad_input) {
    const RondoEnv env = fresh_probe();
    probe_refusal = "the map\nis empty";
    expect_refusal(&env, "", "environment probe: the map?is empty");
}

#define REFUSED_AFTER(change, message) \
    (env = fresh_probe(), (change), expect_refusal(&env, "", (message)))

TEST(a_faulty_environment_is_refused) {
    RondoEnv env;
    REFUSED_AFTER(env.version = 7, "built for version 7");
    REFUSED_AFTER(env.size = 16, "its size as 16");
    REFUSED_AFTER(env.name = NULL, "has no name");
    REFUSED_AFTER(env.step = NULL, "environment probe: it has no step function");
    REFUSED_AFTER(env.load = NULL, "no load function");
}

TEST(a_faulty_option_is_refused) {
    const struct {
        RondoOption options[3];
        const char *message;
    } cases[] = {
        {{{"a.b", RONDO_OPTION_TEXT, .initial = ""}}, "the name of option 0"},
        {{{"name", RONDO_OPTION_TEXT, .initial = ""}}, "no option may be called name"},
        {{{"a", RONDO_OPTION_TEXT, .initial = ""}, {"a", .initial = ""}},
         "two options are called a"},
        {{{"a", 9, .initial = ""}}, "unknown type 9"},
        {{{"a", RONDO_OPTION_TEXT, .initial = NULL}}, "no initial value"},
        {{{"a", RONDO_OPTION_CHOICE, .initial = "x"}}, "no choices"},
        {{{"a", RONDO_OPTION_INT, "1", .min = 2, .max = 1}}, "empty range 2 to 1"},
        {{{"a", RONDO_OPTION_INT, "9", .min = 1, .max = 2}}, "initial value"},
    };
    RondoEnv env;
    for (int i = 0; i < COUNT_OF(cases); i++)
        REFUSED_AFTER(env.options = cases[i].options, cases[i].message);
}

TEST(faulty_fields_are_refused) {
    RondoEnv env;
    RondoField *screen = &probe_spec.fields[0], *speed = &probe_spec.fields[1];
    REFUSED_AFTER(probe_spec.field_count = 0, "environment probe: field_count is 0");
    REFUSED_AFTER(probe_spec.field_count = 17, "field_count is 17, and must be from 1 to 16");
    REFUSED_AFTER(memset(speed->name, 'a', RONDO_NAME_SIZE), "the name of field 1");
    REFUSED_AFTER(speed->name[0] = '\0', "the name of field 1");
    REFUSED_AFTER(*speed = *screen, "two fields are called screen");
    REFUSED_AFTER(speed->type = 2, "field speed: its type is 2");
    REFUSED_AFTER(screen->rank = 5, "field screen: rank is 5");
    REFUSED_AFTER(screen->rank = 4, "an axis of length 0");
    REFUSED_AFTER(screen->history = 0, "history is 0");
    REFUSED_AFTER(memset(screen->shape, 0xff, sizeof screen->shape), "the limit is 67108864");
    REFUSED_AFTER(screen->high = 0, "low (0) must be below high (0)");
    REFUSED_AFTER(screen->high = 256, "do not fit in a u8");
    REFUSED_AFTER(speed->low = NAN, "must be below high");
}

TEST(the_rest_of_a_faulty_spec_is_refused) {
    RondoEnv env;
    RondoActions *actions = &probe_spec.actions;
    REFUSED_AFTER(probe_spec.flags = 4, "flags 0x4");
    REFUSED_AFTER(probe_spec.agents = 0, "agents is 0");
    REFUSED_AFTER(probe_spec.state_bytes = UINT64_MAX, "state_bytes is 18446744073709551615");
    REFUSED_AFTER(probe_spec.figure_count = 17, "figure_count is 17");
    REFUSED_AFTER(probe_spec.figures[1][0] = ' ', "the name of metric 1");
    REFUSED_AFTER(text_copy(probe_spec.figures[1], RONDO_NAME_SIZE, "score"), "two metrics");
    REFUSED_AFTER(actions->kind = 2, "actions.kind is 2");
    REFUSED_AFTER(actions->count = 65, "actions.count is 65");
    REFUSED_AFTER(actions->choices[1] = 0, "action 1 has no choices");
    REFUSED_AFTER(actions->choices[1] = UINT32_MAX, "number of choices is 4294967298");
    REFUSED_AFTER((actions->kind = RONDO_CONTINUOUS, actions->masked = 1), "cannot be masked");
    REFUSED_AFTER((actions->kind = RONDO_CONTINUOUS, actions->high[1] = INFINITY),
                  "action 1 needs finite bounds");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(environments_are_found_by_either_name),
        cmocka_unit_test(settings_arrive_parsed_and_in_order),
        cmocka_unit_test(an_environment_may_resolve_its_own_settings),
        cmocka_unit_test(files_reach_the_environment),
        cmocka_unit_test(bad_settings_are_refused_by_name),
        cmocka_unit_test(a_failure_to_open_is_one_line_of_bad_input),
        cmocka_unit_test(a_faulty_environment_is_refused),
        cmocka_unit_test(a_faulty_option_is_refused),
        cmocka_unit_test(faulty_fields_are_refused),
        cmocka_unit_test(the_rest_of_a_faulty_spec_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The shape of a round: in the GPU presets, under run.shards=auto, and across a resume.
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "tests/support/testing.h"
#include "tests/support/words.h"

static Config resolve(const char *line) {
    Experiment experiment;
    Config config = {0};
    Error err;
    assert_ok(load_words(&experiment, line, &err), err);
    experiment_resolve(&config, &experiment, &experiment.env);
    experiment_free(&experiment);
    return config;
}

// 0 for a setting that the algorithm lacks.
static double number(const Config *config, const char *key) {
    const char *text = config_get(config, key);
    return text ? strtod(text, NULL) : 0;
}

static double environments(const Config *config) {
    return number(config, "run.shards") * number(config, "run.envs");
}

// The metrics are those of 0.1.0.
TEST(the_gpu_presets_learn_as_much_from_each_step_as_they_did) {
    static const struct {
        const char *name;
        double batch, replay_ratio, target_steps, tau, exploration_steps, replay_start;
    } presets[] = {
        {"atari-ppo", 256, 4, 0, 0, 0, 0},
        {"atari-dqn", 32, 8, 8000, 0, 250000, 20000},
        {"breakout", 32, 8, 10000, 0, 1000000, 50000},
        {"uav-original", 128, 128, 0, 0.005, 600000, 12500},
        {"drq-original", 256, 128, 0, 0.01, 100000, 2000},
        {"dmc-drq", 256, 128, 0, 0.01, 100000, 2000},
    };
    for (int i = 0; i < COUNT_OF(presets); i++) {
        Config config = resolve(presets[i].name);
        double steps = environments(&config) * number(&config, "run.rollout");
        double batch = number(&config, "algo.batch"), tau = number(&config, "algo.tau");
        double updates =
            number(&config, "algo.updates") + number(&config, "algo.epochs") * ceil(steps / batch);
        assert_close(batch, presets[i].batch, 0);
        assert_close(updates * batch / steps, presets[i].replay_ratio, 0);
        assert_close(tau, presets[i].tau, 0);
        if (tau == 0)
            assert_close(number(&config, "algo.target_every") * steps / updates,
                         presets[i].target_steps, 0);
        assert_close(number(&config, "algo.epsilon_steps") + number(&config, "algo.noise_steps"),
                     presets[i].exploration_steps, 0);
        assert_close(number(&config, "replay.start"), presets[i].replay_start, 0);
        config_free(&config);
    }
}

TEST(regrouping_gives_each_core_a_shard_and_keeps_the_environments) {
    static const int cases[][5] = {
        // shards, envs, cores; then shards, envs
        {32, 2, 1, 1, 64}, {32, 2, 2, 2, 32},     {32, 2, 12, 16, 4},      {32, 2, 500, 64, 1},
        {1, 7, 2, 7, 1},   {1, 4099, 2, 1, 4099}, {4, 65536, 1, 4, 65536},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        RunSettings run = {.shards = cases[i][0], .envs = cases[i][1]};
        experiment_regroup(&run, cases[i][2]);
        assert_int_equal(run.shards, cases[i][3]);
        assert_int_equal(run.envs, cases[i][4]);
    }
}

TEST(auto_keeps_the_environments_that_the_run_has_without_it) {
    static const char text[] = "env.name = snake\nrun.shards = AUTO\nrun.envs = 6\n";
    Error err;
    Path file = scratch_path("auto.ini");
    assert_ok(file_write(file.text, text, strlen(text), &err), err);
    const struct {
        const char *source, *words;
        int environments;
    } cases[] = {{"breakout", "run.shards=auto", 64},
                 {"breakout", "run.shards=auto run.envs=3", 96},
                 {"env.name=snake", "run.shards=auto", 32},
                 {file.text, "", 24}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char line[PATH_MAX + 64];
        text_format(line, sizeof line, "%s %s", cases[i].source, cases[i].words);
        Config config = resolve(line);
        RunSettings want = {.shards = 1, .envs = cases[i].environments};
        experiment_regroup(&want, host_cores());
        assert_close(environments(&config), cases[i].environments, 0);
        assert_close(number(&config, "run.shards"), (double)want.shards, 0);
        config_free(&config);
    }
}

// Returns the resumed run's shards, or 0 if it is refused.
static int resume(const char *begun_with, Arguments arguments, Error *err) {
    while (arguments.items[arguments.count].value) arguments.count++;
    Config saved = resolve(begun_with);
    Experiment experiment;
    bool resumed = experiment_resume(&experiment, &arguments, &saved, 1, false, err);
    int shards = resumed ? experiment.shape.shards : 0;
    experiment_free(&experiment);
    config_free(&saved);
    return shards;
}

#define WORD(text) \
    { .value = (text) }
#define WORDS(...) ((Arguments){.items = {__VA_ARGS__}})

TEST(a_resumed_run_keeps_the_shards_that_another_host_chose) {
    Error err;
    for (int shards = 1; shards <= 64; shards *= 8) {
        char begun[128];
        text_format(begun, sizeof begun, "breakout run.shards=%d run.envs=%d", shards, 64 / shards);
        assert_int_equal(resume(begun, WORDS(WORD("breakout"), WORD("run.shards=auto")), &err),
                         shards);
        assert_int_equal(resume(begun, WORDS(WORD("run.shards=auto")), &err), shards);
        assert_int_equal(resume(begun, WORDS(WORD("run.shards=auto"), WORD("run.envs=16")), &err),
                         shards);
        assert_int_equal(resume(begun, WORDS(WORD("run.shards=auto"), WORD("run.envs=32")), &err),
                         0);
    }
}

TEST(a_run_from_an_earlier_preset_resumes_with_the_same_command) {
    const char *begun = "breakout run.shards=4 run.envs=1 run.rollout=8 algo.updates=8";
    Error err;
    assert_int_equal(resume(begun, WORDS(WORD("breakout")), &err), 4);
    assert_int_equal(resume(begun, WORDS(WORD("breakout"), WORD("run.rollout=32")), &err), 0);
    assert_contains(err.text, "give its --run-dir and no preset");
    assert_int_equal(resume(begun, (Arguments){0}, &err), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gpu_presets_learn_as_much_from_each_step_as_they_did),
        cmocka_unit_test(regrouping_gives_each_core_a_shard_and_keeps_the_environments),
        cmocka_unit_test(auto_keeps_the_environments_that_the_run_has_without_it),
        cmocka_unit_test(a_resumed_run_keeps_the_shards_that_another_host_chose),
        cmocka_unit_test(a_run_from_an_earlier_preset_resumes_with_the_same_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

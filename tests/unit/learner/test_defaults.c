// New runs get their algorithm's defaults; presets and stored runs keep what they had.
#include <unistd.h>

#include "common/base/text.h"
#include "learner/parts/schedule.h"
#include "learner/settings/presets.h"
#include "tests/support/testing.h"
#include "tests/support/words.h"

#define STORED SOURCE_DIR "/tests/compatibility/releases/0.1.0/runs/"

static Error err;

static Config resolved_from(Experiment *experiment) {
    Config config = {0};
    experiment_resolve(&config, experiment, &experiment->env);
    experiment_free(experiment);
    return config;
}

static Config resolve(const char *line) {
    Experiment experiment;
    assert_ok(load_words(&experiment, line, &err), err);
    return resolved_from(&experiment);
}

static void assert_has(Config config, const char *key, const char *value) {
    assert_non_null(config_get(&config, key));
    assert_string_equal(config_get(&config, key), value);
    config_free(&config);
}

static Config as_first_released(const char *line) {
    static const char *const added[] = {"net.init", "algo.lr_restarts", "algo.clip_restarts",
                                        "algo.lr_earlier"};
    Config config = resolve(line);
    for (int i = 0; i < COUNT_OF(added); i++) config_remove(&config, added[i]);
    if (!config_get(&config, "replay.start")) return config;
    config_remove(&config, "algo.normalize_observations");
    config_remove(&config, "algo.normalize_rewards");
    return config;
}

// Empty if it is refused.
static Config resume(const char *begun, int64_t rounds, const char *first, const char *second) {
    Config saved = as_first_released(begun);
    Arguments arguments = {{{.value = first}, {.value = second}}, .count = second ? 2 : 1};
    Experiment experiment;
    bool ok = experiment_resume(&experiment, &arguments, &saved, rounds, false, &err);
    config_free(&saved);
    if (ok) return resolved_from(&experiment);
    experiment_free(&experiment);
    return (Config){0};
}

TEST(every_algorithm_takes_images_and_any_units) {
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        if (text_equal((*algorithm)->name, "flashsac")) continue; // it has neither setting
        char line[64];
        text_format(line, sizeof line, "env.name=x algo.name=%s", (*algorithm)->name);
        assert_has(resolve(line), "net.encoder", "auto");
        assert_has(resolve(line), "algo.normalize_observations", "true");
    }
    assert_has(resolve("env.name=x algo.name=ppo"), "run.rollout", "128");
    assert_has(resolve("env.name=x algo.name=ppo run.rollout=8"), "run.rollout", "8");
    assert_has(resolve("cartpole-impala"), "net.init", "orthogonal");
}

TEST(a_preset_states_all_else_that_its_algorithm_has_a_default_for) {
    for (const Preset *preset = presets; preset->name; preset++) {
        Config own = {0};
        assert_ok(config_parse(&own, preset->text, strlen(preset->text), preset->name, &err), err);
        const Algorithm *algorithm = algorithm_find(config_get(&own, "algo.name"), &err);
        for (const Default *row = algorithm->defaults; row->key; row++)
            if (!strstr("net.init net.encoder", row->key) && !config_get(&own, row->key))
                fail_msg("%s leaves out %s", preset->name, row->key);
        config_free(&own);
    }
}

TEST(an_old_config_gets_the_old_behaviour) {
    assert_has(resolve(STORED "ppo-pendulum/config.ini"), "net.init", "uniform");
    assert_has(resolve(STORED "sac-swingup/config.ini"), "algo.normalize_rewards", "false");
    assert_has(resolve(STORED "dqn-snake/config.ini"), "algo.normalize_observations", "false");
}

TEST(an_old_run_resumes_with_the_command_that_began_it) {
    const char *bare = "env.name=x algo.name=ppo run.rollout=8 net.encoder=none "
                       "algo.normalize_observations=false algo.normalize_rewards=false";
    assert_has(resume(bare, 1, "env.name=x", "algo.name=ppo"), "run.rollout", "8");
    assert_has(resume("ppo", 1, "ppo", NULL), "net.init", "uniform");
    assert_has(resume("sac", 1, "sac", NULL), "algo.normalize_observations", "false");
    assert_has(resume("cartpole-impala algo.gamma=0.98", 1, "cartpole-impala", NULL), "algo.gamma",
               "0.98");
    assert_has(resume("dqn", 1, "dqn", NULL), "algo.normalize_rewards", "false");
    assert_has(
        resume("dqn algo.lr=0.001 algo.target_every=200 net.layer_norm=false", 1, "dqn", NULL),
        "net.layer_norm", "false");
    assert_has(
        resume("sac algo.lr=0.001 algo.n_step=1 algo.tau=0.005 algo.temperature=1", 1, "sac", NULL),
        "algo.n_step", "1");
    assert_has(resume("drq-small algo.pre_tanh_penalty=0 algo.lr_end=0.0002 replay.capacity=24000",
                      1, "drq-small", NULL),
               "algo.pre_tanh_penalty", "0");
    assert_int_equal(resume("sac", 1, "sac", "algo.normalize_rewards=true").count, 0);
    assert_contains(err.text, "cannot resume with algo.normalize_rewards=true: the run has false");
}

TEST(every_preset_takes_every_algorithm) {
    for (const Preset *preset = presets; preset->name; preset++)
        for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
            char line[128];
            text_format(line, sizeof line, "%s algo.name=%s", preset->name, (*algorithm)->name);
            assert_has(resolve(line), "algo.name", (*algorithm)->name);
        }
}

TEST(a_preset_loses_only_what_another_algorithm_lacks) {
    Experiment experiment;
    assert_ok(load_words(&experiment, "sac algo.name=td3", &err), err);
    assert_string_equal(experiment.notes.data,
                        "left out of the preset, as td3 has no such setting: algo.temperature\n");
    assert_has(resolved_from(&experiment), "algo.batch", "128");
    assert_has(resolve("sac algo.name=sac"), "algo.temperature", "0.043");
}

TEST(the_users_own_setting_of_another_algorithm_is_refused) {
    assert_words_refused("sac algo.name=td3 algo.temperature=0.043",
                         "command line: algo.temperature is a setting of");
    const char *text = preset_find("sac", &err)->text;
    assert_ok(file_write("sac:1.ini", text, strlen(text), &err), err);
    assert_words_refused("sac:1.ini algo.name=td3", "algo.temperature is a setting of");
    text = "{\"agent_params\": {\"soft_max_scaling\": 0.2}}";
    assert_ok(file_write("own.json", text, strlen(text), &err), err);
    assert_words_refused("own.json env.map=x.png algo.name=ppo", "algo.temperature is a setting");
}

TEST(a_run_of_a_preset_with_another_algorithm_resumes) {
    assert_has(resume("sac algo.name=td3", 1, "sac", "algo.name=td3"), "algo.n_step", "2");
    assert_has(resume("sac algo.name=td3 algo.lr=0.001 algo.n_step=1 algo.tau=0.005", 1, "sac",
                      "algo.name=td3"),
               "algo.n_step", "1");
    assert_has(resume("dqn algo.name=ppo", 1, "dqn", "algo.name=ppo"), "algo.name", "ppo");
    assert_int_equal(resume("sac", 1, "sac", "algo.name=td3").count, 0);
    assert_contains(err.text, "cannot resume with algo.name=td3: the run has sac");
}

TEST(steps_that_an_old_run_took_at_a_rate_of_zero_stay_so) {
    const char *extended = "snake run.horizon=2560 run.steps=5120";
    assert_has(resume(extended, 15, "run.seed=1", NULL), "algo.lr_restarts", "3840:5120");
    assert_has(resume(extended, 20, "run.seed=1", NULL), "algo.lr_restarts", "5120:5120");
    Config old = as_first_released(extended);
    Buffer text = {0};
    config_print(&text, &old);
    assert_ok(file_write("config.ini", text.data, text.size, &err), err);
    assert_has(resolve("config.ini"), "algo.lr_restarts", "5120:5120");
    assert_has(resolve("config.ini run.steps=6000"), "algo.lr_restarts", "5120:6000");
    buffer_free(&text);
    config_free(&old);
}

TEST(a_schedule_follows_its_record) {
    Schedule schedule = {SCHEDULE_LINEAR, 4, 0, {100, -1}, "150:150, 200:400", "50:8", ""};
    assert_ok(schedule_check(&schedule, "algo.lr", &err), err);
    static const double values[][2] = {{0, 8},   {25, 6},  {50, 2},  {100, 0}, {150, 0},
                                       {199, 0}, {200, 4}, {300, 2}, {400, 0}};
    for (int i = 0; i < COUNT_OF(values); i++)
        assert_close(schedule_at(&schedule, (int64_t)values[i][0]), values[i][1], 0);
    static const char *const wrong[] = {"5", "5:", "9:5", "1:5, 4:9", "1:2:3", "-1:5", "1:5,,"};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        text_copy(schedule.restarts, sizeof schedule.restarts, wrong[i]);
        assert_false(schedule_check(&schedule, "algo.lr", &err));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_algorithm_takes_images_and_any_units),
        cmocka_unit_test(a_preset_states_all_else_that_its_algorithm_has_a_default_for),
        cmocka_unit_test(an_old_config_gets_the_old_behaviour),
        cmocka_unit_test(an_old_run_resumes_with_the_command_that_began_it),
        cmocka_unit_test(every_preset_takes_every_algorithm),
        cmocka_unit_test(a_preset_loses_only_what_another_algorithm_lacks),
        cmocka_unit_test(the_users_own_setting_of_another_algorithm_is_refused),
        cmocka_unit_test(a_run_of_a_preset_with_another_algorithm_resumes),
        cmocka_unit_test(steps_that_an_old_run_took_at_a_rate_of_zero_stay_so),
        cmocka_unit_test(a_schedule_follows_its_record),
    };
    CHECK(chdir(scratch_path("").text) == 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

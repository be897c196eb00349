#include <inttypes.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/policy/handshake.h"
#include "learner/algo/dqn/dqn.h"
#include "learner/settings/command.h"
#include "learner/settings/presets.h"
#include "learner/settings/run_settings.h"
#include "tests/support/testing.h"
#include "tests/support/words.h"

static Experiment load(const char *line) {
    Experiment experiment;
    Error err;
    assert_ok(load_words(&experiment, line, &err), err);
    return experiment;
}

static void save(const char *path, const char *text) {
    Error err;
    assert_ok(directory_make(path_parent(path).text, &err), err);
    assert_ok(file_write(path, text, strlen(text), &err), err);
}

// What config.ini would hold.
static Buffer resolve(const char *line) {
    Experiment experiment = load(line);
    Config resolved = {0};
    experiment_resolve(&resolved, &experiment, &experiment.env);
    Buffer text = {0};
    config_print(&text, &resolved);
    config_free(&resolved);
    experiment_free(&experiment);
    return text;
}

static void assert_resolves_to(const char *line, const char *part) {
    Buffer text = resolve(line);
    assert_contains(text.data, part);
    buffer_free(&text);
}

static void assert_same_run(const char *line, const char *other_line) {
    Buffer text = resolve(line), other = resolve(other_line);
    assert_string_equal(text.data, other.data);
    buffer_free(&text);
    buffer_free(&other);
}

static void save_resolved(const char *path, const char *line) {
    Buffer text = resolve(line);
    save(path, text.data);
    buffer_free(&text);
}

static void assert_counts(const char *line, int64_t rounds, int64_t eval_rounds,
                          int64_t log_rounds) {
    Experiment experiment = load(line);
    assert_int_equal(experiment.rounds, rounds);
    assert_int_equal(experiment.eval_rounds, eval_rounds);
    assert_int_equal(experiment.run.log_rounds, log_rounds);
    experiment_free(&experiment);
}

static void assert_named(const char *line, const char *name) {
    Experiment experiment = load(line);
    assert_string_equal(experiment.name, name);
    experiment_free(&experiment);
}

TEST(overrides_replace_the_preset_wherever_they_stand) {
    Experiment snake = load("run.seed=5 --run-dir a=b run.lag=3 snake run.seed=7 env.what=ever");
    assert_int_equal(snake.shape.seed, 7);
    assert_int_equal(snake.shape.lag, 3);
    assert_true(snake.shape.shards == 4 && snake.shape.envs == 8 && snake.shape.rollout == 8);
    assert_ptr_equal(snake.algorithm, &algorithm_dqn);
    const DqnConfig *dqn = snake.algorithm_config;
    assert_close(dqn->gamma, 0.95, 0);
    assert_int_equal(dqn->epsilon.length.steps, 30000);
    assert_int_equal(dqn->replay.start, 1000);
    assert_true(dqn->net.hidden.count == 1 && dqn->net.hidden.items[0] == 256);
    assert_int_equal(snake.env.count, 2);
    assert_string_equal(config_get(&snake.env, "env.what"), "ever");
    experiment_free(&snake);
    assert_resolves_to("algo.gamma=0.5 snake", "gamma = 0.5\n");
}

TEST(steps_become_whole_rounds) {
    assert_counts("snake", 391, 20, 1); // 256 steps a round
    assert_counts("cartpole-dqn", 196, 8, 1);
    assert_counts("snake run.steps=1", 1, 1, 1);
    assert_counts("snake run.steps=512 eval.every=383", 2, 1, 1);
    assert_counts("snake run.steps=513 eval.every=384", 3, 2, 1);
    assert_counts("snake run.steps=256000 eval.episodes=0", 1000, 0, 5);
    assert_counts("snake run.steps=256e6 run.horizon=256000", 1000000, 50, 200);
    assert_counts("snake run.log_rounds=777", 391, 20, 777);
    const int64_t most = 100000000000000;
    assert_counts("snake run.steps=1e14 run.shards=1 run.envs=1 run.rollout=1 eval.every=100%",
                  most, most, 200);
    assert_true(most <= INT64_MAX / RUN_MAX_ROLLOUT);
}

TEST(the_written_config_resolves_to_itself) {
    for (const Preset *preset = presets; preset->name; preset++) {
        save_resolved("config.ini", preset->name);
        assert_same_run("config.ini", preset->name);
    }
    uint64_t random = 1;
    for (int attempt = 0; attempt < 40; attempt++) {
        uint64_t n[6];
        for (int i = 0; i < COUNT_OF(n); i++)
            n[i] = (random = random * 6364136223846793005u + 1442695040888963407u) >> 1;
        char line[512];
        text_format(line, sizeof line,
                    "env.name=x env.data=#a\"b;\\\t run.seed=%" PRIu64 " run.steps=%" PRIu64
                    " run.envs=%d eval.every=%.17g%% algo.lr=%.17g",
                    n[0], 1 + (n[1] >> (17 + n[2] % 46)), (int)(1 + n[3] % 999),
                    (double)n[4] * 0x1p-57, (double)n[5] * 0x1p-70);
        save_resolved("config.ini", line);
        assert_same_run("config.ini", line);
        Experiment first = load(line);
        assert_counts("config.ini", first.rounds, first.eval_rounds, first.run.log_rounds);
        experiment_free(&first);
    }
}

TEST(a_longer_run_keeps_the_frozen_lengths) {
    save_resolved("config.ini", "snake");
    assert_counts("config.ini run.steps=1e6", 3907, 20, 1);
    assert_resolves_to("config.ini run.steps=1e6", "epsilon_steps = 30000\n");
    assert_resolves_to("config.ini run.steps=1e6 algo.lr_steps=50%", "lr_steps = 50000\n");
    assert_resolves_to("snake run.steps=1e6", "epsilon_steps = 300000\n");
}

TEST(the_description_supplies_the_environment) {
    Experiment experiment = load("env.name=SNAKE env.width=1e1");
    Config env = {0}, out = {0};
    config_set(&env, "env.name", "snake", "");
    config_set(&env, "env.width", "10", "");
    experiment_resolve(&out, &experiment, &env);
    assert_string_equal(config_get(&out, "env.name"), "snake");
    assert_string_equal(config_get(&out, "env.width"), "10");
    config_free(&env);
    config_free(&out);
    experiment_free(&experiment);
}

TEST(a_file_from_windows_reads_like_a_clean_one) {
    save("WIN.INI", "\xef\xbb\xbf[Env]\r\nname = snake ; yes\r\n[run]\r\nsteps = 3e6 # many\r\n"
                    "device = CPU\r\n[replay]\r\ncapacity = 1_000_000");
    assert_same_run("WIN.INI",
                    "env.name=snake run.steps=3000000 run.device=cpu replay.capacity=1000000");
    assert_named("WIN.INI", "WIN");
}

TEST(a_name_is_safe_in_a_path) {
    save("lr=0.1/config.ini", "env.name = ALE/Breakout-v5\n");
    save("lr=0.2.ini", "env.name = x\n");
    save("..-$(a)&b.ini", "env.name = x\n");
    save("snake", "env.name = other\n");
    assert_named("lr=0.1/config.ini", "Breakout-v5");
    assert_named("lr=0.2.ini", "lr-0.2");
    assert_named("..-$(a)&b.ini", "a-b");
    assert_named("cartpole-dqn", "cartpole-dqn");
    assert_named("env.name=..", "run");
    assert_named("ppo env.name=cartpole", "ppo");
    assert_named("ppo env.name=./my/catch.so", "ppo-catch");
    assert_named("dqn env.name=gym:my_module:make_env", "dqn-gym-my_module-make_env");
    assert_named("sac env.name=$(/)", "sac");
    assert_resolves_to("snake", "name = snake\n");
    assert_resolves_to("./snake", "name = other\n");
    char line[300];
    text_format(line, sizeof line, "env.name=%0200d", 0);
    assert_named(line, line + strlen(line) - 62);
}

TEST(devices_have_one_spelling) {
    assert_resolves_to("snake", "device = auto\n");
    assert_resolves_to("snake run.device=CUDA", "device = cuda\n");
    assert_resolves_to("snake run.device=Cuda:01", "device = cuda:1\n");
    static const char *const bad[] = {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"};
    for (int i = 0; i < COUNT_OF(bad); i++) {
        char line[64];
        text_format(line, sizeof line, "snake run.device=%s", bad[i]);
        assert_words_refused(line, "command line: run.device must be auto, cpu, cuda or cuda:N");
    }
}

TEST(bad_input_names_its_cause) {
    save("typo.ini", "[evn]\nname = snake\n");
    save("bare.ini", "[run]\nseed = 2\n");
    save("algo.ini", "env.name = snake\nalgo.name = dnq\n");
    save("runs/old/checkpoint/state-000001", "");
    static const char *const cases[][2] = {
        {"", "name a preset"},
        {"run.seed=1", "or set env.name"},
        {"bare.ini", "bare.ini names no environment"},
        {"snake env.name=", "names no environment"},
        {"snak", "unknown preset \"snak\"; did you mean snake?"},
        {"absent.ini", "cannot read absent.ini: No such file"},
        {"lr=1/absent.ini", "cannot read lr=1/absent.ini: No such file"},
        {".", "it is a directory"},
        {"run.seed 3", "a setting is written section.key=value"},
        {"snake run.seed 3", "not both \"snake\" and \"run.seed\""},
        {"snake =3", "expected section.key=value"},
        {"typo.ini", "typo.ini:2: unknown setting evn.name; did you mean env.name?"},
        {"snake algo.gama=1", "did you mean algo.gamma?"},
        {"snake seed=1", "did you mean run.seed?"},
        {"snake width=16", "did you mean env.width or "},
        {"drq", "did you mean drq-small?"},
        {"trading prices.csv", "write env.data=prices.csv"},
        {"./catch.so", "write env.name=./catch.so"},
        {"runs/old", "to resume it, write --run-dir runs/old"},
        {"algo.ini", "algo.ini:2: algo.name: there is no algorithm \"dnq\"; did you mean dqn?"},
        {"snake algo.gamma=1.5", "algo.gamma must be a number from 0 to 1"},
        {"snake run.steps=0", "run.steps must be"},
        {"snake run.seed=-1", "run.seed must be"},
        {"snake run.lag=17", "run.lag must be an integer from 0 to 16"},
        {"snake run.shards=4097", "run.shards must be"},
        {"snake run.env_timeout=0", "run.env_timeout must be"},
        {"snake eval.every=0", "eval.every must be"},
        {"snake run.shards=4096 run.envs=65536 run.rollout=65536", "is 17592186044416 steps"},
        {"snake run.shards=1 run.envs=65536 run.rollout=16385", "the limit is 1073741824"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) assert_words_refused(cases[i][0], cases[i][1]);
}

TEST(only_the_device_and_what_cannot_change_a_result_are_adjustable) {
    Bindings bindings = {0};
    bindings_add_general(&bindings, NULL);
    Buffer names = {0};
    for (const Binding *table = bindings.items; table < bindings.items + bindings.count; table++)
        for (const Setting *row = table->table; row->name; row++)
            if (row->adjustable) buffer_print(&names, "%s.%s ", table->section, row->name);
    assert_string_equal(names.data, "run.steps run.device run.graphs run.threads run.actor_timeout "
                                    "run.env_timeout run.checkpoint_seconds run.snapshot_every "
                                    "run.log_rounds eval.envs ");
    buffer_free(&names);
}

TEST(the_lists_name_every_preset_and_key) {
    Buffer help = {0};
    presets_print(&help);
    run_settings_print_help(&help);
    for (const Preset *preset = presets; preset->name; preset++) {
        assert_true(text_starts_with(preset->text, "# "));
        assert_contains(help.data, preset->name);
        Experiment experiment = load(preset->name);
        Config all = {0}, env = {0};
        experiment_resolve(&all, &experiment, &env);
        for (int i = 0; i < all.count; i++) assert_contains(help.data, all.entries[i].key);
        config_free(&all);
        experiment_free(&experiment);
    }
    buffer_free(&help);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overrides_replace_the_preset_wherever_they_stand),
        cmocka_unit_test(steps_become_whole_rounds),
        cmocka_unit_test(the_written_config_resolves_to_itself),
        cmocka_unit_test(a_longer_run_keeps_the_frozen_lengths),
        cmocka_unit_test(the_description_supplies_the_environment),
        cmocka_unit_test(a_file_from_windows_reads_like_a_clean_one),
        cmocka_unit_test(a_name_is_safe_in_a_path),
        cmocka_unit_test(devices_have_one_spelling),
        cmocka_unit_test(bad_input_names_its_cause),
        cmocka_unit_test(only_the_device_and_what_cannot_change_a_result_are_adjustable),
        cmocka_unit_test(the_lists_name_every_preset_and_key),
    };
    CHECK(chdir(scratch_path("").text) == 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

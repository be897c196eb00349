// The commands of `rondo` that need no learner, as a user runs them.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "learner/settings/presets.h"
#include "tests/support/player.h"
#include "tests/support/policies.h"
#include "tests/support/testing.h"
#include "tools/eval/scores.h"

typedef struct {
    int status;
    char text[64 << 10]; // standard output and error
} Said;

// Runs in the scratch directory. `words` are read by a shell.
static Said rondo(const char *words) {
    Buffer line = {0};
    buffer_add_shell_word(&line, BUILD_DIR "/bin/rondo");
    buffer_print(&line, " 2>&1 %s", words);
    FILE *output = popen(line.data, "r"); // NOLINT(cert-env33-c)
    assert_non_null(output);
    Said said = {0};
    said.text[fread(said.text, 1, sizeof said.text - 1, output)] = '\0';
    int status = pclose(output);
    assert_true(WIFEXITED(status));
    said.status = WEXITSTATUS(status);
    buffer_free(&line);
    return said;
}

static void assert_says(const char *words, int status, const char *part) {
    Said said = rondo(words);
    assert_contains(said.text, part);
    assert_int_equal(said.status, status);
    if (status != EXIT_DONE) assert_string_equal(strchr(said.text, '\n'), "\n");
}

static void write_policy(const char *path, const char *env, int64_t steps, time_t written) {
    Player player = player_of(builtin_task(env));
    PolicyFile file = {.spec = player.spec,
                       .env = player.task->resolved,
                       .steps = steps,
                       .weights = player.weights};
    Error err;
    assert_ok(directory_make(path_parent(path).text, &err), err);
    assert_ok(policy_file_write(&file, path, &err), err);
    struct timespec times[2] = {{.tv_sec = written}, {.tv_sec = written}};
    assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
    player_free(&player);
}

static int make_runs(void **state) {
    (void)state;
    Error err;
    if (chdir(scratch_path("").text) != 0) return -1;
    write_policy("runs/snake-9/policy.safetensors", "snake", 90, 2000);
    write_policy("runs/snake-10/best.safetensors", "snake", 100, 1000);
    write_policy("runs/snake-10/policy.safetensors", "snake", 101, 2000);
    write_policy("runs/zpole/policy.safetensors", "cartpole", 5, 1500);
    write_policy("lr=0.1/policy.safetensors", "cartpole", 6, 1500);
    write_policy("caf\xe9/policy.safetensors", "cartpole", 7, 1500);
    return directory_make("runs/snake-11", &err) && file_write("runs/notes", "hi", 2, &err) ? 0
                                                                                            : -1;
}

static double printed_number(const char *words, const char *key) {
    Said said = rondo(words);
    json_t *json = json_loads(said.text, 0, NULL);
    if (!json_is_number(json_object_get(json, key))) fail_msg("no %s in: %s", key, said.text);
    double value = json_number_value(json_object_get(json, key));
    json_decref(json);
    return value;
}

TEST(every_command_has_help_and_a_version) {
    const char *commands[] = {"", "train", "eval", "presets", "bench", "selftest"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        char words[64];
        text_format(words, sizeof words, "%s --help", commands[i]);
        assert_says(words, EXIT_DONE, "Usage: rondo");
        assert_says("--help", EXIT_DONE, commands[i]);
        text_format(words, sizeof words, "%s --version", commands[i]);
        assert_says(words, EXIT_DONE, "rondo");
    }
    assert_says("train --help", EXIT_DONE, "--actors N");
    assert_says("help train", EXIT_DONE, "--actors N");
    assert_says("help", EXIT_DONE, "Commands:");
    assert_says("train --help", EXIT_DONE, "--run-dir");
    assert_says("train --help", EXIT_DONE, "rondo settings");
}

TEST(bad_usage_is_one_line) {
    assert_says("", EXIT_BAD_INPUT, "a command is needed");
    assert_says("trian", EXIT_BAD_INPUT, "did you mean train?");
    assert_says("--verison", EXIT_BAD_INPUT, "did you mean --version?");
    assert_says("train --local-actors 2", EXIT_BAD_INPUT, "unknown option --local-actors");
    assert_says("help trian", EXIT_BAD_INPUT, "did you mean train?");
    assert_says("bench peak --python python3", EXIT_BAD_INPUT, "--python is only for");
    assert_says("bench updates --device cuda --threads 2", EXIT_BAD_INPUT, "--threads is for");
    assert_says("bench gem", EXIT_BAD_INPUT, "updates [NAME] or card");
    assert_says("bench gemm --threads 2", EXIT_BAD_INPUT, "their own threads");
    assert_says("bench updates snaek", EXIT_BAD_INPUT, "did you mean snake?");
    assert_says("bench updates --device gpu", EXIT_BAD_INPUT, "--device must be");
    assert_says("selftest --device cpu", EXIT_BAD_INPUT, "cuda or cuda:N");
    assert_says("selftest cuda:1", EXIT_BAD_INPUT, "--device");
    assert_says("presets snak", EXIT_BAD_INPUT, "did you mean snake?");
    assert_says("presets a b", EXIT_BAD_INPUT, "one name");
    assert_says("presets >/dev/full", EXIT_FAILED, "cannot write to standard output");
}

TEST(presets_are_listed_and_printed) {
    assert_non_null(presets[0].name);
    for (const Preset *preset = presets; preset->name; preset++) {
        char words[128], purpose[256];
        text_format(purpose, sizeof purpose, "%.*s", (int)strcspn(preset->text, "\n") - 1,
                    preset->text + 2);
        assert_says("presets", EXIT_DONE, purpose);
        text_format(words, sizeof words, "presets %s", preset->name);
        Said said = rondo(words);
        assert_string_equal(said.text, preset->text);
    }
}

TEST(eval_finds_the_policy) {
    assert_close(printed_number("eval --episodes 1 --json", "steps"), 100, 0);
    assert_close(printed_number("eval --episodes 1 --json --latest", "steps"), 101, 0);
    assert_close(printed_number("eval --episodes 1 --json runs/snake-9", "steps"), 90, 0);
    assert_close(printed_number("eval --json runs/zpole/policy.safetensors", "steps"), 5, 0);
    assert_close(printed_number("eval --json lr=0.1", "steps"), 6, 0);
    assert_close(printed_number("eval --json caf\xe9", "steps"), 7, 0);
    assert_says("eval --episodes 2", EXIT_DONE, "runs/snake-10/best.safetensors: snake");
    assert_says("eval --episodes 2", EXIT_DONE, "mean_score");

    assert_int_equal(rename("runs", "moved"), 0);
    assert_says("eval", EXIT_BAD_INPUT, "no run in runs has a policy");
    assert_int_equal(rename("moved", "runs"), 0);
}

TEST(eval_depends_on_the_seed_and_not_on_threads) {
    Said one = rondo("eval runs/zpole --json --threads 1");
    Said seven = rondo("eval runs/zpole --json --threads 7");
    assert_string_equal(one.text, seven.text);
    assert_contains(one.text, "\"episodes\": 200");
    double mean = printed_number("eval runs/zpole --json", "mean_return");
    assert_close(printed_number("eval runs/zpole --json", "mean_length"), mean,
                 0); // 1 for each step
    assert_true(printed_number("eval runs/zpole --json --seed 2", "mean_return") != mean);
}

TEST(eval_takes_overrides_that_keep_the_spaces) {
    assert_true(
        printed_number("eval --episodes 4 --json env.width=6 env.height=6", "mean_length") !=
        printed_number("eval --episodes 4 --json", "mean_length"));
    assert_says("eval env.name=cartpole", EXIT_BAD_INPUT, "env.name=cartpole changes what");
    assert_says("eval env.widht=9", EXIT_BAD_INPUT, "env.width");
    assert_says("eval algo.lr=1", EXIT_BAD_INPUT, "only env.* settings");
}

TEST(eval_refuses_what_is_not_a_policy) {
    assert_says("eval nowhere", EXIT_BAD_INPUT, "cannot find nowhere");
    assert_says("eval runs/snake-11", EXIT_BAD_INPUT, "holds no policy.safetensors");
    assert_says("eval runs/notes", EXIT_BAD_INPUT, "runs/notes");
    assert_says("eval runs/notes --latest", EXIT_BAD_INPUT, "is a file");
    assert_says("eval runs/snake-9 runs/zpole", EXIT_BAD_INPUT, "name one policy");
    assert_says("eval --episodes 0", EXIT_BAD_INPUT, "--episodes");
}

TEST(a_metric_is_averaged_over_the_episodes_that_have_it) {
    const float results[] = {1, 10, NAN, NAN, 2, 20, 7, NAN, 6, 30, 2, NAN};
    Scores scores = scores_of(results, 3, 4, 100);
    assert_close(scores.means[EPISODE_RETURN], 3, 0);
    assert_close(scores.means[EPISODE_METRICS], 4.5, 0);
    assert_true(isnan(scores.means[EPISODE_METRICS + 1]));
}

TEST(scores_match_a_hand_worked_case) {
    const float results[] = {-1, 10, 4, 2, 20, 0, 8, 30, 5};
    Scores scores = scores_of(results, 3, 3, 30);
    assert_close(scores.means[EPISODE_RETURN], 3, 0);
    assert_close(scores.means[EPISODE_LENGTH], 20, 0);
    assert_close(scores.means[EPISODE_METRICS], 3, 0);
    assert_close(scores.std, sqrt((16 + 1 + 25) / 2.0), 1e-15);
    assert_close(scores.standard_error, sqrt(7), 1e-15);
    assert_true(scores.min == -1 && scores.max == 8 && scores.cut_episodes == 1);
    scores = scores_of(results, 1, 3, 30);
    assert_true(isnan(scores.std) && isnan(scores.standard_error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help_and_a_version),
        cmocka_unit_test(bad_usage_is_one_line),
        cmocka_unit_test(presets_are_listed_and_printed),
        cmocka_unit_test(eval_finds_the_policy),
        cmocka_unit_test(eval_depends_on_the_seed_and_not_on_threads),
        cmocka_unit_test(eval_takes_overrides_that_keep_the_spaces),
        cmocka_unit_test(eval_refuses_what_is_not_a_policy),
        cmocka_unit_test(a_metric_is_averaged_over_the_episodes_that_have_it),
        cmocka_unit_test(scores_match_a_hand_worked_case),
    };
    return cmocka_run_group_tests(tests, make_runs, NULL);
}

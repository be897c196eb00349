// Runs of environments whose copies are slow, endless, or not independent.
#include <math.h>
#include <stdlib.h>

#include "tests/support/probe.h"

#define TRAIN "rondo train " SHORT_RUN " run.steps=512 eval.every=256 env.name=gym:awkward:"
#define ONE_COPY " run.shards=1 run.envs=1 eval.episodes=0"

static int copy_environments(void **state) {
    (void)state;
    run_expecting(0, "cp '" SOURCE_DIR "/tests/python/awkward.py' .");
    return 0;
}

static double printed_number(const char *text) { return strtod(text, NULL); }

TEST(copies_that_share_a_world_or_a_singleton_train_as_independent_ones_do) {
    assert_null(strstr(run_expecting(0, TRAIN "Guess --run-dir own"), "a process of its own"));
    assert_contains(run_expecting(0, TRAIN "Shared --run-dir shared"), "a process of its own");
    assert_same_tensors("own", "shared");
    run_expecting(0, TRAIN "Singleton --run-dir single");
    assert_same_tensors("own", "single");
}

TEST(a_world_that_processes_share_is_refused_with_how_to_train_it) {
    const char *said = run_expecting(2, TRAIN "Filed");
    assert_contains(said, "disturb each other even from separate processes");
    assert_contains(said, ONE_COPY);
    said = run_expecting(2, TRAIN "Locked");
    assert_contains(said, ONE_COPY ": BlockingIOError");
}

TEST(one_copy_at_a_time_trains_and_is_scored) {
    run_expecting(0, TRAIN "Locked --run-dir locked" ONE_COPY);
    assert_true(eval_number("locked --threads 3 --allow-env gym:awkward:Locked", "mean_length") ==
                10);
}

TEST(evaluations_do_not_repeat_the_episodes_of_a_fixed_generator) {
    assert_contains(run_expecting(0, TRAIN "Lottery eval.episodes=6 --actors 2 --run-dir lottery"),
                    "each new copy plays the same episodes");
    double expected = printed_number(run_expecting(
        0, "python -c 'import numpy; print(10 * numpy.random.default_rng(0).random(6).mean())'"));
    const char *scores = run_expecting(0, "tail -n 1 lottery/evaluations.jsonl");
    json_t *line = json_loads(scores, 0, NULL);
    assert_true(fabs(json_number_value(json_object_get(line, "mean_return")) - expected) < 1e-4);
    json_decref(line);
    const char *words = "lottery --episodes 6 --threads 3 --allow-env gym:awkward:Lottery";
    assert_true(fabs(eval_number(words, "mean_return") - expected) < 1e-4);
    const char *said =
        run_expecting(0, "rondo eval lottery --episodes 3 --threads 1 env.name=gym:awkward:Rerun");
    assert_contains(said, "3 times the same episode");
    assert_contains(said, "stderr_return  no value");
}

TEST(an_endless_episode_waits_for_the_user_to_choose_a_cut) {
    assert_contains(run_expecting(0, TRAIN "Guess env.length=0 --run-dir endless"),
                    "if none ever will, set eval.max_steps");
    assert_false(file_exists(run_file("endless", "best.safetensors").text));
    assert_contains(
        run_expecting(2, "rondo eval endless --threads 1 --allow-env gym:awkward:Guess"),
        "say where to cut one with --max-steps");
}

// The start-up check, the making of a shard's copies, and check-env's opening each outlast the
// limit.
TEST(the_time_limit_is_for_each_call_of_the_environment) {
    Process check = process_start("rondo check-env gym:awkward:Slow --steps 20 --timeout 3");
    const char *said = run_expecting(
        0, TRAIN "Slow run.shards=1 run.envs=16 eval.episodes=0 run.env_timeout=3 --run-dir slow");
    assert_null(strstr(said, "run.env_timeout"));
    process_expect(&check, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_that_share_a_world_or_a_singleton_train_as_independent_ones_do),
        cmocka_unit_test(a_world_that_processes_share_is_refused_with_how_to_train_it),
        cmocka_unit_test(one_copy_at_a_time_trains_and_is_scored),
        cmocka_unit_test(evaluations_do_not_repeat_the_episodes_of_a_fixed_generator),
        cmocka_unit_test(an_endless_episode_waits_for_the_user_to_choose_a_cut),
        cmocka_unit_test(the_time_limit_is_for_each_call_of_the_environment),
    };
    return cmocka_run_group_tests(tests, copy_environments, NULL);
}

// A shard as one Gymnasium vector environment. vectors.py has the environments.
#include <stdlib.h>

#include "actor/env/python/python.h"
#include "actor/rollout/env_runner.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/data/segment.h"
#include "tests/support/probe.h"

enum { ENVS = 3, STEPS = 60 };

static const char *const modes[] = {"env.mode=NextStep", "env.mode=SameStep", "env.mode=Disabled"};
static Error err;

static Task *open_python(const char *name, const char *setting) {
    Config config = {0};
    if (setting) assert_ok(config_override(&config, setting, &err), err);
    const RondoEnv *env = python_env(name, &config, NULL, 0, &err);
    Task *task = env ? task_open(env, &config, NULL, 0, &err) : NULL;
    assert_ok(task, err);
    config_free(&config);
    return task;
}

static bool choose_by_step(const void *step, const PolicyBatch *batch, Error *unused) {
    (void)unused;
    for (const int *row = batch->rows; row < batch->rows + batch->count; row++) {
        int choice = (int)rng_below(rng_split(*(const uint64_t *)step + 1, (uint64_t)*row), 3);
        bool allowed = !batch->mask || batch->mask[*row * 3 + choice];
        ((int32_t *)batch->actions)[*row] = allowed ? choice : (choice + 1) % 3;
    }
    return true;
}

static EnvRunner *open_runner(const Task *task, Buffer *records) {
    EnvRunnerSetup setup = {.purpose = RONDO_TRAINING, .envs = ENVS};
    EnvRunner *runner = env_runner_open(task, &setup, NULL, &err);
    assert_ok(runner, err);
    env_runner_attach(runner, NULL, records);
    return runner;
}

// Environment 0 announces no seeds.
static void plan(EnvRunner *runner, int env, uint32_t number) {
    env_runner_plan(runner, env, number, rng_split(number + 1, (uint64_t)env));
    if (env > 0) env_runner_announce_seed(runner, env, rng_split(number + 2, (uint64_t)env));
}

// Appends to the records, and to the results of episodes. Halfway, it moves to a new vector if
// `moves` is set.
static void play(Buffer *records, Buffer *results, const Task *task, bool moves) {
    EnvRunner *runner = open_runner(task, records);
    for (int env = 0; env < ENVS; env++) plan(runner, env, 0);
    for (uint64_t step = 0; step < STEPS; step++) {
        assert_ok(env_runner_reset(runner, &err), err);
        if (moves && step == STEPS / 2) {
            Buffer state = {0};
            bool lost;
            assert_ok(env_runner_save(runner, &state, &err), err);
            env_runner_close(runner);
            runner = open_runner(task, records);
            assert_ok(env_runner_load(runner, &lost, state.data, state.size, &err), err);
            assert_false(lost);
            buffer_free(&state);
        }
        assert_ok(env_runner_step(runner, (Chooser){choose_by_step, &step}, &err), err);
        for (int env = 0; env < ENVS; env++) {
            const Episode *episode = &env_runner_episodes(runner)[env];
            if (episode->due) continue;
            float result[EPISODE_METRICS + 1] = {0};
            assert_ok(env_runner_finish(runner, result, env, &err), err);
            buffer_add(results, result, sizeof result);
            plan(runner, env, episode->number + 1);
        }
    }
    env_runner_close(runner);
}

TEST(in_each_mode_a_vector_plays_and_loads_as_single_environments_do) {
    Buffer expected = {0};
    Task *task = open_python("gym:vectors:Stroll", NULL);
    play(&expected, &expected, task, false);
    task_close(task);
    for (int i = 0; i < COUNT_OF(modes); i++) {
        Buffer found = {0};
        task = open_python("gym:vectors:strolls", modes[i]);
        assert_false(task->spec.flags & RONDO_UNREPEATABLE);
        play(&found, &found, task, true);
        task_close(task);
        assert_int_equal(found.size, expected.size);
        assert_memory_equal(found.data, expected.data, found.size);
        buffer_free(&found);
    }
    buffer_free(&expected);
}

// Returns the number of transitions.
static int check_countdowns(const Buffer *records, const Task *task) {
    Spaces spaces;
    task_spaces(task, &spaces);
    RecordLayout layout = record_layout(&spaces);
    float left[ENVS] = {0};
    int transitions = 0;
    for (size_t at = 0; at < records->size; at += (size_t)layout.bytes) {
        const RecordHeader *record = (const void *)(records->data + at);
        float frame = *(const float *)(records->data + at + layout.frames[0]);
        if (left[record->stream] == 0) {
            assert_true(record->kind == RECORD_FIRST && frame >= 2);
        } else {
            assert_true(frame == left[record->stream] - 1 && record->reward == 1);
            assert_int_equal(record->kind, frame == 0 ? RECORD_TRUNCATED : RECORD_MIDDLE);
            transitions++;
        }
        left[record->stream] = frame;
    }
    return transitions;
}

TEST(a_vector_with_one_generator_gives_final_observations_and_no_reset_step) {
    for (int i = 0; i < COUNT_OF(modes); i++) {
        Buffer records = {0}, results = {0};
        Task *task = open_python("gym:vectors:Counters", modes[i]);
        assert_true(task->spec.flags & RONDO_UNREPEATABLE);
        play(&records, &results, task, false);
        int transitions = check_countdowns(&records, task), episodes = 0;
        const float *result = (const void *)results.data;
        for (; (const char *)result < results.data + results.size; result += EPISODE_METRICS + 1) {
            assert_true(result[EPISODE_RETURN] == result[EPISODE_LENGTH]);
            episodes++;
        }
        assert_true(episodes >= ENVS * STEPS / 5);
        int resets = i == 0 ? episodes : 0; // those of the last step have not been taken
        assert_in_range(transitions, ENVS * STEPS - resets, ENVS * STEPS - MAX(resets - ENVS, 0));
        task_close(task);
        buffer_free(&records);
        buffer_free(&results);
    }
}

#define TRAIN "rondo train " SHORT_RUN " run.shards=2 run.envs=3 run.steps=960 run.horizon=960 "

TEST(a_killed_run_of_a_fixed_vector_has_the_bits_of_single_environments) {
    Process plain = process_start(TRAIN "env.name=gym:CartPole-v1 --run-dir plain");
    Process killed = process_start(TRAIN "env.name=gym:vectors:three_poles --run-dir killed "
                                         "run.log_rounds=1 run.checkpoint_seconds=0.001");
    EVENTUALLY(latest_steps("killed") >= 192);
    process_kill(&killed);
    process_expect(&plain, 0);
    run_expecting(0, "rondo train --run-dir killed");
    assert_true(tensors_hash("plain", "policy.safetensors") ==
                tensors_hash("killed", "policy.safetensors"));
    assert_contains(run_expecting(2, TRAIN "env.name=gym:vectors:three_poles run.envs=2"),
                    "a vector of 3 environments, and run.envs is 2");
}

TEST(gymnasiums_native_vector_trains_and_resumes_and_says_that_it_does_not_repeat) {
    Process check = process_start("rondo check-env gym:vectors:Counters --steps 50");
    run_expecting(0, TRAIN "env.name=gym:gymnasium:make_vec env.id=CartPole-v1 --run-dir native");
    assert_contains(run_expecting(0, "cat native/summary.json"), "\"repeatable\": false");
    assert_contains(run_expecting(0, "rondo train --run-dir native run.steps=1056"),
                    "open episodes were cut short");
    process_expect(&check, 0);
}

int main(void) {
    CHECK(setenv("PYTHONPATH", SOURCE_DIR "/tests/python", 1) == 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_each_mode_a_vector_plays_and_loads_as_single_environments_do),
        cmocka_unit_test(a_vector_with_one_generator_gives_final_observations_and_no_reset_step),
        cmocka_unit_test(a_killed_run_of_a_fixed_vector_has_the_bits_of_single_environments),
        cmocka_unit_test(
            gymnasiums_native_vector_trains_and_resumes_and_says_that_it_does_not_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

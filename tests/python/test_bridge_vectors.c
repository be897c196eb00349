// The bridge as a RondoEnv: its transitions, its states and its pictures.
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "actor/env/python/python.h"
#include "actor/env/spec.h"
#include "actor/env/task.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/support/process.h"

enum { ENVS = 3, MOST_BYTES = 512 };

typedef struct {
    _Alignas(float) uint8_t frames[RONDO_MAX_FIELDS][ENVS * MOST_BYTES];
    uint8_t status[ENVS], mask[ENVS * MOST_BYTES];
    float reward[ENVS], metrics[ENVS * RONDO_MAX_FIGURES];
} Outcomes;

typedef struct {
    const Task *task;
    void *vector;
    Outcomes seen;
    RondoStep out;
    uint64_t seeds[ENVS];
    union {
        int32_t choice;
        float real;
    } actions[ENVS * RONDO_MAX_ACTIONS];
    FILE *log;      // may be NULL
    bool announces; // the seed of the reset that follows each step
    RondoWhy why;
} BridgedGame;

#define call(game, function, ...) \
    (game)->task->env->function((game)->vector, __VA_ARGS__, &(game)->why)
#define must(game, ...) assert_ok(call(game, __VA_ARGS__) == RONDO_OK, (game)->why)

static Task *open_python(const char *name, const char *setting) {
    Config config = {0};
    Error err;
    if (setting) assert_ok(config_override(&config, setting, &err), err);
    const RondoEnv *env = python_env(name, &config, NULL, 0, &err);
    Task *task = env ? task_open(env, &config, NULL, 0, &err) : NULL;
    assert_ok(task, err);
    config_free(&config);
    return task;
}

static BridgedGame *game_new(const Task *task) {
    BridgedGame *game = NEW(BridgedGame);
    game->task = task;
    Outcomes *seen = &game->seen;
    game->out = (RondoStep){.size = sizeof(RondoStep),
                            .status = seen->status,
                            .reward = seen->reward,
                            .mask = seen->mask,
                            .figures = seen->metrics};
    for (int f = 0; f < RONDO_MAX_FIELDS; f++) game->out.frames[f] = seen->frames[f];
    assert_ok(task->env->create(&game->vector, task->handle, ENVS, RONDO_TRAINING, &game->why) ==
                  RONDO_OK,
              game->why);
    return game;
}

static void game_free(BridgedGame *game) {
    game->task->env->destroy(game->vector);
    free(game);
}

static json_t *numbers(const void *data, size_t count, bool real) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        double value = real ? ((const float *)data)[i] : (float)((const uint8_t *)data)[i];
        json_array_append_new(array, isnan(value) ? json_null() : json_real(value));
    }
    return array;
}

static json_t *newest_frames(const BridgedGame *game, size_t env, bool first) {
    json_t *frames = json_array();
    for (uint32_t f = 0; f < game->task->spec.field_count; f++) {
        const RondoField *field = &game->task->spec.fields[f];
        size_t bytes = spec_frame_bytes(field), real = field->type == RONDO_F32;
        const uint8_t *oldest = game->seen.frames[f] + env * field->history * bytes;
        const uint8_t *newest = oldest + (field->history - 1) * bytes;
        if (first) assert_memory_equal(oldest, newest, bytes);
        json_array_append_new(frames, numbers(newest, real ? bytes / sizeof(float) : bytes, real));
    }
    return frames;
}

static void note(const BridgedGame *game, size_t env, bool first) {
    const RondoSpec *spec = &game->task->spec;
    json_t *action = json_array();
    size_t choices = 0;
    for (size_t a = 0; a < spec->actions.count; a++) {
        size_t at = env * spec->actions.count + a;
        json_array_append_new(action, spec->actions.kind == RONDO_DISCRETE
                                          ? json_integer(game->actions[at].choice)
                                          : json_real(game->actions[at].real));
        choices += spec->actions.masked ? spec->actions.choices[a] : 0;
    }
    json_t *entry = json_pack(
        "{sisisfsosososo}", "env", (int)env, "status", game->seen.status[env], "reward",
        game->seen.reward[env], "frames", newest_frames(game, env, first), "action", action, "mask",
        numbers(game->seen.mask + env * choices, choices, false), "metrics",
        numbers(game->seen.metrics + env * spec->figure_count, spec->figure_count, true));
    if (first) json_object_set_new(entry, "seed", json_integer((json_int_t)game->seeds[env]));
    assert_true(json_dumpf(entry, game->log, 0) == 0 && fputc('\n', game->log) != EOF);
    json_decref(entry);
}

static void draw_actions(BridgedGame *game, uint64_t key) {
    const RondoActions *space = &game->task->spec.actions;
    for (uint32_t i = 0; i < ENVS * space->count; i++) {
        uint64_t bits = rng_split(key, i), a = i % space->count;
        if (space->kind == RONDO_DISCRETE)
            game->actions[i].choice = (int32_t)rng_below(bits, space->choices[a]);
        else // at a bound a third of the time
            game->actions[i].real = fminf(3 * rng_uniform(bits) - 1, 1) * space->high[a];
    }
}

static uint64_t seed_at(uint64_t t, uint64_t env) { return rng_split(t + 1, env) >> 1; }

// Step t resets what has ended, and then moves all but one environment, or all.
static void play(BridgedGame *game, uint64_t from, uint64_t to) {
    for (uint64_t t = from; t < to; t++) {
        uint8_t chosen[ENVS];
        for (size_t i = 0; i < ENVS; i++) {
            chosen[i] = game->seen.status[i] != RONDO_ACTS;
            game->seeds[i] = seed_at(t, i);
        }
        if (memchr(chosen, 1, ENVS)) must(game, reset, chosen, game->seeds, &game->out);
        for (size_t i = 0; game->log && i < ENVS; i++)
            if (chosen[i]) note(game, i, true);
        draw_actions(game, rng_mix(t + 1));
        for (size_t i = 0; i < ENVS; i++) chosen[i] = t % 8 != i;
        for (uint32_t i = 0; game->announces && i < ENVS; i++) // now and then a wrong one
            python_announce_seed(game->task->env, game->vector, i,
                                 seed_at(t + 1, i) + (t % 5 == 0));
        must(game, step, chosen, game->actions, &game->out);
        for (size_t i = 0; game->log && i < ENVS; i++)
            if (chosen[i]) note(game, i, false);
    }
}

TEST(transitions_equal_those_of_a_plain_loop) {
    const char *names[] = {"CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "Walk",
                           "Nested",      "Steered",     "Geared"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        char name[64];
        text_format(name, sizeof name, "gym:%s%s",
                    strchr(names[i], '-') ? "" : "samples:", names[i]);
        Task *task = open_python(name, NULL);
        assert_false(task->spec.flags & RONDO_UNREPEATABLE);
        BridgedGame *game = game_new(task);
        assert_non_null(game->log = fopen(scratch_path("log").text, "w"));
        play(game, 0, 125);
        game->announces = true;
        play(game, 125, 250);
        assert_int_equal(fclose(game->log), 0);
        game_free(game);
        task_close(task);
        assert_contains(run_expecting(0, "python -m plain_loop %s log", names[i]), "the same");
    }
}

typedef struct {
    uint8_t *data;
    size_t bytes;
} Saved;

static Saved save(BridgedGame *game) {
    Saved saved = {.data = memory_zeroed(ENVS, game->task->spec.state_bytes + 1)};
    must(game, save, saved.data, &saved.bytes);
    return saved;
}

// Returns what `load` does after so many steps. If that is RONDO_OK, the copy must go on alike.
static int load_after(uint64_t steps, const char *name, const char *setting) {
    Task *task = open_python(name, setting);
    BridgedGame *game = game_new(task), *copy = game_new(task);
    play(game, 0, steps);
    Saved saved = save(game);
    assert_int_equal(call(copy, load, saved.data, saved.bytes + 1), RONDO_FAILED);
    assert_contains(copy->why.text, "damaged");
    int result = call(copy, load, saved.data, saved.bytes);
    copy->seen = game->seen;
    copy->announces = true; // the two take turns with one shared memory
    for (uint64_t t = steps; result == RONDO_OK && t < steps + 40; t++) {
        play(game, t, t + 1);
        play(copy, t, t + 1);
        assert_memory_equal(&game->seen, &copy->seen, sizeof game->seen);
    }
    free(saved.data);
    game_free(game);
    game_free(copy);
    task_close(task);
    return result;
}

TEST(a_loaded_vector_goes_on_alike) {
    assert_int_equal(load_after(45, "gym:samples:Steered", NULL), RONDO_OK);
    assert_int_equal(load_after(45, "gym:samples:Copied-v0", NULL), RONDO_OK);
    assert_int_equal(load_after(45, "gym:Ant-v5", "env.max_episode_steps=60"), RONDO_OK);
}

TEST(a_replay_that_differs_is_lost) {
    assert_int_equal(load_after(300, "gym:samples:Drifting", "env.length=1000"), RONDO_OK);
    assert_int_equal(load_after(400, "gym:samples:Drifting", "env.length=1000"), RONDO_LOST);
}

// 256 KiB hold 1,024 of its actions, and each environment rests for one step in eight.
TEST(an_episode_past_the_bound_is_lost) {
    assert_int_equal(load_after(1160, "gym:samples:Wide", "env.length=2000"), RONDO_OK);
    assert_int_equal(load_after(1180, "gym:samples:Wide", "env.length=2000"), RONDO_LOST);
}

TEST(each_way_of_not_repeating_is_noticed) {
    const char *cases[][2] = {{"gym:samples:Unseeded", "another episode"},
                              {"gym:samples:Imported", "a second process"},
                              {"gym:samples:Forgetful", "after rondo_load"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Task *task = open_python(cases[i][0], NULL);
        assert_true(task->spec.flags & RONDO_UNREPEATABLE);
        assert_contains(task->spec.notes, cases[i][1]);
        assert_false(python_traits(task).isolated);
        task_close(task);
    }
}

TEST(copies_that_share_state_get_a_process_each_and_load) {
    assert_int_equal(load_after(45, "gym:samples:GloballySeeded", NULL), RONDO_OK);
    assert_int_equal(load_after(45, "gym:awkward:SharedAndCopied", NULL), RONDO_OK);
    Task *task = open_python("gym:awkward:SharedAndUnseeded", NULL);
    assert_true(python_traits(task).isolated);
    task_close(task);
}

TEST(an_announced_reset_needs_no_exchange) {
    Task *task = open_python("gym:samples:Quick", "env.length=1");
    BridgedGame *game = game_new(task);
    uint8_t all[ENVS] = {1, 1, 1};
    must(game, reset, all, game->seeds, &game->out);
    Outcomes first = game->seen;
    for (uint32_t i = 0; i < ENVS; i++) python_announce_seed(task->env, game->vector, i, 0);
    must(game, step, all, game->actions, &game->out);
    assert_int_equal(game->seen.status[0], RONDO_TRUNCATED);

    static atomic_uint messages;
    python_count_progress(&messages);
    must(game, reset, all, game->seeds, &game->out);
    assert_int_equal(messages, 0);
    assert_memory_equal(&game->seen, &first, sizeof first);
    must(game, reset, all, game->seeds, &game->out);
    assert_int_not_equal(messages, 0);
    python_count_progress(NULL);
    game_free(game);
    task_close(task);
}

TEST(a_picture_is_scaled_by_averaging) {
    Task *task = open_python("gym:samples:Quick", NULL);
    BridgedGame *game = game_new(task);
    play(game, 0, 1);
    uint8_t pixels[12], expected[12] = {50, 25, 10, [9] = 1, 2, 3};
    RondoImage image = {2, 2, pixels};
    must(game, draw, 1, &image);
    assert_memory_equal(pixels, expected, sizeof pixels);
    game_free(game);
    task_close(task);
}

int main(void) {
    CHECK(setenv("PYTHONPATH", SOURCE_DIR "/tests/python", 1) == 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transitions_equal_those_of_a_plain_loop),
        cmocka_unit_test(a_loaded_vector_goes_on_alike),
        cmocka_unit_test(a_replay_that_differs_is_lost),
        cmocka_unit_test(an_episode_past_the_bound_is_lost),
        cmocka_unit_test(each_way_of_not_repeating_is_noticed),
        cmocka_unit_test(copies_that_share_state_get_a_process_each_and_load),
        cmocka_unit_test(an_announced_reset_needs_no_exchange),
        cmocka_unit_test(a_picture_is_scaled_by_averaging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

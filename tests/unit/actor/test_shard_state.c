// A segment is a pure function of the state, the version and the seed.
#include "actor/env/registry.h"
#include "common/base/rng.h"
#include "tests/support/player.h"
#include "tests/support/scripted_env.h"
#include "tests/support/testing.h"

static const Exploration exploring = {.epsilon = 0.3f};
static const Script busiest = {.agents = 3, .pixel_history = 3, .past = 9, .masked = true};

static Player explorer_of(Task *task) {
    Player player = player_of(task);
    player.acting.behavior.exploration = &exploring;
    return player;
}

static Shard *open_shard(const Player *player, const ShardSetup *setup, const Buffer *state) {
    Error err;
    Shard *shard = shard_open(player->task, setup, state->data, state->size, NULL, &err);
    assert_ok(shard, err);
    return shard;
}

static void assert_same_bytes(const Buffer *a, const Buffer *b) {
    assert_int_equal(a->size, b->size);
    assert_memory_equal(a->data, b->data, a->size);
}

static void assert_player_survives_reopening(Player player, int rollout, int rounds) {
    player.acting.behavior.exploration = &exploring;
    ShardSetup setup = {.seed = 7, .index = 2, .envs = 5, .rollout = rollout};
    setup.state_width = policy_state_width(&player.spec);
    Buffer saved = {0}, ran_on = {0}, reopened = {0};
    Shard *steady = open_shard(&player, &setup, &saved);
    uint32_t episodes = 0;
    for (int round = 0; round < rounds; round++) {
        player_round(&player, steady, &setup, round, &ran_on);
        Shard *moved = open_shard(&player, &setup, &saved);
        Segment segment = player_round(&player, moved, &setup, round, &reopened);
        shard_close(moved);
        assert_same_bytes(&ran_on, &reopened);
        episodes += segment.header.episode_count;
        saved.size = 0;
        buffer_add(&saved, segment.state, segment.header.state_bytes);
    }
    assert_true(episodes >= 5);
    shard_close(steady);
    buffer_free(&saved);
    buffer_free(&ran_on);
    buffer_free(&reopened);
    player_free(&player);
}

static void assert_reopening_changes_nothing(Task *task, int rollout, int rounds) {
    assert_player_survives_reopening(player_of(task), rollout, rounds);
}

TEST(a_reopened_shard_gives_the_same_bytes) {
    const Script scripts[] = {{0}, {.level_history = 4}, {.agents = 2}, {.agents = 64}, busiest};
    for (int i = 0; i < COUNT_OF(scripts); i++) {
        assert_reopening_changes_nothing(scripted_task(&scripts[i]), 1, 50);
        assert_reopening_changes_nothing(scripted_task(&scripts[i]), 7, 10);
    }
    assert_player_survives_reopening(player_with_cell(scripted_task(&busiest), "lstm 5"), 1, 50);
    assert_player_survives_reopening(player_with_cell(builtin_task("recall"), "gru 8"), 8, 6);
}

TEST(so_does_one_of_a_built_in_environment) {
    for (int i = 0; builtin_envs[i]; i++) {
        Task *task = builtin_task(builtin_envs[i]->name);
        if (task->spec.actions.kind == RONDO_DISCRETE)
            assert_reopening_changes_nothing(task, 13, 60);
        else
            task_close(task);
    }
}

static bool choose_within_bounds(const void *context, const PolicyBatch *batch, Error *err) {
    (void)err;
    const ActionSpace *space = context;
    for (int i = 0; i < batch->count; i++) {
        size_t row = batch->rows[i];
        float share = rng_uniform(batch->draws[row]);
        for (int a = 0; a < space->count; a++)
            ((float *)batch->actions)[row * space->count + a] =
                space->low[a] + share * (space->high[a] - space->low[a]);
        batch->log_probs[row] = share;
    }
    return true;
}

// Appends the step's records and results, and then the state, whose place it returns.
static size_t step_continuously(EnvRunner *runner, Buffer *out, uint32_t step) {
    Error err;
    const Spaces *spaces = env_runner_spaces(runner);
    out->size = 0;
    env_runner_attach(runner, NULL, out);
    env_runner_set_draws(runner, 0, step);
    assert_ok(env_runner_step(runner, (Chooser){choose_within_bounds, &spaces->actions}, &err),
              err);
    if (!env_runner_episodes(runner)->due) {
        float results[EPISODE_METRICS + SPACES_MAX_METRICS];
        if (step) assert_ok(env_runner_finish(runner, results, 0, &err), err);
        if (step) buffer_add(out, results, episode_width(spaces) * sizeof(float));
        env_runner_plan(runner, 0, step, step);
        assert_ok(env_runner_reset(runner, &err), err);
    }
    size_t state_at = out->size;
    assert_ok(env_runner_save(runner, out, &err), err);
    return state_at;
}

static void assert_continuous_state_is_whole(Task *task) {
    Error err;
    EnvRunnerSetup setup = {.envs = 1};
    EnvRunner *steady = env_runner_open(task, &setup, NULL, &err);
    Buffer ran_on = {0}, reopened = {0};
    size_t at = step_continuously(steady, &ran_on, 0);
    for (uint32_t step = 1; step < 250; step++) {
        EnvRunner *moved = env_runner_open(task, &setup, NULL, &err);
        bool lost = true;
        assert_ok(env_runner_load(moved, &lost, ran_on.data + at, ran_on.size - at, &err), err);
        assert_false(lost);
        step_continuously(moved, &reopened, step);
        env_runner_close(moved);
        at = step_continuously(steady, &ran_on, step);
        assert_same_bytes(&ran_on, &reopened);
    }
    assert_true(env_runner_episodes(steady)->number > 0);
    env_runner_close(steady);
    buffer_free(&ran_on);
    buffer_free(&reopened);
    task_close(task);
}

TEST(so_does_a_env_runner_with_continuous_actions) {
    assert_continuous_state_is_whole(builtin_task("pendulum"));
    assert_continuous_state_is_whole(scripted_task(&(Script){.agents = 3, .continuous = true}));
}

// The records of one environment in a first round, without their stream numbers.
static Buffer stream_of(const Player *player, ShardSetup setup, int env) {
    Buffer bytes = {0}, stream = {0};
    Shard *shard = open_shard(player, &setup, &bytes);
    Segment segment = player_round(player, shard, &setup, 0, &bytes);
    size_t size = record_layout(&player->spec.spaces).bytes;
    for (size_t i = 0; i < segment.header.record_count; i++) {
        RecordHeader *header = (RecordHeader *)(segment.records + i * size);
        if (header->stream != env) continue;
        header->stream = 0;
        buffer_add(&stream, header, size);
    }
    shard_close(shard);
    buffer_free(&bytes);
    return stream;
}

TEST(an_environment_follows_from_the_seed_and_its_number_in_the_run) {
    Player player = explorer_of(scripted_task(&(Script){0}));
    Buffer streams[] = {
        stream_of(&player, (ShardSetup){.seed = 1, .index = 0, .envs = 6, .rollout = 40}, 5),
        stream_of(&player, (ShardSetup){.seed = 1, .index = 2, .envs = 2, .rollout = 40}, 1),
        stream_of(&player, (ShardSetup){.seed = 1, .index = 1, .envs = 2, .rollout = 40}, 1),
        stream_of(&player, (ShardSetup){.seed = 2, .index = 2, .envs = 2, .rollout = 40}, 1),
    };
    assert_same_bytes(&streams[0], &streams[1]);
    assert_memory_not_equal(streams[0].data, streams[2].data,
                            MIN(streams[0].size, streams[2].size));
    assert_memory_not_equal(streams[0].data, streams[3].data,
                            MIN(streams[0].size, streams[3].size));
    for (int i = 0; i < COUNT_OF(streams); i++) buffer_free(&streams[i]);
    player_free(&player);
}

// Returns whether the state was refused. If not, any segment that follows must be sound.
static bool try_state(const Player *player, const ShardSetup *setup, const void *saved,
                      size_t size) {
    Error err;
    Shard *shard = shard_open(player->task, setup, saved, size, NULL, &err);
    if (!shard) return true;
    Buffer bytes = {0};
    Segment segment;
    if (shard_act(shard, &bytes, 1, &player->acting, &err))
        assert_ok(segment_parse(&segment, bytes.data, bytes.size, &player->spec.spaces, setup->envs,
                                setup->rollout, setup->state_width, &err),
                  err);
    buffer_free(&bytes);
    shard_close(shard);
    return false;
}

static void assert_damage_is_contained(Task *task) {
    Player player = explorer_of(task);
    ShardSetup setup = {.seed = 3, .envs = 2, .rollout = 3};
    Buffer bytes = {0};
    Shard *shard = open_shard(&player, &setup, &bytes);
    Segment segment = player_round(&player, shard, &setup, 0, &bytes);
    uint8_t *saved = (uint8_t *)segment.state;
    size_t size = segment.header.state_bytes;

    assert_false(try_state(&player, &setup, saved, size));
    for (size_t cut = 1; cut < size; cut++) assert_true(try_state(&player, &setup, saved, cut));
    assert_true(try_state(&player, &setup, saved, size + 1));
    int refused = 0;
    for (size_t at = 0; at + 1 < size; at++) {
        const uint8_t kept[2] = {saved[at], saved[at + 1]};
        const uint8_t damage[3][2] = {{0xff, 0x7f}, {0, kept[1]}, {kept[0] ^ 2, kept[1]}};
        for (int i = 0; i < COUNT_OF(damage); i++) {
            memcpy(saved + at, damage[i], 2);
            refused += try_state(&player, &setup, saved, size);
        }
        memcpy(saved + at, kept, 2);
    }
    assert_true(refused > 0);
    shard_close(shard);
    buffer_free(&bytes);
    player_free(&player);
}

// It follows the episode's number, length and three sets of agents, the return, and three flags.
TEST(a_hidden_state_that_is_not_finite_is_refused) {
    enum { HIDDEN_AT = 2 * sizeof(uint32_t) + 3 + sizeof(double) + 3 };
    Player player = player_with_cell(builtin_task("recall"), "mingru 4");
    ShardSetup setup = {.envs = 1, .rollout = 3, .state_width = 4};
    Buffer bytes = {0};
    Shard *shard = open_shard(&player, &setup, &bytes);
    Segment segment = player_round(&player, shard, &setup, 0, &bytes);
    memcpy((uint8_t *)segment.state + HIDDEN_AT, &(float){NAN}, sizeof(float));
    Error err;
    assert_null(
        shard_open(player.task, &setup, segment.state, segment.header.state_bytes, NULL, &err));
    assert_contains(err.text, "a hidden state that is not finite");
    shard_close(shard);
    buffer_free(&bytes);
    player_free(&player);
}

TEST(a_damaged_state_is_refused_or_harmless) {
    assert_damage_is_contained(scripted_task(&busiest));
    assert_damage_is_contained(builtin_task("snake"));
    assert_damage_is_contained(builtin_task("cartpole"));
}

TEST(snakes_state_is_a_small_part_of_its_segment) {
    Player player = explorer_of(builtin_task("snake"));
    ShardSetup setup = {.seed = 1, .envs = 16, .rollout = 8};
    Buffer bytes = {0};
    Shard *shard = open_shard(&player, &setup, &bytes);
    Segment segment = player_round(&player, shard, &setup, 0, &bytes);
    assert_in_range(segment.header.state_bytes, 1, bytes.size / 4);
    shard_close(shard);
    buffer_free(&bytes);
    player_free(&player);
}

static uint64_t fingerprint_of(Task *task) {
    uint64_t hash = 1;
    WatchdogCounter watchdog_counter = 0;
    Error err;
    assert_ok(task_fingerprint(task, &hash, &watchdog_counter, &err), err);
    assert_true(watchdog_counter % 2 == 0 && (watchdog_counter > 0) == (hash != 0));
    task_close(task);
    return hash;
}

TEST(fingerprints_repeat_and_tell_rules_apart) {
    static const Beat one[] = {{"A", {0}}, {"T", {1}}},
                      next_up[] = {{"A", {0}}, {"T", {1.0000001f}}};
    uint64_t hash = fingerprint_of(scripted_task(&(Script){.beats = one}));
    assert_int_equal(hash, fingerprint_of(scripted_task(&(Script){.beats = one})));
    assert_int_not_equal(hash, fingerprint_of(scripted_task(&(Script){.beats = next_up})));
    assert_int_not_equal(hash, fingerprint_of(scripted_task(&busiest)));
    assert_int_equal(0, fingerprint_of(scripted_task(&(Script){.flags = RONDO_UNREPEATABLE})));
    for (int i = 0; builtin_envs[i]; i++) {
        hash = fingerprint_of(builtin_task(builtin_envs[i]->name));
        assert_int_not_equal(hash, 0);
        assert_int_equal(hash, fingerprint_of(builtin_task(builtin_envs[i]->name)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reopened_shard_gives_the_same_bytes),
        cmocka_unit_test(so_does_one_of_a_built_in_environment),
        cmocka_unit_test(so_does_a_env_runner_with_continuous_actions),
        cmocka_unit_test(an_environment_follows_from_the_seed_and_its_number_in_the_run),
        cmocka_unit_test(a_hidden_state_that_is_not_finite_is_refused),
        cmocka_unit_test(a_damaged_state_is_refused_or_harmless),
        cmocka_unit_test(snakes_state_is_a_small_part_of_its_segment),
        cmocka_unit_test(fingerprints_repeat_and_tell_rules_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "actor/rollout/shard.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "actor/rollout/opponent.h"
#include "common/base/arena.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/data/segment.h"
#include "common/policy/noise_hold.h"

struct Shard {
    ShardSetup setup;
    EnvRunner *runner;
    Arena *arena;
    float *results; // [envs * rollout, width]  of the episodes that ended in this round
    size_t result_count, width;
    size_t record_bytes;
    float *hidden; // the agents' when the round began; NULL unless the policy is recurrent
    size_t hidden_bytes;
    bool lost; // load returned RONDO_LOST: the next segment gets SEGMENT_EPISODES_LOST
};

static int64_t env_in_run(const ShardSetup *setup, int env) {
    return (int64_t)setup->index * setup->envs + env;
}

static uint64_t episode_seed(const Shard *shard, int env, uint32_t number) {
    uint64_t env_id = (uint64_t)env_in_run(&shard->setup, env);
    return rng_bits(shard->setup.seed, RNG_TRAINING_EPISODE, env_id, number);
}

// Whether an episode has an opponent, and on which side, follows from its number alone.
static void pair_players(Shard *shard, int env) {
    const ShardSetup *setup = &shard->setup;
    if (setup->opponent_share == 0) return;
    uint32_t number = env_runner_episodes(shard->runner)[env].number;
    uint64_t bits = rng_bits(setup->seed, RNG_PAIRING, (uint64_t)env_in_run(setup, env), number);
    if (rng_uniform(bits) < setup->opponent_share)
        env_runner_give_opponent(shard->runner, env, (int)rng_below(bits, SIDES));
}

static void plan_episode(Shard *shard, int env, uint32_t number) {
    env_runner_plan(shard->runner, env, number, episode_seed(shard, env, number));
    env_runner_announce_seed(shard->runner, env, episode_seed(shard, env, number + 1));
    pair_players(shard, env);
}

static bool allocate(Shard *shard, Error *err) {
    const Spaces *spaces = env_runner_spaces(shard->runner);
    shard->width = (size_t)episode_width(spaces);
    shard->record_bytes = (size_t)record_layout(spaces).bytes;
    shard->arena = arena_new(host_allocator, host_memory_available());
    size_t most_episodes = (size_t)shard->setup.envs * (size_t)shard->setup.rollout;
    shard->results = arena_take(shard->arena, most_episodes, shard->width * sizeof(float));
    shard->hidden_bytes = (size_t)shard->setup.envs * (size_t)spaces->agents *
                          (size_t)shard->setup.state_width * sizeof(float);
    if (shard->hidden_bytes) shard->hidden = arena_take(shard->arena, 1, shard->hidden_bytes);
    return arena_ok(shard->arena) ||
           failure(err, "%d steps of %d environments need more memory than is free",
                   shard->setup.rollout, shard->setup.envs);
}

// The resets wait for shard_act, since their records belong to the next segment. A lost episode's
// streams just stop, as truncated ones do: the last frame has no successor and is not terminal.
static bool restore(Shard *shard, const void *state, size_t bytes, Error *err) {
    if (bytes && !env_runner_load(shard->runner, &shard->lost, state, bytes, err)) return false;
    const Episode *episodes = env_runner_episodes(shard->runner);
    for (int env = 0; env < shard->setup.envs; env++)
        if (bytes && !shard->lost)
            pair_players(shard, env);
        else
            plan_episode(shard, env, shard->lost ? episodes[env].number + 1 : 0);
    return true;
}

Shard *shard_open(const Task *task, const ShardSetup *setup, const void *state, size_t bytes,
                  WatchdogCounter *watchdog_counter, Error *err) {
    Shard *shard = NEW(Shard);
    shard->setup = *setup;
    EnvRunnerSetup vector = {RONDO_TRAINING, setup->envs, env_in_run(setup, 0), setup->state_width};
    shard->runner = env_runner_open(task, &vector, watchdog_counter, err);
    if (shard->runner && allocate(shard, err) && restore(shard, state, bytes, err)) return shard;
    shard_close(shard);
    return NULL;
}

void shard_close(Shard *shard) {
    if (!shard) return;
    env_runner_close(shard->runner);
    arena_free(shard->arena);
    free(shard);
}

// One step of every environment, and then a reset of those whose episode ended.
static bool take_step(Shard *shard, uint64_t step, const Acting *acting, Error *err) {
    const ShardSetup *setup = &shard->setup;
    EnvRunner *runner = shard->runner;
    int hold = policy_noise_hold(acting->behavior.policy, acting->behavior.exploration);
    for (int env = 0; env < setup->envs; env++) {
        uint64_t env_id = (uint64_t)env_in_run(setup, env);
        uint64_t drawn_at = hold > 1 ? noise_hold_start(setup->seed, env_id, step, hold) : step;
        env_runner_set_draws(runner, env, rng_bits(setup->seed, RNG_EXPLORE, env_id, drawn_at));
    }
    if (!opponent_step(runner, chooser_of(&acting->behavior), &acting->opponent, NULL, err))
        return false;

    const Episode *episodes = env_runner_episodes(runner);
    for (int env = 0; env < setup->envs; env++) {
        if (episodes[env].due) continue; // an agent acts next, so the episode goes on
        float *results = shard->results + shard->result_count++ * shard->width;
        if (!env_runner_finish(runner, results, env, err)) return false;
        plan_episode(shard, env, episodes[env].number + 1);
    }
    return env_runner_reset(runner, err);
}

static bool take_steps(Shard *shard, int64_t round, const Acting *acting, Error *err) {
    shard->result_count = 0;
    if (!env_runner_reset(shard->runner, err)) return false;
    for (int t = 0; t < shard->setup.rollout; t++) {
        uint64_t step = (uint64_t)round * (uint64_t)shard->setup.rollout + (uint64_t)t;
        if (acting->stopping && *acting->stopping) return failure(err, "the actor is stopping");
        if (!take_step(shard, step, acting, err))
            return failure_in(err, "the shard's step %" PRIu64, step + 1);
    }
    return true;
}

bool shard_act(Shard *shard, Buffer *out, int64_t round, const Acting *acting, Error *err) {
    SegmentHeader header = {.flags = shard->lost ? SEGMENT_EPISODES_LOST : 0};
    size_t header_at = out->size, records_at = header_at + sizeof header;
    shard->lost = false;
    buffer_extend(out, sizeof header);

    env_runner_attach(shard->runner, acting->watchdog_counter, out);
    if (shard->hidden) env_runner_copy_hidden(shard->runner, shard->hidden);
    if (!take_steps(shard, round, acting, err)) return false;
    header.record_count = (uint32_t)((out->size - records_at) / shard->record_bytes);

    header.episode_count = (uint32_t)shard->result_count;
    buffer_add(out, shard->results, shard->result_count * shard->width * sizeof(float));
    if (shard->hidden) buffer_add(out, shard->hidden, shard->hidden_bytes);

    size_t state_at = out->size;
    if (!env_runner_save(shard->runner, out, err)) return false;
    if (out->size - state_at > UINT32_MAX) return failure(err, "the shard's state is over 4 GB");
    header.state_bytes = (uint32_t)(out->size - state_at);

    memcpy(out->data + header_at, &header, sizeof header);
    return true;
}

#include "actor/shard.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/arena.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/policy/segment.h"

struct Shard {
    ShardSetup setup;
    Stepper *stepper;
    Arena *arena;
    float *results; // [envs * rollout, width]  of the episodes that ended in this round
    size_t result_count, width;
    size_t record_bytes;
    bool lost; // the next segment has to say so
};

static int64_t env_in_run(const ShardSetup *setup, int env) {
    return (int64_t)setup->index * setup->envs + env;
}

static void plan_episode(Shard *shard, int env, uint32_t number) {
    uint64_t who = (uint64_t)env_in_run(&shard->setup, env);
    uint64_t seed = rng_bits(shard->setup.seed, RNG_TRAINING_EPISODE, who, number);
    stepper_plan(shard->stepper, env, number, seed);
}

static bool allocate(Shard *shard, Error *err) {
    const Spaces *spaces = stepper_spaces(shard->stepper);
    shard->width = (size_t)episode_width(spaces);
    shard->record_bytes = (size_t)record_layout(spaces).bytes;
    shard->arena = arena_new(host_allocator, host_memory_available());
    size_t most_episodes = (size_t)shard->setup.envs * (size_t)shard->setup.rollout;
    shard->results = arena_take(shard->arena, most_episodes, shard->width * sizeof(float));
    return arena_ok(shard->arena) ||
           failure(err, "%d steps of %d environments need more memory than is free",
                   shard->setup.rollout, shard->setup.envs);
}

// The resets wait for shard_act, since their records belong to the next segment. A lost episode's
// streams just stop, as truncated ones do: the last frame has no successor and is not terminal.
static bool restore(Shard *shard, const void *state, size_t bytes, Error *err) {
    if (bytes && !stepper_load(shard->stepper, &shard->lost, state, bytes, err)) return false;
    if (bytes && !shard->lost) return true;
    const Episode *episodes = stepper_episodes(shard->stepper);
    for (int env = 0; env < shard->setup.envs; env++)
        plan_episode(shard, env, shard->lost ? episodes[env].number + 1 : 0);
    return true;
}

Shard *shard_open(const Task *task, const ShardSetup *setup, const void *state, size_t bytes,
                  Pulse *pulse, Error *err) {
    Shard *shard = NEW(Shard);
    shard->setup = *setup;
    StepperSetup vector = {RONDO_TRAINING, setup->envs, env_in_run(setup, 0)};
    shard->stepper = stepper_open(task, &vector, pulse, err);
    if (shard->stepper && allocate(shard, err) && restore(shard, state, bytes, err)) return shard;
    shard_close(shard);
    return NULL;
}

void shard_close(Shard *shard) {
    if (!shard) return;
    stepper_close(shard->stepper);
    arena_free(shard->arena);
    free(shard);
}

static bool take_step(Shard *shard, uint64_t step, const Acting *acting, Error *err) {
    const ShardSetup *setup = &shard->setup;
    Stepper *stepper = shard->stepper;
    for (int env = 0; env < setup->envs; env++) {
        uint64_t who = (uint64_t)env_in_run(setup, env);
        stepper_set_draws(stepper, env, rng_bits(setup->seed, RNG_EXPLORE, who, step));
    }
    if (!stepper_step(stepper, chooser_of(acting), err)) return false;

    const Episode *episodes = stepper_episodes(stepper);
    for (int env = 0; env < setup->envs; env++) {
        if (episodes[env].due) continue;
        float *results = shard->results + shard->result_count++ * shard->width;
        if (!stepper_finish(stepper, results, env, err)) return false;
        plan_episode(shard, env, episodes[env].number + 1);
    }
    return stepper_reset(stepper, err);
}

static bool take_steps(Shard *shard, int64_t round, const Acting *acting, Error *err) {
    shard->result_count = 0;
    if (!stepper_reset(shard->stepper, err)) return false;
    for (int t = 0; t < shard->setup.rollout; t++) {
        uint64_t step = (uint64_t)round * (uint64_t)shard->setup.rollout + (uint64_t)t;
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

    stepper_attach(shard->stepper, acting->pulse, out);
    if (!take_steps(shard, round, acting, err)) return false;
    header.record_count = (uint32_t)((out->size - records_at) / shard->record_bytes);

    header.episode_count = (uint32_t)shard->result_count;
    buffer_add(out, shard->results, shard->result_count * shard->width * sizeof(float));

    size_t state_at = out->size;
    if (!stepper_save(shard->stepper, out, err)) return false;
    if (out->size - state_at > UINT32_MAX) return failure(err, "the shard's state is over 4 GB");
    header.state_bytes = (uint32_t)(out->size - state_at);

    memcpy(out->data + header_at, &header, sizeof header);
    return true;
}

int64_t shard_state_bytes(const Task *task, int envs) { return stepper_state_bytes(task, envs); }

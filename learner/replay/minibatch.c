#include "learner/replay/minibatch.h"

#include "learner/replay/batch.h"
#include "learner/replay/minibatch_kernels.h"
#include "learner/replay/sequences.h"

// A whole rollout is evaluated in chunks of B rows, or of this many if B is smaller.
enum { MIN_EVALUATION_ROWS = 256 };

EpochShape epoch_shape(const Spaces *spaces, const RunShape *shape, int batch, bool recurrent) {
    int64_t streams = (int64_t)shape->shards * shape->envs * spaces->agents;
    int stream_steps = rollout_stream_steps(spaces, shape);
    if (recurrent) return sequences_shape(streams, shape->rollout, stream_steps, batch);
    int64_t count = ceil_div(streams * shape->rollout, batch);
    int rows = (int)ceil_div(streams * stream_steps, count);
    return (EpochShape){.count = (int)count, .rows = rows, .steps = 1, .sequences = rows};
}

void minibatch_init(Minibatch *batch, const Rollout *rollout, const RunShape *shape, int size,
                    Arena *arena) {
    const Spaces *spaces = rollout->replay->spaces;
    EpochShape epoch = epoch_shape(spaces, shape, size, rollout_is_recurrent(rollout));
    int max_rows = MAX(epoch.rows, MIN_EVALUATION_ROWS);
    *batch =
        (Minibatch){.rollout = rollout, .epoch = epoch, .max_rows = max_rows, .seed = shape->seed};
    batch->slice = ARENA_ARRAY(arena, EpochSlice, 1);
    batch->point = ARENA_ARRAY(arena, int32_t, max_rows);
    batch->weight = ARENA_ARRAY(arena, float, epoch.rows);
    batch->refs = ARENA_ARRAY(arena, ObsRef, max_rows);
    batch->obs = arena_take(arena, max_rows, spaces_observation_size(spaces) * sizeof(float));
    batch->action = arena_take(arena, max_rows, spaces->actions.count * sizeof(int32_t));
    if (!spaces->actions.continuous)
        batch->forbidden =
            arena_take(arena, max_rows, spaces_choice_count(spaces) * sizeof(int32_t));
    if (rollout_is_recurrent(rollout)) sequences_allocate(batch, arena);
}

static void gather_actions(const Minibatch *batch, const ObsRef *refs, int rows) {
    const Replay *replay = batch->rollout->replay;
    const Spaces *spaces = replay->spaces;
    minibatch_actions(
        replay->device, spaces->actions.count, rows,
        (MinibatchGather){batch->action, refs, replay->ring, rows, replay->layout.action});
    if (!spaces->actions.masked) return;
    minibatch_masks(
        replay->device, spaces_choice_count(spaces), rows,
        (MinibatchGather){batch->forbidden, refs, replay->ring, rows, replay->layout.mask});
}

static void sample_steps(const Minibatch *batch, const int64_t *update) {
    const Rollout *rollout = batch->rollout;
    const Points *points = &rollout->points;
    Device *device = rollout->replay->device;
    int rows = batch->epoch.rows;
    minibatch_slice(device, 1,
                    (MinibatchSlice){.slice = batch->slice,
                                     .total = points->before + points->streams,
                                     .update = update,
                                     .seed = batch->seed,
                                     .minibatches = batch->epoch.count});
    MinibatchPick pick = {.point = batch->point,
                          .weight = batch->weight,
                          .refs = batch->refs,
                          .slice = batch->slice,
                          .steps = rollout->steps,
                          .all_refs = points->refs};
    minibatch_pick(device, rows, pick);
    minibatch_find(device, rows, pick);
}

void minibatch_sample(const Minibatch *batch, const int64_t *update) {
    (rollout_is_recurrent(batch->rollout) ? sequences_sample : sample_steps)(batch, update);
    batch_gather_observations(batch->rollout->replay, batch->obs, batch->refs, batch->epoch.rows);
    gather_actions(batch, batch->refs, batch->epoch.rows);
}

int minibatch_chunk_count(const Minibatch *batch) {
    if (rollout_is_recurrent(batch->rollout)) return sequences_chunk_count(batch);
    return (int)ceil_div(rollout_rounded_length(batch->rollout), batch->max_rows);
}

static RolloutChunk chunk_of_points(const Minibatch *batch, int index) {
    const Rollout *rollout = batch->rollout;
    int first = index * batch->max_rows;
    int rows = MIN(batch->max_rows, rollout_rounded_length(rollout) - first);
    return (RolloutChunk){
        {.x = batch->obs, .rows = rows}, rows, rollout->points.refs + first, {.first = first}};
}

RolloutChunk minibatch_gather_chunk(const Minibatch *batch, int index) {
    const Rollout *rollout = batch->rollout;
    RolloutChunk chunk =
        (rollout_is_recurrent(rollout) ? sequences_chunk : chunk_of_points)(batch, index);
    batch_gather_observations(rollout->replay, batch->obs, chunk.refs, chunk.rows);
    return chunk;
}

void minibatch_gather_actions(const Minibatch *batch, const RolloutChunk *chunk) {
    gather_actions(batch, chunk->refs, chunk->rows);
}

void minibatch_scatter(const Minibatch *batch, const RolloutChunk *chunk, float *to,
                       const float *from) {
    Device *device = batch->rollout->replay->device;
    if (chunk->points.each)
        minibatch_results(device, chunk->rows, (MinibatchResults){to, from, chunk->points});
    else
        device->copy(device, to + chunk->points.first, from, (size_t)chunk->rows * sizeof(float));
}

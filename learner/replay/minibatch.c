#include "learner/replay/minibatch.h"

#include "learner/replay/batch.h"
#include "learner/replay/minibatch_kernels.h"

// A whole rollout is evaluated in chunks of B rows, or of this many if B is smaller.
enum { MIN_EVALUATION_ROWS = 256 };

EpochShape epoch_shape(const Spaces *spaces, const RunShape *shape, int batch) {
    int64_t streams = (int64_t)shape->shards * shape->envs * spaces->agents;
    int64_t count = ceil_div(streams * shape->rollout, batch);
    int64_t rows = ceil_div(streams * rollout_stream_steps(spaces, shape), count);
    return (EpochShape){(int)count, (int)rows};
}

void minibatch_init(Minibatch *batch, const Rollout *rollout, const RunShape *shape, int size,
                    Arena *arena) {
    const Spaces *spaces = rollout->replay->spaces;
    EpochShape epoch = epoch_shape(spaces, shape, size);
    int max_rows = MAX(epoch.rows, MIN_EVALUATION_ROWS);
    *batch =
        (Minibatch){.rollout = rollout, .epoch = epoch, .max_rows = max_rows, .seed = shape->seed};
    batch->slice = ARENA_ARRAY(arena, EpochSlice, 1);
    batch->point = ARENA_ARRAY(arena, int32_t, epoch.rows);
    batch->weight = ARENA_ARRAY(arena, float, epoch.rows);
    batch->refs = ARENA_ARRAY(arena, ObsRef, epoch.rows);
    batch->obs = arena_take(arena, max_rows, spaces_observation_size(spaces) * sizeof(float));
    batch->action = arena_take(arena, max_rows, spaces->actions.count * sizeof(int32_t));
    if (!spaces->actions.continuous)
        batch->forbidden =
            arena_take(arena, max_rows, spaces_choice_count(spaces) * sizeof(int32_t));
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

void minibatch_sample(const Minibatch *batch, const int64_t *update) {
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
    batch_gather_observations(rollout->replay, batch->obs, batch->refs, rows);
    gather_actions(batch, batch->refs, rows);
}

void minibatch_gather_observations(const Minibatch *batch, int first, int rows) {
    const Rollout *rollout = batch->rollout;
    batch_gather_observations(rollout->replay, batch->obs, rollout->points.refs + first, rows);
}

void minibatch_gather_actions(const Minibatch *batch, int first, int rows) {
    gather_actions(batch, batch->rollout->points.refs + first, rows);
}

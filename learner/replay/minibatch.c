#include "learner/replay/minibatch.h"

#include "learner/replay/batch.h"
#include "learner/replay/minibatch_kernels.h"

EpochShape epoch_shape(const Spaces *spaces, const RunShape *shape, int batch) {
    int64_t streams = (int64_t)shape->shards * shape->envs * spaces->agents;
    int64_t count = ceil_div(streams * shape->rollout, batch);
    int64_t rows = ceil_div(streams * rollout_stream_steps(spaces, shape), count);
    return (EpochShape){(int)count, (int)rows};
}

void minibatch_init(Minibatch *batch, const Rollout *rollout, EpochShape epoch, uint64_t seed,
                    int max_rows, Arena *arena) {
    const Spaces *spaces = rollout->replay->spaces;
    *batch = (Minibatch){.rollout = rollout, .epoch = epoch, .seed = seed};
    batch->deal = ARENA_ARRAY(arena, Deal, 1);
    batch->point = ARENA_ARRAY(arena, int32_t, epoch.rows);
    batch->share = ARENA_ARRAY(arena, float, epoch.rows);
    batch->moments = ARENA_ARRAY(arena, Moment, epoch.rows);
    batch->obs = arena_take(arena, max_rows, spaces_observation_size(spaces) * sizeof(float));
    batch->action = arena_take(arena, max_rows, spaces->actions.count * sizeof(int32_t));
    if (!spaces->actions.continuous)
        batch->forbidden =
            arena_take(arena, max_rows, spaces_choice_count(spaces) * sizeof(int32_t));
}

static void recall_actions(const Minibatch *batch, const Moment *moments, int rows) {
    const Replay *replay = batch->rollout->replay;
    const Spaces *spaces = replay->spaces;
    minibatch_actions(
        replay->device, spaces->actions.count, rows,
        (MinibatchRecall){batch->action, moments, replay->ring, rows, replay->layout.action});
    if (!spaces->actions.masked) return;
    minibatch_masks(
        replay->device, spaces_choice_count(spaces), rows,
        (MinibatchRecall){batch->forbidden, moments, replay->ring, rows, replay->layout.mask});
}

void minibatch_draw(const Minibatch *batch, const int64_t *update) {
    const Rollout *rollout = batch->rollout;
    const Points *points = &rollout->points;
    Device *device = rollout->replay->device;
    int rows = batch->epoch.rows;
    minibatch_deal(device, 1,
                   (MinibatchDeal){.deal = batch->deal,
                                   .total = points->before + points->streams,
                                   .update = update,
                                   .seed = batch->seed,
                                   .minibatches = batch->epoch.count});
    MinibatchPick pick = {.point = batch->point,
                          .share = batch->share,
                          .moments = batch->moments,
                          .deal = batch->deal,
                          .steps = rollout->steps,
                          .all_moments = points->moments};
    minibatch_pick(device, rows, pick);
    minibatch_find(device, rows, pick);
    batch_gather_observations(rollout->replay, batch->obs, batch->moments, rows);
    recall_actions(batch, batch->moments, rows);
}

void minibatch_observe(const Minibatch *batch, int first, int rows) {
    const Rollout *rollout = batch->rollout;
    batch_gather_observations(rollout->replay, batch->obs, rollout->points.moments + first, rows);
}

void minibatch_recall_actions(const Minibatch *batch, int first, int rows) {
    recall_actions(batch, batch->rollout->points.moments + first, rows);
}

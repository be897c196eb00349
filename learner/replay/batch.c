#include "learner/replay/batch.h"

#include "common/policy/encoding.h"
#include "learner/replay/batch_kernels.h"

void batch_init(Batch *batch, const Replay *replay, Arena *arena, BatchConfig config) {
    const Spaces *spaces = replay->spaces;
    int64_t rows = config.size, numbers = rows * spaces_observation_size(spaces);
    *batch = (Batch){.replay = replay, .config = config};
    batch->refs = ARENA_ARRAY(arena, ObsRef, 2 * rows);
    if (config.max_shift > 0 || config.centered)
        batch->shifts = ARENA_ARRAY(arena, Shift, 2 * rows);
    batch->obs = ARENA_ARRAY(arena, float, 2 * numbers);
    batch->next_obs = batch->obs ? batch->obs + numbers : NULL;
    batch->action = ARENA_ARRAY(arena, int32_t, rows * spaces->actions.count);
    batch->reward = ARENA_ARRAY(arena, float, rows);
    batch->discount = ARENA_ARRAY(arena, float, rows);
    if (spaces->actions.masked)
        batch->next_mask = arena_take(arena, rows, spaces_choice_count(spaces));
    batch->valid = ARENA_ARRAY(arena, float, rows);
    batch->valid_count = ARENA_ARRAY(arena, float, 1);
}

TransitionRule batch_rule(const Batch *batch) {
    const BatchConfig *config = &batch->config;
    return (TransitionRule){batch->replay->ring, batch->replay->history, config->n_step,
                            config->gamma, config->reward_scale};
}

static BatchDraw draw_of(const Batch *batch, const int64_t *update, const int64_t *chosen) {
    return (BatchDraw){.starts = batch->refs,
                       .ends = batch->refs + batch->config.size,
                       .action = batch->action,
                       .reward = batch->reward,
                       .discount = batch->discount,
                       .valid = batch->valid,
                       .update = update,
                       .chosen = chosen,
                       .rule = batch_rule(batch),
                       .seed = batch->config.seed,
                       .action_offset = batch->replay->layout.action,
                       .action_words = batch->replay->spaces->actions.count};
}

static void gather_shifted(Device *device, const Field *field, BatchGather gather, int count) {
    gather.height = field_pixels(field) > 1 ? field->shape[0] : 1;
    gather.width = field_pixels(field) / gather.height;
    if (!gather.is_u8) gather.center = 0.0f;
    int lines = count * gather.height;
    if (gather.is_u8 && gather.history == 3 && gather.depth == 3)
        batch_shift_colors(device, lines, gather.width, gather);
    else
        batch_shift(device, lines, gather.width * gather.history * gather.depth, gather);
}

static void gather_field(Device *device, const Field *field, BatchGather gather, int count) {
    int pixels = field_pixels(field), frames = count * field->history;
    gather.history = field->history;
    gather.frame_size = field_frame_size(field);
    gather.depth = gather.frame_size / pixels;
    gather.is_u8 = field->type == FIELD_U8;
    if (gather.is_u8) gather.scale = observation_scale(field->high);
    if (gather.shifts)
        gather_shifted(device, field, gather, count);
    else if (!gather.is_u8 && gather.history == 1 && gather.frame_size <= FEW_FLOATS)
        batch_gather_few(device, count, gather);
    else if (!field_is_interleaved(field))
        (gather.is_u8 ? batch_gather_u8 : batch_gather_f32)(device, frames, gather.frame_size,
                                                            gather);
    else if (gather.is_u8 && gather.history == 4 && gather.depth == 1)
        batch_stack_screens(device, count, pixels, gather);
    else
        batch_stack(device, frames * gather.depth, pixels, gather);
}

static void gather_fields(const Replay *replay, BatchGather gather, int count) {
    gather.ring = replay->ring;
    gather.obs_size = spaces_observation_size(replay->spaces);
    for (int i = 0; i < replay->spaces->field_count; i++) {
        const Field *field = &replay->spaces->fields[i];
        gather.frame_offset = replay->layout.frames[i];
        gather_field(replay->device, field, gather, count);
        gather.obs += (int64_t)field->history * field_frame_size(field);
    }
}

void batch_gather_observations(const Replay *replay, float *obs, const ObsRef *refs, int count) {
    gather_fields(replay, (BatchGather){.obs = obs, .refs = refs}, count);
}

static void gather_next_masks(const Batch *batch) {
    const Replay *replay = batch->replay;
    int choices = spaces_choice_count(replay->spaces);
    batch_mask(replay->device, batch->config.size, choices,
               (BatchMask){.mask = batch->next_mask,
                           .refs = batch->refs + batch->config.size,
                           .ring = replay->ring,
                           .choices = choices,
                           .mask_offset = replay->layout.mask});
}

static void gather_rows(const Batch *batch) {
    Device *device = batch->replay->device;
    device->sum_rows(device, batch->valid_count, batch->valid, batch->config.size, 1);
    gather_fields(batch->replay,
                  (BatchGather){.obs = batch->obs,
                                .refs = batch->refs,
                                .shifts = batch->shifts,
                                .center = batch->config.centered ? OBSERVATION_CENTER : 0.0f},
                  2 * batch->config.size);
    if (batch->next_mask) gather_next_masks(batch);
}

// A CPU waits for each row's record in turn, unless it has asked for them all beforehand.
static void prefetch_records(const Batch *batch, int64_t update) {
    const Ring *ring = &batch->replay->ring;
    uint64_t held = (uint64_t)ring_held(ring);
    for (int b = 0; held > 0 && b < batch->config.size; b++) {
        uint64_t key = rng_bits(batch->config.seed, RNG_SAMPLE, (uint64_t)b, (uint64_t)update);
        int64_t index = drawn_record(key, 0, held);
        int stream = ring_stream_of(ring, index);
        const StreamCursor *cursor = &ring->cursors[stream];
        int64_t slot = ring_wrap(ring, cursor->oldest + index - cursor->held_before);
        __builtin_prefetch(ring_record(ring, stream, slot));
        __builtin_prefetch(ring_record(ring, stream, slot + 1));
    }
}

void batch_sample(const Batch *batch, const int64_t *update) {
    const BatchConfig *config = &batch->config;
    Device *device = batch->replay->device;
    if (device->is_host) prefetch_records(batch, *update);
    batch_draw(device, config->size, draw_of(batch, update, NULL));
    if (config->max_shift > 0)
        batch_draw_shifts(
            device, 2 * config->size,
            (BatchShifts){batch->shifts, update, config->seed, config->size, config->max_shift});
    gather_rows(batch);
}

void batch_from_records(const Batch *batch, const int64_t *records) {
    batch_follow(batch->replay->device, batch->config.size, draw_of(batch, NULL, records));
    gather_rows(batch);
}

#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"
#include "common/data/observation.h"
#include "learner/replay/shift.h"
#include "learner/replay/transition.h"

enum { BATCH_MAX_TRIES = 64, FEW_FLOATS = 8 };

typedef struct {
    ObsRef *starts, *ends;            // [B]
    int32_t *action;                  // [B, action_words]
    float *reward, *discount, *valid; // [B]
    const int64_t *update;
    const int64_t *chosen; // [B], for batch_follow
    TransitionRule rule;
    uint64_t seed;
    int action_offset, action_words;
} BatchDraw;

HD bool follow_record(Transition *out, const TransitionRule *rule, int64_t index) {
    int stream = ring_stream_of(&rule->ring, index);
    return transition_from(out, rule, stream, index - rule->ring.cursors[stream].held_before);
}

HD void fill_row(const BatchDraw *k, int b, bool valid, const Transition *transition) {
    const Transition none = {{0, 0, 0}, {0, 0, 0}, 0.0f, 0.0f};
    Transition found = valid ? *transition : none;
    k->starts[b] = found.start;
    k->ends[b] = found.end;
    k->reward[b] = found.reward;
    k->discount[b] = found.discount;
    k->valid[b] = valid ? 1.0f : 0.0f;
    // The action taken at an observation is stored in the next record (record.h).
    const uint8_t *next = ring_record(&k->rule.ring, found.start.stream, found.start.slot + 1);
    const int32_t *action = (const int32_t *)(next + k->action_offset);
    for (int i = 0; i < k->action_words; i++)
        k->action[b * k->action_words + i] = valid ? action[i] : 0;
}

HD int64_t drawn_record(uint64_t key, int tries, uint64_t held) {
    return (int64_t)(rng_split(key, (uint64_t)tries) % held);
}

// Rejection sampling: draws records uniformly until one starts a valid transition.
HD void batch_draw_row(const BatchDraw *k, int b) {
    uint64_t key = rng_bits(k->seed, RNG_SAMPLE, (uint64_t)b, (uint64_t)*k->update);
    uint64_t held = (uint64_t)ring_held(&k->rule.ring);
    Transition found;
    bool valid = false;
    for (int tries = 0; tries < BATCH_MAX_TRIES && held > 0 && !valid; tries++)
        valid = follow_record(&found, &k->rule, drawn_record(key, tries, held));
    fill_row(k, b, valid, &found);
}
KERNEL(batch_draw, BatchDraw)

HD void batch_follow_row(const BatchDraw *k, int b) {
    Transition found;
    bool valid = k->chosen[b] >= 0 && follow_record(&found, &k->rule, k->chosen[b]);
    fill_row(k, b, valid, &found);
}
KERNEL(batch_follow, BatchDraw)

typedef struct {
    Shift *shifts; // [2, B]
    const int64_t *update;
    uint64_t seed;
    int size, max_shift;
} BatchShifts;

// A row's random numbers continue after the BATCH_MAX_TRIES that batch_draw may use.
HD void batch_draw_shifts_row(const BatchShifts *k, int row) {
    uint64_t key = rng_bits(k->seed, RNG_SAMPLE, (uint64_t)(row % k->size), (uint64_t)*k->update);
    uint64_t bits = rng_split(key, BATCH_MAX_TRIES + (uint64_t)(row / k->size));
    uint32_t places = (uint32_t)(2 * k->max_shift + 1);
    k->shifts[row].down = (int)rng_below(bits, places) - k->max_shift;
    k->shifts[row].right = (int)rng_below(bits >> 32, places) - k->max_shift;
}
KERNEL(batch_draw_shifts, BatchShifts)

// One field of every observation. A row is one frame of one observation's history.
typedef struct {
    float *obs;         // [refs, obs_size], from this field's first number on
    const ObsRef *refs; // [rows / history]
    Ring ring;
    int obs_size, history, frame_size, frame_offset;
    int depth; // channels in one pixel of a frame
    float scale;
    bool is_u8;
    // For the kernels that shift. A field that is no image is one pixel, and so stays as it is.
    const Shift *shifts; // [refs]
    int height, width;
    float center; // is subtracted
} BatchGather;

HD const uint8_t *gather_frame(const BatchGather *k, int index, int frame) {
    ObsRef ref = k->refs[index];
    int back = MIN(k->history - 1 - frame, ref.age);
    return ring_record(&k->ring, ref.stream, ref.slot - back) + k->frame_offset;
}

HD const uint8_t *gather_source(const BatchGather *k, int row) {
    return gather_frame(k, row / k->history, row % k->history);
}

HD float *gather_target(const BatchGather *k, int row) {
    return k->obs + (int64_t)(row / k->history) * k->obs_size + row % k->history * k->frame_size;
}

HD void batch_gather_u8_cell(const BatchGather *k, int row, int i) {
    gather_target(k, row)[i] = observation_from_u8(gather_source(k, row)[i], k->scale);
}
GRID_KERNEL(batch_gather_u8, BatchGather)

HD void batch_gather_f32_cell(const BatchGather *k, int row, int i) {
    gather_target(k, row)[i] = ((const float *)gather_source(k, row))[i];
}
GRID_KERNEL(batch_gather_f32, BatchGather)

// The same for a few floats with no history. Cache misses dominate, and with a short row a CPU
// overlaps more of them.
HD void batch_gather_few_row(const BatchGather *k, int row) {
    ObsRef ref = k->refs[row];
    const uint8_t *frame = ring_record(&k->ring, ref.stream, ref.slot) + k->frame_offset;
    float *obs = k->obs + (int64_t)row * k->obs_size;
    for (int i = 0; i < FEW_FLOATS && i < k->frame_size; i++) obs[i] = ((const float *)frame)[i];
}
KERNEL(batch_gather_few, BatchGather)

// For an image with a history. A row is one of the channels of the stacked observation.
HD void batch_stack_cell(const BatchGather *k, int row, int pixel) {
    int channel = row % k->depth, frame = row / k->depth % k->history;
    int index = row / k->depth / k->history;
    float *obs = k->obs + (int64_t)index * k->obs_size;
    obs[observation_place(k->history, k->depth, frame, pixel) + channel] = observation_read(
        gather_frame(k, index, frame), (int64_t)pixel * k->depth + channel, k->is_u8, k->scale);
}
GRID_KERNEL(batch_stack, BatchGather)

// The same for four grey screens, in whole vectors. A row is an observation.
HD void batch_stack_screens_cell(const BatchGather *k, int index, int pixel) {
    float *obs = k->obs + (int64_t)index * k->obs_size;
    UNROLLED for (int frame = 0; frame < 4; frame++) obs[observation_place(4, 1, frame, pixel)] =
        observation_from_u8(gather_frame(k, index, frame)[pixel], k->scale);
}
GRID_KERNEL(batch_stack_screens, BatchGather)

// A row is one line of an observation's image, and a column one number of that line.
HD void batch_shift_cell(const BatchGather *k, int row, int i) {
    int index = row / k->height, line = row % k->height, channels = k->history * k->depth;
    Shift shift = k->shifts[index];
    int64_t pixel = (int64_t)shift_source(line, shift.down, k->height) * k->width +
                    shift_source(i / channels, shift.right, k->width);
    const uint8_t *frame = gather_frame(k, index, i % channels / k->depth);
    float value = observation_read(frame, pixel * k->depth + i % k->depth, k->is_u8, k->scale);
    k->obs[(int64_t)index * k->obs_size + (int64_t)line * k->width * channels + i] =
        value - k->center;
}
GRID_KERNEL(batch_shift, BatchGather)

// The same for three RGB frames, without divisions. A column is a pixel.
HD void batch_shift_colors_cell(const BatchGather *k, int row, int x) {
    int index = row / k->height, line = row % k->height;
    Shift shift = k->shifts[index];
    int from = 3 * (shift_source(line, shift.down, k->height) * k->width +
                    shift_source(x, shift.right, k->width));
    int bytes[9]; // all read first, since the stores could alias them
    UNROLLED for (int frame = 0; frame < 3; frame++) {
        const uint8_t *colors = gather_frame(k, index, frame) + from;
        UNROLLED for (int c = 0; c < 3; c++) bytes[3 * frame + c] = colors[c];
    }
    float *to =
        k->obs + (int64_t)index * k->obs_size + observation_place(3, 3, 0, line * k->width + x);
    for (int i = 0; i < 9; i++)
        to[i] = observation_from_u8((uint8_t)bytes[i], k->scale) - k->center;
}
GRID_KERNEL(batch_shift_colors, BatchGather)

typedef struct {
    uint8_t *mask;      // [B, choices]
    const ObsRef *refs; // [B]
    Ring ring;
    int choices, mask_offset;
} BatchMask;

HD void batch_mask_cell(const BatchMask *k, int b, int choice) {
    const uint8_t *record = ring_record(&k->ring, k->refs[b].stream, k->refs[b].slot);
    k->mask[(int64_t)b * k->choices + choice] = record[k->mask_offset + choice];
}
GRID_KERNEL(batch_mask, BatchMask)

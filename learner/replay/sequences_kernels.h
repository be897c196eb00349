#pragma once

#include "common/compute/kernel.h"
#include "learner/replay/points.h"
#include "learner/replay/shuffle.h"

typedef struct {
    int32_t *chosen; // [sequences]
    const int64_t *update;
    uint64_t seed;
    int total, minibatches; // of an epoch
} SequencesPick;

// This update's part of its epoch's permutation of the sequences.
HD void sequences_pick_row(const SequencesPick *k, int b) {
    int64_t epoch = *k->update / k->minibatches, index = *k->update % k->minibatches;
    int64_t place = k->total * index / k->minibatches + b;
    int64_t end = k->total * (index + 1) / k->minibatches;
    Shuffle shuffle =
        shuffle_of(rng_bits(k->seed, RNG_SAMPLE, 0, (uint64_t)epoch), (uint32_t)k->total);
    k->chosen[b] = place < end ? (int32_t)shuffle_at(&shuffle, (uint32_t)place) : -1;
}
KERNEL(sequences_pick, SequencesPick)

typedef struct {
    float *hidden;                    // [sequences, size]
    const int32_t *chosen;            // [sequences]
    const float *sent, *later_hidden; // of each stream's first piece, and of the others
    int streams, size;
} SequencesStart;

HD void sequences_start_cell(const SequencesStart *k, int b, int i) {
    int64_t sequence = MAX(k->chosen[b], 0);
    const float *from = sequence < k->streams ? k->sent + sequence * k->size
                                              : k->later_hidden + (sequence - k->streams) * k->size;
    k->hidden[(int64_t)b * k->size + i] = from[i];
}
GRID_KERNEL(sequences_start, SequencesStart)

// The rows that the kernels below fill. Each array is [steps, sequences].
typedef struct {
    int32_t *point;
    ObsRef *refs;
    uint8_t *first;
    int sequences;
    Points points;
    const int32_t *acted; // Rollout.steps
    Ring ring;
} SequenceRows;

// A `point` of -1 is padding, which gets the observation of point 0.
HD void sequence_rows_set(const SequenceRows *rows, int t, int b, int point, int recorded_point) {
    int64_t row = (int64_t)t * rows->sequences + b;
    ObsRef ref = rows->points.refs[MAX(point, 0)];
    rows->point[row] = recorded_point;
    rows->refs[row] = ref;
    rows->first[row] = ring_header(&rows->ring, ref.stream, ref.slot)->kind == RECORD_FIRST;
}

// The point of a stream's step, or -1 if it took fewer.
HD int sequence_rows_step(const SequenceRows *rows, int stream, int step) {
    int index = rows->points.before[stream].steps + step;
    return index < rows->points.before[stream + 1].steps ? rows->acted[index] : -1;
}

typedef struct {
    SequenceRows rows;
    float *weight;
    const int32_t *chosen;
    int steps, minibatches;
} SequencesTrain;

// Sequences differ in length, so the mean divides by an average minibatch's steps: then every step
// of the round has the same weight.
HD void sequences_train_cell(const SequencesTrain *k, int t, int b) {
    const Points *points = &k->rows.points;
    int sequence = k->chosen[b], point = -1;
    if (sequence >= 0)
        point = sequence_rows_step(&k->rows, sequence % points->streams,
                                   sequence / points->streams * k->steps + t);
    sequence_rows_set(&k->rows, t, b, point, MAX(point, 0));
    float round_steps = (float)MAX(points->before[points->streams].steps, 1);
    k->weight[(int64_t)t * k->rows.sequences + b] =
        point >= 0 ? (float)k->minibatches / round_steps : 0.0f;
}
GRID_KERNEL(sequences_train, SequencesTrain)

typedef struct {
    SequenceRows rows;
    int first_stream, first_time;
} SequencesWindow;

// Steps that only lead to the start of the next piece, and so have no point for their results.
HD void sequences_lead_in_cell(const SequencesWindow *k, int t, int b) {
    int point = sequence_rows_step(&k->rows, k->first_stream + b, k->first_time + t);
    sequence_rows_set(&k->rows, t, b, point, -1);
}
GRID_KERNEL(sequences_lead_in, SequencesWindow)

// Every point, so that the cell also steps on the observation at a time limit or the round's end.
HD void sequences_evaluate_cell(const SequencesWindow *k, int t, int b) {
    const PointCount *before = k->rows.points.before + k->first_stream + b;
    int point = before[0].points + k->first_time + t;
    if (point >= before[1].points) point = -1;
    sequence_rows_set(&k->rows, t, b, point, point);
}
GRID_KERNEL(sequences_evaluate, SequencesWindow)

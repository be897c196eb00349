// The parts of a convolution in bf16, for bf16_stack.c to put together in another order. `space` is
// a worker's own, of job->worker_floats, with zeros wherever no image lies.
#pragma once

#include "common/compute/cpu/bf16.h"

// Where an image lies among zeros, in elements. Its lines are dealt out in turn to `planes` planes.
typedef struct {
    ImageShape shape;
    int planes, top;
    int64_t left, cell_stride, line_stride, plane_stride, size;
} Bf16Layout;

// Where the columns of a cell go: to stride_y by stride_x pixels of a padded image.
typedef struct {
    ImageShape shape;
    int stride_y, stride_x, top, left;
} Bf16Destination;

typedef struct {
    const Bf16Engine *engine;
    const Convolution *conv;
    int cells_across, cells; // the second counts those that are computed, in whole tiles
    int runs, run_length, columns;
    int64_t run_starts[BF16_MAX_KERNEL_HEIGHT];
    Bf16Layout source, dy; // `dy` only for a weight gradient, whose source is x
    Bf16Destination destination;
    int tasks;
    // The workspace has a part that all share, and then one for each worker.
    int64_t weight_floats, shared_floats, worker_floats;
} Bf16Job;

Bf16Job bf16_plan(const Bf16Engine *engine, const Convolution *conv);

// Among how many tasks it is worth sharing `rows` images, each of so many multiply-adds.
int bf16_tasks(const Bf16Engine *engine, int rows, int64_t multiply_adds);

// How often a Lookahead moves on in bf16_convolve_image.
int64_t bf16_lookahead_steps(const Bf16Job *job);

// Spreads the `floats` that lie `distance` past `from` over so many steps.
HD Lookahead bf16_lookahead(const float *from, int64_t distance, int64_t floats, int64_t steps) {
    return (Lookahead){(uintptr_t)from + (uintptr_t)distance * sizeof(float),
                       ceil_div(floats * (int64_t)sizeof(float), steps)};
}

// Where one image's result goes.
typedef struct {
    Bf16Ending ending;   // of the whole image; its `to` may be NULL if there is a next layer
    const Bf16Job *next; // NULL, or a forward layer that gets the result rounded into its space
    float *next_space;
} Bf16Result;

void bf16_pack_weights(const Bf16Job *job);
void bf16_round_image(const Bf16Job *job, const float *from, float *space);

// The image's place in the Convolution's y or dx.
Bf16Result bf16_result(const Bf16Job *job, int64_t image);

// Of the image that `space` holds.
void bf16_convolve_image(const Bf16Job *job, Bf16Result result, float *space, Lookahead ahead[2]);

#include "learner/algo/distribution.h"

#include "learner/algo/distribution_kernels.h"

_Static_assert((int)GAUSSIAN_MAX_PARTS == (int)SPACES_MAX_ACTIONS, "it takes every bound");

void distribution_init(Distribution *distribution, const Workbench *bench, int max_rows) {
    const ActionSpace *space = &bench->policy->spaces.actions;
    int width = net_outputs(&bench->policy->net), slopes = space->continuous ? 2 * width : width;
    Arena *arena = bench->arena;
    size_t column = (size_t)max_rows * sizeof(float);
    *distribution = (Distribution){.device = bench->device, .space = space, .width = width};
    distribution->log_prob = arena_take(arena, 1, column);
    distribution->entropy = arena_take(arena, 1, column);
    bool whole = space->count == 1; // a single part needs no adding up
    distribution->part_log_prob =
        whole ? distribution->log_prob : arena_take(arena, space->count, column);
    distribution->part_entropy =
        whole ? distribution->entropy : arena_take(arena, space->count, column);
    distribution->log_prob_slope = arena_take(arena, slopes, column);
    distribution->entropy_slope = arena_take(arena, slopes, column);
    distribution->d_outputs = arena_take(arena, width, column);
    if (space->continuous) distribution->d_log_deviations = arena_take(arena, width, column);
}

static void measure_softmax(const Distribution *distribution, const Minibatch *batch,
                            const float *logits, int64_t rows) {
    const ActionSpace *space = distribution->space;
    for (int part = 0, first = 0; part < space->count; first += space->choices[part++]) {
        SoftmaxMeasure args = {.log_prob = distribution->part_log_prob + part * rows,
                               .entropy = distribution->part_entropy + part * rows,
                               .log_prob_slope = distribution->log_prob_slope + first * rows,
                               .entropy_slope = distribution->entropy_slope + first * rows,
                               .logits = logits + first,
                               .action = batch->action + part * rows,
                               .forbidden = batch->forbidden + first * rows,
                               .rows = rows,
                               .width = distribution->width,
                               .choices = space->choices[part]};
        switch (args.choices) {
        case 2: softmax_of_2(distribution->device, (int)rows, args); break;
        case 3: softmax_of_3(distribution->device, (int)rows, args); break;
        case 4: softmax_of_4(distribution->device, (int)rows, args); break;
        default: softmax_of_any(distribution->device, (int)rows, args);
        }
    }
}

static void measure_gaussian(const Distribution *distribution, const Minibatch *batch,
                             const float *mean, const float *log_deviation, int rows) {
    const ActionSpace *space = distribution->space;
    GaussianMeasure args = {.log_prob = distribution->part_log_prob,
                            .entropy = distribution->part_entropy,
                            .log_prob_slope = distribution->log_prob_slope,
                            .entropy_slope = distribution->entropy_slope,
                            .mean = mean,
                            .log_deviation = log_deviation,
                            .action = batch->action,
                            .rows = rows,
                            .parts = space->count};
    memcpy(args.low, space->low, sizeof args.low);
    memcpy(args.high, space->high, sizeof args.high);
    gaussian_measure(distribution->device, space->count, rows, args);
}

void distribution_measure(const Distribution *distribution, const Minibatch *batch,
                          const float *outputs, const float *log_deviation, int rows) {
    Device *device = distribution->device;
    int parts = distribution->space->count;
    if (distribution->space->continuous)
        measure_gaussian(distribution, batch, outputs, log_deviation, rows);
    else
        measure_softmax(distribution, batch, outputs, rows);
    if (parts == 1) return;
    device->sum_rows(device, distribution->log_prob, distribution->part_log_prob, parts, rows);
    device->sum_rows(device, distribution->entropy, distribution->part_entropy, parts, rows);
}

void distribution_backward(const Distribution *distribution, float *d_log_deviation,
                           const float *d_log_prob, const float *d_entropy, int rows) {
    Device *device = distribution->device;
    int width = distribution->width;
    DistributionChain chain = {.gradient = distribution->d_outputs,
                               .log_prob_slope = distribution->log_prob_slope,
                               .entropy_slope = distribution->entropy_slope,
                               .d_log_prob = d_log_prob,
                               .d_entropy = d_entropy,
                               .rows = rows,
                               .width = width};
    distribution_chain(device, width, rows, chain);
    if (!distribution->space->continuous) return;
    chain.gradient = distribution->d_log_deviations;
    chain.log_prob_slope += (int64_t)width * rows;
    chain.entropy_slope += (int64_t)width * rows;
    distribution_chain(device, width, rows, chain);
    device->sum_rows(device, d_log_deviation, chain.gradient, rows, width);
}

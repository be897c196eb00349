#include "learner/parts/distribution.h"

#include "learner/parts/distribution_kernels.h"

_Static_assert((int)GAUSSIAN_MAX_PARTS == (int)SPACES_MAX_ACTIONS, "it takes every bound");

void distribution_init(Distribution *distribution, const AlgoContext *context, int max_rows) {
    const ActionSpace *space = &context->policy->spaces.actions;
    int width = net_outputs(&context->policy->net),
        parameters = space->continuous ? 2 * width : width;
    Arena *arena = context->arena;
    size_t column = (size_t)max_rows * sizeof(float);
    *distribution = (Distribution){.device = context->device,
                                   .space = space,
                                   .width = width,
                                   .log_std_offset = policy_layout(context->policy).log_std};
    distribution->log_prob = arena_take(arena, 1, column);
    distribution->entropy = arena_take(arena, 1, column);
    bool whole = space->count == 1; // a single part needs no sum
    distribution->part_log_prob =
        whole ? distribution->log_prob : arena_take(arena, space->count, column);
    distribution->part_entropy =
        whole ? distribution->entropy : arena_take(arena, space->count, column);
    distribution->log_prob_gradient = arena_take(arena, parameters, column);
    distribution->entropy_gradient = arena_take(arena, parameters, column);
    distribution->d_outputs = arena_take(arena, width, column);
    if (space->continuous) distribution->d_log_stds = arena_take(arena, width, column);
}

static void evaluate_softmax(const Distribution *distribution, const Minibatch *batch,
                             const float *logits, int64_t rows) {
    const ActionSpace *space = distribution->space;
    for (int part = 0, first = 0; part < space->count; first += space->choices[part++]) {
        SoftmaxEvaluate args = {.log_prob = distribution->part_log_prob + part * rows,
                                .entropy = distribution->part_entropy + part * rows,
                                .log_prob_gradient = distribution->log_prob_gradient + first * rows,
                                .entropy_gradient = distribution->entropy_gradient + first * rows,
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

static void evaluate_gaussian(const Distribution *distribution, const Minibatch *batch,
                              const float *mean, const float *log_std, int rows) {
    const ActionSpace *space = distribution->space;
    GaussianEvaluate args = {.log_prob = distribution->part_log_prob,
                             .entropy = distribution->part_entropy,
                             .log_prob_gradient = distribution->log_prob_gradient,
                             .entropy_gradient = distribution->entropy_gradient,
                             .mean = mean,
                             .log_std = log_std,
                             .action = batch->action,
                             .rows = rows,
                             .parts = space->count};
    memcpy(args.low, space->low, sizeof args.low);
    memcpy(args.high, space->high, sizeof args.high);
    gaussian_evaluate(distribution->device, space->count, rows, args);
}

void distribution_forward(const Distribution *distribution, const float *weights,
                          const float *outputs, const Minibatch *batch, int rows) {
    Device *device = distribution->device;
    int parts = distribution->space->count;
    if (distribution->space->continuous)
        evaluate_gaussian(distribution, batch, outputs, weights + distribution->log_std_offset,
                          rows);
    else
        evaluate_softmax(distribution, batch, outputs, rows);
    if (parts == 1) return;
    device->sum_rows(device, distribution->log_prob, distribution->part_log_prob, parts, rows);
    device->sum_rows(device, distribution->entropy, distribution->part_entropy, parts, rows);
}

const float *distribution_backward(const Distribution *distribution, float *grads,
                                   const float *d_log_prob, const float *d_entropy, int rows) {
    Device *device = distribution->device;
    int width = distribution->width;
    DistributionChain chain = {.gradient = distribution->d_outputs,
                               .log_prob_gradient = distribution->log_prob_gradient,
                               .entropy_gradient = distribution->entropy_gradient,
                               .d_log_prob = d_log_prob,
                               .d_entropy = d_entropy,
                               .rows = rows,
                               .width = width};
    distribution_chain(device, width, rows, chain);
    if (!distribution->space->continuous) return distribution->d_outputs;
    chain.gradient = distribution->d_log_stds;
    chain.log_prob_gradient += (int64_t)width * rows;
    chain.entropy_gradient += (int64_t)width * rows;
    distribution_chain(device, width, rows, chain);
    device->sum_rows(device, grads + distribution->log_std_offset, chain.gradient, rows, width);
    return distribution->d_outputs;
}

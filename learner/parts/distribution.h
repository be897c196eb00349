// The policy's distribution over actions, categorical or Gaussian, as torch.distributions has it:
// log_prob and entropy from the actor's outputs, and their gradients back to those outputs.
#pragma once

#include "learner/algo/algorithm.h"
#include "learner/replay/minibatch.h"

// Every array is in device memory. An action has actions.count independent parts: the dimensions of
// a Box, or the choices of a MultiDiscrete. Its log_prob and entropy are sums over the parts.
typedef struct {
    Device *device;
    const ActionSpace *space;
    int width;                           // the actor's outputs: logits, or means
    int64_t log_std_offset;              // in the policy's weights
    float *log_prob, *entropy;           // [B]
    float *part_log_prob, *part_entropy; // [actions.count, B]
    // The derivatives of those, by each output and then, if continuous, by each log_std.
    float *log_prob_gradient, *entropy_gradient; // [width, B] or [2, width, B]
    float *d_outputs, *d_log_stds;               // [B, width]
} Distribution;

void distribution_init(Distribution *distribution, const AlgoContext *context, int max_rows);

// Sets entropy, and log_prob of the batch's actions. A Gaussian's log_std is among the `weights`.
void distribution_forward(const Distribution *distribution, const float *weights,
                          const float *outputs, const Minibatch *batch, int rows);

// Returns the gradient of the latest forward's `outputs`, and puts that of log_std into `grads`.
const float *distribution_backward(const Distribution *distribution, float *grads,
                                   const float *d_log_prob, const float *d_entropy, int rows);

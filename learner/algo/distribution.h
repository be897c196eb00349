// The learner's side of a softmax or Gaussian head: how likely the policy now finds the actions of
// a minibatch, its entropy, and the way back from those two to the actor's outputs.
#pragma once

#include "learner/algo/algorithm.h"
#include "learner/replay/minibatch.h"

// Every array is in device memory.
typedef struct {
    Device *device;
    const ActionSpace *space;
    int width;                           // the actor's outputs
    float *log_prob, *entropy;           // [B]
    float *part_log_prob, *part_entropy; // [actions.count, B]
    // The derivatives of those, by each output and then by each log deviation.
    float *log_prob_slope, *entropy_slope; // [width, B], or twice that if continuous
    float *d_outputs, *d_log_deviations;   // [B, width]
} Distribution;

// The arena owns its memory; ask arena_ok before using it.
void distribution_init(Distribution *distribution, const Workbench *bench, int max_rows);

// Sets log_prob and entropy. `log_deviation` is not used for discrete actions.
void distribution_measure(const Distribution *distribution, const Minibatch *batch,
                          const float *outputs, const float *log_deviation, int rows);

// From the gradients of the latest log_prob and entropy, sets d_outputs and, if actions are
// continuous, d_log_deviation[actions.count].
void distribution_backward(const Distribution *distribution, float *d_log_deviation,
                           const float *d_log_prob, const float *d_entropy, int rows);

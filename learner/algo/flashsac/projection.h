// Keeps weights at a fixed length, so that a step of Adam turns them by as much late in a run as
// early. Each unit's incoming weights get the length 1. A norm's gain and bias are scaled together,
// so that their squares sum to its width. The biases of linear layers stay free.
#pragma once

#include "learner/parts/trainable.h"

typedef struct {
    const Trainable *net; // of net_model_with_batch_norms
    float *workspace;
} Projection;

void projection_init(Projection *projection, Arena *arena, const Trainable *net);

// In place, on the net's weights.
void project_weights(const Projection *projection);

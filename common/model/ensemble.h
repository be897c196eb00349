// On the CPU, an ensemble of plain MLPs is taken one MLP at a time, through all its layers.
// An MLP's activations then stay in one core's cache, and threads meet once in a pass, not once
// in each product. Every sum is that of model_pass.c's walk, so the bits are the same.
#pragma once

#include "common/model/model.h"

// Fixed once the pass's slots are planned. If so, the three below stand in for the walk.
bool ensemble_suits(const ModelPass *pass);

void ensemble_init(ModelPass *pass, Arena *arena);
void ensemble_forward(const ModelPass *pass, const float *weights, int rows);
void ensemble_backward(const ModelPass *pass, const float *weights, int rows,
                       const ModelGradients *gradients);

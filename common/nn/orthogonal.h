// Orthogonal first weights (Saxe et al., 2014), distributed as torch.nn.init.orthogonal_ makes
// them, with biases of zero. They have the same bits on every machine.
#pragma once

#include "common/nn/encoder.h"

// As net_initialize. Each member has a matrix of its own.
void net_initialize_orthogonal(float *weights, const NetSpec *spec, uint64_t seed, int network);

// As encoder_initialize. Each filter is a vector of length sqrt(2), which makes up for a ReLU.
void encoder_initialize_orthogonal(float *weights, const EncoderSpec *spec, uint64_t seed,
                                   int network);

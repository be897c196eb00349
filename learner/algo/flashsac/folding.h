// With its running statistics, a batch norm is x * factor + shift, which a linear layer beside it
// can absorb. So the policy that actors and exports get has no batch norm.
#pragma once

#include "learner/parts/trainable.h"

// Writes the weights of a net_model, whose layout is `tensors`, from those of the same net with
// batch norms. It is no ensemble.
void fold_batch_norms(float *folded, const Tensors *tensors, const Trainable *net);

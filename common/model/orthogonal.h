// Orthogonal matrices (Saxe et al., 2014), distributed as torch.nn.init.orthogonal_ makes them,
// with the same bits on every machine.
#pragma once

#include <stdint.h>

// Fills w[in, out], whose rows are `stride` apart. Its rows or its columns are orthogonal,
// whichever are fewer, and have the length `gain`.
void orthogonal_draw(float *w, int64_t in, int64_t out, int64_t stride, float gain, uint64_t key);

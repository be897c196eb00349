// A cell is one unit of one sequence, and walks its steps in order. So a sequence gives the same
// bits whether it is taken whole, as in training, or a step at a time, as in acting.
#pragma once

#include "common/compute/kernel.h"

typedef struct {
    int steps, rows, width;
    const float *parts;   // [steps, rows, 2 * width]  the gates' logits, then the candidates
    float *h;             // [steps, rows, width]
    const uint8_t *first; // these three are as in ModelInput
    const float *state_in;
    float *state_out;
    int64_t state_stride;
    // For the backward pass alone.
    const float *dh;
    float *d_parts;
} MinGru;

HD float min_gru_gate(float logit) { return fmaf(0.5f, fmath_tanh(0.5f * logit), 0.5f); }

HD bool min_gru_restarts(const MinGru *k, int64_t line) { return k->first && k->first[line]; }

// The state that step t starts from.
HD float min_gru_previous(const MinGru *k, int t, int row, int i) {
    int64_t line = (int64_t)t * k->rows + row;
    if (min_gru_restarts(k, line)) return 0.0f;
    if (t > 0) return k->h[(line - k->rows) * k->width + i];
    return k->state_in ? k->state_in[row * k->state_stride + i] : 0.0f;
}

HD void min_gru_forward_cell(const MinGru *k, int row, int i) {
    float h = 0.0f;
    for (int t = 0; t < k->steps; t++) {
        int64_t line = (int64_t)t * k->rows + row, gate = line * 2 * k->width + i;
        float previous = min_gru_previous(k, t, row, i);
        h = fmaf(min_gru_gate(k->parts[gate]), k->parts[gate + k->width] - previous, previous);
        k->h[line * k->width + i] = h;
    }
    if (k->state_out) k->state_out[row * k->state_stride + i] = h;
}
GRID_KERNEL(min_gru_forward, MinGru)

HD void min_gru_backward_cell(const MinGru *k, int row, int i) {
    float from_later_steps = 0.0f;
    for (int t = k->steps - 1; t >= 0; t--) {
        int64_t line = (int64_t)t * k->rows + row, gate = line * 2 * k->width + i;
        float dh = k->dh[line * k->width + i] + from_later_steps;
        float z = min_gru_gate(k->parts[gate]), candidate = k->parts[gate + k->width];
        k->d_parts[gate] = dh * (candidate - min_gru_previous(k, t, row, i)) * z * (1.0f - z);
        k->d_parts[gate + k->width] = dh * z;
        from_later_steps = min_gru_restarts(k, line) ? 0.0f : dh * (1.0f - z);
    }
}
GRID_KERNEL(min_gru_backward, MinGru)

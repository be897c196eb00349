// A line saves n, z = sigmoid(b) and sigmoid(p) as its gates, and h as its spare.
#pragma once

#include "common/compute/kernel.h"
#include "common/model/ops/cell_step.h"

HD void min_gru_step(const CellStep *k, int step, int row, int i) {
    CellLine line = cell_line(k, step, row);
    int64_t width = k->width, at = line.index * width + i;
    const float *logits = k->x + line.index * k->gates_width + i;
    float a = logits[0], below = cell_sigmoid(a), n = a >= 0.0f ? a + 0.5f : below;
    float z = cell_sigmoid(logits[width]), p = cell_sigmoid(logits[2 * width]);
    float h = fmaf(z, n - line.state[i], line.state[i]);
    line.gates[i] = n;
    line.gates[width + i] = z;
    line.gates[2 * width + i] = p;
    line.spare[i] = h;
    k->y[at] = fmaf(p, h - k->highway[at], k->highway[at]);
    line.next[i] = cell_carry(&line, h);
}

HD void min_gru_step_back(const CellStep *k, int step, int row, int i) {
    CellLine line = cell_line(k, step, row);
    int64_t width = k->width, at = line.index * width + i, gate = line.index * k->gates_width + i;
    float n = line.gates[i], z = line.gates[width + i], p = line.gates[2 * width + i];
    float dy = k->dy[at], dh = fmaf(dy, p, cell_carry(&line, k->d_state[row * width + i]));
    float dn_da = k->x[gate] >= 0.0f ? 1.0f : n * (1.0f - n);
    k->dx[gate] = dh * z * dn_da;
    k->dx[gate + width] = dh * (n - line.state[i]) * z * (1.0f - z);
    k->dx[gate + 2 * width] = dy * (line.spare[i] - k->highway[at]) * p * (1.0f - p);
    k->d_highway[at] = dy * (1.0f - p);
    k->d_state[row * width + i] = dh * (1.0f - z);
}

HD void min_gru_forward_cell(const CellStep *k, int row, int i) {
    min_gru_step(k, k->step, row, i);
}
GRID_KERNEL(min_gru_forward, CellStep)

HD void min_gru_backward_cell(const CellStep *k, int row, int i) {
    min_gru_step_back(k, k->step, row, i);
}
GRID_KERNEL(min_gru_backward, CellStep)

HD void min_gru_forward_all_cell(const CellStep *k, int row, int i) {
    for (int step = 0; step < k->steps; step++) min_gru_step(k, step, row, i);
}
GRID_KERNEL(min_gru_forward_all, CellStep)

HD void min_gru_backward_all_cell(const CellStep *k, int row, int i) {
    for (int step = k->steps - 1; step >= 0; step--) min_gru_step_back(k, step, row, i);
}
GRID_KERNEL(min_gru_backward_all, CellStep)

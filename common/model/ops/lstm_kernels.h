// A line saves i, f, g and o as its gates, and tanh(c) as its spare.
#pragma once

#include "common/compute/kernel.h"
#include "common/model/ops/cell_step.h"

HD void lstm_forward_cell(const CellStep *k, int row, int unit) {
    CellLine line = cell_line(k, k->step, row);
    int64_t width = k->width;
    const float *x = k->x + line.index * k->gates_width + unit;
    float *gates = line.gates + unit;
    float i = cell_sigmoid(x[0] + gates[0]);
    float f = cell_sigmoid(x[width] + gates[width]);
    float g = fmath_tanh(x[2 * width] + gates[2 * width]);
    float o = cell_sigmoid(x[3 * width] + gates[3 * width]);
    float c = fmaf(f, line.state[width + unit], i * g), squashed = fmath_tanh(c), h = o * squashed;
    gates[0] = i;
    gates[width] = f;
    gates[2 * width] = g;
    gates[3 * width] = o;
    line.spare[unit] = squashed;
    k->y[line.index * width + unit] = h;
    line.next[unit] = cell_carry(&line, h);
    line.next[width + unit] = cell_carry(&line, c);
}
GRID_KERNEL(lstm_forward, CellStep)

// The next step reads h only through U, and c only directly.
HD void lstm_backward_cell(const CellStep *k, int row, int unit) {
    CellLine line = cell_line(k, k->step, row);
    int64_t width = k->width;
    const float *gates = line.gates + unit;
    float *dx = k->dx + line.index * k->gates_width + unit;
    float *d_next_c = k->d_state + row * k->state_width + width + unit;
    float i = gates[0], f = gates[width], g = gates[2 * width], o = gates[3 * width];
    float squashed = line.spare[unit];
    float dh =
        k->dy[line.index * width + unit] + cell_carry(&line, k->d_through[row * width + unit]);
    float dc = fmaf(dh * o, 1.0f - squashed * squashed, cell_carry(&line, *d_next_c));
    dx[0] = dc * g * i * (1.0f - i);
    dx[width] = dc * line.state[width + unit] * f * (1.0f - f);
    dx[2 * width] = dc * i * (1.0f - g * g);
    dx[3 * width] = dh * squashed * o * (1.0f - o);
    *d_next_c = dc * f;
}
GRID_KERNEL(lstm_backward, CellStep)

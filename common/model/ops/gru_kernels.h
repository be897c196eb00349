// A line saves r, z and u_n as its gates, and n as its spare.
#pragma once

#include "common/compute/kernel.h"
#include "common/model/ops/cell_step.h"

HD void gru_forward_cell(const CellStep *k, int row, int i) {
    CellLine line = cell_line(k, k->step, row);
    int64_t width = k->width;
    const float *x = k->x + line.index * k->gates_width;
    float r = cell_sigmoid(x[i] + line.gates[i]);
    float z = cell_sigmoid(x[width + i] + line.gates[width + i]);
    float n = fmath_tanh(fmaf(r, line.gates[2 * width + i], x[2 * width + i]));
    float h = fmaf(z, line.state[i] - n, n);
    line.gates[i] = r;
    line.gates[width + i] = z;
    line.spare[i] = n;
    k->y[line.index * width + i] = h;
    line.next[i] = cell_carry(&line, h);
}
GRID_KERNEL(gru_forward, CellStep)

HD void gru_backward_cell(const CellStep *k, int row, int i) {
    CellLine line = cell_line(k, k->step, row);
    int64_t width = k->width, unit = row * width + i;
    float *dx = k->dx + line.index * k->gates_width;
    float *du = k->d_product + line.index * k->gates_width;
    float r = line.gates[i], z = line.gates[width + i], n = line.spare[i];
    float dh =
        k->dy[line.index * width + i] + cell_carry(&line, k->d_state[unit] + k->d_through[unit]);
    float dn = dh * (1.0f - z) * (1.0f - n * n);
    dx[i] = du[i] = dn * line.gates[2 * width + i] * r * (1.0f - r);
    dx[width + i] = du[width + i] = dh * (line.state[i] - n) * z * (1.0f - z);
    dx[2 * width + i] = dn;
    du[2 * width + i] = dn * r;
    k->d_state[unit] = dh * z;
}
GRID_KERNEL(gru_backward, CellStep)

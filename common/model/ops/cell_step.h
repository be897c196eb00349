// What the kernels of the recurrent ops share. A line is one step of one sequence. A kernel takes
// one unit of a line, so a sequence has the same bits whole, as in training, and a step at a time,
// as in acting.
#pragma once

#include "common/base/fmath.h"

typedef struct {
    int step, steps, rows;
    int64_t width, gates_width, state_width;
    const float *x; // [steps, rows, gates_width]  the input's part of the gates
    float *y;       // [steps, rows, width]
    float *saved;   // [steps, rows, saved_width]  laid out as CellLine says
    int64_t saved_width;
    float *last; // [rows, last_stride]  the state after the last step
    int64_t last_stride;
    const float *highway; // [steps, rows, width]  of a MinGRU

    // For the backward pass alone.
    const float *dy;
    float *dx, *d_highway;
    float *d_product; // [steps, rows, gates_width]  by h U; dx itself where they are equal
    // The gradient by the next step's state, which reaches it directly and through h U.
    float *d_state, *d_through; // [rows, state_width] and [rows, width]
} CellStep;

typedef struct {
    int64_t index;
    float *gates;   // [gates_width]  h U, which the forward kernel replaces with the gates
    float *state;   // [state_width]  before the step, and zero where an episode starts
    float *spare;   // [width]  one more value for the backward pass
    float *goes_on; // 0 if an episode starts at the next step, and otherwise 1
    float *next;    // [state_width]  the next step's `state`
} CellLine;

HD CellLine cell_line(const CellStep *k, int step, int row) {
    CellLine line;
    line.index = (int64_t)step * k->rows + row;
    line.gates = k->saved + line.index * k->saved_width;
    line.state = line.gates + k->gates_width;
    line.spare = line.state + k->state_width;
    line.goes_on = line.spare + k->width;
    line.next = step + 1 < k->steps ? line.state + k->rows * k->saved_width
                                    : k->last + row * k->last_stride;
    return line;
}

// What passes between this step and the next, in either direction.
HD float cell_carry(const CellLine *line, float value) {
    return *line->goes_on != 0.0f ? value : 0.0f;
}

HD float cell_sigmoid(float x) { return fmaf(0.5f, fmath_tanh(0.5f * x), 0.5f); }

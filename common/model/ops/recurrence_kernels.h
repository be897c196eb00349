#pragma once

#include "common/compute/kernel.h"
#include "common/model/ops/cell_step.h"

typedef struct {
    CellStep cell;
    const uint8_t *first; // these two are as in ModelInput
    const float *state_in;
    int64_t state_stride;
} RecurrenceStart;

HD void recurrence_load_state_cell(const RecurrenceStart *k, int row, int i) {
    bool given = k->state_in && !(k->first && k->first[row]);
    cell_line(&k->cell, 0, row).state[i] = given ? k->state_in[row * k->state_stride + i] : 0.0f;
}
GRID_KERNEL(recurrence_load_state, RecurrenceStart)

HD void recurrence_mark_cuts_cell(const RecurrenceStart *k, int step, int row) {
    CellLine line = cell_line(&k->cell, step, row);
    bool cut = k->first && step + 1 < k->cell.steps && k->first[line.index + k->cell.rows];
    *line.goes_on = cut ? 0.0f : 1.0f;
}
GRID_KERNEL(recurrence_mark_cuts, RecurrenceStart)

typedef struct {
    float *values;
} RecurrenceClear;

HD void recurrence_clear_row(const RecurrenceClear *k, int i) { k->values[i] = 0.0f; }
KERNEL(recurrence_clear, RecurrenceClear)

typedef struct {
    float *to;         // [columns, rows]
    const float *from; // [rows, columns]
    int64_t rows, columns;
} RecurrenceTranspose;

HD void recurrence_transpose_cell(const RecurrenceTranspose *k, int column, int row) {
    k->to[column * k->rows + row] = k->from[row * k->columns + column];
}
GRID_KERNEL(recurrence_transpose, RecurrenceTranspose)

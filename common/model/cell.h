// A cell is the recurrent layer of a policy, between its encoder and its net, as net.recurrent and
// a policy's JSON describe it. It is only a description: cell_build turns it into ops.
#pragma once

#include "common/base/text.h"
#include "common/model/net.h"

enum { CELL_MAX_WIDTH = 4096 };

typedef enum { CELL_NONE, CELL_GRU, CELL_LSTM, CELL_MIN_GRU } CellKind;

// Zeroed, it is no cell.
typedef struct {
    CellKind kind;
    int width; // of its output
} CellSpec;

// net.recurrent, in a NetConfig. Only an algorithm that trains on sequences has this table.
extern const Setting cell_settings[];

// Reads "none", "gru 64", "lstm 64" or "mingru 64", for a cell on so many inputs.
bool cell_parse(CellSpec *spec, const char *text, int inputs, Error *err);
Label cell_label(const CellSpec *spec); // which cell_parse reads back

// The floats that it keeps between steps. An LSTM's are h, and then c.
int cell_state_width(const CellSpec *spec);

// Appends the cell to a model, on the value `x`, and returns its output, or `x` if there is no
// cell. Its tensors are cell.*, and are drawn in their own way whatever init.scheme is.
int cell_build(Model *model, int x, const CellSpec *spec, ModelInit init);

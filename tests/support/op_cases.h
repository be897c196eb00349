// A small model around each kind of op, with random weights and a sequence of random inputs.
#pragma once

#include "common/model/model.h"
#include "tools/export/export.h"

enum { OP_CASE_STEPS = 4, OP_CASE_ROWS = 3, OP_CASE_LINES = OP_CASE_STEPS * OP_CASE_ROWS };
enum { OP_CASE_FLOATS = 1024 }; // room for any of the arrays

typedef struct {
    const char *name; // of the op
    Model model;
    int outputs; // of one row
    float weights[OP_CASE_FLOATS], x[OP_CASE_FLOATS], state[OP_CASE_FLOATS];
    uint8_t first[OP_CASE_LINES];
    float valid[OP_CASE_LINES], valid_count; // a test may set them, for the batch's statistics
} OpCase;

int op_case_count(void); // the rows of OP_TYPES

// Fails if that row has no case.
void op_case_make(OpCase *test, int row);

// On the CPU: outputs[OP_CASE_LINES, test->outputs], from the case's state.
void op_case_forward(float *outputs, const OpCase *test);

// In the scratch directory, writes the model as NAME.c and NAME.onnx, and the case's arrays as
// NAME.x, NAME.state and NAME.first.
void op_case_export(const OpCase *test);

// The file NAME.outputs must hold what op_case_forward gives.
void op_case_check_outputs(const OpCase *test);

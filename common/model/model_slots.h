// What planning a pass (model_plan.c) and running it (model_pass.c) both ask of its ops.
#pragma once

#include "common/model/model.h"
#include "common/model/ops/op.h"

// Values of OpSlot.outputs.
enum { FIRST_OUTPUT = 1, SECOND_OUTPUT = 2, BOTH_OUTPUTS = 3 };

// From one layer of a stack to the next, past the activation between them.
enum { STACK_STEP = 2 };

// Finds who reads each value. An op that no output depends on is left out.
void model_find_uses(OpSlot *slots, const Model *model);

static inline bool has_trait(const Op *op, OpTraits trait) {
    return op->type && op->type->traits & trait;
}

static inline int64_t tensor_offset(const Model *model, const Op *op, int t) {
    return model->tensors.items[op->first_tensor + t].offset;
}

// The one op that reads a value, or NULL if there are more or if the value is an output.
static inline const Op *only_reader(const OpSlot *slots, const Model *model, int value) {
    for (int o = 0; o < model->output_count; o++)
        if (model->outputs[o] == value) return NULL;
    return slots[value].use_count == 1 ? &model->ops[slots[value].uses[0].op] : NULL;
}

// The value that op i leaves in its y: its own, or that of the activation fused into it.
static inline int result_of(const ModelPass *pass, int i) {
    return pass->slots[i].activation == ACTIVATION_NONE ? i : i + 1;
}

static inline bool is_called(const ModelPass *pass, int i) {
    return pass->model.ops[i].type && pass->slots[i].outputs && !pass->slots[i].fused;
}

static inline bool may_need_gradient(const ModelPass *pass, int value) {
    return pass->kind == PASS_WITH_INPUT_GRADIENTS ||
           (pass->kind == PASS_WITH_GRADIENTS && pass->slots[value].learns);
}

// Whether a value's whole gradient is the dx of one op.
static inline bool has_one_dx(const ModelPass *pass, int value) {
    const Op *reader = only_reader(pass->slots, &pass->model, value);
    return reader && !has_trait(reader, OP_GRADIENT_IS_VIEW);
}

// Whether that value is the model's input, and that op writes straight into the caller's array.
static inline bool writes_input_gradient(const ModelPass *pass, int value) {
    return !pass->model.ops[value].type && has_one_dx(pass, value) &&
           !has_trait(only_reader(pass->slots, &pass->model, value), OP_SKIPS_ZERO_GRADIENTS);
}

// Whether the op's weight gradient can run beside its input gradient.
static inline bool may_split_backward(const ModelPass *pass, int i) {
    const Op *op = &pass->model.ops[i];
    return pass->device->branch && has_trait(op, OP_SPLITS_BACKWARD) &&
           may_need_gradient(pass, op->in[0]);
}

// Builds a model's list of ops, and exports it.
#include "common/model/model.h"

#include "common/model/model_slots.h"

_Static_assert(MODEL_MAX_OPS <= UINT8_MAX + 1, "OpSlot.uses holds an op's index in a byte");

static int append(Model *model, Op op) {
    CHECK(model->count < MODEL_MAX_OPS);
    model->ops[model->count] = op;
    return model->count++;
}

int model_add_ensemble_input(Model *model, ValueShape shape) {
    Op input = {.shape = shape, .offset = model->input_width};
    model->input_width += (int)value_size(shape);
    return append(model, input);
}

int model_add_input(Model *model, int width) {
    return model_add_ensemble_input(model, (ValueShape){1, width});
}

int model_add(Model *model, Op op) {
    CHECK(op.input_count >= 1 && op.input_count <= OP_MAX_INPUTS);
    ValueShape in[OP_MAX_INPUTS];
    for (int k = 0; k < op.input_count; k++) {
        CHECK(op.in[k] >= 0 && op.in[k] < model->count);
        in[k] = model->ops[op.in[k]].shape;
    }
    op.first_tensor = model->tensors.count;
    op.type->shape(&op, &model->tensors, in);
    op.tensor_count = model->tensors.count - op.first_tensor;
    CHECK(op.tensor_count <= OP_MAX_TENSORS);
    op.offset = model->state_width;
    model->state_width += op.state_width;
    model->multiply_adds += op.multiply_adds;
    return append(model, op);
}

int model_add_activation(Model *model, int x, Activation activation) {
    if (activation == ACTIVATION_NONE) return x;
    return model_add(model,
                     (Op){&op_activation, "activation", 1, {x}, .args.activation = activation});
}

void model_add_output(Model *model, int value) {
    CHECK(model->output_count < MODEL_MAX_OUTPUTS && value >= 0 && value < model->count);
    model->outputs[model->output_count++] = value;
}

ValueShape model_output_shape(const Model *model, int output) {
    return model->ops[model->outputs[output]].shape;
}

void model_find_uses(OpSlot *slots, const Model *model) {
    for (int o = 0; o < model->output_count; o++) slots[model->outputs[o]].outputs |= 1u << o;
    for (int i = model->count - 1; i >= 0; i--)
        for (int k = 0; k < model->ops[i].input_count; k++)
            slots[model->ops[i].in[k]].outputs |= slots[i].outputs;
    for (int i = 0; i < model->count; i++) {
        const Op *op = &model->ops[i];
        slots[i].learns = op->tensor_count > 0;
        for (int k = 0; slots[i].outputs && k < op->input_count; k++) {
            OpSlot *in = &slots[op->in[k]];
            CHECK(in->use_count < OP_MAX_USES);
            in->uses[in->use_count++] = (OpUse){(uint8_t)i, (uint8_t)k};
            slots[i].learns |= in->learns;
        }
    }
}

Symbol model_emit(Emitter *e, const Model *model, const float *weights, Symbol x, Symbol *state) {
    OpSlot slots[MODEL_MAX_OPS] = {0};
    Symbol values[MODEL_MAX_OPS], states[MODEL_MAX_OPS];
    int state_count = 0;
    model_find_uses(slots, model);
    for (int i = 0; i < model->count; i++) {
        const Op *op = &model->ops[i];
        CHECK(op->shape.ensemble == 1 && slots[i].outputs);
        if (!op->type) {
            values[i] = emit_slice(e, x, op->offset, op->shape.width);
            continue;
        }
        OpExport call = {.op = op};
        e->scope = op->name;
        for (int k = 0; k < op->input_count; k++) call.x[k] = values[op->in[k]];
        for (int t = 0; t < op->tensor_count; t++)
            call.weights[t] = weights + tensor_offset(model, op, t);
        if (op->state_width) {
            call.state = &states[state_count++];
            *call.state = emit_slice(e, *state, op->offset, op->state_width);
        }
        values[i] = op->type->emit(e, &call);
        // An activation overwrites its input if it can, unless that is also a state.
        const Op *reader = only_reader(slots, model, i);
        values[i].last_use = reader && reader->type == &op_activation && !op->state_width;
    }
    e->scope = "memory";
    if (state_count) *state = emit_concat(e, states, state_count);
    return values[model->outputs[0]];
}

// Walks a model's list, forward and backward.
#include <string.h>

#include "common/compute/cpu/stack.h"
#include "common/model/ensemble.h"
#include "common/model/model_slots.h"

// Forward -----------------------------------------------------------------------------------------

typedef struct {
    float *out;
    const float *dy;
    int columns;
} BiasSum;

// Sums over rows that are put off, so that a card can make all of a pass's in one launch.
typedef struct {
    int count;
    BiasSum items[MODEL_MAX_OPS];
} BiasSums;

// One walk over the list, in either direction.
typedef struct {
    const ModelPass *pass;
    const float *weights;
    int rows; // over all steps
    ModelGradients gradients;
    BiasSums *bias_sums; // NULL unless weight gradients go on branches
} ModelWalk;

static MatrixView view_of(const ModelPass *pass, int value) {
    const Op *op = &pass->model.ops[value];
    if (!op->type) return (MatrixView){pass->input.x + op->offset, pass->model.input_width};
    return (MatrixView){pass->slots[value].y, value_size(op->shape)};
}

static void prepare_call(OpCall *call, const ModelWalk *walk, int i) {
    const ModelPass *pass = walk->pass;
    const Model *model = &pass->model;
    const ModelInput *input = &pass->input;
    const Op *op = &model->ops[i];
    const OpSlot *slot = &pass->slots[i];
    *call = (OpCall){.device = pass->device,
                     .op = op,
                     .rows = walk->rows,
                     .y = slot->y,
                     .saved = slot->saved,
                     .workspace = pass->workspaces[slot->outputs],
                     .activation = slot->activation,
                     .input_activation = slot->input_activation,
                     .valid = input->batch.valid,
                     .valid_count = input->batch.valid_count,
                     .steps = input->steps,
                     .first = input->first,
                     .state_in = input->state_in ? input->state_in + op->offset : NULL,
                     .state_out = input->state_out ? input->state_out + op->offset : NULL,
                     .state_stride = model->state_width};
    for (int k = 0; k < op->input_count; k++) {
        call->in[k] = model->ops[op->in[k]].shape;
        call->x[k] = view_of(pass, op->in[k]);
    }
    for (int t = 0; t < op->tensor_count; t++) {
        int64_t offset = tensor_offset(model, op, t);
        call->weights[t] = walk->weights + offset;
        if (input->batch.weights) call->moving[t] = input->batch.weights + offset;
    }
}

static int gradient_rows(const ModelPass *pass) {
    return pass->input.gradient_rows ? pass->input.gradient_rows : pass->input.rows;
}

// Returns its last op.
static int forward_stack(const ModelWalk *walk, int first) {
    const ModelPass *pass = walk->pass;
    ConvolutionStack stack = {.count = pass->slots[first].stack_layers};
    for (int layer = 0; layer < stack.count; layer++) {
        OpCall call;
        prepare_call(&call, walk, first + layer * STACK_STEP);
        stack.layers[layer] = op_convolution(&call, CONVOLVE_FORWARD);
        stack.workspace = call.workspace;
    }
    int kept_rows = pass->input.steps > 1 ? walk->rows : gradient_rows(pass);
    cpu_stack_forward(pass->device, &stack, pass->kind == PASS_FORWARD_ONLY ? 0 : kept_rows);
    return first + (stack.count - 1) * STACK_STEP;
}

// Runs the ops on which exactly these outputs depend.
static void forward_ops(const ModelWalk *walk, unsigned outputs) {
    const ModelPass *pass = walk->pass;
    for (int i = 0; i < pass->model.count; i++) {
        if (!is_called(pass, i) || pass->slots[i].outputs != outputs) continue;
        if (pass->slots[i].stack_layers) {
            i = forward_stack(walk, i);
            continue;
        }
        OpCall call;
        prepare_call(&call, walk, i);
        call.op->type->forward(&call);
    }
}

static void forward_first(void *walk) { forward_ops(walk, FIRST_OUTPUT); }
static void forward_second(void *walk) { forward_ops(walk, SECOND_OUTPUT); }

static void fork_walk(ModelWalk *walk, void (*first)(void *), void (*second)(void *)) {
    int64_t multiply_adds = walk->pass->branch_multiply_adds * walk->rows;
    device_fork(walk->pass->device, &(Fork){{first, second}, walk, multiply_adds});
}

static unsigned all_outputs(const Model *model) { return (1u << model->output_count) - 1; }

ModelOutput model_forward(ModelPass *pass, const float *weights, ModelInput input) {
    const Model *model = &pass->model;
    if (!input.steps) input.steps = 1;
    if (!input.only) input.only = all_outputs(model);
    CHECK(input.rows >= 1 && input.steps >= 1 && input.rows <= pass->max_rows / input.steps);
    CHECK(input.gradient_rows >= 0 && input.gradient_rows <= input.rows);
    CHECK(input.only <= all_outputs(model) &&
          (!input.state_out || input.state_out != input.state_in));
    CHECK(!input.batch.weights || (input.batch.weights == weights && input.batch.valid));
    pass->input = input;

    ModelWalk walk = {pass, weights, .rows = input.steps * input.rows};
    if (model->output_count == 2) forward_ops(&walk, BOTH_OUTPUTS);
    if (ensemble_suits(pass))
        ensemble_forward(pass, weights, walk.rows);
    else if (input.only == BOTH_OUTPUTS)
        fork_walk(&walk, forward_first, forward_second);
    else
        forward_ops(&walk, input.only);

    ModelOutput output = {0};
    for (int o = 0; o < model->output_count; o++)
        if (input.only >> o & 1) output.values[o] = view_of(pass, model->outputs[o]).data;
    return output;
}

// Backward ----------------------------------------------------------------------------------------

// The gradients that reach a value, whose sum is its own.
typedef struct {
    int count;
    MatrixView items[4 * OP_MAX_USES];
} Terms;

static void add_term(Terms *terms, MatrixView term) {
    CHECK(terms->count < COUNT_OF(terms->items));
    terms->items[terms->count++] = term;
}

// From its readers in list order, and then from the loss. The order is part of every result.
// NOLINTNEXTLINE(misc-no-recursion): as deep as concats and adds follow each other
static void find_terms(Terms *terms, const ModelWalk *walk, int value) {
    const ModelPass *pass = walk->pass;
    const Model *model = &pass->model;
    int64_t width = value_size(model->ops[value].shape);
    terms->count = 0;
    for (int u = 0; u < pass->slots[value].use_count; u++) {
        OpUse use = pass->slots[value].uses[u];
        const Op *reader = &model->ops[use.op];
        if (!has_trait(reader, OP_GRADIENT_IS_VIEW)) {
            add_term(terms, (MatrixView){pass->slots[use.op].dx[use.input], width});
            continue;
        }
        Terms theirs;
        MatrixView views[OP_MAX_INPUTS];
        OpCall call;
        find_terms(&theirs, walk, use.op);
        prepare_call(&call, walk, use.op);
        call.dx_views = views;
        for (int t = 0; t < theirs.count; t++) {
            call.dy = theirs.items[t];
            reader->type->backward(&call);
            add_term(terms, views[use.input]);
        }
    }
    for (int o = 0; o < model->output_count; o++)
        if (model->outputs[o] == value)
            add_term(terms, (MatrixView){walk->gradients.outputs[o], width});
}

// Sums two terms at a launch, the last of which also goes back through a fused activation.
static void sum_terms(float *sum, const Terms *terms, const ModelWalk *walk, int i) {
    const ModelPass *pass = walk->pass;
    const OpSlot *slot = &pass->slots[i];
    int width = (int)value_size(pass->model.ops[i].shape), t = 1;
    CHECK(terms->count >= 1);
    MatrixView a = terms->items[0];
    do {
        MatrixView b = t < terms->count ? terms->items[t] : (MatrixView){0};
        Activation activation = t + 1 >= terms->count ? slot->sum_activation : ACTIVATION_NONE;
        op_sum(pass->device, sum, a, b, activation, slot->y, walk->rows, width);
        a = (MatrixView){sum, width};
    } while (++t < terms->count);
}

static MatrixView find_dy(const ModelWalk *walk, int i) {
    const OpSlot *slot = &walk->pass->slots[i];
    int64_t width = value_size(walk->pass->model.ops[i].shape);
    Terms terms;
    find_terms(&terms, walk, result_of(walk->pass, i));
    if (terms.count == 1 && terms.items[0].stride == width &&
        slot->sum_activation == ACTIVATION_NONE)
        return terms.items[0];
    sum_terms(slot->dy, &terms, walk, i);
    return (MatrixView){slot->dy, width};
}

static bool needs_gradient(const ModelWalk *walk, int value) {
    return walk->gradients.input || walk->pass->slots[value].learns;
}

static bool goes_backward(const ModelWalk *walk, int i) {
    return is_called(walk->pass, i) && needs_gradient(walk, i) &&
           !has_trait(&walk->pass->model.ops[i], OP_GRADIENT_IS_VIEW);
}

static bool sums_bias(const Op *op) { return has_trait(op, OP_BIAS_SUMS_DY) && !op->args.no_bias; }

// Whether op i is the last that the walk reaches of those that put off a sum.
static bool completes_bias_sums(const ModelWalk *walk, int i) {
    const ModelPass *pass = walk->pass;
    if (pass->slots[i].outputs != pass->input.only) return false;
    while (--i >= 0)
        if (goes_backward(walk, i) && sums_bias(&pass->model.ops[i]) &&
            pass->slots[i].outputs == pass->input.only)
            return false;
    return true;
}

static void sum_biases(const ModelWalk *walk) {
    Device *device = walk->pass->device;
    BiasSums *sums = walk->bias_sums;
    for (const BiasSum *sum = sums->items; sum < sums->items + sums->count; sum++)
        device->sum_rows(device, sum->out, sum->dy, walk->rows, sum->columns);
    sums->count = 0;
}

// Only the input gradient holds up the ops before this one, so the rest goes on branches.
static void backward_on_branches(const ModelWalk *walk, OpCall *call, int i, Branch *for_weights,
                                 Branch *for_biases) {
    const ModelPass *pass = walk->pass;
    const OpType *type = call->op->type;
    if (sums_bias(call->op)) {
        walk->bias_sums->items[walk->bias_sums->count++] =
            (BiasSum){call->d_weights[1], call->dy.data, (int)value_size(call->op->shape)};
        call->d_weights[1] = NULL;
        if (completes_bias_sums(walk, i)) {
            BRANCH (pass->device, for_biases) sum_biases(walk);
        }
    }
    if (call->dx[0] && may_split_backward(pass, i)) {
        OpCall weights_only = *call;
        weights_only.workspace = pass->branch_workspaces[pass->slots[i].outputs];
        memset(weights_only.dx, 0, sizeof weights_only.dx);
        memset(call->d_weights, 0, sizeof call->d_weights);
        BRANCH (pass->device, for_weights) type->backward(&weights_only);
    }
    type->backward(call);
}

// Like forward_ops, from the last to the first.
static void backward_ops(const ModelWalk *walk, unsigned outputs) {
    const ModelPass *pass = walk->pass;
    Branch for_weights = {0}, for_biases = {0};
    for (int i = pass->model.count - 1; i >= 0; i--) {
        const Op *op = &pass->model.ops[i];
        if (pass->slots[i].outputs != outputs || !goes_backward(walk, i)) continue;
        OpCall call;
        prepare_call(&call, walk, i);
        call.dy = find_dy(walk, i);
        for (int t = 0; walk->gradients.weights && t < op->tensor_count; t++)
            call.d_weights[t] = walk->gradients.weights + tensor_offset(&pass->model, op, t);
        for (int k = 0; k < op->input_count; k++)
            if (needs_gradient(walk, op->in[k]))
                call.dx[k] = pass->slots[i].dx[k] ? pass->slots[i].dx[k] : walk->gradients.input;
        if (walk->bias_sums)
            backward_on_branches(walk, &call, i, &for_weights, &for_biases);
        else
            op->type->backward(&call);
    }
    device_join(pass->device, &for_weights);
    device_join(pass->device, &for_biases);
}

static void backward_first(void *walk) { backward_ops(walk, FIRST_OUTPUT); }
static void backward_second(void *walk) { backward_ops(walk, SECOND_OUTPUT); }

void model_backward(ModelPass *pass, const float *weights, ModelGradients gradients) {
    const ModelInput *input = &pass->input;
    CHECK(pass->kind >= (gradients.input ? PASS_WITH_INPUT_GRADIENTS : PASS_WITH_GRADIENTS));
    CHECK(input->only == all_outputs(&pass->model));
    CHECK(gradients.rows >= (input->steps > 1 || input->batch.valid ? input->rows : 1) &&
          gradients.rows <= gradient_rows(pass));
    if (ensemble_suits(pass)) {
        ensemble_backward(pass, weights, input->steps * gradients.rows, &gradients);
        return;
    }

    // A device with branches gives a Fork's sides on one thread, so they can share the list.
    BiasSums bias_sums;
    bias_sums.count = 0;
    ModelWalk walk = {pass, weights, input->steps * gradients.rows, gradients,
                      pass->device->branch && gradients.weights ? &bias_sums : NULL};
    if (input->only == BOTH_OUTPUTS) fork_walk(&walk, backward_first, backward_second);
    backward_ops(&walk, input->only);
    if (walk.bias_sums) sum_biases(&walk); // of a Fork, if no shared op had a bias to sum
    if (!gradients.input || writes_input_gradient(pass, 0)) return;
    Terms terms;
    find_terms(&terms, &walk, 0);
    sum_terms(gradients.input, &terms, &walk, 0);
}

// Plans a pass over a model: what is fused, and the memory that each op needs.
#include "common/compute/cpu/stack.h"
#include "common/model/ensemble.h"
#include "common/model/model_slots.h"

// An op applies the activation after it, and the op after that takes the gradient back through it.
static void fuse_activation(ModelPass *pass, int i) {
    const Model *model = &pass->model;
    const Op *op = &model->ops[i], *next = only_reader(pass->slots, model, i);
    if (!has_trait(op, OP_FUSES_ACTIVATION) || next != op + 1 || next->type != &op_activation)
        return;
    pass->slots[i].activation = next->args.activation;
    pass->slots[i + 1].fused = true;
    if (has_trait(op, OP_FUSES_ACTIVATION_GRADIENT)) return;
    const Op *reader = only_reader(pass->slots, model, i + 1);
    // Where an encoder ends, the sum of its gradients does that, however many nets follow it.
    // On a card that would cost a launch.
    bool encoder_ends =
        op->type == &op_conv && reader && reader->type == &op_linear && pass->device->is_host;
    if (reader && has_trait(reader, OP_FUSES_INPUT_ACTIVATION) && !encoder_ends)
        pass->slots[reader - model->ops].input_activation = next->args.activation;
    else
        pass->slots[i].sum_activation = next->args.activation;
}

// Returns the floats of workspace that the op needs.
static int64_t take_memory(ModelPass *pass, Arena *arena, int i) {
    const Op *op = &pass->model.ops[i];
    OpSlot *slot = &pass->slots[i];
    int64_t rows = pass->max_rows, floats = rows * value_size(op->shape);
    slot->y = pass->slots[result_of(pass, i)].y = ARENA_ARRAY(arena, float, floats);
    int64_t saved = rows * op->saved_width + op->saved_once;
    if (saved) slot->saved = ARENA_ARRAY(arena, float, saved);

    PassKind kind = PASS_FORWARD_ONLY;
    if (may_need_gradient(pass, i) && !has_trait(op, OP_GRADIENT_IS_VIEW)) {
        kind = PASS_WITH_GRADIENTS;
        int result = result_of(pass, i);
        bool given = pass->slots[result].use_count == 0 && slot->outputs != BOTH_OUTPUTS;
        if (slot->sum_activation != ACTIVATION_NONE || !(given || has_one_dx(pass, result)))
            slot->dy = ARENA_ARRAY(arena, float, floats);
        for (int k = 0; k < op->input_count; k++) {
            if (!may_need_gradient(pass, op->in[k])) continue;
            kind = PASS_WITH_INPUT_GRADIENTS;
            int64_t width = value_size(pass->model.ops[op->in[k]].shape);
            if (!writes_input_gradient(pass, op->in[k]))
                slot->dx[k] = ARENA_ARRAY(arena, float, (rows * width));
        }
    }
    return op->type->workspace(pass->device, op, pass->max_rows, kind);
}

static bool may_stack(const ModelPass *pass, int i) {
    const Op *op = &pass->model.ops[i];
    return op->type == &op_conv && cpu_stacks(pass->device, &op->args.window);
}

static bool stack_goes_on(const ModelPass *pass, int i) {
    const Op *ops = pass->model.ops;
    return pass->slots[i].activation == ACTIVATION_RELU && i + STACK_STEP < pass->model.count &&
           only_reader(pass->slots, &pass->model, i + 1) == &ops[i + STACK_STEP] &&
           may_stack(pass, i + STACK_STEP);
}

// A stack begins at an input of the model. Returns the floats of workspace that it needs.
static int64_t plan_stack_from(ModelPass *pass, int first) {
    const Op *ops = pass->model.ops;
    if (!may_stack(pass, first) || ops[ops[first].in[0]].type) return 0;
    ConvolutionStack stack = {0};
    int last = first;
    for (;; last += STACK_STEP) {
        stack.layers[stack.count++] =
            (Convolution){.window = ops[last].args.window, .rows = pass->max_rows};
        if (stack.count == STACK_MAX_LAYERS || !stack_goes_on(pass, last)) break;
    }
    if (last == first) return 0;
    pass->slots[first].stack_layers = stack.count;
    return cpu_stack_workspace(pass->device, &stack);
}

void model_pass_init(ModelPass *pass, Device *device, Arena *arena, const Model *model,
                     int max_rows, PassKind kind) {
    CHECK(model->output_count >= 1);
    CHECK(kind != PASS_WITH_INPUT_GRADIENTS ||
          value_size(model->ops[0].shape) == model->input_width);
    *pass = (ModelPass){.device = device, .model = *model, .kind = kind, .max_rows = max_rows};
    model_find_uses(pass->slots, model);
    for (int i = 0; i < model->count; i++) fuse_activation(pass, i);
    if (ensemble_suits(pass)) ensemble_init(pass, arena);

    // Whatever may run at once has its own workspace: the sides of a Fork, and their branches.
    int64_t workspaces[COUNT_OF(pass->workspaces)] = {0}, on_branch[COUNT_OF(workspaces)] = {0};
    for (int i = 0; i < model->count; i++) {
        if (!is_called(pass, i)) continue;
        unsigned outputs = pass->slots[i].outputs;
        int64_t floats = take_memory(pass, arena, i), for_stack = plan_stack_from(pass, i);
        workspaces[outputs] = MAX(workspaces[outputs], MAX(floats, for_stack));
        if (may_split_backward(pass, i)) {
            const Op *op = &model->ops[i];
            floats = op->type->workspace(device, op, max_rows, PASS_WITH_GRADIENTS);
            on_branch[outputs] = MAX(on_branch[outputs], floats);
        }
        if (outputs != BOTH_OUTPUTS) pass->branch_multiply_adds += model->ops[i].multiply_adds;
    }
    for (int i = 0; i < COUNT_OF(workspaces); i++) {
        if (workspaces[i]) pass->workspaces[i] = ARENA_ARRAY(arena, float, workspaces[i]);
        if (on_branch[i]) pass->branch_workspaces[i] = ARENA_ARRAY(arena, float, on_branch[i]);
    }
}

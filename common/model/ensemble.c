// A hidden layer's arrays are [ensemble, rows, width] here. Those that no later call reads are
// indexed by thread instead, so that one MLP after another reuses the same memory.
#include "common/model/ensemble.h"

#include <string.h>

#include "common/base/text.h"
#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/cpu/tiles.h"
#include "common/model/ops/op.h"

// Op 0 is the input. Op 1 is one wide layer, of which each MLP has some columns.
enum { FIRST = 1 };

// In multiply-adds. A smaller pass fits the cache anyway, and does not repay a second thread.
enum { MIN_WORK = 1 << 19 };

// With fewer MLPs for each thread, they must divide evenly.
enum { MIN_UNEVEN_SHARE = 4 };

// A narrower slice of the first layer would be summed in another order (cpu.h).
enum { MIN_WIDTH = 16 };

static int last_layer(const ModelPass *pass) { return pass->model.count - 1; }
static int ensemble_size(const ModelPass *pass) { return pass->model.ops[FIRST].args.ensemble; }

static bool is_plain_chain(const ModelPass *pass) {
    const Model *model = &pass->model;
    int last = last_layer(pass);
    if (model->output_count != 1 || model->outputs[0] != last || last <= FIRST ||
        model->ops[FIRST].type != &op_linear || model->ops[last].type != &op_linear)
        return false;
    for (int i = FIRST; i <= last; i++) {
        const Op *op = &model->ops[i];
        if ((op->type != &op_linear && !pass->slots[i].fused) || op->in[0] != i - 1) return false;
        if (op->args.no_bias) return false;
    }
    return true;
}

bool ensemble_suits(const ModelPass *pass) {
    int threads = cpu_threads(pass->device), mlps = ensemble_size(pass);
    if (threads == 0 || mlps < 2 || !is_plain_chain(pass)) return false;
    int width = pass->model.ops[FIRST].shape.width;
    // bf16 might round the whole first layer, but not a slice of it.
    bool rounds = !text_equal(pass->device->arithmetic, cpu_arithmetic_name(ARITHMETIC_FP32)) &&
                  cpu_rounds_product(pass->max_rows, mlps * width, pass->model.input_width);
    return !rounds && width >= MIN_WIDTH &&
           pass->model.multiply_adds * pass->max_rows >= MIN_WORK &&
           (mlps % threads == 0 || mlps >= MIN_UNEVEN_SHARE * threads);
}

void ensemble_init(ModelPass *pass, Arena *arena) {
    int64_t floats = (int64_t)pass->max_rows * pass->model.ops[FIRST].shape.width;
    if (pass->kind == PASS_WITH_INPUT_GRADIENTS)
        pass->slots[FIRST].dy = ARENA_ARRAY(arena, float, (floats * cpu_threads(pass->device)));
}

typedef struct {
    const ModelPass *pass;
    const float *weights;
    int rows;
    const ModelGradients *gradients;
} EnsembleJob;

// One MLP's part of a layer, with its tensors as offsets into the weights.
typedef struct {
    int in, out;
    int64_t weight, weight_stride, bias;
} MlpLayer;

static MlpLayer layer_of(const ModelPass *pass, int i, int mlp) {
    const Op *op = &pass->model.ops[i];
    const Tensor *tensors = &pass->model.tensors.items[op->first_tensor];
    int in = pass->model.ops[i - 1].shape.width, out = op->shape.width;
    return (MlpLayer){in, out,
                      .weight = tensors[0].offset + (int64_t)mlp * out * (i == FIRST ? 1 : in),
                      .weight_stride = i == FIRST ? value_size(op->shape) : out,
                      .bias = tensors[1].offset + (int64_t)mlp * out};
}

static float *part_of(const ModelPass *pass, float *array, int index, int width) {
    return array + (int64_t)index * pass->max_rows * width;
}

static Operand input_of(const ModelPass *pass, int i, int index) {
    int width = pass->model.ops[i - 1].shape.width;
    const float *x = i == FIRST ? pass->input.x : part_of(pass, pass->slots[i - 1].y, index, width);
    return (Operand){.data = x, .row_stride = width};
}

static void forward_mlp(const void *context, int mlp, int worker) {
    const EnsembleJob *job = context;
    const ModelPass *pass = job->pass;
    int index = pass->kind == PASS_FORWARD_ONLY ? worker : mlp;
    for (int i = FIRST; i <= last_layer(pass); i++) {
        const OpSlot *slot = &pass->slots[i];
        if (slot->fused) continue;
        MlpLayer layer = layer_of(pass, i, mlp);
        bool last = i == last_layer(pass);
        Gemm gemm = {.m = job->rows,
                     .n = layer.out,
                     .k = layer.in,
                     .ensemble_size = 1,
                     .a = input_of(pass, i, index),
                     .b = {job->weights + layer.weight, .row_stride = layer.weight_stride},
                     .c = last ? slot->y + (int64_t)mlp * layer.out
                               : part_of(pass, slot->y, index, layer.out),
                     .c_row_stride = last ? value_size(pass->model.ops[i].shape) : layer.out,
                     .bias = job->weights + layer.bias,
                     .activation = slot->activation};
        pass->device->gemm(pass->device, &gemm);
    }
}

void ensemble_forward(const ModelPass *pass, const float *weights, int rows) {
    EnsembleJob job = {pass, weights, .rows = rows};
    cpu_run_tasks(pass->device, forward_mlp, &job, ensemble_size(pass));
}

// All MLPs' gradients by the first layer's output, side by side as the walk has them.
static float *joined_gradient(const ModelPass *pass) {
    return pass->slots[pass->slots[FIRST + 1].fused ? FIRST + 2 : FIRST + 1].dx[0];
}

// Each number of the input's gradient is one sum, which runs through all the MLPs. A single
// thread takes them in order, so each can add its part while that is still in the cache.
static bool sums_input_in_turn(const ModelPass *pass) {
    bool narrow = pass->model.input_width <= NARROW_MAX_COLUMNS &&
                  value_size(pass->model.ops[FIRST].shape) <= NARROW_MAX_DEPTH;
    return cpu_threads(pass->device) == 1 && !narrow;
}

// For the MLPs from `mlp` on whose gradients `dy` holds side by side.
static Gemm input_gradient(const EnsembleJob *job, int mlp, Operand dy) {
    MlpLayer first = layer_of(job->pass, FIRST, mlp);
    return (Gemm){.m = job->rows,
                  .n = first.in,
                  .k = (int)dy.row_stride,
                  .ensemble_size = 1,
                  .a = dy,
                  .b = {job->weights + first.weight, first.weight_stride, .transposed = true},
                  .c = job->gradients->input,
                  .c_row_stride = first.in};
}

static void backward_mlp(const void *context, int mlp, int worker) {
    const EnsembleJob *job = context;
    const ModelPass *pass = job->pass;
    Device *device = pass->device;
    float *d_weights = job->gradients->weights;
    ValueShape output = model_output_shape(&pass->model, 0);
    Operand dy = {job->gradients->outputs[0] + (int64_t)mlp * output.width,
                  .row_stride = value_size(output)};
    for (int i = last_layer(pass); i >= FIRST; i--) {
        const OpSlot *slot = &pass->slots[i];
        if (slot->fused) continue;
        MlpLayer layer = layer_of(pass, i, mlp);
        Operand x = input_of(pass, i, mlp);
        if (d_weights) {
            device->gemm(device, &(Gemm){.m = layer.in,
                                         .n = layer.out,
                                         .k = job->rows,
                                         .ensemble_size = 1,
                                         .a = {x.data, x.row_stride, .transposed = true},
                                         .b = dy,
                                         .c = d_weights + layer.weight,
                                         .c_row_stride = layer.weight_stride});
            if (i != last_layer(pass))
                device->sum_rows(device, d_weights + layer.bias, dy.data, job->rows, layer.out);
        }
        if (i == FIRST) break;
        bool joined = job->gradients->input && slot->dx[0] == joined_gradient(pass);
        float *dx = part_of(pass, joined ? pass->slots[FIRST].dy : slot->dx[0], worker, layer.in);
        bool gated = slot->input_activation != ACTIVATION_NONE;
        device->gemm(device, &(Gemm){.m = job->rows,
                                     .n = layer.in,
                                     .k = layer.out,
                                     .ensemble_size = 1,
                                     .a = dy,
                                     .b = {job->weights + layer.weight, layer.weight_stride,
                                           .transposed = true},
                                     .c = dx,
                                     .c_row_stride = layer.in,
                                     .activation = slot->input_activation,
                                     .gate = gated ? x.data : NULL});
        dy = (Operand){.data = dx, .row_stride = layer.in};
    }
    if (!job->gradients->input) return;
    if (sums_input_in_turn(pass)) {
        Gemm part = input_gradient(job, mlp, dy);
        if (mlp == 0) memset(part.c, 0, (size_t)part.m * (size_t)part.n * sizeof(float));
        cpu_continue_product(device, &part);
        return;
    }
    for (int64_t row = 0; row < job->rows; row++)
        memcpy(joined_gradient(pass) + (row * ensemble_size(pass) + mlp) * dy.row_stride,
               dy.data + row * dy.row_stride, (size_t)dy.row_stride * sizeof(float));
}

void ensemble_backward(const ModelPass *pass, const float *weights, int rows,
                       const ModelGradients *gradients) {
    Device *device = pass->device;
    EnsembleJob job = {pass, weights, rows, gradients};
    cpu_run_tasks(device, backward_mlp, &job, ensemble_size(pass));
    if (gradients->weights)
        device->sum_rows(device, gradients->weights + layer_of(pass, last_layer(pass), 0).bias,
                         gradients->outputs[0], rows,
                         (int)value_size(model_output_shape(&pass->model, 0)));
    if (!gradients->input || sums_input_in_turn(pass)) return;
    Operand dy = {joined_gradient(pass), .row_stride = value_size(pass->model.ops[FIRST].shape)};
    Gemm whole = input_gradient(&job, 0, dy);
    device->gemm(device, &whole);
}

#include "tools/selftest/full_size.h"

#include "tools/workload/large.h"

// Operands are integers, so that a product has one right answer however long its sums are.

typedef struct {
    int rows, inputs, outputs, ensemble_size;
} LinearShape;

static Operand stored(const float *data, int rows, int columns, bool transposed) {
    return (Operand){data, columns, (int64_t)rows * columns, transposed};
}

static void check_product(Probe *probe, Gemm gemm, const char *name) {
    gemm.c_row_stride = gemm.n;
    gemm.c_ensemble_stride = (int64_t)gemm.m * gemm.n;
    int64_t count = gemm.c_ensemble_stride * gemm.ensemble_size + 1; // the last must be left alone
    gemm.c = probe_integers(probe, count);
    if (!probe_fits(probe)) return;
    probe->device->gemm(probe->device, &gemm);
    probe_keep(probe, COMPARE_EACH, gemm.c, count, name);
}

static void check_dense(Probe *probe) {
    const LinearShape *layer = probe->variant;
    int rows = layer->rows, in = layer->inputs, out = layer->outputs,
        ensemble_size = layer->ensemble_size;
    const float *x = probe_integers(probe, (int64_t)ensemble_size * rows * in);
    const float *weights = probe_integers(probe, (int64_t)ensemble_size * in * out);
    const float *bias = probe_integers(probe, (int64_t)ensemble_size * out);
    const float *dy = probe_integers(probe, (int64_t)ensemble_size * rows * out);
    check_product(probe,
                  (Gemm){rows, out, in, ensemble_size, stored(x, rows, in, false),
                         stored(weights, in, out, false), .bias = bias,
                         .activation = ACTIVATION_RELU},
                  "the outputs");
    check_product(probe,
                  (Gemm){in, out, rows, ensemble_size, stored(x, rows, in, true),
                         .b = stored(dy, rows, out, false)},
                  "the weights' gradient");
    check_product(probe,
                  (Gemm){rows, in, out, ensemble_size, stored(dy, rows, out, false),
                         stored(weights, in, out, true), .activation = ACTIVATION_RELU, .gate = x},
                  "the inputs' gradient");
}

// Square images and windows, without padding.
typedef struct {
    int rows, size, channels, filters, window, stride;
} Conv;

// The CPU may use Winograd's method, which rounds even integers. So these are measured as a whole.
static void check_conv(Probe *probe) {
    const Conv *layer = probe->variant;
    Device *device = probe->device;
    int out = (layer->size - layer->window) / layer->stride + 1;
    ImageWindow w = {.in = {layer->size, layer->size, layer->channels},
                     .out = {out, out, layer->filters},
                     .height = layer->window,
                     .width = layer->window,
                     .stride_y = layer->stride,
                     .stride_x = layer->stride};
    int64_t inputs = layer->rows * image_size(w.in), outputs = layer->rows * image_size(w.out);
    int64_t weights = window_weight_count(&w), workspace = 0;
    Convolution conv = {.window = w,
                        .rows = layer->rows,
                        .activation = ACTIVATION_RELU,
                        .x_stride = image_size(w.in)};
    conv.x = probe_integers(probe, inputs);
    conv.weights = probe_integers(probe, weights);
    conv.bias = probe_integers(probe, layer->filters);
    conv.dy = probe_integers(probe, outputs);
    conv.y = ARENA_ARRAY(probe->arena, float, outputs);
    conv.dx = ARENA_ARRAY(probe->arena, float, inputs);
    conv.d_weights = ARENA_ARRAY(probe->arena, float, weights);
    conv.d_bias = ARENA_ARRAY(probe->arena, float, layer->filters);
    for (conv.kind = CONVOLVE_FORWARD; conv.kind <= CONVOLVE_INPUT_GRADIENT; conv.kind++)
        workspace = MAX(workspace, device->convolution_workspace(device, &conv));
    conv.workspace = ARENA_ARRAY(probe->arena, float, workspace);
    if (!probe_fits(probe)) return;

    for (conv.kind = CONVOLVE_FORWARD; conv.kind <= CONVOLVE_INPUT_GRADIENT; conv.kind++)
        device->convolve(device, &conv);
    probe_keep(probe, COMPARE_WHOLE, conv.y, outputs, "the outputs");
    probe_keep(probe, COMPARE_WHOLE, conv.d_weights, weights, "the weights' gradient");
    probe_keep(probe, COMPARE_EACH, conv.d_bias, layer->filters, "the bias's gradient");
    probe_keep(probe, COMPARE_WHOLE, conv.dx, inputs, "the inputs' gradient");
}

const OperationCheck full_size_operations[] = {
    {"full dense: Nature, 32 rows", check_dense, &(LinearShape){32, 3136, 512, 1}},
    {"full dense: Nature, 256 rows", check_dense, &(LinearShape){256, 3136, 512, 1}},
    {"full dense: UAV", check_dense, &(LinearShape){128, 4001, 256, 1}},
    {"full dense: DrQ trunk", check_dense, &(LinearShape){256, 39200, 50, 1}},
    {"full dense: DrQ critics 1", check_dense, &(LinearShape){256, 51, 2048, 1}},
    {"full dense: DrQ critics 2", check_dense, &(LinearShape){256, 1024, 1024, 2}},
    {"full conv: Nature 1", check_conv, &(Conv){256, 84, 4, 32, 8, 4}},
    {"full conv: Nature 2", check_conv, &(Conv){256, 20, 32, 64, 4, 2}},
    {"full conv: Nature 3", check_conv, &(Conv){256, 9, 64, 64, 3, 1}},
    {"full conv: UAV 1", check_conv, &(Conv){128, 21, 6, 16, 5, 1}},
    {"full conv: UAV 2", check_conv, &(Conv){128, 17, 16, 16, 5, 1}},
    {"full conv: DrQ 1", check_conv, &(Conv){256, 84, 9, 32, 3, 2}},
    {"full conv: DrQ 2", check_conv, &(Conv){256, 41, 32, 32, 3, 1}},
    {"full conv: DrQ 2, in parts", check_conv, &(Conv){320, 41, 32, 32, 3, 1}},
    {0},
};

// The benchmarks' networks and batches, but with tanh: among millions of ReLUs, rounding always
// tips some, and the two runs would drift apart on a sound card.
#define NATURE_TANH                                                                            \
    " net.activation=tanh net.encoder=conv 32x8 stride 4 tanh, conv 64x4 stride 2 tanh, conv " \
    "64x3 tanh"
#define UAV_TANH " net.activation=tanh net.encoder=conv 16x5 tanh, conv 16x5 tanh"
#define DRQ_TANH                                                                                 \
    " net.activation=tanh net.encoder=conv 32x3 stride 2 tanh, conv 32x3 tanh, conv 32x3 tanh, " \
    "conv 32x3 tanh"

// Five rounds of four updates, the first of which fills the replay.
#define FIVE_ROUNDS                                                                              \
    " run.shards=2 run.envs=2 run.rollout=16 run.steps=320 replay.start=32 replay.capacity=256 " \
    "algo.updates=4"

const Workload full_size_updates[] = {
    {"full update: nature-dqn", NATURE_DQN NATURE_TANH FIVE_ROUNDS " algo.lr=0.0001", ATARI_SPACES},
    {"full update: atari-ppo",
     ATARI_PPO NATURE_TANH " run.rollout=64 run.steps=2560 algo.epochs=2 algo.lr=0.00001",
     ATARI_SPACES},
    {"full update: uav-dqn", UAV_DQN UAV_TANH FIVE_ROUNDS, UAV_SPACES},
    {"full update: drq-original", DRQ_ORIGINAL DRQ_TANH FIVE_ROUNDS " algo.lr=0.00001",
     PIXEL_SPACES(84, 84)},
    {"full update: wide-sac", WIDE_SAC " net.activation=tanh" FIVE_ROUNDS, PENDULUM_SPACES},
    {0},
};

// Before a run's first update, each of its layers goes through the tiles and through the plain path
// in scratch memory. If they disagree, the whole run takes the plain path.
#include <string.h>

#include "common/base/text.h"
#include "common/compute/cuda/threads.cuh"
#include "common/compute/cuda/tiles.cuh"

struct CheckFill {
    float *x;
    int64_t count;
    bool integers;
};

// Sums of integers from -2 to 2 are exact in any order, in TF32 too.
static __global__ void fill_operands(CheckFill fill) {
    int64_t index = thread_index();
    if (index >= fill.count) return;
    uint32_t hash = (uint32_t)index * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu;
    hash ^= hash >> 13;
    fill.x[index] = fill.integers ? (float)(hash % 5) - 2.0f : (float)(hash >> 8) * 0x1p-23f - 1.0f;
}

struct CheckPair {
    float *first;
    const float *second;
    int64_t count;
};

static __global__ void mark_differences(CheckPair outputs) {
    int64_t index = thread_index();
    if (index < outputs.count) outputs.first[index] = outputs.first[index] != outputs.second[index];
}

// Deals out scratch memory, aligned as a run's is. With no memory it only measures.
struct CheckScratch {
    float *memory;
    int64_t used;

    float *take(int64_t floats) {
        float *taken = memory ? memory + used : NULL;
        used += round_up(floats, 64);
        return taken;
    }
};

// A dense layer is given as a window over one pixel.
struct LayerCheck {
    CheckedLayer layer;
    float *inputs, *x, *weights, *bias, *dy, *outputs[2], *differences, *workspace;
    int64_t input_floats, output_floats;
};

static int64_t lay_out(LayerCheck *check, float *memory) {
    const CheckedLayer &layer = check->layer;
    const ImageWindow &w = layer.window;
    int64_t ensemble_size = MAX(layer.ensemble_size, 1), rows = layer.rows * ensemble_size;
    int64_t in = rows * image_size(w.in), out = rows * image_size(w.out);
    int64_t weights = ensemble_size * window_weight_count(&w),
            biases = ensemble_size * w.out.channels;
    CheckScratch scratch = {memory, 0};
    check->inputs = check->x = scratch.take(in), check->dy = scratch.take(out);
    check->weights = scratch.take(weights), check->bias = scratch.take(biases);
    check->input_floats = scratch.used;
    check->output_floats = layer.kind == CONVOLVE_FORWARD          ? out
                           : layer.kind == CONVOLVE_INPUT_GRADIENT ? in
                                                                   : weights + biases;
    for (float *&outputs : check->outputs) outputs = scratch.take(check->output_floats);
    check->differences = scratch.take(1);
    Convolution conv = {};
    conv.kind = layer.kind, conv.window = w, conv.rows = layer.rows;
    check->workspace = scratch.take(layer.ensemble_size ? 0 : card_workspace_floats(&conv));
    return scratch.used;
}

static Convolution convolution_of(const LayerCheck &t, float *out) {
    const ImageWindow &w = t.layer.window;
    return {t.layer.kind,
            w,
            t.layer.rows,
            ACTIVATION_RELU,
            t.x,
            image_size(w.in),
            t.weights,
            t.bias,
            t.dy,
            out,
            out,
            out,
            out ? out + window_weight_count(&w) : NULL,
            t.workspace};
}

// As a linear layer gives it: the ensemble's activations interleave, and its weights do not.
static Gemm gemm_of(const LayerCheck &t, float *out) {
    int rows = t.layer.rows, ensemble_size = t.layer.ensemble_size;
    int in = t.layer.window.in.channels, units = t.layer.window.out.channels;
    Operand x = {t.x, (int64_t)ensemble_size * in, in, false};
    Operand dy = {t.dy, (int64_t)ensemble_size * units, units, false};
    Operand w = {t.weights, units, (int64_t)in * units, false};
    if (t.layer.kind == CONVOLVE_FORWARD)
        return {rows,          units, in,     ensemble_size,   x,   w, out,
                dy.row_stride, units, t.bias, ACTIVATION_RELU, NULL};
    if (t.layer.kind == CONVOLVE_INPUT_GRADIENT) {
        w.transposed = true;
        return {rows,         in, units, ensemble_size,   dy, w, out,
                x.row_stride, in, NULL,  ACTIVATION_RELU, t.x};
    }
    x.transposed = true;
    return {in,   units,           rows, ensemble_size, x, dy, out, units, w.ensemble_stride,
            NULL, ACTIVATION_NONE, NULL};
}

static bool goes_to_tiles(const Card *card, const LayerCheck &check) {
    Gemm gemm = gemm_of(check, NULL);
    Convolution conv = convolution_of(check, NULL);
    return check.layer.ensemble_size ? card_gemm_uses_tiles(card, &gemm)
                                     : tiles_suit_convolution(card, &conv);
}

static void fill(Card *card, float *x, int64_t count, bool integers) {
    card_ok(card,
            launch(fill_operands, blocks_for(count, BLOCK_THREADS), BLOCK_THREADS, card->compute,
                   {x, count, integers}),
            "checking the tensor cores");
}

// Runs the tiles, and then either the plain path on integers, or the tiles again on noise.
static bool agrees(Card *card, const LayerCheck &check, bool integers) {
    Device *device = &card->device;
    fill(card, check.inputs, check.input_floats, integers);
    for (float *out : check.outputs) {
        fill(card, out, check.output_floats, false); // what is left unwritten is then no integer
        card->tiles = !integers || out == check.outputs[0];
        Gemm gemm = gemm_of(check, out);
        Convolution conv = convolution_of(check, out);
        check.layer.ensemble_size ? card_gemm(device, &gemm) : card_convolve(device, &conv);
    }
    card->tiles = true;
    card_ok(card,
            launch(mark_differences, blocks_for(check.output_floats, BLOCK_THREADS), BLOCK_THREADS,
                   card->compute, {check.outputs[0], check.outputs[1], check.output_floats}),
            "checking the tensor cores");
    card_sum_squares(device, check.differences, check.outputs[0], check.output_floats);
    float differences = 0;
    if (TRY(card, cudaStreamSynchronize(card->compute)))
        card_read(device, &differences, check.differences, sizeof differences);
    return differences == 0 || !card_check(device, NULL); // a card that has failed says so itself
}

static void fall_back(Card *card, const CheckedLayer &layer, const char *fault) {
    static const char *const passes[] = {"forward pass", "weight gradient", "input gradient"};
    const ImageWindow &w = layer.window;
    char text[320];
    text_format(text, sizeof text,
                "%s's tensor-core kernels failed their check: the %s of a %s from %dx%dx%d to "
                "%dx%dx%d, on %d rows, %s. This run takes the slower plain path",
                card->device.name, passes[layer.kind],
                layer.ensemble_size ? "dense layer" : "convolution", w.in.height, w.in.width,
                w.in.channels, w.out.height, w.out.width, w.out.channels, layer.rows, fault);
    card_use_tiles(card, false);
    card->options.on_fallback(text);
}

// Free memory must not choose the path, so a batch that does not fit is checked on fewer rows.
static void check_layer(Card *card, const CheckedLayer &layer) {
    LayerCheck check = {};
    check.layer = layer;
    if (!goes_to_tiles(card, check)) return;
    for (; check.layer.rows > 0; check.layer.rows /= 2) {
        size_t bytes = lay_out(&check, NULL) * sizeof(float);
        float *memory = (float *)card_allocate(&card->device, MEMORY_DEVICE, bytes);
        if (!memory) continue;
        lay_out(&check, memory);
        if (!agrees(card, check, true))
            fall_back(card, check.layer, "differs from the plain path on integers");
        else if (!agrees(card, check, false))
            fall_back(card, check.layer, "does not repeat on noise");
        return card_release(&card->device, MEMORY_DEVICE, memory);
    }
}

// Fewer rows or another alignment may take a layer to another kernel, so all are checked once. The
// first window gets the vector forms, and the second the others.
static void check_each_kernel(Card *card) {
    static const ImageWindow windows[] = {{{9, 7, 4}, {5, 4, 36}, 3, 3, 2, 2, 1, 1},
                                          {{9, 7, 5}, {5, 4, 35}, 3, 3, 2, 2, 1, 1}};
    int chosen = card->options.tile;
    for (card->options.tile = 1; card->options.tile <= CUDA_TILE_COUNT; card->options.tile++)
        for (const ImageWindow &window : windows)
            for (ConvolutionKind kind :
                 {CONVOLVE_FORWARD, CONVOLVE_WEIGHT_GRADIENT, CONVOLVE_INPUT_GRADIENT})
                check_layer(card, {kind, window, 2, 0});
    card->options.tile = chosen;
}

void tiles_check(Card *card, const CheckedLayer &layer) {
    if (!card->tiles || !card->options.on_fallback) return;
    for (int i = 0; i < MIN(card->checked_count, (int)REMEMBERED_CHECKS); i++)
        if (memcmp(&card->checked[i], &layer, sizeof layer) == 0) return;
    if (card->checked_count == 0) check_each_kernel(card);
    card->checked[card->checked_count++ % REMEMBERED_CHECKS] = layer;
    check_layer(card, layer);
}

void card_plan_gemm(Device *device, const Gemm *gemm) {
    ImageWindow window = {{1, 1, gemm->k}, {1, 1, gemm->n}, 1, 1, 1, 1, 0, 0};
    for (ConvolutionKind kind :
         {CONVOLVE_FORWARD, CONVOLVE_WEIGHT_GRADIENT, CONVOLVE_INPUT_GRADIENT})
        tiles_check(card_of(device), {kind, window, gemm->m, gemm->ensemble_size});
}

void card_use_tiles(Card *card, bool tiles) {
    card->tiles = tiles;
    text_copy(card->device.arithmetic, sizeof card->device.arithmetic,
              tiles ? "tensor cores" : CUDA_PLAIN_ARITHMETIC);
}

// A convolution goes to the tensor-core tiles (tiles.cu) or takes the plain path, which is here: a
// matrix product over patches that are unfolded into rows (patches.cu).
#include "common/compute/cuda/card.cuh"

// A batch whose patches take more floats than this goes through in parts.
enum { MAX_PATCH_FLOATS = 1 << 27 };

// The other bound keeps a part's pixels and numbers within an int.
static int images_per_part(const Convolution *conv) {
    const ImageWindow *w = &conv->window;
    int64_t largest = MAX(patch_floats(w), MAX(image_size(w->in), image_size(w->out)));
    return (int)MAX((int64_t)1, MIN((int64_t)conv->rows, MAX_PATCH_FLOATS / largest));
}

static int part_count(const Convolution *conv) {
    return (int)ceil_div(conv->rows, images_per_part(conv));
}

// The workspace holds one part's patches, and then each part's gradient of the weights.
static int64_t sums_offset(const Convolution *conv) {
    return round_up(images_per_part(conv) * patch_floats(&conv->window), 64);
}

// Enough for either path, since a later layer's check may still rule out the tiles.
int64_t card_workspace_floats(const Convolution *conv) {
    bool sums = conv->kind == CONVOLVE_WEIGHT_GRADIENT && part_count(conv) > 1;
    int64_t params = window_weight_count(&conv->window) + conv->window.out.channels;
    int64_t plain = sums_offset(conv) + (sums ? part_count(conv) * params : 0);
    return MAX(plain, tiles_convolution_workspace(conv));
}

// This is where a card hears of a run's convolutions, as its passes are built.
int64_t card_convolution_workspace(Device *device, const Convolution *conv) {
    tiles_check(card_of(device), {conv->kind, conv->window, conv->rows, 0});
    return card_workspace_floats(conv);
}

// c[m, n] = a b, where a and b have no gaps and may be stored transposed.
static Gemm product(float *c, int64_t m, int64_t n, int64_t k, const float *a, bool a_transposed,
                    const float *b, bool b_transposed) {
    Gemm gemm = {};
    gemm.m = (int)m, gemm.n = (int)n, gemm.k = (int)k, gemm.ensemble_size = 1;
    gemm.a = {a, a_transposed ? m : k, 0, a_transposed};
    gemm.b = {b, b_transposed ? k : n, 0, b_transposed};
    gemm.c = c, gemm.c_row_stride = n;
    return gemm;
}

static void convolve_part(Card *card, const Convolution &conv, const CardPatches &part) {
    const ImageWindow &w = conv.window;
    int64_t pixels = part.images * image_pixels(w.out), depth = window_patch_size(&w);
    int filters = w.out.channels;
    if (conv.kind == CONVOLVE_INPUT_GRADIENT) {
        Gemm gemm =
            product(part.patches, pixels, depth, filters, conv.dy, false, conv.weights, true);
        card_gemm(&card->device, &gemm);
        card_fold(card, part, conv.dx, conv.activation);
        return;
    }
    card_unfold(card, part);
    if (conv.kind == CONVOLVE_FORWARD) {
        Gemm gemm =
            product(conv.y, pixels, filters, depth, part.patches, false, conv.weights, false);
        gemm.bias = conv.bias, gemm.activation = conv.activation;
        card_gemm(&card->device, &gemm);
    } else {
        Gemm gemm =
            product(conv.d_weights, depth, filters, pixels, part.patches, true, conv.dy, false);
        card_gemm(&card->device, &gemm);
        card_sum_rows(&card->device, conv.d_bias, conv.dy, (int)pixels, filters);
    }
}

void card_convolve(Device *device, const Convolution *whole) {
    if (tiles_suit_convolution(card_of(device), whole))
        return tiles_convolve(card_of(device), whole);
    const ImageWindow &w = whole->window;
    int parts = part_count(whole), step = images_per_part(whole);
    bool sums = whole->kind == CONVOLVE_WEIGHT_GRADIENT && parts > 1;
    float *weight_sums = whole->workspace + sums_offset(whole);
    float *bias_sums = sums ? weight_sums + parts * window_weight_count(&w) : NULL;
    for (int64_t i = 0, first = 0; i < parts; i++, first += step) {
        Convolution conv = *whole;
        if (conv.y) conv.y += first * image_size(w.out);
        if (conv.dy) conv.dy += first * image_size(w.out);
        if (conv.dx) conv.dx += first * image_size(w.in);
        if (sums) conv.d_weights = weight_sums + i * window_weight_count(&w);
        if (sums) conv.d_bias = bias_sums + i * w.out.channels;
        int images = (int)MIN((int64_t)step, conv.rows - first);
        convolve_part(card_of(device), conv,
                      {w, images, conv.x + first * conv.x_stride, conv.x_stride, conv.workspace});
    }
    if (!sums) return;
    card_sum_rows(device, whole->d_weights, weight_sums, parts, (int)window_weight_count(&w));
    card_sum_rows(device, whole->d_bias, bias_sums, parts, w.out.channels);
}

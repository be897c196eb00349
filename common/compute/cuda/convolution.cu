// Convolution as a matrix product: patches are unfolded into the rows of a matrix (im2col). For the
// input gradient they are folded back by gathering, so that no two threads add to one number.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/threads.cuh"

// A batch whose patches take more floats than this goes through in parts.
enum { MAX_PATCH_FLOATS = 1 << 27 };

struct Part {
    ImageWindow window;
    int images;
    const float *x;
    int64_t x_stride;
    float *patches; // [images * output pixels, patch size]
};

static __global__ void unfold_patches(Part part) {
    const ImageWindow &w = part.window;
    int64_t index = thread_index();
    if (index >= part.images * image_pixels(w.out) * window_patch_size(&w)) return;
    Cell cell = cell_at(index, (int)window_patch_size(&w));
    Cell pixel = cell_at(cell.row, w.out.width), line = cell_at(pixel.row, w.out.height);
    Cell channel = cell_at(cell.column, w.in.channels), tap = cell_at(channel.row, w.width);
    int y = line.column * w.stride_y + tap.row - w.pad_top;
    int x = pixel.column * w.stride_x + tap.column - w.pad_left;
    bool inside = y >= 0 && y < w.in.height && x >= 0 && x < w.in.width;
    int64_t within = ((int64_t)y * w.in.width + x) * w.in.channels + channel.column;
    part.patches[index] = inside ? part.x[line.row * part.x_stride + within] : 0.0f;
}

static __global__ void fold_patches(Part part, float *dx, Activation activation) {
    const ImageWindow &w = part.window;
    int64_t index = thread_index();
    if (index >= part.images * image_size(w.in)) return;
    Cell channel = cell_at(index, w.in.channels);
    Cell pixel = cell_at(channel.row, w.in.width), line = cell_at(pixel.row, w.in.height);
    int y = line.column + w.pad_top, x = pixel.column + w.pad_left;
    float sum = 0.0f;
    for (int tap_y = y % w.stride_y; tap_y < MIN(w.height, y + 1); tap_y += w.stride_y)
        for (int tap_x = x % w.stride_x; tap_x < MIN(w.width, x + 1); tap_x += w.stride_x) {
            int out_y = (y - tap_y) / w.stride_y, out_x = (x - tap_x) / w.stride_x;
            if (out_y >= w.out.height || out_x >= w.out.width) continue;
            int64_t patch = ((int64_t)line.row * w.out.height + out_y) * w.out.width + out_x;
            int64_t tap = (patch * w.height + tap_y) * w.width + tap_x;
            sum += part.patches[tap * w.in.channels + channel.column];
        }
    dx[index] = activate_backward(activation, part.x[index], sum);
}

static int64_t patch_floats(const ImageWindow *w) {
    return image_pixels(w->out) * window_patch_size(w);
}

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

int64_t card_convolution_workspace(Device *, const Convolution *conv) {
    bool sums = conv->kind == CONVOLVE_WEIGHT_GRADIENT && part_count(conv) > 1;
    int64_t params = window_weight_count(&conv->window) + conv->window.out.channels;
    return sums_offset(conv) + (sums ? part_count(conv) * params : 0);
}

static bool unfold(Card *card, const Part &part) {
    unsigned blocks = blocks_for(part.images * patch_floats(&part.window), BLOCK_THREADS);
    return card_enter(card) &&
           card_ok(card, launch(unfold_patches, blocks, BLOCK_THREADS, card->compute, part),
                   "unfolding patches");
}

// c[m, n] = a b, where a and b have no gaps and may be stored transposed.
static Gemm product(float *c, int64_t m, int64_t n, int64_t k, const float *a, bool a_transposed,
                    const float *b, bool b_transposed) {
    Gemm gemm = {};
    gemm.m = (int)m, gemm.n = (int)n, gemm.k = (int)k, gemm.members = 1;
    gemm.a = {a, a_transposed ? m : k, 0, a_transposed};
    gemm.b = {b, b_transposed ? k : n, 0, b_transposed};
    gemm.c = c, gemm.c_row_stride = n;
    return gemm;
}

static void convolve_part(Card *card, const Convolution &conv, const Part &part) {
    const ImageWindow &w = conv.window;
    int64_t pixels = part.images * image_pixels(w.out), depth = window_patch_size(&w);
    int filters = w.out.channels;
    if (conv.kind == CONVOLVE_INPUT_GRADIENT) {
        Gemm gemm =
            product(part.patches, pixels, depth, filters, conv.dy, false, conv.weights, true);
        card_gemm(&card->device, &gemm);
        unsigned blocks = blocks_for(part.images * image_size(w.in), BLOCK_THREADS);
        if (card_enter(card))
            card_ok(card,
                    launch(fold_patches, blocks, BLOCK_THREADS, card->compute, part, conv.dx,
                           conv.activation),
                    "folding patches");
    } else if (!unfold(card, part)) {
        return;
    } else if (conv.kind == CONVOLVE_FORWARD) {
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

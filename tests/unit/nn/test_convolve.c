// Convolutions of random shapes, against the definition.
#include "common/base/arena.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "common/nn/encoder.h"
#include "tests/support/testing.h"

static uint64_t draws;

static int pick(int low, int high) { return low + (int)(rng_split(1, draws++) % (high - low + 1)); }

static float *noise(Arena *arena, int64_t count) {
    float *x = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++) x[i] = rng_uniform(rng_split(2, draws++)) - 0.5f;
    return x;
}

// Some kernels are larger than their image, and some strides larger than their kernel.
static ImageWindow random_window(void) {
    for (;;) {
        ImageShape in = {pick(1, 9), pick(1, 9), pick(0, 5) ? pick(1, 5) : pick(6, 40)};
        EncoderSpec spec = {.field_count = 1, .fields = {{"x", FORM_IMAGE, in}}};
        char text[64];
        text_format(text, sizeof text, "conv %dx%dx%d stride %d %s", pick(1, 20), pick(1, 5),
                    pick(1, 5), pick(1, 4), pick(0, 1) ? "same" : "valid");
        Error err;
        if (encoder_parse(&spec, text, &err)) return spec.layers[0].window;
    }
}

typedef struct {
    double *y, *dx, *d_weights, *d_bias;
} Sums;

static void add_output(Sums *sums, const Convolution *c, int64_t out) {
    const ImageWindow *w = &c->window;
    int64_t filter = out % w->out.channels, pixel = out / w->out.channels;
    int64_t line = pixel / w->out.width, row = line / w->out.height;
    sums->y[out] = c->bias[filter];
    sums->d_bias[filter] += c->dy[out];
    for (int64_t k = 0; k < window_patch_size(w); k++) {
        int64_t tap = k / w->in.channels, weight = k * w->out.channels + filter;
        int64_t y = line % w->out.height * w->stride_y + tap / w->width - w->pad_top;
        int64_t x = pixel % w->out.width * w->stride_x + tap % w->width - w->pad_left;
        if (y < 0 || y >= w->in.height || x < 0 || x >= w->in.width) continue;
        int64_t in =
            row * c->x_stride + (y * w->in.width + x) * w->in.channels + k % w->in.channels;
        sums->y[out] += (double)c->x[in] * c->weights[weight];
        sums->dx[in] += (double)c->dy[out] * c->weights[weight];
        sums->d_weights[weight] += (double)c->dy[out] * c->x[in];
    }
}

static void check_window(Device *device, ImageWindow w, int rows) {
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    int64_t ins = rows * image_size(w.in), outs = rows * image_size(w.out);
    int64_t count = window_weight_count(&w), filters = w.out.channels;
    Convolution c = {.window = w, .rows = rows, .x_stride = image_size(w.in)};
    c.x = noise(arena, ins), c.dx = noise(arena, ins);
    c.y = noise(arena, outs), c.dy = noise(arena, outs);
    c.weights = noise(arena, count), c.d_weights = noise(arena, count);
    c.bias = noise(arena, filters), c.d_bias = noise(arena, filters);
    for (c.kind = CONVOLVE_FORWARD; c.kind <= CONVOLVE_INPUT_GRADIENT; c.kind++) {
        c.workspace = noise(arena, MAX(1, device->convolution_workspace(device, &c)));
        device->convolve(device, &c);
    }

    Sums want = {ARENA_ARRAY(arena, double, outs), ARENA_ARRAY(arena, double, ins),
                 ARENA_ARRAY(arena, double, count), ARENA_ARRAY(arena, double, filters)};
    for (int64_t out = 0; out < outs; out++) add_output(&want, &c, out);
    for (int64_t i = 0; i < outs; i++) assert_close(c.y[i], want.y[i], 2e-5);
    for (int64_t i = 0; i < ins; i++) assert_close(c.dx[i], want.dx[i], 2e-5);
    for (int64_t i = 0; i < count; i++) assert_close(c.d_weights[i], want.d_weights[i], 2e-5);
    for (int64_t i = 0; i < filters; i++) assert_close(c.d_bias[i], want.d_bias[i], 2e-5);
    arena_free(arena);
}

TEST(random_shapes_match_the_definition) {
    for (int isa = 0; isa <= (int)cpu_best_isa(); isa++) {
        Error err;
        Device *device = cpu_open((Isa)isa, 1, &err);
        for (int i = 0; i < 150; i++) check_window(device, random_window(), pick(1, 9));
        device->close(device);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_shapes_match_the_definition)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

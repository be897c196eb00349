// Convolutions of random shapes, against the definition.
#include "common/base/arena.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/cpu/winograd.h"
#include "common/model/encoder.h"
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
} ConvSums;

static void add_output(ConvSums *sums, const Convolution *c, int64_t out) {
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

static Convolution random_convolution(Arena *arena, ImageWindow w, int rows,
                                      Activation activation) {
    int64_t ins = rows * image_size(w.in), outs = rows * image_size(w.out);
    int64_t count = window_weight_count(&w), filters = w.out.channels;
    Convolution c = {
        .window = w, .rows = rows, .activation = activation, .x_stride = image_size(w.in)};
    c.x = noise(arena, ins), c.dx = noise(arena, ins);
    c.y = noise(arena, outs), c.dy = noise(arena, outs);
    c.weights = noise(arena, count), c.d_weights = noise(arena, count);
    c.bias = noise(arena, filters), c.d_bias = noise(arena, filters);
    return c;
}

static void run_each_kind(Device *device, Arena *arena, Convolution c) {
    for (c.kind = CONVOLVE_FORWARD; c.kind <= CONVOLVE_INPUT_GRADIENT; c.kind++) {
        c.workspace = noise(arena, MAX(1, device->convolution_workspace(device, &c)));
        device->convolve(device, &c);
    }
}

static void check_window(Device *device, ImageWindow w, int rows, double tolerance) {
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    int64_t ins = rows * image_size(w.in), outs = rows * image_size(w.out);
    int64_t count = window_weight_count(&w), filters = w.out.channels;
    Convolution c = random_convolution(arena, w, rows, (Activation)pick(0, 2));
    run_each_kind(device, arena, c);

    ConvSums want = {ARENA_ARRAY(arena, double, outs), ARENA_ARRAY(arena, double, ins),
                     ARENA_ARRAY(arena, double, count), ARENA_ARRAY(arena, double, filters)};
    for (int64_t out = 0; out < outs; out++) add_output(&want, &c, out);
    for (int64_t i = 0; i < outs; i++)
        assert_close(c.y[i], activate(c.activation, (float)want.y[i]), tolerance);
    for (int64_t i = 0; i < ins; i++)
        assert_close(c.dx[i], activate_backward(c.activation, c.x[i], (float)want.dx[i]),
                     tolerance);
    for (int64_t i = 0; i < count; i++) assert_close(c.d_weights[i], want.d_weights[i], tolerance);
    for (int64_t i = 0; i < filters; i++) assert_close(c.d_bias[i], want.d_bias[i], tolerance);
    arena_free(arena);
}

TEST(random_shapes_match_the_definition) {
    for (int isa = 0; isa <= (int)cpu_best_isa(); isa++) {
        Error err;
        Device *device = cpu_open((Isa)isa, 1, &err);
        for (int i = 0; i < 150; i++) check_window(device, random_window(), pick(1, 9), 2e-5);
        device->close(device);
    }
}

static ImageWindow winograd_window(ImageShape in, const char *text) {
    EncoderSpec spec = {.field_count = 1, .fields = {{"x", FORM_IMAGE, in}}};
    Error err;
    assert_ok(encoder_parse(&spec, text, &err), err);
    assert_true(winograd_suits(&spec.layers[0].window));
    return spec.layers[0].window;
}

// The last square of a line holds each number of pixels, in y and in dx.
TEST(winograd_matches_the_definition) {
    Error err;
    Device *device = cpu_open(cpu_best_isa(), 1, &err);
    for (int i = 0; i < 4; i++) {
        ImageShape in = {14 + i, 17 - i, i == 1 ? 48 : 32};
        check_window(device, winograd_window(in, i == 2 ? "conv 80x3" : "conv 32x3"), 2, 1e-4);
        check_window(device, winograd_window(in, "conv 32x3 same"), i == 0 ? 5 : 1, 1e-4);
    }
    device->close(device);
}

static void assert_same_floats(const float *a, const float *b, int64_t count) {
    assert_memory_equal(a, b, (size_t)count * sizeof(float));
}

TEST(winograd_has_the_same_bits_for_any_instruction_set_threads_and_batch) {
    enum { ROWS = 6 };
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    ImageWindow w = winograd_window((ImageShape){15, 16, 32}, "conv 80x3");
    Convolution first = {0};
    for (int isa = 0; isa <= (int)cpu_best_isa(); isa++) {
        Error err;
        Device *device = cpu_open((Isa)isa, isa == ISA_PORTABLE ? 1 : 3, &err);
        draws = 0;
        Convolution c = random_convolution(arena, w, ROWS, ACTIVATION_RELU);
        run_each_kind(device, arena, c);
        if (isa == 0) first = c;
        assert_same_floats(c.y, first.y, ROWS * image_size(w.out));
        assert_same_floats(c.dx, first.dx, ROWS * image_size(w.in));
        assert_same_floats(c.d_weights, first.d_weights, window_weight_count(&w));
        assert_same_floats(c.d_bias, first.d_bias, w.out.channels);

        Convolution last = random_convolution(arena, w, 1, ACTIVATION_RELU);
        last.x = c.x + (ROWS - 1) * c.x_stride, last.weights = c.weights, last.bias = c.bias;
        run_each_kind(device, arena, last);
        assert_same_floats(last.y, c.y + (ROWS - 1) * image_size(w.out), image_size(w.out));
        device->close(device);
    }
    arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_shapes_match_the_definition),
        cmocka_unit_test(winograd_matches_the_definition),
        cmocka_unit_test(winograd_has_the_same_bits_for_any_instruction_set_threads_and_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The tensor-core tiles beside the plain path and a loop in doubles, and the check at a run's
// start.
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/compute/cuda/tile_shapes.h"
#include "common/compute/device_arena.h"
#include "tests/cuda/backend_rig.h"

static Device *device;
static Arena *arena;
static bool integers;
static char fallback[400];

static void open_with(CudaOptions options) {
    Error err;
    device = cuda_open(&options, &err);
    assert_ok(device, err);
    arena = device_arena(device, MEMORY_SHARED);
}

static void close_device(void) {
    arena_free(arena);
    device->close(device);
    assert_string_equal(emulator_first_fault(), "");
}

static float *numbers(int64_t count, uint64_t key) {
    float *x = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++) {
        uint64_t draw = rng_split(key, (uint64_t)i);
        x[i] = integers ? (float)rng_below(draw, 5) - 2 : 2 * rng_uniform(draw) - 1;
    }
    return x;
}

// On noise, the error is a share of the result's root mean square. One float past the end, which
// was drawn with key 9, must be left alone.
static void assert_result(const float *got, const double *want, int64_t count) {
    double squares = 0;
    for (int64_t i = 0; i < count; i++) squares += want[i] * want[i];
    double limit = integers ? 0 : 5e-3 * sqrt(squares / (double)count);
    for (int64_t i = 0; i < count; i++) assert_close(got[i], want[i], limit);
    assert_close(got[count], numbers(count + 1, 9)[count], 0);
}

typedef struct {
    double *y, *dx, *d_weights, *d_bias;
} Expected;

static void add_pixel(Expected *want, const Convolution *c, int64_t image, int y, int x) {
    const ImageWindow *w = &c->window;
    int channels = w->in.channels, filters = w->out.channels;
    int64_t out = ((image * w->out.height + y) * w->out.width + x) * filters;
    for (int f = 0; f < filters; f++)
        want->y[out + f] = c->bias[f], want->d_bias[f] += c->dy[out + f];
    for (int64_t tap = 0; tap < window_patch_size(w); tap++) {
        int64_t in_y = y * w->stride_y - w->pad_top + tap / channels / w->width;
        int64_t in_x = x * w->stride_x - w->pad_left + tap / channels % w->width;
        if (in_y < 0 || in_y >= w->in.height || in_x < 0 || in_x >= w->in.width) continue;
        int64_t in = image * c->x_stride + (in_y * w->in.width + in_x) * channels + tap % channels;
        for (int f = 0; f < filters; f++) {
            want->y[out + f] += (double)c->x[in] * c->weights[tap * filters + f];
            want->d_weights[tap * filters + f] += (double)c->x[in] * c->dy[out + f];
            want->dx[in] += (double)c->dy[out + f] * c->weights[tap * filters + f];
        }
    }
}

static double forward(Activation activation, double x) {
    return activation == ACTIVATION_RELU ? fmax(x, 0) : activation == ACTIVATION_TANH ? tanh(x) : x;
}

static double backward(Activation activation, double y, double dy) {
    if (activation == ACTIVATION_NONE) return dy;
    return activation == ACTIVATION_RELU ? (y > 0) * dy : dy * (1 - y * y);
}

// With a gap between the images there is no input gradient.
static void check_convolution(const ImageWindow *w, int rows, int gap, Activation activation) {
    Convolution c = {
        .window = *w, .rows = rows, .activation = activation, .x_stride = image_size(w->in) + gap};
    int64_t in = rows * c.x_stride, out = rows * image_size(w->out),
            weights = window_weight_count(w);
    int filters = w->out.channels;
    c.x = numbers(in, 1), c.weights = numbers(weights, 2), c.bias = numbers(filters, 3);
    c.dy = numbers(out, 4), c.y = numbers(out + 1, 9), c.dx = numbers(in + 1, 9);
    c.d_weights = numbers(weights + 1, 9), c.d_bias = numbers(filters + 1, 9);
    for (c.kind = 0; c.kind <= (gap ? CONVOLVE_WEIGHT_GRADIENT : CONVOLVE_INPUT_GRADIENT);
         c.kind++) {
        c.workspace = numbers(device->convolution_workspace(device, &c), 5);
        device->convolve(device, &c);
    }
    device_finish(device);

    Expected want = {ARENA_ARRAY(arena, double, out), ARENA_ARRAY(arena, double, in),
                     ARENA_ARRAY(arena, double, weights), ARENA_ARRAY(arena, double, filters)};
    for (int image = 0; image < rows; image++)
        for (int y = 0; y < w->out.height; y++)
            for (int x = 0; x < w->out.width; x++) add_pixel(&want, &c, image, y, x);
    for (int64_t i = 0; i < out; i++) want.y[i] = forward(activation, want.y[i]);
    for (int64_t i = 0; i < in; i++) want.dx[i] = backward(activation, c.x[i], want.dx[i]);
    assert_result(c.y, want.y, out);
    assert_result(c.d_weights, want.d_weights, weights);
    assert_result(c.d_bias, want.d_bias, filters);
    if (!gap) assert_result(c.dx, want.dx, in);
}

static const ImageWindow windows[] = {
    {{9, 8, 16}, {9, 8, 36}, 3, 3, 1, 1, 1, 1},  // padding, ragged tiles and two slices
    {{17, 19, 5}, {8, 9, 19}, 3, 3, 2, 2, 0, 0}, // the same with single loads
    {{12, 13, 4}, {3, 3, 68}, 4, 5, 4, 4, 0, 0}, // pixels that no patch sees
    {{9, 8, 12}, {5, 3, 4}, 4, 2, 2, 3, 1, 0},   // a stride wider than the window
    {{1, 11, 3}, {1, 11, 2}, 1, 6, 1, 1, 0, 2},  // a sequence
    {{1, 1, 1}, {1, 1, 1}, 1, 1, 1, 1, 0, 0},
};

TEST(on_integers_each_tile_the_plain_path_and_a_loop_are_equal) {
    integers = true;
    for (int tile = 0; tile <= CUDA_TILE_COUNT; tile++) {
        int64_t before = emulator_counts().mmas_run;
        open_with((CudaOptions){.tf32 = tile > 0, .tile = tile});
        for (int i = 0; i < COUNT_OF(windows); i++)
            check_convolution(&windows[i], 2, 0, i % 2 ? ACTIVATION_NONE : ACTIVATION_RELU);
        check_convolution(&windows[3], 3, 4, ACTIVATION_RELU);
        check_convolution(&windows[3], 3, 1, ACTIVATION_RELU);
        close_device();
        assert_int_equal(emulator_counts().mmas_run > before, tile > 0);
    }
}

static int draw(uint64_t *key, int low, int high) {
    *key = rng_split(*key, 1);
    return low + (int)rng_below(*key, (uint32_t)(high - low + 1));
}

TEST(random_windows_give_the_loops_integers) {
    integers = true;
    open_with((CudaOptions){.tf32 = true});
    uint64_t key = 16;
    for (int i = 0; i < 40; i++) {
        int unit = i % 2 ? 4 : 1;
        ImageWindow w = {0};
        w.height = draw(&key, 1, 5), w.width = draw(&key, 1, 5);
        w.stride_y = draw(&key, 1, 3), w.stride_x = draw(&key, 1, 3);
        w.pad_top = draw(&key, 0, w.height - 1), w.pad_left = draw(&key, 0, w.width - 1);
        w.in.height = draw(&key, 1, 9), w.in.width = draw(&key, 1, 9);
        w.in.channels = unit * draw(&key, 1, 3), w.out.channels = unit * draw(&key, 1, 5);
        w.out.height = draw(&key, 1, (w.in.height - 1) / w.stride_y + 1);
        w.out.width = draw(&key, 1, (w.in.width - 1) / w.stride_x + 1);
        check_convolution(&w, draw(&key, 1, 3), 0, ACTIVATION_RELU);
    }
    check_convolution(&(ImageWindow){{30, 30, 1}, {29, 29, 3}, 2, 2, 1, 1, 0, 0}, 3, 0,
                      ACTIVATION_NONE); // 20 slices, so that several threads add each sum
    close_device();
}

TEST(on_noise_both_roundings_are_near_a_loop_in_doubles) {
    integers = false;
    for (int capability = 80; capability <= 90; capability += 10) {
        emulator_settings()->compute_capability = capability;
        open_with((CudaOptions){.tf32 = true});
        check_convolution(&windows[0], 2, 0, ACTIVATION_NONE);
        check_convolution(&windows[1], 2, 0, ACTIVATION_TANH);
        close_device();
    }
}

static void note_fallback(const char *reason) { text_copy(fallback, sizeof fallback, reason); }

static void plan_layers(MmaFault fault, bool dense) {
    emulator_reset();
    fallback[0] = '\0';
    open_with((CudaOptions){.tf32 = true, .on_fallback = note_fallback});
    device->plan_gemm(device, &(Gemm){.m = 1, .n = 1, .k = 1, .ensemble_size = 1});
    assert_string_equal(device->arithmetic, "tensor cores");
    emulator_settings()->mma_fault = fault; // after the check of each kernel
    Convolution conv = {CONVOLVE_INPUT_GRADIENT, windows[3], .rows = 3};
    if (dense) device->plan_gemm(device, &(Gemm){.m = 20, .n = 18, .k = 17, .ensemble_size = 2});
    if (!dense) device->convolution_workspace(device, &conv);
}

TEST(a_fault_in_mma_on_a_runs_own_shape_sends_the_card_to_the_plain_path) {
    integers = true;
    for (int dense = 0; dense <= 1; dense++) {
        plan_layers(dense ? MMA_UNSTEADY : MMA_WRONG, dense);
        assert_contains(
            fallback,
            dense ? "dense layer from 1x1x17 to 1x1x18, on 20 rows, does not repeat"
                  : "input gradient of a convolution from 9x8x12 to 5x3x4, on 3 rows, differs");
        assert_string_equal(device->arithmetic, "plain");
        int64_t before = emulator_counts().mmas_run;
        check_convolution(&windows[0], 2, 0, ACTIVATION_RELU);
        assert_int_equal(emulator_counts().mmas_run, before);
        close_device();
    }
}

TEST(a_crash_names_the_setting_that_avoids_the_tiles) {
    Error err;
    plan_layers(MMA_CRASHING, false);
    assert_false(device->check(device, &err));
    assert_contains(err.text, "run.tf32=false");
    assert_string_equal(fallback, "");
    emulator_reset();
    close_device();
}

TEST(an_older_card_takes_the_plain_path) {
    integers = true;
    emulator_settings()->compute_capability = 75;
    open_with((CudaOptions){.tf32 = true, .on_fallback = note_fallback});
    assert_string_equal(device->arithmetic, "plain");
    check_convolution(&windows[0], 2, 0, ACTIVATION_RELU);
    close_device();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_integers_each_tile_the_plain_path_and_a_loop_are_equal),
        cmocka_unit_test(random_windows_give_the_loops_integers),
        cmocka_unit_test(on_noise_both_roundings_are_near_a_loop_in_doubles),
        cmocka_unit_test(a_fault_in_mma_on_a_runs_own_shape_sends_the_card_to_the_plain_path),
        cmocka_unit_test(a_crash_names_the_setting_that_avoids_the_tiles),
        cmocka_unit_test(an_older_card_takes_the_plain_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The kernels that have a vector and a scalar form, beside plain loops. An operand one float off a
// 16-byte boundary forces the scalar form; the emulator refuses a vector access there.
#include "common/base/rng.h"
#include "common/compute/cuda/divisor.h"
#include "common/compute/device_arena.h"
#include "tests/cuda/backend_rig.h"

static Device *device;
static Arena *arena;

static int open_bench(void **state) {
    (void)state;
    device = open_card();
    arena = device_arena(device, MEMORY_SHARED);
    return 0;
}

static int close_bench(void **state) {
    (void)state;
    arena_free(arena);
    device->close(device);
    assert_string_equal(emulator_first_fault(), "");
    return 0;
}

// The same numbers for the same key, whatever the offset.
static float *noise(int64_t count, int offset, uint64_t key) {
    float *x = ARENA_ARRAY(arena, float, count + offset) + offset;
    for (int64_t i = 0; i < count; i++) x[i] = 2 * rng_uniform(rng_split(key, (uint64_t)i)) - 1;
    return x;
}

static void assert_bits(const float *got, const float *want, int64_t count) {
    assert_memory_equal(got, want, (size_t)count * sizeof(float));
}

static void check_division(uint32_t number, Divisor divisor) {
    Division got = divide(number, divisor);
    if (got.quotient != number / divisor.value || got.remainder != number % divisor.value)
        fail_msg("%u / %u gave %u and %u", number, divisor.value, got.quotient, got.remainder);
}

// The estimate's error grows with the number, and first shows just below a multiple of the divisor.
// So a divisor that is right around its last multiple is right everywhere.
static void check_divisor(int64_t value) {
    if (value < 1 || value > INT32_MAX) return;
    Divisor divisor = divisor_of(value);
    int64_t last = INT32_MAX / value * value;
    const int64_t numbers[] = {0, value - 1, value, last - 1, last, INT32_MAX};
    for (int i = 0; i < COUNT_OF(numbers); i++) check_division((uint32_t)numbers[i], divisor);
    check_division(rng_below(rng_split(1, (uint64_t)value), INT32_MAX), divisor);
}

TEST(division_by_a_multiplier_is_exact_up_to_31_bits) {
    for (int value = 1; value <= 1 << 22; value++) check_divisor(value);
    for (int bits = 23; bits <= 31; bits++)
        for (int off = -1000; off <= 1000; off++) check_divisor((INT64_C(1) << bits) + off);
    for (uint64_t i = 0; i < 1 << 22; i++) check_divisor(rng_below(rng_split(2, i), INT32_MAX));
}

enum { IMAGES = 3 };

static const ImageWindow windows[] = {
    {{12, 13, 4}, {3, 3, 5}, 4, 5, 4, 4, 0, 0}, // strides, and pixels that no patch sees
    {{7, 6, 8}, {7, 6, 3}, 3, 3, 1, 1, 1, 1},   // padding on all sides
    {{9, 8, 12}, {5, 3, 4}, 4, 2, 2, 3, 1, 0},  // a stride wider than the window
    {{1, 11, 4}, {1, 11, 2}, 1, 6, 1, 1, 0, 2}, // a sequence
    {{6, 8, 6}, {2, 4, 3}, 3, 4, 2, 2, 0, 2},   // lines divide into vectors, and pixels do not
    {{5, 7, 9}, {3, 4, 2}, 3, 3, 2, 2, 1, 1},   // nothing does
    {{1, 1, 1}, {1, 1, 1}, 1, 1, 1, 1, 0, 0},
};

// Where within its image the number at `index` of the patches comes from, or -1 for padding.
static int64_t source_of(const ImageWindow *w, int64_t index) {
    int64_t channel = index % w->in.channels, tap = index / w->in.channels;
    int64_t pixel = tap / w->width / w->height;
    int64_t y = pixel / w->out.width % w->out.height * w->stride_y + tap / w->width % w->height -
                w->pad_top;
    int64_t x = pixel % w->out.width * w->stride_x + tap % w->width - w->pad_left;
    bool inside = y >= 0 && y < w->in.height && x >= 0 && x < w->in.width;
    return inside ? (y * w->in.width + x) * w->in.channels + channel : -1;
}

// The back end leaves the patches at the start of the workspace.
static Convolution convolve(ConvolutionKind kind, const ImageWindow *w, int offset, int gap) {
    Convolution conv = {kind, *w, IMAGES, ACTIVATION_TANH, .x_stride = image_size(w->in) + gap};
    conv.x = noise(IMAGES * conv.x_stride, offset, 1);
    conv.weights = noise(window_weight_count(w), 0, 2);
    conv.dy = noise(IMAGES * image_size(w->out), 0, 3);
    conv.y = noise(IMAGES * image_size(w->out), 0, 4);
    conv.dx = noise(IMAGES * image_size(w->in), 0, 5);
    conv.workspace = noise(device->convolution_workspace(device, &conv), 0, 6);
    device->convolve(device, &conv);
    device_finish(device);
    return conv;
}

static void check_unfold(const ImageWindow *w, int offset, int gap) {
    Convolution conv = convolve(CONVOLVE_FORWARD, w, offset, gap);
    int64_t floats = image_pixels(w->out) * window_patch_size(w);
    for (int64_t i = 0; i < IMAGES * floats; i++) {
        int64_t from = source_of(w, i);
        float want = from < 0 ? 0 : conv.x[i / floats * conv.x_stride + from];
        assert_bits(&conv.workspace[i], &want, 1);
    }
}

TEST(both_forms_unfold_as_a_loop_does) {
    for (int i = 0; i < COUNT_OF(windows); i++) {
        check_unfold(&windows[i], 0, 0);
        check_unfold(&windows[i], 0, 4);
        check_unfold(&windows[i], 0, 2);
        check_unfold(&windows[i], 1, 0);
    }
}

// A number gets its terms in the order of the taps, which is that of the patches from last to
// first.
static void check_fold(const ImageWindow *w, int offset) {
    Convolution conv = convolve(CONVOLVE_INPUT_GRADIENT, w, offset, 0);
    int64_t floats = image_pixels(w->out) * window_patch_size(w), count = IMAGES * conv.x_stride;
    float *want = ARENA_ARRAY(arena, float, count);
    for (int64_t i = IMAGES * floats - 1; i >= 0; i--)
        if (source_of(w, i) >= 0)
            want[i / floats * conv.x_stride + source_of(w, i)] += conv.workspace[i];
    for (int64_t i = 0; i < count; i++)
        want[i] = activate_backward(conv.activation, conv.x[i], want[i]);
    assert_bits(conv.dx, want, count);
}

TEST(both_forms_fold_as_a_loop_does) {
    for (int i = 0; i < COUNT_OF(windows); i++)
        for (int offset = 0; offset <= 1; offset++) check_fold(&windows[i], offset);
}

// The loop finishes the sums of a bare product. Gaps between the rows must be left alone.
static void check_finish(int n, int gap, int offset, Activation activation, bool biased,
                         bool gated) {
    enum { M = 37, K = 20, ENSEMBLE_SIZE = 2 };
    int64_t width = n + gap, count = width * M * ENSEMBLE_SIZE;
    Gemm gemm = {
        M, n, K, ENSEMBLE_SIZE, .c_row_stride = width * ENSEMBLE_SIZE, .c_ensemble_stride = width};
    gemm.a = (Operand){noise((int64_t)ENSEMBLE_SIZE * M * K, 0, 1), K, (int64_t)M * K, false};
    gemm.b = (Operand){noise((int64_t)ENSEMBLE_SIZE * K * n, 0, 2), n, (int64_t)K * n, false};
    float *want = gemm.c = noise(count, 0, 3);
    device->gemm(device, &gemm);

    gemm.c = noise(count, 0, 3);
    gemm.activation = activation;
    if (biased) gemm.bias = noise((int64_t)ENSEMBLE_SIZE * n, offset, 4);
    if (gated) gemm.gate = noise(count, offset, 5);
    int64_t calls = emulator_counts().cublas_calls;
    device->gemm(device, &gemm);
    device_finish(device);
    assert_int_equal(emulator_counts().cublas_calls, calls + 1);
    for (int64_t i = 0; i < count; i++) {
        if (i % width >= n) continue;
        if (biased) want[i] += gemm.bias[i / width % ENSEMBLE_SIZE * n + i % width];
        want[i] = gated ? activate_backward(activation, gemm.gate[i], want[i])
                        : activate(activation, want[i]);
    }
    assert_bits(gemm.c, want, count);
}

TEST(both_forms_finish_a_product_as_a_loop_does) {
    const int shapes[][3] = {{12, 0, 0}, {12, 4, 0}, {12, 0, 1}, {12, 2, 0}, {14, 2, 0}};
    for (int i = 0; i < COUNT_OF(shapes); i++)
        for (Activation activation = ACTIVATION_NONE; activation <= ACTIVATION_TANH; activation++)
            for (int flags = 0; flags < 4; flags++)
                check_finish(shapes[i][0], shapes[i][1], shapes[i][2], activation, flags & 1,
                             flags & 2);
}

// The scalar form of the same work has four times the threads.
TEST(aligned_operands_get_the_vector_form) {
    const ConvolutionKind kinds[] = {CONVOLVE_FORWARD, CONVOLVE_INPUT_GRADIENT};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        int64_t threads[2];
        for (int offset = 0; offset <= 1; offset++) {
            int64_t before = emulator_counts().threads_run;
            convolve(kinds[i], &windows[1], offset, 0);
            threads[offset] = emulator_counts().threads_run - before;
        }
        assert_true(threads[0] < threads[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(division_by_a_multiplier_is_exact_up_to_31_bits),
        cmocka_unit_test(both_forms_unfold_as_a_loop_does),
        cmocka_unit_test(both_forms_fold_as_a_loop_does),
        cmocka_unit_test(both_forms_finish_a_product_as_a_loop_does),
        cmocka_unit_test(aligned_operands_get_the_vector_form),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}

// Products and convolutions in bf16: bit for bit against a model of what bf16.h says, and within
// the bound of its rounding against float64. AMX is tested where the processor has it.
#include <string.h>

#include "common/base/arena.h"
#include "common/base/finite.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/cpu.h"
#include "common/model/encoder.h"
#include "tests/support/testing.h"

typedef struct {
    Device *device;
    Arithmetic arithmetic;
} Candidate;

// The last is the fastest.
static Candidate candidates[ISA_COUNT + 2];
static int candidate_count;

static void add_candidate(Isa isa, Arithmetic arithmetic, int threads) {
    Error err;
    Device *device = cpu_open_with(isa, arithmetic, threads, &err);
    assert_ok(device, err);
    candidates[candidate_count++] = (Candidate){device, arithmetic};
}

static int open_candidates(void **state) {
    (void)state;
    Isa best = cpu_best_isa();
    for (int isa = 0; isa <= (int)best; isa++)
        add_candidate((Isa)isa, ARITHMETIC_BF16_PAIRS, 3 - isa);
    add_candidate(best, cpu_best_bf16(best), 1);
    add_candidate(best, cpu_best_bf16(best), 3);
    return 0;
}

static int close_candidates(void **state) {
    (void)state;
    for (int i = 0; i < candidate_count; i++) candidates[i].device->close(candidates[i].device);
    return 0;
}

static uint64_t draws;

static int pick(int low, int high) { return low + (int)(rng_split(1, draws++) % (high - low + 1)); }

static float *noise(Arena *arena, int64_t count) {
    float *x = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++) x[i] = rng_uniform(rng_split(2, draws++)) - 0.5f;
    return x;
}

// A NaN in each float, and in each half of one.
static float *poison(Arena *arena, int64_t count) {
    return memset(ARENA_ARRAY(arena, float, count), 0xff, (size_t)count * sizeof(float));
}

// To 8 significant bits, by Veltkamp's splitting, which also sends ties to even.
static float rounded(float x) {
    float scaled = x * 65537.0f, nearest = scaled - (scaled - x);
    return fabsf(nearest) < 0x1p-56f ? 0.0f : nearest;
}

// One sum in each arithmetic, and unrounded.
typedef struct {
    float pairs, amx, chains[2], waiting;
    int terms;
    double exact, magnitude;
} ModelSum;

// A product of two rounded operands is exact.
static void add_term(ModelSum *sum, float a, float b) {
    float term = rounded(a) * rounded(b);
    sum->exact += (double)a * b;
    sum->magnitude += fabs((double)a * b);
    if (sum->terms % 2) sum->pairs = sum->pairs + term + sum->waiting;
    sum->waiting = term;
    sum->chains[sum->terms++ % 2] += term;
    if (sum->terms % 32) return;
    sum->amx += sum->chains[0] + sum->chains[1];
    sum->chains[0] = sum->chains[1] = 0;
}

static void end_run(ModelSum *sum) {
    while (sum->terms % 32) add_term(sum, 0, 0);
}

static float finished(float x, Activation activation, const float *bias, const float *gate) {
    if (bias) x += *bias;
    return gate ? activate_backward(activation, *gate, x) : activate(activation, x);
}

// Each operand is off by at most 2^-8 of itself, and no activation magnifies that.
static void check_sum(float got, Arithmetic arithmetic, const ModelSum *sum, Activation activation,
                      const float *bias, const float *gate) {
    float model = arithmetic == ARITHMETIC_BF16_AMX ? sum->amx : sum->pairs;
    float want = finished(model, activation, bias, gate);
    if (got != want) fail_msg("%s gives %a, not %a", cpu_arithmetic_name(arithmetic), got, want);
    assert_close(got - finished((float)sum->exact, activation, bias, gate), 0,
                 0x1p-7 * sum->magnitude + 1e-6);
}

static Operand random_operand(Arena *arena, int ensemble_size, int rows, int columns,
                              bool transposed) {
    int64_t stride = (transposed ? rows : columns) + pick(0, 3);
    int64_t size = stride * (transposed ? columns : rows);
    return (Operand){noise(arena, ensemble_size * size), stride, size, transposed};
}

static float element(const Operand *x, int64_t ensemble_index, int64_t row, int64_t column) {
    return x->data[ensemble_index * x->ensemble_stride +
                   (x->transposed ? column * x->row_stride + row : row * x->row_stride + column)];
}

static void check_element(const Gemm *g, Arithmetic arithmetic, int64_t index) {
    int64_t column = index % g->n, ensemble_index = index / g->n % g->ensemble_size;
    int64_t row = index / g->n / g->ensemble_size;
    ModelSum sum = {0};
    for (int k = 0; k < g->k; k++)
        add_term(&sum, element(&g->a, ensemble_index, row, k),
                 element(&g->b, ensemble_index, k, column));
    end_run(&sum);
    check_sum(g->c[index], arithmetic, &sum, g->activation,
              g->bias ? g->bias + ensemble_index * g->n + column : NULL,
              g->gate ? g->gate + index : NULL);
}

// Every element must be written, and some hundreds are compared with the model.
static void check_product(const Candidate *candidate, int ensemble_size, int m, int n, int k,
                          int form) {
    assert_true(cpu_rounds_product(m, n, k));
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    int count = ensemble_size * m * n;
    Gemm g = {m,
              n,
              k,
              ensemble_size,
              .c = poison(arena, count),
              .c_row_stride = (int64_t)ensemble_size * n,
              .c_ensemble_stride = n};
    g.a = random_operand(arena, ensemble_size, m, k, form == 1);
    g.b = random_operand(arena, ensemble_size, k, n, form == 2);
    g.activation = (Activation)pick(0, 2);
    if (pick(0, 1)) g.bias = noise(arena, (int64_t)ensemble_size * n);
    if (form == 2) g.gate = noise(arena, count);
    candidate->device->gemm(candidate->device, &g);
    assert_true(all_finite(g.c, count));
    for (int i = 0; i < 200; i++) check_element(&g, candidate->arithmetic, pick(0, count - 1));
    check_element(&g, candidate->arithmetic, count - 1);
    arena_free(arena);
}

// Between them they have ragged tiles, and several blocks of rows, of columns and of depth.
TEST(products_match_the_model) {
    static const int shapes[][4] = {{2, 67, 130, 129}, {1, 33, 35, 2101}, {1, 530, 50, 45},
                                    {1, 37, 1040, 33}, {1, 34, 520, 270}, {1, 270, 33, 530}};
    for (int i = 0; i < candidate_count; i++)
        for (int shape = 0; shape < COUNT_OF(shapes); shape++)
            for (int form = 0; form < 3; form++) {
                const int *s = shapes[shape];
                if (i > 0 || form == shape % 3) // the portable loops are slow
                    check_product(&candidates[i], s[0], s[1], s[2], s[3], form);
            }
}

TEST(a_product_too_large_for_the_caches_matches_the_model) {
    check_product(&candidates[candidate_count - 1], 1, 1030, 1024, 32, 0);
}

// Multiplying by the identity shows how an operand was rounded, whether as a or as b.
TEST(operands_round_to_even_and_tiny_ones_to_zero) {
    enum { SIDE = 128 };
    static const float cases[][2] = {
        {0x1.01p0f, 1},    {0x1.010002p0f, 0x1.02p0f}, {0x1.03p0f, 0x1.04p0f},
        {-0x1.ffp3f, -16}, {0x1p-56f, 0x1p-56f},       {0x1.fep-57f, 0},
        {-0x1p-130f, 0},   {0x1.fep127f, 0x1.fep127f}, {0x1.ffp-57f, 0x1p-56f}};
    static float x[SIDE * SIDE], identity[SIDE * SIDE], c[SIDE * SIDE];
    for (int i = 0; i < SIDE; i++) identity[i * SIDE + i] = 1;
    for (int i = 0; i < COUNT_OF(cases); i++) x[i] = cases[i][0];
    x[SIDE * SIDE - 1] = NAN;
    for (int i = 0; i < 2 * candidate_count; i++) {
        Gemm g = {SIDE, SIDE, SIDE, 1, .c = c, .c_row_stride = SIDE};
        g.a = (Operand){.data = i % 2 ? x : identity, .row_stride = SIDE};
        g.b = (Operand){.data = i % 2 ? identity : x, .row_stride = SIDE};
        candidates[i / 2].device->gemm(candidates[i / 2].device, &g);
        for (int j = 0; j < COUNT_OF(cases); j++) assert_memory_equal(&c[j], &cases[j][1], 4);
        assert_true(isnan(c[SIDE * SIDE - 1]));
    }
}

// Zero outside the image.
static float pixel(const float *image, ImageShape shape, int y, int x, int channel) {
    if (y < 0 || y >= shape.height || x < 0 || x >= shape.width) return 0;
    return image[(y * shape.width + x) * shape.channels + channel];
}

typedef struct {
    int image, y, x, channel;
} ImageCell;

static ImageCell place_of(int index, ImageShape shape) {
    int pixels = index / shape.channels, lines = pixels / shape.width;
    return (ImageCell){lines / shape.height, lines % shape.height, pixels % shape.width,
                       index % shape.channels};
}

// The weights as `height` images of width x channels x filters.
static ImageShape weight_shape(const ImageWindow *w) {
    return (ImageShape){w->width, w->in.channels, w->out.channels};
}

static float weight(const Convolution *c, int y, int x, int channel, int filter) {
    ImageShape shape = weight_shape(&c->window);
    return y < c->window.height
               ? pixel(c->weights + y * image_size(shape), shape, x, channel, filter)
               : 0;
}

static float seen(const Convolution *c, ImageCell out, int y, int x, int channel) {
    const ImageWindow *w = &c->window;
    return pixel(c->x + out.image * c->x_stride, w->in, out.y * w->stride_y + y - w->pad_top,
                 out.x * w->stride_x + x - w->pad_left, channel);
}

static float gradient(const Convolution *c, ImageCell out) {
    ImageShape shape = c->window.out;
    return pixel(c->dy + out.image * image_size(shape), shape, out.y, out.x, out.channel);
}

static ModelSum output_sum(const Convolution *c, ImageCell out) {
    const ImageWindow *w = &c->window;
    ModelSum sum = {0};
    for (int y = 0; y < w->height; y++) {
        for (int x = 0; x < w->width; x++)
            for (int i = 0; i < w->in.channels; i++)
                add_term(&sum, seen(c, out, y, x, i), weight(c, y, x, i, out.channel));
        end_run(&sum);
    }
    return sum;
}

static ModelSum input_gradient_sum(const Convolution *c, ImageCell in) {
    const ImageWindow *w = &c->window;
    int y = in.y + w->pad_top, x = in.x + w->pad_left;
    ModelSum sum = {0};
    for (int up = (w->height - 1) / w->stride_y; up >= 0; up--) {
        for (int left = (w->width - 1) / w->stride_x; left >= 0; left--)
            for (int i = 0; i < w->out.channels; i++)
                add_term(&sum,
                         gradient(c, (ImageCell){in.image, y / w->stride_y - up,
                                                 x / w->stride_x - left, i}),
                         weight(c, y % w->stride_y + up * w->stride_y,
                                x % w->stride_x + left * w->stride_x, in.channel, i));
        end_run(&sum);
    }
    return sum;
}

// `at` is a place in weight_shape.
static void add_two_images(ModelSum *sum, const Convolution *c, ImageCell at, int first, int end) {
    const ImageWindow *w = &c->window;
    int padded = MAX(w->pad_left + w->in.width, (w->out.width - 1) * w->stride_x + w->width);
    int across = (int)ceil_div(padded, w->stride_x);
    for (int cell = 0; cell < (w->out.height - 1) * across + w->out.width; cell++)
        for (int image = first; image < first + 2; image++) {
            ImageCell out = {image, cell / across, cell % across, at.channel};
            add_term(sum, image < end ? gradient(c, out) : 0,
                     image < end ? seen(c, out, at.image, at.y, at.x) : 0);
        }
    end_run(sum);
}

static ModelSum weight_gradient_sum(const Convolution *c, ImageCell at) {
    int groups = (int)MIN(ceil_div(c->rows, 8), 16);
    ModelSum total = {0};
    for (int group = 0; group < groups; group++) {
        ModelSum sum = {0};
        int end = c->rows * (group + 1) / groups;
        for (int image = c->rows * group / groups; image < end; image += 2)
            add_two_images(&sum, c, at, image, end);
        total.pairs += sum.pairs, total.amx += sum.amx;
        total.exact += sum.exact, total.magnitude += sum.magnitude;
    }
    return total;
}

static void check_samples(const Convolution *c, Arithmetic arithmetic) {
    const ImageWindow *w = &c->window;
    for (int i = 0; i < 40; i++) {
        int out = pick(0, c->rows * (int)image_size(w->out) - 1);
        ModelSum sum = output_sum(c, place_of(out, w->out));
        check_sum(c->y[out], arithmetic, &sum, c->activation, c->bias + out % w->out.channels,
                  NULL);
        int in = pick(0, c->rows * (int)image_size(w->in) - 1);
        sum = input_gradient_sum(c, place_of(in, w->in));
        check_sum(c->dx[in], arithmetic, &sum, c->activation, NULL, c->x + in);
        if (i % 4) continue;
        int at = pick(0, (int)window_weight_count(w) - 1);
        sum = weight_gradient_sum(c, place_of(at, weight_shape(w)));
        check_sum(c->d_weights[at], arithmetic, &sum, ACTIVATION_NONE, NULL, NULL);
    }
    double bias_gradient = 0;
    int filter = pick(0, w->out.channels - 1);
    for (int64_t i = 0; i < c->rows * image_pixels(w->out); i++)
        bias_gradient += c->dy[i * w->out.channels + filter];
    assert_close(c->d_bias[filter], bias_gradient, 1e-4);
}

// The results lie in one array, which must be the same for all candidates of one arithmetic.
static void check_convolution(ImageWindow w, int rows, int first_candidate) {
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    int64_t ins = rows * image_size(w.in), outs = rows * image_size(w.out);
    int64_t weights = window_weight_count(&w), count = outs + ins + weights + w.out.channels;
    Convolution c = {.window = w, .rows = rows, .x_stride = image_size(w.in)};
    c.activation = (Activation)pick(0, 2);
    c.x = noise(arena, ins), c.dy = noise(arena, outs);
    c.weights = noise(arena, weights), c.bias = noise(arena, w.out.channels);
    const float *first[ARITHMETIC_BF16_AMX + 1] = {0};
    for (int i = first_candidate; i < candidate_count; i++) {
        Device *device = candidates[i].device;
        Arithmetic arithmetic = candidates[i].arithmetic;
        if (!cpu_rounds_convolution(arithmetic, &w)) continue;
        c.y = poison(arena, count);
        c.dx = c.y + outs, c.d_weights = c.dx + ins, c.d_bias = c.d_weights + weights;
        for (c.kind = CONVOLVE_FORWARD; c.kind <= CONVOLVE_INPUT_GRADIENT; c.kind++) {
            c.workspace = poison(arena, device->convolution_workspace(device, &c));
            device->convolve(device, &c);
        }
        if (first[arithmetic]) {
            assert_int_equal(memcmp(c.y, first[arithmetic], (size_t)count * sizeof(float)), 0);
            continue;
        }
        first[arithmetic] = c.y;
        assert_true(all_finite(c.y, count));
        check_samples(&c, arithmetic);
    }
    arena_free(arena);
}

static bool rounded_window(ImageWindow *window, ImageShape in, const char *text) {
    EncoderSpec spec = {.field_count = 1, .fields = {{"x", FORM_IMAGE, in}}};
    Error err;
    if (!encoder_parse(&spec, text, &err)) return false;
    *window = spec.layers[0].window;
    return cpu_rounds_convolution(ARITHMETIC_BF16_AMX, window);
}

// Some kernels are larger than their image, and some strides larger than their kernel.
TEST(random_convolutions_match_the_model) {
    for (int done = 0; done < 40;) {
        ImageShape in = {pick(1, 14), pick(1, 18), pick(0, 4) ? pick(1, 9) : pick(10, 35)};
        char text[64];
        text_format(text, sizeof text, "conv %dx%dx%d stride %d %s", pick(16, 36), pick(1, 5),
                    pick(1, 5), pick(1, 4), pick(0, 1) ? "same" : "valid");
        ImageWindow window;
        if (!rounded_window(&window, in, text)) continue;
        check_convolution(window, done++ % 8 ? pick(1, 3) : pick(9, 19), 0);
    }
}

// These are shared among threads, and have several chunks of cells or the most groups.
TEST(larger_convolutions_match_the_model) {
    ImageWindow window;
    assert_true(rounded_window(&window, (ImageShape){15, 16, 32}, "conv 32x3"));
    check_convolution(window, 9, 0);
    assert_true(rounded_window(&window, (ImageShape){52, 52, 4}, "conv 16x8 stride 4"));
    check_convolution(window, 15, 0);
    assert_true(rounded_window(&window, (ImageShape){1, 19, 4}, "conv 16x1x4"));
    check_convolution(window, 140, 0);
}

TEST(a_convolution_too_large_for_the_caches_matches_the_model) {
    ImageWindow window;
    assert_true(rounded_window(&window, (ImageShape){64, 64, 16}, "conv 16x1"));
    check_convolution(window, 17, candidate_count - 1);
}

// The output and then the gradient of the weights, by one operation after another.
static float *by_layers(Device *device, Arena *arena, const EncoderSpec *spec, const Model *model,
                        const float *weights, ModelInput input, const float *dy) {
    Convolution convs[ENCODER_MAX_LAYERS];
    int64_t outputs = (int64_t)input.rows * encoder_features(spec);
    float *results = ARENA_ARRAY(arena, float, outputs + model->tensors.floats);
    for (int64_t i = 0; i < spec->layer_count; i++) {
        ImageWindow w = spec->layers[i].window;
        const Tensor *tensors = &model->tensors.items[2 * i];
        Convolution *c = &convs[i];
        *c = (Convolution){CONVOLVE_FORWARD,
                           w,
                           input.rows,
                           ACTIVATION_RELU,
                           i ? c[-1].y : input.x,
                           image_size(w.in),
                           weights + tensors[0].offset,
                           weights + tensors[1].offset,
                           .d_weights = results + outputs + tensors[0].offset,
                           .d_bias = results + outputs + tensors[1].offset};
        c->y = i + 1 < spec->layer_count ? poison(arena, input.rows * image_size(w.out)) : results;
        c->workspace = poison(arena, device->convolution_workspace(device, c));
        device->convolve(device, c);
    }
    float *gated = poison(arena, outputs);
    for (int64_t i = 0; i < outputs; i++)
        gated[i] = activate_backward(ACTIVATION_RELU, results[i], dy[i]);
    for (int i = spec->layer_count - 1; i >= 0; i--) {
        Convolution *c = &convs[i];
        c->rows = input.gradient_rows;
        c->dy = i + 1 < spec->layer_count ? c[1].dx : gated;
        c->dx = poison(arena, c->rows * c->x_stride);
        for (c->kind = CONVOLVE_WEIGHT_GRADIENT; c->kind <= CONVOLVE_INPUT_GRADIENT; c->kind++) {
            c->workspace = poison(arena, device->convolution_workspace(device, c));
            device->convolve(device, c);
        }
    }
    return results;
}

static void check_stack(Device *device, const EncoderSpec *spec, int rows, int gradient_rows) {
    Arena *arena = arena_new(host_allocator, SIZE_MAX);
    Model model = encoder_model(spec, (ModelInit){0});
    int64_t outputs = (int64_t)rows * encoder_features(spec), floats = model.tensors.floats;
    const float *weights = noise(arena, floats), *dy = noise(arena, outputs);
    ModelInput input = {noise(arena, (int64_t)rows * encoder_inputs(spec)), rows,
                        .gradient_rows = gradient_rows};
    const float *want = by_layers(device, arena, spec, &model, weights, input, dy);
    for (PassKind kind = PASS_FORWARD_ONLY; kind <= PASS_WITH_GRADIENTS; kind++) {
        ModelPass pass;
        model_pass_init(&pass, device, arena, &model, rows, kind);
        assert_int_equal(pass.slots[1].stack_layers, spec->layer_count);
        const float *y = model_forward(&pass, weights, input).values[0];
        assert_int_equal(memcmp(y, want, (size_t)outputs * sizeof(float)), 0);
        if (kind == PASS_FORWARD_ONLY) continue;
        float *gradient = ARENA_ARRAY(arena, float, floats);
        model_backward(&pass, weights, (ModelGradients){{dy}, gradient_rows, .weights = gradient});
        assert_int_equal(memcmp(gradient, want + outputs, (size_t)floats * sizeof(float)), 0);
    }
    arena_free(arena);
}

TEST(random_stacks_give_the_bits_of_their_layers) {
    for (int done = 0; done < 24;) {
        const Candidate *candidate = &candidates[candidate_count - 1 - done % 3];
        EncoderSpec spec = {.field_count = 1,
                            .fields = {{"x", FORM_IMAGE, {pick(5, 16), pick(5, 20), pick(2, 6)}}}};
        char text[160] = "";
        for (int layers = pick(2, 4); layers > 0; layers--)
            text_format(text + strlen(text), sizeof text - strlen(text),
                        "conv %dx%dx%d stride %d %s%s", pick(16, 34), pick(1, 4), pick(1, 4),
                        pick(0, 2) ? 1 : pick(2, 3), pick(0, 1) ? "same" : "valid",
                        layers > 1 ? ", " : "");
        Error err;
        bool rounds = encoder_parse(&spec, text, &err);
        for (int i = 0; rounds && i < spec.layer_count; i++)
            rounds = cpu_rounds_convolution(candidate->arithmetic, &spec.layers[i].window);
        if (!rounds) continue;
        int gradient_rows = done++ % 4 ? pick(1, 5) : pick(17, 24);
        check_stack(candidate->device, &spec, gradient_rows + pick(0, 2), gradient_rows);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_the_model),
        cmocka_unit_test(a_product_too_large_for_the_caches_matches_the_model),
        cmocka_unit_test(operands_round_to_even_and_tiny_ones_to_zero),
        cmocka_unit_test(random_convolutions_match_the_model),
        cmocka_unit_test(larger_convolutions_match_the_model),
        cmocka_unit_test(a_convolution_too_large_for_the_caches_matches_the_model),
        cmocka_unit_test(random_stacks_give_the_bits_of_their_layers),
    };
    return cmocka_run_group_tests(tests, open_candidates, close_candidates);
}

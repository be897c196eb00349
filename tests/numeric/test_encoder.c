// Encoders against tests/reference/reference_encoder.py, finite differences, and themselves.
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/model/encoder.h"
#include "tests/support/testing.h"

// An encoder after one pass each way. Its loss is the dot product of its features and d_features.
typedef struct {
    EncoderSpec spec;
    Tensors tensors;
    Device *device;
    Arena *arena;
    ModelPass pass;
    int rows, width;
    float *weights, *d_weights, *input, *d_features;
    const float *features;
} Case;

static void fill_pattern(float *x, int64_t count, int64_t salt) {
    for (int64_t i = 0; i < count; i++)
        x[i] = (float)((double)((31 * i * i + 17 * i + 101 * salt) % 1009) / 1009 - 0.5);
}

static void case_open(Case *c, EncoderSpec spec, const char *layers, int rows, Isa isa,
                      int threads) {
    Error err;
    assert_ok(encoder_parse(&spec, layers, &err), err);
    Model model = encoder_model(&spec, (ModelInit){0});
    *c = (Case){spec, model.tensors, .rows = rows, .width = encoder_features(&spec)};
    c->device = cpu_open(isa, threads, &err);
    c->arena = arena_new(host_allocator, 256 << 20);
    int64_t inputs = (int64_t)rows * encoder_inputs(&spec), features = (int64_t)rows * c->width;
    c->weights = ARENA_ARRAY(c->arena, float, c->tensors.floats);
    c->d_weights = ARENA_ARRAY(c->arena, float, c->tensors.floats);
    c->input = ARENA_ARRAY(c->arena, float, inputs);
    c->d_features = ARENA_ARRAY(c->arena, float, features);
    model_pass_init(&c->pass, c->device, c->arena, &model, rows, PASS_WITH_GRADIENTS);
    assert_true(arena_ok(c->arena));
    fill_pattern(c->input, inputs, 0);
    fill_pattern(c->d_features, features, 1);
    for (int t = 0; t < c->tensors.count; t++)
        fill_pattern(c->weights + c->tensors.items[t].offset, c->tensors.items[t].count, 2 + t);
    c->features = model_apply(&c->pass, c->weights, c->input, rows);
    model_backward(&c->pass, c->weights,
                   (ModelGradients){{c->d_features}, rows, .weights = c->d_weights});
}

static void case_close(Case *c) {
    arena_free(c->arena);
    c->device->close(c->device);
}

static EncoderSpec one_field(FieldForm form, ImageShape shape) {
    return (EncoderSpec){.field_count = 1, .fields = {{"x", form, shape}}};
}

static void assert_all_close(const float *got, int64_t count, const json_t *wanted) {
    assert_int_equal(count, json_array_size(wanted));
    for (int64_t i = 0; i < count; i++)
        assert_close(got[i], json_number_value(json_array_get(wanted, i)), 1e-5);
}

TEST(features_and_gradients_match_pytorch) {
    json_t *cases = json_load_file(SOURCE_DIR "/tests/data/encoder.json", 0, NULL);
    assert_true(json_array_size(cases) >= 4);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *wanted = json_array_get(cases, i);
        json_t *shape = json_object_get(wanted, "shape");
        ImageShape in = {.height = 1};
        bool image = json_unpack(shape, "[iii!]", &in.height, &in.width, &in.channels) == 0;
        if (!image) in = (ImageShape){1, in.height, in.width};
        Case c;
        case_open(&c, one_field(image ? FORM_IMAGE : FORM_SEQUENCE, in),
                  json_string_value(json_object_get(wanted, "layers")), 3, cpu_best_isa(), 1);
        assert_all_close(c.features, (int64_t)c.rows * c.width,
                         json_object_get(wanted, "features"));
        for (int t = 0; t < c.tensors.count; t++)
            assert_all_close(c.d_weights + c.tensors.items[t].offset, c.tensors.items[t].count,
                             json_array_get(json_object_get(wanted, "gradients"), t));
        case_close(&c);
    }
    json_decref(cases);
}

static const EncoderSpec three_fields = {.field_count = 3,
                                         .fields = {{"map", FORM_IMAGE, {9, 8, 2}},
                                                    {"budget", FORM_FLAT, {1, 1, 2}},
                                                    {"prices", FORM_SEQUENCE, {1, 7, 3}}}};
#define THREE_CHAINS                                                    \
    "map: conv 3x2 same tanh, avgpool 2, conv 2x3 stride 2 same tanh, " \
    "prices: maxpool 2, conv 4x2 tanh"

static double loss_with(Case *c, int64_t weight, float change, int rows) {
    float before = c->weights[weight];
    c->weights[weight] += change;
    const float *features = model_apply(&c->pass, c->weights, c->input, rows);
    c->weights[weight] = before;
    double loss = 0;
    for (int i = 0; i < rows * c->width; i++) loss += (double)features[i] * c->d_features[i];
    return loss;
}

// Of only the first rows, and with the same gradient given twice.
TEST(the_gradient_matches_finite_differences) {
    const float step = 4e-3f;
    Case c;
    case_open(&c, three_fields, THREE_CHAINS, 7, cpu_best_isa(), 1);
    Model twice = c.pass.model;
    model_add_output(&twice, twice.outputs[0]);
    model_pass_init(&c.pass, c.device, c.arena, &twice, c.rows, PASS_WITH_GRADIENTS);
    model_apply(&c.pass, c.weights, c.input, c.rows);
    model_backward(&c.pass, c.weights,
                   (ModelGradients){{c.d_features, c.d_features}, 5, .weights = c.d_weights});
    for (int64_t i = 0; i < c.tensors.floats; i++) {
        double wanted = (loss_with(&c, i, step, 5) - loss_with(&c, i, -step, 5)) / (2 * step);
        assert_close(c.d_weights[i] / 2, wanted, 3e-4);
    }
    case_close(&c);
}

TEST(a_field_without_layers_passes_through) {
    Case c;
    case_open(&c, three_fields, THREE_CHAINS, 2, cpu_best_isa(), 1);
    assert_int_equal(c.width, 2 * 2 * 2 + 2 + 2 * 4);
    assert_memory_equal(c.features + c.width + 8, c.input + 167 + 144, 2 * sizeof(float));
    case_close(&c);
    case_open(&c, three_fields, "none", 2, cpu_best_isa(), 1);
    assert_ptr_equal(c.features, c.input);
    assert_int_equal(c.tensors.floats, 0);
    case_close(&c);
}

// Large enough for threads to share, with every width of tile.
TEST(bits_depend_on_neither_instructions_nor_threads_nor_batch) {
    const char *layers = "conv 32x3 stride 2 same tanh, conv 115x2, maxpool 2, conv 16x2 same";
    EncoderSpec spec = one_field(FORM_IMAGE, (ImageShape){14, 13, 3});
    Case want, got;
    case_open(&want, spec, layers, 9, ISA_PORTABLE, 1);
    size_t row_bytes = (size_t)want.width * sizeof(float);
    for (int isa = 0; isa <= (int)cpu_best_isa(); isa++)
        for (int threads = 1 + (isa == ISA_PORTABLE); threads <= 3; threads += 2) {
            case_open(&got, spec, layers, want.rows, (Isa)isa, threads);
            assert_memory_equal(got.features, want.features, want.rows * row_bytes);
            assert_memory_equal(got.d_weights, want.d_weights, got.tensors.floats * sizeof(float));
            const float *fifth = got.input + (ptrdiff_t)4 * encoder_inputs(&spec);
            assert_memory_equal(model_apply(&got.pass, got.weights, fifth, 1),
                                want.features + (ptrdiff_t)4 * want.width, row_bytes);
            case_close(&got);
        }
    case_close(&want);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_and_gradients_match_pytorch),
        cmocka_unit_test(the_gradient_matches_finite_differences),
        cmocka_unit_test(a_field_without_layers_passes_through),
        cmocka_unit_test(bits_depend_on_neither_instructions_nor_threads_nor_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

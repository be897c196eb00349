#include "tests/support/testing.h"

#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "tests/support/nets.h"

enum { ROWS = 5, INPUTS = 4, OUTPUTS = 3, ENSEMBLE_SIZE = 3, ROOM = 1024, WIDEST = 40 };

static Device *device;
static Arena *arena;

static int set_up(void **state __attribute__((unused))) {
    Error err;
    device = cpu_open(cpu_best_isa(), 1, &err);
    arena = arena_new(host_allocator, 64 << 20);
    return device == NULL;
}

static int tear_down(void **state __attribute__((unused))) {
    arena_free(arena);
    device->close(device);
    return 0;
}

static float *random_floats(int64_t count, uint64_t key) {
    float *x = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++) x[i] = rng_normal(rng_split(key, i));
    return x;
}

static NetSpec small_spec(Activation activation, int ensemble_size) {
    return (NetSpec){INPUTS,
                     ensemble_size,
                     3,
                     {{LAYER_DENSE, 7, activation},
                      {LAYER_DENSE, 6, activation},
                      {LAYER_DENSE, OUTPUTS, ACTIVATION_NONE}}};
}

// A network after one pass each way. Its loss is the dot product of its output and d_output.
typedef struct {
    NetSpec spec;
    Tensors tensors;
    ModelPass pass;
    float *weights, *input, *d_output;
    const float *output;
    ModelGradients gradients;
} Case;

static Case case_of(NetSpec spec) {
    Case c = {.spec = spec, .tensors = net_tensors(&spec)};
    int64_t count = net_weight_count(&spec);
    c.weights = ARENA_ARRAY(arena, float, count);
    net_initialize(c.weights, &spec, 7, 0);
    for (const Tensor *t = c.tensors.items; t < c.tensors.items + c.tensors.count; t++)
        for (int64_t i = t->offset; strstr(t->name, "norm") && i < t->offset + t->count; i++) {
            assert_close(c.weights[i], strstr(t->name, "weight") != NULL, 0);
            c.weights[i] += rng_uniform(rng_split(8, i)) - 0.5f;
        }
    c.input = random_floats(ROWS * spec.inputs, 1);
    c.d_output = random_floats(ROWS * spec.ensemble_size * net_outputs(&spec), 2);
    c.gradients.weights = ARENA_ARRAY(arena, float, count);
    c.gradients.input = random_floats(ROWS * spec.inputs, 3);
    c.gradients.outputs[0] = c.d_output;
    c.gradients.rows = ROWS;
    Model model = net_model(&spec, (ModelInit){0});
    model_pass_init(&c.pass, device, arena, &model, ROWS + 2, PASS_WITH_INPUT_GRADIENTS);
    assert_true(arena_ok(arena));
    return c;
}

static void run(Case *c) {
    c->output = model_apply(&c->pass, c->weights, c->input, ROWS);
    model_backward(&c->pass, c->weights, c->gradients);
}

// The layouts that ops/linear.c promises, spelt out. `from` is an input, or -1 for the bias.
static int64_t index_of(const NetSpec *spec, int layer, int ensemble_index, int from, int to) {
    Tensors tensors = net_tensors(spec);
    int out = spec->layers[layer].width;
    if (from < 0) return tensors.items[2 * layer + 1].offset + ensemble_index * out + to;
    int64_t start = tensors.items[2 * layer].offset;
    if (layer == 0) return start + (from * spec->ensemble_size + ensemble_index) * out + to;
    return start + (ensemble_index * spec->layers[layer - 1].width + from) * out + to;
}

static int inputs_of(const NetSpec *spec, int layer) {
    return layer == 0 ? spec->inputs : spec->layers[layer - 1].width;
}

static void reference_norm(double *y, int width, const float *gain, const float *bias) {
    double mean = 0, variance = 0;
    for (int i = 0; i < width; i++) mean += y[i] / width;
    for (int i = 0; i < width; i++) variance += (y[i] - mean) * (y[i] - mean) / width;
    for (int i = 0; i < width; i++)
        y[i] = (y[i] - mean) / sqrt(variance + 1e-5) * gain[i] + bias[i];
}

static void reference_dueling(double *y, int width) {
    double mean = 0;
    for (int i = 0; i < width; i++) mean += y[i] / width;
    for (int i = 0; i < width; i++) y[i] += y[width] - mean;
}

// One ensemble member's output for one row, in double precision with libm.
static void reference_forward(double *x, const Case *c, int row, int ensemble_index) {
    for (int i = 0; i < INPUTS; i++) x[i] = c->input[row * INPUTS + i];
    const Tensor *t = c->tensors.items;
    for (int l = 0; l < c->spec.layer_count; l++) {
        const LayerSpec *layer = &c->spec.layers[l];
        int in = inputs_of(&c->spec, l), out = layer->width + (layer->kind == LAYER_DUELING);
        const float *w = c->weights + t[0].offset + ensemble_index * (l == 0 ? out : in * out);
        const float *own = c->weights + ensemble_index * out;
        int stride = l == 0 ? c->spec.ensemble_size * out : out;
        double y[WIDEST] = {0};
        for (int to = 0; to < out; to++) {
            y[to] = own[t[1].offset + to];
            for (int from = 0; from < in; from++) y[to] += x[from] * w[from * stride + to];
        }
        if (layer->kind == LAYER_NORMALIZED)
            reference_norm(y, out, own + t[2].offset, own + t[3].offset);
        if (layer->kind == LAYER_DUELING) reference_dueling(y, layer->width);
        t += layer->kind == LAYER_NORMALIZED ? 4 : 2;
        for (int to = 0; to < out; to++) {
            if (layer->activation == ACTIVATION_RELU) y[to] = fmax(y[to], 0);
            x[to] = layer->activation == ACTIVATION_TANH ? tanh(y[to]) : y[to];
        }
    }
}

static double reference_loss(const Case *c) {
    double loss = 0, y[WIDEST];
    for (int i = 0; i < ROWS * c->spec.ensemble_size; i++) {
        reference_forward(y, c, i / c->spec.ensemble_size, i % c->spec.ensemble_size);
        for (int j = 0; j < OUTPUTS; j++) loss += y[j] * c->d_output[i * OUTPUTS + j];
    }
    return loss;
}

// The loss is in doubles, so the step can be small enough to cross no kink.
static double difference(const Case *c, float *x) {
    float middle = *x, above = middle + 1e-6f, below = middle - 1e-6f;
    *x = above;
    double rise = reference_loss(c);
    *x = below;
    rise -= reference_loss(c);
    *x = middle;
    return rise / ((double)above - below);
}

static void check_against_reference(NetSpec spec) {
    Case c = case_of(spec);
    run(&c);
    run(&c); // gradients are overwritten, not added to
    for (int i = 0; i < ROWS * spec.ensemble_size; i++) {
        double y[WIDEST];
        reference_forward(y, &c, i / spec.ensemble_size, i % spec.ensemble_size);
        for (int j = 0; j < OUTPUTS; j++) assert_close(c.output[i * OUTPUTS + j], y[j], 1e-6);
    }
    for (int64_t i = 0; i < net_weight_count(&spec); i++) // the padding too, whose gradient is zero
        assert_close(c.gradients.weights[i], difference(&c, &c.weights[i]), 1e-5);
    for (int i = 0; i < ROWS * INPUTS; i++)
        assert_close(c.gradients.input[i], difference(&c, &c.input[i]), 1e-5);
}

TEST(gradients_pass_finite_differences) {
    for (int ensemble_size = 1; ensemble_size <= ENSEMBLE_SIZE; ensemble_size += 2) {
        check_against_reference(small_spec(ACTIVATION_RELU, ensemble_size));
        check_against_reference(small_spec(ACTIVATION_TANH, ensemble_size));
        check_against_reference((NetSpec){INPUTS, ensemble_size, 1, {{.width = OUTPUTS}}});
    }
    NetSpec mixed = small_spec(ACTIVATION_RELU, 2);
    mixed.layers[1].activation = ACTIVATION_TANH;
    check_against_reference(mixed);
}

TEST(norms_and_dueling_heads_pass_finite_differences) {
    for (int ensemble_size = 1; ensemble_size <= ENSEMBLE_SIZE; ensemble_size += 2) {
        NetSpec spec = small_spec(ACTIVATION_RELU, ensemble_size);
        spec.layers[0] = (LayerSpec){LAYER_NORMALIZED, 37, ACTIVATION_RELU};
        spec.layers[2].kind = LAYER_DUELING;
        check_against_reference(spec);
        check_against_reference((NetSpec){INPUTS, ensemble_size, 1, {spec.layers[2]}});

        spec = small_spec(ACTIVATION_TANH, ensemble_size);
        spec.layers[1] = (LayerSpec){LAYER_NORMALIZED, 16, ACTIVATION_NONE};
        spec.layers[2] = (LayerSpec){LAYER_NORMALIZED, OUTPUTS, ACTIVATION_TANH};
        check_against_reference(spec);
        check_against_reference((NetSpec){INPUTS, ensemble_size, 1, {spec.layers[2]}});
    }
}

static void copy_network(float *alone, const float *together, const NetSpec *spec,
                         int ensemble_index) {
    NetSpec single = *spec;
    single.ensemble_size = 1;
    for (int l = 0; l < spec->layer_count; l++)
        for (int from = -1; from < inputs_of(spec, l); from++)
            memcpy(alone + index_of(&single, l, 0, from, 0),
                   together + index_of(spec, l, ensemble_index, from, 0),
                   spec->layers[l].width * sizeof(float));
}

TEST(an_ensemble_equals_separate_networks) {
    Case all = case_of(small_spec(ACTIVATION_TANH, ENSEMBLE_SIZE));
    run(&all);
    double d_input[ROWS * INPUTS] = {0};
    for (int ensemble_index = 0; ensemble_index < ENSEMBLE_SIZE; ensemble_index++) {
        Case one = case_of(small_spec(ACTIVATION_TANH, 1));
        copy_network(one.weights, all.weights, &all.spec, ensemble_index);
        for (int row = 0; row < ROWS; row++)
            memcpy(one.d_output + row * OUTPUTS,
                   all.d_output + (row * ENSEMBLE_SIZE + ensemble_index) * OUTPUTS,
                   sizeof(float[OUTPUTS]));
        run(&one);
        for (int row = 0; row < ROWS; row++)
            assert_memory_equal(one.output + row * OUTPUTS,
                                all.output + (row * ENSEMBLE_SIZE + ensemble_index) * OUTPUTS,
                                sizeof(float[OUTPUTS]));
        float share[ROOM] = {0};
        copy_network(share, all.gradients.weights, &all.spec, ensemble_index);
        assert_memory_equal(share, one.gradients.weights,
                            net_weight_count(&one.spec) * sizeof(float));
        for (int i = 0; i < ROWS * INPUTS; i++) d_input[i] += one.gradients.input[i];
    }
    for (int i = 0; i < ROWS * INPUTS; i++) assert_close(all.gradients.input[i], d_input[i], 1e-6);
}

TEST(each_gradient_can_be_had_alone_and_from_the_first_rows) {
    NetSpec spec = small_spec(ACTIVATION_RELU, ENSEMBLE_SIZE);
    spec.layers[1].kind = LAYER_NORMALIZED;
    Case c = case_of(spec);
    run(&c);
    float params[ROOM] = {0}, input[ROWS * INPUTS];
    float *longer = random_floats((ROWS + 2) * INPUTS, 1); // starts with the case's input
    model_apply(&c.pass, c.weights, longer, ROWS + 2);
    model_backward(&c.pass, c.weights, (ModelGradients){{c.d_output}, ROWS, .input = input});
    model_backward(&c.pass, c.weights, (ModelGradients){{c.d_output}, ROWS, .weights = params});
    assert_memory_equal(input, c.gradients.input, sizeof input);
    assert_memory_equal(params, c.gradients.weights, net_weight_count(&c.spec) * sizeof(float));
}

TEST(outputs_are_the_same_bits_for_any_batch_and_instruction_set) {
    enum { MANY = 70, WIDTH = 2 * 5 };
    NetSpec spec = {11,
                    2,
                    4,
                    {{LAYER_DENSE, 67, ACTIVATION_RELU},
                     {LAYER_NORMALIZED, 50, ACTIVATION_TANH},
                     {LAYER_DENSE, 33, ACTIVATION_TANH},
                     {LAYER_DUELING, .width = 5}}};
    float *weights = case_of(spec).weights, *input = random_floats(MANY * 11, 3);
    Model model = net_model(&spec, (ModelInit){0});
    ModelPass whole, part;
    model_pass_init(&whole, device, arena, &model, MANY, PASS_FORWARD_ONLY);
    const float *wanted = model_apply(&whole, weights, input, MANY);
    for (int isa = 0; isa <= (int)cpu_best_isa(); isa++) {
        Error err;
        Device *other = cpu_open((Isa)isa, 1, &err);
        assert_ok(other, err);
        model_pass_init(&part, other, arena, &model, MANY, PASS_FORWARD_ONLY);
        for (int rows = 1; rows <= MANY; rows += 1 + rows / 4) {
            int first = MANY - rows;
            assert_memory_equal(model_apply(&part, weights, input + first * 11, rows),
                                wanted + first * WIDTH, rows * sizeof(float[WIDTH]));
        }
        other->close(other);
    }
}

TEST(initial_weights_are_uniform_and_seeded) {
    NetSpec spec = {100, 1, 2, {{LAYER_DENSE, 399, ACTIVATION_RELU}, {.width = 401}}};
    int64_t count = net_weight_count(&spec), used = 0, nonzero = 0;
    float *weights = random_floats(count, 4), *again = random_floats(count, 5);
    net_initialize(weights, &spec, 1, 0);
    Tensors tensors = net_tensors(&spec);
    for (int t = 0; t < tensors.count; t++) {
        Tensor tensor = tensors.items[t];
        double bound = 1 / sqrt(t < 2 ? 100 : 399), mean = 0, square = 0;
        for (int64_t i = 0; i < tensor.count; i++) {
            double x = weights[tensor.offset + i] / bound;
            assert_true(fabs(x) <= 1 + 1e-6);
            mean += x / tensor.count;
            square += x * x / tensor.count;
        }
        assert_close(mean, 0, 2.5 / sqrt(tensor.count));
        assert_close(square, 1.0 / 3, 1 / sqrt(tensor.count));
        used += tensor.count;
    }
    for (int64_t i = 0; i < count; i++) nonzero += weights[i] != 0;
    assert_true(nonzero == used && used < count);

    net_initialize(again, &spec, 1, 0);
    assert_memory_equal(again, weights, count * sizeof(float));
    net_initialize(again, &spec, 2, 0);
    assert_true(again[0] != weights[0]);
    net_initialize(again, &spec, 1, 1);
    assert_true(again[0] != weights[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_pass_finite_differences),
        cmocka_unit_test(norms_and_dueling_heads_pass_finite_differences),
        cmocka_unit_test(an_ensemble_equals_separate_networks),
        cmocka_unit_test(each_gradient_can_be_had_alone_and_from_the_first_rows),
        cmocka_unit_test(outputs_are_the_same_bits_for_any_batch_and_instruction_set),
        cmocka_unit_test(initial_weights_are_uniform_and_seeded),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

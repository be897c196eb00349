// Orthogonal first weights, by their inner products.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/model/encoder.h"
#include "tests/support/testing.h"

// Of w[in, out], whose rows are `stride` apart.
static void assert_orthogonal(const float *w, int in, int out, int stride, double squared_gain) {
    int64_t between = in >= out ? 1 : stride, along = in >= out ? stride : 1;
    for (int a = 0; a < MIN(in, out); a++)
        for (int b = 0; b <= a; b++) {
            double sum = 0;
            for (int i = 0; i < MAX(in, out); i++)
                sum += (double)w[a * between + i * along] * w[b * between + i * along];
            assert_close(sum, a == b ? squared_gain : 0, 1e-5);
        }
}

static void assert_all(const float *weights, const Tensor *tensor, float value) {
    for (int64_t i = 0; i < tensor->count; i++) assert_close(weights[tensor->offset + i], value, 0);
}

TEST(each_network_has_orthonormal_matrices_of_its_own) {
    NetSpec spec = {.inputs = 7,
                    .ensemble_size = 2,
                    .layer_count = 3,
                    .layers = {{LAYER_NORMALIZED, 100, ACTIVATION_TANH},
                               {LAYER_DENSE, 100, ACTIVATION_RELU},
                               {LAYER_DENSE, 3, ACTIVATION_NONE}}};
    Tensors tensors = net_model(&spec, (ModelInit){.scheme = INIT_ORTHOGONAL}).tensors;
    float *weights = NEW_ARRAY(float, tensors.floats);
    tensors_initialize(weights, &tensors, 1);
    const Tensor *t = tensors.items;
    for (int64_t ensemble_index = 0; ensemble_index < 2; ensemble_index++) {
        assert_orthogonal(weights + t[0].offset + ensemble_index * 100, 7, 100, 200, 1);
        assert_orthogonal(weights + t[4].offset + ensemble_index * 100 * 100, 100, 100, 100, 1);
        assert_orthogonal(weights + t[6].offset + ensemble_index * 100 * 3, 100, 3, 3, 1);
    }
    assert_true(weights[0] != weights[100]);
    for (int bias = 1; bias < tensors.count; bias += 2) assert_all(weights, &t[bias], 0);
    assert_all(weights, &t[2], 1);
    free(weights);
}

// Without care for the signs, reflections would make the diagonal mostly negative.
TEST(no_direction_is_preferred) {
    enum { SIDE = 3, SEEDS = 2000 };
    NetSpec spec = {SIDE, 1, 1, {{LAYER_DENSE, SIDE, ACTIVATION_NONE}}};
    Tensors tensors = net_model(&spec, (ModelInit){.scheme = INIT_ORTHOGONAL}).tensors;
    double sums[SIDE * SIDE] = {0}, squares[SIDE * SIDE] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        float weights[2 * TENSOR_ALIGNMENT];
        tensors_initialize(weights, &tensors, seed);
        for (int i = 0; i < SIDE * SIDE; i++)
            sums[i] += weights[i], squares[i] += weights[i] * weights[i];
    }
    for (int i = 0; i < SIDE * SIDE; i++) {
        assert_close(sums[i] / SEEDS, 0, 0.05);
        assert_close(squares[i] / SEEDS, 1.0 / SIDE, 0.025);
    }
}

TEST(filters_have_the_gain_for_a_relu) {
    EncoderSpec spec = {.field_count = 1, .fields = {{"x", FORM_IMAGE, {9, 9, 2}}}};
    Error err;
    assert_ok(encoder_parse(&spec, "conv 5x3, maxpool 2, conv 8x1", &err), err);
    Tensors tensors = encoder_model(&spec, (ModelInit){.scheme = INIT_ORTHOGONAL}).tensors;
    float *weights = NEW_ARRAY(float, tensors.floats);
    tensors_initialize(weights, &tensors, 1);
    assert_orthogonal(weights + tensors.items[0].offset, 18, 5, 5, 2);
    assert_orthogonal(weights + tensors.items[2].offset, 5, 8, 8, 2);
    assert_all(weights, &tensors.items[1], 0);
    free(weights);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_network_has_orthonormal_matrices_of_its_own),
        cmocka_unit_test(no_direction_is_preferred),
        cmocka_unit_test(filters_have_the_gain_for_a_relu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

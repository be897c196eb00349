// Encoders as users describe them, and within a policy.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"
#include "common/policy/encoding.h"
#include "common/policy/policy_file.h"
#include "tests/support/policies.h"
#include "tests/support/testing.h"
#include "tests/unit/policy/examples.h"

static const Spaces drone = {.field_count = 4,
                             .fields = {{"global", FIELD_F32, 3, {21, 21, 6}, .history = 1},
                                        {"local", FIELD_F32, 3, {17, 17, 3}, .history = 2},
                                        {"budget", FIELD_F32, 1, {1}, .history = 1},
                                        {"log", FIELD_F32, 1, {18}, .history = 100}}};

static void assert_reads_as(const char *text, const char *canonical, int features) {
    for (int round = 0; round < 2; round++) {
        EncoderSpec spec;
        Error err;
        assert_ok(encoder_for_spaces(&spec, &drone, round ? canonical : text, &err), err);
        Buffer printed = {0};
        encoder_print(&printed, &spec);
        assert_string_equal(printed.data, canonical);
        assert_int_equal(encoder_features(&spec), features);
        buffer_free(&printed);
    }
}

TEST(descriptions_read_back) {
    assert_reads_as(" ", "none", 21 * 21 * 6 + 17 * 17 * 6 + 1 + 1800);
    assert_reads_as("conv 16x5,CONV 16X5x5 valid , log : none",
                    "global: conv 16x5 relu, conv 16x5 relu, local: conv 16x5 relu, conv 16x5 relu",
                    2704 + 1296 + 1 + 1800);
    assert_reads_as("log: conv 64x6 tanh same stride 3, maxpool 2, local: avgpool 17x2",
                    "local: avgpool 17x2, log: conv 64x6 stride 3 same tanh, maxpool 2",
                    21 * 21 * 6 + 8 * 6 + 1 + 17 * 64);
    assert_reads_as("local: conv 2x17 tanh norm same", "local: conv 2x17 same norm tanh",
                    21 * 21 * 6 + 17 * 17 * 2 + 1 + 1800);
}

TEST(a_bad_description_names_its_fault) {
    static const char *const faults[][2] = {
        {"locl: maxpool 2", "no field 'locl'; the fields are global (image 21x21x6), local (image "
                            "17x17x6), budget (flat 1), log (sequence 100x18)"},
        {"conv 8x9, conv 8x10", "layer 2 of 'local', on image 9x9x8: a window of 10x10 does not"},
        {"budget: conv 8x1", "on flat 1: only a sequence or an image"},
        {"log: conv 8x3x3", "one size, not two"},
        {"log: none, log: none", "named twice"},
        {"maxpool 2, global: none, local: none, log: none", "no sequence or image is left"},
        {"dense 8", "expected conv, maxpool or avgpool, not 'dense'"},
        {"conv 8", "such as 32x3, not '8'"},
        {"conv 8x0", "not '8x0'"},
        {"conv 8x99999999999", "not '8x99999999999'"},
        {"conv 8x3 stride", "expected a stride, such as 2 at the end"},
        {"conv 8x3 gelu", "not 'gelu'"},
        {"maxpool 2 relu", "expected a comma, not 'relu'"},
        {"conv 1x3 norm", "at least 2 filters"},
        {"conv 8x2000 same", "go up to 1024"},
        {"conv 5000x1", "at most 4096 filters"},
        {"conv 4096x1000 same", "too large"},
    };
    for (int i = 0; i < COUNT_OF(faults); i++) {
        EncoderSpec spec;
        Error err;
        assert_false(encoder_for_spaces(&spec, &drone, faults[i][0], &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_contains(err.text, faults[i][1]);
    }
}

// The most fields, layers and letters that settings allow, with a critic as deep as the actor.
TEST(the_longest_description_fits_a_model) {
    static PolicySpec spec = {.head = HEAD_GAUSSIAN, .normalized = true};
    spec.spaces =
        (Spaces){.field_count = SPACES_MAX_FIELDS, .actions = {.continuous = true, .count = 1}};
    for (int f = 0; f < SPACES_MAX_FIELDS; f++) {
        Field *field = &spec.spaces.fields[f];
        *field = (Field){"", FIELD_F32, 1, {1}, .history = 2};
        memset(field->name, 'a' + f, sizeof field->name - 1);
    }
    Error err;
    assert_ok(encoder_for_spaces(&spec.encoder, &spec.spaces, "conv 2x1 norm, conv 2x1 norm", &err),
              err);
    assert_int_equal(spec.encoder.layer_count, ENCODER_MAX_LAYERS);
    NetConfig net = {.hidden.count = SETTING_LIST_MAX, .layer_norm = true, .recurrent = "mingru 2"};
    for (int i = 0; i < SETTING_LIST_MAX; i++) net.hidden.items[i] = 2;
    assert_ok(policy_plan_layers(&spec, &net, 1, &err), err);
    Model model = {0};
    net_build(&model, policy_build(&model, &spec, (ModelInit){0}), &spec.net, "critic.",
              (ModelInit){0});
    assert_int_equal(model.tensors.count,
                     4 * ENCODER_MAX_LAYERS + 4 + 2 * (4 * SETTING_LIST_MAX + 2) + 3);
}

TEST(an_images_history_is_stacked_into_its_channels) {
    const Field field = {"x", FIELD_U8, 3, {1, 2, 2}, .history = 2, .high = 2};
    float input[8];
    field_interleave(input, &field, (uint8_t[]){2, 4, 6, 8, 10, 12, 14, 16});
    assert_memory_equal(input, ((float[]){1, 2, 5, 6, 3, 4, 7, 8}), sizeof input);
}

// The first part of the action is 1 if a pixel of the newest frame is bright, and else 0.
static PolicyFile brightness_detector(void) {
    PolicyFile file = {.spec = encoded_policy("pixels: conv 1x1, maxpool 3")};
    file.weights = NEW_ARRAY(float, policy_weight_count(&file.spec));
    Tensors tensors = policy_tensors(&file.spec);
    assert_string_equal(tensors.items[0].name, "encoder.pixels.layer0.weight");
    file.weights[tensors.items[0].offset + 1] = 1;
    file.weights[tensors.items[2].offset + 1] = 1;
    file.weights[tensors.items[3].offset] = 0.5f;
    return file;
}

TEST(a_saved_policy_acts_through_its_encoder) {
    PolicyFile made = brightness_detector(), file;
    Path path = scratch_path("encoded.safetensors");
    Error err;
    assert_ok(policy_file_write(&made, path.text, &err) && policy_file_read(&file, path.text, &err),
              err);
    assert_ok(policy_spec_match(&made.spec, &file.spec, &err), err);
    PolicySpec other = encoded_policy("pixels: conv 1x1, avgpool 3");
    assert_false(policy_spec_match(&other, &file.spec, &err));

    uint8_t pixels[PIXELS][PIXELS] = {0}, masks[PIXELS][CHOICES];
    float prices[PIXELS][PRICES] = {0}, log_probs[PIXELS];
    int32_t actions[PIXELS][2], rows[PIXELS];
    memset(masks, 1, sizeof masks);
    for (int row = 0; row < PIXELS; row++) rows[row] = row, pixels[row][row] = 255;
    Policy *policy = policy_new(&file.spec, cpu_best_isa(), &err);
    PolicyBatch batch = {PIXELS, rows, {pixels, prices}, masks[0], NULL, actions, log_probs,
                         0,      NULL};
    assert_ok(policy && policy_act(policy, &batch, file.weights, NULL, &err), err);
    for (int row = 0; row < PIXELS; row++) assert_int_equal(actions[row][0], row >= PIXELS / 2);
    policy_free(policy);
    policy_file_free(&file);
    policy_file_free(&made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptions_read_back),
        cmocka_unit_test(a_bad_description_names_its_fault),
        cmocka_unit_test(the_longest_description_fits_a_model),
        cmocka_unit_test(an_images_history_is_stacked_into_its_channels),
        cmocka_unit_test(a_saved_policy_acts_through_its_encoder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// What net.encoder=auto and replay.capacity=auto come to.
#include "common/base/rng.h"
#include "common/policy/encoding.h"
#include "learner/replay/replay.h"
#include "tests/support/testing.h"

static Spaces spaces_of(int rank, int height, int width, int channels, int history) {
    return (Spaces){.agents = 1,
                    .field_count = 1,
                    .fields = {{"x", FIELD_U8, rank, {height, width, channels}, history, 0, 255}},
                    .actions = {.count = 1, .choices = {2}}};
}

static Buffer choose(EncoderSpec *spec, const Spaces *spaces) {
    Error err;
    Buffer text = {0};
    assert_ok(encoder_for_spaces(spec, spaces, "auto", &err), err);
    encoder_print(&text, spec);
    return text;
}

static void assert_chosen(Spaces spaces, const char *want) {
    EncoderSpec spec;
    Buffer text = choose(&spec, &spaces);
    assert_string_equal(text.data, want);
    buffer_free(&text);
}

TEST(each_shape_gets_its_layers) {
    assert_chosen(spaces_of(1, 500, 0, 0, 1), "none");
    assert_chosen(spaces_of(1, 8, 0, 0, 4), "none");
    assert_chosen(spaces_of(2, 4, 100, 0, 1), "none");
    assert_chosen(spaces_of(1, 8, 0, 0, 16), "x: conv 32x5 stride 2 relu");
    assert_chosen(spaces_of(3, 10, 10, 4, 1), "x: conv 16x3 relu");
    assert_chosen(spaces_of(2, 21, 21, 0, 1), "x: conv 16x3 relu, conv 32x3 stride 2 same relu");
    assert_chosen(spaces_of(3, 84, 84, 1, 4),
                  "x: conv 32x8 stride 4 relu, conv 64x4 stride 2 relu, conv 64x3 relu");
}

TEST(any_image_gets_few_features_and_a_text_that_reads_back) {
    for (uint64_t attempt = 0; attempt < 2000; attempt++) {
        uint32_t most = attempt % 2 ? 50 : 1000;
        int height = 5 + (int)rng_below(rng_split(attempt, 0), most);
        int width = 5 + (int)rng_below(rng_split(attempt, 1), most);
        Spaces spaces = spaces_of(3, height, width, 3, 1 + (int)(attempt % 3));
        EncoderSpec chosen, read;
        Error err;
        Buffer text = choose(&chosen, &spaces);
        assert_in_range(encoder_features(&chosen), 1, 144 * 64);
        assert_ok(encoder_for_spaces(&read, &spaces, text.data, &err), err);
        assert_int_equal(encoder_features(&read), encoder_features(&chosen));
        assert_int_equal(encoder_model(&read, (ModelInit){0}).multiply_adds,
                         encoder_model(&chosen, (ModelInit){0}).multiply_adds);
        buffer_free(&text);
    }
}

TEST(the_replay_keeps_within_a_gigabyte) {
    Spaces small = spaces_of(1, 8, 0, 0, 1), large = spaces_of(3, 100, 100, 1, 4);
    assert_int_equal(replay_capacity(&(ReplayConfig){0}, &small), 1000000);
    assert_in_range(replay_capacity(&(ReplayConfig){0}, &large), 99000, 100000);
    large.agents = 4;
    assert_in_range(replay_capacity(&(ReplayConfig){0}, &large), 24750, 25000);
    assert_int_equal(replay_capacity(&(ReplayConfig){.capacity = 7}, &large), 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_gets_its_layers),
        cmocka_unit_test(any_image_gets_few_features_and_a_text_that_reads_back),
        cmocka_unit_test(the_replay_keeps_within_a_gigabyte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

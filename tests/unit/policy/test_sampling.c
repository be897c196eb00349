// The heads that sample: how often each action comes, and the probability recorded with it.
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/policy/gaussian.h"
#include "common/policy/policy.h"
#include "tests/support/testing.h"

enum { ROWS = 20000, CHOICES = 5 };

static float frames[ROWS], log_probs[ROWS];
static uint8_t masks[ROWS][CHOICES];
static uint64_t draws[ROWS];
static int rows[ROWS];

// The network's outputs are its biases.
static void act_with(void *actions, HeadKind head, ActionSpace space, const float *outputs,
                     int width, const Exploration *exploration) {
    PolicySpec spec = {
        .spaces = {.agents = 1,
                   .field_count = 1,
                   .fields = {{"x", FIELD_F32, .rank = 1, .shape = {1}, .history = 1}},
                   .actions = space},
        .net = {1, 1, 1, {{.width = width}}},
        .head = head};
    float weights[3 * TENSOR_ALIGNMENT] = {0};
    memcpy(weights + TENSOR_ALIGNMENT, outputs, width * sizeof(float));
    if (head == HEAD_GAUSSIAN) weights[policy_layout(&spec).log_std] = logf(0.5f);
    for (int row = 0; row < ROWS; row++) {
        rows[row] = row;
        draws[row] = rng_split(1, row);
        memcpy(masks[row], (uint8_t[]){1, 1, 1, 0, 1}, CHOICES);
    }
    Error err;
    Policy *policy = policy_new(&spec, cpu_best_isa(), &err);
    assert_ok(policy, err);
    PolicyBatch batch = {ROWS, rows, {frames}, masks[0], draws, actions, log_probs, 0, NULL};
    assert_ok(policy_act(policy, &batch, weights, exploration, &err), err);
    policy_free(policy);
}

static void act(void *actions, ActionSpace space, const float *outputs, int width, bool greedy) {
    act_with(actions, space.continuous ? HEAD_GAUSSIAN : HEAD_SOFTMAX, space, outputs, width,
             greedy ? NULL : &(Exploration){0});
}

TEST(softmax_draws_each_part_from_what_its_mask_allows) {
    static int32_t actions[ROWS][2];
    const ActionSpace space = {.masked = true, .count = 2, .choices = {2, 3}};
    const float logits[] = {0, logf(3), logf(4), 50, 0};
    const double first[] = {0.25, 0.75}, second[] = {0.8, 0, 0.2};
    double shares[2][3] = {{0}};
    act(actions, space, logits, CHOICES, false);
    for (int row = 0; row < ROWS; row++) {
        shares[actions[row][0]][actions[row][1]] += 1.0 / ROWS;
        assert_close(log_probs[row], log(first[actions[row][0]] * second[actions[row][1]]), 1e-6);
    }
    for (int i = 0; i < 6; i++)
        assert_close(shares[i / 3][i % 3], first[i / 3] * second[i % 3], 0.008);
    act(actions, space, logits, CHOICES, true);
    assert_memory_equal(actions[7], ((int32_t[]){1, 0}), sizeof actions[7]);
}

static double tail(double z) { return 0.5 * erfc(z / sqrt(2)); }

// A mean of 0.5 is the action 4. The bounds lie 3 standard deviations below it, and 1 above.
TEST(a_gaussian_gives_each_bound_its_tail) {
    static float actions[ROWS];
    const ActionSpace space = {.continuous = true, .count = 1, .low = {1}, .high = {5}};
    double at_top = 0, below_mean = 0;
    act(actions, space, (float[]){0.5f}, 1, false);
    for (int row = 0; row < ROWS; row++) {
        double z = actions[row] - 4, density = exp(-z * z / 2) / sqrt(2 * FMATH_PI) / 0.5;
        assert_true(z >= -3 && z <= 1);
        assert_close(log_probs[row], log(z == 1 || z == -3 ? tail(fabs(z)) : density), 1e-5);
        at_top += (z == 1) / (double)ROWS;
        below_mean += (z < 0) / (double)ROWS;
    }
    assert_close(at_top, tail(1), 0.008);
    assert_close(below_mean, 0.5, 0.008);
    act(actions, space, (float[]){0.5f}, 1, true);
    assert_close(actions[7], 4, 0);
}

TEST(the_tail_is_accurate_far_out) {
    for (int i = -300; i <= 300; i++) {
        double z = i / 10.0, derivative = -exp(-z * z / 2) / sqrt(2 * FMATH_PI) / tail(z);
        assert_close(gaussian_tail((float)z).log_prob, log(tail(z)), 1e-6);
        assert_close(gaussian_tail((float)z).d_z, derivative, 1e-6);
    }
}

static const ActionSpace TWO_RANGES = {
    .continuous = true, .count = 2, .low = {1, -10}, .high = {5, 0}};
static float pairs[ROWS][2];

// The share of one part's actions that lie above `unit`, where the bounds are -1 and 1.
static double share_above(int part, double unit) {
    double low = TWO_RANGES.low[part], high = TWO_RANGES.high[part], share = 0;
    for (int row = 0; row < ROWS; row++) {
        assert_true(pairs[row][part] >= low && pairs[row][part] <= high);
        share += (pairs[row][part] > low + (high - low) * (unit + 1) / 2) / (double)ROWS;
    }
    return share;
}

TEST(a_tanh_head_adds_noise_after_the_tanh) {
    const float outputs[] = {atanhf(0.5f), 0};
    act_with(pairs, HEAD_TANH, TWO_RANGES, outputs, 2, &(Exploration){.std = 0.25f});
    assert_close(share_above(0, 0.75), tail(1), 0.008);
    assert_close(share_above(0, 0.99999), tail(2), 0.008);
    assert_close(share_above(1, -0.25), tail(-1), 0.008);
    act_with(pairs, HEAD_TANH, TWO_RANGES, outputs, 2, NULL);
    assert_close(pairs[7][0], 4, 1e-6);
    assert_close(pairs[7][1], -5, 0);
}

TEST(a_squashed_gaussian_takes_the_tanh_of_its_draw) {
    const float outputs[] = {0.5f, -1, logf(0.25f), 30}; // the last is held at 2
    act_with(pairs, HEAD_SQUASHED_GAUSSIAN, TWO_RANGES, outputs, 4, &(Exploration){0});
    assert_close(share_above(0, tanh(0.75)), tail(1), 0.008);
    assert_close(share_above(1, tanh(2)), tail(3 / exp(2)), 0.008);
    act_with(pairs, HEAD_SQUASHED_GAUSSIAN, TWO_RANGES, outputs, 4, &(Exploration){.epsilon = 1});
    for (int part = 0; part < 2; part++) assert_close(share_above(part, 0.5), 0.25, 0.008);
    act_with(pairs, HEAD_SQUASHED_GAUSSIAN, TWO_RANGES, outputs, 4, NULL);
    assert_close(pairs[7][1], -5 + 5 * tanh(-1), 1e-6);
}

TEST(a_smooth_head_bounds_its_log_std_by_a_tanh) {
    const float outputs[] = {0.5f, -1, atanhf(0.5f), 30}; // log stds of -1 and 2
    act_with(pairs, HEAD_SMOOTH_SQUASHED, TWO_RANGES, outputs, 4, &(Exploration){0});
    assert_close(share_above(0, tanh(0.5 + exp(-1))), tail(1), 0.008);
    assert_close(share_above(1, tanh(2)), tail(3 / exp(2)), 0.008);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax_draws_each_part_from_what_its_mask_allows),
        cmocka_unit_test(a_gaussian_gives_each_bound_its_tail),
        cmocka_unit_test(the_tail_is_accurate_far_out),
        cmocka_unit_test(a_tanh_head_adds_noise_after_the_tanh),
        cmocka_unit_test(a_squashed_gaussian_takes_the_tanh_of_its_draw),
        cmocka_unit_test(a_smooth_head_bounds_its_log_std_by_a_tanh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// DQN's targets against cases worked by hand, and its gradient against finite differences.
#include <stdlib.h>

#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

#define ONE_UPDATE "replay.start = 0\n algo.updates = 1\n algo.clip_norm = 0\n"

enum { ACTIONS = 3 };

// A one-layer network of one input x: Q(x, a) = w[a] * x.
static void set_weights(const Rig *rig, const char *piece, const float w[ACTIONS]) {
    float weights[2 * TENSOR_ALIGNMENT] = {0};
    assert_int_equal(policy_weight_count(trainer_policy(rig->trainer)), COUNT_OF(weights));
    memcpy(weights, w, ACTIONS * sizeof(float));
    rig_set(rig, piece, weights);
}

static void add_frame(Rig *rig, RecordKind kind, int action, float reward, float x,
                      const char *mask) {
    RecordLayout layout = record_layout(&rig->spaces);
    uint8_t *record = add_record(&rig->records[0], &rig->spaces, 0, kind, action, reward);
    memcpy(record + layout.frames[0], &x, sizeof x);
    for (int a = 0; a < ACTIONS; a++) record[layout.mask + a] = mask[a] == '1';
}

typedef struct {
    float target, loss;
} TargetAndLoss;

// The replay holds one transition: from x = 1, action 1 earns 3 and leads to x = 2. With gamma 0.5:
//
//     online   Q(1, .) = 1 2 0     Q(2, .) =  2  4  0
//     target                       Q(2, .) = 20 12 40
static TargetAndLoss one_step(const char *settings, RecordKind ending, const char *next_mask) {
    char text[256];
    text_format(text, sizeof text, ONE_UPDATE "net.hidden = none\n algo.gamma = 0.5\n%s", settings);
    Rig rig = {.shape = {.shards = 1, .envs = 1, .rollout = 1}, .spaces = plain_spaces(1, ACTIONS)};
    rig.spaces.actions.masked = true;
    rig_open(&rig, text);
    set_weights(&rig, "q.weights", (float[]){1, 2, 0});
    set_weights(&rig, "q.target", (float[]){10, 6, 20});
    add_frame(&rig, RECORD_FIRST, 0, 0, 1, "111");
    add_frame(&rig, ending, 1, 3, 2, next_mask);
    // The next episode's first frame, which nothing may bootstrap from.
    if (ending != RECORD_MIDDLE) add_frame(&rig, RECORD_FIRST, 0, 0, 1000, "111");

    RoundResult result = rig_train(&rig);
    assert_close(train_metric_value(&result, "q"), 2, 0);
    TargetAndLoss outcome = {train_metric_value(&result, "target"),
                             train_metric_value(&result, "loss")};
    rig_close(&rig);
    return outcome;
}

TEST(truncation_bootstraps_and_termination_does_not) {
    assert_close(one_step("", RECORD_MIDDLE, "111").target, 3 + 0.5 * 12, 0);
    assert_close(one_step("", RECORD_TRUNCATED, "111").target, 3 + 0.5 * 12, 0);
    assert_close(one_step("", RECORD_TERMINAL, "111").target, 3, 0);
    // An ending comes before n steps are up, so there is one discount and not three.
    assert_close(one_step("algo.n_step = 3", RECORD_TRUNCATED, "111").target, 3 + 0.5 * 12, 0);
    assert_close(one_step("algo.n_step = 3", RECORD_TERMINAL, "111").target, 3, 0);
}

TEST(a_plain_target_takes_the_target_networks_best) {
    assert_close(one_step("algo.double = false", RECORD_MIDDLE, "111").target, 3 + 0.5 * 40, 0);
}

TEST(the_mask_restricts_the_next_action) {
    assert_close(one_step("", RECORD_MIDDLE, "101").target, 3 + 0.5 * 20, 0);
    assert_close(one_step("", RECORD_MIDDLE, "001").target, 3 + 0.5 * 40, 0);
    assert_close(one_step("algo.double = false", RECORD_MIDDLE, "010").target, 3 + 0.5 * 12, 0);
    assert_close(one_step("", RECORD_TRUNCATED, "000").target, 3 + 0.5 * 12, 0);
}

TEST(each_loss_has_its_value) {
    assert_close(one_step("algo.loss = mse", RECORD_MIDDLE, "111").loss, 7 * 7, 0);
    assert_close(one_step("algo.loss = huber", RECORD_MIDDLE, "111").loss, 7 - 0.5, 0);
    assert_close(one_step("algo.reward_scale = 0.5", RECORD_TERMINAL, "111").loss, 0.125, 0);
}

TEST(the_mean_is_over_valid_rows_only) {
    Rig rig = {.shape = {.shards = 1, .envs = 1, .rollout = 1}, .spaces = plain_spaces(1, ACTIONS)};
    rig.spaces.actions.masked = true;
    rig_open(&rig, ONE_UPDATE "net.hidden = none\n algo.loss = mse");
    set_weights(&rig, "q.weights", (float[]){1, 2, 0});
    // One transition among so many records that about half of the rows give up looking for it.
    for (int i = 0; i < 90; i++) add_frame(&rig, RECORD_FIRST, 0, 0, 1, "111");
    add_frame(&rig, RECORD_TERMINAL, 1, 5, 2, "111");
    RoundResult result = rig_train(&rig);
    assert_close(train_metric_value(&result, "loss"), 9, 1e-6);
    assert_close(train_metric_value(&result, "gradient_norm"), 6 * sqrt(2), 1e-6);
    rig_close(&rig);
}

static Exploration exploration_after(int rounds, const char *settings) {
    Rig rig = {.shape = {.shards = 2, .envs = 4, .rollout = 2}, .spaces = plain_spaces(1, ACTIONS)};
    char text[256];
    text_format(text, sizeof text,
                "net.hidden = none\n algo.updates = 1\n algo.batch = 2\n replay.start = 32\n"
                "algo.epsilon = 0.5\n algo.epsilon_schedule = constant\n%s",
                settings);
    rig_open(&rig, text);
    RoundResult result = {0};
    for (int round = 0; round < rounds; round++) {
        rig_invent_round(&rig, round);
        result = rig_train(&rig);
    }
    rig_close(&rig);
    return result.exploration;
}

TEST(settings_reach_the_actors_as_exploration) {
#define SOFTMAX "algo.exploration = softmax\n algo.temperature = 0.25\n"
    const struct {
        int rounds; // the first update follows the second
        const char *settings;
        Exploration wanted;
    } cases[] = {
        {1, "", {.epsilon = 0.5f}},
        {1, "algo.epsilon_spread = 14", {.epsilon = 0.5f, .epsilon_spread = 2}},
        {1, SOFTMAX, {.temperature = 0.25f}},
        {1, SOFTMAX "algo.random_start = true", {.epsilon = 1}},
        {2, SOFTMAX "algo.random_start = true", {.temperature = 0.25f}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Exploration found = exploration_after(cases[i].rounds, cases[i].settings);
        assert_memory_equal(&found, &cases[i].wanted, sizeof found);
    }
}

// The loss of the run's first update, had it started from these weights.
static double loss_at(Rig *rig, const Buffer *start, const float *weights) {
    Error err;
    assert_ok(state_load(trainer_state(rig->trainer), start->data, start->size, &err), err);
    rig_set(rig, "q.weights", weights);
    rig_invent_round(rig, 0);
    RoundResult result = rig_train(rig);
    return train_metric_value(&result, "loss");
}

static double finite_difference(Rig *rig, const Buffer *start, float *weights, int64_t i) {
    const float step = 2e-3f, middle = weights[i];
    weights[i] = middle + step;
    double above = loss_at(rig, start, weights);
    weights[i] = middle - step;
    double below = loss_at(rig, start, weights);
    weights[i] = middle;
    return (above - below) / (2 * step);
}

static void check_gradient(int history, const char *settings) {
    Rig rig = {.shape = {.seed = 3, .shards = 1, .envs = 2, .rollout = 16},
               .spaces = plain_spaces(4, ACTIONS)};
    rig.spaces.actions.masked = true;
    rig.spaces.fields[0].history = history;
    rig_open(&rig, settings);
    Buffer start = {0};
    state_save(trainer_state(rig.trainer), &start);
    float *weights = rig_get(&rig, "q.weights");
    loss_at(&rig, &start, weights);
    float *means = rig_get(&rig, "q.adam.mean"); // after one step, a tenth of the gradient

    Tensors tensors = policy_tensors(trainer_policy(rig.trainer));
    for (const Tensor *t = tensors.items; t < tensors.items + tensors.count; t++) {
        double largest = 0;
        for (int64_t i = t->offset; i < t->offset + t->count; i++) {
            assert_close(10 * means[i], finite_difference(&rig, &start, weights, i), 2e-4);
            largest = MAX(largest, fabsf(10 * means[i]));
        }
        assert_true(largest > 0.01);
    }
    free(means);
    free(weights);
    buffer_free(&start);
    rig_close(&rig);
}

TEST(the_gradient_matches_finite_differences) {
#define SMOOTH ONE_UPDATE "algo.batch = 16\n net.hidden = 6, 5\n net.activation = tanh\n"
    check_gradient(1, SMOOTH "algo.double = true\n algo.loss = huber\n algo.n_step = 3");
    check_gradient(1, SMOOTH "algo.double = false\n algo.loss = mse\n algo.reward_scale = 0.5");
    // Plain targets, which do not jump when the online weights move.
    check_gradient(4, SMOOTH "algo.double = false\n algo.loss = mse\n algo.reward_scale = 0.5\n"
                             "net.encoder = conv 3x2 same tanh, avgpool 2");
    check_gradient(1, SMOOTH "algo.double = false\n algo.dueling = true\n algo.amsgrad = true");
    check_gradient(1, SMOOTH "algo.double = false\n net.layer_norm = true\n algo.tau = 0.1");
    check_gradient(1, SMOOTH "algo.double = false\n replay.prioritized = true");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(truncation_bootstraps_and_termination_does_not),
        cmocka_unit_test(a_plain_target_takes_the_target_networks_best),
        cmocka_unit_test(the_mask_restricts_the_next_action),
        cmocka_unit_test(each_loss_has_its_value),
        cmocka_unit_test(the_mean_is_over_valid_rows_only),
        cmocka_unit_test(settings_reach_the_actors_as_exploration),
        cmocka_unit_test(the_gradient_matches_finite_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

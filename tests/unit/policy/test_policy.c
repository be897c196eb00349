#include "tests/support/testing.h"

#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "tests/support/nets.h"
#include "tests/unit/policy/examples.h"

enum { ROWS = 20000, SOME = 600 };

static uint8_t pixels[ROWS][PIXELS], masks[ROWS][CHOICES];
static float prices[ROWS][PRICES], log_probs[ROWS], weights[4096];
static uint64_t draws[ROWS];
static int32_t actions[ROWS][2];
static int rows[ROWS], first_env;
static float *hidden;

static int fill_rows(void **state __attribute__((unused))) {
    for (int row = 0; row < ROWS; row++) {
        rows[row] = row;
        draws[row] = rng_split(1, row);
        for (int i = 0; i < PIXELS; i++) pixels[row][i] = (uint8_t)rng_bits(2, 1, row, i);
        for (int i = 0; i < PRICES; i++) prices[row][i] = rng_uniform(rng_bits(3, 1, row, i));
    }
    first_env = 0;
    hidden = NULL;
    memset(masks, 1, sizeof masks);
    memset(weights, 0, sizeof weights);
    return 0;
}

// In batches of `size`.
static bool act(const PolicySpec *spec, Isa isa, int count, int size,
                const Exploration *exploration, Error *err) {
    Policy *policy = policy_new(spec, isa, err);
    assert_ok(policy, *err);
    bool ok = true;
    for (int first = 0; ok && first < count; first += size) {
        PolicyBatch batch = {MIN(size, count - first),
                             rows + first,
                             {pixels, prices},
                             masks[0],
                             exploration ? draws : NULL,
                             actions,
                             log_probs,
                             first_env,
                             hidden};
        ok = policy_act(policy, &batch, weights, exploration, err);
    }
    policy_free(policy);
    return ok;
}

static PolicySpec linear_policy(void) {
    PolicySpec spec = example_policy(1);
    spec.net = (NetSpec){PIXELS + PRICES, 1, 1, {{.width = CHOICES}}};
    return spec;
}

static void set_biases(const PolicySpec *spec, const float *values) {
    memcpy(weights + net_tensors(&spec->net).items[1].offset, values, sizeof(float[CHOICES]));
}

static void check_input(bool centered) {
    PolicySpec spec = linear_policy();
    spec.centered = centered;
    for (int input = 0; input < PIXELS + PRICES; input++) {
        memset(weights, 0, sizeof weights);
        set_biases(&spec, (float[]){centered && input < PIXELS ? 0 : 0.5f, 0, 0, 0, 0});
        weights[input * CHOICES + 1] = 1; // so choice 1 wins where this input is above that
        Error err;
        assert_ok(act(&spec, cpu_best_isa(), SOME, SOME, NULL, &err), err);
        int byte = input % 2 * (PIXELS / 2) + input / 2; // the two frames are an image's channels
        for (int row = 0; row < SOME; row++)
            assert_int_equal(actions[row][0], input < PIXELS ? pixels[row][byte] >= 128
                                                             : prices[row][input - PIXELS] > 0.5f);
    }
}

TEST(the_input_is_each_field_in_order_with_bytes_scaled) {
    check_input(false);
    check_input(true);
}

// This is the case with short cuts: one field, one part, no mask, and runs of neighbouring rows.
TEST(the_plainest_policy_follows_its_rows) {
    PolicySpec spec = linear_policy();
    spec.spaces.field_count = 1;
    spec.spaces.fields[0].rank = 1;
    spec.spaces.fields[0].shape[0] = PIXELS / 2;
    spec.spaces.actions = (ActionSpace){.count = 1, .choices = {CHOICES}};
    spec.net.inputs = PIXELS;
    const int first = PIXELS - CHOICES; // each choice's value is one of the last pixels
    for (int i = 0; i < CHOICES; i++) weights[(first + i) * CHOICES + i] = 1;
    for (int i = 0; i < SOME; i++) rows[i] = i + i / 7 + i / 11;
    Error err;
    assert_ok(act(&spec, cpu_best_isa(), SOME, SOME, NULL, &err), err);
    for (int i = 0; i < SOME; i++) {
        const uint8_t *values = &pixels[rows[i]][first];
        int best = 0;
        for (int j = 1; j < CHOICES; j++) best = values[j] > values[best] ? j : best;
        assert_int_equal(actions[rows[i] / 2][rows[i] % 2], best);
    }
}

TEST(greedy_takes_the_best_allowed_and_the_lowest_of_equals) {
    PolicySpec spec = linear_policy();
    set_biases(&spec, (float[]){-3, -1, -1, 2, 5});
    masks[1][1] = masks[1][4] = 0;
    masks[2][1] = masks[2][2] = 0;
    Error err;
    assert_ok(act(&spec, cpu_best_isa(), 3, 3, NULL, &err), err);
    const int32_t wanted[3][2] = {{1, 1}, {2, 0}, {0, 1}};
    assert_memory_equal(actions, wanted, sizeof wanted);
    assert_true(log_probs[0] == 0 && log_probs[1] == 0);
}

// The greedy action is (2, 0). With a mask, the first part may not be 1.
static void check_frequencies(float epsilon, bool masked) {
    PolicySpec spec = linear_policy();
    spec.spaces.actions.masked = masked;
    set_biases(&spec, (float[]){0, 0, 1, 1, 0});
    for (int row = 0; row < ROWS; row++) masks[row][1] = 0;
    Error err;
    assert_ok(act(&spec, cpu_best_isa(), ROWS, ROWS, &(Exploration){.epsilon = epsilon}, &err),
              err);

    double chances[6], counts[6] = {0};
    for (int i = 0; i < 6; i++) chances[i] = !masked ? epsilon / 6 : i / 2 == 1 ? 0 : epsilon / 4;
    chances[4] += 1 - epsilon;
    for (int row = 0; row < ROWS; row++) {
        int joint = actions[row][0] * 2 + actions[row][1];
        assert_in_range(joint, 0, 5);
        assert_close(log_probs[row], log(chances[joint]), 1e-6);
        counts[joint]++;
    }
    for (int i = 0; i < 6; i++) {
        double std = sqrt(ROWS * chances[i] * (1 - chances[i]));
        assert_true(fabs(counts[i] - ROWS * chances[i]) <= 4 * std);
    }
}

TEST(actions_come_as_often_as_their_log_probability_says) {
    const float epsilons[] = {0, 0.05f, 0.4f, 1};
    for (int i = 0; i < COUNT_OF(epsilons); i++) {
        check_frequencies(epsilons[i], false);
        check_frequencies(epsilons[i], true);
    }
}

static void assert_count(double count, double samples, double chance) {
    assert_true(fabs(count - samples * chance) <= 4 * sqrt(samples * chance * (1 - chance)));
}

TEST(a_temperature_draws_from_the_softmax_of_what_is_allowed) {
    PolicySpec spec = linear_policy();
    set_biases(&spec, (float[]){0.1f * logf(3), 9, 0, 5, 5 + 0.1f * logf(4)});
    for (int row = 0; row < ROWS; row++) masks[row][1] = 0;
    Error err;
    assert_ok(act(&spec, cpu_best_isa(), ROWS, ROWS, &(Exploration){.temperature = 0.1f}, &err),
              err);
    const double first[] = {0.75, 0, 0.25}, second[] = {0.2, 0.8};
    double counts[3][2] = {{0}};
    for (int row = 0; row < ROWS; row++) {
        counts[actions[row][0]][actions[row][1]]++;
        assert_close(log_probs[row], log(first[actions[row][0]] * second[actions[row][1]]), 1e-5);
    }
    for (int i = 0; i < 6; i++)
        assert_count(counts[i / 2][i % 2], ROWS, first[i / 2] * second[i % 2]);
    assert_false(act(&spec, cpu_best_isa(), 1, 1, &(Exploration){.temperature = NAN}, &err));
    assert_contains(err.text, "a temperature must be positive");
}

// A shard of environments 3 to 6 of the run, each with a quarter of the rows as its agents.
TEST(each_environment_has_the_epsilon_of_its_number) {
    enum { ENVS = 4, AGENTS = ROWS / ENVS };
    PolicySpec spec = linear_policy();
    spec.spaces.agents = AGENTS;
    first_env = 3;
    Error err;
    assert_ok(
        act(&spec, cpu_best_isa(), ROWS, 700, &(Exploration){0.7f, .epsilon_spread = 1.5f}, &err),
        err);
    for (int env = 0; env < ENVS; env++) {
        double chance = pow(0.7, 1 + 1.5 * (3 + env)) / 6, others = 0;
        for (int row = env * AGENTS; row < (env + 1) * AGENTS; row++) {
            bool greedy = actions[row][0] == 0 && actions[row][1] == 0;
            assert_close(log_probs[row], log(greedy ? 1 - 5 * chance : chance), 1e-5);
            others += !greedy;
        }
        assert_count(others, AGENTS, 5 * chance);
    }
    assert_false(act(&spec, cpu_best_isa(), 1, 1, &(Exploration){.epsilon_spread = -1}, &err));
    assert_contains(err.text, "spread must be from 0");
}

// The first half of the rows, in a scattered order, take three steps. The others are idle.
TEST(a_cell_moves_only_the_states_of_those_that_act) {
    enum { WIDTH = 19, STATES = SOME * 2 * WIDTH };
    static float alone[STATES], together[STATES];
    for (int i = 0; i < SOME; i++) rows[i] = i * 7 % SOME;
    Error err;
    for (int kind = CELL_GRU; kind <= CELL_MIN_GRU; kind++) {
        PolicySpec spec = recurrent_policy((CellKind)kind, WIDTH);
        Tensors tensors = policy_tensors(&spec);
        assert_true(tensors.floats <= COUNT_OF(weights));
        tensors_initialize(weights, &tensors, 1);
        for (int i = 0; i < STATES; i++) alone[i] = together[i] = 1;
        for (int step = 0; step < 3; step++) {
            hidden = alone;
            assert_ok(act(&spec, ISA_PORTABLE, SOME / 2, 1, NULL, &err), err);
            hidden = together;
            assert_ok(act(&spec, cpu_best_isa(), SOME / 2, SOME, NULL, &err), err);
        }
        assert_memory_equal(alone, together, sizeof alone);
        size_t width = (size_t)policy_state_width(&spec);
        for (int i = 0; i < SOME; i++)
            assert_int_equal(alone[((size_t)rows[i] + 1) * width - 1] == 1, i >= SOME / 2);
    }
}

TEST(a_cell_is_part_of_the_description) {
    PolicySpec spec = recurrent_policy(CELL_LSTM, 5), read, plain = example_policy(2);
    json_t *json = policy_spec_to_json(&spec);
    Error err;
    assert_ok(policy_spec_from_json(&read, json, &err) && policy_spec_match(&spec, &read, &err),
              err);
    assert_int_equal(policy_state_width(&read), 10);
    assert_false(policy_spec_match(&plain, &read, &err));
    assert_contains(err.text, "it needs net.recurrent=\"lstm 5\"");

    const char *faults[][2] = {{"\"lstm 6\"", "has 5 inputs, but the cell has 6 units"},
                               {"\"none\"", "but an observation has 24 numbers"},
                               {"\"rnn 5\"", "is no cell"},
                               {"5", "must be text"}};
    for (int i = 0; i < COUNT_OF(faults); i++) {
        json_object_set_new(json, "recurrent", json_loads(faults[i][0], JSON_DECODE_ANY, NULL));
        assert_false(policy_spec_from_json(&read, json, &err));
        assert_contains(err.text, faults[i][1]);
    }
    json_decref(json);
}

TEST(a_row_acts_the_same_in_any_batch_and_instruction_set) {
    PolicySpec spec = example_policy(70);
    net_initialize(weights, &spec.net, 1, 0);
    for (int row = 0; row < SOME; row++) masks[row][draws[row] % CHOICES] = 0;
    Exploration exploration = {.epsilon = 0.3f};
    Error err;
    assert_ok(act(&spec, ISA_PORTABLE, SOME, 1, &exploration, &err), err);
    int32_t wanted_actions[SOME][2];
    float wanted_log_probs[SOME];
    memcpy(wanted_actions, actions, sizeof wanted_actions);
    memcpy(wanted_log_probs, log_probs, sizeof wanted_log_probs);

    for (int i = 0; i < SOME; i++) rows[i] = i * 7 % SOME;
    for (int isa = 0; isa <= (int)cpu_best_isa(); isa++)
        for (int size = 5; size < 5 * SOME; size *= 5) {
            memset(actions, 0xff, sizeof actions);
            memset(log_probs, 0xff, sizeof log_probs);
            assert_ok(act(&spec, (Isa)isa, SOME, size, &exploration, &err), err);
            assert_memory_equal(actions, wanted_actions, sizeof wanted_actions);
            assert_memory_equal(log_probs, wanted_log_probs, sizeof wanted_log_probs);
            assert_int_equal(actions[SOME][0], -1);
        }
}

static void refuse(float epsilon, const char *message) {
    PolicySpec spec = linear_policy();
    Error err;
    assert_false(act(&spec, cpu_best_isa(), SOME, SOME, &(Exploration){.epsilon = epsilon}, &err));
    assert_contains(err.text, message);
}

TEST(faults_are_named) {
    refuse(NAN, "epsilon must be from 0 to 1");
    refuse(1.5f, "epsilon must be from 0 to 1");
    masks[500][3] = masks[500][4] = 0;
    refuse(1, "the mask of row 500 allows no action");
    prices[400][1] = NAN;
    refuse(0, "because an observation is not");
    for (int i = 0; i < PIXELS * CHOICES; i++) weights[i] = 3e38f;
    refuse(0, "overflowed");
    weights[0] = NAN;
    refuse(0, "because layer0.weight is not");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_input_is_each_field_in_order_with_bytes_scaled, fill_rows),
        cmocka_unit_test_setup(the_plainest_policy_follows_its_rows, fill_rows),
        cmocka_unit_test_setup(greedy_takes_the_best_allowed_and_the_lowest_of_equals, fill_rows),
        cmocka_unit_test_setup(actions_come_as_often_as_their_log_probability_says, fill_rows),
        cmocka_unit_test_setup(a_temperature_draws_from_the_softmax_of_what_is_allowed, fill_rows),
        cmocka_unit_test_setup(each_environment_has_the_epsilon_of_its_number, fill_rows),
        cmocka_unit_test_setup(a_row_acts_the_same_in_any_batch_and_instruction_set, fill_rows),
        cmocka_unit_test_setup(a_cell_moves_only_the_states_of_those_that_act, fill_rows),
        cmocka_unit_test_setup(a_cell_is_part_of_the_description, fill_rows),
        cmocka_unit_test_setup(faults_are_named, fill_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

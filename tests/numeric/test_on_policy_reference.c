// Whole PPO, IMPALA and PQN runs, from records to weights, against reference_on_policy.py and
// reference_pqn.py in tests/reference.
#include <stdlib.h>

#include "tests/support/course.h"
#include "tests/support/testing.h"

static const double TOLERANCE = 2e-5;

static Spaces spaces_of(bool continuous) {
    Spaces spaces = plain_spaces(2, 1);
    spaces.agents = 2;
    spaces.fields[0].history = 3;
    spaces.actions = (ActionSpace){.masked = true, .count = 2, .choices = {3, 5}};
    if (continuous)
        spaces.actions =
            (ActionSpace){.continuous = true, .count = 2, .low = {-2, 0}, .high = {2, 1}};
    return spaces;
}

static void check_round(Course *course, const json_t *round) {
    Buffer records = {0};
    for (const char *hex = json_string_value(json_object_get(round, "records")); *hex; hex += 2)
        buffer_add(&records, &(uint8_t){strtol((char[]){hex[0], hex[1], 0}, NULL, 16)}, 1);
    RoundResult result = course_train(course, &records);
    buffer_free(&records);

    json_t *train_metrics = json_object_get(round, "metrics"), *wanted = NULL;
    const char *name = NULL;
    assert_int_equal(result.train_metric_count, json_object_size(train_metrics) + 1); // and lr
    json_object_foreach(train_metrics, name, wanted)
        assert_close(train_metric_value(&result, name), json_number_value(wanted), TOLERANCE);
}

static void check_run(const json_t *run, Spaces spaces, const char *state) {
    Course course;
    course_open(&course, json_string_value(json_object_get(run, "settings")), spaces);
    const json_t *initial = json_object_get(run, "initial"), *final = json_object_get(run, "final");
    int count = 0;
    float *weights = course_get(&course, state, &count);
    assert_int_equal(count, json_array_size(initial));
    for (int i = 0; i < count; i++)
        weights[i] = (float)json_number_value(json_array_get(initial, i));
    course_set(&course, state, weights);
    free(weights);

    const json_t *rounds = json_object_get(run, "rounds");
    for (size_t i = 0; i < json_array_size(rounds); i++)
        check_round(&course, json_array_get(rounds, i));
    weights = course_get(&course, state, &count);
    for (int i = 0; i < count; i++)
        assert_close(weights[i], json_number_value(json_array_get(final, i)), TOLERANCE);
    free(weights);
    course_close(&course);
}

TEST(whole_runs_match_pytorch) {
    json_t *runs = json_load_file(SOURCE_DIR "/tests/data/on_policy.json", 0, NULL);
    assert_int_equal(json_array_size(runs), 8);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        check_run(run, spaces_of(json_is_true(json_object_get(run, "continuous"))),
                  "model.weights");
    }
    json_decref(runs);
}

TEST(whole_runs_of_pqn_match_pytorch) {
    Spaces spaces = {.agents = 1,
                     .field_count = 1,
                     .fields = {{"grid", FIELD_F32, 3, {3, 4, 2}, .history = 1, .high = 1}},
                     .actions = {.count = 1, .choices = {4}}};
    json_t *runs = json_load_file(SOURCE_DIR "/tests/data/pqn.json", 0, NULL);
    assert_int_equal(json_array_size(runs), 3);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        spaces.actions.masked = json_is_true(json_object_get(run, "masked"));
        check_run(run, spaces, "q.weights");
    }
    json_decref(runs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_runs_match_pytorch),
        cmocka_unit_test(whole_runs_of_pqn_match_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Whole PPO and IMPALA runs, from records to weights, against tools/python/reference_on_policy.py.
#include <stdlib.h>

#include "tests/support/drilling.h"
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

    json_t *gauges = json_object_get(round, "gauges"), *wanted = NULL;
    const char *name = NULL;
    assert_int_equal(result.gauge_count, json_object_size(gauges));
    json_object_foreach(gauges, name, wanted)
        assert_close(gauge_value(&result, name), json_number_value(wanted), TOLERANCE);
}

static void check_run(const json_t *run) {
    Course course;
    course_open(&course, json_string_value(json_object_get(run, "settings")),
                spaces_of(json_is_true(json_object_get(run, "continuous"))));
    const json_t *initial = json_object_get(run, "initial"), *final = json_object_get(run, "final");
    int count = 0;
    float *weights = course_get(&course, "model.weights", &count);
    assert_int_equal(count, json_array_size(initial));
    for (int i = 0; i < count; i++)
        weights[i] = (float)json_number_value(json_array_get(initial, i));
    course_set(&course, "model.weights", weights);
    free(weights);

    const json_t *rounds = json_object_get(run, "rounds");
    for (size_t i = 0; i < json_array_size(rounds); i++)
        check_round(&course, json_array_get(rounds, i));
    weights = course_get(&course, "model.weights", &count);
    for (int i = 0; i < count; i++)
        assert_close(weights[i], json_number_value(json_array_get(final, i)), TOLERANCE);
    free(weights);
    course_close(&course);
}

TEST(whole_runs_match_pytorch) {
    json_t *runs = json_load_file(SOURCE_DIR "/tests/data/on_policy.json", 0, NULL);
    assert_int_equal(json_array_size(runs), 5);
    for (size_t i = 0; i < json_array_size(runs); i++) check_run(json_array_get(runs, i));
    json_decref(runs);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(whole_runs_match_pytorch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

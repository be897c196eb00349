// Whole SAC, REDQ, TD3, DrQ-v2 and FlashSAC runs, from records to weights, against
// tests/reference/reference_off_policy.py, reference_drq.py and reference_flashsac.py.
#include <stdlib.h>

#include "tests/support/course.h"
#include "tests/support/testing.h"
#include "tools/workload/synthetic.h"

static const double TOLERANCE = 2e-5;

static const Spaces SPACES = {
    .agents = 1,
    .field_count = 1,
    .fields = {{.name = "x", .type = FIELD_F32, .rank = 2, .shape = {2, 3}, .history = 1}},
    .actions = {.continuous = true, .count = 2, .low = {-2, 0}, .high = {2, 1}}};

static void check_round(Course *course, const char *hex, json_t *train_metrics) {
    Buffer records = {0};
    for (; *hex; hex += 2)
        buffer_add(&records, &(uint8_t){strtol((char[]){hex[0], hex[1], 0}, NULL, 16)}, 1);
    RoundResult result = course_train(course, &records);
    buffer_free(&records);

    const char *name = NULL;
    json_t *wanted = NULL;
    assert_int_equal(result.train_metric_count,
                     json_object_size(train_metrics) + !json_object_get(train_metrics, "lr"));
    json_object_foreach(train_metrics, name, wanted)
        assert_close(train_metric_value(&result, name), json_number_value(wanted), TOLERANCE);
}

static void set_piece(const Course *course, const char *name, const json_t *values) {
    int count = 0;
    float *piece = course_get(course, name, &count);
    assert_int_equal(count, json_array_size(values));
    for (int i = 0; i < count; i++) piece[i] = (float)json_number_value(json_array_get(values, i));
    course_set(course, name, piece);
    free(piece);
}

static void check_piece(const Course *course, const char *name, const json_t *values) {
    int count = 0;
    float *piece = course_get(course, name, &count);
    for (int i = 0; i < count; i++)
        assert_close(piece[i], json_number_value(json_array_get(values, i)), TOLERANCE);
    free(piece);
}

static void check_run(const json_t *run, const json_t *rounds, Spaces spaces) {
    Course course;
    course_open(&course, json_string_value(json_object_get(run, "settings")), spaces);
    json_t *initial = json_object_get(run, "initial"), *final = json_object_get(run, "final");
    const char *name = NULL;
    json_t *values = NULL;
    json_object_foreach(initial, name, values) set_piece(&course, name, values);
    for (size_t i = 0; i < json_array_size(rounds); i++)
        check_round(&course, json_string_value(json_array_get(rounds, i)),
                    json_array_get(json_object_get(run, "metrics"), i));
    assert_true(json_object_size(final) >= 3);
    json_object_foreach(final, name, values) check_piece(&course, name, values);
    course_close(&course);
}

static void check_runs(const char *path, int count, Spaces spaces) {
    json_t *reference = json_load_file(path, 0, NULL);
    const json_t *runs = json_object_get(reference, "runs");
    assert_int_equal(json_array_size(runs), count);
    for (size_t i = 0; i < json_array_size(runs); i++)
        check_run(json_array_get(runs, i), json_object_get(reference, "rounds"), spaces);
    json_decref(reference);
}

TEST(whole_runs_match_pytorch) { check_runs(SOURCE_DIR "/tests/data/off_policy.json", 8, SPACES); }

TEST(whole_runs_of_drq_match_pytorch) {
    Spaces spaces = PIXEL_SPACES(5, 7);
    spaces.actions = SPACES.actions;
    check_runs(SOURCE_DIR "/tests/data/drq.json", 4, spaces);
}

TEST(whole_runs_of_flashsac_match_pytorch) {
    check_runs(SOURCE_DIR "/tests/data/flashsac.json", 2, SPACES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_runs_match_pytorch),
        cmocka_unit_test(whole_runs_of_drq_match_pytorch),
        cmocka_unit_test(whole_runs_of_flashsac_match_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

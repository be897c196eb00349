// Whole DQN runs, from records to weights, against those of tests/reference/reference_dqn.py.
#include <stdlib.h>

#include "tests/support/testing.h"
#include "tests/support/training.h"

static const double TOLERANCE = 1e-5;

static double number_at(const json_t *array, size_t index) {
    assert_true(json_is_number(json_array_get(array, index)));
    return json_number_value(json_array_get(array, index));
}

static int integer_of(const json_t *reference, const char *group, const char *key) {
    const json_t *value = json_object_get(json_object_get(reference, group), key);
    assert_true(json_is_integer(value));
    return (int)json_integer_value(value);
}

// Each is [stream, kind, action, reward, frame, mask].
static void add_records(Rig *rig, const json_t *records) {
    RecordLayout layout = record_layout(&rig->spaces);
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *row = json_array_get(records, i);
        uint8_t *record = add_record(&rig->records[0], &rig->spaces, (int)number_at(row, 0),
                                     (RecordKind)number_at(row, 1), (int)number_at(row, 2),
                                     (float)number_at(row, 3));
        const json_t *frame = json_array_get(row, 4), *mask = json_array_get(row, 5);
        for (size_t j = 0; j < json_array_size(frame); j++)
            ((float *)(record + layout.frames[0]))[j] = (float)number_at(frame, j);
        for (size_t j = 0; j < json_array_size(mask); j++)
            record[layout.mask + j] = (uint8_t)number_at(mask, j);
    }
}

static float *weights_from(const json_t *values, const PolicySpec *policy) {
    float *weights = calloc(policy_weight_count(policy), sizeof(float));
    assert_non_null(weights);
    Tensors tensors = policy_tensors(policy);
    for (int t = 0; t < tensors.count; t++)
        for (int i = 0; i < tensors.items[t].count; i++)
            weights[tensors.items[t].offset + i] = (float)number_at(json_array_get(values, t), i);
    return weights;
}

static void check_weights(const Rig *rig, const json_t *run, const char *piece) {
    const PolicySpec *policy = trainer_policy(rig->trainer);
    float *got = rig_get(rig, piece), *want = weights_from(json_object_get(run, piece), policy);
    for (int64_t i = 0; i < policy_weight_count(policy); i++)
        assert_close(got[i], want[i], TOLERANCE);
    free(got);
    free(want);
}

static void check_train_metrics(const RoundResult *result, const json_t *wanted) {
    assert_int_equal(result->train_metric_count, json_object_size(wanted) + 1); // and lr
    for (int i = 0; i < result->train_metric_count - 1; i++) {
        const TrainMetricReading *train_metric = &result->train_metrics[i];
        assert_close(train_metric->value,
                     json_number_value(json_object_get(wanted, train_metric->name)), TOLERANCE);
    }
}

static void check_run(const json_t *reference, const json_t *run) {
    Rig rig = {.shape = {.seed = integer_of(reference, "shape", "seed"),
                         .shards = 1,
                         .envs = integer_of(reference, "shape", "envs"),
                         .rollout = integer_of(reference, "shape", "rollout")},
               .spaces = plain_spaces(integer_of(reference, "spaces", "inputs"),
                                      integer_of(reference, "spaces", "actions"))};
    rig.spaces.actions.masked = true;
    rig_open(&rig, json_string_value(json_object_get(run, "settings")));
    float *initial = weights_from(json_object_get(run, "initial"), trainer_policy(rig.trainer));
    rig_set(&rig, "q.weights", initial);
    rig_set(&rig, "q.target", initial);
    free(initial);

    const json_t *rounds = json_object_get(reference, "rounds");
    for (size_t round = 0; round < json_array_size(rounds); round++) {
        add_records(&rig, json_array_get(rounds, round));
        RoundResult result = rig_train(&rig);
        check_train_metrics(&result, json_array_get(json_object_get(run, "metrics"), round));
    }
    check_weights(&rig, run, "q.weights");
    check_weights(&rig, run, "q.target");
    rig_close(&rig);
}

TEST(whole_runs_match_pytorch) {
    json_t *reference = json_load_file(SOURCE_DIR "/tests/data/dqn.json", 0, NULL);
    const json_t *cases = json_object_get(reference, "cases");
    assert_true(json_array_size(cases) >= 10);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check_run(reference, json_array_get(cases, i));
    json_decref(reference);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(whole_runs_match_pytorch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Runs with drones as a user makes them, on generated cities.
#include "tests/support/process.h"
#include "tests/support/results.h"

#define TRAIN                                                                                   \
    "rondo train uav run.envs=4 run.rollout=16 algo.batch=64 run.horizon=4096 eval.episodes=4 " \
    "eval.every=25%% "
#define ORIGINAL                                                                          \
    "rondo train uav-original run.shards=2 run.envs=1 algo.updates=1 algo.batch=4 "       \
    "replay.capacity=64 replay.start=16 run.horizon=96 eval.episodes=2 eval.every=100%% " \
    "env.budget=5-15 "

// The numbers in a policy file's tensors.
static int64_t count_parameters(const char *run) {
    Buffer file = {0};
    Error err;
    assert_ok(file_read(&file, run_file(run, "policy.safetensors").text, 1 << 24, &err), err);
    uint64_t header_bytes;
    memcpy(&header_bytes, file.data, sizeof header_bytes);
    json_t *header = json_loadb(file.data + sizeof header_bytes, header_bytes, 0, NULL), *tensor;
    const char *name;
    int64_t total = 0;
    json_object_foreach(header, name, tensor) {
        const json_t *shape = json_object_get(tensor, "shape");
        int64_t size = shape != NULL;
        for (size_t axis = 0; axis < json_array_size(shape); axis++)
            size *= json_integer_value(json_array_get(shape, axis));
        total += size;
    }
    json_decref(header);
    buffer_free(&file);
    return total;
}

TEST(a_team_trains_the_same_for_any_actors_and_across_a_resume) {
    run_expecting(0, TRAIN "run.steps=4096 --actors 1 --run-dir whole");
    run_expecting(0, TRAIN "run.steps=2048 --actors 3 --run-dir halves");
    run_expecting(0, "rondo train --run-dir halves run.steps=4096");
    assert_same_tensors("whole", "halves");

    // With a budget of 1, each drone makes one move.
    assert_close(eval_number("whole env.drones=5 env.budget=1", "mean_moves"), 5, 0);
    assert_close(eval_number("whole env.drones=1 env.budget=1 env.city_width=50", "mean_moves"), 1,
                 0);
}

TEST(the_original_has_the_papers_parameters_and_resumes_whole) {
    run_expecting(0, ORIGINAL "run.steps=96 --actors 1 --run-dir small");
    assert_int_equal(count_parameters("small"), 1175302);
    run_expecting(0, ORIGINAL "run.steps=48 --actors 3 --run-dir resumed");
    run_expecting(0, "rondo train --run-dir resumed run.steps=96");
    assert_int_equal(tensors_hash("small", "policy.safetensors"),
                     tensors_hash("resumed", "policy.safetensors"));

    run_expecting(0, ORIGINAL "run.steps=32 env.city_width=50 env.city_height=50 "
                              "env.global_pool=5 --run-dir large");
    assert_int_equal(count_parameters("large"), 978694);
}

TEST(coverage_has_the_papers_parameters_and_resumes_whole) {
    run_expecting(0, ORIGINAL "env.task=coverage run.steps=64 --actors 1 --run-dir cover");
    assert_int_equal(count_parameters("cover"), 1173445);
    run_expecting(0, ORIGINAL "env.task=coverage run.steps=32 --actors 2 --run-dir recover");
    run_expecting(0, "rondo train --run-dir recover run.steps=64");
    assert_int_equal(tensors_hash("cover", "policy.safetensors"),
                     tensors_hash("recover", "policy.safetensors"));
}

// With a budget of 1, the script lands at once, and so collects nothing.
TEST(a_fixed_scenario_trains_and_is_reported_beside_simple_policies) {
    run_expecting(0, TRAIN "run.steps=1024 env.fixed_starts=0,0 env.fixed_budgets=1 "
                           "env.fixed_devices=5,0,10 --run-dir fixed");
    assert_contains(run_expecting(0, "rondo eval fixed"),
                    "scripted          100.0%            0.0%            0.0%            0.00\n");
    assert_contains(run_expecting(0, "rondo eval fixed --json"),
                    "\"scripted\": {\"landed\": 1.0, \"collected\": 0.0, \"score\": 0.0,");
    assert_contains(run_expecting(2, "rondo eval fixed env.fixed_starts=9,0"),
                    "9,0 is not a landing cell");
}

TEST(a_recording_does_not_replace_its_map) {
    run_expecting(0, "cp '" SOURCE_DIR "/docs/examples/city.png' .");
    run_expecting(0, TRAIN "run.steps=256 env.map=city.png --run-dir mapped");
    assert_contains(run_expecting(2, "rondo record mapped -o ./city.png"), "is the map");
    run_expecting(0, "rondo record mapped -o flight.png");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_team_trains_the_same_for_any_actors_and_across_a_resume),
        cmocka_unit_test(the_original_has_the_papers_parameters_and_resumes_whole),
        cmocka_unit_test(coverage_has_the_papers_parameters_and_resumes_whole),
        cmocka_unit_test(a_fixed_scenario_trains_and_is_reported_beside_simple_policies),
        cmocka_unit_test(a_recording_does_not_replace_its_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

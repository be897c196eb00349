// A map and the original's JSON settings, through the programs.
#include "tests/support/pictures.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

static void save(const char *name, const void *data, size_t bytes) {
    Error err;
    assert_ok(file_write(scratch_path(name).text, data, bytes, &err), err);
}

static int make_map(void **state) {
    (void)state;
    static const uint8_t cells[3][5] = {{4, 4, 0, 0, 1}, {4, 0, 2, 0, 1}, {0, 0, 3, 0, 1}};
    Buffer png = {0};
    png_add(&png, (const uint8_t *)cells, 5, 3, PLAIN_PNG);
    save("town.png", png.data, png.size);
    buffer_free(&png);
    return 0;
}

TEST(data_describes_a_map) {
    assert_contains(run_expecting(0, "rondo data town.png"), "  LL..x\n  L.o.x\n  ..#.x\n");
    assert_string_equal(
        run_expecting(0, "rondo data town.png --json"),
        "{\"width\": 5, \"height\": 3, \"no_fly\": 4, \"obstacle\": 2, \"landing\": 3}\n");
    assert_contains(run_expecting(2, "rondo data town.png --csv"), "--csv is for candles");
    assert_contains(run_expecting(2, "rondo data town.png town.png"), "one map at a time");
    save("photo.jpg", "\xff\xd8\xff\xe0", 4);
    assert_contains(run_expecting(2, "rondo data photo.jpg"), "this is a JPEG");
}

#define SMALL_RUN                                                                           \
    "\"trainer_params\": {\"num_steps\": 1e3, \"rm_size\": 900, \"batch_size\": 4, "        \
    "\"eval_period\": 5}, \"agent_params\": {\"conv_layers\": 1, \"conv_kernel_size\": 2, " \
    "\"hidden_layer_size\": 8, \"global_map_scaling\": 2, \"local_map_size\": 3}"
#define TRAIN "rondo train town.json run.horizon=1000 eval.every=50%% eval.episodes=2 "

TEST(a_run_from_json_resumes_by_the_same_command) {
    static const char json[] =
        "{" SMALL_RUN ", \"grid_params\": {\"map_path\": \"res/town.png\", \"multi_agent\": true, "
        "\"device_manager\": {\"device_count_range\": [1, 2], \"data_range\": [1, 2]}}}";
    save("town.json", json, strlen(json));
    const char *said = run_expecting(0, TRAIN "--run-dir whole");
    assert_contains(said, "ignored trainer_params.eval_period");
    assert_contains(said, "5 x 3 cells");
    run_expecting(0, TRAIN "--run-dir halves run.steps=512");
    assert_contains(run_expecting(0, TRAIN "--run-dir halves"), "resuming after 512 steps");
    assert_same_tensors("whole", "halves");
}

// Only the environment can check the names of its settings.
TEST(the_environment_knows_every_setting_that_a_key_becomes) {
    static const char json[] =
        "{\"grid_params\": {\"movement_range\": [5, 6], \"num_agents_range\": [1, 2], "
        "\"generator_params\": {\"coverage_range\": [0.1, 0.4], \"shape_range\": [1, 2]}}, "
        "\"reward_params\": {\"boundary_penalty\": 1, \"empty_battery_penalty\": 1, "
        "\"movement_penalty\": 1, \"data_multiplier\": 1, \"cell_multiplier\": 1}, "
        "\"physics_params\": {\"comm_steps\": 1, \"camera_params\": {\"half_length\": 1}, "
        "\"channel_params\": {\"cell_edge_snr\": 1, \"los_path_loss_exp\": 1, "
        "\"nlos_path_loss_exp\": 1, \"uav_altitude\": 1, \"cell_size\": 1, "
        "\"los_shadowing_variance\": 1, \"nlos_shadowing_variance\": 1}}, " SMALL_RUN "}";
    save("all.json", json, strlen(json));
    run_expecting(0, "rondo train all.json run.steps=64 eval.episodes=0 env.city_width=8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_describes_a_map),
        cmocka_unit_test(a_run_from_json_resumes_by_the_same_command),
        cmocka_unit_test(the_environment_knows_every_setting_that_a_key_becomes),
    };
    return cmocka_run_group_tests(tests, make_map, NULL);
}

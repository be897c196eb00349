#include "common/base/text.h"
#include "tests/support/testing.h"
#include "tests/support/words.h"

static Config resolved;
static char notes[4096];

// Single quotes stand for double ones.
static const char *save(const char *name, const char *json) {
    static Path path;
    char text[4096];
    Error err;
    assert_true(text_copy(text, sizeof text, json));
    for (char *quote; (quote = strchr(text, '\''));) *quote = '"';
    path = scratch_path(name);
    assert_ok(directory_make(path_parent(path.text).text, &err), err);
    assert_ok(file_write(path.text, text, strlen(text), &err), err);
    return path.text;
}

static void load(const char *json, const char *overrides) {
    char line[2 * PATH_MAX];
    Experiment experiment;
    Error err;
    text_format(line, sizeof line, "%s %s", overrides, save("config/town.JSON", json));
    assert_ok(load_words(&experiment, line, &err), err);
    assert_string_equal(experiment.name, "town");
    config_free(&resolved);
    experiment_resolve(&resolved, &experiment, &experiment.env);
    text_copy(notes, sizeof notes, experiment.notes.data);
    experiment_free(&experiment);
}

// "key=value;key=value"
static void expect(const char *settings) {
    char copy[2048], *rest = NULL;
    assert_true(text_copy(copy, sizeof copy, settings));
    for (char *key = strtok_r(copy, "=", &rest); key; key = strtok_r(NULL, "=", &rest)) {
        const char *got = config_get(&resolved, key), *want = strtok_r(NULL, ";", &rest);
        if (!got || !text_equal(got, want))
            fail_msg("%s is %s, not %s", key, got ? got : "unset", want);
    }
}

TEST(every_key_reaches_its_setting) {
    load(
        "\xef\xbb\xbf{'grid_params': {'movement_range': [20, 4e1], 'num_agents_range': [2, 4],\r\n"
        "  'multi_agent': true, 'fixed_starting_idcs': false, 'device_manager':\r\n"
        "  {'device_count_range': [1, 6], 'data_range': [2.5, 7.0], 'fixed_devices': false}},\r\n"
        "'reward_params': {'boundary_penalty': 2, 'empty_battery_penalty': 90.0,\r\n"
        "  'movement_penalty': 0.25, 'data_multiplier': 3},\r\n"
        "'trainer_params': {'batch_size': 32, 'num_steps': 7e6, 'rm_size': 6000,\r\n"
        "  'rm_pre_fill_ratio': 0.1, 'rm_pre_fill_random': false, 'load_model': ''},\r\n"
        "'agent_params': {'conv_layers': 3, 'conv_kernel_size': 2, 'conv_kernels': 8,\r\n"
        "  'hidden_layer_size': 24, 'hidden_layer_num': 2, 'learning_rate': 2e-03, 'alpha': "
        "0.5,\r\n"
        "  'gamma': 0.75, 'soft_max_scaling': 4, 'global_map_scaling': 6, 'local_map_size': 9},\r\n"
        "'physics_params': {'comm_steps': 5, 'channel_params': {'cell_edge_snr': -12,\r\n"
        "  'los_path_loss_exp': 2.5, 'nlos_path_loss_exp': 3.5, 'uav_altitude': 30,\r\n"
        "  'cell_size': 15, 'los_shadowing_variance': 1, 'nlos_shadowing_variance': 8}}}\r\n",
        "");
    expect("env.name=uav;env.budget=20-40;env.drones=2-4;env.devices=1-6;env.device_data=2.5-7;"
           "env.boundary_penalty=2;env.empty_penalty=90;env.move_penalty=0.25;env.data_reward=3;"
           "algo.batch=32;run.steps=7000000;replay.capacity=1500;replay.start=200;"
           "algo.random_start=false;net.encoder=conv 8x2, conv 8x2, conv 8x2;net.hidden=24, 24;"
           "algo.lr=0.002;algo.tau=0.5;algo.gamma=0.75;algo.temperature=4;env.global_pool=6;"
           "env.local_size=9;env.slots=5;env.edge_snr=-12;env.los_exponent=2.5;"
           "env.nlos_exponent=3.5;env.altitude=30;env.cell_size=15;env.los_variance=1;"
           "env.nlos_variance=8");
    assert_string_equal(notes, "");
}

TEST(absent_keys_leave_the_preset_as_it_is) {
    Experiment preset;
    Config want = {0};
    Error err;
    assert_ok(load_words(&preset, "uav-original", &err), err);
    experiment_resolve(&want, &preset, &preset.env);
    load("{'agent_params': {}}", "");
    assert_int_equal(resolved.count, want.count);
    for (int i = 0; i < want.count; i++)
        assert_string_equal(config_get(&resolved, want.entries[i].key), want.entries[i].value);
    config_free(&want);
    experiment_free(&preset);
}

TEST(the_command_line_comes_last) {
    load("{'agent_params': {'gamma': 0.5}, 'grid_params': {'map_path': 'lost.png'}}",
         "algo.gamma=0.25 env.map=/other.png");
    expect("algo.gamma=0.25;env.map=/other.png");
}

TEST(one_drone_flies_unless_there_is_a_team) {
    load("{'grid_params': {'multi_agent': false, 'num_agents_range': [2, 3]}}", "");
    expect("env.drones=1;replay.capacity=50000;replay.start=25000");
    assert_contains(notes, "ignored grid_params.num_agents_range");
    load("{'grid_params': {'device_manager': {}}}", "");
    expect("env.drones=1");
}

TEST(fixed_devices_may_be_one_or_a_list) {
    load("{'grid_params': {'device_manager': {'fixed_devices': true, 'devices':"
         "[{'position': [1, 2], 'data': 3.5, 'color': 'red'}, {'position': [4, 5], 'data': 6}]}}}",
         "");
    expect("env.fixed_devices=1,2,3.5 4,5,6");
    load("{'grid_params': {'device_manager': {'fixed_devices': true, 'devices':"
         "{'position': [7, 8], 'data': 9}}}}",
         "");
    expect("env.fixed_devices=7,8,9");
}

TEST(the_keys_of_coverage_choose_that_task) {
    load("{'grid_params': {'generator_params': {'coverage_range': [0.1, 0.3], 'shape_range': [2, "
         "4]}},"
         "'reward_params': {'cell_multiplier': 0.5},"
         "'physics_params': {'camera_params': {'half_length': 3}}}",
         "");
    expect("env.task=coverage;env.drones=1;env.target_share=0.1-0.3;env.shapes=2-4;"
           "env.cell_reward=0.5;env.camera_reach=3");
}

TEST(each_ignored_key_is_listed) {
    load("{'agent_params': {'max_uavs': 1, 'gamma': null, '_a': {'b\\n': [1]}}, 'comment': 1}", "");
    assert_string_equal(notes, "town.JSON: ignored agent_params.max_uavs\n"
                               "town.JSON: ignored agent_params.gamma\n"
                               "town.JSON: ignored agent_params._a.b?\n"
                               "town.JSON: ignored comment\n");
    load("{'reward_params': {'cell_multiplier': 1, 'data_multiplier': 2}}", "");
    assert_string_equal(notes, "town.JSON: ignored reward_params.data_multiplier\n");
}

TEST(a_quick_preset_takes_the_task_and_says_what_it_leaves) {
    const char *json = "{'grid_params': {'movement_range': [20, 40], 'device_manager': {}},"
                       "'reward_params': {'movement_penalty': 0.25},"
                       "'trainer_params': {'num_steps': 7, 'batch_size': 3},"
                       "'agent_params': {'gamma': 0.5, 'local_map_size': 9, 'blind_agent': true}}";
    load(json, "uav");
    expect("env.budget=20-40;env.drones=1;env.move_penalty=0.25;env.view=compact;algo.name=ppo;"
           "algo.gamma=0.995;algo.batch=1024;run.steps=6000000;net.hidden=64, 64");
    assert_null(config_get(&resolved, "env.local_size"));
    assert_contains(
        notes,
        "uav has its own learner and view, so trainer_params is not taken: num_steps batch_size\n");
    assert_contains(notes, "agent_params is not taken: gamma local_map_size blind_agent\n");
    load(json, "uav-coverage");
    expect("env.task=harvest");
    load("{'reward_params': {'cell_multiplier': 1}}", "uav");
    expect("env.task=coverage;env.view=compact");
    load("{'agent_params': {'gamma': 0.5}}", "uav-original");
    expect("algo.gamma=0.5");

    static const char *const cases[][2] = {{"snake", "is for drones, and snake is not"},
                                           {"uva", "did you mean uav?"},
                                           {"uav uav", "name one preset or file"},
                                           {"uav", "did you mean agent_params.gamma?"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char words[2 * PATH_MAX];
        text_format(words, sizeof words, "%s %s", save("bad.json", "{'agent_params': {'gama': 1}}"),
                    cases[i][0]);
        assert_words_refused(words, cases[i][1]);
    }
}

static void expect_map(const char *written, const char *found) {
    char json[2 * PATH_MAX];
    text_format(json, sizeof json, "{'grid_params': {'map_path': '%s'}}", written);
    load(json, "");
    assert_true(text_ends_with(config_get(&resolved, "env.map"), found));
}

TEST(the_map_is_sought_as_written_and_then_near_the_file) {
    save("res/a.png", "");
    expect_map("res/a.png", "/res/a.png");
    save("config/a.png", "");
    expect_map("res/a.png", "/config/a.png");
    expect_map("C:\\\\maps\\\\a.png", "/config/a.png");
    expect_map(scratch_path("res/a.png").text, "/res/a.png");

    load("{'grid_params': {'map_path': 'a.png'},"
         "'physics_params': {'channel_params': {'map_path': 'b.png'}}}",
         "");
    assert_contains(notes, "disagree: grid_params.map_path is \"a.png\"");
    assert_true(text_ends_with(config_get(&resolved, "env.map"), "/a.png"));
}

TEST(what_cannot_be_honoured_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"{'agent_params': {'blind_agent': true}}", "agent_params.blind_agent = true is not"},
        {"{'agent_params': {'use_scalar_input': true}}", "use_scalar_input = true"},
        {"{'agent_params': {'use_global_local': false}}", "use_global_local = false"},
        {"{'grid_params': {'fixed_starting_idcs': true}}", "fixed_starting_idcs = true"},
        {"{'grid_params': {'device_manager': {'fixed_devices': true}}}", "a position [x, y]"},
        {"{'trainer_params': {'load_model': 'old'}}", "load_model is not supported"},
        {"{'grid_params': {'map_path': 'res/lost.png'}}", "neither at res/lost.png nor at"},
        {"{'grid_params': {'movement_range': [1]}}", "movement_range must be two numbers"},
        {"{'agent_params': {'gamma': 'high'}}", "agent_params.gamma must be a number"},
        {"{'agent_params': {'gamma': 2}}", "bad.json: agent_params.gamma: algo.gamma"},
        {"{'agent_params': {'conv_layers': 1e9}}", "conv_layers must be an integer from 0 to 16"},
        {"{'trainer_params': {'rm_pre_fill_ratio': 2}}", "rm_pre_fill_ratio must be from 0 to 1"},
        {"{'grid_params': {'device_manager': {}, 'generator_params': {}}}", "cannot go with"},
        {"{\r\n'agent_params': {,}}", "bad.json:2: not valid JSON"},
        {"{'agent_params': {'learning_rte': 1}}", "did you mean agent_params.learning_rate?"},
        {"{'agent_params': {'batch_size': 1}}", "did you mean trainer_params.batch_size?"},
        {"{'grid_params': {}, 'agent_param': {'Gamma': 1}}", "did you mean agent_params?"},
        {"{'agent_params': {'gama': 1, 'gamma': 1}}", "did you mean agent_params.gamma?"},
        {"{'model_stats_params': {'remarks': 1}}", "did you mean model_stats_params."},
        {"{'grid_parms': {}}", "did you mean grid_params?"},
        {"{'grid_params': {'movement_budget': [1, 2]}}", "mean grid_params.movement_range?"},
        {"{'model_stats_params': {'save_modle': ''}}", "mean model_stats_params.save_model?"},
        {"{'grid_params': {'device_manager': {'devices': [{}, {'postion': [1, 2]}]}}}",
         "did you mean grid_params.device_manager.devices.position?"},
        {"{'agent_params.gamma': 1}", "has a dot in a name"},
        {"{'physics_params': {'channel_params': 3}}", "channel_params must be an object"},
        {"{'agent_params': {'gamma': 1, 'gamma': 0.5}}", "duplicate object key"},
        {"", "not valid JSON"},
        {"[1]", "has no grid_params"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_words_refused(save("bad.json", cases[i][0]), cases[i][1]);
    assert_words_refused("absent.json", "absent.json");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_reaches_its_setting),
        cmocka_unit_test(absent_keys_leave_the_preset_as_it_is),
        cmocka_unit_test(the_command_line_comes_last),
        cmocka_unit_test(one_drone_flies_unless_there_is_a_team),
        cmocka_unit_test(fixed_devices_may_be_one_or_a_list),
        cmocka_unit_test(the_keys_of_coverage_choose_that_task),
        cmocka_unit_test(each_ignored_key_is_listed),
        cmocka_unit_test(a_quick_preset_takes_the_task_and_says_what_it_leaves),
        cmocka_unit_test(the_map_is_sought_as_written_and_then_near_the_file),
        cmocka_unit_test(what_cannot_be_honoured_is_refused_by_name),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    config_free(&resolved);
    return failures;
}

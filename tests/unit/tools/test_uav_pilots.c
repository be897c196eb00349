// The random and the scripted drone policy.
#include "tests/unit/env/uav_rig.h"
#include "tools/envs/uav/uav_pilots.h"

typedef struct {
    double of[UAV_METRICS];
} Means;

static Means fly(PilotKind kind, const char *rows, const char *settings, int episodes) {
    Airfield *air = air_new(rows, settings);
    Pilot *pilot = pilot_new(air->task->handle, kind);
    assert_non_null(pilot);
    Means means = {0};
    for (int seed = 0; seed < episodes; seed++) {
        float metrics[UAV_METRICS];
        pilot_fly(pilot, metrics, (uint64_t)seed, INT64_MAX);
        for (int i = 0; i < UAV_METRICS; i++) means.of[i] += metrics[i] / (double)episodes;
    }
    pilot_free(pilot);
    air_free(air);
    return means;
}

// Ten cells lead round the wall to the device, whose data outlasts any budget.
#define FAR_DEVICE "global_pool=1\ndrones=1\nfixed_devices=0,2,1e6\n"
static const char ROUND_THE_WALL[] = "P..../####./...../";

TEST(the_script_stays_as_long_as_it_can_and_lands) {
    Means stays = fly(PILOT_SCRIPTED, ROUND_THE_WALL, FAR_DEVICE "budget=30\nedge_snr=20", 1);
    assert_close(stays.of[UAV_METRIC_LANDED], 1, 0);
    assert_close(stays.of[UAV_METRIC_MOVES], 29, 0); // 10 out, 8 hovering, 10 back, 1 to land
    assert_close(stays.of[UAV_METRIC_BOUNDARY_EVENTS], 0, 0);
    Means turns = fly(PILOT_SCRIPTED, ROUND_THE_WALL, FAR_DEVICE "budget=7", 1);
    assert_close(turns.of[UAV_METRIC_LANDED], 1, 0);
    assert_close(turns.of[UAV_METRIC_MOVES], 7, 0); // 3 out and 3 back
}

TEST(a_cut_counts_one_move_of_each_drone_as_a_step) {
    Airfield *air =
        air_new("P...P/...../...../", "global_pool=1\ndrones=2\nfixed_devices=0,2,1e6\nbudget=30");
    Pilot *pilot = pilot_new(air->task->handle, PILOT_SCRIPTED);
    assert_non_null(pilot);
    float metrics[UAV_METRICS];
    pilot_fly(pilot, metrics, 1, 3);
    assert_close(metrics[UAV_METRIC_MOVES], 6, 0);
    assert_close(metrics[UAV_METRIC_LANDED], 0, 0);
    pilot_free(pilot);
    air_free(air);
}

TEST(the_script_goes_home_when_the_work_is_done) {
    Means means = fly(PILOT_SCRIPTED, "P......./",
                      "task=coverage\nglobal_pool=1\ndrones=1\nfixed_targets=7,0,7,0", 1);
    assert_close(means.of[UAV_METRIC_SCORE], 1, 0);
    assert_close(means.of[UAV_METRIC_MOVES], 11, 0); // the camera reaches it from x = 5
}

TEST(scripted_teams_land_without_bumping) {
    const char *const tasks[] = {"task=harvest", "task=coverage"};
    for (int i = 0; i < COUNT_OF(tasks); i++) {
        Means means = fly(PILOT_SCRIPTED, NULL, tasks[i], 32);
        assert_true(means.of[UAV_METRIC_LANDED] > 0.9);
        assert_close(means.of[UAV_METRIC_BOUNDARY_EVENTS], 0, 0);
    }
}

// From the end of a corridor, one action of six lands, and three hit the edge.
TEST(the_random_pilot_takes_each_allowed_action_equally_often) {
    const char *corridor = "global_pool=1\ndrones=1\ndevices=1\nbudget=1";
    Means means = fly(PILOT_RANDOM, "P./", corridor, 6000);
    assert_close(means.of[UAV_METRIC_LANDED], 1.0 / 6, 0.02);
    assert_close(means.of[UAV_METRIC_BOUNDARY_EVENTS], 0.5, 0.02);
    means =
        fly(PILOT_RANDOM, "P./", "global_pool=1\ndrones=1\ndevices=1\nbudget=1\nmask=true", 6000);
    assert_close(means.of[UAV_METRIC_LANDED], 1.0 / 3, 0.02);
    assert_close(means.of[UAV_METRIC_BOUNDARY_EVENTS], 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_script_stays_as_long_as_it_can_and_lands),
        cmocka_unit_test(a_cut_counts_one_move_of_each_drone_as_a_step),
        cmocka_unit_test(the_script_goes_home_when_the_work_is_done),
        cmocka_unit_test(scripted_teams_land_without_bumping),
        cmocka_unit_test(the_random_pilot_takes_each_allowed_action_equally_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

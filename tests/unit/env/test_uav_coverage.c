// The coverage task, on maps small enough to work by hand.
#include "actor/env/uav/view_coverage.h"
#include "tests/unit/env/uav_rig.h"

#define COVERAGE "task=coverage\ndrones=1\nglobal_pool=1\nlocal_size=3\n"

static int count_targets(const Airfield *air, uint8_t kind) {
    Viewpoint from = uav_viewpoint(air->vector, 0);
    int count = 0;
    for (size_t i = 0; i < cell_count(&from.mission->map); i++)
        count += from.coverage->targets[i] == kind;
    return count;
}

static float seen_at(const Airfield *air, uint32_t drone, int dx, int dy, int layer) {
    return air_frame(air, FIELD_LOCAL, drone)[((1 + dy) * 3 + 1 + dx) * COVERAGE_LAYERS + layer];
}

TEST(the_camera_covers_five_by_five_cells_once) {
    Airfield *air = air_new("......./......./......./..P..../......./......./......./",
                            COVERAGE "budget=9\nfixed_targets=0,0,6,6");
    air_reset(air, 1);
    assert_int_equal(count_targets(air, TARGET_OPEN), 49);
    assert_close(air_act(air, UAV_EAST), 25 * 0.4 - 0.1, 1e-5);
    assert_close(air_act(air, UAV_WEST), 5 * 0.4 - 0.1, 1e-5);
    assert_close(air_act(air, UAV_EAST), -0.1, 1e-6);
    assert_int_equal(air_try_act(air, UAV_HOVER), RONDO_FAILED);
    assert_contains(air->why.text, "between 0 and 4");
    air_act(air, UAV_WEST);
    assert_close(air_act(air, UAV_LAND), 0, 0);
    assert_close(air->metrics[UAV_METRIC_SCORE], 30.0 / 49, 1e-6);
    air_free(air);
}

TEST(a_wall_hides_what_is_behind_it_and_a_no_fly_zone_does_not) {
    const char *settings = COVERAGE "fixed_targets=3,2,0,0";
    Airfield *wall = air_new("..#./P.#./..#./", settings);
    Airfield *zone = air_new("..x./P.x./..x./", settings);
    air_reset(wall, 1);
    air_reset(zone, 1);
    assert_close(air_act(wall, UAV_EAST), 6 * 0.4 - 0.1, 1e-5);
    assert_int_equal(count_targets(wall, TARGET_OPEN), 3);
    assert_close(air_act(zone, UAV_EAST), 12 * 0.4 - 0.1, 1e-5);
    air_free(wall);
    air_free(zone);
}

TEST(a_team_shares_its_cells_and_sees_each_other_as_no_fly) {
    Airfield *air = air_new("PP../..../", COVERAGE "camera_reach=0\nmask=true\n"
                                                   "fixed_starts=0,0 1,0\nfixed_targets=0,1,3,1");
    air_reset(air, 1);
    assert_close(seen_at(air, 0, 0, 0, LAYER_NO_FLY), 0, 0);
    assert_close(seen_at(air, 0, 1, 0, LAYER_NO_FLY), 1, 0);
    assert_close(seen_at(air, 0, 0, 1, LAYER_TARGETS), 1, 0);
    air_act(air, UAV_NORTH);
    assert_close(seen_at(air, 1, -1, 1, LAYER_TARGETS), 0, 0);
    assert_close(seen_at(air, 1, 0, 1, LAYER_TARGETS), 1, 0);
    const uint8_t second_mask[] = {1, 1, 0, 1, 1};
    assert_memory_equal((const uint8_t *)air->mask + 5, second_mask, 5);
    assert_close(air_act(air, UAV_NORTH), 0.3, 1e-6);
    assert_close(air->reward[0], 0.4, 1e-6);
    air_free(air);
}

TEST(shapes_take_the_share_that_is_set) {
    const char *rows = "P...../....../....../....../....../";
    Airfield *exact = air_new(rows, COVERAGE "target_share=0.4");
    Airfield *ranged = air_new(rows, COVERAGE), *city = air_new(NULL, COVERAGE "target_share=1");
    int fewest = 30, most = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        air_reset(exact, seed);
        air_reset(ranged, seed);
        assert_int_equal(count_targets(exact, TARGET_OPEN), 12);
        fewest = MIN(fewest, count_targets(ranged, TARGET_OPEN));
        most = MAX(most, count_targets(ranged, TARGET_OPEN));
    }
    assert_int_equal(fewest, 6);
    assert_int_equal(most, 15);
    air_reset(city, 1);
    assert_int_equal(count_targets(city, TARGET_NONE),
                     map_count(&uav_viewpoint(city->vector, 0).mission->map, MAP_OBSTACLE));
    air_free(exact);
    air_free(ranged);
    air_free(city);
}

TEST(a_loaded_episode_plays_on_the_same_and_a_damaged_one_is_refused) {
    const char *settings = "task=coverage\ndrones=2\nbudget=40";
    Airfield *air = air_new(NULL, settings), *copy = air_new(NULL, settings);
    uint8_t saved[sizeof(World) + 1024];
    size_t bytes = 0;
    air_reset(air, 3);
    for (uint64_t i = 0; i < 80; i++) {
        assert_int_equal(uav_env.save(air->vector, saved, &bytes, &air->why), RONDO_OK);
        assert_int_equal(bytes, air->task->spec.state_bytes);
        assert_int_equal(uav_env.load(copy->vector, saved, bytes, &air->why), RONDO_OK);
        int32_t action = (int32_t)rng_below(rng_split(7, i), DIRECTIONS);
        assert_close(air_act(copy, action), air_act(air, action), 0);
        uint32_t next = air_world(air)->turn;
        if (!world_is_over(air_world(air)))
            assert_memory_equal(air_frame(copy, FIELD_GLOBAL, next),
                                air_frame(air, FIELD_GLOBAL, next),
                                spec_frame_bytes(&air->task->spec.fields[FIELD_GLOBAL]));
    }
    assert_true(air->metrics[UAV_METRIC_COLLECTED] > 0);
    assert_memory_equal(copy->metrics, air->metrics, sizeof air->metrics);
    saved[bytes - 1] = TARGET_COVERED + 1;
    assert_int_equal(uav_env.load(copy->vector, saved, bytes, &air->why), RONDO_FAILED);
    assert_contains(air->why.text, "damaged");
    air_free(air);
    air_free(copy);
}

#define COMPACT "task=coverage\nview=compact\n"

// The wall leaves one way to the target, of four moves and four back.
TEST(the_compact_view_points_to_work_that_the_budget_reaches) {
    const char *rows = "P#./.../";
    Airfield *air = air_new(rows, COMPACT "camera_reach=0\nfixed_targets=2,0,2,0\nfixed_budgets=9");
    Airfield *poor =
        air_new(rows, COMPACT "camera_reach=0\nfixed_targets=2,0,2,0\nfixed_budgets=8");
    air_reset(air, 1);
    air_reset(poor, 1);
    const CoverageFrame *frame = (const CoverageFrame *)air_frame(air, 0, 0);
    assert_close(frame->nearest, 1 - 3.0 / 7, 1e-6);
    assert_close(frame->pulls[PULL_NEAR], 0.216 / 20.216, 1e-6);
    assert_close(frame->yields[2][3], -1, 0);
    assert_close(frame->yields[2][4], 0.5, 0);
    assert_close(frame->moves[UAV_EAST].blocked, 1, 0);
    air_act(air, UAV_NORTH);
    for (int move = 0; move < DIRECTIONS; move++) {
        assert_close(frame->moves[move].nearest, move == UAV_EAST, 0);
        assert_close(frame->moves[move].pulls[PULL_FAR], move == UAV_EAST, 0);
    }
    assert_close(((const CoverageFrame *)air_frame(poor, 0, 0))->nearest, 0, 0);
    air_free(air);
    air_free(poor);
    Error err;
    assert_null(air_try(rows, COMPACT "drones=1\ncamera_reach=8", &err));
    assert_contains(err.text, "the compact view takes at most 7");
}

TEST(the_views_share_their_rules_and_the_compact_one_follows_from_the_saved_state) {
    Airfield *maps = air_new(NULL, "task=coverage\ncamera_reach=7\ntarget_share=0.8");
    Airfield *air = air_new(NULL, COMPACT "camera_reach=7\ntarget_share=0.8"),
             *copy = air_new(NULL, COMPACT "camera_reach=7\ntarget_share=0.8");
    uint8_t saved[sizeof(World) + 1024];
    size_t bytes = 0;
    float earned = 0;
    for (uint64_t i = 0; i < 600; i++) {
        if (world_is_over(air_world(air))) air_reset(air, i), air_reset(maps, i);
        assert_int_equal(uav_env.save(air->vector, saved, &bytes, &air->why), RONDO_OK);
        assert_int_equal(uav_env.load(copy->vector, saved, bytes, &air->why), RONDO_OK);
        int32_t action = (int32_t)rng_below(rng_split(9, i), DIRECTIONS);
        float reward = air_act(air, action);
        earned += MAX(reward, 0);
        assert_close(air_act(maps, action), reward, 0);
        air_act(copy, action);
        const float *frame = air_frame(air, 0, air_world(air)->turn);
        assert_memory_equal(air_frame(copy, 0, air_world(air)->turn), frame, sizeof(CoverageFrame));
        for (size_t k = 0; k < sizeof(CoverageFrame) / sizeof(float); k++)
            assert_true(fabsf(frame[k]) <= 1);
    }
    assert_true(earned > 20);
    air_free(maps);
    air_free(air);
    air_free(copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_camera_covers_five_by_five_cells_once),
        cmocka_unit_test(a_wall_hides_what_is_behind_it_and_a_no_fly_zone_does_not),
        cmocka_unit_test(a_team_shares_its_cells_and_sees_each_other_as_no_fly),
        cmocka_unit_test(shapes_take_the_share_that_is_set),
        cmocka_unit_test(a_loaded_episode_plays_on_the_same_and_a_damaged_one_is_refused),
        cmocka_unit_test(the_compact_view_points_to_work_that_the_budget_reaches),
        cmocka_unit_test(
            the_views_share_their_rules_and_the_compact_one_follows_from_the_saved_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

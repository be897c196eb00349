// The drones' rules: starts, moves, turns, rewards, metrics and saved states.
#include "tests/unit/env/uav_rig.h"

#define YARD "PP..x/P.o../..#../"
// With no shadowing, no path loss and K = 1, every slot carries log2(1 + 1) = 1.
#define CALM \
    "los_variance = 0\nnlos_variance = 0\nlos_exponent = 0\nedge_snr = 0\nnlos_exponent = 0"
#define TOLERANCE 1e-6

static void assert_at(const Airfield *air, int drone, int x, int y) {
    assert_int_equal(air_world(air)->drones[drone].at.x, x);
    assert_int_equal(air_world(air)->drones[drone].at.y, y);
}

static void assert_statuses(const Airfield *air, int first, int second, int third) {
    assert_memory_equal(air->status, ((uint8_t[]){first, second, third}), 3);
}

TEST(starts_are_distinct_and_cover_their_ranges) {
    enum { EPISODES = 3000 };
    Airfield *air = air_new(YARD, "budget = 4 - 6\ndevices = 9-10");
    int teams[4] = {0}, budgets[7] = {0}, counts[11] = {0}, sites[3][5] = {{0}};
    double first_data = 0;
    for (uint64_t seed = 0; seed < EPISODES; seed++) {
        air_reset(air, seed);
        assert_statuses(air, RONDO_ACTS, RONDO_IDLE, RONDO_IDLE);
        const World *world = air_world(air);
        int taken[3][5] = {{0}};
        teams[world->drone_count]++;
        counts[world->device_count]++;
        budgets[world->drones[0].budget]++;
        first_data += world->devices[0].held;
        for (const Drone *it = world->drones; it < world->drones + world->drone_count; it++)
            assert_true(it->at.x + it->at.y <= 1 && !taken[it->at.y][it->at.x]++);
        for (uint32_t i = 0; i < world->device_count; i++) {
            GroundDevice device = world->devices[i];
            assert_true(!taken[device.at.y][device.at.x]++ && device.held >= 5 && device.held < 20);
            sites[device.at.y][device.at.x]++;
        }
    }
    for (int i = 1; i <= 3; i++) assert_in_range(teams[i], 900, 1100);
    for (int i = 4; i <= 6; i++) assert_in_range(budgets[i], 900, 1100);
    assert_int_equal(counts[9] + counts[10], EPISODES);
    assert_in_range(counts[9], 1400, 1600);
    assert_close(first_data / EPISODES, 12.5, 0.02);
    assert_int_equal(sites[0][0] + sites[0][1] + sites[1][0] + sites[1][2] + sites[2][2], 0);
    assert_in_range(sites[0][4], 2800, 2900); // a no-fly cell takes its 95%
    air_free(air);
}

TEST(a_flight_worked_by_hand) {
    static const struct {
        Move move;
        int x, y;
        double reward;
    } log[] = {
        {UAV_SOUTH, 1, 0, -1.1},                          // off the map
        {UAV_NORTH, 1, 1, -0.1}, {UAV_LAND, 1, 1, -1.1},  // no pad here
        {UAV_EAST, 2, 1, -0.1},  {UAV_NORTH, 2, 1, -1.1}, // over the low building, not the tall
        {UAV_HOVER, 2, 1, -0.1}, {UAV_SOUTH, 2, 0, -0.1},
        {UAV_WEST, 1, 0, -0.1},  {UAV_LAND, 1, 0, 0}, // on the last unit
    };
    Airfield *air = air_new(YARD, "");
    air_arrange(air, (World){.drones = {{{1, 0}, COUNT_OF(log), DRONE_FLYING}}});
    for (int i = 0; i < COUNT_OF(log); i++) {
        assert_close(air_act(air, log[i].move), log[i].reward, TOLERANCE);
        assert_at(air, 0, log[i].x, log[i].y);
        assert_int_equal(air->status[0], i + 1 < COUNT_OF(log) ? RONDO_ACTS : RONDO_TERMINATED);
    }
    assert_close(air->metrics[UAV_METRIC_LANDED], 1, 0);
    assert_close(air->metrics[UAV_METRIC_BOUNDARY_EVENTS], 2, 0);
    assert_close(air->metrics[UAV_METRIC_LANDING_ATTEMPTS], 2, 0);
    assert_close(air->metrics[UAV_METRIC_MOVES], 9, 0);
    air_free(air);
}

// A move collects 4.
TEST(the_team_shares_what_is_collected_between_turns) {
    Airfield *air = air_new(YARD, CALM "\ndata_reward = 2");
    air_arrange(air, (World){.drones = {{{0, 0}, 9, DRONE_FLYING},
                                        {{1, 0}, 2, DRONE_FLYING},
                                        {{0, 1}, 9, DRONE_FLYING}},
                             .devices = {{{3, 0}, 20, 20}}});
    static const struct {
        Move move;
        float rewards[3];
    } log[] = {
        {UAV_HOVER, {7.9f, 0, 0}}, // the others have had no turn
        {UAV_HOVER, {8, 7.9f, 0}},    {UAV_HOVER, {8, 8, 7.9f}},
        {UAV_LAND, {0, 0, 0}},        // no radio after a landing
        {UAV_HOVER, {0, -250.1f, 0}}, // nor after the last unit
        {UAV_HOVER, {0, 0, 7.9f}},    {UAV_LAND, {0, 0, 0}},
    };
    for (int i = 0; i < COUNT_OF(log); i++) {
        air_act(air, log[i].move);
        for (int drone = 0; drone < 3; drone++)
            assert_close(air->reward[drone], log[i].rewards[drone], TOLERANCE);
    }
    assert_close(air->metrics[UAV_METRIC_LANDED], 0, 0);
    assert_close(air->metrics[UAV_METRIC_COLLECTED], 0.8, TOLERANCE);
    assert_close(air->metrics[UAV_METRIC_SCORE], 0, 0);
    air_free(air);
}

TEST(each_action_moves_its_own_drone_until_all_have_finished) {
    Airfield *air = air_new(YARD, "");
    air_arrange(air, (World){.drones = {{{0, 1}, 9, DRONE_FLYING},
                                        {{0, 0}, 9, DRONE_FLYING},
                                        {{1, 0}, 9, DRONE_FLYING}}});
    air_act(air, UAV_NORTH);
    assert_statuses(air, RONDO_IDLE, RONDO_ACTS, RONDO_IDLE);
    air_act(air, UAV_NORTH); // into the cell that was just left
    air_act(air, UAV_HOVER);
    assert_statuses(air, RONDO_ACTS, RONDO_IDLE, RONDO_IDLE);
    air_act(air, UAV_EAST);
    assert_at(air, 0, 1, 2);
    assert_at(air, 1, 0, 1);
    assert_at(air, 2, 1, 0);
    air_act(air, UAV_HOVER);
    air_act(air, UAV_LAND); // the last drone's end is not the episode's
    assert_statuses(air, RONDO_ACTS, RONDO_IDLE, RONDO_TERMINATED);
    air_act(air, UAV_HOVER);
    air_act(air, UAV_LAND);
    assert_statuses(air, RONDO_ACTS, RONDO_TERMINATED, RONDO_IDLE);
    air_free(air);
}

TEST(a_first_move_into_a_drone_that_has_not_moved_is_undone_and_punished) {
    Airfield *air =
        air_new("PP./", "drones = 2\ndevices = 1\ndata_reward = 0\nmask = true\nglobal_pool = 1");
    for (uint64_t seed = 0; seed < 8; seed++) {
        air_reset(air, seed);
        int x = air_world(air)->drones[0].at.x;
        assert_memory_equal(air->mask[0], ((uint8_t[]){0, x == 1, 0, 0, 1, 1}), UAV_ACTIONS);
        assert_close(air_act(air, x == 0 ? UAV_EAST : UAV_WEST), -1.1, TOLERANCE);
        assert_at(air, 0, x, 0);
        assert_int_equal(air_world(air)->boundary_events, 1);
    }
    air_free(air);
}

TEST(a_landed_drone_is_neither_in_the_way_nor_in_the_view) {
    Airfield *air = air_new(YARD, "local_size = 1");
    air_arrange(
        air, (World){.turn = 1, .drones = {{{0, 0}, 9, DRONE_FLYING}, {{1, 0}, 70, DRONE_FLYING}}});
    air_act(air, UAV_LAND);
    assert_close(air_act(air, UAV_EAST), -0.1, TOLERANCE);
    assert_close(air_frame(air, FIELD_LOCAL, 0)[LAYER_DRONES], 1, 0);
    assert_close(air_frame(air, FIELD_LOCAL, 0)[LAYER_BUDGET], 8, 0);
    air_free(air);
}

TEST(a_loaded_state_continues_identically) {
    const char *views[] = {"view = maps", "view = compact"};
    for (int v = 0; v < COUNT_OF(views); v++) {
        Airfield *steady = air_new(NULL, views[v]), *loaded = air_new(NULL, views[v]);
        for (uint64_t step = 0; step < 1000; step++) {
            World saved;
            size_t bytes;
            assert_int_equal(uav_env.save(steady->vector, &saved, &bytes, &steady->why), RONDO_OK);
            assert_int_equal(uav_env.load(loaded->vector, &saved, bytes, &loaded->why), RONDO_OK);
            air_wander(steady, rng_split(1, step));
            air_wander(loaded, rng_split(1, step));
            uint32_t turn = air_world(steady)->turn;
            assert_memory_equal(air_world(steady), air_world(loaded), sizeof(World));
            assert_memory_equal(air_frame(steady, 0, turn), air_frame(loaded, 0, turn),
                                spec_frame_bytes(&steady->task->spec.fields[0]));
        }
        air_free(steady);
        air_free(loaded);
    }
}

TEST(a_damaged_state_is_refused_or_harmless) {
    enum { ATTEMPTS = 3000 };
    Airfield *air = air_new(YARD, "view = compact");
    int refused = 0;
    for (uint64_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        air_reset(air, attempt);
        World world = *air_world(air);
        uint64_t bits = rng_split(2, attempt);
        uint8_t *part = attempt % 2 ? (uint8_t *)&world : (uint8_t *)world.devices;
        part[rng_below(bits, 48)] = (uint8_t)(bits >> 56);
        refused += air_try_load(air, &world) != RONDO_OK;
        for (uint64_t step = 0; step < 10; step++) {
            air_wander(air, rng_split(bits, step));
            assert_true(isfinite(air->reward[0]));
            assert_int_equal(air_try_load(air, air_world(air)), RONDO_OK);
        }
    }
    assert_in_range(refused, ATTEMPTS / 10, ATTEMPTS - ATTEMPTS / 10);
    assert_int_equal(uav_env.load(air->vector, "", 1, &air->why), RONDO_FAILED);
    assert_contains(air->why.text, "too short");
    air_free(air);
}

TEST(misuse_and_bad_settings_name_their_cause) {
    const char *cases[][2] = {{"drones = 4", "4 drones cannot start on the map's 3 landing cells"},
                              {"devices = 11", "do not fit on the map's 10 cells"},
                              {"drones = 3-1", "env.drones: \"3-1\" is not a number or a range"},
                              {"budget = 0-5", "within 1 to 10000"},
                              {"budget = 5-", "env.budget"},
                              {"devices = 1.5", "has a fraction"},
                              {"device_data = nan", "env.device_data"},
                              {"global_pool = 6", "at most 5"}};
    Error err;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(air_try(YARD, cases[i][0], &err));
        assert_contains(err.text, cases[i][1]);
    }
    Airfield *air = air_new(YARD, "device_data = 1e-2-1e-1");
    assert_int_equal(air_try_act(air, UAV_HOVER), RONDO_FAILED);
    assert_contains(air->why.text, "must be reset");
    air_reset(air, 1);
    assert_int_equal(air_try_act(air, 6), RONDO_FAILED);
    assert_contains(air->why.text, "action 6 is not between 0 and 5");
    air_free(air);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starts_are_distinct_and_cover_their_ranges),
        cmocka_unit_test(a_flight_worked_by_hand),
        cmocka_unit_test(the_team_shares_what_is_collected_between_turns),
        cmocka_unit_test(each_action_moves_its_own_drone_until_all_have_finished),
        cmocka_unit_test(a_first_move_into_a_drone_that_has_not_moved_is_undone_and_punished),
        cmocka_unit_test(a_landed_drone_is_neither_in_the_way_nor_in_the_view),
        cmocka_unit_test(a_loaded_state_continues_identically),
        cmocka_unit_test(a_damaged_state_is_refused_or_harmless),
        cmocka_unit_test(misuse_and_bad_settings_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Fixed scenarios, and the picture of one.
#include "actor/env/canvas.h"
#include "actor/env/uav/draw.h"
#include "common/base/text.h"
#include "tests/unit/env/uav_rig.h"

static const char ROWS[] = "PP.x/.o#./P.../";
#define SMALL "drones=1\ndevices=1\n"

TEST(every_seed_gives_the_fixed_scenario) {
    Airfield *air = air_new(ROWS, "fixed_starts=0,2 1,0\nfixed_budgets=7, 300\n"
                                  "fixed_devices=(3, 0, 2.5), (1, 2, 40)");
    const Drone drones[] = {{{0, 2}, 7, DRONE_FLYING}, {{1, 0}, 300, DRONE_FLYING}};
    const GroundDevice devices[] = {{{3, 0}, 2.5f, 2.5f}, {{1, 2}, 40, 40}};
    assert_int_equal(air->task->spec.agents, 2);
    for (uint64_t seed = 0; seed < 20; seed++) {
        air_reset(air, seed);
        World world = *air_world(air);
        assert_int_equal(world.drone_count, 2);
        assert_int_equal(world.device_count, 2);
        assert_memory_equal(world.drones, drones, sizeof drones);
        assert_memory_equal(world.devices, devices, sizeof devices);
        assert_int_equal(air_try_load(air, &world), RONDO_OK);
    }
    air_free(air);
}

TEST(what_is_not_fixed_stays_random) {
    Airfield *air = air_new(ROWS, SMALL "fixed_budgets=9");
    int on_top_row = 0;
    for (uint64_t seed = 0; seed < 90; seed++) {
        air_reset(air, seed);
        assert_int_equal(air_world(air)->drones[0].budget, 9);
        on_top_row += air_world(air)->drones[0].at.y == 0;
    }
    assert_in_range(on_top_row, 45, 75);
    air_free(air);
}

TEST(a_scenario_that_does_not_fit_names_its_cause) {
    static const char *const cases[][2] = {
        {"fixed_starts=4,0", "4,0 is off the map, where x is 0 to 3 and y is 0 to 2"},
        {"fixed_starts=0,65536", "0,65536 is off the map"},
        {"fixed_starts=2,0", "2,0 is not a landing cell"},
        {"fixed_starts=3,0", "3,0 is a no-fly cell"},
        {"fixed_starts=0,0 0,0", "0,0 is given twice"},
        {"fixed_starts=0,0.5", "item 1"},
        {"fixed_starts=0,0\nfixed_budgets=5 5", "lists 1 and env.fixed_budgets 2"},
        {"fixed_budgets=0", "0 is not within 1 to 10000"},
        {"fixed_budgets=1 1 1 1", "4 drones cannot start"},
        {"fixed_budgets=1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1", "more than 16"},
        {"fixed_devices=1,1,5", "1,1 is in a building"},
        {"fixed_devices=0,0,5", "0,0 is a landing cell"},
        {"fixed_devices=-1,0,5", "-1,0 is off the map"},
        {"fixed_devices=2,0,0", "0 is not within"},
        {"fixed_devices=2,0 1,2 2,2", "the form \"X,Y,DATA"},
        {"fixed_targets=0,0,1,1", "is for env.task = coverage"},
        {"task=coverage\nfixed_devices=2,0,5", "is for env.task = harvest"},
        {"task=coverage\nfixed_targets=0,0,1,3", "1,3 is off the map"},
        {"task=coverage\nfixed_targets=1,1,2,1", "all of its cells are in buildings"},
        {"task=coverage\nview=compact\ncamera_reach=8", "use env.view = maps"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char settings[128];
        Error err;
        text_format(settings, sizeof settings, SMALL "%s", cases[i][0]);
        assert_null(air_try(ROWS, settings, &err));
        assert_contains(err.text, cases[i][1]);
    }
}

// With its margin, the map is 5 x 4 cells of 20 pixels.
static Color drawn_at(Airfield *air, int x, int y) {
    static uint8_t pixels[80][100][3];
    RondoImage image = {100, 80, (uint8_t *)pixels};
    assert_int_equal(uav_env.draw(air->vector, 0, &image, &air->why), RONDO_OK);
    const uint8_t *pixel = pixels[20 + 20 * y][20 + 20 * x];
    return (Color)pixel[0] << 16 | (Color)pixel[1] << 8 | pixel[2];
}

TEST(the_picture_follows_the_episode) {
    Airfield *air = air_new(ROWS, "fixed_starts=0,0\nfixed_budgets=2\nfixed_devices=2,0,0.001");
    air_reset(air, 1);
    assert_int_equal(drawn_at(air, 0, 0), COLOR_LIGHT);
    assert_int_equal(drawn_at(air, 2, 0), COLOR_AMBER);
    assert_int_equal(drawn_at(air, 2, 1), COLOR_LINE);
    assert_int_equal(drawn_at(air, 3, 2), COLOR_SURFACE);
    air_act(air, UAV_EAST);
    air_act(air, UAV_HOVER);
    assert_int_equal(drawn_at(air, 1, 0), COLOR_RED);
    assert_int_equal(drawn_at(air, 2, 0), COLOR_GREEN);
    air_free(air);

    air = air_new(ROWS, "task=coverage\nfixed_starts=0,2\nfixed_targets=3,2,3,2");
    air_reset(air, 1);
    assert_int_equal(drawn_at(air, 3, 2), COLOR_AMBER);
    air_act(air, UAV_EAST);
    assert_int_equal(drawn_at(air, 3, 2), COLOR_GREEN);
    air_free(air);
}

TEST(a_path_is_drawn_for_people_and_not_for_policies) {
    Airfield *air = air_new(ROWS, "fixed_starts=0,2\nfixed_budgets=9\nfixed_devices=2,0,0.001");
    air_reset(air, 1);
    Waypoints steps[4] = {0};
    const Flight *flight = uav_flight(air->vector, 0);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        if (i > 0) air_act(air, UAV_EAST);
        steps[i].at[0] = flight->world.drones[0].at;
    }
    assert_int_equal(drawn_at(air, 1, 2), COLOR_SURFACE);
    static uint8_t pixels[80][100][3];
    flight_draw_with_paths(&(RondoImage){100, 80, (uint8_t *)pixels}, flight,
                           uav_viewpoint(air->vector, 0).mission, steps, COUNT_OF(steps));
    const uint8_t *first_drones_color = pixels[60][80];
    for (int x = 20; x < 70; x++) assert_memory_equal(pixels[60][x], first_drones_color, 3);
    assert_memory_not_equal(pixels[55][40], first_drones_color, 3);
    air_free(air);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_seed_gives_the_fixed_scenario),
        cmocka_unit_test(what_is_not_fixed_stays_random),
        cmocka_unit_test(a_scenario_that_does_not_fit_names_its_cause),
        cmocka_unit_test(the_picture_follows_the_episode),
        cmocka_unit_test(a_path_is_drawn_for_people_and_not_for_policies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

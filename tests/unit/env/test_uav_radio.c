// The radio model and line of sight.
#include "tests/unit/env/uav_rig.h"

#define STILL "drones = 1\ndevices = 1-2\nglobal_pool = 1\nmove_penalty = 0\n"
#define CALM STILL "los_variance = 0\nnlos_variance = 0\n"

// The paper's formula, by libm, on a map of `diagonal` cells from corner to corner.
static double rate(double diagonal, double cells, double exponent) {
    double gain = pow(10, -2.5) * pow(5 * diagonal, 2.27);
    return log2(1 + gain * pow(10 * hypot(cells, 1), -exponent));
}

TEST(the_papers_map_gives_the_check_values) {
    Airfield *air = air_new(NULL, "");
    const Radio *radio = &((const Mission *)air->task->handle)->radio;
    assert_close(exp((double)radio->log_gain), 699.88, 1e-5);
    assert_close(radio_rate(radio_log_snr(radio, 0, 0, true)), 2.2505, 2e-5);
    assert_close(radio_rate(radio_log_snr(radio, 3, 4, true)), 0.12845, 1e-5);
    assert_close(radio_rate(radio_log_snr(radio, 0, 1, false)), rate(hypot(32, 32), 1, 3.64), 1e-6);
    assert_close(radio_rate(200), 200 / log(2), 1e-6);
    air_free(air);
}

TEST(each_slot_serves_the_best_device_at_its_point_of_the_way) {
    Airfield *air = air_new("P..../", CALM "edge_snr = -25");
    double diagonal = hypot(5, 1);
    air_arrange(air, (World){.drones = {{{1, 0}, 9, DRONE_FLYING}},
                             .devices = {{{3, 0}, 5, 5}, {{0, 0}, 5, 5}}});
    double reward = air_act(air, UAV_EAST); // slots at x = 1.25, 1.5 (a tie), 1.75 and 2
    double east = rate(diagonal, 1.5, 2.27) + rate(diagonal, 1.25, 2.27) + rate(diagonal, 1, 2.27);
    assert_close(air_world(air)->devices[0].left, 5 - east, 1e-6);
    assert_close(air_world(air)->devices[1].left, 5 - rate(diagonal, 1.25, 2.27), 1e-6);
    assert_close(reward, east + rate(diagonal, 1.25, 2.27), 1e-6);

    // The rest of a slot that empties a device is lost.
    air_arrange(air, (World){.drones = {{{3, 0}, 9, DRONE_FLYING}},
                             .devices = {{{3, 0}, 5, 0.001f}, {{1, 0}, 5, 5}}});
    assert_close(air_act(air, UAV_HOVER), 0.001 + 3 * rate(diagonal, 2, 2.27), 1e-6);
    air_free(air);
}

TEST(halfway_counts_as_the_even_cell) {
    const struct {
        const char *rows;
        int16_t x;
        double halfway_exponent;
    } cases[] = {{"..o.P/", 1, 3.64}, {"...oP/", 2, 2.27}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Airfield *air = air_new(cases[i].rows, CALM);
        double diagonal = hypot(5, 1), x = cases[i].x;
        air_arrange(air, (World){.drones = {{{cases[i].x, 0}, 9, DRONE_FLYING}},
                                 .devices = {{{0, 0}, 5, 5}}});
        assert_close(air_act(air, UAV_EAST),
                     rate(diagonal, x + 0.25, 2.27) +
                         rate(diagonal, x + 0.5, cases[i].halfway_exponent) +
                         rate(diagonal, x + 0.75, 3.64) + rate(diagonal, x + 1, 3.64),
                     1e-6);
        air_free(air);
    }
}

// Both maps have one name, so this also shows that sight follows a map's content.
TEST(shadowing_has_its_variance_in_and_out_of_sight) {
    enum { SLOTS = 5000 };
    const char *maps[] = {"...P/", ".o.P/"};
    const double exponents[] = {2.27, 3.64}, variances[] = {2, 5};
    for (int i = 0; i < 2; i++) {
        Airfield *air = air_new(maps[i], STILL "slots = 1\nedge_snr = 25\nbudget = 10000\n"
                                               "device_data = 1e6");
        air_arrange(air, (World){.drones = {{{2, 0}, 10000, DRONE_FLYING}},
                                 .devices = {{{0, 0}, 1e6f, 1e6f}}});
        double mean_snr = 1e5 * (exp2(rate(hypot(4, 1), 2, exponents[i])) - 1), sum = 0,
               squares = 0;
        for (int slot = 0; slot < SLOTS; slot++) {
            double decibels = 10 * log10((exp2((double)air_act(air, UAV_HOVER)) - 1) / mean_snr);
            sum += decibels;
            squares += decibels * decibels;
        }
        assert_close(sum / SLOTS, 0, 0.1);
        assert_close(squares / SLOTS, variances[i], 0.05);
        air_free(air);
    }
}

static void assert_sight(const char *rows, MapCell from, const char *wanted) {
    Airfield *air = air_new(rows, STILL);
    const Map *map = &((const Mission *)air->task->handle)->map;
    uint8_t visible[32];
    char drawn[64] = "", *at = drawn;
    sight_cast(visible, map, from);
    for (int i = 0; i < map->width * map->height; i++) {
        *at++ = visible[i] ? '+' : '-';
        if ((i + 1) % map->width == 0) *at++ = '/';
    }
    assert_string_equal(drawn, wanted);
    air_free(air);
}

TEST(buildings_cast_shadows_and_no_fly_cells_do_not) {
    assert_sight("P.x.o../", (MapCell){1, 0}, "++++---/");
    assert_sight(".#./o../..P/", (MapCell){0, 0}, "+--/---/---/"); // not between touching corners
    assert_sight(".../.#./..P/", (MapCell){0, 0}, "+++/+--/+--/");
    assert_sight("...../..#../P..../", (MapCell){0, 1}, "+++--/++---/+++--/");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_papers_map_gives_the_check_values),
        cmocka_unit_test(each_slot_serves_the_best_device_at_its_point_of_the_way),
        cmocka_unit_test(halfway_counts_as_the_even_cell),
        cmocka_unit_test(shadowing_has_its_variance_in_and_out_of_sight),
        cmocka_unit_test(buildings_cast_shadows_and_no_fly_cells_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The paper's views against a padded map that is built cell by cell, and the compact view by hand.
#include "actor/env/uav/view_compact.h"
#include "tests/unit/env/uav_rig.h"

static double layer_at(const Viewpoint *from, int x, int y, int layer) {
    const Map *map = &from->mission->map;
    const World *world = from->world;
    if (!map_contains(map, x, y)) return layer < 2;
    if (layer < 3) return map->cells[y * map->width + x] >> layer & 1;
    MapCell cell = {(int16_t)x, (int16_t)y};
    for (uint32_t i = 0; layer == LAYER_DATA && i < world->device_count; i++)
        if (cell_equal(world->devices[i].at, cell)) return world->devices[i].left;
    for (uint32_t i = 0; layer != LAYER_DATA && i < world->drone_count; i++)
        if (world->drones[i].state == DRONE_FLYING && cell_equal(world->drones[i].at, cell))
            return layer == LAYER_DRONES ? 1 : world->drones[i].budget;
    return 0;
}

// The drone is at `middle` of the image before it is pooled.
static void check_image(const Airfield *air, int field, MapCell middle, int pool) {
    Viewpoint from = uav_viewpoint(air->vector, 0);
    MapCell at = from.world->drones[from.drone].at;
    const uint32_t *shape = air->task->spec.fields[field].shape;
    const float *seen = air_frame(air, field, from.drone);
    for (int i = 0; i < (int)(shape[0] * shape[1] * shape[2]); i++) {
        int square = i / VIEW_LAYERS, row = square / (int)shape[1], column = square % (int)shape[1];
        double sum = 0;
        for (int y = row * pool; y < (row + 1) * pool; y++)
            for (int x = column * pool; x < (column + 1) * pool; x++)
                sum += layer_at(&from, at.x + x - middle.x, at.y + y - middle.y, i % VIEW_LAYERS);
        assert_close(seen[i], sum / (pool * pool), 1e-6);
    }
}

TEST(the_maps_are_those_of_a_padded_and_centred_world) {
    static const struct {
        int16_t width, height, pool, local, rows, columns;
    } cases[] = {{32, 32, 3, 17, 21, 21},
                 {50, 50, 5, 17, 19, 19},
                 {13, 7, 2, 4, 6, 12},
                 {6, 9, 1, 21, 17, 11}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Buffer text = {0};
        buffer_print(&text, "city_width = %d\ncity_height = %d\nglobal_pool = %d\nlocal_size = %d",
                     cases[i].width, cases[i].height, cases[i].pool, cases[i].local);
        Airfield *air = air_new(NULL, text.data);
        assert_int_equal(air->task->spec.fields[FIELD_GLOBAL].shape[0], cases[i].rows);
        assert_int_equal(air->task->spec.fields[FIELD_GLOBAL].shape[1], cases[i].columns);
        for (uint64_t step = 0; step < 1000; step++) {
            air_wander(air, rng_split((uint64_t)i, step));
            const World *world = air_world(air);
            if (step % 25 || world_is_over(world)) continue;
            int16_t half = (int16_t)(cases[i].local / 2);
            MapCell middle = {(int16_t)(cases[i].width - 1), (int16_t)(cases[i].height - 1)};
            check_image(air, FIELD_GLOBAL, middle, cases[i].pool);
            check_image(air, FIELD_LOCAL, (MapCell){half, half}, 1);
            assert_close(*air_frame(air, FIELD_BUDGET, world->turn),
                         world->drones[world->turn].budget, 0);
        }
        air_free(air);
        buffer_free(&text);
    }
}

TEST(the_compact_view_follows_routes_around_buildings) {
    Airfield *air = air_new("P#..x/.#..x/....x/", "view = compact\ndrones = 1\ndevices = 2");
    air_arrange(air, (World){.drones = {{{2, 0}, 8, DRONE_FLYING}},
                             .devices = {{{4, 1}, 9, 9}, {{3, 1}, 9, 0}}});
    air_act(air, UAV_NORTH); // to 2, 1, with a budget of 7, and 5 moves from the pad
    CompactFrame seen;
    memcpy(&seen, air_frame(air, 0, 0), sizeof seen);
    assert_close(seen.slack.fine, 1 / 4.0, 0);
    const float blocked[] = {0, 0, 0, 1}, homeward[] = {1, -1, -1, 0}, strands[] = {0, 1, 1, 0};
    const float toward[] = {-1, 1, -1, 0};
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        assert_close(seen.moves[direction].blocked, blocked[direction], 0);
        assert_close(seen.moves[direction].homeward, homeward[direction], 0);
        assert_close(seen.moves[direction].strands, strands[direction], 0);
        assert_close(seen.nearest[0].toward[direction], toward[direction], 0);
    }
    assert_true(seen.moves[UAV_EAST].gain > 0 && seen.moves[UAV_NORTH].gain < 0);
    assert_close(seen.nearest[0].slack.coarse, (7 - 2 - 7 - 1) / 50.0, 1e-6);
    assert_memory_equal(&seen.nearest[1], &(SeenDevice){0}, sizeof(SeenDevice)); // it is empty
    air_free(air);
}

TEST(the_compact_view_keeps_its_bounds_where_devices_are_out_of_reach) {
    Airfield *air = air_new("PP.#.../P..#.x./...#.../", "view = compact\nbudget = 1-30");
    for (uint64_t step = 0; step < 5000; step++) {
        air_wander(air, rng_split(1, step));
        const float *seen = air_frame(air, 0, air_world(air)->turn);
        for (uint32_t i = 0; i < air->task->spec.fields[0].shape[0]; i++)
            assert_true(fabsf(seen[i]) <= 1);
    }
    air_free(air);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_maps_are_those_of_a_padded_and_centred_world),
        cmocka_unit_test(the_compact_view_follows_routes_around_buildings),
        cmocka_unit_test(the_compact_view_keeps_its_bounds_where_devices_are_out_of_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

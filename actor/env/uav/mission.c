#include "actor/env/uav/mission.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

static bool find_map(Mission *mission, const RondoSetup *setup, Error *err) {
    const UavSettings *settings = &mission->settings;
    if (setup->file_count > 1)
        return bad_input(err, "env.map names %u files, and takes one", setup->file_count);
    if (setup->file_count == 1) return map_read(&mission->map, setup->files, err);
    return map_generate(&mission->map, settings->city_width, settings->city_height,
                        settings->city_seed, err);
}

// The cells whose flags, among those `examined`, are exactly the `wanted`.
static CellList list_cells(const Map *map, uint8_t examined, uint8_t wanted) {
    CellList list = {.cells = NEW_ARRAY(MapCell, cell_count(map))};
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++)
            if ((map_at(map, x, y) & examined) == wanted)
                list.cells[list.count++] = (MapCell){(int16_t)x, (int16_t)y};
    return list;
}

static bool check_fit(const Mission *mission, Error *err) {
    const UavSettings *settings = &mission->settings;
    if (!scenario_check_fit(&settings->fixed, &mission->map, err)) return false;
    if (settings->task == TASK_COVERAGE && mission->sites.count == 0)
        return bad_input(err, "the map has nothing to cover: each cell is a building or a pad");
    if (settings->drones.high > mission->pads.count)
        return bad_input(err, "env.drones: %g drones cannot start on the map's %d landing cells",
                         settings->drones.high, mission->pads.count);
    if (settings->devices.high > mission->sites.count)
        return bad_input(err,
                         "env.devices: %g devices do not fit on the map's %d cells that have "
                         "neither a building nor a pad",
                         settings->devices.high, mission->sites.count);
    int centred_side = 2 * MIN(mission->map.width, mission->map.height) - 1;
    if (settings->view == VIEW_MAPS && settings->global_pool > centred_side)
        return bad_input(err, "env.global_pool: this map takes at most %d", centred_side);
    return true;
}

static void measure_moves_home(Mission *mission) {
    MapCell *queue = NEW_ARRAY(MapCell, cell_count(&mission->map));
    memcpy(queue, mission->pads.cells, (size_t)mission->pads.count * sizeof(MapCell));
    mission->moves_home = NEW_ARRAY(uint16_t, cell_count(&mission->map));
    routes_measure(mission->moves_home, &mission->map, queue, mission->pads.count);
    free(queue);
}

static void sum_layers(Mission *mission) {
    const Map *map = &mission->map;
    int across = map->width + 1;
    mission->sums =
        memory_zeroed((size_t)across * (size_t)(map->height + 1), sizeof *mission->sums);
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++)
            for (int layer = 0, at = y * across + x; layer < MAP_LAYERS; layer++)
                mission->sums[at + across + 1][layer] =
                    (map_at(map, x, y) >> layer & 1) + mission->sums[at + 1][layer] +
                    mission->sums[at + across][layer] - mission->sums[at][layer];
}

static void tabulate_rates(Mission *mission) {
    const Map *map = &mission->map;
    mission->rates = memory_zeroed(cell_count(map), sizeof *mission->rates);
    for (int dy = 0; dy < map->height; dy++)
        for (int dx = 0; dx < map->width; dx++)
            for (int in_sight = 0; in_sight < 2; in_sight++)
                mission->rates[dy * map->width + dx][in_sight] =
                    radio_rate(radio_log_snr(&mission->radio, (float)dx, (float)dy, in_sight));
}

static void tabulate_camera(Mission *mission) {
    const Map *map = &mission->map;
    int reach = mission->settings.camera_reach;
    uint8_t *visible = NEW_ARRAY(uint8_t, cell_count(map));
    mission->shots = memory_zeroed(cell_count(map), sizeof *mission->shots);
    for (int at = 0; at < (int)cell_count(map); at++) {
        if (map->cells[at] & MAP_NO_FLY) continue;
        MapCell from = {(int16_t)(at % map->width), (int16_t)(at / map->width)};
        sight_cast_near(visible, map, from, 2 * reach);
        for (int y = MAX(from.y - reach, 0); y <= MIN(from.y + reach, map->height - 1); y++)
            for (int x = MAX(from.x - reach, 0); x <= MIN(from.x + reach, map->width - 1); x++)
                mission->shots[at][y - from.y + reach] |=
                    (uint16_t)(visible[y * map->width + x] << (x - from.x + reach));
    }
    free(visible);
}

bool mission_open(Mission *mission, const RondoSetup *setup, Error *err) {
    if (!uav_settings_read(&mission->settings, setup->values, err) ||
        !find_map(mission, setup, err))
        return false;
    const Map *map = &mission->map;
    mission->pads = list_cells(map, MAP_LANDING | MAP_NO_FLY, MAP_LANDING);
    mission->sites = list_cells(map, MAP_LANDING | MAP_OBSTACLE, 0);
    if (!check_fit(mission, err)) return false;

    mission->radio = radio_make(&mission->settings.radio, map->width, map->height);
    measure_moves_home(mission);
    sum_layers(mission);
    tabulate_rates(mission);
    if (mission->settings.task == TASK_COVERAGE && mission->settings.view == VIEW_COMPACT)
        tabulate_camera(mission);
    text_format(mission->notes, sizeof mission->notes,
                "%s: %d x %d cells; %d no-fly, %d obstacle, %d landing",
                setup->file_count ? "map" : "generated city", map->width, map->height,
                map_count(map, MAP_NO_FLY), map_count(map, MAP_OBSTACLE),
                map_count(map, MAP_LANDING));
    return true;
}

void mission_free(Mission *mission) {
    map_free(&mission->map);
    free(mission->pads.cells);
    free(mission->sites.cells);
    free(mission->moves_home);
    free(mission->sums);
    free(mission->rates);
    free(mission->shots);
}

#include "actor/env/uav/harvest.h"

#include <stdlib.h>

#include "common/base/rng.h"

static const float LARGEST_NORMAL = 5.8f; // rng_normal is at most sqrt(2 ln 2^24)

// Surveying ---------------------------------------------------------------------------------------

bool survey_init(DeviceSurvey *survey, const Mission *mission) {
    size_t cells = (size_t)mission->settings.devices.high * cell_count(&mission->map);
    bool routes = mission->settings.view == VIEW_COMPACT;
    *survey = (DeviceSurvey){.visible = malloc(cells),
                             .moves = routes ? malloc(cells * sizeof(uint16_t)) : NULL};
    return survey->visible && (survey->moves || !routes);
}

void survey_free(DeviceSurvey *survey) {
    free(survey->visible);
    free(survey->moves);
}

void survey_update(DeviceSurvey *survey, const World *world, const Mission *mission,
                   MapCell *queue) {
    const Map *map = &mission->map;
    for (uint32_t i = 0; i < world->device_count; i++) {
        sight_cast(survey->visible + i * cell_count(map), map, world->devices[i].at);
        if (!survey->moves) continue;
        queue[0] = world->devices[i].at;
        uint16_t *moves = survey->moves + i * cell_count(map), home = NO_ROUTE;
        routes_measure(moves, map, queue, 1);
        for (int pad = 0; pad < mission->pads.count; pad++)
            home = MIN(home, moves[cell_index(map, mission->pads.cells[pad])]);
        survey->moves_home[i] = home;
    }
}

// Collecting --------------------------------------------------------------------------------------

void harvest_place_devices(World *world, const Mission *mission) {
    SettingRange data = mission->settings.device_data;
    world->device_count = world_draw_count(world, DRAW_DEVICE_COUNT, 0, mission->settings.devices);
    const FixedList *fixed = &mission->settings.fixed.devices;
    MapCell sites[UAV_MAX_DEVICES];
    world_draw_cells(sites, world->device_count, world, DRAW_SITE, &mission->sites);
    for (uint32_t i = 0; i < world->device_count; i++) {
        double share = rng_uniform(world_bits(world, DRAW_DATA, i));
        float held = (float)(data.low + share * (data.high - data.low));
        if (fixed->count) {
            sites[i] = fixed_cell(fixed->items[i]);
            held = (float)fixed->items[i][2];
        }
        world->devices[i] = (GroundDevice){sites[i], held, held};
    }
}

// Serves the device with the best signal at (x, y), and returns the data that it sent.
static float play_slot(World *world, const Mission *mission, const DeviceSurvey *survey, float x,
                       float y, uint64_t key) {
    const Map *map = &mission->map;
    MapCell nearest = {(int16_t)rintf(x), (int16_t)rintf(y)}; // halves go to the even cell
    const uint8_t *visible = survey->visible + cell_index(map, nearest);
    GroundDevice *best = NULL;
    float best_snr = -INFINITY;
    for (uint32_t i = 0; i < world->device_count; i++) {
        GroundDevice *device = &world->devices[i];
        if (device->left == 0) continue;
        bool in_sight = visible[i * cell_count(map)];
        float std = mission->radio.std[in_sight];
        float snr = radio_log_snr(&mission->radio, x - (float)device->at.x, y - (float)device->at.y,
                                  in_sight);
        if (snr + LARGEST_NORMAL * std < best_snr) continue; // no draw could make it win
        snr += std * rng_normal(rng_split(key, i));
        if (snr <= best_snr) continue;
        best = device;
        best_snr = snr;
    }
    if (!best) return 0;
    float rate = radio_rate(best_snr), sent = MIN(rate, best->left);
    best->left -= sent;
    return sent;
}

float harvest_collect(World *world, const Mission *mission, const DeviceSurvey *survey,
                      MapCell from) {
    MapCell to = world->drones[world->turn].at;
    uint64_t key = world_bits(world, DRAW_SHADOWING, world->moves);
    int slots = mission->settings.radio.slots;
    float collected = 0;
    for (int slot = 1; slot <= slots; slot++) {
        float way = (float)slot / (float)slots;
        float x = (float)from.x + way * (float)(to.x - from.x);
        float y = (float)from.y + way * (float)(to.y - from.y);
        collected += play_slot(world, mission, survey, x, y, rng_split(key, (uint64_t)slot));
    }
    return collected;
}

float harvest_share(const World *world) {
    double held = 0, left = 0;
    for (uint32_t i = 0; i < world->device_count; i++) {
        held += world->devices[i].held;
        left += world->devices[i].left;
    }
    return held > 0 ? (float)(1 - left / held) : 0;
}

bool harvest_is_plausible(const World *world, const Mission *mission) {
    if (world->device_count > mission->settings.devices.high) return false;
    for (uint32_t i = 0; i < world->device_count; i++) {
        const GroundDevice *device = &world->devices[i];
        if (!map_contains(&mission->map, device->at.x, device->at.y) ||
            !(0 <= device->left && device->left <= device->held &&
              device->held <= (float)mission->settings.device_data.high))
            return false;
    }
    return true;
}

#include "actor/env/uav/world.h"

#include "common/base/rng.h"

_Static_assert(sizeof(World) == 32 + 8 * UAV_MAX_DRONES + 12 * UAV_MAX_DEVICES, "no padding");

// Starting ----------------------------------------------------------------------------------------

uint64_t world_bits(const World *world, Draw draw, uint64_t index) {
    return rng_bits(world->seed, RNG_ENVIRONMENT, draw, index);
}

uint32_t world_draw_count(const World *world, Draw draw, uint64_t index, SettingRange range) {
    return (uint32_t)range.low +
           rng_below(world_bits(world, draw, index), (uint32_t)(range.high - range.low) + 1);
}

void world_draw_cells(MapCell *chosen, uint32_t count, const World *world, Draw draw,
                      const CellList *list) {
    for (uint32_t found = 0, attempt = 0; found < count; attempt++) {
        MapCell cell =
            list->cells[rng_below(world_bits(world, draw, attempt), (uint32_t)list->count)];
        bool taken = false;
        for (uint32_t i = 0; i < found; i++) taken |= cell_equal(chosen[i], cell);
        if (!taken) chosen[found++] = cell;
    }
}

void world_launch(World *world, const Mission *mission, uint64_t seed) {
    *world = (World){.seed = seed};
    world->drone_count = world_draw_count(world, DRAW_DRONE_COUNT, 0, mission->settings.drones);
    const Scenario *fixed = &mission->settings.fixed;
    MapCell pads[UAV_MAX_DRONES];
    world_draw_cells(pads, world->drone_count, world, DRAW_PAD, &mission->pads);
    for (uint32_t i = 0; i < world->drone_count; i++) {
        uint32_t budget = world_draw_count(world, DRAW_BUDGET, i, mission->settings.budget);
        if (fixed->budgets.count) budget = (uint32_t)fixed->budgets.items[i][0];
        if (fixed->starts.count) pads[i] = fixed_cell(fixed->starts.items[i]);
        world->drones[i] = (Drone){pads[i], (uint16_t)budget, DRONE_FLYING};
    }
}

// Moving ------------------------------------------------------------------------------------------

bool world_forbids(const World *world, const Map *map, uint32_t drone, Move move) {
    MapCell from = world->drones[drone].at;
    if (move == UAV_HOVER) return false;
    if (move == UAV_LAND) return !(map_at(map, from.x, from.y) & MAP_LANDING);
    MapCell to = cell_beside(from, (int)move);
    if (map_at(map, to.x, to.y) & MAP_NO_FLY) return true;
    for (uint32_t i = 0; i < world->drone_count; i++)
        if (world->drones[i].state == DRONE_FLYING && cell_equal(world->drones[i].at, to))
            return true;
    return false;
}

float world_move(World *world, const Mission *mission, Move move) {
    const UavSettings *settings = &mission->settings;
    Drone *drone = &world->drones[world->turn];
    bool undone = world_forbids(world, &mission->map, world->turn, move);
    world->moves++;
    world->landing_attempts += move == UAV_LAND;
    world->boundary_events += undone && move != UAV_LAND;
    drone->budget--;
    if (move == UAV_LAND && !undone) {
        drone->state = DRONE_LANDED;
        return 0;
    }
    if (move < UAV_LAND && !undone) drone->at = cell_beside(drone->at, (int)move);

    float penalty = settings->move_penalty + (undone ? settings->boundary_penalty : 0);
    if (drone->budget > 0) return penalty;
    drone->state = DRONE_EMPTY;
    return penalty + settings->empty_penalty;
}

bool world_pass_turn(World *world) {
    for (uint32_t i = 0; i < world->drone_count; i++) {
        world->turn = (world->turn + 1) % world->drone_count;
        if (world->drones[world->turn].state == DRONE_FLYING) return true;
    }
    return false;
}

// Asking ------------------------------------------------------------------------------------------

static uint32_t count_drones(const World *world, int state) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < world->drone_count; i++) count += world->drones[i].state == state;
    return count;
}

bool world_is_over(const World *world) { return count_drones(world, DRONE_FLYING) == 0; }

bool world_all_landed(const World *world) {
    return count_drones(world, DRONE_LANDED) == world->drone_count;
}

bool world_is_plausible(const World *world, const Mission *mission) {
    if (world->drone_count > mission->settings.drones.high) return false;
    if (world->turn >= MAX(world->drone_count, 1)) return false;
    for (uint32_t i = 0; i < world->drone_count; i++) {
        const Drone *drone = &world->drones[i];
        if (map_at(&mission->map, drone->at.x, drone->at.y) & MAP_NO_FLY ||
            drone->state > DRONE_EMPTY || drone->budget > mission->settings.budget.high ||
            (drone->state == DRONE_FLYING && drone->budget == 0))
            return false;
    }
    return world_is_over(world) || world->drones[world->turn].state == DRONE_FLYING;
}

#include "tools/envs/uav/uav_pilots.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/rng.h"

// A move can use up two of the spare budget: itself, and the way back. So can going round a drone.
enum { DETOUR = 2 };

struct Pilot {
    const Mission *mission;
    PilotKind kind;
    Flight flight;
    MapCell *queue;
    int goal_count;          // that `moves_to_work` was measured for
    uint16_t *moves_to_work; // [height, width]
    uint16_t *moves_home;    // [height, width]  on `airspace`
    Map airspace;            // the map, with other drones as no-fly cells
};

Pilot *pilot_new(const Mission *mission, PilotKind kind) {
    const Map *map = &mission->map;
    Pilot *pilot = NEW(Pilot);
    *pilot = (Pilot){.mission = mission,
                     .kind = kind,
                     .queue = NEW_ARRAY(MapCell, cell_count(map)),
                     .moves_to_work = NEW_ARRAY(uint16_t, cell_count(map)),
                     .moves_home = NEW_ARRAY(uint16_t, cell_count(map)),
                     .airspace = {map->width, map->height, NEW_ARRAY(uint8_t, cell_count(map))}};
    if (flight_init(&pilot->flight, mission)) return pilot;
    pilot_free(pilot);
    return NULL;
}

void pilot_free(Pilot *pilot) {
    flight_free(&pilot->flight);
    map_free(&pilot->airspace);
    free(pilot->queue);
    free(pilot->moves_to_work);
    free(pilot->moves_home);
    free(pilot);
}

static bool allows(const Pilot *pilot, Move move) {
    const World *world = &pilot->flight.world;
    return !world_forbids(world, &pilot->mission->map, world->turn, move);
}

static Move random_move(const Pilot *pilot) {
    const World *world = &pilot->flight.world;
    const UavSettings *settings = &pilot->mission->settings;
    Move choices[UAV_ACTIONS] = {UAV_LAND};
    uint32_t count = 0;
    for (Move move = 0; move < world_action_count(pilot->mission); move++)
        if (!settings->mask || allows(pilot, move)) choices[count++] = move;
    return choices[rng_below(rng_bits(world->seed, RNG_EXPLORE, 1, world->moves), MAX(count, 1))];
}

// The script --------------------------------------------------------------------------------------

static int list_work(MapCell *goals, const Pilot *pilot) {
    const World *world = &pilot->flight.world;
    int count = 0;
    for (uint32_t i = 0; i < world->device_count; i++)
        if (world->devices[i].left > 0) goals[count++] = world->devices[i].at;
    const Map *map = &pilot->mission->map;
    const uint8_t *targets = pilot->flight.coverage.targets;
    for (int at = 0; targets && at < (int)cell_count(map); at++)
        if (targets[at] == TARGET_OPEN && !(map->cells[at] & MAP_NO_FLY))
            goals[count++] = (MapCell){(int16_t)(at % map->width), (int16_t)(at / map->width)};
    return count;
}

// Work only ever gets less, so the routes hold for as long as the count does.
static void measure_routes_to_work(Pilot *pilot) {
    int count = list_work(pilot->queue, pilot);
    if (count == pilot->goal_count) return;
    pilot->goal_count = count;
    routes_measure(pilot->moves_to_work, &pilot->mission->map, pilot->queue, count);
}

static void measure_routes_home(Pilot *pilot) {
    const World *world = &pilot->flight.world;
    const CellList *pads = &pilot->mission->pads;
    Map *airspace = &pilot->airspace;
    memcpy(airspace->cells, pilot->mission->map.cells, cell_count(airspace));
    for (uint32_t i = 0; i < world->drone_count; i++)
        if (i != world->turn && world->drones[i].state == DRONE_FLYING)
            airspace->cells[cell_index(airspace, world->drones[i].at)] |= MAP_NO_FLY;
    int count = 0;
    for (const MapCell *pad = pads->cells; pad < pads->cells + pads->count; pad++)
        if (!(map_at(airspace, pad->x, pad->y) & MAP_NO_FLY)) pilot->queue[count++] = *pad;
    routes_measure(pilot->moves_home, airspace, pilot->queue, count);
}

// Where no move leads nearer, it hovers if the task allows, and otherwise loses as little as it
// can.
static Move follow(const Pilot *pilot, const uint16_t *moves, MapCell here) {
    const Map *map = &pilot->mission->map;
    bool hovers = world_action_count(pilot->mission) > UAV_HOVER;
    Move best = hovers ? UAV_HOVER : UAV_LAND;
    int fewest = hovers ? moves[cell_index(map, here)] : NO_ROUTE + 1;
    for (Move move = 0; move < (Move)DIRECTIONS; move++) {
        if (!allows(pilot, move)) continue;
        int left = moves[cell_index(map, cell_beside(here, (int)move))];
        if (left >= fewest) continue;
        best = move;
        fewest = left;
    }
    return best;
}

static Move scripted_move(Pilot *pilot) {
    const World *world = &pilot->flight.world;
    const Drone *self = &world->drones[world->turn];
    int at = cell_index(&pilot->mission->map, self->at), home = pilot->mission->moves_home[at];
    int spare = self->budget - 1 - home, flying = 0;
    for (uint32_t i = 0; i < world->drone_count; i++)
        flying += world->drones[i].state == DRONE_FLYING;

    measure_routes_to_work(pilot);
    if (spare >= DETOUR * flying && pilot->moves_to_work[at] != NO_ROUTE)
        return follow(pilot, pilot->moves_to_work, self->at);
    if (home == 0) return UAV_LAND;
    measure_routes_home(pilot);
    return follow(pilot, pilot->moves_home, self->at);
}

void pilot_fly(Pilot *pilot, float metrics[UAV_METRICS], uint64_t seed, int64_t steps) {
    flight_begin(&pilot->flight, pilot->mission, seed, pilot->queue);
    pilot->goal_count = -1;
    for (World *world = &pilot->flight.world; steps > 0;) {
        uint32_t mover = world->turn;
        Move move = pilot->kind == PILOT_RANDOM ? random_move(pilot) : scripted_move(pilot);
        flight_play(&pilot->flight, pilot->mission, move);
        if (!world_pass_turn(world)) break;
        steps -= world->turn <= mover;
    }
    flight_report(metrics, &pilot->flight, pilot->mission);
}

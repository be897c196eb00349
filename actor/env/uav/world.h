// One episode's state, and how drones move in it. Their tasks are in harvest.h and coverage.h.
#pragma once

#include "actor/env/uav/mission.h"

// The first four are the directions of cell_beside.
typedef enum { UAV_NORTH, UAV_EAST, UAV_SOUTH, UAV_WEST, UAV_LAND, UAV_HOVER, UAV_ACTIONS } Move;

// The coverage task has no hovering.
static inline Move world_action_count(const Mission *mission) {
    return mission->settings.task == TASK_COVERAGE ? UAV_HOVER : UAV_ACTIONS;
}

enum { DRONE_FLYING, DRONE_LANDED, DRONE_EMPTY };

typedef struct {
    MapCell at;
    uint16_t budget; // actions left
    uint16_t state;
} Drone;

typedef struct {
    MapCell at;
    float held, left; // data at the start, and now
} GroundDevice;

// Saved as it is, so it has no padding. With no drone flying, as when zeroed, the episode is over.
typedef struct {
    uint64_t seed;
    uint32_t moves; // by all drones together
    uint32_t boundary_events, landing_attempts;
    uint32_t drone_count, device_count;
    uint32_t turn; // the drone that acts next
    Drone drones[UAV_MAX_DRONES];
    GroundDevice devices[UAV_MAX_DEVICES];
} World;

// What a draw from an episode's seed is for. Append, never renumber.
typedef enum {
    DRAW_DRONE_COUNT,
    DRAW_PAD,
    DRAW_BUDGET,
    DRAW_DEVICE_COUNT,
    DRAW_SITE,
    DRAW_DATA,
    DRAW_SHADOWING,
    DRAW_SHAPE_COUNT,
    DRAW_SHAPE,
    DRAW_TARGET_SHARE,
} Draw;

uint64_t world_bits(const World *world, Draw draw, uint64_t index);
uint32_t world_draw_count(const World *world, Draw draw, uint64_t index, SettingRange range);
// Fills `chosen` with distinct cells of the list, every choice as likely as any other.
void world_draw_cells(MapCell *chosen, uint32_t count, const World *world, Draw draw,
                      const CellList *list);

// Starts an episode, with drones on their pads and no devices yet.
void world_launch(World *world, const Mission *mission, uint64_t seed);

// Whether the rules would undo this action of this drone: a move off the map, into a no-fly cell or
// onto a flying drone, or a landing off a pad.
bool world_forbids(const World *world, const Map *map, uint32_t drone, Move move);

// Carries out the action of the drone whose turn it is, and returns what that costs in penalties.
float world_move(World *world, const Mission *mission, Move move);

// Gives the turn to the next flying drone, which may be the same. False if none is left.
bool world_pass_turn(World *world);

bool world_is_over(const World *world);
bool world_all_landed(const World *world);

// Whether the drones of a world from elsewhere are safe to play on.
bool world_is_plausible(const World *world, const Mission *mission);

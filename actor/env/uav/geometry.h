// Sight lines and shortest routes on a map.
#pragma once

#include <stdlib.h>

#include "actor/env/uav/map.h"

typedef struct {
    int16_t x, y;
} MapCell;

enum { DIRECTIONS = 4, NO_ROUTE = UINT16_MAX };

static inline bool cell_equal(MapCell a, MapCell b) { return a.x == b.x && a.y == b.y; }
static inline int cells_apart(MapCell a, MapCell b) { return abs(a.x - b.x) + abs(a.y - b.y); }
static inline int cell_index(const Map *map, MapCell cell) { return cell.y * map->width + cell.x; }
static inline size_t cell_count(const Map *map) { return (size_t)map->width * (size_t)map->height; }

// The neighbour to the north (y + 1), east, south or west, for a direction of 0 to 3.
static inline MapCell cell_beside(MapCell cell, int direction) {
    static const MapCell steps[DIRECTIONS] = {{0, 1}, {1, 0}, {0, -1}, {-1, 0}};
    return (MapCell){(int16_t)(cell.x + steps[direction].x),
                     (int16_t)(cell.y + steps[direction].y)};
}

// Sets visible[height, width] to 1 where a ray from `from` to some cell of the border arrives
// before any obstacle, and to 0 elsewhere. An obstacle is itself never visible.
void sight_cast(uint8_t *visible, const Map *map, MapCell from);
// The same, with rays that end after `steps` cells.
void sight_cast_near(uint8_t *visible, const Map *map, MapCell from, int steps);

// Sets moves[height, width] to the fewest moves to any of the first `goal_count` cells of `queue`,
// or to NO_ROUTE. A route enters no-fly cells only to end at a goal among them. `queue` has room
// for every cell.
void routes_measure(uint16_t *moves, const Map *map, MapCell *queue, int goal_count);

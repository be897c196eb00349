#include "actor/env/uav/geometry.h"

#include <stdlib.h>
#include <string.h>

// A ray steps along one axis at a time, so it cannot slip between buildings that touch at a corner.
static void cast_ray(uint8_t *visible, const Map *map, MapCell from, int to_x, int to_y,
                     int steps) {
    int dx = abs(to_x - from.x), dy = abs(to_y - from.y), error = dx - dy;
    int step_x = to_x > from.x ? 1 : -1, step_y = to_y > from.y ? map->width : -map->width;
    int at = cell_index(map, from);
    for (int left = MIN(dx + dy, steps); !(map->cells[at] & MAP_OBSTACLE); left--) {
        visible[at] = 1;
        if (left == 0) return;
        bool along_x = 4 * error > dx - dy;
        error += along_x ? -dy : dx;
        at += along_x ? step_x : step_y;
    }
}

void sight_cast_near(uint8_t *visible, const Map *map, MapCell from, int steps) {
    memset(visible, 0, cell_count(map));
    for (int x = 0; x < map->width; x++) {
        cast_ray(visible, map, from, x, 0, steps);
        cast_ray(visible, map, from, x, map->height - 1, steps);
    }
    for (int y = 1; y < map->height - 1; y++) {
        cast_ray(visible, map, from, 0, y, steps);
        cast_ray(visible, map, from, map->width - 1, y, steps);
    }
}

void sight_cast(uint8_t *visible, const Map *map, MapCell from) {
    sight_cast_near(visible, map, from, map->width + map->height);
}

void routes_measure(uint16_t *moves, const Map *map, MapCell *queue, int goal_count) {
    for (size_t i = 0; i < cell_count(map); i++) moves[i] = NO_ROUTE;
    for (int i = 0; i < goal_count; i++) moves[cell_index(map, queue[i])] = 0;
    for (int head = 0, tail = goal_count; head < tail; head++) {
        int from = cell_index(map, queue[head]);
        uint8_t closed = map->cells[from] & MAP_NO_FLY ? 0 : MAP_NO_FLY;
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            MapCell next = cell_beside(queue[head], direction);
            if (!map_contains(map, next.x, next.y)) continue;
            int to = cell_index(map, next);
            if (moves[to] != NO_ROUTE || map->cells[to] & closed) continue;
            moves[to] = (uint16_t)(moves[from] + 1);
            queue[tail++] = next;
        }
    }
}

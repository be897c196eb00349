#include "actor/env/uav/map.h"

#include <stdlib.h>

void map_free(Map *map) {
    free(map->cells);
    *map = (Map){0};
}

int map_count(const Map *map, uint8_t flags) {
    int count = 0;
    for (int i = 0; i < map->width * map->height; i++) count += (map->cells[i] & flags) == flags;
    return count;
}

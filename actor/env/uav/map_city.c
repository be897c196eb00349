// Makes up a city. Streets run right across it in both directions and around its edge, and each
// block between them is of one kind, so nothing that can be flown over is ever walled in.
#include "actor/env/uav/map.h"
#include "common/base/memory.h"
#include "common/base/rng.h"

enum { SHORTEST_BLOCK = 3, LONGEST_BLOCK = 6, STREET = 2, PAD = 3 };

// Equally likely. The shares come out near those of the paper's Manhattan.
static const uint8_t block_kinds[] = {
    0,
    MAP_NO_FLY,
    MAP_OBSTACLE,
    MAP_OBSTACLE,
    MAP_OBSTACLE,
    MAP_NO_FLY | MAP_OBSTACLE,
    MAP_NO_FLY | MAP_OBSTACLE,
    MAP_NO_FLY | MAP_OBSTACLE,
};

// Numbers the blocks along one axis from 1. Streets stay 0.
static void divide(int *blocks, int side, uint64_t key) {
    int start = 1;
    for (int block = 1; start < side - 1; block++) {
        uint64_t bits = rng_split(key, (uint64_t)block);
        int end = start + SHORTEST_BLOCK + (int)rng_below(bits, LONGEST_BLOCK - SHORTEST_BLOCK + 1);
        for (int i = start; i < end && i < side - 1; i++) blocks[i] = block;
        start = end + STREET;
    }
}

// In opposite corners, where they touch the street around the edge.
static void add_pads(Map *map) {
    int side = map->width < map->height ? map->width : map->height;
    int pad = side < 4 * PAD ? 2 : PAD;
    int last = map->width * map->height - 1;
    for (int y = 0; y < pad; y++)
        for (int x = 0; x < pad; x++)
            map->cells[y * map->width + x] = map->cells[last - y * map->width - x] = MAP_LANDING;
}

bool map_generate(Map *map, int width, int height, uint64_t seed, Error *err) {
    *map = (Map){0};
    if (width < MAP_MIN_CITY_SIDE || width > MAP_MAX_SIDE || height < MAP_MIN_CITY_SIDE ||
        height > MAP_MAX_SIDE)
        return bad_input(err, "a generated city has sides of %d to %d cells, not %d x %d",
                         MAP_MIN_CITY_SIDE, MAP_MAX_SIDE, width, height);
    *map = (Map){width, height, NEW_ARRAY(uint8_t, width * height)};
    uint64_t key = rng_bits(seed, RNG_ENVIRONMENT, 0, 0);
    int columns[MAP_MAX_SIDE] = {0}, rows[MAP_MAX_SIDE] = {0};
    divide(columns, width, rng_split(key, 0));
    divide(rows, height, rng_split(key, 1));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            if (!columns[x] || !rows[y]) continue;
            uint64_t bits =
                rng_bits(seed, RNG_ENVIRONMENT, (uint64_t)columns[x], (uint64_t)rows[y]);
            map->cells[y * width + x] = block_kinds[rng_below(bits, COUNT_OF(block_kinds))];
        }
    add_pads(map);
    return true;
}

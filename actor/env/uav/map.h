// The city that the drones fly over: a grid of flags, read from a PNG or made up from a seed.
#pragma once

#include "actor/env/env.h"
#include "common/base/error.h"

// One for each colour channel of the picture: red, green and blue.
enum { MAP_NO_FLY = 1, MAP_OBSTACLE = 2, MAP_LANDING = 4 };

// At the limit, a table of sight lines between all cells would take 512 MB even as bits, so work
// them out for each device. Coordinates fit in a byte.
enum { MAP_MAX_SIDE = 256, MAP_MIN_CITY_SIDE = 4 };

#define MAP_COLOUR_CODE                                                                        \
    "each pixel is a cell: red forbids flying, "                                               \
    "green blocks radio, and blue is for starting and landing (so black is free, green a low " \
    "building, yellow a tall one and pure blue a pad)"

// Starts as {0}.
typedef struct {
    int width, height;
    uint8_t *cells; // [height, width]  MAP_* flags; x is the picture's column and y its row
} Map;

// Whether the file starts or is named like a picture of any kind.
bool map_is_picture(const RondoFile *file);

// Takes any PNG; transparent cells are free. The map has a landing cell that is not no-fly.
bool map_read(Map *map, const RondoFile *file, Error *err);

// Blocks of buildings between streets, and two pads. Every cell that may be flown over can be
// reached from both pads, which have at least eight cells in all.
bool map_generate(Map *map, int width, int height, uint64_t seed, Error *err);

void map_free(Map *map);

// The cells that have all of these flags.
int map_count(const Map *map, uint8_t flags);

static inline bool map_contains(const Map *map, int x, int y) {
    return x >= 0 && x < map->width && y >= 0 && y < map->height;
}

// Beyond the edge there is neither flying nor radio.
static inline uint8_t map_at(const Map *map, int x, int y) {
    return map_contains(map, x, y) ? map->cells[y * map->width + x] : MAP_NO_FLY | MAP_OBSTACLE;
}

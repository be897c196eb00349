// `rondo data` for the maps that drones fly over.
#include <stdio.h>

#include "actor/env/uav/map.h"
#include "common/base/text.h"
#include "tools/envs/uav/uav_extras.h"

enum { PICTURE_SIDE = 64 };

// By flags. A landing cell in a no-fly zone is of no use, and is drawn as the zone.
static const char symbols[] = ".xo#LxL#";

// A character for a square of cells: a pad if it holds one, or else its commonest kind.
static char symbol_of_square(const Map *map, int left, int top, int side) {
    int counts[sizeof symbols] = {0}, commonest = 0;
    for (int y = top; y < MIN(top + side, map->height); y++)
        for (int x = left; x < MIN(left + side, map->width); x++) {
            int flags = map_at(map, x, y);
            if (symbols[flags] == symbols[MAP_LANDING]) return symbols[flags];
            if (++counts[flags] > counts[commonest]) commonest = flags;
        }
    return symbols[commonest];
}

static void print_text(const Map *map, const char *file_name) {
    char name[256];
    text_copy(name, sizeof name, file_name);
    text_make_printable(name);
    printf("%s: a map of %d x %d cells\n", name, map->width, map->height);
    printf("  no-fly (red)      %5d\n", map_count(map, MAP_NO_FLY));
    printf("  obstacle (green)  %5d\n", map_count(map, MAP_OBSTACLE));
    printf("  landing (blue)    %5d\n\n", map_count(map, MAP_LANDING));
    int side = (MAX(map->width, map->height) + PICTURE_SIDE - 1) / PICTURE_SIDE;
    for (int y = 0; y < map->height; y += side) {
        printf("  ");
        for (int x = 0; x < map->width; x += side) putchar(symbol_of_square(map, x, y, side));
        putchar('\n');
    }
    printf("\n  . free   x no-fly   o low building   # tall building   L landing\n");
    if (side > 1) printf("  Each character stands for %d x %d cells.\n", side, side);
}

static bool describe(const RondoSetup *setup, DataFormat format, Error *err) {
    if (format == DATA_AS_CSV) return bad_input(err, "--csv is for candles, and this is a picture");
    if (setup->file_count > 1)
        return bad_input(err, "give one map at a time, not %u files", setup->file_count);
    Map map;
    if (!map_read(&map, setup->files, err)) return false;
    if (format == DATA_AS_TEXT)
        print_text(&map, setup->files->name);
    else
        printf(
            "{\"width\": %d, \"height\": %d, \"no_fly\": %d, \"obstacle\": %d, \"landing\": %d}\n",
            map.width, map.height, map_count(&map, MAP_NO_FLY), map_count(&map, MAP_OBSTACLE),
            map_count(&map, MAP_LANDING));
    map_free(&map);
    return true;
}

const DataKind map_data = {
    .options = (const RondoOption[]){{0}}, .claims = map_is_picture, .describe = describe};

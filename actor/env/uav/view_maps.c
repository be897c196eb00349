// The paper pads the map to 2N - 1 cells a side, with the drone in the middle, and then pools and
// crops that. We never build it: a pooled square's flags come from four corners of a table of sums,
// and the few drones and devices are added where they fall.
#include <math.h>
#include <string.h>

#include "actor/env/uav/view.h"

// A grid of squares laid over the map and beyond it.
typedef struct {
    int left, top; // in cells
    int columns, rows;
    int side; // of a square
    int layers;
} Lens;

static int layers_of(const Mission *mission) {
    return mission->settings.task == TASK_COVERAGE ? (int)COVERAGE_LAYERS : (int)VIEW_LAYERS;
}

static Lens global_lens(const Mission *mission, MapCell centre) {
    int width = mission->map.width, height = mission->map.height;
    int side = mission->settings.global_pool;
    return (Lens){centre.x - (width - 1),
                  centre.y - (height - 1),
                  (2 * width - 1) / side,
                  (2 * height - 1) / side,
                  side,
                  layers_of(mission)};
}

static Lens local_lens(const Mission *mission, MapCell centre) {
    int size = mission->settings.local_size;
    return (Lens){centre.x - size / 2, centre.y - size / 2, size, size, 1, layers_of(mission)};
}

static int within(int value, int most) { return MIN(MAX(value, 0), most); }

static void paint_map(float *image, const Mission *mission, Lens lens) {
    const Map *map = &mission->map;
    int area = lens.side * lens.side, across = map->width + 1;
    for (int row = 0, y = lens.top; row < lens.rows; row++, y += lens.side) {
        int top = within(y, map->height), bottom = within(y + lens.side, map->height);
        int32_t(*upper)[MAP_LAYERS] = &mission->sums[(ptrdiff_t)top * across];
        int32_t(*lower)[MAP_LAYERS] = &mission->sums[(ptrdiff_t)bottom * across];
        for (int column = 0, x = lens.left; column < lens.columns; column++, x += lens.side) {
            int left = within(x, map->width), right = within(x + lens.side, map->width);
            int outside = area - (right - left) * (bottom - top);
            for (int layer = 0; layer < MAP_LAYERS; layer++) {
                int count = lower[right][layer] - lower[left][layer] - upper[right][layer] +
                            upper[left][layer] + (1 << layer == MAP_LANDING ? 0 : outside);
                image[layer] = (float)count / (float)area;
            }
            image += lens.layers;
        }
    }
}

static void paint_cell(float *image, Lens lens, MapCell cell, int layer, float value) {
    int x = cell.x - lens.left, y = cell.y - lens.top;
    if (x < 0 || y < 0 || x >= lens.columns * lens.side || y >= lens.rows * lens.side) return;
    int square = y / lens.side * lens.columns + x / lens.side;
    image[square * lens.layers + layer] += value / (float)(lens.side * lens.side);
}

static void paint_coverage(float *image, const Viewpoint *from, Lens lens) {
    const Map *map = &from->mission->map;
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++)
            if (from->coverage->targets[y * map->width + x] == TARGET_OPEN)
                paint_cell(image, lens, (MapCell){(int16_t)x, (int16_t)y}, LAYER_TARGETS, 1);
    for (uint32_t i = 0; i < from->world->drone_count; i++)
        if (i != from->drone && from->world->drones[i].state == DRONE_FLYING)
            paint_cell(image, lens, from->world->drones[i].at, LAYER_NO_FLY, 1);
}

static void paint_harvest(float *image, const World *world, Lens lens) {
    for (uint32_t i = 0; i < world->device_count; i++)
        paint_cell(image, lens, world->devices[i].at, LAYER_DATA, world->devices[i].left);
    for (const Drone *drone = world->drones; drone < world->drones + world->drone_count; drone++) {
        if (drone->state != DRONE_FLYING) continue;
        paint_cell(image, lens, drone->at, LAYER_DRONES, 1);
        paint_cell(image, lens, drone->at, LAYER_BUDGET, drone->budget);
    }
}

static void paint(float *image, const Viewpoint *from, Lens lens) {
    memset(image, 0,
           (size_t)lens.rows * (size_t)lens.columns * (size_t)lens.layers * sizeof(float));
    paint_map(image, from->mission, lens);
    if (from->mission->settings.task == TASK_COVERAGE)
        paint_coverage(image, from, lens);
    else
        paint_harvest(image, from->world, lens);
}

static void write_maps(float *const *frames, const Viewpoint *from) {
    const Drone *drone = &from->world->drones[from->drone];
    paint(frames[FIELD_GLOBAL], from, global_lens(from->mission, drone->at));
    paint(frames[FIELD_LOCAL], from, local_lens(from->mission, drone->at));
    frames[FIELD_BUDGET][0] = drone->budget;
}

static RondoField shaped_by(RondoField field, Lens lens) {
    field.rank = 3;
    field.shape[0] = (uint32_t)lens.rows;
    field.shape[1] = (uint32_t)lens.columns;
    field.shape[2] = (uint32_t)lens.layers;
    return field;
}

static void describe_maps(RondoSpec *spec, const Mission *mission) {
    RondoField *fields = spec->fields;
    spec->field_count = MAPS_FIELDS;
    fields[FIELD_GLOBAL] =
        shaped_by((RondoField){.name = "global"}, global_lens(mission, (MapCell){0}));
    fields[FIELD_LOCAL] =
        shaped_by((RondoField){.name = "local"}, local_lens(mission, (MapCell){0}));
    fields[FIELD_BUDGET] = (RondoField){.name = "budget", .rank = 1, .shape = {1}};
    for (int i = 0; i < MAPS_FIELDS; i++) {
        fields[i].type = RONDO_F32;
        fields[i].history = 1;
        fields[i].high = INFINITY;
    }
}

const View maps_view = {describe_maps, write_maps};

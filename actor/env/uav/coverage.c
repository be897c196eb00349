#include "actor/env/uav/coverage.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/rng.h"

bool coverage_init(Coverage *coverage, const Map *map) {
    *coverage = (Coverage){.targets = calloc(cell_count(map), 1),
                           .visible = malloc(cell_count(map)),
                           .reaches = malloc(cell_count(map) * sizeof(uint32_t)),
                           .yields = malloc(cell_count(map)),
                           .firsts = malloc(cell_count(map)),
                           .queue = malloc(cell_count(map) * sizeof(MapCell))};
    return coverage->targets && coverage->visible && coverage->reaches && coverage->yields &&
           coverage->firsts && coverage->queue;
}

void coverage_free(Coverage *coverage) {
    free(coverage->targets);
    free(coverage->visible);
    free(coverage->reaches);
    free(coverage->yields);
    free(coverage->firsts);
    free(coverage->queue);
}

// Targets -----------------------------------------------------------------------------------------
//
// Shapes grow from their centres, all together, until their union has the size that was drawn, so
// no draw is ever rejected, on any map.

typedef enum { SHAPE_RECTANGLE, SHAPE_ELLIPSE, SHAPE_TRIANGLE, SHAPE_KINDS } ShapeKind;
enum { LEAST_SQUEEZE = 4, SQUEEZES = 9 };

typedef struct {
    ShapeKind kind;
    MapCell centre;
    int squeeze_x, squeeze_y; // the more, the slower it grows that way
    int direction;            // in which a triangle points
} TargetShape;

static TargetShape draw_shape(uint64_t key, const CellList *centres) {
    return (TargetShape){(ShapeKind)rng_below(rng_split(key, 0), SHAPE_KINDS),
                         centres->cells[rng_below(rng_split(key, 1), (uint32_t)centres->count)],
                         LEAST_SQUEEZE + (int)rng_below(rng_split(key, 2), SQUEEZES),
                         LEAST_SQUEEZE + (int)rng_below(rng_split(key, 3), SQUEEZES),
                         (int)rng_below(rng_split(key, 4), DIRECTIONS)};
}

// The square of the size at which the shape reaches a cell.
static uint32_t reach_of(TargetShape shape, int x, int y) {
    int u = (x - shape.centre.x) * shape.squeeze_x, v = (y - shape.centre.y) * shape.squeeze_y;
    if (shape.kind == SHAPE_ELLIPSE) return (uint32_t)(u * u + v * v);
    if (shape.kind == SHAPE_RECTANGLE) return (uint32_t)MAX(u * u, v * v);
    MapCell tip = cell_beside((MapCell){0}, shape.direction);
    int along = u * tip.x + v * tip.y, across = abs(u * tip.y - v * tip.x);
    int size = MAX(-along, across + along / 2);
    return (uint32_t)(size * size);
}

static size_t count_below(const uint32_t *reaches, size_t cells, uint32_t limit) {
    size_t count = 0;
    for (size_t i = 0; i < cells; i++) count += reaches[i] < limit;
    return count;
}

// Marks the `wanted` cells that are reached first. Ties go to the earlier cell.
static void mark_first_reached(uint8_t *targets, const uint32_t *reaches, size_t cells,
                               size_t wanted) {
    uint32_t limit = 0;
    for (uint32_t bit = 1u << 31; bit; bit >>= 1)
        if (count_below(reaches, cells, limit | bit) < wanted) limit |= bit;
    size_t ties = wanted - count_below(reaches, cells, limit);
    for (size_t i = 0; i < cells; i++) {
        bool takes_tie = reaches[i] == limit && ties > 0;
        ties -= takes_tie;
        if (reaches[i] < limit || takes_tie) targets[i] = TARGET_OPEN;
    }
}

static void grow_shapes(Coverage *coverage, const World *world, const Mission *mission) {
    const Map *map = &mission->map;
    size_t cells = cell_count(map);
    memset(coverage->reaches, 0xff, cells * sizeof(uint32_t));
    uint32_t count = world_draw_count(world, DRAW_SHAPE_COUNT, 0, mission->settings.shapes);
    for (uint32_t i = 0; i < count; i++) {
        TargetShape shape = draw_shape(world_bits(world, DRAW_SHAPE, i), &mission->sites);
        for (int y = 0, at = 0; y < map->height; y++)
            for (int x = 0; x < map->width; x++, at++) {
                uint32_t reach = reach_of(shape, x, y);
                coverage->reaches[at] = MIN(coverage->reaches[at], reach);
            }
    }
    SettingRange shares = mission->settings.target_share;
    double share = shares.low + rng_uniform(world_bits(world, DRAW_TARGET_SHARE, 0)) *
                                    (shares.high - shares.low);
    size_t wanted = (size_t)lround(share * (double)cells);
    mark_first_reached(coverage->targets, coverage->reaches, cells, MAX(wanted, 1));
    for (size_t i = 0; i < cells; i++)
        if (map->cells[i] & MAP_OBSTACLE) coverage->targets[i] = TARGET_NONE;
}

void coverage_place_targets(Coverage *coverage, const World *world, const Mission *mission) {
    memset(coverage->targets, TARGET_NONE, cell_count(&mission->map));
    if (!scenario_mark_targets(coverage->targets, &mission->settings.fixed, &mission->map))
        grow_shapes(coverage, world, mission);
    coverage_survey(coverage, mission);
}

// Covering ----------------------------------------------------------------------------------------

static bool is_in_shot(const Mission *mission, int from, int dx, int dy) {
    int reach = mission->settings.camera_reach;
    return mission->shots[from][dy + reach] >> (dx + reach) & 1;
}

// Adds to the yield of each cell from which the target is seen.
static void change_yields(Coverage *coverage, const Mission *mission, int target, int change) {
    const Map *map = &mission->map;
    int reach = mission->settings.camera_reach, u = target % map->width, v = target / map->width;
    for (int y = MAX(v - reach, 0); y <= MIN(v + reach, map->height - 1); y++)
        for (int x = MAX(u - reach, 0); x <= MIN(u + reach, map->width - 1); x++) {
            int at = y * map->width + x;
            coverage->yields[at] += (uint8_t)(change * is_in_shot(mission, at, u - x, v - y));
        }
}

void coverage_survey(Coverage *coverage, const Mission *mission) {
    if (!mission->shots) return;
    memset(coverage->yields, 0, cell_count(&mission->map));
    for (int at = 0; at < (int)cell_count(&mission->map); at++)
        if (coverage->targets[at] == TARGET_OPEN) change_yields(coverage, mission, at, 1);
}

int coverage_photograph(Coverage *coverage, const Mission *mission, MapCell from) {
    const Map *map = &mission->map;
    int reach = mission->settings.camera_reach, covered = 0;
    if (!mission->shots) sight_cast_near(coverage->visible, map, from, 2 * reach);
    for (int y = MAX(from.y - reach, 0); y <= MIN(from.y + reach, map->height - 1); y++)
        for (int x = MAX(from.x - reach, 0); x <= MIN(from.x + reach, map->width - 1); x++) {
            int at = y * map->width + x;
            if (coverage->targets[at] != TARGET_OPEN) continue;
            bool seen = mission->shots
                            ? is_in_shot(mission, cell_index(map, from), x - from.x, y - from.y)
                            : coverage->visible[at];
            if (!seen) continue;
            coverage->targets[at] = TARGET_COVERED;
            if (mission->shots) change_yields(coverage, mission, at, -1);
            covered++;
        }
    return covered;
}

float coverage_share(const Coverage *coverage, const Map *map) {
    int all = 0, covered = 0;
    for (size_t i = 0; i < cell_count(map); i++) {
        all += coverage->targets[i] != TARGET_NONE;
        covered += coverage->targets[i] == TARGET_COVERED;
    }
    return all ? (float)covered / (float)all : 0;
}

bool coverage_is_plausible(const uint8_t *targets, const Map *map) {
    for (size_t i = 0; i < cell_count(map); i++)
        if (targets[i] > (map->cells[i] & MAP_OBSTACLE ? TARGET_NONE : TARGET_COVERED))
            return false;
    return true;
}

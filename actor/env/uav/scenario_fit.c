#include "actor/env/uav/scenario_fit.h"

#include <stdlib.h>

#include "common/base/memory.h"

static bool check_inside(const double *xy, const char *name, const Map *map, Error *err) {
    if (xy[0] >= 0 && xy[0] < map->width && xy[1] >= 0 && xy[1] < map->height) return true;
    return bad_input(err, "env.%s: %g,%g is off the map, where x is 0 to %d and y is 0 to %d", name,
                     xy[0], xy[1], map->width - 1, map->height - 1);
}

// Each says what is wrong with a cell of these flags, or NULL.
static const char *fault_of_start(uint8_t flags) {
    if (flags & MAP_NO_FLY) return "a no-fly cell";
    return flags & MAP_LANDING ? NULL : "not a landing cell";
}

static const char *fault_of_site(uint8_t flags) {
    if (flags & MAP_OBSTACLE) return "in a building";
    return flags & MAP_LANDING ? "a landing cell" : NULL;
}

static bool check_cells(const FixedList *list, const char *name, const char *(*fault_of)(uint8_t),
                        const Map *map, Error *err) {
    for (int i = 0; i < list->count; i++) {
        if (!check_inside(list->items[i], name, map, err)) return false;
        Cell cell = fixed_cell(list->items[i]);
        const char *fault = fault_of(map_at(map, cell.x, cell.y));
        for (int earlier = 0; earlier < i; earlier++)
            if (cell_equal(fixed_cell(list->items[earlier]), cell)) fault = "given twice";
        if (fault)
            return bad_input(err,
                             "env.%s: %d,%d is %s (x is the map's column and y its row, from 0,0 "
                             "at the top left)",
                             name, cell.x, cell.y, fault);
    }
    return true;
}

int scenario_mark_targets(uint8_t *cells, const Scenario *scenario, const Map *map) {
    int count = 0;
    for (int i = 0; i < scenario->targets.count; i++) {
        const double *corners = scenario->targets.items[i];
        Cell a = fixed_cell(corners), b = fixed_cell(corners + 2);
        for (int y = MIN(a.y, b.y); y <= MAX(a.y, b.y); y++)
            for (int x = MIN(a.x, b.x); x <= MAX(a.x, b.x); x++) {
                if (map_at(map, x, y) & MAP_OBSTACLE) continue;
                count += !cells[y * map->width + x];
                cells[y * map->width + x] = 1;
            }
    }
    return count;
}

static bool check_targets(const Scenario *scenario, const Map *map, Error *err) {
    for (int i = 0; i < scenario->targets.count; i++)
        if (!check_inside(scenario->targets.items[i], "fixed_targets", map, err) ||
            !check_inside(scenario->targets.items[i] + 2, "fixed_targets", map, err))
            return false;
    uint8_t *cells = NEW_ARRAY(uint8_t, cell_count(map));
    bool ok = !scenario->targets.count || scenario_mark_targets(cells, scenario, map) > 0;
    free(cells);
    return ok || bad_input(err, "env.fixed_targets: all of its cells are in buildings");
}

bool scenario_check_fit(const Scenario *scenario, const Map *map, Error *err) {
    return check_cells(&scenario->starts, "fixed_starts", fault_of_start, map, err) &&
           check_cells(&scenario->devices, "fixed_devices", fault_of_site, map, err) &&
           check_targets(scenario, map, err);
}

#include "actor/env/uav/scenario.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/number.h"

typedef struct {
    const char *example;
    int most;           // items
    int numbers, whole; // in an item; the first `whole` of them have no fraction
    double low, high;   // of the number that is no coordinate, if `high` is not 0
} Form;

static const Form starts_form = {"X,Y X,Y", UAV_MAX_DRONES, 2, 2, 0, 0};
static const Form budgets_form = {"BUDGET BUDGET", UAV_MAX_DRONES, 1, 1, 1, UAV_MAX_BUDGET};
static const Form devices_form = {"X,Y,DATA X,Y,DATA", UAV_MAX_DEVICES, 3, 2,
                                  UAV_LEAST_DATA,      UAV_MOST_DATA};
static const Form targets_form = {"X,Y,X,Y X,Y,X,Y", FIXED_MAX_ITEMS, 4, 4, 0, 0};

static const char SEPARATORS[] = " \t,;()[]";

static bool read_item(double *item, const char **text, Form form) {
    for (int i = 0; i < form.numbers; i++) {
        char word[64];
        size_t length = strcspn(*text, SEPARATORS), gap = strspn(*text + length, SEPARATORS);
        if (!text_format(word, sizeof word, "%.*s", (int)length, *text) ||
            !number_read_real(&item[i], word) || (i < form.whole && item[i] != floor(item[i])) ||
            (i + 1 < form.numbers && !memchr(*text + length, ',', gap)))
            return false;
        *text += length + gap;
    }
    return true;
}

static bool read_list(FixedList *list, const RondoValue *value, Form form, Error *err) {
    list->count = 0;
    for (const char *text = value->text + strspn(value->text, SEPARATORS); *text; list->count++) {
        if (list->count == form.most)
            return bad_input(err, "env.%s lists more than %d", value->name, form.most);
        double *item = list->items[list->count];
        if (!read_item(item, &text, form))
            return bad_input(err, "env.%s: item %d of \"%.100s\" does not fit the form \"%s\"",
                             value->name, list->count + 1, value->text, form.example);
        double amount = item[form.numbers - 1];
        if (form.high != 0 && !(form.low <= amount && amount <= form.high))
            return bad_input(err, "env.%s: %g is not within %g to %g", value->name, amount,
                             form.low, form.high);
    }
    return true;
}

bool scenario_read(Scenario *scenario, const RondoValue *values, Error *err) {
    if (!read_list(&scenario->starts, &values[0], starts_form, err) ||
        !read_list(&scenario->budgets, &values[1], budgets_form, err) ||
        !read_list(&scenario->devices, &values[2], devices_form, err) ||
        !read_list(&scenario->targets, &values[3], targets_form, err))
        return false;
    int starts = scenario->starts.count, budgets = scenario->budgets.count;
    if (!starts || !budgets || starts == budgets) return true;
    return bad_input(err, "env.%s lists %d and env.%s %d; each drone needs one of both",
                     values[0].name, starts, values[1].name, budgets);
}

// Against the map ---------------------------------------------------------------------------------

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
        MapCell cell = fixed_cell(list->items[i]);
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
        MapCell a = fixed_cell(corners), b = fixed_cell(corners + 2);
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

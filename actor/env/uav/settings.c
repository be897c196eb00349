#include "actor/env/uav/settings.h"

#include <math.h>
#include <string.h>

#include "actor/env/uav/map.h"
#include "common/base/number.h"

enum {
    MAP,
    CITY_WIDTH,
    CITY_HEIGHT,
    CITY_SEED,
    DRONES,
    BUDGET,
    DEVICES,
    DEVICE_DATA,
    DATA_REWARD,
    MOVE_PENALTY,
    BOUNDARY_PENALTY,
    EMPTY_PENALTY,
    SLOTS,
    EDGE_SNR,
    LOS_EXPONENT,
    NLOS_EXPONENT,
    LOS_VARIANCE,
    NLOS_VARIANCE,
    ALTITUDE,
    CELL_SIZE,
    VIEW,
    GLOBAL_POOL,
    LOCAL_SIZE,
    MASK,
    TASK,
    SHAPES,
    TARGET_SHARE,
    CELL_REWARD,
    CAMERA_REACH,
    FIXED_STARTS, // these four in the order of a Scenario
    FIXED_BUDGETS,
    FIXED_DEVICES,
    FIXED_TARGETS,
};

enum { MAX_SHAPES = 64 };

const RondoOption uav_options[] = {
    [MAP] = {"map", RONDO_OPTION_TEXT, "",
             .help = "a PNG with a pixel for each cell; without it, a generated city"},
    [CITY_WIDTH] = {"city_width", RONDO_OPTION_INT, "32", "cells across the generated city",
                    .min = MAP_MIN_CITY_SIDE, .max = MAP_MAX_SIDE},
    [CITY_HEIGHT] = {"city_height", RONDO_OPTION_INT, "32", "cells down the generated city",
                     .min = MAP_MIN_CITY_SIDE, .max = MAP_MAX_SIDE},
    [CITY_SEED] = {"city_seed", RONDO_OPTION_INT, "1", "fixes the generated city",
                   .max = UINT32_MAX},
    [DRONES] = {"drones", RONDO_OPTION_TEXT, "1-3",
                .help = "drones in an episode: a number or a range, up to 16"},
    [BUDGET] = {"budget", RONDO_OPTION_TEXT, "50-150",
                .help = "each drone's actions: a number or a range, up to 10000"},
    [DEVICES] = {"devices", RONDO_OPTION_TEXT, "3-10",
                 .help = "devices in an episode: a number or a range, up to 32"},
    [DEVICE_DATA] = {"device_data", RONDO_OPTION_TEXT, "5-20",
                     .help = "the data that each device holds: a number or a range"},
    [DATA_REWARD] = {"data_reward", RONDO_OPTION_REAL, "1",
                     "what each drone earns for a unit of data that any of them collects",
                     .max = 1e6},
    [MOVE_PENALTY] = {"move_penalty", RONDO_OPTION_REAL, "0.1",
                      "the cost of every action but a landing", .max = 1e6},
    [BOUNDARY_PENALTY] = {"boundary_penalty", RONDO_OPTION_REAL, "1",
                          "the cost of a blocked move, or of trying to land off a pad", .max = 1e6},
    [EMPTY_PENALTY] = {"empty_penalty", RONDO_OPTION_REAL, "250",
                       "the cost of running out of budget in the air", .max = 1e6},
    [SLOTS] = {"slots", RONDO_OPTION_INT, "4", "radio slots in each move", .min = 1, .max = 64},
    [EDGE_SNR] = {"edge_snr", RONDO_OPTION_REAL, "-25",
                  "the signal-to-noise ratio in dB, in sight, over half the map's diagonal",
                  .min = -100, .max = 100},
    [LOS_EXPONENT] = {"los_exponent", RONDO_OPTION_REAL, "2.27",
                      "the path loss exponent in line of sight", .max = 10},
    [NLOS_EXPONENT] = {"nlos_exponent", RONDO_OPTION_REAL, "3.64",
                       "the path loss exponent out of sight", .max = 10},
    [LOS_VARIANCE] = {"los_variance", RONDO_OPTION_REAL, "2",
                      "the variance of the shadowing in dB, in line of sight", .max = 1000},
    [NLOS_VARIANCE] = {"nlos_variance", RONDO_OPTION_REAL, "5",
                       "the variance of the shadowing in dB, out of sight", .max = 1000},
    [ALTITUDE] = {"altitude", RONDO_OPTION_REAL, "10", "the drones' height, in metres", .min = 0.01,
                  .max = 1e5},
    [CELL_SIZE] = {"cell_size", RONDO_OPTION_REAL, "10", "the side of a cell, in metres",
                   .min = 0.01, .max = 1e5},
    [VIEW] = {"view", RONDO_OPTION_CHOICE, "maps",
              "what a drone sees: the paper's two maps, or features of routes and rates",
              .choices = "maps|compact"},
    [GLOBAL_POOL] = {"global_pool", RONDO_OPTION_INT, "3",
                     "the side of the squares that the global map averages", .min = 1,
                     .max = 2 * MAP_MAX_SIDE - 1},
    [LOCAL_SIZE] = {"local_size", RONDO_OPTION_INT, "17", "cells across the local map", .min = 1,
                    .max = 2 * MAP_MAX_SIDE - 1},
    [MASK] = {"mask", RONDO_OPTION_BOOL, "false",
              .help = "the policy may not choose a blocked move, nor a landing off a pad"},
    [TASK] = {"task", RONDO_OPTION_CHOICE, "harvest",
              "collect data from devices, or cover target cells with a camera",
              .choices = "harvest|coverage"},
    [SHAPES] = {"shapes", RONDO_OPTION_TEXT, "3-8",
                .help = "coverage: shapes in the target, a number or a range, up to 64"},
    [TARGET_SHARE] = {"target_share", RONDO_OPTION_TEXT, "0.2-0.5",
                      .help = "coverage: the share of the map in the shapes, a number or a range"},
    [CELL_REWARD] = {"cell_reward", RONDO_OPTION_REAL, "0.4",
                     "coverage: what each drone earns for a cell that any of them covers",
                     .max = 1e6},
    [CAMERA_REACH] =
        {"camera_reach", RONDO_OPTION_INT, "2",
         "coverage: cells that the camera sees to each side; up to 7 in the compact view",
         .max = MAP_MAX_SIDE},
    [FIXED_STARTS] = {"fixed_starts", RONDO_OPTION_TEXT, "",
                      .help = "each drone's start, as X,Y X,Y; replaces env.drones"},
    [FIXED_BUDGETS] = {"fixed_budgets", RONDO_OPTION_TEXT, "",
                       .help =
                           "each drone's budget, as 80 120; replaces env.drones and env.budget"},
    [FIXED_DEVICES] = {"fixed_devices", RONDO_OPTION_TEXT, "",
                       .help = "the devices, as X,Y,DATA X,Y,DATA, in place of random ones"},
    [FIXED_TARGETS] =
        {"fixed_targets", RONDO_OPTION_TEXT, "",
         .help = "coverage: up to 32 rectangles by two corners, as X,Y,X,Y, in place of shapes"},
    {0},
};

static bool read_end(double *end, const char *text, size_t length) {
    char word[64];
    while (length && *text == ' ') text++, length--;
    while (length && text[length - 1] == ' ') length--;
    return text_format(word, sizeof word, "%.*s", (int)length, text) && number_read_real(end, word);
}

// Each dash is tried, since one may belong to an exponent.
static bool parse_range(SettingRange *range, const char *text) {
    if (number_read_real(&range->low, text)) return number_read_real(&range->high, text);
    for (const char *dash = strchr(text, '-'); dash; dash = strchr(dash + 1, '-'))
        if (read_end(&range->low, text, (size_t)(dash - text)) &&
            read_end(&range->high, dash + 1, strlen(dash + 1)))
            return true;
    return false;
}

static bool read_range(SettingRange *range, const RondoValue *value, SettingRange limits,
                       Error *err) {
    if (parse_range(range, value->text) && limits.low <= range->low && range->low <= range->high &&
        range->high <= limits.high)
        return true;
    return bad_input(err, "env.%s: \"%.100s\" is not a number or a range LOW-HIGH within %g to %g",
                     value->name, value->text, limits.low, limits.high);
}

static bool read_count(SettingRange *range, const RondoValue *value, int most, Error *err) {
    if (!read_range(range, value, (SettingRange){1, most}, err)) return false;
    if (range->low == floor(range->low) && range->high == floor(range->high)) return true;
    return bad_input(err, "env.%s: \"%.100s\" has a fraction", value->name, value->text);
}

static SettingRange range_of(const FixedList *list, int number) {
    SettingRange range = {INFINITY, -INFINITY};
    for (int i = 0; i < list->count; i++)
        range = (SettingRange){fmin(range.low, list->items[i][number]),
                               fmax(range.high, list->items[i][number])};
    return range;
}

static bool read_scenario(UavSettings *settings, const RondoValue *values, Error *err) {
    const Scenario *fixed = &settings->fixed;
    if (!scenario_read(&settings->fixed, &values[FIXED_STARTS], err)) return false;
    int drones = MAX(fixed->starts.count, fixed->budgets.count), devices = fixed->devices.count;
    if (drones) settings->drones = (SettingRange){drones, drones};
    if (fixed->budgets.count) settings->budget = range_of(&fixed->budgets, 0);
    if (devices) {
        settings->devices = (SettingRange){devices, devices};
        settings->device_data = range_of(&fixed->devices, 2);
    }
    return true;
}

static bool read_task(UavSettings *settings, const RondoValue *values, Error *err) {
    settings->task = (TaskKind)values[TASK].number;
    settings->cell_reward = (float)values[CELL_REWARD].number;
    settings->camera_reach = (int)values[CAMERA_REACH].number;
    if (!read_count(&settings->shapes, &values[SHAPES], MAX_SHAPES, err) ||
        !read_range(&settings->target_share, &values[TARGET_SHARE], (SettingRange){0, 1}, err))
        return false;
    if (settings->task == TASK_HARVEST)
        return !settings->fixed.targets.count ||
               bad_input(err, "env.fixed_targets is for env.task = coverage");
    if (settings->fixed.devices.count)
        return bad_input(err, "env.fixed_devices is for env.task = harvest");
    settings->devices = (SettingRange){0, 0};
    return settings->view == VIEW_MAPS || settings->camera_reach <= COMPACT_CAMERA_REACH ||
           bad_input(err,
                     "env.camera_reach: the compact view takes at most %d; use env.view = maps",
                     COMPACT_CAMERA_REACH);
}

bool uav_settings_read(UavSettings *settings, const RondoValue *values, Error *err) {
    *settings = (UavSettings){
        .city_width = (int)values[CITY_WIDTH].number,
        .city_height = (int)values[CITY_HEIGHT].number,
        .city_seed = (uint64_t)values[CITY_SEED].number,
        .data_reward = (float)values[DATA_REWARD].number,
        .move_penalty = (float)values[MOVE_PENALTY].number,
        .boundary_penalty = (float)values[BOUNDARY_PENALTY].number,
        .empty_penalty = (float)values[EMPTY_PENALTY].number,
        .radio = {.edge_snr = values[EDGE_SNR].number,
                  .los_exponent = values[LOS_EXPONENT].number,
                  .nlos_exponent = values[NLOS_EXPONENT].number,
                  .los_variance = values[LOS_VARIANCE].number,
                  .nlos_variance = values[NLOS_VARIANCE].number,
                  .altitude = values[ALTITUDE].number,
                  .cell_size = values[CELL_SIZE].number,
                  .slots = (int)values[SLOTS].number},
        .view = (ViewKind)values[VIEW].number,
        .global_pool = (int)values[GLOBAL_POOL].number,
        .local_size = (int)values[LOCAL_SIZE].number,
        .mask = values[MASK].number != 0,
    };
    return read_count(&settings->drones, &values[DRONES], UAV_MAX_DRONES, err) &&
           read_count(&settings->budget, &values[BUDGET], UAV_MAX_BUDGET, err) &&
           read_count(&settings->devices, &values[DEVICES], UAV_MAX_DEVICES, err) &&
           read_range(&settings->device_data, &values[DEVICE_DATA],
                      (SettingRange){UAV_LEAST_DATA, UAV_MOST_DATA}, err) &&
           read_scenario(settings, values, err) && read_task(settings, values, err);
}

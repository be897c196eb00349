// The settings of the drones' environment. The defaults are those of Bayerlein, Theile, Caccamo and
// Gesbert, "Multi-UAV Path Planning for Wireless Data Harvesting with Deep Reinforcement Learning"
// (2021), on their smaller map.
#pragma once

#include "actor/env/uav/scenario.h"

// Written "50-150", or as one number. Both ends are included.
typedef struct {
    double low, high;
} SettingRange;

typedef struct {
    double edge_snr;                    // dB, from the middle of the map to a corner
    double los_exponent, nlos_exponent; // of the path loss, in and out of sight
    double los_variance, nlos_variance; // of the shadowing, in dB squared
    double altitude, cell_size;         // metres
    int slots;                          // in each move
} RadioSettings;

enum { COMPACT_CAMERA_REACH = 7 }; // the most for which the compact view tabulates the camera

typedef enum { VIEW_MAPS, VIEW_COMPACT } ViewKind;
typedef enum { TASK_HARVEST, TASK_COVERAGE } TaskKind;

typedef struct {
    int city_width, city_height;
    uint64_t city_seed;
    SettingRange drones, budget, devices, device_data;
    float data_reward, move_penalty, boundary_penalty, empty_penalty;
    RadioSettings radio;
    ViewKind view;
    int global_pool, local_size;
    bool mask;
    TaskKind task;
    SettingRange shapes, target_share;
    float cell_reward;
    int camera_reach;
    Scenario fixed; // the ranges above are narrowed to it
} UavSettings;

extern const RondoOption uav_options[];

// `values` are in the order of uav_options.
bool uav_settings_read(UavSettings *settings, const RondoValue *values, Error *err);

// Reads the JSON settings of Bayerlein's uav_data_harvesting, and of its sibling uavSim, as changes
// to a preset.
#pragma once

#include "common/config/config.h"

// Fills the empty `config`, and adds lines for the user to `notes`: what was ignored, above all.
// Without `find_map` the file's map need not exist, and env.map stays unset.
// `preset` is NULL for uav-original. Any other takes only the task from the file.
bool uav_json_load(Config *config, Buffer *notes, const char *path, const char *preset,
                   bool find_map, Error *err);

// The keys that the JSON settings of uav_data_harvesting and uavSim may hold.
#pragma once

#include <jansson.h>

#include "common/base/error.h"

// Refuses any other key, at any depth, with the nearest one. A key named "comment", or one that
// starts with '_', is the user's own, with all that it holds.
bool uav_json_check_keys(json_t *root, const char *path, Error *err);

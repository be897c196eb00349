// The parts of uav_extras, which is in uav_eval.c.
#pragma once

#include "tools/envs/extras.h"

bool uav_report(json_t *run, const Trained *trained, Error *err);

extern const DataKind map_data;
extern const Scene uav_scene;

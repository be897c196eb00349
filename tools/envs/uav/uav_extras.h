// The parts of uav_extras, which is in uav_eval.c.
#pragma once

#include "tools/envs/extras.h"

bool uav_report(json_t *run, const Trained *trained, Error *err);
bool uav_describe_episode(Buffer *row, const EvalReport *report, int episode, Error *err);
bool uav_record_svg(Buffer *file, Playback *playback, int64_t steps, bool captioned, Error *err);

// `rondo eval --paths` and `--plot`, if they are given. Without `write`, they only check.
bool uav_paths(const EvalReport *report, bool write, Error *err);
bool uav_plots(const EvalReport *report, bool write, Error *err);

extern const DataKind map_data;
extern const Scene uav_scene;

// The parts of trading_extras, which is in trading_eval.c.
#pragma once

#include "tools/envs/extras.h"

void trading_new_data_settings(Config *env);
void trading_predict_settings(Config *env);
bool trading_predict(const Trained *trained, const Arguments *arguments, Error *err);

bool trading_walk_forward(const Arguments *arguments, Error *err);

extern const DataKind candle_data;
extern const Scene trading_scene;

// An exported policy takes its features unscaled.
extern const InputTransform trading_inputs;

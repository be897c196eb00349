// env.pixels: an environment that plays as another does, but observes the other's drawing.
#pragma once

#include "actor/env/env.h"
#include "common/config/settings.h"

typedef struct {
    int64_t pixels, frame_stack;
} PixelSettings;

extern const Setting pixel_settings[];

// Whether those settings apply: it can draw, and has no option of its own with one of their names.
bool pixels_offered(const RondoEnv *env);
bool pixels_check_possible(const RondoEnv *env, const Config *config, Error *err);
bool pixels_check(const PixelSettings *settings, Error *err);

// An environment's functions, with the task that its `create` takes.
typedef struct {
    const RondoEnv *env;
    const void *handle;
} OpenEnv;

typedef struct PixelTask PixelTask;

// Turns `spec` from that of `inner` into that of the wrapper. Free the result before `inner`
// closes.
PixelTask *pixels_wrap(RondoSpec *spec, OpenEnv inner, const PixelSettings *settings);
OpenEnv pixels_env(const PixelTask *task);
void *pixels_inner_vector(const void *vector);

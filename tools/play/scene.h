// How a built-in environment is shown to people. Its own `draw` is what policies see with
// env.pixels, and so shows only the state; a scene may add what has happened since the start.
#pragma once

#include "tools/play/playback.h"

typedef struct {
    const Task *task;
    void *vector;   // of task->env, with one environment
    Buffer history; // what `note` has kept
} Stage;

// Only the first two are needed.
typedef struct {
    const char *env;
    Look look;
    void (*fit)(Look *look, const Task *task); // to the settings
    void (*note)(Stage *stage);                // at the start, and after each step
    void (*draw)(const RondoImage *image, const Stage *stage);
    void (*score)(char *text, size_t size, const Stage *stage);
} Scene;

// Any other environment gets one that adds nothing.
const Scene *scene_find(const RondoEnv *env);

void trading_scene_note(Stage *stage);
void trading_scene_draw(const RondoImage *image, const Stage *stage);
void trading_scene_score(char *text, size_t size, const Stage *stage);

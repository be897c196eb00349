// How a built-in environment is shown to people. Its own `draw` is what policies see with
// env.pixels, and so shows only the state; a scene may add what has happened since the start.
#pragma once

#include "tools/play/playback.h"

typedef struct {
    const Task *task;
    void *vector;   // of task->env, with one environment
    Buffer history; // what `note` has kept
} SceneState;

const SceneState *playback_state(const Playback *playback);

// Only `look` is needed.
typedef struct {
    Look look;
    bool (*check)(const Task *task, Error *err); // whether it has a test episode to show
    // Where the data fixes the test episodes: their number, and the seed that plays one of them.
    uint32_t (*count_episodes)(const Task *task);
    uint64_t (*episode_seed)(const Task *task, uint32_t episode);
    void (*fit)(Look *look, const Task *task); // to the settings
    void (*note)(SceneState *state);           // at the start, and after each step
    void (*draw)(const RondoImage *image, const SceneState *state);
    void (*score)(char *text, size_t size, const SceneState *state);
} Scene;

// Any other environment gets one that adds nothing.
const Scene *scene_find(const RondoEnv *env);

// Refuses a --seed, or an `episode`, that could not choose what is shown.
bool scene_check_choice(const Task *task, bool has_seed, uint32_t episode, Error *err);

// A whole number of pixels for each cell, and half a cell of margin all round.
void look_fit_grid(Look *look, int columns, int rows);

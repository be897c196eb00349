// A vector under inspection, played by a script: its seeds and random actions are functions of the
// script's numbers, so any two vectors can be made to play the same episodes.
#pragma once

#include "actor/rollout/env_runner.h"
#include "tools/check/inspector.h"

typedef struct {
    int envs;
    int first_env;    // its environment 0 plays as this one of a larger vector would
    uint64_t seeding; // another number gives other seeds, and the same actions
    uint32_t purpose;
    bool stubborn; // always takes the first action allowed, or the lowest
    bool bright;   // as in Inspector
    bool bare;     // has no inspector, and so takes any number of environments
} PlayScript;

// It must not move while open.
typedef struct {
    PlayScript script;
    Inspector inspector;
    EnvRunner *runner;
    int64_t step; // the next
    int64_t episodes;
    double returns, lengths; // summed over those
    // What the latest step returned, with the resets that followed it.
    Digest digests[INSPECTOR_MAX_ENVS];
} ScriptedPlay;

// Close it whether or not this succeeds. No episode is open yet.
bool play_open(ScriptedPlay *play, const Task *task, CrashMonitor *monitor, PlayScript script,
               Error *err);
void play_close(ScriptedPlay *play);

// Begins the script's first episodes, whatever went before.
bool play_begin(ScriptedPlay *play, Error *err);
// Takes a step, and begins the next episode wherever one has ended.
bool play_step(ScriptedPlay *play, Error *err);

// Continues from the state of `saved`. After *lost, no episode is open.
bool play_load(ScriptedPlay *play, bool *lost, const ScriptedPlay *saved, const Buffer *state,
               Error *err);

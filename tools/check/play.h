// A vector under inspection, played by a script: its seeds and random actions are functions of the
// script's numbers, so any two vectors can be made to play the same episodes.
#pragma once

#include "actor/stepper.h"
#include "tools/check/inspector.h"

typedef struct {
    int envs;
    int first_env;    // its environment 0 plays as this one of a larger vector would
    uint64_t seeding; // another number gives other seeds, and the same actions
    uint32_t purpose;
    bool stubborn; // always takes the first action allowed, or the lowest
    bool bright;   // as in Inspector
    bool bare;     // has no inspector, and so takes any number of environments
} Script;

// It must not move while open.
typedef struct {
    Script script;
    Inspector inspector;
    Stepper *stepper;
    int64_t step; // the next
    int64_t episodes;
    double returns, lengths; // summed over those
    // What the latest step returned, with the resets that followed it.
    Digest digests[INSPECTOR_MAX_ENVS];
} Play;

// Close it whether or not this succeeds. No episode is open yet.
bool play_open(Play *play, const Task *task, Witness *witness, Script script, Error *err);
void play_close(Play *play);

// Begins the script's first episodes, whatever went before.
bool play_begin(Play *play, Error *err);
// Takes a step, and begins the next episode wherever one has ended.
bool play_step(Play *play, Error *err);

// Takes up where `saved` was, from its state. After *lost, no episode is open.
bool play_load(Play *play, bool *lost, const Play *saved, const Buffer *state, Error *err);

// One test episode of a trained policy, played a step at a time and drawn for people. The episode
// is the one that `rondo eval` plays under the same seed and number.
#pragma once

#include "tools/picture/picture.h"
#include "tools/play/trained.h"

typedef struct Playback Playback;

// An environment that cannot draw is bad input. `trained` must outlive the result.
Playback *playback_open(const Trained *trained, uint64_t seed, uint32_t episode, Error *err);
void playback_close(Playback *playback);

// What suits the environment, where the user has not chosen.
typedef struct {
    uint32_t width, height;
    double steps_per_second;
} Look;

Look playback_look(const Playback *playback);

typedef struct {
    int64_t steps;
    double earned; // the return so far
    bool over;
    char score[64]; // the return, or what says more in this environment: "landed 2/3"
} PlayProgress;

PlayProgress playback_progress(const Playback *playback);

// From now on it samples its actions as `rondo eval --sample` does. NULL is greedy, as at first.
void playback_sample(Playback *playback, const Exploration *sampling);

// Acts for that many steps, or until the episode is over.
bool playback_advance(Playback *playback, int64_t steps, Error *err);

// The present moment, with flight paths or trades where the environment has them.
bool playback_draw(const Playback *playback, const RondoImage *image, Error *err);

// A setting is idle if the other settings leave it without effect, as algo.lr_end is under a
// constant schedule. One table lists them all.
#pragma once

#include "common/config/config.h"

// Refuses the first idle setting among `given`, which are the user's own. `all` has every setting
// in its canonical spelling, and may have the facts below.
//
// A setting passes if an override has made it idle: a line of a file, by a word of the command
// line; such a word, by one that replaces an earlier word, which has the origin IDLE_REPLACING.
bool idle_settings_refuse(const Config *given, const Config *all, Error *err);

// Adds " KEY" for each of `given` that is idle.
void idle_settings_list(Buffer *out, const Config *given, const Config *all);

#define IDLE_REPLACING "later on the command line"

// Keys for what the spaces decide. Each is "true" or "false".
#define IDLE_CONTINUOUS "spaces.continuous"
#define IDLE_IMAGES "spaces.images"
// Likewise, for whether algo.batch holds a whole round.
#define IDLE_ONE_MINIBATCH "round.one_minibatch"
// And for whether the encoder has a convolution that the user has not given a norm of its own.
#define IDLE_PLAIN_CONVOLUTION "encoder.plain_convolution"

// Loads an experiment as the learner does, from a command line written as one string.
#pragma once

#include "learner/settings/experiment.h"

// `line` is split at spaces. Free the experiment whether or not this succeeds.
bool load_words(Experiment *experiment, const char *line, Error *err);

// The line must be refused as bad input, with `part` in the message.
void assert_words_refused(const char *line, const char *part);

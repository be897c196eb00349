// What a new run takes from the last checkpoint of another: run.init_checkpoint and
// run.init_replay. Unlike a resumed run, it has its own settings, episodes and count of steps.
#pragma once

#include "learner/settings/experiment.h"
#include "learner/trainer.h"

// Readies `env` as lineage_begin does, for the weights of run.init_checkpoint.
bool inherit_lineage(Config *env, const RunSettings *settings, Error *err);

// Does nothing for a setting that is empty.
bool inherit(Trainer *trainer, const RunSettings *settings, Error *err);

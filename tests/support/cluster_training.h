// Real work for the simulated cluster: an actor's jobs, the trainer, self-play's pool, and
// checkpoints, from which each start of the learner builds all of its state anew.
#pragma once

#include "tests/support/cluster.h"

// `settings` is the text of an INI file. The scenario gets its shards, lag and rounds.
ClusterWork cluster_training_open(ClusterScenario *scenario, const char *settings);
void cluster_training_clear(const ClusterWork *work); // for another run with these settings
void cluster_training_close(const ClusterWork *work);

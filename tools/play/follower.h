// Keeps up with a run's policy: the latest while it trains, and the best once it has ended.
#pragma once

#include <sys/stat.h>

#include "tools/play/trained.h"

typedef struct {
    const Arguments *arguments; // as trained_from_arguments takes them
    Path place;                 // a run directory or a policy file; empty while there is no run
    Trained trained;            // has no task until there is a policy
    struct stat file;           // that it was read from
    bool training;
} Follower;

// A place that is named must exist, or appear within two seconds. Close the result either way.
bool follower_open(Follower *follower, const Arguments *arguments, Error *err);
void follower_close(Follower *follower);

// Takes up another policy, if there is one. Nothing may be playing the old one.
bool follower_update(Follower *follower, Error *err);

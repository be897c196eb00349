// Trainings that only start, to learn what the learner and the environment make of their settings.
#pragma once

#include "common/policy/handshake.h"
#include "tools/sweep/training.h"

// Starts as {0}, and then the caller sets the first three.
typedef struct {
    SearchPoint point;
    bool untuned;
    int variant;

    Training training;
    Description description; // unless the training has failed
    Experiment experiment;
    Config resolved; // its config.ini
} SettingsProbe;

// Stops at the first that fails, so that later ones may not have run.
bool probes_run(Runner *runner, SettingsProbe *probes, int count, Error *err);
void probes_free(SettingsProbe *probes, int count);

// Whether `rondo train` would refuse the setting as having no effect there.
bool probe_finds_idle(SettingsProbe *probe, const char *key);

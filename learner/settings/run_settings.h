// Which tables of settings a run reads: those of every run, then those of its algorithm.
#pragma once

#include "learner/settings/experiment.h"

enum { BINDINGS_MAX = 16 };

// Starts as {0}.
typedef struct {
    Binding items[BINDINGS_MAX];
    int count;
} Bindings;

// The settings that every run has.
typedef struct {
    char env_name[CONFIG_VALUE_SIZE], algorithm_name[CONFIG_VALUE_SIZE];
    RunSettings run;
    EvalSettings eval;
    SelfPlaySettings selfplay;
} GeneralSettings;

// Both add tables. The target may be NULL where the tables are only printed or searched.
void bindings_add_general(Bindings *bindings, GeneralSettings *target);
void bindings_add_algorithm(Bindings *bindings, const Algorithm *algorithm, void *target);

// An algorithm's tables as help shows them: with its defaults, and with the general settings for
// which it has one.
typedef struct {
    Bindings bindings;
    Setting rows[128];
} ShownSettings;

void shown_settings_init(ShownSettings *shown, const Algorithm *algorithm);

// Every setting but the environments' own, as `rondo settings` shows them.
void run_settings_print_help(Buffer *out);

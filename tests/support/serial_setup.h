// The set-up of tests/reference/serial.c: all that it needs before its first round.
#pragma once

#include "actor/rollout/shard.h"
#include "learner/settings/experiment.h"
#include "learner/trainer.h"

typedef struct {
    Experiment experiment; // the settings
    Task *task;            // the environment, with its options
    Spaces spaces;
    Device *cpu;
    Trainer *trainer; // the learner's side: the replay and the algorithm
    Policy *policy;   // the actors' side: the network that chooses actions
    Shard **shards;   // [run.shards]  each is a vector of run.envs environments
} SerialRun;

// Takes the arguments of `rondo train`. It and serial_save exit if they fail.
void serial_open(SerialRun *run, int argc, char **argv);
void serial_save(const SerialRun *run, const float *weights, const char *path);
void serial_close(SerialRun *run);

// Unless `ok`, prints the error and exits with its status.
void exit_unless(bool ok, const Error *err);

// A trainer fed by hand, for the tests of the replay, the trainer and the algorithms.
#pragma once

#include "learner/algo/dqn/dqn.h"
#include "learner/trainer.h"

// The device that these tests run on. The caller closes it.
Device *test_device(void);

// Copies of device memory, once the device is idle. The caller frees what it gets.
void *fetch(Device *device, const void *from, size_t bytes);

// One agent that sees `inputs` floats and has `actions` choices.
Spaces plain_spaces(int inputs, int actions);

// Adds a record whose frames and mask are zeros, and returns it.
uint8_t *add_record(Buffer *records, const Spaces *spaces, int stream, RecordKind kind, int action,
                    float reward);

// Adds a record with random contents, and updates *last_kind. Its kind is usually one that may
// follow that, but can be any.
void add_random_record(Buffer *records, const Spaces *spaces, int stream, RecordKind *last_kind,
                       uint64_t key);

enum { RIG_MAX_SHARDS = 4 };

// The caller sets the first three, and rig_open the rest. It must not move while open.
typedef struct {
    Device *device; // test_device() if NULL; closed by rig_close
    RunShape shape;
    Spaces spaces;

    DqnConfig config;
    Trainer *trainer;
    Buffer records[RIG_MAX_SHARDS]; // of the next round
} Rig;

// `settings` is INI text for DQN. The first fails the test if there is no trainer.
void rig_open(Rig *rig, const char *settings);
bool rig_try_open(Rig *rig, const char *settings, Error *err);
void rig_close(Rig *rig);

// Makes the records of a round: a function of the shape, the spaces and `round`.
void rig_invent_round(Rig *rig, int64_t round);

void rig_queue(Rig *rig); // and empties the records
RoundResult rig_collect(Rig *rig);
RoundResult rig_train(Rig *rig); // both

// A piece of state in device memory. The caller frees what it gets.
float *rig_get(const Rig *rig, const char *name);
void rig_set(const Rig *rig, const char *name, const float *values);

float train_metric_value(const RoundResult *result, const char *name);

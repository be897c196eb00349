// What the trainer asks of an algorithm. A new one is its own files and a row in registry.c.
#pragma once

#include "common/base/arena.h"
#include "common/base/settings.h"
#include "common/policy/policy.h"
#include "learner/run_shape.h"
#include "learner/state.h"

typedef struct Gauges Gauges;
typedef struct Replay Replay;

// A table of settings, and where its struct lies within the algorithm's config.
typedef struct {
    const char *section;
    const Setting *table;
    size_t offset;
} Section;

// Like SETTING, for a key that is not its field's name.
#define SETTING_NAMED(Struct, kind, key, field, text, ...)                        \
    {                                                                             \
        .name = (key), .type = SETTING_##kind, .offset = offsetof(Struct, field), \
        .initial = (text), .help = __VA_ARGS__                                    \
    }

// The rows of a Struct's Schedule `lr`, with the defaults of its start and its end.
#define LEARNING_RATE_SETTINGS(Struct, first, last)                                          \
    SETTING_NAMED(Struct, REAL, "lr", lr.start, first, "Adam's learning rate at the start",  \
                  .min = 0, .max = 1000),                                                    \
        SETTING_NAMED(Struct, REAL, "lr_end", lr.end, last,                                  \
                      "the learning rate that its schedule ends at", .min = 0, .max = 1000), \
        SETTING_NAMED(Struct, CHOICE, "lr_schedule", lr.kind, "constant",                    \
                      "how the learning rate moves", .choices = SCHEDULE_CHOICES),           \
        SETTING_NAMED(Struct, SPAN, "lr_steps", lr.length, "100%",                           \
                      "steps over which the learning rate moves", .min = 1, .max = 1e15)

// What an algorithm needs the trainer to provide.
typedef struct {
    PolicySpec policy;
    int64_t replay_steps;       // to keep, over all environments
    int lookahead;              // the most steps that one sample spans
    double multiply_adds;       // in the matrix products of one update; run.device=auto goes by it
    const char *replay_setting; // to lower if the replay does not fit; NULL for replay.capacity
    const char *update_setting; // likewise for the arena; NULL for algo.batch or net.hidden
} Plan;

// What it is then built from. All of it outlives the algorithm.
typedef struct {
    const void *config;
    const RunShape *shape;
    const PolicySpec *policy;
    Device *device;
    Arena *arena; // device memory
    StateList *state;
    Gauges *gauges;
    const Replay *replay;
} Workbench;

typedef struct {
    const char *name, *summary;
    size_t config_size;
    const Section *sections; // ends with a NULL section

    // Spaces or settings that it cannot work with are bad input.
    bool (*plan)(Plan *plan, const void *config, const RunShape *shape, const Spaces *spaces,
                 Error *err);
    // Takes its memory from the arena without touching it, since it may not have fitted, and
    // registers its state.
    void *(*create)(const Workbench *bench);
    void (*destroy)(void *self);
    // Once all has fitted: makes version 0, and adds the gauges.
    void (*initialize)(void *self);
    // Makes a trained policy's weights, in host memory, version 0 instead.
    void (*adopt)(void *self, const float *weights);

    // Queues the updates of a round whose records are in the replay. It neither waits nor
    // allocates. Each update ends with gauges_record.
    void (*train)(void *self, int64_t round);

    // The two parts of a version. The weights are in device memory.
    const float *(*policy_weights)(const void *self);
    Exploration (*exploration)(const void *self, int64_t version);
} Algorithm;

extern const Algorithm *const algorithms[]; // ends with NULL

// An unknown name is bad input.
const Algorithm *algorithm_find(const char *name, Error *err);

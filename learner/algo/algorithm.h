// What the trainer asks of an algorithm. A new one is its own files and a row in registry.c.
//
// To read an algorithm, start at its `train` and at the update that this repeats. In all of them:
//
//   - There is no autograd. A loss kernel also writes d_x, the loss's gradient with respect to x,
//     and model_backward carries that to the weights.
//   - A call such as ppo_loss(device, rows, args) runs ppo_loss_row for each row, or NAME_cell for
//     each cell of a grid. Those are in the *_kernels.h beside the caller (see compute/kernel.h).
//   - device->repeat(device, &graph) runs graph.body once. A GPU replays it as a CUDA graph.
//   - In shapes, B is the batch size, A the number of actions (or of an action's dimensions), and E
//     the number of critics.
#pragma once

#include "common/base/arena.h"
#include "common/config/settings.h"
#include "common/policy/policy.h"
#include "learner/run_shape.h"
#include "learner/state.h"

typedef struct TrainMetrics TrainMetrics;
typedef struct Replay Replay;
typedef struct RunningStats RunningStats;

// A table of settings, and where its struct lies within the algorithm's config.
typedef struct {
    const char *section;
    const Setting *table;
    size_t offset;
} Section;

// The rows of a Struct's Schedule `lr`, with the defaults of its start and its end.
#define LEARNING_RATE_SETTINGS(Struct, first, last)                                          \
    SETTING_NAMED(Struct, REAL, "lr", lr.start, first, "Adam's learning rate at the start",  \
                  .min = 0, .max = 1000),                                                    \
        SETTING_NAMED(Struct, REAL, "lr_end", lr.end, last,                                  \
                      "the learning rate that its schedule ends at", .min = 0, .max = 1000), \
        SETTING_NAMED(Struct, CHOICE, "lr_schedule", lr.kind, "constant",                    \
                      "how the learning rate moves", .choices = SCHEDULE_CHOICES),           \
        SETTING_NAMED(Struct, SPAN, "lr_steps", lr.length, "100%",                           \
                      "steps over which the learning rate moves", .min = 1, .max = 1e15),    \
        SETTING_NAMED(Struct, TEXT, "lr_restarts", lr.restarts, "",                          \
                      "FROM:TO steps over which it moves again; extending a run adds them"), \
        SETTING_NAMED(Struct, TEXT, "lr_earlier", lr.earlier, "",                            \
                      "STEPS:RATE, its algo.lr before those steps; lowering that after a "   \
                      "divergence adds them"),                                               \
        SETTING_NAMED(Struct, TEXT, "lr_factors", lr.factors, "",                            \
                      "STEPS:FACTOR points, joined by lines, that multiply the learning rate")

// What a new run gets in place of a setting's initial value: see settings/defaults.h.
typedef struct {
    const char *key, *value;
} Default;

// These suit every algorithm, since they make the kind and the units of observations not matter.
// clang-format off
#define COMMON_DEFAULTS \
    {"net.encoder", "auto"}, {"algo.normalize_observations", "true"}, \
    {"algo.normalize_rewards", "true"}
// clang-format on

// What an algorithm needs the trainer to provide.
typedef struct {
    PolicySpec policy;
    int64_t replay_steps;       // to keep, over all environments
    int64_t warm_up_steps;      // before the first update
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
    TrainMetrics *metrics;
    const int64_t *updates; // device memory: the count so far, which keys random draws
    const Replay *replay;
} AlgoContext;

// What `create` gives the trainer.
typedef struct {
    void *self;            // one heap block, which the trainer frees
    float *policy_weights; // in device memory: what the actors get after each round
    RunningStats *stats;   // of its normalizer
} AlgoInstance;

typedef struct {
    const char *name, *summary;
    size_t config_size;
    const Section *sections; // ends with a NULL section
    const Default *defaults; // ends with a NULL key; may be NULL

    // Spaces or settings that it cannot work with are bad input.
    bool (*plan)(Plan *plan, const void *config, const RunShape *shape, const Spaces *spaces,
                 Error *err);
    // Takes its memory from the arena and registers its state. It must not touch that memory,
    // since a full arena returns NULL.
    AlgoInstance (*create)(const AlgoContext *context);
    // Once all memory is there: draws the initial weights, and adds the metrics to report.
    void (*initialize)(void *self);
    // The trainer has just overwritten policy_weights with those of run.init. May be NULL.
    void (*warm_start)(void *self);
    const char *no_warm_start; // why it cannot begin from a policy; NULL if it can

    // Queues the updates of a round whose records are in the replay. It neither waits nor
    // allocates. Each update ends with train_metrics_record.
    void (*train)(void *self, int64_t round);

    // How the actors explore. Version v is the policy after v rounds.
    Exploration (*exploration)(const void *self, int64_t version); // may be NULL
} Algorithm;

extern const Algorithm *const algorithms[]; // ends with NULL

// An unknown name is bad input.
const Algorithm *algorithm_find(const char *name, Error *err);

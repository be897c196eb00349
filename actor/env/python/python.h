// Gymnasium environments, which run in child processes. docs/gymnasium.md is the guide.
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "actor/env/task.h"
#include "common/config/config.h"
#include "common/config/normalization_needs.h"

// The environment `name`, with an option for each keyword argument in `config`. It checks no
// permission: see plugin.h. `program` is NULL for the active Python. A call fails after `timeout`
// seconds, unless that is 0. Nothing starts before the result is opened, and it lasts until the
// process ends.
const RondoEnv *python_env(const char *name, const Config *config, const char *program, int timeout,
                           Error *err);

// Each child that this process starts from now on gets the file of --env-pickle on its command
// line. The path is borrowed, and may be NULL.
void python_use_pickle(const char *path);

// What the start-up check has found. All is zero for a task that is not in Python.
typedef struct {
    json_t *provenance;  // see provenance.h; the task owns it
    bool one_copy;       // ONE_COPY_KEY was set: no two copies may exist at once
    bool isolated;       // each copy has a process of its own
    bool serial;         // each new copy plays the same episodes, so an evaluation needs just one
    bool seedless;       // another seed gave the same steps
    bool endless;        // it has no time limit, and no episode ended
    bool leaves_history; // env.history was given, and it takes no such keyword argument
    // A shard is one Gymnasium vector environment that cannot seed each episode. It has no state to
    // load, and a reset may leave an environment idle: the next step then begins its episode.
    bool unseeded_vector;
    int vector_width;         // of a vector environment whose size Rondo cannot choose, if above 1
    NormalizationNeeds needs; // from its wrappers, or from gym: and pettingzoo: bytes
} PythonTraits;

PythonTraits python_traits(const Task *task);

// One call of a vector is many of Python's environments. For a watchdog that should time each of
// those, the calling thread's calls add 2 to `counter` from now on, whenever they get further.
void python_count_progress(atomic_uint *counter);

// Vectors that are made from now on will be drawn. Does nothing to a task that is not in Python.
void python_expect_drawing(const Task *task);

// Names the seed of the reset that will follow an environment's next ending. The step that ends the
// episode then begins the next in the same exchange, so nothing but that reset may come after it.
// Does nothing unless `vector` is of a Python `env`.
void python_announce_seed(const RondoEnv *env, void *vector, uint32_t index, uint64_t seed);

// What an environment renders, before `draw` scales it.
typedef struct {
    uint32_t width, height;
    double frames_per_second; // 0 if it does not say
} PythonPicture;

// Of a vector's first environment, which has been reset.
bool python_measure_picture(PythonPicture *picture, void *vector, Error *err);

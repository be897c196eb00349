// version r + 1 = train(version r, the segments of round r in shard order): a pure function, on any
// device. It knows nothing of sockets, files or clocks.
//
// A round is two calls. trainer_queue stores its segments in the replay and calls the algorithm's
// `train`, and trainer_collect returns the new weights. A CPU does the work within the first.
#pragma once

#include "common/data/segment.h"
#include "learner/algo/algorithm.h"
#include "learner/parts/accumulator.h"
#include "learner/state.h"

enum { TRAINER_QUEUE = 2 };

// Left free on a GPU for what its driver and libraries take later, such as recorded graphs.
enum { TRAINER_RESERVE_BYTES = 256 << 20 };

typedef struct {
    const char *name; // "loss"
    float value;      // its mean over the round's updates
} TrainMetricReading;

typedef struct {
    int64_t version, updates; // both since the run began
    double busy_seconds;      // that the device spent on this round's updates
    const float *weights;     // host memory; good until the next round is queued
    Exploration exploration;
    TrainMetricReading train_metrics[MAX_TRAIN_METRICS];
    int train_metric_count; // 0 in a round without updates
} RoundResult;

typedef struct Trainer Trainer;

// Allocates all that training will ever need. What does not fit is bad input, and the message names
// the setting to lower. The arguments must outlive the trainer.
Trainer *trainer_new(const Algorithm *algorithm, const void *config, const RunShape *shape,
                     const Spaces *spaces, Device *device, Error *err);
void trainer_free(Trainer *trainer);

const Plan *trainer_plan(const Trainer *trainer);
const PolicySpec *trainer_policy(const Trainer *trainer);
size_t trainer_memory(const Trainer *trainer, MemoryKind kind);
MemoryKind trainer_replay_memory(const Trainer *trainer); // shared if the device has no room

// Starts from a trained policy. One with other spaces or another network is refused.
bool trainer_warm_start(Trainer *trainer, const PolicySpec *spec, const float *weights, Error *err);
// Loads what state_save made of this version. The ring is left to the caller.
bool trainer_restore(Trainer *trainer, int64_t version, const void *state, size_t bytes,
                     Error *err);

// The present version, without training: version 0, or that of a restored state. Nothing may be
// queued.
bool trainer_current(Trainer *trainer, RoundResult *result, Error *err);

// Gives the device the next round's work, and does not wait for it. At most TRAINER_QUEUE rounds
// are queued. `segments` is [shards], from segment_parse, and is not used after the call.
void trainer_queue(Trainer *trainer, const Segment *segments);
int trainer_queued(const Trainer *trainer);

// Whether the oldest queued round is done, and its result. Collecting waits, and fails if a NaN or
// an infinity has appeared, naming the place and the update.
bool trainer_ready(Trainer *trainer);
bool trainer_collect(Trainer *trainer, RoundResult *result, Error *err);
bool trainer_diverged(const Trainer *trainer); // that is why collecting failed

// All that changes as the run goes on, but for the replay's records.
const StateList *trainer_state(const Trainer *trainer);

// The records, which lie in replay->ring. With the state, they are all that resuming needs.
const Replay *trainer_replay(const Trainer *trainer);

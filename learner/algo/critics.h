// Any number of Q functions of [features | action], as one Net with E members: a layer is one
// matrix product however many there are. Actions are scaled so that their bounds are -1 and 1.
//
// An update calls critics_next_value, critics_fit and critics_step, and then perhaps critics_judge.
// Every array is in device memory, and has the B rows of the batch.
#pragma once

#include "learner/algo/optimizer.h"
#include "learner/replay/batch.h"

// Settings of the section "algo".
typedef struct {
    int64_t count;     // E
    int64_t in_target; // the target is the least of this many, drawn at each update; 0 for all
    double tau;
} CriticsConfig;

extern const Setting critics_settings[];

typedef struct {
    Device *device;
    const Batch *batch;
    const Gauges *gauges;
    CriticsConfig config;
    int rows, features, actions;
    Optimizer optimizer;
    float *target_weights;
    Pass online, target;
    float *bounds;     // [2, A]  the environment's lowest action, then its highest
    uint64_t *chosen;  // a bit for each member in the target
    float *input;      // [B, features + A]
    float *d_input;    // likewise
    float *next_value; // [B]
    float *dq;         // [B, E]
    float *d_action;   // [B, A]
    float *figures;    // [B, CRITIC_FIGURES]  each row's share of the means
    float *means;      // [CRITIC_FIGURES]
} Critics;

// Each member has net->hidden layers, normalized with net->layer_norm.
bool critics_plan(NetSpec *spec, const CriticsConfig *config, const NetConfig *net, int features,
                  const Spaces *spaces, Error *err);

// Registers critics.*. The workbench's arena owns the memory. `batch` is initialized, and borrowed.
void critics_init(Critics *critics, const Workbench *bench, const NetSpec *spec,
                  const CriticsConfig *config, const Batch *batch);

// Draws the weights as optimizer_initialize does, and adds the gauges q, target and critic_loss.
void critics_initialize(const Critics *critics, Gauges *gauges, int network);

// The least of the target critics' values, [B], which the caller may adjust in place.
float *critics_next_value(Critics *critics, const float *next_features, const float *next_action);

// Finds the gradient of the sum over members of the mean of
//
//     (Q(features, the batch's action) - (reward + discount * next_value))^2
//
// with respect to the weights, and to the features unless d_features[B, features] is NULL.
void critics_fit(Critics *critics, float *d_features, const float *features,
                 const float *next_value);

// Target critics that follow move a share tau of the way to the new weights.
typedef enum { TARGETS_STAY, TARGETS_FOLLOW } Targets;

void critics_step(const Critics *critics, Targets targets);

// Which of the members' values a policy climbs.
typedef enum { VERDICT_LEAST, VERDICT_MEAN, VERDICT_FIRST } Verdict;

// `usual`, unless the target takes a random subset: REDQ (Chen et al., 2021) climbs the mean.
Verdict critics_verdict(const Critics *critics, Verdict usual);

// Returns the gradient, [B, A], of minus the mean of Q(features, action) with respect to the
// action. Each row's share of that loss goes to loss_shares[B].
const float *critics_judge(Critics *critics, float *loss_shares, const float *features,
                           const float *action, Verdict verdict);

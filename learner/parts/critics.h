// An ensemble of E Q functions of [features | action], as one model: a layer is one matrix product
// however many critics there are. Actions are scaled so that their bounds are -1 and 1.
//
// Every array is in device memory, and has the B rows of the batch.
#pragma once

#include "learner/parts/trainable.h"
#include "learner/replay/batch.h"

typedef struct {
    int64_t count;     // E
    int64_t in_target; // the target is the min over a random subset of this size; 0 for all
    double tau;        // of Polyak averaging
    IntList hidden;    // empty for the actor's
} CriticsConfig;

// Both fill a CriticsConfig: the sections "algo" and "net".
extern const Setting critics_settings[], critics_net_settings[];

// Keep it at one address, since other structs point into it.
typedef struct {
    const Batch *batch;
    const int64_t *updates; // as in AlgoContext
    int ensemble, in_target, rows, features, actions;
    Trainable net; // with a target network
    ModelPass online_pass, target_pass;
    float *bounds;    // [2, A]  the environment's lowest action, then its highest
    uint64_t *chosen; // a bit for each critic in the target's subset
    Branch target;    // for the caller to compute next_value on; critics_backward joins it
    float *input, *target_input, *d_input; // [B, features + A]
    float *next_value;                     // [B]
    float *dq;                             // [B, E]
    float *d_action;                       // [B, A]
    float *actor_loss; // [B]  each row's term of the mean of -Q(features, action)
    float *metrics;    // [B, CRITIC_METRICS]  weighted, for summing over rows
    float *means;      // [CRITIC_METRICS]  those sums
} Critics;

// Each critic has config->hidden or else net->hidden layers, normalized with net->layer_norm.
bool critics_plan(NetSpec *spec, const CriticsConfig *config, const NetConfig *net, int features,
                  const Spaces *spaces, Error *err);

// After critics_plan has accepted the same arguments. Registers critics.*.
void critics_init(Critics *critics, const AlgoContext *context, const Batch *batch,
                  const CriticsConfig *config, const NetConfig *net, int features, ModelInit init);

// Draws the weights, and reports q, target and critic_loss.
void critics_initialize(const Critics *critics, TrainMetrics *metrics);

// min_i Q_target_i(next_features, next_action), [B], which the caller may adjust in place.
float *critics_target_value(Critics *critics, const float *next_features, const float *next_action);

// Sets net.grads to the gradient of the sum over critics of the mean of
//
//     (Q_i(features, the batch's action) - (reward + discount * next_value))^2
//
// and d_features[B, features] too, unless it is NULL.
void critics_backward(Critics *critics, float *d_features, const float *features,
                      const float *next_value);

// How the actor loss reduces the critics. If the target takes a random subset, it is always the
// mean, as in REDQ (Chen et al., 2021).
typedef enum { Q_MIN, Q_MEAN, Q_FIRST } QReduction;

// Sets actor_loss, and returns its gradient with respect to the action, [B, A]. The critics' own
// gradients are not computed.
const float *critics_action_gradient(Critics *critics, const float *features, const float *action,
                                     QReduction reduction);

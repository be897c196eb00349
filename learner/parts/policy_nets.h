// The policy of SAC, TD3 and DrQ-v2:
//
//     obs -> normalizer -> encoder -> features -> actor
//
// The critics read the same features, and only their loss trains the encoder. So the encoder and
// the actor have an optimizer each. The encoder has no target network.
#pragma once

#include "learner/parts/replay_normalizer.h"
#include "learner/parts/trainable.h"

// Keep it at one address, since other structs point into it.
typedef struct {
    float *weights; // what actors get: the encoder's, the actor's, then the normalizer's
    ReplayNormalizer normalizer;
    Tensors statistics; // of the normalizer's part of `weights`
    Trainable encoder;  // all zeros if it has no weights, as for observations without images
    Trainable actor;
    ModelPass encoder_pass;
    float *d_features; // [B, features], or NULL if the encoder has no weights
} PolicyNets;

// Registers actor.*, and encoder.* and the normalizer if there are any.
void policy_nets_init(PolicyNets *policy, const AlgoContext *context, const Batch *batch,
                      NormalizeConfig normalize, ModelInit init);
void policy_nets_initialize(const PolicyNets *policy, uint64_t seed);

typedef struct {
    const float *obs, *next_obs; // [B, features]
} Features;

// Samples the batch, normalizes it, and returns s and s' as the actor and the critics see them.
Features sample_and_encode(PolicyNets *policy, const Batch *batch, const int64_t *update);

// Carries d_features, the gradient of Features.obs, through the encoder and takes its step.
void encoder_backward_and_step(PolicyNets *policy, const Batch *batch);

// One use of the deterministic actor of TD3 and DrQ-v2, whose head is HEAD_TANH:
//
//     action = clamp(tanh(net(features)) + clamp(std * N(0, 1), -clip, clip), -1, 1)
//
// The gradient passes straight through the outer clamp. Every array is in device memory.
#pragma once

#include "common/base/rng.h"
#include "learner/parts/trainable.h"

// Item i of an update's [B, A] noise is rng_normal(rng_bits(seed, purpose, i, update)).
typedef struct {
    const float *std; // in device memory, so that it may follow a schedule; NULL for no noise
    float clip;
    RngPurpose purpose;
} ActionNoise;

typedef struct {
    const Trainable *net;
    ModelPass pass;
    ActionNoise noise;
    const int64_t *updates; // as in AlgoContext
    uint64_t seed;
    int count;            // B * A
    const float *output;  // [B, A]  before the tanh
    float *mean, *action; // [B, A]  before the noise, and after it
    float *d_output;      // [B, A]
} TanhActor;

void tanh_actor_init(TanhActor *actor, const AlgoContext *context, const Trainable *net, int rows,
                     PassKind kind, ActionNoise noise);

// From features[B, inputs] to actions, [B, A], which are good until the next call. `weights` are
// net->weights or net->target.
const float *tanh_actor_forward(TanhActor *actor, const float *weights, const float *features);

// Sets net->grads from d_action[B, A], and from a further loss of penalty * mean(output^2). A
// saturated tanh passes no gradient, so only that loss can bring its input back.
void tanh_actor_backward(TanhActor *actor, const float *d_action, float penalty);

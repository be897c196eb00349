// One use of a deterministic policy, whose head is HEAD_TANH:
//
//     action = clamp(tanh(net(features)) + clamp(deviation * normal, -clip, clip), -1, 1)
//
// The gradient passes straight through the outer clamp. Every array is in device memory.
#pragma once

#include "common/base/rng.h"
#include "learner/algo/algorithm.h"

// Number i of an update's [B, A] draws is rng_normal(rng_bits(seed, purpose, i, update)).
typedef struct {
    const float *deviation; // in device memory, so that it may follow a schedule; NULL for no noise
    float clip;
    RngPurpose purpose;
} ActionNoise;

typedef struct {
    Pass pass;
    ActionNoise noise;
    const Gauges *gauges;
    uint64_t seed;
    float *mean, *action; // [B, A]  before the noise, and after it
    float *d_output;      // [B, A]
} TanhActor;

// The workbench's arena owns the memory. The network is bench->policy->net.
void tanh_actor_init(TanhActor *actor, const Workbench *bench, int rows, PassKind kind,
                     ActionNoise noise);

// From features[B, inputs] to actions, [B, A], which are good until the next call. The weights are
// the Net's own.
const float *tanh_actor_act(TanhActor *actor, const float *weights, const float *features);

// As net_backward, from d_action[B, A].
void tanh_actor_backward(TanhActor *actor, NetGradients wanted, const float *weights,
                         const float *d_action);

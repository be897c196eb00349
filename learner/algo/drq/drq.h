// DrQ-v2 (Yarats et al., 2022): DDPG from pixels, with random shifts, n-step returns, a schedule
// for the noise and the least of several critics.
//
//     pixels -> encoder -+-> the actor's trunk -> hidden layers -> tanh
//                        +-> the critics' trunk, and the action -> E critics
//
// A trunk is a linear layer, a layer norm and a tanh. Only the critics' loss trains the encoder,
// and only the critics and their trunk have a target network.
#pragma once

#include "learner/parts/off_policy.h"

typedef struct {
    OffPolicyConfig common;
    Schedule noise;
    double noise_clip, pre_tanh_penalty;
    int64_t shift; // as BatchConfig's max_shift
    int64_t trunk; // its width
} DrqConfig;

extern const Algorithm algorithm_drq;

// The critics' trunk, and the first layer of the actor.
NetSpec drq_trunk(const DrqConfig *config, const EncoderSpec *encoder);

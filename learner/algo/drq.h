// DrQ-v2 (Yarats et al., 2022): DDPG from pixels, with random shifts, n-step returns, a schedule
// for the noise and the least of several critics.
//
//     pixels -> encoder -+-> the actor's trunk -> hidden layers -> tanh
//                        +-> the critics' trunk, and the action -> E heads
//
// A trunk is a linear layer, a layer norm and a tanh. Only the critics' loss trains the encoder,
// and only the critics and their trunk have a target network.
#pragma once

#include "learner/algo/off_policy.h"

extern const Algorithm algorithm_drq;

// The critics' trunk, and the first layer of the actor.
NetSpec drq_trunk(const OffPolicyConfig *config, const EncoderSpec *encoder);

// Linked into an actor in place of the network's forward pass. The sleeping environment's step
// includes that time, which a small host could not spend for all the threads at once.
#include "common/policy/policy.h"

// The actions stay as they were allocated: zero, which every sleeping environment accepts.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
bool __wrap_policy_act(Policy *policy, const PolicyBatch *batch, const float *weights,
                       const Exploration *exploration, Error *err) {
    (void)policy, (void)batch, (void)weights, (void)exploration, (void)err;
    return true;
}

// The settings of a run that its result depends on, whatever the algorithm.
#pragma once

#include "common/base/portable.h"

typedef struct {
    uint64_t seed;
    int shards, envs, rollout; // S vectors of E environments take T steps in each round
    int lag;
    bool inherits; // it starts from what another run has learned
} RunShape;

static inline int64_t round_steps(const RunShape *shape) {
    return (int64_t)shape->shards * shape->envs * shape->rollout;
}

// What the two programs for RLtools (https://rl.tools) share. Its settings are constants, so each
// comes as a macro named after Rondo's: algo.batch is ALGO_BATCH.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

// The order matters: without the third header, dense layers do not call BLAS.
// clang-format off
#include <rl_tools/operations/cpu_mux.h>
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/nn/layers/sample_and_squash/operations_generic.h>
#include <rl_tools/nn/layers/standardize/operations_generic.h>
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
#include <rl_tools/nn_models/mlp/operations_generic.h>
#include <rl_tools/nn_models/mlp_unconditional_stddev/operations_generic.h>
#include <rl_tools/nn_models/sequential/operations_generic.h>
#include <rl_tools/nn_models/random_uniform/operations_generic.h>
#include <rl_tools/nn/optimizers/adam/operations_generic.h>
// clang-format on

namespace rlt = rl_tools;

using Device = rlt::devices::DEVICE_FACTORY<>;
using Index = Device::index_t;
using Random = Device::SPEC::RANDOM::ENGINE<>;
using Types = rlt::numeric_types::Policy<float>;
using Pendulum =
    rlt::rl::environments::Pendulum<rlt::rl::environments::pendulum::Specification<float, Index>>;

constexpr Index HIDDEN[] = {NET_HIDDEN};
static_assert(sizeof HIDDEN == 2 * sizeof(Index) && HIDDEN[0] == HIDDEN[1]);

// Like Rondo's, the score of a run is the mean return of its last 100 episodes.
constexpr Index SCORED_STEPS = 100 * Pendulum::EPISODE_STEP_LIMIT;

struct Adam : rlt::nn::optimizers::adam::DEFAULT_PARAMETERS_TENSORFLOW<Types> {
    static constexpr float ALPHA = ALGO_LR;
};

inline double seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

// Adam's age starts at 1.
template <typename Optimizer> Index steps_taken(Device &device, Optimizer &optimizer) {
    return rlt::get(device, optimizer.age, 0) - 1;
}

inline void report(double time, Index steps, Index updates, double score) {
    std::printf("{\"seconds\": %f, \"steps\": %zu, \"updates\": %zu, \"score\": %f}\n", time, steps,
                updates, score);
}

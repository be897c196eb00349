// SAC on Pendulum by RLtools (https://rl.tools), with an update for each step after the first
// RACE_BATCH. rltools_sac.sh defines RACE_HIDDEN, RACE_BATCH and RACE_STEPS.
#include <cstdio>

// The order matters: without the second header, dense layers do not call BLAS.
// clang-format off
#include <rl_tools/operations/cpu_mux.h>
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/nn/layers/sample_and_squash/operations_generic.h>
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
#include <rl_tools/nn_models/mlp/operations_generic.h>
#include <rl_tools/nn_models/sequential/operations_generic.h>
#include <rl_tools/nn_models/random_uniform/operations_generic.h>
#include <rl_tools/nn/optimizers/adam/operations_generic.h>
#include <rl_tools/rl/algorithms/sac/loop/core/config.h>
#include <rl_tools/rl/algorithms/sac/loop/core/operations_generic.h>
// clang-format on

namespace rlt = rl_tools;
namespace sac = rlt::rl::algorithms::sac;

using Device = rlt::devices::DEVICE_FACTORY<>;
using Index = Device::index_t;
using Types = rlt::numeric_types::Policy<float>;
using Pendulum =
    rlt::rl::environments::Pendulum<rlt::rl::environments::pendulum::Specification<float, Index>>;

struct Parameters : sac::loop::core::DefaultParameters<Types, Index, Pendulum> {
    struct SAC_PARAMETERS : sac::DefaultParameters<Types, Index, Pendulum::ACTION_DIM> {
        static constexpr Index ACTOR_BATCH_SIZE = RACE_BATCH, CRITIC_BATCH_SIZE = RACE_BATCH;
    };
    static constexpr Index STEP_LIMIT = RACE_STEPS, REPLAY_BUFFER_CAP = RACE_STEPS;
    static constexpr Index ACTOR_HIDDEN_DIM = RACE_HIDDEN, CRITIC_HIDDEN_DIM = RACE_HIDDEN;
    static constexpr Index N_WARMUP_STEPS = RACE_BATCH, N_WARMUP_STEPS_CRITIC = RACE_BATCH,
                           N_WARMUP_STEPS_ACTOR = RACE_BATCH;
};

using Config =
    sac::loop::core::Config<Types, Index, Device::SPEC::RANDOM::ENGINE<>, Pendulum, Parameters>;

int main() {
    static Device device;
    static Config::State<Config> state;
    rlt::malloc(device, state);
    rlt::init(device, state, 1);
    while (!rlt::step(device, state)) {
    }

    // The last episodes show that it learned, and so did the whole job.
    enum { LAST_STEPS = 1000 };
    const auto &replay = rlt::get(state.off_policy_runner.replay_buffers, 0, 0);
    double rewards = 0;
    for (Index step = RACE_STEPS - LAST_STEPS; step < RACE_STEPS; step++)
        rewards += rlt::get(replay.rewards, step, 0);
    std::printf("%.0f\n", rewards * Pendulum::EPISODE_STEP_LIMIT / LAST_STEPS);
    rlt::free(device, state);
}

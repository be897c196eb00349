// PPO on Pendulum by RLtools. Usage: PROGRAM SEED
#include "tools/bench/peers/rltools.h"

#include <rl_tools/rl/algorithms/ppo/loop/core/config.h>
#include <rl_tools/rl/algorithms/ppo/loop/core/operations_generic.h>

namespace ppo = rlt::rl::algorithms::ppo;

constexpr Index ENVS = RUN_SHARDS * RUN_ENVS, ROUND = ENVS * RUN_ROLLOUT;

struct Parameters : ppo::loop::core::DefaultParameters<Types, Index, Pendulum> {
    struct PPO_PARAMETERS : ppo::DefaultParameters<Types, Index, ALGO_BATCH> {
        static constexpr float GAMMA = ALGO_GAMMA, LAMBDA = ALGO_LAMBDA;
        static constexpr float INITIAL_ACTION_STD = NET_DEVIATION, ACTION_ENTROPY_COEFFICIENT = 0;
        static constexpr Index N_EPOCHS = ALGO_EPOCHS;
    };
    using OPTIMIZER_PARAMETERS = Adam;
    static constexpr Index ACTOR_HIDDEN_DIM = HIDDEN[0], CRITIC_HIDDEN_DIM = HIDDEN[0];
    static constexpr Index N_ENVIRONMENTS = ENVS, ON_POLICY_RUNNER_STEPS_PER_ENV = RUN_ROLLOUT;
    static constexpr Index BATCH_SIZE = ALGO_BATCH;
    static constexpr Index EPISODE_STEP_LIMIT = Pendulum::EPISODE_STEP_LIMIT;
};

using Config = ppo::loop::core::Config<Types, Index, Random, Pendulum, Parameters>;

static Device device;
static Config::State<Config> state;

static double round_rewards() {
    double sum = 0;
    for (Index i = 0; i < ROUND; i++) sum += rlt::get(state.on_policy_runner_dataset.rewards, i, 0);
    return sum;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    constexpr Index ROUNDS = RUN_STEPS / ROUND, LAST_ROUNDS = SCORED_STEPS / ROUND + 1;
    rlt::init(device);
    rlt::malloc(device, state);
    rlt::init(device, state, std::atoi(argv[1]));

    double start = seconds(), rewards = 0;
    while (state.step < ROUNDS) {
        rlt::step(device, state);
        if (state.step + LAST_ROUNDS > ROUNDS) rewards += round_rewards();
    }
    // One optimizer steps the actor and then the critic.
    report(seconds() - start, state.step * ROUND, steps_taken(device, state.actor_optimizer) / 2,
           rewards / (LAST_ROUNDS * ROUND) * Pendulum::EPISODE_STEP_LIMIT);
}

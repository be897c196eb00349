// SAC on Pendulum by RLtools, with an update for each step. Usage: PROGRAM SEED
// With GOAL defined, it stops at the first greedy evaluation that reaches that return.
#include "tools/bench/peers/rltools.h"

#include <rl_tools/rl/algorithms/sac/loop/core/config.h>
#include <rl_tools/rl/algorithms/sac/loop/core/operations_generic.h>
#include <rl_tools/rl/utils/evaluation/operations_generic.h>

namespace sac = rlt::rl::algorithms::sac;

struct Parameters : sac::loop::core::DefaultParameters<Types, Index, Pendulum> {
    struct SAC_PARAMETERS : sac::DefaultParameters<Types, Index, Pendulum::ACTION_DIM> {
        static constexpr Index ACTOR_BATCH_SIZE = ALGO_BATCH, CRITIC_BATCH_SIZE = ALGO_BATCH;
        static constexpr float GAMMA = ALGO_GAMMA, CRITIC_POLYAK = 1 - ALGO_TAU;
        static constexpr float ALPHA = ALGO_TEMPERATURE;
    };
    using ACTOR_OPTIMIZER_PARAMETERS = Adam;
    using CRITIC_OPTIMIZER_PARAMETERS = Adam;
    using ALPHA_OPTIMIZER_PARAMETERS = Adam;
    static constexpr Index STEP_LIMIT = RUN_STEPS, REPLAY_BUFFER_CAP = RUN_STEPS;
    static constexpr Index ACTOR_HIDDEN_DIM = HIDDEN[0], CRITIC_HIDDEN_DIM = HIDDEN[0];
    static constexpr Index N_WARMUP_STEPS = REPLAY_START, N_WARMUP_STEPS_CRITIC = REPLAY_START,
                           N_WARMUP_STEPS_ACTOR = REPLAY_START;
};

using Config = sac::loop::core::Config<Types, Index, Random, Pendulum, Parameters>;

static Device device;
static Config::State<Config> state;

#ifdef GOAL
static double evaluate() {
    namespace evaluation = rlt::rl::utils::evaluation;
    using Episodes = evaluation::Specification<Types, Index, Pendulum, EVAL_EPISODES,
                                               Pendulum::EPISODE_STEP_LIMIT>;
    evaluation::Result<Episodes> result;
    Pendulum env;
    rlt::rl::environments::DummyUI ui;
    rlt::evaluate(device, env, ui, rlt::get_actor(state), result, state.rng,
                  rlt::Mode<rlt::mode::Evaluation<>>{});
    return result.returns_mean;
}

static double train() {
    double score = 0;
    while (!rlt::step(device, state))
        if (state.step % EVAL_EVERY == 0 && (score = evaluate()) >= GOAL) break;
    return score;
}
#else
// Returns the mean return of the last training episodes.
static double train() {
    while (!rlt::step(device, state)) {
    }
    constexpr Index LAST_STEPS = std::min<Index>(SCORED_STEPS, RUN_STEPS);
    const auto &replay = rlt::get(state.off_policy_runner.replay_buffers, 0, 0);
    double rewards = 0;
    for (Index step = RUN_STEPS - LAST_STEPS; step < RUN_STEPS; step++)
        rewards += rlt::get(replay.rewards, step, 0);
    return rewards / LAST_STEPS * Pendulum::EPISODE_STEP_LIMIT;
}
#endif

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    rlt::init(device);
    rlt::malloc(device, state);
    rlt::init(device, state, std::atoi(argv[1]));

    double start = seconds(), score = train();
    report(seconds() - start, state.step,
           steps_taken(device, state.actor_critic.critic_optimizers[0]), score);
}

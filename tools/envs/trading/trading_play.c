#include "tools/envs/trading/trading_play.h"

#include "actor/rollout/env_runner.h"
#include "common/base/rng.h"

// Passes on the policy's choice, and keeps it.
typedef struct {
    Chooser policy;
    uint8_t *order;
} Recorder;

static bool choose_and_record(const void *context, const PolicyBatch *batch, Error *err) {
    const Recorder *recorder = context;
    if (!recorder->policy.choose(recorder->policy.context, batch, err)) return false;
    *recorder->order = (uint8_t) * (const int32_t *)batch->actions;
    return true;
}

static bool play(EnvRunner *runner, Recorder recorder, uint32_t symbol, uint64_t seed, Error *err) {
    env_runner_plan(runner, 0, 0, symbol);
    if (!env_runner_reset(runner, err)) return false;
    for (; env_runner_episodes(runner)->due; recorder.order++) {
        uint32_t step = env_runner_episodes(runner)->length;
        env_runner_set_draws(runner, 0, rng_bits(seed, RNG_TEST_EPISODE, symbol, step));
        if (!env_runner_step(runner, (Chooser){choose_and_record, &recorder}, err)) return false;
    }
    return true;
}

bool trading_play_episode(uint8_t *orders, float results[TRADING_RESULTS], const Trained *trained,
                          uint32_t symbol, const ScoreSetup *setup, Error *err) {
    Behavior behavior;
    if (!trained_behavior(&behavior, trained, err)) return false;
    behavior.exploration = setup->sampling;
    EnvRunnerSetup one = {
        .purpose = RONDO_TEST, .envs = 1, .state_width = policy_state_width(&trained->policy.spec)};
    EnvRunner *runner = env_runner_open(trained->task, &one, NULL, err);
    bool ok = runner &&
              play(runner, (Recorder){chooser_of(&behavior), orders}, symbol, setup->seed, err) &&
              env_runner_finish(runner, results, 0, err);
    env_runner_close(runner);
    policy_free(behavior.policy);
    return ok;
}

// An episode takes its first position from the task.
bool trading_play(uint8_t *orders, const Trained *trained, uint32_t symbol, const Account *start,
                  Error *err) {
    MarketSettings *settings = &((Market *)trained->task->handle)->settings;
    double usual = settings->start_position;
    settings->start_position = start->position;
    float results[TRADING_RESULTS];
    bool ok = trading_play_episode(orders, results, trained, symbol, &(ScoreSetup){0}, err);
    settings->start_position = usual;
    return ok;
}

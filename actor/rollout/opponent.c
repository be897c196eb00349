#include "actor/rollout/opponent.h"

#include <math.h>

#include "common/base/rng.h"

typedef struct {
    const Opponent *opponent;
    const EnvRunner *runner;
    float *hidden;
} OpponentTurn;

// Of the allowed choices, the one with the highest draw. So the same key gives the same ranking.
static int32_t top_choice(uint64_t key, const uint8_t *mask, int choices) {
    int best = -1;
    for (int i = 0; i < choices; i++)
        if ((!mask || mask[i]) &&
            (best < 0 || rng_split(key, (uint64_t)i) > rng_split(key, (uint64_t)best)))
            best = i;
    return best;
}

static void choose_by_key(const PolicyBatch *batch, size_t row, const Spaces *spaces,
                          uint64_t key) {
    const ActionSpace *space = &spaces->actions;
    const uint8_t *mask =
        space->masked ? batch->mask + row * (size_t)spaces_choice_count(spaces) : NULL;
    for (int part = 0; part < space->count; part++) {
        size_t at = row * (size_t)space->count + (size_t)part;
        uint64_t bits = rng_bits(key, RNG_OPPONENT, (uint64_t)part, 0);
        if (space->continuous) {
            float share = rng_uniform(bits), low = space->low[part], high = space->high[part];
            ((float *)batch->actions)[at] =
                fmath_clamp((1 - share) * low + share * high, low, high);
        } else {
            ((int32_t *)batch->actions)[at] = top_choice(bits, mask, space->choices[part]);
            if (mask) mask += space->choices[part];
        }
    }
    batch->log_probs[row] = 0;
}

static bool is_stubborn(OpponentKind kind, uint32_t episode) {
    return kind == OPPONENT_STUBBORN || (kind == OPPONENT_SCRIPTED && episode / SIDES % 2 == 1);
}

static bool choose(const void *context, const PolicyBatch *batch, Error *err) {
    const OpponentTurn *turn = context;
    const Opponent *opponent = turn->opponent;
    bool is_policy = opponent->kind == OPPONENT_POLICY;
    if (is_policy) { // also where its action is then replaced, since its state must move on
        PolicyBatch own = *batch;
        if (turn->hidden) own.hidden = turn->hidden;
        const Behavior *behavior = &opponent->behavior;
        if (!policy_act(behavior->policy, &own, behavior->weights, behavior->exploration, err))
            return failure_in(err, "the opponent");
    }
    for (int i = 0; i < batch->count; i++) {
        int row = batch->rows[i], env = row / SIDES;
        uint64_t key = batch->draws[row];
        if (is_policy && rng_uniform(rng_bits(key, RNG_OPPONENT, 0, 1)) >= opponent->epsilon)
            continue;
        if (is_stubborn(opponent->kind, env_runner_episodes(turn->runner)[env].number))
            key = env_runner_seed(turn->runner, env);
        choose_by_key(batch, (size_t)row, env_runner_spaces(turn->runner), key);
    }
    return true;
}

bool opponent_step(EnvRunner *runner, Chooser policy, const Opponent *opponent, float *hidden,
                   Error *err) {
    if (opponent->kind == OPPONENT_SELF) return env_runner_step(runner, policy, err);
    OpponentTurn turn = {opponent, runner, hidden};
    return env_runner_step_against(runner, policy, (Chooser){choose, &turn}, err);
}

// Telling a zero-sum game -------------------------------------------------------------------------

enum { PROBE_SEED = 1, PROBE_EPISODES = 16, PROBE_STEPS = 512 };

static bool nearly_equal(double a, double b, double scale) { return fabs(a - b) <= 1e-4 * scale; }

// Counts down *steps, and stops within the episode if they run out.
static bool play_at_random(EnvRunner *runner, uint32_t number, int *steps, Error *err) {
    OpponentTurn turn = {&(Opponent){.kind = OPPONENT_RANDOM}, runner, NULL};
    env_runner_plan(runner, 0, number, rng_bits(PROBE_SEED, RNG_TRAINING_EPISODE, 0, number));
    if (!env_runner_reset(runner, err)) return false;
    for (; *steps > 0 && env_runner_episodes(runner)->due; --*steps) {
        env_runner_set_draws(runner, 0, rng_bits(PROBE_SEED, RNG_EXPLORE, 0, (uint64_t)*steps));
        if (!env_runner_step(runner, (Chooser){choose, &turn}, err)) return false;
    }
    return true;
}

// The two returns must always have the same sum, and not by never changing.
static bool probe(EnvRunner *runner, bool *zero_sum, Error *err) {
    double sum = 0, usual = 0;
    int steps = PROBE_STEPS;
    for (uint32_t number = 0; number < PROBE_EPISODES && steps > 0; number++) {
        if (!play_at_random(runner, number, &steps, err)) return false;
        bool finished = !env_runner_episodes(runner)->due;
        if (number > 0 && !finished) break;
        double first = env_runner_agent_return(runner, 0, 0);
        double second = env_runner_agent_return(runner, 0, 1), scale = fabs(first) + fabs(second);
        if (number == 0 && !nearly_equal(first + second, 0, scale)) {
            sum = first + second;
            usual = first;
        }
        if (!nearly_equal(first + second, sum, scale)) {
            *zero_sum = false;
            break;
        }
        *zero_sum |= !nearly_equal(first, usual, scale);
        if (*zero_sum && finished) steps = PROBE_STEPS; // a few episodes may agree by chance
    }
    return true;
}

bool task_is_zero_sum(const Task *task, bool *zero_sum, WatchdogCounter *watchdog_counter,
                      Error *err) {
    *zero_sum = false;
    if (task->spec.agents != SIDES) return true;
    EnvRunnerSetup setup = {.purpose = RONDO_TRAINING, .envs = 1};
    EnvRunner *runner = env_runner_open(task, &setup, watchdog_counter, err);
    bool ok = runner && probe(runner, zero_sum, err);
    env_runner_close(runner);
    return ok;
}

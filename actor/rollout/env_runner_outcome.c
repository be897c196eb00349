// Applies the statuses, rewards, frames and masks that an environment wrote, and checks them
// against the rules of env.h.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "actor/env/registry.h"
#include "actor/rollout/env_runner_parts.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"

// Says where the error arose. Step 0 is the reset.
static bool failure_at(const EnvRunner *runner, int env, Error *err) {
    const Episode *episode = &runner->episodes[env];
    return failure_in(err, "%s, environment %" PRId64 ", step %u of episode %u", runner->env->name,
                      runner->setup.first_env + env, episode->length, episode->number);
}

static bool take_reward(EnvRunner *runner, size_t row, Error *err) {
    float reward = runner->out.reward[row];
    runner->pending_reward[row] += reward;
    runner->episode_return[row] += reward;
    if (fmath_finite(runner->pending_reward[row])) return true;
    if (fmath_finite(reward)) return failure(err, "the rewards since its turn add up to infinity");
    return failure(err, "the reward is %s", isnan(reward) ? "NaN" : "infinite");
}

// An environment need not write a mask for a final frame, which then allows everything.
static bool take_mask(EnvRunner *runner, size_t row, bool final, Error *err) {
    uint8_t *mask = runner->out.mask + row * runner->mask_bytes;
    for (size_t i = 0; i < runner->mask_bytes; i++) mask[i] = mask[i] != 0;
    if (mask_is_playable(mask, &runner->spaces.actions)) return true;
    if (!final) return failure(err, "the mask allows no action");
    memset(mask, 1, runner->mask_bytes);
    return true;
}

static RecordKind kind_of(uint8_t status) {
    if (status == RONDO_ACTS) return RECORD_MIDDLE;
    return status == RONDO_TERMINATED ? RECORD_TERMINAL : RECORD_TRUNCATED;
}

static bool take_row(EnvRunner *runner, Episode *episode, size_t row, uint64_t agent, Error *err) {
    uint8_t status = runner->out.status[row];
    if (status > RONDO_TRUNCATED) return failure(err, "%d is not a status", status);
    if (episode->ended & agent)
        return status == RONDO_IDLE || failure(err, "the status is not idle after the agent's end");
    if (!take_reward(runner, row, err)) return false;
    if (status == RONDO_IDLE) return true;

    bool first = !(episode->acted & agent), final = status != RONDO_ACTS;
    if (final)
        episode->ended |= agent;
    else
        episode->due |= agent;
    if (first && final) return true; // it never had a turn, so there is nothing to learn from

    if (!(first ? agent_reset : agent_observe)(&runner->agent, row, runner->out.frames, err))
        return false;
    if (runner->mask_bytes && !take_mask(runner, row, final, err)) return false;
    if (runner->records && !(episode->opposing & agent)) {
        if (first)
            env_runner_record_first(runner, row);
        else
            env_runner_record_transition(runner, row, kind_of(status));
    }
    runner->pending_reward[row] = 0;
    return true;
}

static bool take_outcome(EnvRunner *runner, int env, Error *err) {
    Episode *episode = &runner->episodes[env];
    int agents = runner->spaces.agents;
    for (int agent = 0; agent < agents; agent++) {
        if (take_row(runner, episode, row_of(runner, env, agent), agent_bit(agent), err)) continue;
        return agents > 1 && failure_in(err, "agent %d", agent);
    }
    if (episode->due || begins_late(runner, episode)) return true;
    if (!episode->acted) return failure(err, "no agent acts after the reset");
    uint64_t stranded = episode->acted & ~episode->ended;
    if (!stranded) return true;
    return failure(err, "no agent acts next, but agent %d is neither terminated nor truncated",
                   __builtin_ctzll(stranded));
}

// The fast path, for one agent with one unstacked field, which the environment wrote in place: the
// episode goes on and all is finite. Otherwise it returns false, and take_outcome does the work.
static bool take_plain_outcome(EnvRunner *runner, int env) {
    Episode *episode = &runner->episodes[env];
    float reward = runner->out.reward[env];
    if (runner->out.status[env] != RONDO_ACTS || !episode->acted || !fmath_finite(reward))
        return false;
    const History *history = &runner->agent.fields[0];
    const void *frame = history->frames + (size_t)env * history->frame_bytes;
    if (history->is_float && !all_finite(frame, (int64_t)(history->frame_bytes / sizeof(float))))
        return false;
    episode->due = 1;
    runner->episode_return[env] += reward;
    if (!runner->records) return true;
    runner->pending_reward[env] += reward;
    env_runner_record_transition(runner, (size_t)env, RECORD_MIDDLE);
    runner->pending_reward[env] = 0;
    return true;
}

bool env_runner_take_outcomes(EnvRunner *runner, Error *err) {
    bool plain = runner->spaces.agents == 1 && runner->spaces.field_count == 1 &&
                 runner->longest_history == 1 && !runner->mask_bytes;
    for (int env = 0; env < runner->setup.envs; env++) {
        if (!runner->chosen[env] || (plain && take_plain_outcome(runner, env))) continue;
        if (!take_outcome(runner, env, err)) return failure_at(runner, env, err);
    }
    return true;
}

double env_runner_agent_return(const EnvRunner *runner, int env, int agent) {
    return runner->episode_return[row_of(runner, env, agent)];
}

double env_runner_return(const EnvRunner *runner, int env) {
    const Episode *episode = &runner->episodes[env];
    uint64_t all = UINT64_MAX >> (64 - runner->spaces.agents);
    uint64_t counted = episode->opposing ? all & ~episode->opposing : episode->acted;
    double sum = 0;
    for (int agent = 0; agent < runner->spaces.agents; agent++)
        if (counted & agent_bit(agent)) sum += runner->episode_return[row_of(runner, env, agent)];
    return counted ? sum / __builtin_popcountll(counted) : 0;
}

static bool check_results(const float *results, const Spaces *spaces, Error *err) {
    if (!fmath_finite(results[EPISODE_RETURN]))
        return failure(err, "the episode's rewards add up to infinity");
    for (int i = 0; i < spaces->metric_count; i++)
        if (isinf(results[EPISODE_METRICS + i]))
            return failure(err, "metric '%s' is an infinity", spaces->metrics[i]);
    return true;
}

static void write_metrics_so_far(const EnvRunner *runner, float *metrics, int env) {
    for (int i = 0; i < runner->spaces.metric_count; i++) metrics[i] = NAN;
    const Task *task = runner->task;
    const void *vector = task->pixels ? pixels_inner_vector(runner->vector) : runner->vector;
    MetricsSoFar write = env_metrics_so_far(task->env);
    if (write) write(metrics, vector, (uint32_t)env);
}

bool env_runner_finish(EnvRunner *runner, float *results, int env, Error *err) {
    Episode *episode = &runner->episodes[env];
    size_t metrics = (size_t)runner->spaces.metric_count;
    results[EPISODE_RETURN] = (float)env_runner_return(runner, env);
    results[EPISODE_LENGTH] = (float)episode->length;
    memcpy(results + EPISODE_METRICS, runner->out.figures + (size_t)env * metrics,
           metrics * sizeof(float));
    if (episode->due) write_metrics_so_far(runner, results + EPISODE_METRICS, env);
    episode->due = 0;
    float own_return = metrics ? results[EPISODE_METRICS + metrics - 1] : NAN;
    if (!episode->opposing && !isnan(own_return) &&
        text_equal(runner->spaces.metrics[metrics - 1], RETURN_METRIC))
        results[EPISODE_RETURN] = own_return;
    return check_results(results, &runner->spaces, err) || failure_at(runner, env, err);
}

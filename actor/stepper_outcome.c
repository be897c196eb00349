// Takes in what an environment wrote, and holds it to the rules of the interface.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "actor/stepper_parts.h"

bool mask_is_playable(const uint8_t *mask, const ActionSpace *actions) {
    for (int part = 0; part < actions->count; part++) {
        if (!memchr(mask, 1, (size_t)actions->choices[part])) return false;
        mask += actions->choices[part];
    }
    return true;
}

// Says where the error arose. Step 0 is the reset.
static bool failure_at(const Stepper *stepper, int env, Error *err) {
    const Episode *episode = &stepper->episodes[env];
    return failure_in(err, "%s, environment %" PRId64 ", step %u of episode %u", stepper->env->name,
                      stepper->setup.first_env + env, episode->length, episode->number);
}

static bool take_reward(Stepper *stepper, size_t row, Error *err) {
    float reward = stepper->out.reward[row];
    stepper->pending[row] += reward;
    stepper->earned[row] += reward;
    if (fmath_finite(stepper->pending[row])) return true;
    if (fmath_finite(reward)) return failure(err, "the rewards since its turn add up to infinity");
    return failure(err, "the reward is %s", isnan(reward) ? "NaN" : "infinite");
}

// A first observation fills the windows. A later one moves them on by a frame.
static bool take_frames(Stepper *stepper, size_t row, bool first, Error *err) {
    for (int f = 0; f < stepper->spaces.field_count; f++) {
        const Window *window = &stepper->windows[f];
        size_t fresh = first ? window->row_bytes : window->frame_bytes;
        size_t kept = window->row_bytes - fresh, start = row * window->row_bytes;
        const uint8_t *written = window->written + start + kept;
        if (!window_is_finite(window, written, fresh))
            return failure(err, "field '%s' holds a NaN or an infinity",
                           stepper->spaces.fields[f].name);
        if (window->history == 1) continue;
        uint8_t *seen = window->seen + start;
        memmove(seen, seen + fresh, kept);
        memcpy(seen + kept, written, fresh);
    }
    return true;
}

// An environment need not write a mask for a final frame, which then allows everything.
static bool take_mask(Stepper *stepper, size_t row, bool final, Error *err) {
    uint8_t *mask = stepper->out.mask + row * stepper->mask_bytes;
    for (size_t i = 0; i < stepper->mask_bytes; i++) mask[i] = mask[i] != 0;
    if (mask_is_playable(mask, &stepper->spaces.actions)) return true;
    if (!final) return failure(err, "the mask allows no action");
    memset(mask, 1, stepper->mask_bytes);
    return true;
}

static RecordKind kind_of(uint8_t status) {
    if (status == RONDO_ACTS) return RECORD_MIDDLE;
    return status == RONDO_TERMINATED ? RECORD_TERMINAL : RECORD_TRUNCATED;
}

static bool take_row(Stepper *stepper, Episode *episode, size_t row, uint64_t agent, Error *err) {
    uint8_t status = stepper->out.status[row];
    if (status > RONDO_TRUNCATED) return failure(err, "%d is not a status", status);
    if (episode->ended & agent)
        return status == RONDO_IDLE || failure(err, "the status is not idle after the agent's end");
    if (!take_reward(stepper, row, err)) return false;
    if (status == RONDO_IDLE) return true;

    bool first = !(episode->acted & agent), final = status != RONDO_ACTS;
    if (final)
        episode->ended |= agent;
    else
        episode->due |= agent;
    if (first && final) return true; // it never had a turn, so there is nothing to learn from

    if (!take_frames(stepper, row, first, err)) return false;
    if (stepper->mask_bytes && !take_mask(stepper, row, final, err)) return false;
    if (stepper->records) {
        if (first)
            stepper_record_first(stepper, row);
        else
            stepper_record_transition(stepper, row, kind_of(status));
    }
    stepper->pending[row] = 0;
    return true;
}

static bool take_outcome(Stepper *stepper, int env, Error *err) {
    Episode *episode = &stepper->episodes[env];
    int agents = stepper->spaces.agents;
    for (int agent = 0; agent < agents; agent++) {
        if (take_row(stepper, episode, row_of(stepper, env, agent), agent_bit(agent), err))
            continue;
        return agents > 1 && failure_in(err, "agent %d", agent);
    }
    if (episode->due) return true;
    if (!episode->acted) return failure(err, "no agent acts after the reset");
    uint64_t stranded = episode->acted & ~episode->ended;
    if (!stranded) return true;
    return failure(err, "no agent acts next, but agent %d is neither terminated nor truncated",
                   __builtin_ctzll(stranded));
}

// A short cut for nearly every outcome of a plain task: its agent plays on, and nothing is amiss.
// Whatever it declines goes the long way.
static bool take_routine_outcome(Stepper *stepper, int env) {
    Episode *episode = &stepper->episodes[env];
    float reward = stepper->out.reward[env];
    if (stepper->out.status[env] != RONDO_ACTS || !episode->acted || !fmath_finite(reward))
        return false;
    const Window *window = &stepper->windows[0];
    const uint8_t *frame = window->seen + (size_t)env * window->frame_bytes;
    if (!window_is_finite(window, frame, window->frame_bytes)) return false;
    episode->due = 1;
    stepper->earned[env] += reward;
    if (!stepper->records) return true;
    stepper->pending[env] += reward;
    stepper_record_transition(stepper, (size_t)env, RECORD_MIDDLE);
    stepper->pending[env] = 0;
    return true;
}

bool stepper_take_outcomes(Stepper *stepper, Error *err) {
    bool plain = stepper->spaces.agents == 1 && stepper->spaces.field_count == 1 &&
                 stepper->longest_history == 1 && !stepper->mask_bytes;
    for (int env = 0; env < stepper->setup.envs; env++) {
        if (!stepper->chosen[env] || (plain && take_routine_outcome(stepper, env))) continue;
        if (!take_outcome(stepper, env, err)) return failure_at(stepper, env, err);
    }
    return true;
}

double stepper_return(const Stepper *stepper, int env) {
    uint64_t acted = stepper->episodes[env].acted;
    double sum = 0;
    for (int agent = 0; agent < stepper->spaces.agents; agent++)
        if (acted & agent_bit(agent)) sum += stepper->earned[row_of(stepper, env, agent)];
    return acted ? sum / __builtin_popcountll(acted) : 0;
}

static bool check_results(const float *results, const Spaces *spaces, Error *err) {
    if (!fmath_finite(results[EPISODE_RETURN]))
        return failure(err, "the episode's rewards add up to infinity");
    for (int i = 0; i < spaces->figure_count; i++)
        if (isinf(results[EPISODE_FIGURES + i]))
            return failure(err, "figure '%s' is an infinity", spaces->figures[i]);
    return true;
}

bool stepper_finish(Stepper *stepper, float *results, int env, Error *err) {
    Episode *episode = &stepper->episodes[env];
    size_t figures = (size_t)stepper->spaces.figure_count;
    episode->due = 0;
    results[EPISODE_RETURN] = (float)stepper_return(stepper, env);
    results[EPISODE_LENGTH] = (float)episode->length;
    memcpy(results + EPISODE_FIGURES, stepper->out.figures + (size_t)env * figures,
           figures * sizeof(float));
    return check_results(results, &stepper->spaces, err) || failure_at(stepper, env, err);
}

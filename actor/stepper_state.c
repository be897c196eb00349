// A stepper's state is, for each environment, its episode and what its agents still need; then
// what the environment saved. It travels with every segment, so nothing stale is kept:
//
//     episode    number | length | the agents that are due, that have acted, that have ended
//     any agent  its return so far
//     if due     its windows | its mask
//     if waiting its windows with a history | its last action, log-probability and reward since
#include <string.h>

#include "actor/stepper_parts.h"

// One walk over the state serves both directions, so that saving and loading cannot disagree.
typedef struct {
    Buffer *out; // NULL when loading
    Reader in;
} Transfer;

static void transfer(Transfer *way, void *data, size_t bytes) {
    if (way->out)
        buffer_add(way->out, data, bytes);
    else
        reader_copy(&way->in, data, bytes);
}

static size_t set_bytes(int agents) { return (size_t)ceil_div(agents, 8); }

static bool can_restore(const RondoEnv *env) { return env->save && env->load; }

static bool is_waiting(const Episode *episode, uint64_t agent) {
    return episode->acted & ~episode->due & ~episode->ended & agent;
}

static void transfer_agent(Transfer *way, Stepper *stepper, size_t row, bool due, bool waiting) {
    transfer(way, &stepper->earned[row], sizeof(double));
    for (int f = 0; f < stepper->spaces.field_count; f++) {
        const Window *window = &stepper->windows[f];
        if (due || (waiting && window->history > 1))
            transfer(way, window->seen + row * window->row_bytes, window->row_bytes);
    }
    if (due && stepper->mask_bytes)
        transfer(way, stepper->out.mask + row * stepper->mask_bytes, stepper->mask_bytes);
    if (!waiting) return;
    transfer(way, stepper->actions + row * stepper->action_bytes, stepper->action_bytes);
    transfer(way, &stepper->log_probs[row], sizeof(float));
    transfer(way, &stepper->pending[row], sizeof(float));
}

static void transfer_episode(Transfer *way, Stepper *stepper, int env) {
    Episode *episode = &stepper->episodes[env];
    int agents = stepper->spaces.agents;
    transfer(way, &episode->number, sizeof episode->number);
    if (!can_restore(stepper->env)) return;
    transfer(way, &episode->length, sizeof episode->length);
    transfer(way, &episode->due, set_bytes(agents));
    transfer(way, &episode->acted, set_bytes(agents));
    transfer(way, &episode->ended, set_bytes(agents));
    for (int agent = 0; agent < agents; agent++)
        transfer_agent(way, stepper, row_of(stepper, env, agent), episode->due & agent_bit(agent),
                       is_waiting(episode, agent_bit(agent)));
}

int64_t stepper_state_bytes(const Task *task, int envs) {
    Spaces spaces;
    task_spaces(task, &spaces);
    int64_t agent = sizeof(double) + sizeof(float) * (2 + (size_t)spaces.actions.count);
    if (spaces.actions.masked) agent += spaces_choice_count(&spaces);
    for (int f = 0; f < spaces.field_count; f++)
        agent += (int64_t)field_frame_bytes(&spaces.fields[f]) * spaces.fields[f].history;
    int64_t episode = (int64_t)(2 * sizeof(uint32_t) + 3 * set_bytes(spaces.agents));
    return envs * (episode + spaces.agents * agent + (int64_t)task->spec.state_bytes);
}

bool stepper_save(Stepper *stepper, Buffer *out, Error *err) {
    Transfer way = {.out = out};
    for (int env = 0; env < stepper->setup.envs; env++) transfer_episode(&way, stepper, env);
    if (!can_restore(stepper->env)) return true;

    size_t bytes = stepper->saved_room;
    RondoWhy why;
    stepper_enter(stepper, &why);
    int result = stepper->env->save(stepper->vector, stepper->saved, &bytes, &why);
    if (!stepper_leave(stepper, result, "save", &why, err)) return false;
    if (bytes > stepper->saved_room)
        return failure(err, "%s saved %zu bytes, but its state_bytes allow only %zu",
                       stepper->env->name, bytes, stepper->saved_room);
    buffer_add(out, stepper->saved, bytes);
    return true;
}

// Checks of a loaded state ------------------------------------------------------------------------

static bool action_is_valid(const void *action, const ActionSpace *space) {
    const int32_t *choices = action;
    const float *reals = action;
    for (int i = 0; i < space->count; i++) {
        bool valid = space->continuous ? reals[i] >= space->low[i] && reals[i] <= space->high[i]
                                       : choices[i] >= 0 && choices[i] < space->choices[i];
        if (!valid) return false;
    }
    return true;
}

static bool mask_is_valid(const Stepper *stepper, size_t row) {
    const uint8_t *mask = stepper->out.mask + row * stepper->mask_bytes;
    for (size_t i = 0; i < stepper->mask_bytes; i++)
        if (mask[i] > 1) return false;
    return mask_is_playable(mask, &stepper->spaces.actions);
}

// These two name what is wrong, or return NULL. What the state left out is still zero.
static const char *flaw_in_agent(const Stepper *stepper, size_t row, bool due, bool waiting) {
    if (!isfinite(stepper->earned[row]) || !fmath_finite(stepper->pending[row]))
        return "a reward that is not finite";
    for (int f = 0; f < stepper->spaces.field_count; f++) {
        const Window *window = &stepper->windows[f];
        const uint8_t *seen = window->seen + row * window->row_bytes;
        if (!window_is_finite(window, seen, window->row_bytes)) return "a frame that is not finite";
    }
    if (due && stepper->mask_bytes && !mask_is_valid(stepper, row)) return "an impossible mask";
    if (!waiting) return NULL;
    const uint8_t *action = stepper->actions + row * stepper->action_bytes;
    if (!action_is_valid(action, &stepper->spaces.actions) ||
        !fmath_finite(stepper->log_probs[row]))
        return "an impossible action";
    return NULL;
}

static const char *flaw_in_episode(const Stepper *stepper, int env) {
    const Episode *episode = &stepper->episodes[env];
    int agents = stepper->spaces.agents;
    uint64_t strangers = ~(UINT64_MAX >> (64 - agents));
    if (!episode->due || episode->due & episode->ended ||
        (episode->due | episode->acted | episode->ended) & strangers)
        return "impossible turns";
    for (int agent = 0; agent < agents; agent++) {
        const char *flaw =
            flaw_in_agent(stepper, row_of(stepper, env, agent), episode->due & agent_bit(agent),
                          is_waiting(episode, agent_bit(agent)));
        if (flaw) return flaw;
    }
    return NULL;
}

static bool load_environments(Stepper *stepper, bool *lost, Reader *in, Error *err) {
    size_t bytes = in->left;
    reader_copy(in, stepper->saved, bytes);
    RondoWhy why;
    stepper_enter(stepper, &why);
    int result = stepper->env->load(stepper->vector, stepper->saved, bytes, &why);
    *lost = result == RONDO_LOST;
    if (*lost)
        for (int env = 0; env < stepper->setup.envs; env++) stepper->episodes[env].due = 0;
    return stepper_leave(stepper, *lost ? RONDO_OK : result, "load", &why, err);
}

bool stepper_load(Stepper *stepper, bool *lost, const void *state, size_t bytes, Error *err) {
    int envs = stepper->setup.envs;
    Transfer way = {.in = reader_of(state, bytes)};
    for (int env = 0; env < envs; env++) transfer_episode(&way, stepper, env);
    *lost = !can_restore(stepper->env);
    if (way.in.overrun || way.in.left > (*lost ? 0 : stepper->saved_room))
        return failure(err, "the state is damaged: %zu bytes do not fit %d environments of %s",
                       bytes, envs, stepper->env->name);
    if (*lost) return true;

    for (int env = 0; env < envs; env++) {
        const char *flaw = flaw_in_episode(stepper, env);
        if (flaw) return failure(err, "the state is damaged: it holds %s", flaw);
    }
    return load_environments(stepper, lost, &way.in, err);
}

// An env runner's state is, for each environment, its episode and what its agents still need; then
// what the environment saved. It travels with every segment, so nothing stale is kept:
//
//     episode    number | length | the agents that are due, that have acted, that have ended
//     any agent  its return so far
//     if due     its row of the Agent | its mask
//     if waiting its row of the Agent | its last action, log-probability and reward since |
//                the hidden state before that action, if there is one
#include <string.h>

#include "actor/rollout/env_runner_parts.h"

// One walk over the state serves both directions, so that saving and loading cannot disagree.
typedef struct {
    Buffer *out; // NULL when loading
    Reader in;
} StateTransfer;

static void transfer(StateTransfer *way, void *data, size_t bytes) {
    if (way->out)
        buffer_add(way->out, data, bytes);
    else
        reader_copy(&way->in, data, bytes);
}

static size_t set_bytes(int agents) { return (size_t)ceil_div(agents, 8); }

static bool can_restore(const RondoEnv *env) { return env->save && env->load; }

static void transfer_agent(StateTransfer *way, EnvRunner *runner, size_t row, bool due,
                           bool waiting) {
    transfer(way, &runner->episode_return[row], sizeof(double));
    if (!due && !waiting) return;
    if (way->out)
        agent_save(&runner->agent, row, due, way->out);
    else
        agent_load(&runner->agent, row, due, &way->in);
    if (due && runner->mask_bytes)
        transfer(way, runner->out.mask + row * runner->mask_bytes, runner->mask_bytes);
    if (!waiting) return;
    transfer(way, runner->actions + row * runner->action_bytes, runner->action_bytes);
    transfer(way, &runner->log_probs[row], sizeof(float));
    transfer(way, &runner->pending_reward[row], sizeof(float));
    if (runner->hidden_before)
        transfer(way, runner->hidden_before + hidden_offset(runner, row), hidden_bytes(runner));
}

static void transfer_episode(StateTransfer *way, EnvRunner *runner, int env) {
    Episode *episode = &runner->episodes[env];
    int agents = runner->spaces.agents;
    transfer(way, &episode->number, sizeof episode->number);
    if (!can_restore(runner->env)) return;
    transfer(way, &episode->length, sizeof episode->length);
    transfer(way, &episode->due, set_bytes(agents));
    transfer(way, &episode->acted, set_bytes(agents));
    transfer(way, &episode->ended, set_bytes(agents));
    for (int agent = 0; agent < agents; agent++)
        transfer_agent(way, runner, row_of(runner, env, agent), episode->due & agent_bit(agent),
                       is_waiting(episode, agent_bit(agent)));
}

int64_t env_runner_state_bytes(const Task *task, int envs) {
    Spaces spaces;
    task_spaces(task, &spaces);
    int64_t agent = sizeof(double) + sizeof(float) * (2 + (size_t)spaces.actions.count);
    if (spaces.actions.masked) agent += spaces_choice_count(&spaces);
    for (int f = 0; f < spaces.field_count; f++)
        agent += (int64_t)field_frame_bytes(&spaces.fields[f]) * spaces.fields[f].history;
    int64_t episode = (int64_t)(2 * sizeof(uint32_t) + 3 * set_bytes(spaces.agents));
    return envs * (episode + spaces.agents * agent + (int64_t)task->spec.state_bytes);
}

bool env_runner_save(EnvRunner *runner, Buffer *out, Error *err) {
    StateTransfer way = {.out = out};
    for (int env = 0; env < runner->setup.envs; env++) transfer_episode(&way, runner, env);
    if (!can_restore(runner->env)) return true;

    size_t bytes = runner->saved_room;
    RondoWhy why;
    env_runner_enter(runner, &why);
    int result = runner->env->save(runner->vector, runner->saved, &bytes, &why);
    if (!env_runner_leave(runner, result, "save", &why, err)) return false;
    if (bytes > runner->saved_room)
        return failure(err, "%s saved %zu bytes, but its state_bytes allow only %zu",
                       runner->env->name, bytes, runner->saved_room);
    buffer_add(out, runner->saved, bytes);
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

static bool mask_is_valid(const EnvRunner *runner, size_t row) {
    const uint8_t *mask = runner->out.mask + row * runner->mask_bytes;
    for (size_t i = 0; i < runner->mask_bytes; i++)
        if (mask[i] > 1) return false;
    return mask_is_playable(mask, &runner->spaces.actions);
}

// These two name what is wrong, or return NULL. What the state left out is still zero.
static const char *flaw_in_agent(const EnvRunner *runner, size_t row, bool due, bool waiting) {
    if (!isfinite(runner->episode_return[row]) || !fmath_finite(runner->pending_reward[row]))
        return "a reward that is not finite";
    if (!agent_is_finite(&runner->agent, row))
        return "a frame or a hidden state that is not finite";
    if (due && runner->mask_bytes && !mask_is_valid(runner, row)) return "an impossible mask";
    if (!waiting) return NULL;
    const uint8_t *action = runner->actions + row * runner->action_bytes;
    if (!action_is_valid(action, &runner->spaces.actions) || !fmath_finite(runner->log_probs[row]))
        return "an impossible action";
    if (runner->hidden_before &&
        !all_finite(runner->hidden_before + hidden_offset(runner, row), runner->agent.hidden_size))
        return "a hidden state that is not finite";
    return NULL;
}

static const char *flaw_in_episode(const EnvRunner *runner, int env) {
    const Episode *episode = &runner->episodes[env];
    int agents = runner->spaces.agents;
    uint64_t beyond_last = ~(UINT64_MAX >> (64 - agents));
    if (!episode->due || episode->due & episode->ended ||
        (episode->due | episode->acted | episode->ended) & beyond_last)
        return "impossible turns";
    for (int agent = 0; agent < agents; agent++) {
        const char *flaw =
            flaw_in_agent(runner, row_of(runner, env, agent), episode->due & agent_bit(agent),
                          is_waiting(episode, agent_bit(agent)));
        if (flaw) return flaw;
    }
    return NULL;
}

static bool load_environments(EnvRunner *runner, bool *lost, Reader *in, Error *err) {
    size_t bytes = in->left;
    reader_copy(in, runner->saved, bytes);
    RondoWhy why;
    env_runner_enter(runner, &why);
    int result = runner->env->load(runner->vector, runner->saved, bytes, &why);
    *lost = result == RONDO_LOST;
    if (*lost)
        for (int env = 0; env < runner->setup.envs; env++) runner->episodes[env].due = 0;
    return env_runner_leave(runner, *lost ? RONDO_OK : result, "load", &why, err);
}

bool env_runner_load(EnvRunner *runner, bool *lost, const void *state, size_t bytes, Error *err) {
    int envs = runner->setup.envs;
    StateTransfer way = {.in = reader_of(state, bytes)};
    for (int env = 0; env < envs; env++) transfer_episode(&way, runner, env);
    *lost = !can_restore(runner->env) || runner->task->resets_late;
    if (way.in.overrun || way.in.left > (*lost ? 0 : runner->saved_room))
        return failure(err, "the state is damaged: %zu bytes do not fit %d environments of %s",
                       bytes, envs, runner->env->name);
    if (*lost) return true;

    for (int env = 0; env < envs; env++) {
        const char *flaw = flaw_in_episode(runner, env);
        if (flaw) return failure(err, "the state is damaged: it holds %s", flaw);
    }
    return load_environments(runner, lost, &way.in, err);
}

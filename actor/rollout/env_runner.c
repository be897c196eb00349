#include "actor/rollout/env_runner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/history.h"
#include "actor/env/python/python.h"
#include "actor/env/watchdog.h"
#include "actor/rollout/env_runner_parts.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"

static void convert_field(Field *field, const RondoField *from) {
    text_copy(field->name, sizeof field->name, from->name);
    field->type = from->type == RONDO_U8 ? FIELD_U8 : FIELD_F32;
    field->rank = (int)from->rank;
    for (int i = 0; i < field->rank; i++) field->shape[i] = (int)from->shape[i];
    field->low = from->low;
    field->high = from->high;
}

static void convert_actions(ActionSpace *actions, const RondoActions *from) {
    actions->continuous = from->kind == RONDO_CONTINUOUS;
    actions->masked = !actions->continuous && from->masked;
    actions->count = (int)from->count;
    for (int i = 0; i < actions->count; i++) {
        if (actions->continuous) {
            actions->low[i] = from->low[i];
            actions->high[i] = from->high[i];
        } else {
            actions->choices[i] = (int)from->choices[i];
        }
    }
}

void task_spaces(const Task *task, Spaces *spaces) {
    const RondoSpec *spec = &task->spec;
    memset(spaces, 0, sizeof *spaces);
    spaces->agents = (int)spec->agents;
    spaces->field_count = (int)spec->field_count;
    spaces->metric_count = (int)spec->figure_count;
    for (int f = 0; f < spaces->field_count; f++) {
        convert_field(&spaces->fields[f], &spec->fields[f]);
        spaces->fields[f].history = (int)task_history(task, (uint32_t)f);
    }
    convert_actions(&spaces->actions, &spec->actions);
    for (int i = 0; i < spaces->metric_count; i++)
        text_copy(spaces->metrics[i], sizeof spaces->metrics[i], spec->figures[i]);
}

// Calls of the environment ------------------------------------------------------------------------

static void count_for_watchdog(const EnvRunner *runner) {
    if (runner->watchdog_counter)
        atomic_fetch_add_explicit(runner->watchdog_counter, 1, memory_order_relaxed);
}

void env_runner_enter(const EnvRunner *runner, RondoWhy *why) {
    why->text[0] = '\0';
    count_for_watchdog(runner);
    watchdog_enter();
}

bool env_runner_leave(const EnvRunner *runner, int result, const char *call, RondoWhy *why,
                      Error *err) {
    watchdog_leave();
    count_for_watchdog(runner);
    if (result == RONDO_OK) return true;
    why->text[sizeof why->text - 1] = '\0';
    int64_t first = runner->setup.first_env;
    return failure(err, "%s, environments %" PRId64 " to %" PRId64 ": %s failed: %s",
                   runner->env->name, first, first + runner->setup.envs - 1, call,
                   why->text[0] ? why->text : "it gave no reason");
}

// Opening and closing -----------------------------------------------------------------------------

// An environment does not say beforehand which rows it will write, so it gets a buffer of its own,
// unless there is no history to overwrite.
static void allocate_frames(EnvRunner *runner, size_t rows) {
    agent_init(&runner->agent, runner->arena, &runner->spaces, rows, runner->setup.state_width);
    for (int f = 0; f < runner->spaces.field_count; f++) {
        History *history = &runner->agent.fields[f];
        history->given_bytes = history->frame_bytes * runner->task->spec.fields[f].history;
        runner->out.frames[f] = history->length == 1
                                    ? history->frames
                                    : arena_take(runner->arena, rows, history->given_bytes);
        runner->longest_history = MAX(runner->longest_history, history->length);
    }
}

static bool allocate(EnvRunner *runner, const Task *task, Error *err) {
    Arena *arena = runner->arena = arena_new(host_allocator, host_memory_available());
    size_t envs = (size_t)runner->setup.envs, rows = envs * (size_t)runner->spaces.agents;
    allocate_frames(runner, rows);
    runner->episodes = ARENA_ARRAY(arena, Episode, envs);
    runner->seeds = ARENA_ARRAY(arena, uint64_t, envs);
    runner->chosen = ARENA_ARRAY(arena, uint8_t, envs);
    runner->out.size = sizeof runner->out;
    runner->out.status = ARENA_ARRAY(arena, uint8_t, rows);
    runner->out.reward = ARENA_ARRAY(arena, float, rows);
    runner->out.mask = runner->mask_bytes ? arena_take(arena, rows, runner->mask_bytes) : NULL;
    runner->out.figures = ARENA_ARRAY(arena, float, envs *(size_t)runner->spaces.metric_count);
    runner->due_rows = ARENA_ARRAY(arena, int, rows);
    runner->draws = ARENA_ARRAY(arena, uint64_t, rows);
    runner->actions = arena_take(arena, rows, runner->action_bytes);
    runner->log_probs = ARENA_ARRAY(arena, float, rows);
    runner->pending_reward = ARENA_ARRAY(arena, float, rows);
    runner->episode_return = ARENA_ARRAY(arena, double, rows);
    if (runner->setup.purpose == RONDO_TRAINING) {
        runner->saved = arena_take(arena, envs, task->spec.state_bytes);
        runner->saved_room = envs * task->spec.state_bytes;
        if (runner->agent.hidden_size && runner->spaces.agents > 1)
            runner->hidden_before = arena_take(arena, rows, hidden_bytes(runner));
    }
    arena_seal(arena);
    if (arena_ok(arena)) return true;
    return failure(err, "%zu environments of %s need %s, more memory than is free", envs,
                   runner->env->name, label_bytes((double)arena_bytes(arena)).text);
}

static bool create_vector(EnvRunner *runner, const Task *task, Error *err) {
    void *vector = NULL;
    RondoWhy why;
    env_runner_enter(runner, &why);
    int result = runner->env->create(&vector, task_player(task).handle,
                                     (uint32_t)runner->setup.envs, runner->setup.purpose, &why);
    if (result == RONDO_OK) runner->vector = vector;
    return env_runner_leave(runner, result, "create", &why, err);
}

static bool check_size(const EnvRunner *runner, Error *err) {
    int envs = runner->setup.envs, agents = runner->spaces.agents;
    if (envs >= 1 && envs <= RECORD_MAX_STREAMS / agents) return true;
    return bad_input(err, "a vector of %s holds 1 to %d environments, not %d", runner->env->name,
                     RECORD_MAX_STREAMS / agents, envs);
}

EnvRunner *env_runner_open(const Task *task, const EnvRunnerSetup *setup,
                           WatchdogCounter *watchdog_counter, Error *err) {
    EnvRunner *runner = NEW(EnvRunner);
    runner->task = task;
    runner->env = task_player(task).env;
    runner->setup = *setup;
    runner->watchdog_counter = watchdog_counter;
    task_spaces(task, &runner->spaces);
    const Spaces *spaces = &runner->spaces;
    runner->layout = record_layout(spaces);
    runner->action_bytes = (size_t)spaces->actions.count * sizeof(int32_t);
    runner->mask_bytes = spaces->actions.masked ? (size_t)spaces_choice_count(spaces) : 0;
    if (check_size(runner, err) && allocate(runner, task, err) && create_vector(runner, task, err))
        return runner;
    env_runner_close(runner);
    return NULL;
}

void env_runner_close(EnvRunner *runner) {
    if (!runner) return;
    watchdog_enter();
    if (runner->vector) runner->env->destroy(runner->vector);
    watchdog_leave();
    arena_free(runner->arena);
    free(runner);
}

const Spaces *env_runner_spaces(const EnvRunner *runner) { return &runner->spaces; }

const Episode *env_runner_episodes(const EnvRunner *runner) { return runner->episodes; }

uint64_t env_runner_seed(const EnvRunner *runner, int env) { return runner->seeds[env]; }

void *env_runner_vector(const EnvRunner *runner) { return runner->vector; }

void env_runner_attach(EnvRunner *runner, WatchdogCounter *watchdog_counter, Buffer *records) {
    runner->watchdog_counter = watchdog_counter;
    runner->records = records;
}

// Resetting and stepping --------------------------------------------------------------------------

// Masks start by allowing everything, so that none is left over in a row that gets a final frame.
static void clear_outcomes(EnvRunner *runner) {
    size_t rows = row_of(runner, runner->setup.envs, 0);
    memset(runner->out.status, RONDO_IDLE, rows);
    memset(runner->out.reward, 0, rows * sizeof(float));
    if (!runner->mask_bytes) return;
    size_t env_bytes = (size_t)runner->spaces.agents * runner->mask_bytes;
    for (int env = 0; env < runner->setup.envs; env++)
        if (runner->chosen[env]) memset(runner->out.mask + (size_t)env * env_bytes, 1, env_bytes);
}

void env_runner_plan(EnvRunner *runner, int env, uint32_t number, uint64_t seed) {
    runner->episodes[env] = (Episode){.number = number};
    runner->seeds[env] = seed;
    runner->chosen[env] = 1;
    runner->planned++;
    for (int agent = 0; agent < runner->spaces.agents; agent++) {
        runner->pending_reward[row_of(runner, env, agent)] = 0;
        runner->episode_return[row_of(runner, env, agent)] = 0;
    }
    size_t metrics = (size_t)runner->spaces.metric_count;
    memset(runner->out.figures + (size_t)env * metrics, 0, metrics * sizeof(float));
}

void env_runner_give_opponent(EnvRunner *runner, int env, int agent) {
    runner->episodes[env].opposing |= agent_bit(agent);
}

bool env_runner_reset(EnvRunner *runner, Error *err) {
    if (!runner->planned) return true;
    runner->planned = 0;
    clear_outcomes(runner);
    RondoWhy why;
    env_runner_enter(runner, &why);
    int result =
        runner->env->reset(runner->vector, runner->chosen, runner->seeds, &runner->out, &why);
    if (!env_runner_leave(runner, result, "reset", &why, err)) return false;
    if (!env_runner_take_outcomes(runner, err)) return false;
    memset(runner->chosen, 0, (size_t)runner->setup.envs);
    return true;
}

void env_runner_announce_seed(EnvRunner *runner, int env, uint64_t seed) {
    python_announce_seed(runner->env, runner->vector, (uint32_t)env, seed);
}

void env_runner_set_draws(EnvRunner *runner, int env, uint64_t key) {
    for (int agent = 0; agent < runner->spaces.agents; agent++)
        runner->draws[row_of(runner, env, agent)] = rng_split(key, (uint64_t)agent);
}

// Chooses the environments whose step goes on, and lists the rows that act in them.
static int list_due_agents(EnvRunner *runner) {
    int count = 0, agents = runner->spaces.agents;
    for (int env = 0; env < runner->setup.envs; env++) {
        Episode *episode = &runner->episodes[env];
        bool goes_on = episode->due && !(episode->due & episode->moved);
        runner->chosen[env] = goes_on || begins_late(runner, episode);
        if (begins_late(runner, episode)) episode->moved = agent_bit(0); // the step is its turn
        if (!goes_on) continue;
        episode->moved |= episode->due;
        episode->acted |= episode->due;
        for (; episode->due; episode->due &= episode->due - 1)
            runner->due_rows[count++] = env * agents + __builtin_ctzll(episode->due);
    }
    return count;
}

// A transition may end in a later round than it began, and is then trained on from this state.
static void keep_hidden_before(EnvRunner *runner, int count) {
    for (int i = 0; i < count; i++) {
        size_t at = hidden_offset(runner, (size_t)runner->due_rows[i]);
        memcpy(runner->hidden_before + at, runner->agent.hidden + at, hidden_bytes(runner));
    }
}

// Moves the opponent's rows to the front of those that are due, and counts them.
static int put_opponents_first(EnvRunner *runner, int count) {
    int front = 0, agents = runner->spaces.agents;
    for (int i = 0; i < count; i++) {
        int row = runner->due_rows[i];
        if (!(runner->episodes[row / agents].opposing & agent_bit(row % agents))) continue;
        runner->due_rows[i] = runner->due_rows[front];
        runner->due_rows[front++] = row;
    }
    return front;
}

static bool play_due_agents(EnvRunner *runner, int count, Chooser chooser, Chooser opponent,
                            Error *err) {
    if (runner->hidden_before) keep_hidden_before(runner, count);
    PolicyBatch batch = {
        .count = opponent.choose ? put_opponents_first(runner, count) : 0,
        .rows = runner->due_rows,
        .mask = runner->out.mask,
        .draws = runner->draws,
        .actions = runner->actions,
        .log_probs = runner->log_probs,
        .first_env = runner->setup.first_env,
    };
    if (batch.count && !agent_act(&runner->agent, batch, opponent, err)) return false;
    batch.rows += batch.count;
    batch.count = count - batch.count;
    if (batch.count && !agent_act(&runner->agent, batch, chooser, err)) return false;

    clear_outcomes(runner);
    RondoWhy why;
    env_runner_enter(runner, &why);
    int result =
        runner->env->step(runner->vector, runner->chosen, runner->actions, &runner->out, &why);
    return env_runner_leave(runner, result, "step", &why, err) &&
           env_runner_take_outcomes(runner, err);
}

bool env_runner_step(EnvRunner *runner, Chooser chooser, Error *err) {
    return env_runner_step_against(runner, chooser, (Chooser){0}, err);
}

bool env_runner_step_against(EnvRunner *runner, Chooser chooser, Chooser opponent, Error *err) {
    CHECK(!runner->planned);
    for (int env = 0; env < runner->setup.envs; env++) {
        Episode *episode = &runner->episodes[env];
        episode->moved = 0;
        episode->length += episode->due && episode->length < UINT32_MAX;
    }
    // Environments that begin late need the step even if no other acts.
    int count = list_due_agents(runner);
    for (bool needed = count || runner->task->resets_late; needed; needed = count) {
        if (!play_due_agents(runner, count, chooser, opponent, err)) return false;
        count = list_due_agents(runner);
    }
    return true;
}

#include "actor/stepper.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "actor/stepper_parts.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"

static void convert_field(Field *field, const RondoField *from) {
    text_copy(field->name, sizeof field->name, from->name);
    field->type = from->type == RONDO_U8 ? FIELD_U8 : FIELD_F32;
    field->rank = (int)from->rank;
    for (int i = 0; i < field->rank; i++) field->shape[i] = (int)from->shape[i];
    field->history = (int)from->history;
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
    spaces->figure_count = (int)spec->figure_count;
    for (int f = 0; f < spaces->field_count; f++)
        convert_field(&spaces->fields[f], &spec->fields[f]);
    convert_actions(&spaces->actions, &spec->actions);
    for (int i = 0; i < spaces->figure_count; i++)
        text_copy(spaces->figures[i], sizeof spaces->figures[i], spec->figures[i]);
}

static bool choose_by_policy(const void *context, const PolicyBatch *batch, Error *err) {
    const Acting *acting = context;
    return policy_act(acting->policy, batch, acting->weights, acting->exploration, err);
}

Chooser chooser_of(const Acting *acting) { return (Chooser){choose_by_policy, acting}; }

// Calls of the environment ------------------------------------------------------------------------

static void beat(const Stepper *stepper) {
    if (stepper->pulse) atomic_fetch_add_explicit(stepper->pulse, 1, memory_order_relaxed);
}

void stepper_enter(const Stepper *stepper, RondoWhy *why) {
    why->text[0] = '\0';
    beat(stepper);
}

bool stepper_leave(const Stepper *stepper, int result, const char *call, RondoWhy *why,
                   Error *err) {
    beat(stepper);
    if (result == RONDO_OK) return true;
    why->text[sizeof why->text - 1] = '\0';
    int64_t first = stepper->setup.first_env;
    return failure(err, "%s, environments %" PRId64 " to %" PRId64 ": %s failed: %s",
                   stepper->env->name, first, first + stepper->setup.envs - 1, call,
                   why->text[0] ? why->text : "it gave no reason");
}

// Opening and closing -----------------------------------------------------------------------------

static void allocate_windows(Stepper *stepper, size_t rows) {
    for (int f = 0; f < stepper->spaces.field_count; f++) {
        const Field *field = &stepper->spaces.fields[f];
        Window *window = &stepper->windows[f];
        window->history = field->history;
        window->real = field->type == FIELD_F32;
        window->frame_bytes = (size_t)field_frame_bytes(field);
        window->row_bytes = window->frame_bytes * (size_t)field->history;
        window->seen = arena_take(stepper->arena, rows, window->row_bytes);
        window->written = field->history == 1 ? window->seen
                                              : arena_take(stepper->arena, rows, window->row_bytes);
        stepper->out.frames[f] = window->written;
        stepper->longest_history = MAX(stepper->longest_history, field->history);
    }
}

static bool allocate(Stepper *stepper, const Task *task, Error *err) {
    Arena *arena = stepper->arena = arena_new(host_allocator, host_memory_available());
    size_t envs = (size_t)stepper->setup.envs, rows = envs * (size_t)stepper->spaces.agents;
    allocate_windows(stepper, rows);
    stepper->episodes = ARENA_ARRAY(arena, Episode, envs);
    stepper->seeds = ARENA_ARRAY(arena, uint64_t, envs);
    stepper->chosen = ARENA_ARRAY(arena, uint8_t, envs);
    stepper->out.size = sizeof stepper->out;
    stepper->out.status = ARENA_ARRAY(arena, uint8_t, rows);
    stepper->out.reward = ARENA_ARRAY(arena, float, rows);
    stepper->out.mask = stepper->mask_bytes ? arena_take(arena, rows, stepper->mask_bytes) : NULL;
    stepper->out.figures = ARENA_ARRAY(arena, float, envs *(size_t)stepper->spaces.figure_count);
    stepper->due_rows = ARENA_ARRAY(arena, int, rows);
    stepper->draws = ARENA_ARRAY(arena, uint64_t, rows);
    stepper->actions = arena_take(arena, rows, stepper->action_bytes);
    stepper->log_probs = ARENA_ARRAY(arena, float, rows);
    stepper->pending = ARENA_ARRAY(arena, float, rows);
    stepper->earned = ARENA_ARRAY(arena, double, rows);
    if (stepper->setup.purpose == RONDO_TRAINING) {
        stepper->saved = arena_take(arena, envs, task->spec.state_bytes);
        stepper->saved_room = envs * task->spec.state_bytes;
    }
    arena_seal(arena);
    if (arena_ok(arena)) return true;
    return failure(err, "%zu environments of %s need %s, more memory than is free", envs,
                   stepper->env->name, label_bytes((double)arena_bytes(arena)).text);
}

static bool create_vector(Stepper *stepper, const Task *task, Error *err) {
    void *vector = NULL;
    RondoWhy why;
    stepper_enter(stepper, &why);
    int result = stepper->env->create(&vector, task_player(task).handle,
                                      (uint32_t)stepper->setup.envs, stepper->setup.purpose, &why);
    if (result == RONDO_OK) stepper->vector = vector;
    return stepper_leave(stepper, result, "create", &why, err);
}

static bool check_size(const Stepper *stepper, Error *err) {
    int envs = stepper->setup.envs, agents = stepper->spaces.agents;
    if (envs >= 1 && envs <= RECORD_MAX_STREAMS / agents) return true;
    return bad_input(err, "a vector of %s holds 1 to %d environments, not %d", stepper->env->name,
                     RECORD_MAX_STREAMS / agents, envs);
}

Stepper *stepper_open(const Task *task, const StepperSetup *setup, Pulse *pulse, Error *err) {
    Stepper *stepper = NEW(Stepper);
    stepper->env = task_player(task).env;
    stepper->setup = *setup;
    stepper->pulse = pulse;
    task_spaces(task, &stepper->spaces);
    const Spaces *spaces = &stepper->spaces;
    stepper->layout = record_layout(spaces);
    stepper->action_bytes = (size_t)spaces->actions.count * sizeof(int32_t);
    stepper->mask_bytes = spaces->actions.masked ? (size_t)spaces_choice_count(spaces) : 0;
    if (check_size(stepper, err) && allocate(stepper, task, err) &&
        create_vector(stepper, task, err))
        return stepper;
    stepper_close(stepper);
    return NULL;
}

void stepper_close(Stepper *stepper) {
    if (!stepper) return;
    if (stepper->vector) stepper->env->destroy(stepper->vector);
    arena_free(stepper->arena);
    free(stepper);
}

const Spaces *stepper_spaces(const Stepper *stepper) { return &stepper->spaces; }

const Episode *stepper_episodes(const Stepper *stepper) { return stepper->episodes; }

void *stepper_vector(const Stepper *stepper) { return stepper->vector; }

void stepper_attach(Stepper *stepper, Pulse *pulse, Buffer *records) {
    stepper->pulse = pulse;
    stepper->records = records;
}

// Resetting and stepping --------------------------------------------------------------------------

// Masks start by allowing everything, so that none is left over in a row that gets a final frame.
static void clear_outcomes(Stepper *stepper) {
    size_t rows = row_of(stepper, stepper->setup.envs, 0);
    memset(stepper->out.status, RONDO_IDLE, rows);
    memset(stepper->out.reward, 0, rows * sizeof(float));
    if (!stepper->mask_bytes) return;
    size_t env_bytes = (size_t)stepper->spaces.agents * stepper->mask_bytes;
    for (int env = 0; env < stepper->setup.envs; env++)
        if (stepper->chosen[env]) memset(stepper->out.mask + (size_t)env * env_bytes, 1, env_bytes);
}

void stepper_plan(Stepper *stepper, int env, uint32_t number, uint64_t seed) {
    stepper->episodes[env] = (Episode){.number = number};
    stepper->seeds[env] = seed;
    stepper->chosen[env] = 1;
    stepper->planned++;
    for (int agent = 0; agent < stepper->spaces.agents; agent++) {
        stepper->pending[row_of(stepper, env, agent)] = 0;
        stepper->earned[row_of(stepper, env, agent)] = 0;
    }
    size_t figures = (size_t)stepper->spaces.figure_count;
    memset(stepper->out.figures + (size_t)env * figures, 0, figures * sizeof(float));
}

bool stepper_reset(Stepper *stepper, Error *err) {
    if (!stepper->planned) return true;
    stepper->planned = 0;
    clear_outcomes(stepper);
    RondoWhy why;
    stepper_enter(stepper, &why);
    int result =
        stepper->env->reset(stepper->vector, stepper->chosen, stepper->seeds, &stepper->out, &why);
    if (!stepper_leave(stepper, result, "reset", &why, err)) return false;
    if (!stepper_take_outcomes(stepper, err)) return false;
    memset(stepper->chosen, 0, (size_t)stepper->setup.envs);
    return true;
}

void stepper_set_draws(Stepper *stepper, int env, uint64_t key) {
    for (int agent = 0; agent < stepper->spaces.agents; agent++)
        stepper->draws[row_of(stepper, env, agent)] = rng_split(key, (uint64_t)agent);
}

// Chooses the environments whose step goes on, and lists the rows that act in them.
static int call_due_agents(Stepper *stepper) {
    int count = 0, agents = stepper->spaces.agents;
    for (int env = 0; env < stepper->setup.envs; env++) {
        Episode *episode = &stepper->episodes[env];
        bool goes_on = episode->due && !(episode->due & episode->moved);
        stepper->chosen[env] = goes_on;
        if (!goes_on) continue;
        episode->moved |= episode->due;
        episode->acted |= episode->due;
        for (; episode->due; episode->due &= episode->due - 1)
            stepper->due_rows[count++] = env * agents + __builtin_ctzll(episode->due);
    }
    return count;
}

static bool play_due_agents(Stepper *stepper, int count, Chooser chooser, Error *err) {
    PolicyBatch batch = {
        .count = count,
        .rows = stepper->due_rows,
        .mask = stepper->out.mask,
        .draws = stepper->draws,
        .actions = stepper->actions,
        .log_probs = stepper->log_probs,
        .first_env = stepper->setup.first_env,
    };
    for (int f = 0; f < stepper->spaces.field_count; f++)
        batch.frames[f] = stepper->windows[f].seen;
    if (!chooser.choose(chooser.context, &batch, err)) return false;

    clear_outcomes(stepper);
    RondoWhy why;
    stepper_enter(stepper, &why);
    int result =
        stepper->env->step(stepper->vector, stepper->chosen, stepper->actions, &stepper->out, &why);
    return stepper_leave(stepper, result, "step", &why, err) && stepper_take_outcomes(stepper, err);
}

bool stepper_step(Stepper *stepper, Chooser chooser, Error *err) {
    CHECK(!stepper->planned);
    for (int env = 0; env < stepper->setup.envs; env++) {
        Episode *episode = &stepper->episodes[env];
        episode->moved = 0;
        episode->length += episode->due && episode->length < UINT32_MAX;
    }
    for (int count = call_due_agents(stepper); count; count = call_due_agents(stepper))
        if (!play_due_agents(stepper, count, chooser, err)) return false;
    return true;
}

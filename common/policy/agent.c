#include "common/policy/agent.h"

#include <string.h>

#include "common/base/finite.h"

void agent_init(Agent *agent, Arena *arena, const Spaces *spaces, size_t rows, int hidden_size) {
    *agent = (Agent){.spaces = spaces, .hidden_size = hidden_size};
    for (int f = 0; f < spaces->field_count; f++) {
        const Field *field = &spaces->fields[f];
        History *history = &agent->fields[f];
        history->length = field->history;
        history->is_float = field->type == FIELD_F32;
        history->frame_bytes = (size_t)field_frame_bytes(field);
        history->row_bytes = history->frame_bytes * (size_t)field->history;
        history->given_bytes = history->row_bytes;
        history->frames = arena_take(arena, rows, history->row_bytes);
    }
    if (hidden_size) agent->hidden = arena_take(arena, rows, (size_t)hidden_size * sizeof(float));
}

static uint8_t *stack_of(const History *history, size_t row) {
    return history->frames + row * history->row_bytes;
}

static float *hidden_of(const Agent *agent, size_t row) {
    return agent->hidden + row * (size_t)agent->hidden_size;
}

static size_t hidden_bytes(const Agent *agent) {
    return (size_t)agent->hidden_size * sizeof(float);
}

static bool frames_are_finite(const History *history, const void *frames, size_t bytes) {
    return !history->is_float || all_finite(frames, (int64_t)(bytes / sizeof(float)));
}

static bool push_frames(Agent *agent, size_t row, void *const *frames, bool whole_stack,
                        Error *err) {
    for (int f = 0; f < agent->spaces->field_count; f++) {
        const History *history = &agent->fields[f];
        size_t pushed = whole_stack ? history->given_bytes : history->frame_bytes;
        size_t kept = history->row_bytes - pushed;
        const uint8_t *source =
            (const uint8_t *)frames[f] + (row + 1) * history->given_bytes - pushed;
        if (!frames_are_finite(history, source, pushed))
            return failure(err, "field '%s' holds a NaN or an infinity",
                           agent->spaces->fields[f].name);
        if (frames[f] == history->frames) continue;
        uint8_t *stack = stack_of(history, row);
        if (whole_stack)
            for (size_t at = 0; at < kept; at += history->frame_bytes)
                memcpy(stack + at, source, history->frame_bytes);
        else
            memmove(stack, stack + pushed, kept);
        memcpy(stack + kept, source, pushed);
    }
    return true;
}

bool agent_reset(Agent *agent, size_t row, void *const *frames, Error *err) {
    if (agent->hidden) memset(hidden_of(agent, row), 0, hidden_bytes(agent));
    return push_frames(agent, row, frames, true, err);
}

bool agent_observe(Agent *agent, size_t row, void *const *frames, Error *err) {
    return push_frames(agent, row, frames, false, err);
}

static bool choose_by_policy(const void *context, const PolicyBatch *batch, Error *err) {
    const Behavior *behavior = context;
    return policy_act(behavior->policy, batch, behavior->weights, behavior->exploration, err);
}

Chooser chooser_of(const Behavior *behavior) { return (Chooser){choose_by_policy, behavior}; }

bool agent_act(Agent *agent, PolicyBatch batch, Chooser chooser, Error *err) {
    for (int f = 0; f < agent->spaces->field_count; f++) batch.frames[f] = agent->fields[f].frames;
    batch.hidden = agent->hidden;
    return chooser.choose(chooser.context, &batch, err);
}

static size_t saved_bytes(const History *history, bool acts_next) {
    return acts_next || history->length > 1 ? history->row_bytes : 0;
}

void agent_save(const Agent *agent, size_t row, bool acts_next, Buffer *out) {
    for (int f = 0; f < agent->spaces->field_count; f++) {
        const History *history = &agent->fields[f];
        buffer_add(out, stack_of(history, row), saved_bytes(history, acts_next));
    }
    if (agent->hidden) buffer_add(out, hidden_of(agent, row), hidden_bytes(agent));
}

void agent_load(Agent *agent, size_t row, bool acts_next, Reader *in) {
    for (int f = 0; f < agent->spaces->field_count; f++) {
        const History *history = &agent->fields[f];
        reader_copy(in, stack_of(history, row), saved_bytes(history, acts_next));
    }
    if (agent->hidden) reader_copy(in, hidden_of(agent, row), hidden_bytes(agent));
}

bool agent_is_finite(const Agent *agent, size_t row) {
    for (int f = 0; f < agent->spaces->field_count; f++) {
        const History *history = &agent->fields[f];
        if (!frames_are_finite(history, stack_of(history, row), history->row_bytes)) return false;
    }
    return !agent->hidden || all_finite(hidden_of(agent, row), agent->hidden_size);
}

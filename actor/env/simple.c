#include "actor/env/simple.h"

#include <stdlib.h>

#include "actor/env/spec.h"
#include "common/base/memory.h"
#include "common/base/text.h"

typedef struct {
    Dynamics dynamics;
    RondoActions actions;
    size_t frame_bytes, metric_count;
} SimpleTask;

// Every state is valid at all times, so that even one whose episode is over can be drawn.
typedef struct {
    const SimpleTask *task;
    uint32_t count;
    bool *playing;   // [count]  whether an episode is in progress
    uint8_t *states; // [count, stride]
    size_t stride;
} SimpleVector;

int simple_open(void **task, RondoSpec *spec, const Dynamics *dynamics) {
    spec->agents = 1;
    spec->field_count = 1;
    spec->fields[0].history = 1;
    spec->state_bytes = 1 + (dynamics->pack ? dynamics->packed_size : dynamics->state_size);

    SimpleTask *simple = NEW(SimpleTask);
    *simple = (SimpleTask){.dynamics = *dynamics,
                           .actions = spec->actions,
                           .frame_bytes = spec_frame_bytes(&spec->fields[0]),
                           .metric_count = spec->figure_count};
    *task = simple;
    return RONDO_OK;
}

void simple_close(void *task) {
    free(((SimpleTask *)task)->dynamics.shared);
    free(task);
}

static void *state_at(const SimpleVector *vector, uint32_t index) {
    return vector->states + index * vector->stride;
}

static void end_all_episodes(SimpleVector *vector) {
    for (uint32_t i = 0; i < vector->count; i++) {
        vector->task->dynamics.start(state_at(vector, i), 0);
        vector->playing[i] = false;
    }
}

int simple_create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    (void)purpose;
    const SimpleTask *simple = task;
    const Dynamics *dynamics = &simple->dynamics;
    if (count == 0) return refuse(why, "a vector needs at least one environment");

    SimpleVector *made = NEW(SimpleVector);
    made->task = simple;
    made->count = count;
    made->stride = (size_t)round_up((int64_t)dynamics->state_size, _Alignof(max_align_t));
    made->playing = calloc(count, sizeof(bool));
    made->states = calloc(count, made->stride);
    if (!made->playing || !made->states) {
        simple_destroy(made);
        return refuse(why, "not enough memory for %u environments", count);
    }
    if (dynamics->prepare)
        for (uint32_t i = 0; i < count; i++) dynamics->prepare(state_at(made, i), dynamics->shared);
    end_all_episodes(made);
    *vector = made;
    return RONDO_OK;
}

void simple_destroy(void *vector) {
    SimpleVector *self = vector;
    free(self->playing);
    free(self->states);
    free(self);
}

// Stepping --------------------------------------------------------------------------------------

static inline void publish(SimpleVector *vector, uint32_t index, SimpleOutcome outcome,
                           const RondoStep *out) {
    const SimpleTask *task = vector->task;
    const void *state = state_at(vector, index);
    task->dynamics.observe((uint8_t *)out->frames[0] + index * task->frame_bytes, state);
    out->status[index] = outcome.status;
    out->reward[index] = outcome.reward;
    vector->playing[index] = outcome.status == RONDO_ACTS;
    if (outcome.status != RONDO_ACTS && task->dynamics.report)
        task->dynamics.report(out->figures + index * task->metric_count, state);
}

void simple_metrics(float *metrics, const void *vector, uint32_t index) {
    const SimpleVector *self = vector;
    self->task->dynamics.report(metrics, state_at(self, index));
}

int simple_reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)why;
    SimpleVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        self->task->dynamics.start(state_at(self, i), seeds[i]);
        publish(self, i, (SimpleOutcome){.status = RONDO_ACTS}, out);
    }
    return RONDO_OK;
}

// These two return the action to take, or NULL with the reason in `why`.
static const void *checked_choices(const int32_t *action, const RondoActions *space,
                                   RondoWhy *why) {
    for (uint32_t a = 0; a < space->count; a++) {
        if ((uint32_t)action[a] < space->choices[a]) continue;
        text_format(why->text, sizeof why->text, "action %d is not between 0 and %u", action[a],
                    space->choices[a] - 1);
        return NULL;
    }
    return action;
}

static const void *clipped_floats(float *clipped, const float *action, const RondoActions *space,
                                  RondoWhy *why) {
    for (uint32_t a = 0; a < space->count; a++) {
        clipped[a] = fmath_clamp(action[a], space->low[a], space->high[a]);
        if (!isnan(clipped[a])) continue;
        text_format(why->text, sizeof why->text, "an action is not a number");
        return NULL;
    }
    return clipped;
}

static inline SimpleOutcome hold_action(const Dynamics *dynamics, void *state, const void *action) {
    SimpleOutcome all = dynamics->advance(state, action);
    for (uint32_t held = 1; held < dynamics->repeat && all.status == RONDO_ACTS; held++) {
        SimpleOutcome next = dynamics->advance(state, action);
        all = (SimpleOutcome){all.reward + next.reward, next.status};
    }
    return all;
}

int simple_step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    SimpleVector *self = vector;
    const SimpleTask *task = self->task;
    const RondoActions *space = &task->actions;
    float clipped[RONDO_MAX_ACTIONS];
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        if (!self->playing[i]) return refuse(why, "environment %u must be reset first", i);
        const void *action = (const int32_t *)actions + (size_t)i * space->count;
        action = space->kind == RONDO_DISCRETE ? checked_choices(action, space, why)
                                               : clipped_floats(clipped, action, space, why);
        if (!action) return RONDO_FAILED;
        publish(self, i, hold_action(&task->dynamics, state_at(self, i), action), out);
    }
    return RONDO_OK;
}

// Saving: for each environment, 0 if it awaits a reset, or else 1 and its state -------------------

static size_t save_one(uint8_t *out, const void *state, const Dynamics *dynamics) {
    if (dynamics->pack) return dynamics->pack(out, state);
    memcpy(out, state, dynamics->state_size);
    return dynamics->state_size;
}

int simple_save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    const SimpleVector *self = vector;
    uint8_t *next = state;
    for (uint32_t i = 0; i < self->count; i++) {
        *next++ = self->playing[i];
        if (self->playing[i]) next += save_one(next, state_at(self, i), &self->task->dynamics);
    }
    *bytes = (size_t)(next - (uint8_t *)state);
    return RONDO_OK;
}

static bool load_one(SimpleVector *vector, uint32_t index, Reader *in) {
    const Dynamics *dynamics = &vector->task->dynamics;
    void *state = state_at(vector, index);
    uint8_t playing;
    reader_copy(in, &playing, 1);
    vector->playing[index] = playing == 1;
    if (playing != 1) return playing == 0;

    if (!dynamics->unpack)
        reader_copy(in, state, dynamics->state_size);
    else if (!dynamics->unpack(state, in))
        return false;
    return dynamics->plausible(state);
}

int simple_load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    SimpleVector *self = vector;
    Reader in = reader_of(state, bytes);
    uint32_t loaded = 0;
    while (loaded < self->count && load_one(self, loaded, &in)) loaded++;
    if (loaded == self->count && reader_finished(&in)) return RONDO_OK;

    end_all_episodes(self);
    if (loaded < self->count && !in.overrun)
        return refuse(why, "the saved state of environment %u is damaged", loaded);
    return refuse(why, "a saved state of %zu bytes is too %s for %u environments", bytes,
                  in.overrun ? "short" : "long", self->count);
}

int simple_draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    const SimpleVector *self = vector;
    if (index >= self->count)
        return refuse(why, "there is no environment %u among %u", index, self->count);
    self->task->dynamics.draw(image, state_at(self, index));
    return RONDO_OK;
}

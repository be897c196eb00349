// A vector's state: the copies that Python gives, or else each open episode's trail.
#include <stdlib.h>
#include <string.h>

#include "actor/env/python/vector.h"
#include "common/base/memory.h"

bool python_vector_save(PythonVector *self, void *state, size_t *bytes, Error *err) {
    *bytes = 0;
    if (self->bridge->traits.unseeded_vector) return true;
    Buffer trails = {0};
    for (uint32_t i = 0; self->trails && i < self->count; i++) {
        const Trail *trail = &self->trails[i];
        buffer_add(&trails, &trail->head, sizeof trail->head);
        if (trail->actions.size) buffer_add(&trails, trail->actions.data, trail->actions.size);
    }
    const Buffer *saved = self->trails ? &trails : &self->python->reply;
    bool ok = (self->trails || python_vector_call(self, CALL_SAVE, NULL, 0, err)) &&
              (saved->size <= self->count * self->bridge->spec.state_bytes ||
               failure(err, "rondo_state_bytes differs from one instance to the next"));
    if (ok && saved->size) memcpy(state, saved->data, saved->size);
    *bytes = saved->size;
    buffer_free(&trails);
    return ok;
}

// A trail within a saved state.
typedef struct {
    TrailHead head;
    const uint8_t *actions;
} SavedTrail;

static bool actions_are_valid(const RondoActions *space, const uint8_t *actions, uint64_t steps) {
    for (uint64_t i = 0; i < steps * space->count; i++) {
        uint32_t choice, part = (uint32_t)(i % space->count);
        float real;
        memcpy(&choice, actions + i * sizeof choice, sizeof choice);
        memcpy(&real, &choice, sizeof real);
        if (space->kind == RONDO_DISCRETE
                ? choice >= space->choices[part]
                : !(real >= space->low[part] && real <= space->high[part]))
            return false;
    }
    return true;
}

static bool read_trails(SavedTrail *saved, bool *lost, const PythonVector *self, Reader in) {
    for (SavedTrail *trail = saved; trail < saved + self->count; trail++) {
        reader_copy(&in, &trail->head, sizeof trail->head);
        if (trail->head.steps > self->bridge->kept_steps) {
            *lost = true;
            continue;
        }
        trail->actions = reader_take(&in, trail->head.steps * self->action_bytes);
        if (in.overrun ||
            !actions_are_valid(&self->bridge->spec.actions, trail->actions, trail->head.steps))
            return false;
    }
    return reader_finished(&in);
}

// The environments of a whole vector cannot rest, so their replays end together.
static uint64_t start_of(const PythonVector *self, const SavedTrail *trail, uint64_t longest) {
    return self->whole ? longest - trail->head.steps : 0;
}

// Chooses the episodes that take a step at time `t`, and gathers their actions.
static bool choose_step(uint8_t *chosen, uint8_t *actions, const PythonVector *self,
                        const SavedTrail *saved, uint64_t t, uint64_t longest) {
    size_t bytes = self->action_bytes;
    for (uint32_t i = 0; i < self->count; i++) {
        uint64_t due = self->trails[i].due, done = self->trails[i].head.steps;
        // A replay that has gone astray may end early, and must not be stepped past that.
        chosen[i] = t >= start_of(self, &saved[i], longest) && due &&
                    done + (uint64_t)__builtin_popcountll(due) <= saved[i].head.steps;
        for (; chosen[i] && due; due &= due - 1)
            memcpy(actions + (i * self->agents + (uint32_t)__builtin_ctzll(due)) * bytes,
                   saved[i].actions + done++ * bytes, bytes);
    }
    return memchr(chosen, 1, self->count) != NULL;
}

static bool replay(PythonVector *self, bool *lost, const SavedTrail *saved, Error *err) {
    uint8_t *chosen = NEW_ARRAY(uint8_t, self->count);
    uint8_t *actions = memory_zeroed(self->count, self->agents * self->action_bytes);
    uint64_t *seeds = NEW_ARRAY(uint64_t, self->count), longest = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        seeds[i] = saved[i].head.seed;
        longest = MAX(longest, saved[i].head.steps);
    }
    bool ok = true;
    for (uint64_t t = 0; ok && t <= longest; t++) {
        for (uint32_t i = 0; i < self->count; i++)
            chosen[i] = t == start_of(self, &saved[i], longest);
        ok = python_vector_reset(self, chosen, seeds, err) &&
             (!choose_step(chosen, actions, self, saved, t, longest) ||
              python_vector_step(self, chosen, actions, err));
    }
    for (uint32_t i = 0; i < self->count; i++)
        *lost |= memcmp(&self->trails[i].head, &saved[i].head, sizeof(TrailHead)) != 0;
    free(chosen);
    free(actions);
    free(seeds);
    // Astray, an old action may be illegal and raise. A fault of its own will show again in play.
    if (!ok && self->python->pid && self->python->lives == self->life) ok = *lost = true;
    return ok;
}

bool python_vector_load(PythonVector *self, bool *lost, const void *state, size_t bytes,
                        Error *err) {
    if (self->bridge->traits.unseeded_vector)
        return (*lost = bytes == 0) || failure(err, "the state is damaged: it should be empty");
    if (!self->trails) return python_vector_call(self, CALL_LOAD, state, bytes, err);
    SavedTrail *saved = NEW_ARRAY(SavedTrail, self->count);
    bool ok = (read_trails(saved, lost, self, reader_of(state, bytes)) ||
               failure(err, "the state is damaged: it is not %u episodes", self->count)) &&
              (*lost || replay(self, lost, saved, err));
    free(saved);
    return ok;
}

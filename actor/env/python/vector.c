#include "actor/env/python/vector.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "actor/env/python/python.h"
#include "actor/env/spec.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"

// What `chosen` holds in the shared memory. vector.py has the same numbers.
enum { CHOSEN = 1, CHOSEN_WITH_RESET };

static void enter(const PythonVector *self) { CHECK(pthread_mutex_lock(&self->python->lock) == 0); }

static int leave(const PythonVector *self, bool ok, const Error *err, RondoWhy *why) {
    CHECK(pthread_mutex_unlock(&self->python->lock) == 0);
    return bridge_result(ok, err, why);
}

bool python_vector_call(PythonVector *self, PythonCall call, const void *payload, size_t bytes,
                        Error *err) {
    Interpreter *python = self->python;
    if (!python->pid || python->lives != self->life) return failure(err, "its Python has died");
    return interpreter_send(python, call, self->number, payload, bytes, err) &&
           interpreter_await(python, err);
}

// Creating ----------------------------------------------------------------------------------------

static size_t place(PythonVector *self, size_t env_bytes) {
    size_t offset = self->at.bytes;
    // Closely, since each cache line must travel between two cores.
    self->at.bytes += (self->count * env_bytes + 7) / 8 * 8;
    return offset;
}

static void lay_out(PythonVector *self) {
    const RondoSpec *spec = &self->bridge->spec;
    self->action_bytes = spec->actions.count * sizeof(int32_t);
    for (uint32_t i = 0; spec->actions.masked && i < spec->actions.count; i++)
        self->mask_bytes += spec->actions.choices[i];
    self->at.bytes = sizeof(Mailboxes);
    self->at.chosen = place(self, 1);
    self->at.seeds = place(self, sizeof(uint64_t));
    self->at.actions = place(self, self->agents * self->action_bytes);
    self->at.status = place(self, self->agents);
    self->at.reward = place(self, self->agents * sizeof(float));
    self->at.mask = place(self, self->agents * self->mask_bytes);
    self->at.metrics = place(self, spec->figure_count * sizeof(float));
    for (uint32_t f = 0; f < spec->field_count; f++) {
        self->frame_bytes[f] = spec_frame_bytes(&spec->fields[f]);
        self->at.frames[f] = place(self, self->agents * self->frame_bytes[f]);
    }
    self->at.ahead = self->at.bytes;
    self->at.bytes *= 2;
}

static json_t *sizes_to_json(const size_t *sizes, uint32_t count) {
    json_t *array = json_array();
    for (uint32_t i = 0; i < count; i++) json_add(array, json_integer((json_int_t)sizes[i]));
    return array;
}

// The arguments of Vector, in vector.py.
static json_t *creation_request(const PythonVector *self, bool training) {
    const RondoSpec *spec = &self->bridge->spec;
    const SharedLayout *at = &self->at;
    json_t *layout = json_pack(
        "{sIsIsIsIsIsIsIsIso}", "chosen", (json_int_t)at->chosen, "seeds", (json_int_t)at->seeds,
        "actions", (json_int_t)at->actions, "status", (json_int_t)at->status, "reward",
        (json_int_t)at->reward, "mask", (json_int_t)at->mask, "metrics", (json_int_t)at->metrics,
        "bytes", (json_int_t)at->bytes, "frames", sizes_to_json(at->frames, spec->field_count));
    json_put(layout, "ahead", json_integer((json_int_t)at->ahead));
    json_t *metrics = json_array();
    for (uint32_t i = 0; i < spec->figure_count; i++)
        json_add(metrics, json_string(spec->figures[i]));
    json_t *request =
        json_pack("{sbsisbsososo}", "training", training, "count", (int)self->count, "masked",
                  (int)spec->actions.masked, "metrics", metrics, "frame_bytes",
                  sizes_to_json(self->frame_bytes, spec->field_count), "layout", layout);
    json_put(request, "agents", json_integer(self->agents));
    json_put(request, "isolated", json_boolean(self->bridge->traits.isolated));
    if (self->whole) json_put(request, "seeding", json_string(self->bridge->seeding));
    json_put(request, "provenance", json_deep_copy(self->bridge->traits.provenance));
    CHECK(json_object_update_new(request, json_deep_copy(self->bridge->request)) == 0);
    return request;
}

static bool create_in_python(PythonVector *self, bool training, Error *err) {
    Interpreter *python = self->python;
    if (!interpreter_ensure(python, self->bridge->program, err)) return false;
    self->shared = interpreter_map(python, self->at.bytes, err);
    json_t *request = creation_request(self, training);
    bool ok = self->shared &&
              interpreter_send_json(python, CALL_CREATE, self->number, request, err) &&
              interpreter_await(python, err);
    json_decref(request);
    if (ok) self->life = python->lives;
    return ok;
}

static void destroy(void *vector) {
    PythonVector *self = vector;
    Error err;
    RondoWhy unheard; // Python has printed the traceback of a `close` that raised
    enter(self);
    (void)leave(self, python_vector_call(self, CALL_DESTROY, NULL, 0, &err), &err, &unheard);
    if (self->shared) CHECK(munmap(self->shared, self->at.bytes) == 0);
    for (uint32_t i = 0; self->trails && i < self->count; i++)
        buffer_free(&self->trails[i].actions);
    free(self->trails);
    free(self->next);
    free(self->ahead);
    free(self);
}

// An evaluation rests some environments and cuts others short, so it takes single copies.
static bool can_be_whole(const Bridge *bridge, uint32_t count, uint32_t purpose) {
    uint32_t width = (uint32_t)bridge->traits.vector_width;
    return bridge->seeding[0] && purpose == RONDO_TRAINING &&
           (width ? count == width : count > 1) &&
           !json_is_true(json_object_get(bridge->request, "draws"));
}

static int create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    static atomic_uint numbers;
    PythonVector *self = NEW(PythonVector);
    self->bridge = task;
    self->python = bridge_interpreter((Bridge *)task);
    self->number = atomic_fetch_add(&numbers, 1);
    self->count = count;
    self->agents = self->bridge->spec.agents;
    self->whole = can_be_whole(self->bridge, count, purpose);
    if (self->bridge->kept_steps) self->trails = NEW_ARRAY(Trail, count);
    lay_out(self);
    self->next = NEW_ARRAY(NextEpisode, count);
    self->ahead = memory_zeroed(1, self->at.ahead);
    Error err;
    enter(self);
    int result = leave(self, create_in_python(self, purpose == RONDO_TRAINING, &err), &err, why);
    if (result == RONDO_OK)
        *vector = self;
    else
        destroy(self);
    return result;
}

// Stepping ----------------------------------------------------------------------------------------

static const uint8_t *row(const PythonVector *self, size_t offset, size_t row_bytes, uint32_t i) {
    return self->shared + offset + i * row_bytes;
}

// A bit for each agent of the environment that acts next.
static uint64_t due_agents(const PythonVector *self, uint32_t i) {
    const uint8_t *status = row(self, self->at.status, self->agents, i);
    uint64_t due = 0;
    for (uint32_t agent = 0; agent < self->agents; agent++)
        due |= (uint64_t)(status[agent] == RONDO_ACTS) << agent;
    return due;
}

static void digest_outcome(const PythonVector *self, uint32_t i) {
    uint64_t *digest = &self->trails[i].head.digest;
    self->trails[i].due = due_agents(self, i);
    for (uint32_t r = i * self->agents; r < (i + 1) * self->agents; r++) {
        uint8_t status = self->shared[self->at.status + r];
        *digest = XXH3_64bits_withSeed(row(self, self->at.reward, sizeof(float), r), sizeof(float),
                                       *digest + status);
        for (uint32_t f = 0; status != RONDO_IDLE && f < self->bridge->spec.field_count; f++)
            *digest = XXH3_64bits_withSeed(row(self, self->at.frames[f], self->frame_bytes[f], r),
                                           self->frame_bytes[f], *digest);
    }
}

static void keep_actions(const PythonVector *self, uint32_t i) {
    Trail *trail = &self->trails[i];
    for (uint64_t due = trail->due; due; due &= due - 1) {
        uint32_t r = i * self->agents + (uint32_t)__builtin_ctzll(due);
        if (++trail->head.steps > self->bridge->kept_steps)
            trail->actions.size = 0;
        else
            buffer_add(&trail->actions, row(self, self->at.actions, self->action_bytes, r),
                       self->action_bytes);
    }
}

static void copy_row(uint8_t *to, const uint8_t *from, size_t offset, size_t row_bytes,
                     uint32_t i) {
    memcpy(to + offset + i * row_bytes, from + offset + i * row_bytes, row_bytes);
}

static void copy_first_outcome(uint8_t *to, const uint8_t *from, const PythonVector *self,
                               uint32_t i) {
    size_t agents = self->agents;
    copy_row(to, from, self->at.status, agents, i);
    copy_row(to, from, self->at.reward, agents * sizeof(float), i);
    copy_row(to, from, self->at.mask, agents * self->mask_bytes, i);
    for (uint32_t f = 0; f < self->bridge->spec.field_count; f++)
        copy_row(to, from, self->at.frames[f], agents * self->frame_bytes[f], i);
}

static void clear_metrics(const PythonVector *self) {
    float *metrics = (float *)(self->shared + self->at.metrics);
    for (size_t i = 0; i < (size_t)self->count * self->bridge->spec.figure_count; i++)
        metrics[i] = NAN;
}

void python_announce_seed(const RondoEnv *env, void *vector, uint32_t index, uint64_t seed) {
    if (env->create != create) return;
    NextEpisode *next = &((PythonVector *)vector)->next[index];
    next->announced = true;
    next->announced_seed = seed;
}

// Chooses for Python the episodes that no step has begun. Returns whether there are any.
static bool choose_resets(PythonVector *self, const uint8_t *chosen, const uint64_t *seeds) {
    uint8_t *asked = self->shared + self->at.chosen;
    for (uint32_t i = 0; i < self->count; i++) {
        NextEpisode *next = &self->next[i];
        bool begun = chosen[i] && next->begun && next->begun_seed == seeds[i];
        asked[i] = chosen[i] && !begun ? CHOSEN : 0;
        if (begun) copy_first_outcome(self->shared, self->ahead, self, i);
        if (chosen[i]) next->begun = false;
    }
    return memchr(asked, CHOSEN, self->count) != NULL;
}

static void choose_steps(const PythonVector *self, const uint8_t *chosen) {
    uint64_t *seeds = (uint64_t *)(self->shared + self->at.seeds);
    for (uint32_t i = 0; i < self->count; i++) {
        uint8_t choice = self->next[i].announced ? CHOSEN_WITH_RESET : CHOSEN;
        self->shared[self->at.chosen + i] = chosen[i] ? choice : 0;
        if (chosen[i] && self->agents == 1) self->shared[self->at.status + i] = RONDO_ACTS;
        seeds[i] = self->next[i].announced_seed;
    }
}

// Another vector may use the shared memory before the reset asks for them.
static void keep_first_outcomes(PythonVector *self, const uint8_t *chosen) {
    for (uint32_t i = 0; i < self->count; i++) {
        NextEpisode *next = &self->next[i];
        if (!chosen[i] || !next->announced || due_agents(self, i)) continue;
        *next = (NextEpisode){.begun = true, .begun_seed = next->announced_seed};
        copy_first_outcome(self->ahead, self->shared + self->at.ahead, self, i);
    }
}

bool python_vector_reset(PythonVector *self, const uint8_t *chosen, const uint64_t *seeds,
                         Error *err) {
    memcpy(self->shared + self->at.seeds, seeds, self->count * sizeof *seeds);
    clear_metrics(self);
    if (choose_resets(self, chosen, seeds) && !python_vector_call(self, CALL_RESET, NULL, 0, err))
        return false;
    for (uint32_t i = 0; self->trails && i < self->count; i++) {
        if (!chosen[i]) continue;
        self->trails[i].head = (TrailHead){.seed = seeds[i]};
        self->trails[i].actions.size = 0;
        digest_outcome(self, i);
    }
    return true;
}

bool python_vector_step(PythonVector *self, const uint8_t *chosen, const void *actions,
                        Error *err) {
    memcpy(self->shared + self->at.actions, actions,
           self->action_bytes * self->count * self->agents);
    clear_metrics(self);
    choose_steps(self, chosen);
    if (!python_vector_call(self, CALL_STEP, NULL, 0, err)) return false;
    keep_first_outcomes(self, chosen);
    for (uint32_t i = 0; self->trails && i < self->count; i++) {
        if (!chosen[i]) continue;
        keep_actions(self, i);
        digest_outcome(self, i);
    }
    return true;
}

static void copy_observation(const PythonVector *self, const RondoStep *out, uint32_t r,
                             bool fills_history) {
    const RondoSpec *spec = &self->bridge->spec;
    for (uint32_t f = 0; f < spec->field_count; f++) {
        size_t bytes = self->frame_bytes[f], history = spec->fields[f].history;
        for (size_t k = fills_history ? 0 : history - 1; k < history; k++)
            memcpy((uint8_t *)out->frames[f] + (r * history + k) * bytes,
                   row(self, self->at.frames[f], bytes, r), bytes);
    }
    if (self->mask_bytes)
        memcpy(out->mask + r * self->mask_bytes, row(self, self->at.mask, self->mask_bytes, r),
               self->mask_bytes);
}

// An agent's first frame fills the whole history. With several, any step may bring one's first.
static void copy_outcome(const PythonVector *self, const RondoStep *out, uint32_t i, bool first) {
    const RondoSpec *spec = &self->bridge->spec;
    bool several = self->agents > 1;
    self->next[i].late = !several && self->shared[self->at.status + i] == RONDO_IDLE;
    for (uint32_t r = i * self->agents; r < (i + 1) * self->agents; r++) {
        out->status[r] = self->shared[self->at.status + r];
        if (self->next[i].late) return;
        if (out->status[r] != RONDO_IDLE) copy_observation(self, out, r, first || several);
        out->reward[r] =
            first && !several ? 0 : ((const float *)(self->shared + self->at.reward))[r];
    }
    // At a reset too: an episode that the caller cuts short has no metrics, which is not zeros.
    size_t metric_bytes = spec->figure_count * sizeof(float);
    if (metric_bytes && (first || !due_agents(self, i)))
        memcpy(out->figures + (size_t)i * spec->figure_count,
               row(self, self->at.metrics, metric_bytes, i), metric_bytes);
}

// The usual step, in a few large copies. Returns false, and does nothing, for any other.
static bool copy_plain_outcomes(const PythonVector *self, const uint8_t *chosen,
                                const RondoStep *out) {
    const RondoSpec *spec = &self->bridge->spec;
    if (self->agents > 1 || spec->field_count > 1 || spec->fields[0].history > 1 ||
        self->mask_bytes || spec->figure_count || memchr(chosen, 0, self->count))
        return false;
    memcpy(out->frames[0], self->shared + self->at.frames[0], self->count * self->frame_bytes[0]);
    memcpy(out->status, self->shared + self->at.status, self->count);
    memcpy(out->reward, self->shared + self->at.reward, self->count * sizeof(float));
    for (uint32_t i = 0; i < self->count; i++) {
        if (self->next[i].late) out->reward[i] = 0;
        self->next[i].late = false;
    }
    return true;
}

static int reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    PythonVector *self = vector;
    Error err;
    enter(self);
    bool ok = python_vector_reset(self, chosen, seeds, &err);
    for (uint32_t i = 0; ok && i < self->count; i++)
        if (chosen[i]) copy_outcome(self, out, i, true);
    return leave(self, ok, &err, why);
}

static int step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    PythonVector *self = vector;
    Error err;
    enter(self);
    bool ok = python_vector_step(self, chosen, actions, &err);
    bool pending = ok && !copy_plain_outcomes(self, chosen, out);
    for (uint32_t i = 0; pending && i < self->count; i++)
        if (chosen[i]) copy_outcome(self, out, i, self->next[i].late);
    return leave(self, ok, &err, why);
}

// The rest of the interface -----------------------------------------------------------------------

static int save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    Error err;
    enter(vector);
    return leave(vector, python_vector_save(vector, state, bytes, &err), &err, why);
}

static int load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    Error err;
    bool lost = false;
    enter(vector);
    int result = leave(vector, python_vector_load(vector, &lost, state, bytes, &err), &err, why);
    return result == RONDO_OK && lost ? RONDO_LOST : result;
}

static int draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    PythonVector *self = vector;
    char request[64];
    text_format(request, sizeof request, "[%u,%u,%u]", index, image->width, image->height);
    size_t bytes = (size_t)image->width * image->height * 3;
    const Buffer *reply = &self->python->reply;
    Error err;
    enter(self);
    bool ok = python_vector_call(self, CALL_DRAW, request, strlen(request), &err) &&
              (reply->size == bytes || failure(&err, "its picture has the wrong size"));
    if (ok) memcpy(image->pixels, reply->data, bytes);
    return leave(self, ok, &err, why);
}

bool python_measure_picture(PythonPicture *picture, void *vector, Error *err) {
    PythonVector *self = vector;
    const Buffer *reply = &self->python->reply;
    enter(self);
    bool ok = python_vector_call(self, CALL_MEASURE, "", 0, err) &&
              (reply->size == sizeof *picture || failure(err, "its answer has the wrong size"));
    if (ok) memcpy(picture, reply->data, sizeof *picture);
    CHECK(pthread_mutex_unlock(&self->python->lock) == 0);
    return ok;
}

void bridge_set_vector_functions(RondoEnv *env) {
    env->create = create;
    env->destroy = destroy;
    env->reset = reset;
    env->step = step;
    env->save = save;
    env->load = load;
    env->draw = draw;
}

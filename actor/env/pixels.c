#include "actor/env/pixels.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/spec.h"
#include "common/base/memory.h"

enum { SMALLEST_SIDE = 8, LARGEST_SIDE = 512, DEEPEST_STACK = 16 };

struct PixelTask {
    RondoEnv env;
    OpenEnv inner;
    RondoSpec inner_spec;
    uint32_t side, stack;
};

typedef struct {
    const PixelTask *task;
    const RondoEnv *env; // the inner one
    void *inner;
    uint32_t count;
    uint64_t *started;              // [count]  a bit for each agent that has had its first frames
    void *unseen[RONDO_MAX_FIELDS]; // where the inner environment writes its own observations
} PixelVector;

// Settings ----------------------------------------------------------------------------------------

const Setting pixel_settings[] = {
    {.name = "pixels",
     .type = SETTING_INT,
     .offset = offsetof(PixelSettings, pixels),
     .initial = "0",
     .help = "observe only a square picture with this side, at least 8; 0 is off",
     .max = LARGEST_SIDE},
    {.name = "frame_stack",
     .type = SETTING_INT,
     .offset = offsetof(PixelSettings, frame_stack),
     .initial = "3",
     .help = "the latest pictures in an observation, with env.pixels",
     .min = 1,
     .max = DEEPEST_STACK},
    {0},
};

static bool claims_a_setting(const RondoEnv *env) {
    for (const RondoOption *option = env->options; option && option->name; option++)
        for (const Setting *setting = pixel_settings; setting->name; setting++)
            if (text_equal(option->name, setting->name)) return true;
    return false;
}

bool pixels_offered(const RondoEnv *env) { return env->draw && !claims_a_setting(env); }

bool pixels_check_possible(const RondoEnv *env, const Config *config, Error *err) {
    if (env->draw || claims_a_setting(env) || !config_get(config, "env.pixels")) return true;
    return bad_input(err, "env.pixels: the environment %s has no draw function", env->name);
}

bool pixels_check(const PixelSettings *settings, Error *err) {
    return settings->pixels == 0 || settings->pixels >= SMALLEST_SIDE ||
           bad_input(err, "env.pixels is %d, and must be from %d to %d, or 0 for no pictures",
                     (int)settings->pixels, SMALLEST_SIDE, LARGEST_SIDE);
}

// Vectors -----------------------------------------------------------------------------------------

static void destroy(void *vector) {
    PixelVector *self = vector;
    if (self->inner) self->env->destroy(self->inner);
    for (int f = 0; f < RONDO_MAX_FIELDS; f++) free(self->unseen[f]);
    free(self->started);
    free(self);
}

static bool allocate(PixelVector *self) {
    const RondoSpec *spec = &self->task->inner_spec;
    for (uint32_t f = 0; f < spec->field_count; f++) {
        const RondoField *field = &spec->fields[f];
        self->unseen[f] =
            calloc((size_t)self->count * spec->agents, field->history * spec_frame_bytes(field));
        if (!self->unseen[f]) return false;
    }
    self->started = calloc(self->count, sizeof *self->started);
    return self->started != NULL;
}

static int create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    const PixelTask *pixels = task;
    void *inner = NULL;
    int result = pixels->inner.env->create(&inner, pixels->inner.handle, count, purpose, why);
    if (result != RONDO_OK) return result;

    PixelVector *self = NEW(PixelVector);
    *self = (PixelVector){.task = pixels, .env = pixels->inner.env, .inner = inner, .count = count};
    if (!allocate(self)) {
        destroy(self);
        return refuse(why, "not enough memory for %u environments", count);
    }
    *vector = self;
    return RONDO_OK;
}

static int draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    const PixelVector *self = vector;
    return self->env->draw(self->inner, index, image, why);
}

// Playing -----------------------------------------------------------------------------------------

// Statuses, rewards, masks and metrics go straight to the caller.
static RondoStep without_frames(const PixelVector *self, const RondoStep *out) {
    RondoStep inner = *out;
    memcpy(inner.frames, self->unseen, sizeof inner.frames);
    return inner;
}

// Each agent that is not idle gets the picture. Its first one fills its history.
static int observe(PixelVector *self, uint32_t index, const RondoStep *out, RondoWhy *why) {
    const PixelTask *task = self->task;
    size_t bytes = (size_t)task->side * task->side * 3;
    for (uint32_t agent = 0; agent < task->inner_spec.agents; agent++) {
        size_t row = (size_t)index * task->inner_spec.agents + agent;
        if (out->status[row] == RONDO_IDLE) continue;
        uint8_t *oldest = (uint8_t *)out->frames[0] + row * task->stack * bytes;
        uint8_t *newest = oldest + (task->stack - 1) * bytes;
        RondoImage image = {task->side, task->side, newest};
        if (draw(self, index, &image, why) != RONDO_OK) return RONDO_FAILED;

        uint64_t bit = (uint64_t)1 << agent;
        if (self->started[index] & bit) continue;
        self->started[index] |= bit;
        for (uint8_t *frame = oldest; frame < newest; frame += bytes) memcpy(frame, newest, bytes);
    }
    return RONDO_OK;
}

static int observe_chosen(PixelVector *self, const uint8_t *chosen, const RondoStep *out,
                          RondoWhy *why) {
    for (uint32_t i = 0; i < self->count; i++)
        if (chosen[i] && observe(self, i, out, why) != RONDO_OK) return RONDO_FAILED;
    return RONDO_OK;
}

static int reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    PixelVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++)
        if (chosen[i]) self->started[i] = 0;
    RondoStep inner = without_frames(self, out);
    int result = self->env->reset(self->inner, chosen, seeds, &inner, why);
    return result == RONDO_OK ? observe_chosen(self, chosen, out, why) : result;
}

static int step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    PixelVector *self = vector;
    RondoStep inner = without_frames(self, out);
    int result = self->env->step(self->inner, chosen, actions, &inner, why);
    return result == RONDO_OK ? observe_chosen(self, chosen, out, why) : result;
}

// Saving: the inner state, then `started`. The caller keeps the history ---------------------------

static int save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    const PixelVector *self = vector;
    int result = self->env->save(self->inner, state, bytes, why);
    if (result != RONDO_OK) return result;
    if (*bytes > self->count * self->task->inner_spec.state_bytes)
        return refuse(why, "it saved %zu bytes, more than its state_bytes allow", *bytes);
    size_t own = self->count * sizeof *self->started;
    memcpy((uint8_t *)state + *bytes, self->started, own);
    *bytes += own;
    return RONDO_OK;
}

static int load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    PixelVector *self = vector;
    size_t own = self->count * sizeof *self->started;
    if (bytes < own)
        return refuse(why, "a saved state of %zu bytes is too short for %u environments", bytes,
                      self->count);
    memcpy(self->started, (const uint8_t *)state + bytes - own, own);
    return self->env->load(self->inner, state, bytes - own, why);
}

// The task ----------------------------------------------------------------------------------------

PixelTask *pixels_wrap(RondoSpec *spec, OpenEnv inner, const PixelSettings *settings) {
    uint32_t side = (uint32_t)settings->pixels, stack = (uint32_t)settings->frame_stack;
    PixelTask *task = NEW(PixelTask);
    *task = (PixelTask){.inner = inner, .inner_spec = *spec, .side = side, .stack = stack};
    task->env = (RondoEnv){.version = RONDO_ENV_VERSION,
                           .size = sizeof(RondoEnv),
                           .name = inner.env->name,
                           .create = create,
                           .destroy = destroy,
                           .reset = reset,
                           .step = step,
                           .save = inner.env->save ? save : NULL,
                           .load = inner.env->load ? load : NULL,
                           .draw = draw};

    memset(spec->fields, 0, sizeof spec->fields);
    spec->fields[0] = (RondoField){"pixels", RONDO_U8, 3, {side, side, 3}, stack, 0, UINT8_MAX};
    spec->field_count = 1;
    if (inner.env->save) spec->state_bytes += sizeof(uint64_t);
    return task;
}

OpenEnv pixels_env(const PixelTask *task) { return (OpenEnv){&task->env, task}; }

void *pixels_inner_vector(const void *vector) { return ((const PixelVector *)vector)->inner; }

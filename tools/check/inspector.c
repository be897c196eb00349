#include "tools/check/inspector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "actor/env/spec.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/check/guarded.h"

// Four of these are a NaN that no arithmetic makes.
enum { UNWRITTEN = 0xff };

// One of a RondoStep's arrays.
typedef struct {
    char name[RONDO_NAME_SIZE + 16];
    uint8_t *data;
    size_t env_bytes;
    uint8_t filler; // what it holds before each call
} Array;

enum { STATUS, REWARD, MASK, METRICS, FRAMES, MAX_ARRAYS = FRAMES + RONDO_MAX_FIELDS };

typedef struct {
    Inspector *inspector;
    const RondoSpec *spec;
    const RondoEnv *env;
    uint32_t count;
    size_t mask_bytes;
    Array arrays[MAX_ARRAYS];
    int array_count;
    RondoStep lent;
} InspectedVector;

PRINTF_LIKE(2, 3) static bool mistake(RondoWhy *why, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vformat(why->text, sizeof why->text, format, args);
    va_end(args);
    return false;
}

// The buffers -------------------------------------------------------------------------------------

static void *add_array(InspectedVector *v, const char *name, size_t env_bytes, uint8_t filler) {
    Array *array = &v->arrays[v->array_count++];
    *array = (Array){
        .data = guarded_new(v->count * env_bytes), .env_bytes = env_bytes, .filler = filler};
    text_copy(array->name, sizeof array->name, name);
    return array->data;
}

static void allocate(InspectedVector *v) {
    const RondoSpec *spec = v->spec;
    size_t agents = spec->agents;
    for (uint32_t a = 0; spec->actions.masked && a < spec->actions.count; a++)
        v->mask_bytes += spec->actions.choices[a];
    v->lent.size = sizeof v->lent;
    v->lent.status = add_array(v, "status", agents, RONDO_IDLE);
    v->lent.reward = add_array(v, "reward", agents * sizeof(float), 0);
    uint8_t *mask = add_array(v, "mask", agents * v->mask_bytes, 1);
    v->lent.mask = v->mask_bytes ? mask : NULL;
    v->lent.figures = add_array(v, "figures", spec->figure_count * sizeof(float), UNWRITTEN);
    for (uint32_t f = 0; f < spec->field_count; f++) {
        const RondoField *field = &spec->fields[f];
        char name[sizeof v->arrays[0].name];
        text_format(name, sizeof name, "field '%s'", field->name);
        float in_bounds = v->inspector->bright ? field->high : ceilf(field->low);
        v->lent.frames[f] = add_array(v, name, agents * field->history * spec_frame_bytes(field),
                                      field->type == RONDO_U8 ? (uint8_t)in_bounds : UNWRITTEN);
    }
}

static void fill_arrays(const InspectedVector *v) {
    for (const Array *array = v->arrays; array < v->arrays + v->array_count; array++)
        memset(array->data, array->filler, v->count * array->env_bytes);
}

static bool check_places(const InspectedVector *v, const uint8_t *chosen, RondoWhy *why) {
    for (const Array *array = v->arrays; array < v->arrays + v->array_count; array++) {
        if (!guarded_is_intact(array->data, v->count * array->env_bytes))
            return mistake(why,
                           "it wrote past the end of %s, which has %zu bytes for each environment",
                           array->name, array->env_bytes);
        for (uint32_t env = 0; env < v->count; env++)
            if (!chosen[env] && !bytes_are_all(array->data + env * array->env_bytes,
                                               array->env_bytes, array->filler))
                return mistake(why, "it wrote %s of environment %u, which was not chosen",
                               array->name, env);
    }
    return true;
}

// What was written --------------------------------------------------------------------------------

// The env runner refuses a NaN or an infinity itself.
static bool check_values(const RondoField *field, const uint8_t *data, size_t bytes,
                         RondoWhy *why) {
    size_t size = field->type == RONDO_F32 ? sizeof(float) : 1;
    for (size_t i = 0; i < bytes / size; i++) {
        float value = data[i];
        if (field->type == RONDO_F32) memcpy(&value, data + i * size, size);
        if (isnan(value) && bytes_are_all(data + i * size, size, UNWRITTEN))
            return mistake(why, "number %zu of field '%s' was not written%s", i, field->name,
                           field->history > 1 ? "; a first observation fills the whole history, "
                                                "and a later one its last frame"
                                              : "");
        if (isfinite(value) && (value < field->low || value > field->high))
            return mistake(why, "number %zu of field '%s' is %.9g, outside its bounds of %g to %g",
                           i, field->name, value, field->low, field->high);
    }
    return true;
}

static void digest_add(Digest *digest, int part, const void *data, size_t bytes) {
    digest->parts[part] = XXH3_64bits_withSeed(data, bytes, digest->parts[part]);
}

static bool pass_frames(const InspectedVector *v, const RondoStep *out, size_t row, bool first,
                        Digest *digest, RondoWhy *why) {
    uint64_t seen = 0;
    for (uint32_t f = 0; f < v->spec->field_count; f++) {
        const RondoField *field = &v->spec->fields[f];
        size_t frame = spec_frame_bytes(field), all = frame * field->history;
        size_t fresh = first ? all : frame, start = (row + 1) * all - fresh;
        const uint8_t *written = v->arrays[FRAMES + f].data + start;
        if (!check_values(field, written, fresh, why)) return false;
        memcpy((uint8_t *)out->frames[f] + start, written, fresh);
        digest_add(digest, PART_OBSERVATION, written, fresh);
        seen = XXH3_64bits_withSeed(written + fresh - frame, frame, seen);
    }
    v->inspector->varied |= v->inspector->last_seen && v->inspector->last_seen != seen;
    v->inspector->last_seen = seen;
    return true;
}

static bool pass_row(InspectedVector *v, const RondoStep *out, uint32_t env, uint32_t agent,
                     RondoWhy *why) {
    Inspector *inspector = v->inspector;
    Digest *digest = &inspector->digests[env];
    size_t row = (size_t)env * v->spec->agents + agent;
    uint8_t status = out->status[row] = v->lent.status[row];
    out->reward[row] = v->lent.reward[row];
    digest_add(digest, PART_STATUS, &status, 1);
    digest_add(digest, PART_REWARD, &out->reward[row], sizeof(float));
    inspector->rewarded += out->reward[row] != 0;

    bool first = !(v->inspector->begun[env] >> agent & 1);
    if (status == RONDO_IDLE || (first && status != RONDO_ACTS)) return true;
    v->inspector->begun[env] |= (uint64_t)1 << agent;
    if (v->mask_bytes) {
        const uint8_t *mask = v->lent.mask + row * v->mask_bytes;
        memcpy(out->mask + row * v->mask_bytes, mask, v->mask_bytes);
        digest_add(digest, PART_MASK, mask, v->mask_bytes);
    }
    return pass_frames(v, out, row, first, digest, why);
}

static void pass_metrics(const InspectedVector *v, const RondoStep *out, uint32_t env) {
    for (size_t count = v->spec->figure_count, i = env * count; i < (env + 1) * count; i++) {
        const float *metric = &v->lent.figures[i];
        if (bytes_are_all((const uint8_t *)metric, sizeof *metric, UNWRITTEN)) continue;
        out->figures[i] = *metric;
        digest_add(&v->inspector->digests[env], PART_METRICS, metric, sizeof *metric);
    }
}

static int pass_on(InspectedVector *v, int result, const uint8_t *chosen, const RondoStep *out,
                   RondoWhy *why) {
    crash_monitor_leave(v->inspector->monitor);
    if (result != RONDO_OK) return result;
    if (!check_places(v, chosen, why)) return RONDO_FAILED;
    for (uint32_t env = 0; env < v->count; env++) {
        if (!chosen[env]) continue;
        for (uint32_t agent = 0; agent < v->spec->agents; agent++)
            if (!pass_row(v, out, env, agent, why)) return RONDO_FAILED;
        pass_metrics(v, out, env);
    }
    return RONDO_OK;
}

// The environment's functions ---------------------------------------------------------------------

static void free_vector(InspectedVector *v) {
    for (int i = 0; i < v->array_count; i++) free(v->arrays[i].data);
    free(v);
}

static int inspect_create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                          RondoWhy *why) {
    CHECK(count <= INSPECTOR_MAX_ENVS);
    Inspector *inspector = (Inspector *)task;
    OpenEnv other = task_player(inspector->task);
    crash_monitor_enter(inspector->monitor, "create");
    int result = other.env->create(&inspector->vector, other.handle, count, purpose, why);
    crash_monitor_leave(inspector->monitor);
    if (result != RONDO_OK) return result;
    InspectedVector *v = *vector = NEW(InspectedVector);
    *v = (InspectedVector){
        .inspector = inspector, .spec = &inspector->task->spec, .env = other.env, .count = count};
    allocate(v);
    return RONDO_OK;
}

static void inspect_destroy(void *vector) {
    InspectedVector *v = vector;
    crash_monitor_enter(v->inspector->monitor, "destroy");
    v->env->destroy(v->inspector->vector);
    crash_monitor_leave(v->inspector->monitor);
    free_vector(v);
}

static int inspect_reset(void *vector, const uint8_t *chosen, const uint64_t *seeds,
                         const RondoStep *out, RondoWhy *why) {
    InspectedVector *v = vector;
    for (uint32_t env = 0; env < v->count; env++)
        if (chosen[env]) v->inspector->begun[env] = 0;
    fill_arrays(v);
    crash_monitor_enter(v->inspector->monitor, "reset");
    int result = v->env->reset(v->inspector->vector, chosen, seeds, &v->lent, why);
    return pass_on(v, result, chosen, out, why);
}

static int inspect_step(void *vector, const uint8_t *chosen, const void *actions,
                        const RondoStep *out, RondoWhy *why) {
    InspectedVector *v = vector;
    fill_arrays(v);
    crash_monitor_enter(v->inspector->monitor, "step");
    int result = v->env->step(v->inspector->vector, chosen, actions, &v->lent, why);
    return pass_on(v, result, chosen, out, why);
}

static int inspect_save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    const InspectedVector *v = vector;
    size_t room = *bytes;
    uint8_t *lent = guarded_new(room);
    crash_monitor_enter(v->inspector->monitor, "save");
    int result = v->env->save(v->inspector->vector, lent, bytes, why);
    crash_monitor_leave(v->inspector->monitor);
    if (!guarded_is_intact(lent, room)) {
        mistake(why, "it wrote more than the %zu bytes that state_bytes allows", room);
        result = RONDO_FAILED;
    }
    if (room) memcpy(state, lent, MIN(*bytes, room));
    free(lent);
    return result;
}

static int inspect_load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    const InspectedVector *v = vector;
    crash_monitor_enter(v->inspector->monitor, "load");
    int result = v->env->load(v->inspector->vector, state, bytes, why);
    crash_monitor_leave(v->inspector->monitor);
    return result;
}

const Task *inspector_task(Inspector *inspector) {
    const RondoEnv *other = task_player(inspector->task).env;
    inspector->functions = (RondoEnv){.name = other->name,
                                      .create = inspect_create,
                                      .destroy = inspect_destroy,
                                      .reset = inspect_reset,
                                      .step = inspect_step,
                                      .save = other->save ? inspect_save : NULL,
                                      .load = other->load ? inspect_load : NULL};
    inspector->stand_in = (Task){.env = &inspector->functions,
                                 .handle = inspector,
                                 .history = inspector->task->history,
                                 .resets_late = inspector->task->resets_late,
                                 .spec = inspector->task->spec};
    return &inspector->stand_in;
}

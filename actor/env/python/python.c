#include "actor/env/python/python.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/python/bridge.h"
#include "actor/env/spec.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/env_paths.h"

// Tasks -------------------------------------------------------------------------------------------

typedef struct PythonEnv {
    RondoEnv env;   // first, so that `open` finds the rest
    json_t *origin; // an array in the order below, which owns all the texts
    RondoOption options[SPEC_MAX_OPTIONS + 1];
    struct PythonEnv *next;
} PythonEnv;

enum {
    ORIGIN_NAME,
    ORIGIN_PROGRAM,
    ORIGIN_TIMEOUT,
    ORIGIN_DRAWS,
    ORIGIN_ONE_COPY,
    ORIGIN_STATE,
    ORIGIN_KEYWORDS
};

struct Seat {
    pthread_t thread;
    Interpreter *interpreter;
    Seat *next;
};

int bridge_result(bool ok, const Error *err, RondoWhy *why) {
    if (!ok) text_copy(why->text, sizeof why->text, err->text);
    return ok ? RONDO_OK : RONDO_FAILED;
}

Interpreter *bridge_interpreter(Bridge *bridge) {
    CHECK(pthread_mutex_lock(&bridge->lock) == 0);
    Seat *seat = bridge->seats;
    while (seat && !bridge->traits.one_copy && !pthread_equal(seat->thread, pthread_self()))
        seat = seat->next;
    if (!seat) {
        seat = NEW(Seat);
        *seat = (Seat){pthread_self(), interpreter_new(bridge->timeout), bridge->seats};
        bridge->seats = seat;
    }
    CHECK(pthread_mutex_unlock(&bridge->lock) == 0);
    return seat->interpreter;
}

static void close_task(void *task) {
    Bridge *bridge = task;
    for (Seat *seat; (seat = bridge->seats); free(seat)) {
        bridge->seats = seat->next;
        interpreter_free(seat->interpreter);
    }
    json_decref(bridge->request);
    json_decref(bridge->traits.provenance);
    CHECK(pthread_mutex_destroy(&bridge->lock) == 0);
    free(bridge);
}

static bool add_settings(json_t *request, const RondoSetup *setup, Error *err) {
    json_t *settings = json_object();
    json_put(request, "settings", settings);
    const PythonEnv *self = setup->env;
    if (json_is_true(json_array_get(self->origin, ORIGIN_STATE)))
        json_put(settings, CRITIC_STATE_KEY, json_string("true"));
    for (const RondoValue *value = setup->values; value < setup->values + setup->value_count;
         value++)
        if (json_object_set_new(settings, value->name, json_string(value->text)) != 0)
            return bad_input(err, "env.%s is not UTF-8", value->name);
    return true;
}

static int open_task(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    const PythonEnv *self = setup->env;
    Bridge *bridge = NEW(Bridge);
    CHECK(pthread_mutex_init(&bridge->lock, NULL) == 0);
    bridge->program = json_string_value(json_array_get(self->origin, ORIGIN_PROGRAM));
    bridge->timeout = (int)json_integer_value(json_array_get(self->origin, ORIGIN_TIMEOUT));
    bridge->request = json_pack("{sssb}", "name", self->env.name, "draws",
                                json_is_true(json_array_get(self->origin, ORIGIN_DRAWS)));
    bridge->traits.one_copy = json_is_true(json_array_get(self->origin, ORIGIN_ONE_COPY));
    bridge->spec = *spec;
    Error err;
    bool ok = add_settings(bridge->request, setup, &err) && bridge_describe(bridge, &err);
    if (!env_name_is_gymnasium(self->env.name) && !env_name_is_pettingzoo(self->env.name))
        bridge->traits.needs.small_bytes = false;
    if (ok) {
        *spec = bridge->spec;
        *task = bridge;
    } else {
        close_task(bridge);
    }
    return bridge_result(ok, &err, why);
}

static Bridge *bridge_of(const Task *task) {
    return task->env->open == open_task ? task->handle : NULL;
}

PythonTraits python_traits(const Task *task) {
    const Bridge *bridge = bridge_of(task);
    return bridge ? bridge->traits : (PythonTraits){0};
}

void python_expect_drawing(const Task *task) {
    Bridge *bridge = bridge_of(task);
    if (bridge) json_put(bridge->request, "draws", json_true());
}

// The RondoEnv ------------------------------------------------------------------------------------

static json_t *origin_of(const char *name, const Config *config, const char *program, int timeout,
                         Error *err) {
    json_t *keywords = json_array();
    bool valid = true;
    for (int i = 0; i < config->count; i++) {
        const char *keyword = env_keyword(config->entries[i].key);
        if (keyword) valid &= json_array_append_new(keywords, json_string(keyword)) == 0;
    }
    const char *pixels = config_get(config, "env.pixels");
    bool state = env_name_is_pettingzoo(name) &&
                 text_equal(config_get_text(config, CRITIC_STATE_KEY), "true");
    json_t *origin = NULL;
    if (json_array_size(keywords) >= SPEC_MAX_OPTIONS)
        error_set(err, EXIT_BAD_INPUT, "there are more than %d env.* settings",
                  SPEC_MAX_OPTIONS - 1);
    else if (!valid ||
             !(origin = json_pack("[ss?ibbbO]", name, program, timeout,
                                  pixels && !text_equal(pixels, "0"),
                                  config_get(config, ONE_COPY_KEY) != NULL, state, keywords)))
        error_set(err, EXIT_BAD_INPUT, "env.name, the env.* keys and --python must be UTF-8");
    json_decref(keywords);
    return origin;
}

static PythonEnv *new_env(json_t *origin, PythonEnv *next) {
    PythonEnv *self = NEW(PythonEnv);
    self->origin = json_incref(origin);
    self->next = next;
    const json_t *keywords = json_array_get(origin, ORIGIN_KEYWORDS);
    for (size_t i = 0; i < json_array_size(keywords); i++)
        self->options[i] = (RondoOption){.name = json_string_value(json_array_get(keywords, i)),
                                         .type = RONDO_OPTION_TEXT,
                                         .initial = "",
                                         .help = "a keyword argument"};
    const char *name = json_string_value(json_array_get(origin, ORIGIN_NAME));
    self->env = (RondoEnv){.version = RONDO_ENV_VERSION,
                           .size = sizeof(RondoEnv),
                           .name = name,
                           .summary = env_name_is_pettingzoo(name) ? "a PettingZoo environment"
                                                                   : "a Gymnasium environment",
                           .options = self->options,
                           .open = open_task,
                           .close = close_task};
    if (env_name_is_gymnasium(self->env.name))
        self->options[json_array_size(keywords)] =
            (RondoOption){CONVERSIONS_OPTION,        RONDO_OPTION_INT, "2",
                          "1 for a policy of 0.1.0", .min = 1,         .max = 2};
    bridge_set_vector_functions(&self->env);
    return self;
}

const RondoEnv *python_env(const char *name, const Config *config, const char *program, int timeout,
                           Error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static PythonEnv *made; // so that an actor does not grow each time that it joins
    json_t *origin = origin_of(name, config, program, timeout, err);
    if (!origin) return NULL;
    CHECK(pthread_mutex_lock(&lock) == 0);
    PythonEnv *self = made;
    while (self && !json_equal(self->origin, origin)) self = self->next;
    if (!self) self = made = new_env(origin, made);
    json_decref(origin);
    CHECK(pthread_mutex_unlock(&lock) == 0);
    return &self->env;
}

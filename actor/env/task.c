#include "actor/env/task.h"

#include <stdlib.h>

#include "actor/env/history.h"
#include "actor/env/python/python.h"
#include "actor/env/spec.h"
#include "actor/env/watchdog.h"
#include "common/base/memory.h"
#include "common/base/text.h"

// What settings_read makes of one option.
typedef union {
    int64_t integer;
    double real;
    bool flag;
    int choice;
    char text[CONFIG_VALUE_SIZE];
} OptionSlot;

typedef struct {
    char text[CONFIG_KEY_SIZE];
} OptionKey;

static OptionKey key_of(const char *option) {
    OptionKey key;
    text_format(key.text, sizeof key.text, "env.%s", option);
    return key;
}

static int count_options(const RondoEnv *env) {
    int count = 0;
    while (env->options && env->options[count].name) count++;
    return count;
}

static SettingType setting_type(uint32_t option_type) {
    switch (option_type) {
    case RONDO_OPTION_INT: return SETTING_INT;
    case RONDO_OPTION_REAL: return SETTING_REAL;
    case RONDO_OPTION_BOOL: return SETTING_BOOL;
    case RONDO_OPTION_CHOICE: return SETTING_CHOICE;
    default: return SETTING_TEXT;
    }
}

static double slot_number(const OptionSlot *slot, uint32_t option_type) {
    switch (option_type) {
    case RONDO_OPTION_INT: return (double)slot->integer;
    case RONDO_OPTION_REAL: return slot->real;
    case RONDO_OPTION_BOOL: return slot->flag;
    case RONDO_OPTION_CHOICE: return slot->choice;
    default: return 0;
    }
}

Setting *task_settings(const RondoEnv *env) {
    int count = count_options(env);
    Setting *table = NEW_ARRAY(Setting, count + 1);
    for (int i = 0; i < count; i++) {
        const RondoOption *option = &env->options[i];
        table[i] = (Setting){.name = option->name,
                             .type = setting_type(option->type),
                             .offset = (size_t)i * sizeof(OptionSlot),
                             .initial = option->initial,
                             .help = option->help ? option->help : "",
                             .min = option->min,
                             .max = option->max,
                             .choices = option->choices};
    }
    return table;
}

// The initial values go in as input too, so that a plug-in's bad one is an error like any other.
static Config gather_settings(const RondoEnv *env, const Config *config) {
    Config given = {0};
    for (int i = 0, count = count_options(env); i < count; i++)
        config_set(&given, key_of(env->options[i].name).text, env->options[i].initial,
                   "the environment's initial value");
    config_merge(&given, config, "env.");
    const char *name = config_get(config, "env.name");
    config_set(&given, "env.name", name && env_name_is_plugin(name) ? name : env->name, "");
    return given;
}

static void list_values(Task *task, const OptionSlot *slots, int count) {
    task->values = NEW_ARRAY(RondoValue, count);
    for (int i = 0; i < count; i++) {
        const RondoOption *option = &task->env->options[i];
        task->values[i] = (RondoValue){.name = option->name,
                                       .text = config_get(&task->asked, key_of(option->name).text),
                                       .number = slot_number(&slots[i], option->type)};
    }
    task->setup.values = task->values;
    task->setup.value_count = (uint32_t)count;
}

static bool resolve_settings(Task *task, const Config *config, Error *err) {
    static const Setting name_table[] = {
        {.name = "name", .type = SETTING_TEXT, .initial = "", .help = "the environment"}, {0}};
    int count = count_options(task->env);
    OptionSlot name, *slots = NEW_ARRAY(OptionSlot, count);
    Setting *table = task_settings(task->env);
    Binding bindings[4] = {{"env", name_table, &name}, {"env", table, slots}};
    int bound = 2;
    bool draws = pixels_offered(task->env), stacks = history_offered(task->env);
    if (draws) bindings[bound++] = (Binding){"env", pixel_settings, &task->view};
    if (stacks) bindings[bound++] = (Binding){"env", history_settings, &task->history};
    Config given = gather_settings(task->env, config);

    bool ok = settings_check_keys(bindings, bound, &given, NULL, err) &&
              settings_read(bindings, bound, &given, err) &&
              (!draws || pixels_check(&task->view, err));
    if (ok) {
        settings_write(&task->asked, bindings, bound);
        // If it were always listed, a config.ini would hand it to an environment that has its own.
        if (stacks && task->history == 1) config_remove(&task->asked, "env.history");
        config_merge(&task->resolved, &task->asked, "env.");
        list_values(task, slots, count);
    }
    config_free(&given);
    free(table);
    free(slots);
    return ok;
}

static void forget_settings(Task *task) {
    config_free(&task->resolved);
    config_free(&task->asked);
    free(task->values);
}

static bool call_open(Task *task, Error *err) {
    RondoWhy why = {{0}};
    watchdog_enter();
    int result = task->env->open(&task->handle, &task->spec, &task->setup, &why);
    watchdog_leave();
    if (result == RONDO_OK) return true;
    why.text[sizeof why.text - 1] = '\0';
    return bad_input(err, "environment %s: %s", task->env->name,
                     why.text[0] ? why.text : "it did not open, and gave no reason");
}

// What the environment has resolved must be a setting that it would accept.
static bool take_resolved(Task *task, Error *err) {
    const RondoSpec *spec = &task->spec;
    if (spec->resolved_count == 0) return true;
    Config all = {0};
    config_merge(&all, &task->asked, "env.");
    bool ok = spec->resolved != NULL;
    for (uint32_t i = 0; ok && i < spec->resolved_count; i++) {
        const RondoValue *value = &spec->resolved[i];
        ok = value->name && value->text;
        if (ok) config_set(&all, key_of(value->name).text, value->text, "its resolved settings");
    }
    Task checked = {.env = task->env};
    ok = (ok || bad_input(err, "a setting that it resolved has no name or no text")) &&
         resolve_settings(&checked, &all, err);
    config_merge(&task->resolved, &checked.resolved, "env.");
    forget_settings(&checked);
    config_free(&all);
    return ok;
}

static void task_free(Task *task) {
    forget_settings(task);
    free(task->own_files);
    blob_release(&task->pack);
    free(task);
}

Task *task_open(const RondoEnv *env, const Config *config, const RondoFile *files, int file_count,
                Error *err) {
    if (!spec_check_env(env, err) || !pixels_check_possible(env, config, err)) return NULL;
    Task *task = NEW(Task);
    task->env = env;
    task->spec.size = sizeof(RondoSpec);
    task->setup = (RondoSetup){
        .size = sizeof(RondoSetup), .files = files, .file_count = (uint32_t)file_count};
    task->setup.env = env;
    if (!resolve_settings(task, config, err) || !call_open(task, err)) {
        task_free(task);
        return NULL;
    }
    if (!spec_check(&task->spec, err) || !take_resolved(task, err)) {
        error_prefix(err, "environment %s", env->name);
        task_close(task);
        return NULL;
    }
    if (task->view.pixels) task->pixels = pixels_wrap(&task->spec, task_player(task), &task->view);
    task->resets_late = python_traits(task).unseeded_vector;
    if (history_settle(task, err)) return task;
    task_close(task);
    return NULL;
}

OpenEnv task_player(const Task *task) {
    return task->pixels ? pixels_env(task->pixels) : (OpenEnv){task->env, task->handle};
}

Task *task_open_with_data(const RondoEnv *env, const Config *config, const DataFiles *data,
                          Error *err) {
    RondoFile *files = NEW_ARRAY(RondoFile, data->count + 1);
    for (int i = 0; i < data->count; i++) {
        const DataFile *file = &data->files[i];
        const char *option = data_keys[file->setting] + sizeof "env." - 1;
        files[i] = (RondoFile){option, file->name, file->data, file->bytes};
    }
    Task *task = task_open(env, config, files, data->count, err);
    if (!task) {
        free(files);
        return NULL;
    }
    task->own_files = files;
    task->pack = blob_share(data->pack);
    return task;
}

Task *task_read_settings(const RondoEnv *env, const Config *config, Error *err) {
    Task *task = NEW(Task);
    task->env = env;
    if (resolve_settings(task, config, err)) return task;
    task_free(task);
    return NULL;
}

void task_close(Task *task) {
    if (!task) return;
    free(task->pixels);
    watchdog_enter();
    if (task->setup.size) task->env->close(task->handle); // it was opened
    watchdog_leave();
    task_free(task);
}

#include "actor/env/plugin.h"

#include <dlfcn.h>
#include <string.h>
#include <strings.h>

#include "actor/env/python/python.h"
#include "actor/env/registry.h"
#include "actor/env/spec.h"
#include "actor/env/watchdog.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/env_paths.h"
#include "common/config/eval_env.h"

void allowed_envs_read(AllowedEnvs *allowed, const Arguments *arguments) {
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++)
        if (item->name && text_equal(item->name, "allow-env"))
            allowed->names[allowed->count++] = item->value;
    allowed->python = options_get(arguments, "python");
    allowed->pickle = options_get(arguments, "env-pickle");
}

static bool is_setting(const char *allowance) {
    return text_starts_with(eval_env_plain_key(allowance), "env.") && strchr(allowance, '=');
}

static bool setting_is_allowed(const ConfigEntry *setting, const AllowedEnvs *allowed) {
    const char *own = allowed->own ? config_get(allowed->own, setting->key) : NULL;
    bool found = own && text_equal(own, setting->value);
    size_t length = strlen(setting->key);
    for (int i = 0; i < allowed->count; i++) {
        const char *word = allowed->names[i];
        found |= strncasecmp(word, setting->key, length) == 0 && word[length] == '=' &&
                 text_equal(word + length + 1, setting->value);
    }
    return found;
}

// What the command line lacks for the text in keyword arguments. NULL allows none.
static void add_missing_settings(Buffer *missing, const char *name, const Config *config,
                                 const AllowedEnvs *allowed) {
    for (int i = 0; i < config->count; i++) {
        const ConfigEntry *setting = &config->entries[i];
        if (env_setting_needs_permission(name, setting) &&
            !(allowed && setting_is_allowed(setting, allowed)))
            env_print_permission(missing, setting);
    }
}

// A second colon follows a module's name. Without one, a name is only looked up: in Gymnasium's
// registry, or among the games and tasks of ale-py and dm_control. PettingZoo's always is a module.
static bool names_no_module(const char *name) {
    return strchr(name, ':') == strrchr(name, ':') && !env_name_is_pettingzoo(name);
}

// pickled.py has the same name.
static bool is_pickled(const char *name) { return text_equal(name, "gym:pickled"); }

static bool has_pickle(const AllowedEnvs *allowed, Error *err) {
    return (allowed && allowed->pickle) ||
           bad_input(err, "the environment was a Python object, which no run holds and no learner "
                          "sends. From Python, give it again as env=. For the command line or a "
                          "remote actor, put a function that makes it in a module, and name that: "
                          "gym:MODULE:FUNCTION");
}

const char *env_permit(const char *name, const Config *config, const AllowedEnvs *allowed,
                       Error *err) {
    if (is_pickled(name)) return has_pickle(allowed, err) ? name : NULL;
    bool python = env_name_is_python(name);
    if (!python && !env_name_is_plugin(name)) return name;
    if (python && allowed && allowed->installed && names_no_module(name)) return name;
    for (int i = allowed ? allowed->count - 1 : -1; i >= 0; i--)
        if (!is_setting(allowed->names[i]) && env_names_match(name, allowed->names[i]))
            return allowed->names[i];
    const char *own = allowed && allowed->own ? config_get(allowed->own, "env.name") : NULL;
    if (own && env_names_match(name, own)) return own;

    Buffer words = {0};
    buffer_add_shell_word(&words, name);
    add_missing_settings(&words, name, config, allowed);
    error_set(err, EXIT_BAD_INPUT,
              "the environment is %s, and only the command line can allow code; if you "
              "trust it, add --allow-env %s%s",
              python ? "in Python" : "a plug-in", words.data,
              python ? "" : " (or the path of your copy)");
    text_make_printable(err->text);
    buffer_free(&words);
    return NULL;
}

static bool load_plugin(const RondoEnv **env, const char *given, Error *err) {
    Path path; // absolute, or dlopen would search the system's directories
    if (!path_resolve(&path, given, err)) return false;
    watchdog_enter();
    void *library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    watchdog_leave();
    if (!library) return bad_input(err, "cannot load the plug-in: %s", dlerror());
    *env = dlsym(library, "rondo_env");
    if (!*env) return bad_input(err, "%s exports no `const RondoEnv rondo_env`", path.text);
    return spec_check_env(*env, err) || failure_in(err, "%s", path.text);
}

bool env_permit_settings(const char *name, const Config *config, const AllowedEnvs *allowed,
                         Error *err) {
    Buffer missing = {0};
    add_missing_settings(&missing, name, config, allowed);
    bool ok = missing.size == 0 ||
              bad_input(err,
                        "text in a keyword argument could name code, and only the command line can "
                        "allow that; if you trust it, add%s",
                        missing.data);
    if (!ok) text_make_printable(err->text);
    buffer_free(&missing);
    return ok;
}

const RondoEnv *env_load(const char *permitted, const Config *config, const AllowedEnvs *allowed,
                         Error *err) {
    if (env_name_is_python(permitted)) {
        python_use_pickle(allowed->pickle);
        return env_permit_settings(permitted, config, allowed, err)
                   ? python_env(permitted, config, allowed->python, allowed->timeout, err)
                   : NULL;
    }
    if (!env_name_is_plugin(permitted)) return env_find(permitted, err);
    if (allowed && allowed->timeout && !watchdog_start(allowed->timeout, err)) return NULL;
    const RondoEnv *env = NULL;
    return load_plugin(&env, permitted, err) ? env : NULL;
}

#include "actor/env/plugin.h"

#include <dlfcn.h>

#include "actor/env/registry.h"
#include "actor/env/spec.h"
#include "common/base/env_paths.h"
#include "common/base/text.h"

void allowed_envs_read(AllowedEnvs *allowed, const Arguments *arguments) {
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++)
        if (item->name && text_equal(item->name, "allow-env"))
            allowed->names[allowed->count++] = item->value;
}

const char *env_permit(const char *name, const AllowedEnvs *allowed, Error *err) {
    if (!env_name_is_plugin(name)) return name;
    for (int i = allowed ? allowed->count - 1 : -1; i >= 0; i--)
        if (env_names_match(name, allowed->names[i])) return allowed->names[i];

    Buffer word = {0};
    buffer_add_shell_word(&word, name);
    error_set(err, EXIT_BAD_INPUT,
              "the environment is a plug-in, and only the command line can allow code; if you "
              "trust it, add --allow-env %s (or the path of your copy)",
              word.data);
    text_make_printable(err->text);
    buffer_free(&word);
    return NULL;
}

static bool load_plugin(const RondoEnv **env, const char *given, Error *err) {
    Path path; // absolute, or dlopen would search the system's directories
    if (!path_resolve(&path, given, err)) return false;
    void *library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (!library) return bad_input(err, "cannot load the plug-in: %s", dlerror());
    *env = dlsym(library, "rondo_env");
    if (!*env) return bad_input(err, "%s exports no `const RondoEnv rondo_env`", path.text);
    return spec_check_env(*env, err) || failure_in(err, "%s", path.text);
}

const RondoEnv *env_load(const char *permitted, Error *err) {
    if (!env_name_is_plugin(permitted)) return env_find(permitted, err);
    const RondoEnv *env = NULL;
    return load_plugin(&env, permitted, err) ? env : NULL;
}

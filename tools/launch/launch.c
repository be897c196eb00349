#include "tools/launch/launch.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "actor/env/plugin.h"
#include "actor/env/registry.h"
#include "actor/env/task.h"
#include "common/base/env_keywords.h"
#include "common/base/env_paths.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "common/wire/endpoint.h"
#include "learner/settings/request.h"
#include "tools/launch/supervisor.h"

enum { CORES_PER_ACTOR = 8 };

PRINTF_LIKE(2, 3) static void add_word(CommandLine *line, const char *format, ...) {
    CHECK(line->count + 1 < LAUNCH_MAX_WORDS);
    va_list args;
    va_start(args, format);
    CHECK(vasprintf(&line->words[line->count++], format, args) >= 0);
    va_end(args);
}

// Plain words come last, behind "--", so that the learner reads each just as it was read here.
static void plan_learner(Launch *launch, const Arguments *arguments, const char *endpoint) {
    CommandLine *line = &launch->learner;
    add_word(line, "--listen=%s", endpoint);
    add_word(line, "--local-actors=%d", launch->actors);
    for (int i = 0; i < arguments->count; i++) {
        const Argument *item = &arguments->items[i];
        if (!item->name || text_equal(item->name, "actors") ||
            text_equal(item->name, "allow-env") || text_equal(item->name, "listen") ||
            text_equal(item->name, "python"))
            continue;
        add_word(line, "--%s%s%s", item->name, item->value[0] ? "=" : "", item->value);
    }
    add_word(line, "--");
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name) add_word(line, "%s", arguments->items[i].value);
}

static void plan_actor(Launch *launch, const char *endpoint, int cores) {
    CommandLine *line = &launch->actor;
    add_word(line, "--connect");
    add_word(line, "%s", endpoint);
    add_word(line, "--threads");
    add_word(line, "%d", MAX((cores - 1) / launch->actors, 1)); // one core is the learner's
    add_word(line, "--quiet");
}

// Key files that are missing or damaged are refused here too, once.
static bool find_actor_keys(Path *folder, const char *directory, Error *err) {
    Keys keys;
    if (!keys_load_learner(&keys, directory, err)) return failure_in(err, "--keys");
    *folder = keys_actor_folder(&keys);
    return keys_load_actor(&keys, folder->text, err) || failure_in(err, "--keys");
}

// A pipe can be read only once, and that is for the learner to do.
static bool is_stream(const Argument *item) {
    struct stat info;
    return !item->name && stat(item->value, &info) == 0 && !S_ISREG(info.st_mode) &&
           !S_ISDIR(info.st_mode);
}

// The settings as the learner will find them. If they are bad, it says so itself.
static void foresee_settings(Request *request, const Arguments *arguments) {
    Arguments rereadable = {0};
    for (int i = 0; i < arguments->count; i++)
        if (!is_stream(&arguments->items[i]))
            rereadable.items[rereadable.count++] = arguments->items[i];
    Error ignored;
    const char *run = options_get(arguments, "run-dir");
    if (request_read(request, &rereadable, &ignored) && run &&
        !config_get(&request->config, "env.name"))
        (void)config_load(&request->config, path_join(run, "config.ini").text, &ignored);
    (void)env_paths_resolve(&request->config, &ignored);
}

// The learner knows no environment. So it is told here which of a preset's settings the built-in
// environment that replaces the preset's own does not have.
static void leave_out_foreign_settings(CommandLine *line, const Request *request) {
    Error ignored;
    const Config *inherited = &request->inherited;
    if (inherited->count == 0) return;
    const RondoEnv *env = env_find(config_get(&request->config, "env.name"), &ignored);
    if (!env) return;
    Setting *options = task_settings(env);
    const Binding known[] = {{"env", options, NULL}, {"env", pixel_settings, NULL}};
    for (int i = 0; i < MIN(inherited->count, SPEC_MAX_OPTIONS); i++)
        if (!settings_find(known, COUNT_OF(known), inherited->entries[i].key))
            add_word(line, "%s=", inherited->entries[i].key);
    free(options);
}

// The user's own --allow-env comes last, and so wins.
static void allow_plugins(CommandLine *line, const Config *config, const Arguments *arguments) {
    const char *name = config_get(config, "env.name");
    if (name && (env_name_is_plugin(name) || env_name_is_python(name)))
        add_word(line, "--allow-env=%s", name);
    for (int i = 0, count = 0; name && i < config->count; i++) {
        const ConfigEntry *setting = &config->entries[i];
        if (env_setting_needs_leave(name, setting) && count++ < SPEC_MAX_OPTIONS)
            add_word(line, "--allow-env=%s=%s", setting->key, setting->value);
    }
    AllowedEnvs allowed = {0};
    allowed_envs_read(&allowed, arguments);
    for (int i = 0; i < allowed.count; i++) add_word(line, "--allow-env=%s", allowed.names[i]);
    if (allowed.python) add_word(line, "--python=%s", allowed.python);
}

static bool is_left_to_chance(const Endpoint *endpoint) {
    if (endpoint->is_ipc) return text_equal(endpoint->text, "ipc://*");
    const char *port = strrchr(endpoint->text, ':') + 1;
    return port[strspn(port, "*0")] == '\0';
}

// A bad address is refused here, once, and not by the learner and each actor.
static bool choose_endpoint(Endpoint *endpoint, const char *given, Error *err) {
    // An abstract socket has no file to clean up, and a random name keeps runs apart.
    char own[64];
    text_format(own, sizeof own, "ipc://@rondo-%016" PRIx64, host_random());
    if (!endpoint_parse(endpoint, given ? given : own, true, err))
        return failure_in(err, "--listen");
    return !is_left_to_chance(endpoint) ||
           bad_input(err, "--listen: the actors could not find %s; name a port or a path",
                     endpoint->text);
}

bool launch_plan(Launch *launch, const Arguments *arguments, const char *directory, int cores,
                 Error *err) {
    *launch = (Launch){.actors = (int)MIN(ceil_div(cores, CORES_PER_ACTOR), SUPERVISOR_MAX_ACTORS)};
    if (!options_get_int(&launch->actors, arguments, "actors", 1, SUPERVISOR_MAX_ACTORS, err))
        return false;
    Endpoint endpoint;
    if (!choose_endpoint(&endpoint, options_get(arguments, "listen"), err)) return false;
    const char *keys = options_get(arguments, "keys");
    Path actor_keys;
    if (keys && !find_actor_keys(&actor_keys, keys, err)) return false;

    Request request = {0};
    foresee_settings(&request, arguments);
    add_word(&launch->learner, "%s", path_join(directory, "learner").text);
    plan_learner(launch, arguments, endpoint.text);
    leave_out_foreign_settings(&launch->learner, &request);
    add_word(&launch->actor, "%s", path_join(directory, "actor").text);
    endpoint_from_here(&endpoint);
    plan_actor(launch, endpoint.text, cores);
    if (keys) add_word(&launch->actor, "--keys=%s", actor_keys.text);
    allow_plugins(&launch->actor, &request.config, arguments);
    request_free(&request);
    return true;
}

void launch_free(Launch *launch) {
    for (int i = 0; i < launch->learner.count; i++) free(launch->learner.words[i]);
    for (int i = 0; i < launch->actor.count; i++) free(launch->actor.words[i]);
    *launch = (Launch){0};
}

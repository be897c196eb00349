#include "tools/launch/launch.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "actor/env/history.h"
#include "actor/env/plugin.h"
#include "actor/env/registry.h"
#include "actor/env/task.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/env_paths.h"
#include "common/config/eval_env.h"
#include "common/config/trust.h"
#include "common/wire/endpoint.h"
#include "learner/settings/request.h"
#include "tools/launch/streams.h"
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
static void plan_learner(LaunchPlan *launch, const Arguments *arguments, const char *endpoint) {
    CommandLine *line = &launch->learner;
    add_word(line, "--listen=%s", endpoint);
    add_word(line, "--local-actors=%d", launch->actors);
    for (int i = 0; i < arguments->count; i++) {
        const Argument *item = &arguments->items[i];
        if (!item->name || text_equal(item->name, "actors") ||
            text_equal(item->name, "allow-env") || text_equal(item->name, "listen") ||
            text_equal(item->name, "env-pickle") || text_equal(item->name, "python"))
            continue;
        add_word(line, "--%s%s%s", item->name, item->value[0] ? "=" : "", item->value);
    }
    add_word(line, "--");
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name) add_word(line, "%s", arguments->items[i].value);
}

static void plan_actor(LaunchPlan *launch, const char *endpoint, int cores) {
    CommandLine *line = &launch->actor;
    add_word(line, "--connect");
    add_word(line, "%s", endpoint);
    add_word(line, "--threads");
    add_word(line, "%d", MAX(cores / launch->actors, 1));
    add_word(line, "--quiet");
}

// Key files that are missing or damaged are refused here too, once.
static bool find_actor_keys(Path *folder, const char *directory, Error *err) {
    Keys keys;
    if (!keys_load_learner(&keys, directory, err)) return failure_in(err, "--keys");
    *folder = keys_actor_folder(&keys);
    return keys_load_actor(&keys, folder->text, err) || failure_in(err, "--keys");
}

// The settings as the learner will find them, less a pipe, which only it may read. If they are bad,
// it says so itself.
static void foresee_settings(Request *request, const Arguments *arguments) {
    Arguments rereadable = {0};
    for (int i = 0; i < arguments->count; i++)
        if (!argument_is_stream(&arguments->items[i]))
            rereadable.items[rereadable.count++] = arguments->items[i];
    Error ignored;
    const char *run = options_get(arguments, "run-dir");
    Config saved = {0};
    Path file = path_join(run ? run : "", "config.ini");
    struct stat info; // reading a pipe would wait for ever
    if (request_read(request, &rereadable, &ignored) && run && !request->source &&
        stat(file.text, &info) == 0 && S_ISREG(info.st_mode) &&
        config_load(&saved, file.text, &ignored))
        for (const ConfigEntry *entry = saved.entries; entry && entry < saved.entries + saved.count;
             entry++)
            if (!config_find(&request->config, entry->key))
                config_set(&request->config, entry->key, entry->value, entry->origin);
    config_free(&saved);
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
    const Binding known[] = {
        {"env", options, NULL}, {"env", pixel_settings, NULL}, {"env", history_settings, NULL}};
    for (int i = 0; i < MIN(inherited->count, SPEC_MAX_OPTIONS); i++)
        if (!settings_find(known, COUNT_OF(known), inherited->entries[i].key))
            add_word(line, "%s=", inherited->entries[i].key);
    free(options);
}

// The env.* settings that the user stands for. Those from a run's own files count only as far as
// this user has trained that run with them.
static void find_vouched(Config *vouched, const Config *config, const char *resumed) {
    const char *name = config_get(config, "env.name");
    for (const ConfigEntry *entry = config->entries;
         entry && entry < config->entries + config->count; entry++) {
        if (!text_starts_with(eval_env_plain_key(entry->key), "env.")) continue;
        Path run;
        Config recalled = {0};
        const char *value = entry->value;
        if (resumed && entry->origin[0]) text_copy(run.text, sizeof run.text, resumed);
        if (resumed ? entry->origin[0] : trust_is_from_run(&run, entry)) {
            trust_recall(&recalled, run.text, name);
            value = config_get(&recalled, entry->key);
        }
        if (value) config_set(vouched, entry->key, value, "");
        config_free(&recalled);
    }
}

// Refuses, before anything starts, what the actors would refuse.
static bool allow_code(LaunchPlan *launch, const Config *config, const AllowedEnvs *allowed,
                       Error *err) {
    const char *name = config_get(config, "env.name");
    if (!name || !(env_name_is_plugin(name) || env_name_is_python(name))) return true;
    const char *permitted = env_permit(name, config, allowed, err);
    if (!permitted || !env_permit_settings(name, config, allowed, err)) return false;
    add_word(&launch->actor, "--allow-env=%s", permitted);
    for (int i = 0, count = 0; i < allowed->own->count; i++) {
        const ConfigEntry *setting = &allowed->own->entries[i];
        if (env_setting_needs_permission(name, setting) && count++ < SPEC_MAX_OPTIONS)
            add_word(&launch->actor, "--allow-env=%s=%s", setting->key, setting->value);
    }
    text_copy(launch->permitted.text, sizeof launch->permitted.text, permitted);
    return env_name_is_python(name) || path_resolve(&launch->permitted, permitted, err);
}

// The user's own --allow-env comes last, and so wins.
static bool allow_plugins(LaunchPlan *launch, const Request *request, const Arguments *arguments,
                          Error *err) {
    Config vouched = {0};
    find_vouched(&vouched, &request->config,
                 request->source ? NULL : options_get(arguments, "run-dir"));
    AllowedEnvs allowed = {.own = &vouched, .installed = true};
    allowed_envs_read(&allowed, arguments);
    bool ok = allow_code(launch, &request->config, &allowed, err);
    for (int i = 0; i < allowed.count; i++)
        add_word(&launch->actor, "--allow-env=%s", allowed.names[i]);
    if (allowed.python) add_word(&launch->actor, "--python=%s", allowed.python);
    if (allowed.pickle) add_word(&launch->actor, "--env-pickle=%s", allowed.pickle);
    config_free(&vouched);
    return ok;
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

// A second actor would have no work, and would make a second copy as it joined.
static bool holds_one_copy(const Config *config) {
    static const char *const needed[][2] = {
        {"run.shards", "1"}, {"run.envs", "1"}, {"eval.episodes", "0"}};
    for (int i = 0; i < COUNT_OF(needed); i++) {
        const char *value = config_get(config, needed[i][0]);
        if (!value || !text_equal(value, needed[i][1])) return false;
    }
    return true;
}

// One core is the learner's, unless it would mostly wait for Python's steps. Then one thread's
// Python also runs while another thread's policy does.
static int actor_cores(const Config *config, int cores) {
    const char *name = config_get(config, "env.name");
    return name && env_name_is_python(name) && !holds_one_copy(config) ? cores : cores - 1;
}

bool launch_plan(LaunchPlan *launch, const Arguments *arguments, const char *directory, int cores,
                 Error *err) {
    *launch =
        (LaunchPlan){.actors = (int)MIN(ceil_div(cores, CORES_PER_ACTOR), SUPERVISOR_MAX_ACTORS)};
    if (!options_get_int(&launch->actors, arguments, "actors", 1, SUPERVISOR_MAX_ACTORS, err))
        return false;
    Endpoint endpoint;
    if (!choose_endpoint(&endpoint, options_get(arguments, "listen"), err)) return false;
    const char *keys = options_get(arguments, "keys");
    Path actor_keys;
    if (keys && !find_actor_keys(&actor_keys, keys, err)) return false;

    Request request = {0};
    foresee_settings(&request, arguments);
    if (holds_one_copy(&request.config) && !options_get(arguments, "actors")) launch->actors = 1;
    add_word(&launch->learner, "%s", path_join(directory, "learner").text);
    plan_learner(launch, arguments, endpoint.text);
    leave_out_foreign_settings(&launch->learner, &request);
    add_word(&launch->actor, "%s", path_join(directory, "actor").text);
    endpoint_from_here(&endpoint);
    plan_actor(launch, endpoint.text, actor_cores(&request.config, cores));
    if (keys) add_word(&launch->actor, "--keys=%s", actor_keys.text);
    bool allowed = allow_plugins(launch, &request, arguments, err);
    request_free(&request);
    return allowed;
}

void launch_free(LaunchPlan *launch) {
    for (int i = 0; i < launch->learner.count; i++) free(launch->learner.words[i]);
    for (int i = 0; i < launch->actor.count; i++) free(launch->actor.words[i]);
    *launch = (LaunchPlan){0};
}

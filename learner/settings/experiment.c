#include "learner/settings/experiment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/env_paths.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "learner/replay/replay.h"
#include "learner/settings/request.h"
#include "learner/settings/run_settings.h"

enum {
    MAX_ROUND_STEPS = 1 << 30, // so that any product of shards, envs and rollout fits an int
    LOG_LINES = 200,           // in a run, unless that would leave more than
    MAX_LOG_ROUNDS = 200,      // between two of them
};

// Says where the key was set.
static bool blame(const Config *config, const char *key, Error *err) {
    const ConfigEntry *entry = config_find(config, key);
    return failure_in(err, "%s", entry && entry->origin[0] ? entry->origin : "command line");
}

static const Algorithm *algorithm_with(const char *key) {
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        Bindings own = {0};
        bindings_add_algorithm(&own, *algorithm, NULL);
        if (settings_find(own.items, own.count, key)) return *algorithm;
    }
    return NULL;
}

static bool check_keys(const Bindings *bindings, const Algorithm *algorithm, const Config *config,
                       Error *err) {
    for (int i = 0; i < config->count; i++) {
        const char *key = config->entries[i].key;
        if (settings_find(bindings->items, bindings->count, key)) continue;
        const Algorithm *owner = algorithm_with(key);
        if (!owner) continue;
        error_set(err, EXIT_BAD_INPUT, "%s is a setting of %s, but algo.name is %s", key,
                  owner->name, algorithm->name);
        return blame(config, key, err);
    }
    return settings_check_keys(bindings->items, bindings->count, config, "env", err);
}

static bool check_env_named(const GeneralSettings *general, const char *source, Error *err) {
    if (general->env_name[0]) return true;
    if (source)
        return bad_input(err, "%s names no environment; add one, such as env.name=snake", source);
    return bad_input(err, "nothing to train: name a preset (such as snake; --help lists them) or "
                          "an INI file, or set env.name");
}

static bool read_settings(Experiment *experiment, const Request *request, Error *err) {
    const Config *config = &request->config;
    GeneralSettings general = {0};
    Bindings bindings = {0};
    bindings_add_general(&bindings, &general);
    if (!settings_read(bindings.items, bindings.count, config, err)) return false;
    if (!device_name_settle(general.run.device, "run.device", err))
        return blame(config, "run.device", err);
    const Algorithm *algorithm = algorithm_find(general.algorithm_name, err);
    if (!algorithm) return blame(config, "algo.name", err);

    experiment->algorithm = algorithm;
    experiment->algorithm_config = memory_zeroed(1, algorithm->config_size);
    int first_own = bindings.count;
    bindings_add_algorithm(&bindings, algorithm, experiment->algorithm_config);
    if (!check_keys(&bindings, algorithm, config, err) ||
        !settings_read(bindings.items + first_own, bindings.count - first_own, config, err) ||
        !check_env_named(&general, request->source, err))
        return false;

    if (general.run.horizon == 0) general.run.horizon = general.run.steps;
    settings_fix_spans(bindings.items, bindings.count, general.run.horizon);
    experiment->run = general.run;
    experiment->eval = general.eval;
    config_merge(&experiment->env, config, "env.");
    buffer_print(&experiment->notes, "%s", request->notes.size ? request->notes.data : "");
    buffer_print(&experiment->caveat, "%s", request->caveat.size ? request->caveat.data : "");
    return env_paths_resolve(&experiment->env, err);
}

static bool count_rounds(Experiment *experiment, Error *err) {
    RunSettings *run = &experiment->run;
    experiment->shape = (RunShape){.seed = (uint64_t)run->seed,
                                   .shards = (int)run->shards,
                                   .envs = (int)run->envs,
                                   .rollout = (int)run->rollout,
                                   .lag = (int)run->lag};
    int64_t steps = round_steps(&experiment->shape);
    if (steps > MAX_ROUND_STEPS)
        return bad_input(err,
                         "run.shards x run.envs x run.rollout is %" PRId64
                         " steps a round, and the limit is %d",
                         steps, MAX_ROUND_STEPS);
    experiment->rounds = ceil_div(run->steps, steps);
    if (experiment->eval.episodes > 0)
        experiment->eval_rounds = MAX((experiment->eval.every.steps + steps / 2) / steps, 1);
    if (run->log_rounds == 0)
        run->log_rounds = MAX(MIN(experiment->rounds / LOG_LINES, MAX_LOG_ROUNDS), 1);
    return true;
}

bool experiment_load(Experiment *experiment, const Arguments *arguments, Error *err) {
    *experiment = (Experiment){0};
    Request request = {0};
    bool ok = request_read(&request, arguments, err) && read_settings(experiment, &request, err) &&
              count_rounds(experiment, err);
    if (ok) request_name(experiment->name, sizeof experiment->name, &request);
    request_free(&request);
    return ok;
}

// Resuming ----------------------------------------------------------------------------------------

// What was left to Rondo stays as it was first settled.
static void inherit(Request *request, const Config *saved) {
    static const char *const automatic[] = {"run.horizon", "run.log_rounds", "run.device"};
    Config config = {0};
    config_merge(&config, saved, request->source ? "run.init" : "");
    config_merge(&config, &request->config, "");
    for (int i = 0; i < COUNT_OF(automatic); i++) {
        const char *given = config_get(&config, automatic[i]);
        if (!given || strcasecmp(given, "auto") == 0) config_merge(&config, saved, automatic[i]);
    }
    static const char *const fitted[] = {"net.encoder", "replay.capacity"};
    for (int i = 0; i < COUNT_OF(fitted); i++) {
        const char *given = config_get(&config, fitted[i]);
        if (given && strcasecmp(given, "auto") == 0) config_merge(&config, saved, fitted[i]);
    }
    config_free(&request->config);
    request->config = config;
}

// The environment's own settings are compared when an actor has resolved them.
static bool check_unchanged(const Experiment *experiment, const Config *saved, Error *err) {
    Bindings bindings = {0};
    bindings_add_general(&bindings, NULL);
    bindings_add_algorithm(&bindings, experiment->algorithm, NULL);
    Config now = {0};
    experiment_resolve(&now, experiment, &(Config){0});
    bool same = true;
    for (const ConfigEntry *entry = now.entries; same && entry < now.entries + now.count; entry++) {
        const char *before = config_get(saved, entry->key);
        same = !before || text_equal(before, entry->value) || text_equal(entry->key, "env.name") ||
               settings_find(bindings.items, bindings.count, entry->key)->adjustable ||
               bad_input(err,
                         "cannot resume with %s=%.200s: the run has %.200s; to change it, start "
                         "a new run, from this one's policy with run.init",
                         entry->key, entry->value, before);
    }
    config_free(&now);
    return same;
}

bool experiment_resume(Experiment *experiment, const Arguments *arguments, const Config *saved,
                       int64_t rounds_done, Error *err) {
    *experiment = (Experiment){0};
    Request request = {0};
    bool ok = request_read(&request, arguments, err);
    inherit(&request, saved);
    ok = ok && read_settings(experiment, &request, err) && count_rounds(experiment, err) &&
         check_unchanged(experiment, saved, err);
    request_free(&request);
    return ok && (experiment->rounds >= rounds_done ||
                  bad_input(err,
                            "cannot resume with run.steps=%" PRId64 ": the run has taken %" PRId64
                            " already",
                            experiment->run.steps, rounds_done * round_steps(&experiment->shape)));
}

void experiment_free(Experiment *experiment) {
    free(experiment->algorithm_config);
    config_free(&experiment->env);
    buffer_free(&experiment->notes);
    buffer_free(&experiment->caveat);
    *experiment = (Experiment){0};
}

static void settle_encoder(NetConfig *net, const EncoderSpec *chosen) {
    if (strcasecmp(net->encoder, "auto") != 0) return;
    Buffer text = {0};
    encoder_print(&text, chosen);
    CHECK(text_copy(net->encoder, sizeof net->encoder, text.data));
    buffer_free(&text);
}

void experiment_settle(Experiment *experiment, const Plan *plan) {
    for (const Section *part = experiment->algorithm->sections; part->section; part++) {
        void *config = (char *)experiment->algorithm_config + part->offset;
        if (part->table == net_settings) settle_encoder(config, &plan->policy.encoder);
        if (part->table == replay_settings) ((ReplayConfig *)config)->capacity = plan->replay_steps;
    }
}

void experiment_resolve(Config *out, const Experiment *experiment, const Config *env) {
    GeneralSettings general = {.run = experiment->run, .eval = experiment->eval};
    text_copy(general.env_name, sizeof general.env_name, config_get(&experiment->env, "env.name"));
    text_copy(general.algorithm_name, sizeof general.algorithm_name, experiment->algorithm->name);
    Bindings bindings = {0};
    bindings_add_general(&bindings, &general);
    bindings_add_algorithm(&bindings, experiment->algorithm, experiment->algorithm_config);
    settings_write(out, bindings.items, bindings.count);
    config_merge(out, env, "env.");
}

#include "learner/settings/experiment.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/number.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/env_paths.h"
#include "common/config/eval_env.h"
#include "common/config/foreign_names.h"
#include "common/config/idle_settings.h"
#include "common/policy/encoding.h"
#include "common/policy/handshake.h"
#include "learner/device_choice.h"
#include "learner/replay/replay.h"
#include "learner/settings/defaults.h"
#include "learner/settings/extension.h"
#include "learner/settings/normalization.h"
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

// Such as "ppo, impala and pqn"; empty if no algorithm has the key.
typedef struct {
    char text[256];
    int count;
} Owners;

static Owners algorithms_with(const char *key) {
    Owners owners = {0}, earlier = {0};
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        Bindings own = {0};
        bindings_add_algorithm(&own, *algorithm, NULL);
        if (!settings_find(own.items, own.count, key)) continue;
        const char *name = (*algorithm)->name;
        size_t used = strlen(earlier.text);
        text_format(owners.text, sizeof owners.text, "%s%s%s", earlier.text, used ? " and " : "",
                    name);
        text_format(earlier.text + used, sizeof earlier.text - used, "%s%s", used ? ", " : "",
                    name);
        owners.count++;
    }
    return owners;
}

// Whether the key is another library's name for a setting that only other algorithms have. If so,
// it says that in `err`.
static bool means_anothers(const Bindings *bindings, const Algorithm *algorithm, const char *key,
                           Error *err) {
    const ForeignName *foreign = foreign_name_find(bindings->items, bindings->count, key);
    if (!foreign || text_starts_with(eval_env_plain_key(key), "env.") ||
        foreign_name_fits(foreign, bindings->items, bindings->count))
        return false;
    Owners owners = algorithms_with(foreign->beside ? foreign->beside : foreign->key);
    if (owners.count)
        error_set(err, EXIT_BAD_INPUT, "unknown setting %s; %s %s it as %s, but algo.name is %s",
                  key, owners.text, owners.count > 1 ? "have" : "has", foreign->key,
                  algorithm->name);
    return owners.count > 0;
}

static bool check_keys(const Bindings *bindings, const Algorithm *algorithm, const Config *config,
                       Error *err) {
    for (int i = 0; i < config->count; i++) {
        const char *key = config->entries[i].key;
        if (settings_find(bindings->items, bindings->count, key)) continue;
        Owners owners = algorithms_with(key);
        if (!owners.count && means_anothers(bindings, algorithm, key, err))
            return blame(config, key, err);
        if (!owners.count) continue;
        error_set(err, EXIT_BAD_INPUT, "%s is a setting of %s, but algo.name is %s", key,
                  owners.text, algorithm->name);
        return blame(config, key, err);
    }
    Config known = {0};
    for (int i = 0; i < config->count; i++) {
        const ConfigEntry *entry = &config->entries[i];
        config_set(&known, eval_env_plain_key(entry->key), entry->value, entry->origin);
    }
    bool ok = settings_check_keys(bindings->items, bindings->count, &known, "env", err);
    config_free(&known);
    return ok;
}

static bool check_env_named(const GeneralSettings *general, const char *source, Error *err) {
    if (general->env_name[0]) return true;
    if (source)
        return bad_input(err, "%s names no environment; add one, such as env.name=snake", source);
    return bad_input(err, "nothing to train: name a preset (such as snake; rondo presets lists "
                          "them) or an INI file, or set env.name");
}

static bool find_algorithm(Experiment *experiment, const Config *config, Error *err) {
    GeneralSettings general = {0};
    Bindings bindings = {0};
    bindings_add_general(&bindings, &general);
    if (!settings_read(bindings.items, bindings.count, config, err)) return false;
    experiment->algorithm = algorithm_find(general.algorithm_name, err);
    return experiment->algorithm || blame(config, "algo.name", err);
}

static void keep_given(Experiment *experiment, const Request *request) {
    for (int i = 0; i < request->given.count; i++) {
        const ConfigEntry *entry = &request->given.entries[i];
        bool listed =
            request->is_resolved && entry->origin[0] && !text_equal(entry->origin, IDLE_REPLACING);
        config_set(listed ? &experiment->listed : &experiment->given, entry->key, entry->value,
                   entry->origin);
    }
}

static bool take_eval_env(Experiment *experiment, const Config *config, Error *err) {
    config_merge(&experiment->eval_env, config, EVAL_ENV_PREFIX);
    if (experiment->eval.episodes == 0 && experiment->eval_env.count > 0) {
        buffer_print(&experiment->notes, "eval.env.* has no effect with eval.episodes=0\n");
        config_free(&experiment->eval_env);
    }
    return env_paths_resolve(&experiment->eval_env, err);
}

static bool read_settings(Experiment *experiment, const Request *request, Error *err) {
    const Algorithm *algorithm = experiment->algorithm;
    const Config *config = &request->config;
    GeneralSettings general = {0};
    Bindings bindings = {0};
    bindings_add_general(&bindings, &general);
    if (!settings_read(bindings.items, bindings.count, config, err)) return false;
    if (!device_name_settle(general.run.device, "run.device", err))
        return blame(config, "run.device", err);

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
    experiment->selfplay = general.selfplay;
    for (int i = 0; i < NORMALIZE_KINDS; i++)
        experiment->normalization_chosen[i] =
            request->is_resolved || config_get(&request->given, normalization_keys[i]);
    config_merge(&experiment->env, config, "env.");
    keep_given(experiment, request);
    buffer_print(&experiment->notes, "%s", request->notes.size ? request->notes.data : "");
    buffer_print(&experiment->caveat, "%s", request->caveat.size ? request->caveat.data : "");
    return env_paths_resolve(&experiment->env, err) && take_eval_env(experiment, config, err);
}

void experiment_regroup(RunSettings *run, int64_t wanted) {
    int64_t total = run->shards * run->envs;
    for (int64_t shards = MAX(MIN(wanted, total), 1); shards <= RUN_MAX_SHARDS; shards++) {
        if (total % shards != 0 || total / shards > RUN_MAX_ENVS) continue;
        run->shards = shards;
        run->envs = total / shards;
        return;
    }
}

// `auto_shards` is how many shards run.shards=auto asks for.
static bool count_rounds(Experiment *experiment, const Request *request, int64_t auto_shards,
                         Error *err) {
    RunSettings *run = &experiment->run;
    if (request->auto_shards) experiment_regroup(run, auto_shards);
    experiment->shape = (RunShape){.seed = (uint64_t)run->seed,
                                   .shards = (int)run->shards,
                                   .envs = (int)run->envs,
                                   .rollout = (int)run->rollout,
                                   .lag = (int)run->lag,
                                   .inherits = run->init_checkpoint[0] != 0};
    int64_t steps = round_steps(&experiment->shape);
    if (steps > MAX_ROUND_STEPS)
        return bad_input(err,
                         "run.shards x run.envs x run.rollout is %" PRId64
                         " steps a round, and the limit is %d",
                         steps, MAX_ROUND_STEPS);
    experiment->rounds = ceil_div(run->steps, steps);
    if (experiment->eval.episodes > 0)
        experiment->eval_rounds = MAX((experiment->eval.every.steps + steps / 2) / steps, 1);
    experiment->pool_rounds = MAX((experiment->selfplay.every.steps + steps / 2) / steps, 1);
    if (run->log_rounds == 0)
        run->log_rounds = MAX(MIN(experiment->rounds / LOG_LINES, MAX_LOG_ROUNDS), 1);
    return true;
}

static bool load(Experiment *experiment, const Arguments *arguments, bool plain, Error *err) {
    *experiment = (Experiment){0};
    Request request = {0};
    bool ok =
        request_read(&request, arguments, err) && find_algorithm(experiment, &request.config, err);
    if (ok && !plain) defaults_for_new_run(&request, experiment->algorithm);
    ok = ok && read_settings(experiment, &request, err) &&
         count_rounds(experiment, &request, host_cores(), err) &&
         extension_restart_schedules(experiment, request.resolved_steps, err);
    if (ok) request_name(experiment->name, sizeof experiment->name, &request);
    request_free(&request);
    return ok;
}

bool experiment_load(Experiment *experiment, const Arguments *arguments, Error *err) {
    return load(experiment, arguments, false, err);
}

bool experiment_load_plain(Experiment *experiment, const Arguments *arguments, Error *err) {
    return load(experiment, arguments, true, err);
}

// Resuming ----------------------------------------------------------------------------------------

// A setting of auto keeps the value that it first resolved to.
static void inherit(Request *request, const Config *saved) {
    static const char *const automatic[] = {"run.horizon", "run.log_rounds", "run.device",
                                            "eval.max_steps"};
    Config config = {0};
    config_merge(&config, saved, request->source ? "run.init" : "");
    // The saved number of shards goes with the saved run.envs, and not with one that is given.
    if (request->auto_shards && config_get(&request->config, "run.envs"))
        config_remove(&config, "run.shards");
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
    if (!config_get(&config, CONVERSIONS_KEY)) config_merge(&config, saved, CONVERSIONS_KEY);
    config_free(&request->config);
    request->config = config;
}

static double number_of(const Config *config, const char *key) {
    const char *text = config_get(config, key);
    double value = 0;
    return text && number_read_real(&value, text) ? value : 0;
}

// Scores under other settings would not compare with the best so far. Files may have moved: their
// hashes speak for them.
static bool has_same_eval_env(const Config *one, const Config *other, Error *err) {
    for (int i = 0; i < one->count; i++) {
        const char *key = one->entries[i].key, *value = config_get(other, key);
        bool same = value && text_equal(value, one->entries[i].value);
        for (int k = 0; k < DATA_SETTINGS; k++) same |= value && text_equal(key, eval_data_keys[k]);
        if (!same && text_starts_with(key, EVAL_ENV_PREFIX))
            return bad_input(err,
                             "cannot resume: %s is not as the run had it; to go on as it was, give "
                             "its --run-dir and no preset, file or settings",
                             key);
    }
    return true;
}

// The environment's own settings are compared when an actor has resolved them. `allowed` is a key
// that may change this once, or "".
static bool check_unchanged(const Experiment *experiment, const Config *now, const Config *saved,
                            const char *allowed, Error *err) {
    if (!has_same_eval_env(now, saved, err) || !has_same_eval_env(saved, now, err)) return false;
    Bindings general = {0}, own = {0};
    bindings_add_general(&general, NULL);
    bindings_add_algorithm(&own, experiment->algorithm, NULL);
    for (const ConfigEntry *entry = now->entries; entry && entry < now->entries + now->count;
         entry++) {
        if (text_starts_with(entry->key, EVAL_ENV_PREFIX)) continue;
        const Setting *row = settings_find(own.items, own.count, entry->key);
        const char *before = config_get(saved, entry->key);
        if (!before && row) before = row->initial; // the run is older than the setting
        if (!row) row = settings_find(general.items, general.count, entry->key);
        if (text_starts_with(entry->key, "selfplay.") && !before && !experiment->selfplay.pool)
            continue; // its initial selfplay.every is a percentage, which `now` has resolved
        if (!before && row && !row->automatic) before = row->initial;
        if (before && !text_equal(before, entry->value) && !row->adjustable &&
            !text_equal(entry->key, "env.name") && !text_equal(entry->key, allowed))
            return bad_input(err,
                             "cannot resume with %s=%.200s: the run has %.200s; to go on as it "
                             "was, give its --run-dir and no preset, file or settings; to change "
                             "it, start a new run, from this one's policy with run.init",
                             entry->key, entry->value, before);
    }
    return true;
}

// The command that began a run resumes it, even if an older Rondo let an idle setting pass. Only
// an adjustable one can be new.
static void keep_only_changes(Experiment *experiment, const Config *now, const Config *saved) {
    Config *given = &experiment->given;
    for (int i = given->count - 1; i >= 0; i--) {
        const char *key = given->entries[i].key;
        const char *value = config_get(now, key), *before = config_get(saved, key);
        if (!value || !before || text_equal(value, before)) config_remove(given, key);
    }
    config_free(&experiment->listed);
}

static bool go_on(Experiment *experiment, const Config *saved, int64_t rounds_done, bool diverged,
                  Error *err) {
    Config now = {0};
    experiment_resolve(&now, experiment, &(Config){0});
    double rate = number_of(saved, "algo.lr");
    bool lowered = diverged && number_of(&now, "algo.lr") < rate;
    bool same = check_unchanged(experiment, &now, saved, lowered ? "algo.lr" : "", err);
    keep_only_changes(experiment, &now, saved);
    config_free(&now);
    if (!same) return false;

    double done = (double)rounds_done * (double)round_steps(&experiment->shape);
    if (experiment->rounds < rounds_done)
        return bad_input(err,
                         "cannot resume with run.steps=%" PRId64 ": the run has taken %.0f already",
                         experiment->run.steps, done);
    int64_t settled = (int64_t)MIN(done, MAX(number_of(saved, "run.steps"), 0));
    return (!lowered || extension_lower_rate(experiment, rate, (int64_t)done, err)) &&
           extension_restart_schedules(experiment, settled, err);
}

bool experiment_resume(Experiment *experiment, const Arguments *arguments, const Config *saved,
                       int64_t rounds_done, bool diverged, Error *err) {
    *experiment = (Experiment){0};
    Request request = {0};
    bool ok = request_read(&request, arguments, err);
    inherit(&request, saved);
    extension_inherit(&request.config, saved);
    ok = ok && find_algorithm(experiment, &request.config, err);
    if (ok) defaults_from_saved_run(&request, experiment->algorithm, saved);
    const char *shards = config_get(saved, "run.shards");
    ok = ok && read_settings(experiment, &request, err) &&
         count_rounds(experiment, &request, shards ? strtol(shards, NULL, 10) : 1, err);
    for (int i = 0; i < NORMALIZE_KINDS; i++) experiment->normalization_chosen[i] = true;
    request_free(&request);
    return ok && go_on(experiment, saved, rounds_done, diverged, err);
}

int64_t experiment_eval_max_steps(const Experiment *experiment) {
    return experiment->eval.max_steps ? experiment->eval.max_steps : EVAL_USUAL_MAX_STEPS;
}

bool experiment_choose_opponent(Experiment *experiment, const Description *description,
                                Error *err) {
    const char *name = config_get_text(&description->env, "env.name");
    int agents = description->spaces.agents, given = experiment->eval.opponent;
    bool has_pool = experiment->selfplay.pool > 0;
    OpponentKind automatic = has_pool || description->zero_sum ? OPPONENT_SCRIPTED : OPPONENT_SELF;
    OpponentKind kind = experiment->eval_opponent = given ? (OpponentKind)(given - 1) : automatic;
    if (agents != SIDES && (has_pool || kind != OPPONENT_SELF))
        return bad_input(err, "%s needs a game of exactly two agents, and %.200s has %d; %s",
                         has_pool ? "self-play (selfplay.pool)" : "eval.opponent", name, agents,
                         has_pool ? "use the preset ppo" : "leave it out");
    if (experiment->eval.episodes == 0) return true;
    if (kind == OPPONENT_SELF && description->zero_sum)
        return bad_input(
            err,
            "eval.opponent=self cannot choose a best policy: in %.200s, one agent gains "
            "what the other loses, so all policies have the same mean return",
            name);
    return kind == OPPONENT_SELF || experiment->eval.episodes >= SIDES ||
           bad_input(err, "eval.episodes must be at least 2, for a game on each side");
}

void experiment_free(Experiment *experiment) {
    free(experiment->algorithm_config);
    config_free(&experiment->env);
    config_free(&experiment->eval_env);
    config_free(&experiment->given);
    config_free(&experiment->listed);
    buffer_free(&experiment->notes);
    buffer_free(&experiment->caveat);
    *experiment = (Experiment){0};
}

void *experiment_field(const Experiment *experiment, const char *key) {
    for (const Section *part = experiment->algorithm->sections; part->section; part++) {
        const Setting *row = settings_find(&(Binding){part->section, part->table, NULL}, 1, key);
        if (row) return (char *)experiment->algorithm_config + part->offset + row->offset;
    }
    return NULL;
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
    GeneralSettings general = {
        .run = experiment->run, .eval = experiment->eval, .selfplay = experiment->selfplay};
    text_copy(general.env_name, sizeof general.env_name, config_get(&experiment->env, "env.name"));
    text_copy(general.algorithm_name, sizeof general.algorithm_name, experiment->algorithm->name);
    Bindings bindings = {0};
    bindings_add_general(&bindings, &general);
    bindings_add_algorithm(&bindings, experiment->algorithm, experiment->algorithm_config);
    settings_write(out, bindings.items, bindings.count);
    config_merge(out, env, "env.");
    config_merge(out, &experiment->eval_env, "");
}

// In a stored encoder, net.layer_norm may itself have written `norm`. One that cannot be read is
// refused later, with its own error.
static bool has_plain_convolution(const Config *given, const Config *all, const Spaces *spaces) {
    const char *own = config_get(given, "net.encoder");
    EncoderSpec encoder;
    Error later;
    if (!encoder_for_spaces(&encoder, spaces, own ? own : config_get_text(all, "net.encoder"),
                            &later))
        return true;
    for (int i = 0; i < encoder.layer_count; i++)
        if (encoder.layers[i].kind == ENCODER_CONV && !(own && encoder.layers[i].normalized))
            return true;
    return false;
}

bool experiment_check_idle(Experiment *experiment, const Config *env, const Spaces *spaces,
                           Error *err) {
    Config all = {0};
    experiment_resolve(&all, experiment, env);
    const char *scaling = config_get(&experiment->env, "env.scaling");
    config_set(&all, "env.scaling", scaling ? scaling : "auto", ""); // as asked, not as fitted
    bool images = false;
    for (int f = 0; f < spaces->field_count; f++) images |= field_pixels(&spaces->fields[f]) > 1;
    config_set(&all, IDLE_IMAGES, images ? "true" : "false", "");
    config_set(&all, IDLE_CONTINUOUS, spaces->actions.continuous ? "true" : "false", "");
    config_set(&all, IDLE_PLAIN_CONVOLUTION,
               has_plain_convolution(&experiment->given, &all, spaces) ? "true" : "false", "");

    double transitions = (double)round_steps(&experiment->shape) * spaces->agents;
    config_set(&all, IDLE_ONE_MINIBATCH,
               number_of(&all, "algo.batch") >= transitions ? "true" : "false", "");

    Buffer idle = {0};
    idle_settings_list(&idle, &experiment->listed, &all);
    idle_settings_list(&idle, &experiment->given, &all);
    if (idle.size)
        buffer_print(&experiment->notes, "listed, and without effect here:%s\n", idle.data);
    buffer_free(&idle);
    bool ok = idle_settings_refuse(&experiment->given, &all, err);
    config_free(&all);
    return ok;
}

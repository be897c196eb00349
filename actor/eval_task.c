#include "actor/eval_task.h"

#include <strings.h>

#include "actor/env/python/python.h"
#include "actor/env/trading/trading.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/eval_env.h"
#include "common/config/idle_settings.h"
#include "common/data/critic_state.h"

// Any other could move the validation span onto candles that a test will use.
static bool keeps_candles(const char *key) {
    static const char *const keys[] = {"env.fee", "env.slippage", "env.episode", "env.position"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(key, keys[i]) == 0) return true;
    return false;
}

static bool check_keys(const Config *changes, const RondoEnv *env, Error *err) {
    for (int i = 0; i < changes->count; i++) {
        const char *key = changes->entries[i].key;
        if (text_equal(key, "env.name") || text_equal(key, CONVERSIONS_KEY))
            return bad_input(err, "%s cannot change: an evaluation plays the run's environment",
                             key);
        if (env == &trading_env && !keeps_candles(key))
            return bad_input(err,
                             "%s cannot change: evaluations pick the best policy, so they keep to "
                             "the validation span; only fee, slippage, episode and position can",
                             key);
    }
    return true;
}

static bool check_fit(const Task *task, const Task *training, Error *err) {
    Spaces wanted, found;
    task_spaces(training, &wanted);
    task_spaces(task, &found);
    wanted = spaces_of_policy(&wanted);
    found = spaces_of_policy(&found);
    if (!spaces_match(&wanted, &found, err))
        return failure_in(err, "these settings change what the policy sees or does");
    bool same = wanted.metric_count == found.metric_count;
    for (int i = 0; same && i < wanted.metric_count; i++)
        same = text_equal(wanted.metrics[i], found.metrics[i]);
    return same || bad_input(err, "these settings change the metrics that an episode reports");
}

// As in `rondo eval`, what the environment has fitted in training stays.
static Task *open_changed(const Task *training, const Config *changes, const Handshake *handshake,
                          const AllowedEnvs *allowed, Error *err) {
    Config config = {0};
    config_merge(&config, &training->resolved, "env.");
    config_merge(&config, changes, "env.");
    const RondoEnv *env = training->env;
    if (env_name_is_python(env->name)) // its options are the keys that it is given
        env = python_env(env->name, &config, allowed->python, allowed->timeout, err);
    const DataFiles *data = handshake->eval_data.pack ? &handshake->eval_data : &handshake->data;
    Task *task = env ? task_open_with_data(env, &config, data, err) : NULL;
    config_free(&config);
    return task;
}

bool eval_task_open(Task **out, const Task *training, const Handshake *handshake,
                    const AllowedEnvs *allowed, Error *err) {
    *out = NULL;
    Config changes = {0};
    if (eval_env_apply(&changes, &handshake->env) == 0) return true;
    Task *task = check_keys(&changes, training->env, err)
                     ? open_changed(training, &changes, handshake, allowed, err)
                     : NULL;
    bool ok =
        task && idle_settings_refuse(&changes, &task->asked, err) && check_fit(task, training, err);
    config_free(&changes);
    if (ok)
        *out = task;
    else
        task_close(task);
    return ok || failure_in(err, "eval.env");
}

bool eval_task_describe(Description *description, const Task *task, const Handshake *handshake,
                        WatchdogCounter *watchdog_counter, Error *err) {
    uint64_t fingerprint;
    if (!task_fingerprint(task, &fingerprint, watchdog_counter, err))
        return failure_in(err, "eval.env");
    description->fingerprint = rng_split(description->fingerprint, fingerprint);
    for (int i = 0; i < DATA_SETTINGS; i++)
        if (config_get(&handshake->env, eval_data_keys[i]))
            description->data_hashes[i] =
                rng_split(description->data_hashes[i], data_files_hash(&handshake->eval_data, i));
    description->unrepeatable |= (task->spec.flags & RONDO_UNREPEATABLE) != 0;
    description->endless = python_traits(task).endless; // it decides when evaluations begin
    return true;
}

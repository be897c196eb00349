#include "learner/settings/defaults.h"

#include "common/base/text.h"
#include "learner/settings/normalization.h"

#define SHAPE \
    { "run.shards", "run.envs", "run.rollout", "algo.updates" }

// The lines of presets that a release has changed. A preset is named as its lines' origins begin.
static const struct {
    const char *origin, *keys[5];
} revised[] = {
    {"atari-dqn:", SHAPE},
    {"atari-ppo:", SHAPE},
    {"breakout:", SHAPE},
    {"dmc-drq:", SHAPE},
    {"drq-original:", SHAPE},
    {"uav-original:", SHAPE},
    {"cartpole-impala:", {"algo.gamma", "eval.every", "eval.episodes"}},
    {"dqn:", {"algo.lr", "algo.target_every", "net.layer_norm"}},
    {"sac:", {"algo.lr", "algo.n_step", "algo.tau", "algo.temperature"}},
    {"drq-small:",
     {"algo.pre_tanh_penalty", "algo.lr_end", "replay.capacity", "eval.every", "eval.episodes"}},
};

void defaults_for_new_run(Request *request, const Algorithm *algorithm) {
    if (request->is_resolved) return;
    for (const Default *row = algorithm->defaults; row && row->key; row++)
        if (!config_get(&request->config, row->key))
            config_set(&request->config, row->key, row->value, "default");
}

static void take_saved(Config *config, const Config *saved, const char *key) {
    const char *value = config_get(saved, key);
    if (value)
        config_set(config, key, value, "the checkpoint");
    else
        config_remove(config, key);
}

void defaults_from_saved_run(Request *request, const Algorithm *algorithm, const Config *saved) {
    Config *config = &request->config;
    for (const Default *row = algorithm->defaults; row && row->key; row++)
        if (!config_get(config, row->key)) take_saved(config, saved, row->key);
    // A preset may have gained these since, and the environment may have overruled it.
    for (int i = 0; i < NORMALIZE_KINDS; i++)
        if (!config_get(&request->given, normalization_keys[i]))
            take_saved(config, saved, normalization_keys[i]);

    // These two count the environments by the preset's own shards.
    bool regrouped = request->auto_shards && config_get(&request->given, "run.envs");
    for (int i = 0; i < COUNT_OF(revised); i++)
        for (int k = 0; k < COUNT_OF(revised[i].keys) && revised[i].keys[k]; k++) {
            const char *key = revised[i].keys[k];
            const ConfigEntry *entry = config_find(config, key);
            if (entry && text_starts_with(entry->origin, revised[i].origin) &&
                !(regrouped && text_equal(key, "run.shards")))
                take_saved(config, saved, key);
        }
}

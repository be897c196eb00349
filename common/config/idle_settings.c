#include "common/config/idle_settings.h"

#include <stdlib.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/config/word_list.h"

// It holds if the key has one of the values, such as "0|none". An absent key has the value "".
typedef struct {
    const char *key, *values;
    bool negated;
} IdleCondition;

// clang-format off
#define IS(key, values) {key, values, false}
#define NOT(key, values) {key, values, true}
#define SCHEDULE(key) \
    {key "_end " key "_steps " key "_restarts", \
     "with " key "_schedule=constant", .all_of = {IS(key "_schedule", "constant")}}
#define ONE_MINIBATCH IS(IDLE_ONE_MINIBATCH, "true")
#define TRADING IS("env.name", "trading")
#define BORROWS "positions.borrow"
#define DMC_STATES "dmc.states"
#define UAV IS("env.name", "uav")
#define PIXELS NOT("env.pixels", "0|")

typedef struct {
    const char *keys;  // with spaces between them
    const char *when;  // the conditions, in words
    IdleCondition all_of[6];
    bool only_named; // a script switches it off for some runs, and means just that
} Rule;

static const Rule rules[] = {
    {"run.tf32 run.graphs", "with run.device=cpu", .all_of = {IS("run.device", "cpu")},
     .only_named = true},
    {"eval.every eval.envs eval.max_steps eval.sample eval.opponent", "with eval.episodes=0",
     .all_of = {IS("eval.episodes", "0")}, .only_named = true},
    {"eval.epsilon eval.noise", "without eval.sample=true", .all_of = {IS("eval.sample", "false")}},
    {"eval.epsilon", "on a policy that gives no Q-values", .all_of = {NOT("algo.name", "dqn|pqn")}},
    {"eval.noise", "without a deterministic actor", .all_of = {NOT("algo.name", "td3|drq")}},
    {"selfplay.every selfplay.share selfplay.epsilon", "with selfplay.pool=0",
     .all_of = {IS("selfplay.pool", "0")}},
    {"selfplay.every", "with selfplay.epsilon=1", .all_of = {IS("selfplay.epsilon", "1")}},

    {"algo.epsilon algo.epsilon_end algo.epsilon_schedule algo.epsilon_steps algo.epsilon_spread",
     "with algo.exploration=softmax", .all_of = {IS("algo.exploration", "softmax")}},
    {"algo.temperature", "without algo.exploration=softmax", .all_of = {IS("algo.exploration", "epsilon")}},
    {"algo.epsilon_spread", "with a single environment",
     .all_of = {IS("run.shards", "1"), IS("run.envs", "1")}},
    {"algo.target_every", "with algo.tau above 0", .all_of = {NOT("algo.tau", "0")}},
    {"replay.alpha replay.beta replay.beta_end replay.beta_schedule replay.beta_steps",
     "without replay.prioritized=true", .all_of = {IS("replay.prioritized", "false")}},
    {"replay.beta replay.beta_end replay.beta_schedule replay.beta_steps",
     "with replay.alpha=0", .all_of = {IS("replay.alpha", "0")}},
    SCHEDULE("algo.lr"),
    SCHEDULE("algo.epsilon"),
    SCHEDULE("algo.clip"),
    SCHEDULE("algo.noise"),
    SCHEDULE("replay.beta"),
    {"algo.lambda algo.max_trace", "with algo.gamma=0", .all_of = {IS("algo.gamma", "0")}},
    {"algo.max_trace", "with algo.lambda=0", .all_of = {IS("algo.lambda", "0")}},
    {"algo.recompute_advantages", "with algo.epochs=1",
     .all_of = {IS("algo.recompute_advantages", "true"), IS("algo.epochs", "1")}},
    {"algo.target_kl", "with algo.epochs=1 and an algo.batch of a whole round",
     .all_of = {NOT("algo.target_kl", "0"), IS("algo.epochs", "1"), ONE_MINIBATCH}},
    {"algo.value_clip", "with algo.epochs=1 and an algo.batch of a whole round",
     .all_of = {NOT("algo.value_clip", "0"), IS("algo.epochs", "1"), ONE_MINIBATCH}},
    {"algo.value_clip", "with algo.recompute_advantages and an algo.batch of a whole round",
     .all_of = {NOT("algo.value_clip", "0"), IS("algo.recompute_advantages", "true"), ONE_MINIBATCH}},
    {"algo.value_clip", "with algo.value_weight=0",
     .all_of = {NOT("algo.value_clip", "0"), IS("algo.value_weight", "0")}},
    {"algo.target_entropy", "with algo.learn_temperature=false",
     .all_of = {IS("algo.learn_temperature", "false")}},
    {"algo.target_critics", "with algo.critics=1", .all_of = {IS("algo.critics", "1")}},
    {"algo.noise_clip", "with algo.target_noise=0", .all_of = {IS("algo.target_noise", "0")}},
    {"algo.target_noise", "with algo.noise_clip=0", .all_of = {IS("algo.noise_clip", "0")}},
    {"algo.raw_images", "on observations without an image",
     .all_of = {IS("algo.raw_images", "true"), IS(IDLE_IMAGES, "false")}},
    {"algo.raw_images", "with algo.normalize_observations=false",
     .all_of = {IS("algo.raw_images", "true"), IS("algo.normalize_observations", "false")}},
    {"algo.shift", "on observations without an image", .all_of = {IS(IDLE_IMAGES, "false")}},

    {"net.activation", "with net.hidden=none",
     .all_of = {IS("net.hidden", "none"), IS("net.critic_hidden", "none|")}},
    {"net.layer_norm", "with net.hidden=none", // PQN's also covers the convolutions
     .all_of = {IS("net.hidden", "none"), IS("net.critic_hidden", "none|"), NOT("algo.name", "pqn")}},
    {"net.layer_norm", "with net.hidden=none and no convolution in net.encoder that lacks a norm",
     .all_of = {IS("net.hidden", "none"), IS(IDLE_PLAIN_CONVOLUTION, "false"), IS("algo.name", "pqn")}},
    {"net.deviation", "on discrete actions", .all_of = {IS(IDLE_CONTINUOUS, "false")}},
    {"net.deviation", "with run.init, whose policy has its own", .all_of = {NOT("run.init", "")}},
    {"net.deviation", "with run.init_checkpoint, whose policy has its own",
     .all_of = {NOT("run.init_checkpoint", "")}},
    {"run.init_replay", "without a replay", .all_of = {NOT("run.init_replay", ""), IS("replay.start", "")}},

    {"env.frame_stack", "without env.pixels (env.history stacks other observations)",
     .all_of = {IS("env.pixels", "0")}},
    {"env.velocities", "with env.pixels", .all_of = {IS("env.name", "cartpole|pendulum"), PIXELS}},
    {"env.size", "without env.from_pixels=true", .all_of = {IS(DMC_STATES, "true")}},
    {"env.view", "with env.pixels", .all_of = {IS("env.name", "snake|uav"), PIXELS}},

    {"env.market env.market_seed env.candles env.volatility env.signal",
     "with env.data, which replaces the synthetic market", .all_of = {TRADING, NOT("env.data", "")}},
    {"env.signal", "with env.market=walk", .all_of = {TRADING, IS("env.market", "walk")}},
    {"env.decimal env.columns env.symbol env.features", "without env.data",
     .all_of = {TRADING, IS("env.data", "")}},
    {"env.date_order", "without env.data or a date",
     .all_of = {TRADING, IS("env.data", ""), IS("env.from", ""), IS("env.until", ""),
                IS("env.validation_from", ""), IS("env.test_from", "")}},
    {"env.validation", "with env.validation_from", .all_of = {TRADING, NOT("env.validation_from", "")}},
    {"env.test", "with env.test_from", .all_of = {TRADING, NOT("env.test_from", ""), NOT("env.test", "1")}},
    {"env.validation_from env.test_from", "with env.test=1", .all_of = {TRADING, IS("env.test", "1")}},
    {"env.borrow_rate env.margin", "unless one of env.positions is below 0 or above 1",
     .all_of = {TRADING, IS(BORROWS, "false")}},
    {"env.interval", "with env.scaling=auto", .all_of = {TRADING, IS("env.scaling", "auto")}},

    {"env.city_width env.city_height env.city_seed",
     "with env.map, which replaces the generated city", .all_of = {UAV, NOT("env.map", "")}},
    {"env.shapes env.target_share env.cell_reward env.camera_reach", "without env.task=coverage",
     .all_of = {UAV, IS("env.task", "harvest")}},
    {"env.devices env.device_data env.data_reward env.slots env.edge_snr env.los_exponent "
     "env.nlos_exponent env.los_variance env.nlos_variance env.altitude env.cell_size",
     "with env.task=coverage", .all_of = {UAV, IS("env.task", "coverage")}},
    {"env.global_pool env.local_size", "with env.view=compact", .all_of = {UAV, IS("env.view", "compact")}},
    {"env.global_pool env.local_size", "with env.pixels", .all_of = {UAV, PIXELS}},
    {"env.drones", "with env.fixed_starts", .all_of = {UAV, NOT("env.fixed_starts", "")}},
    {"env.drones env.budget", "with env.fixed_budgets", .all_of = {UAV, NOT("env.fixed_budgets", "")}},
    {"env.devices env.device_data", "with env.fixed_devices", .all_of = {UAV, NOT("env.fixed_devices", "")}},
    {"env.shapes env.target_share", "with env.fixed_targets", .all_of = {UAV, NOT("env.fixed_targets", "")}},
};
// clang-format on

static bool lists_a_loan(const char *positions) {
    for (char *end; *positions; positions = end > positions ? end : positions + 1) {
        double position = strtod(positions, &end);
        if (position < 0 || position > 1) return true;
    }
    return false;
}

// A Python environment's settings keep the user's spelling.
static bool observes_dmc_states(const Config *all) {
    const char *pixels = config_get_text(all, "env.from_pixels");
    return text_starts_with(config_get_text(all, "env.name"), "dmc:") &&
           (!pixels[0] || text_equal(pixels, "0") || !strcasecmp(pixels, "false") ||
            !strcasecmp(pixels, "no") || !strcasecmp(pixels, "off"));
}

static const char *value_of(const Config *all, const char *key) {
    if (text_equal(key, DMC_STATES)) return observes_dmc_states(all) ? "true" : "false";
    if (!text_equal(key, BORROWS)) return config_get_text(all, key);
    return lists_a_loan(config_get_text(all, "env.positions")) ? "true" : "false";
}

static bool applies(const Rule *rule, const char *key, const Config *all) {
    bool holds = word_is_listed(key, rule->keys, " ");
    for (int i = 0; holds && i < COUNT_OF(rule->all_of) && rule->all_of[i].key; i++) {
        const IdleCondition *condition = &rule->all_of[i];
        const char *value = value_of(all, condition->key);
        holds = word_is_listed(value, condition->values, "|") != condition->negated;
    }
    return holds;
}

// A file, the command line, and its replacing words each override what is before them.
static int layer_of(const ConfigEntry *entry) {
    return text_equal(entry->origin, IDLE_REPLACING) ? 2 : !entry->origin[0];
}

// The settings that a condition's key follows from.
static const char *causes_of(const char *key) {
    if (text_equal(key, IDLE_ONE_MINIBATCH)) return "run.shards run.envs run.rollout algo.batch";
    if (text_equal(key, IDLE_PLAIN_CONVOLUTION)) return "net.encoder env.name";
    if (text_equal(key, BORROWS)) return "env.positions";
    if (text_equal(key, DMC_STATES)) return "env.name env.from_pixels";
    return text_starts_with(key, "spaces.") ? "env.name" : key;
}

static bool follows_from_override(const Rule *rule, const ConfigEntry *entry, const Config *given) {
    for (int i = 0; i < COUNT_OF(rule->all_of) && rule->all_of[i].key; i++) {
        const char *causes = causes_of(rule->all_of[i].key);
        for (const ConfigEntry *other = given->entries; other < given->entries + given->count;
             other++)
            if (word_is_listed(other->key, causes, " ") && layer_of(other) > layer_of(entry))
                return true;
    }
    return false;
}

bool idle_settings_refuse(const Config *given, const Config *all, Error *err) {
    for (const ConfigEntry *entry = given->entries; entry && entry < given->entries + given->count;
         entry++)
        for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
            if (rule->only_named || !applies(rule, entry->key, all) ||
                follows_from_override(rule, entry, given))
                continue;
            return bad_input(err, "%s: %s has no effect %s; change that, or leave it out",
                             entry->origin[0] ? entry->origin : "command line", entry->key,
                             rule->when);
        }
    return true;
}

void idle_settings_list(Buffer *out, const Config *given, const Config *all) {
    for (int i = 0; i < given->count; i++) {
        const char *key = given->entries[i].key;
        bool idle = false;
        for (int r = 0; r < COUNT_OF(rules); r++) idle |= applies(&rules[r], key, all);
        if (idle) buffer_print(out, " %s", key);
    }
}

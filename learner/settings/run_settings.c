#include "learner/settings/run_settings.h"

#include "common/base/text.h"
#include "common/policy/handshake.h"
#include "common/policy/heads.h"

// So that the number of rounds fits a RunPlan, however short they are.
#define MAX_STEPS 1e14

static const Setting env_settings[] = {
    SETTING_NAMED(GeneralSettings, TEXT, "name", env_name, "",
                  "the environment; every run needs one"),
    {0},
};

static const Setting run_settings[] = {
    SETTING(INT, RunSettings, seed, "1", "fixes every random draw", .min = 0),
    SETTING(INT, RunSettings, steps, "100000", "steps to train for, rounded up to whole rounds",
            .min = 1, .max = MAX_STEPS, .adjustable = true),
    SETTING(INT, RunSettings, horizon, "auto",
            "the steps that a percentage is a share of; auto for run.steps", .min = 1,
            .max = MAX_STEPS, .automatic = true),
    SETTING(TEXT, RunSettings, device, "auto",
            "where the learner trains: auto, cpu, cuda or cuda:N", .adjustable = true),
    SETTING(CHOICE, RunSettings, precision, "fp32",
            "with bf16, a CPU learner rounds the inputs of large products to 8 bits, for speed",
            .choices = "fp32|bf16"),
    SETTING(BOOL, RunSettings, tf32, "true",
            "a GPU may round the inputs of matrix products to 11 bits, for speed"),
    SETTING(BOOL, RunSettings, graphs, "true", "a GPU replays each update as one CUDA graph",
            .adjustable = true),
    SETTING(INT, RunSettings, threads, "auto", "the learner's threads; auto for one on each core",
            .min = 1, .max = 1024, .automatic = true, .adjustable = true),
    SETTING(INT, RunSettings, shards, "4",
            "vectors of environments; an actor's thread plays one at a time; auto regroups the "
            "same environments for this host's cores",
            .min = 1, .max = RUN_MAX_SHARDS, .automatic = true),
    SETTING(INT, RunSettings, envs, "8", "environments in each shard", .min = 1,
            .max = RUN_MAX_ENVS),
    SETTING(INT, RunSettings, rollout, "8", "steps that each environment takes in a round",
            .min = 1, .max = RUN_MAX_ROLLOUT),
    SETTING(INT, RunSettings, lag, "1", "rounds by which acting runs ahead; 0 to take turns",
            .min = 0, .max = RUN_MAX_LAG),
    SETTING(REAL, RunSettings, actor_timeout, "20",
            "seconds of silence after which an actor's shards go to others", .min = 0.1, .max = 1e6,
            .adjustable = true),
    SETTING(REAL, RunSettings, env_timeout, "300",
            "seconds that one call of the environment may take", .min = 0.1, .max = 1e6,
            .adjustable = true),
    SETTING(REAL, RunSettings, checkpoint_seconds, "600", "seconds between checkpoints", .min = 0,
            .max = 1e9, .adjustable = true),
    SETTING(SPAN, RunSettings, snapshot_every, "0",
            "steps between policies that are kept in snapshots/; 0 for none", .min = 0,
            .max = MAX_STEPS, .adjustable = true),
    SETTING(TEXT, RunSettings, init, "",
            "a policy file or a run directory whose weights a new run starts from"),
    SETTING(TEXT, RunSettings, init_checkpoint, "",
            "a run directory whose networks, optimizer state and statistics a new run starts from"),
    SETTING(TEXT, RunSettings, init_replay, "",
            "a run directory whose replay a new run starts with"),
    SETTING(INT, RunSettings, steps_before, "0",
            "added to the steps that TensorBoard shows, to join an earlier run's curve", .min = 0,
            .max = MAX_STEPS),
    SETTING(INT, RunSettings, log_rounds, "auto",
            "rounds between lines of metrics; auto for a 200th of the run, from 1 to 200", .min = 1,
            .max = 1e9, .automatic = true, .adjustable = true),
    {0},
};

static const Setting eval_settings[] = {
    SETTING(SPAN, EvalSettings, every, "5%",
            "steps between evaluations, rounded to the nearest whole round", .min = 1,
            .max = MAX_STEPS),
    SETTING(INT, EvalSettings, episodes, "20", "episodes in an evaluation; 0 for no evaluation",
            .min = 0, .max = RUN_MAX_EPISODES),
    SETTING(INT, EvalSettings, envs, "64", "the most episodes that an actor's thread plays at once",
            .min = 1, .max = RUN_MAX_ENVS, .adjustable = true),
    SETTING(INT, EvalSettings, max_steps, "auto",
            "steps after which an evaluation's episode is cut; auto for 100000, and for no "
            "evaluation while a Python environment seems endless",
            .min = 1, .max = 1e9, .automatic = true),
    SETTING(BOOL, EvalSettings, sample, "false",
            "an evaluation samples its actions from the policy, and is not greedy"),
    SETTING(REAL, EvalSettings, epsilon, EVAL_EPSILON,
            "with eval.sample, the chance of a random action for a policy of Q-values", .min = 0,
            .max = 1),
    SETTING(REAL, EvalSettings, noise, EVAL_NOISE,
            "with eval.sample, the std of the noise on a deterministic actor's action", .min = 0,
            .max = 10),
    SETTING(CHOICE, EvalSettings, opponent, "auto",
            "who plays the other agent of two; auto for scripted in self-play or a zero-sum game",
            .choices = "auto|" OPPONENT_CHOICES),
    {0},
};

static const Setting selfplay_settings[] = {
    SETTING(INT, SelfPlaySettings, pool, "0",
            "earlier versions kept as opponents in a game of two agents; 0 for none", .min = 0,
            .max = SELFPLAY_MAX_POOL),
    SETTING(SPAN, SelfPlaySettings, every, "5%",
            "steps between versions that join the pool, rounded to the nearest whole round",
            .min = 1, .max = MAX_STEPS),
    SETTING(REAL, SelfPlaySettings, share, "0.5",
            "the share of games against the pool; in the rest, the policy plays both sides",
            .min = 0.001, .max = 1),
    SETTING(REAL, SelfPlaySettings, epsilon, "0",
            "the chance that an opponent from the pool moves at random", .min = 0, .max = 1),
    {0},
};

static const Setting algo_settings[] = {
    SETTING_NAMED(GeneralSettings, TEXT, "name", algorithm_name, "dqn",
                  "the algorithm, which brings settings of its own"),
    {0},
};

static const Section general_sections[] = {
    {"env", env_settings, 0},
    {"run", run_settings, offsetof(GeneralSettings, run)},
    {"eval", eval_settings, offsetof(GeneralSettings, eval)},
    {"selfplay", selfplay_settings, offsetof(GeneralSettings, selfplay)},
    {"algo", algo_settings, 0},
    {0},
};

static void add_sections(Bindings *bindings, const Section *sections, void *target) {
    for (const Section *part = sections; part->section; part++) {
        CHECK(bindings->count < BINDINGS_MAX);
        bindings->items[bindings->count++] =
            (Binding){part->section, part->table, target ? (char *)target + part->offset : NULL};
    }
}

void bindings_add_general(Bindings *bindings, GeneralSettings *target) {
    add_sections(bindings, general_sections, target);
}

void bindings_add_algorithm(Bindings *bindings, const Algorithm *algorithm, void *target) {
    add_sections(bindings, algorithm->sections, target);
}

static const char *default_of(const Algorithm *algorithm, const char *section, const char *name) {
    char key[CONFIG_KEY_SIZE];
    text_format(key, sizeof key, "%s.%s", section, name);
    for (const Default *row = algorithm->defaults; row && row->key; row++)
        if (text_equal(row->key, key)) return row->value;
    return NULL;
}

void shown_settings_init(ShownSettings *shown, const Algorithm *algorithm) {
    *shown = (ShownSettings){0};
    Bindings *bindings = &shown->bindings;
    bindings_add_general(bindings, NULL);
    int general = bindings->count, used = 0;
    bindings_add_algorithm(bindings, algorithm, NULL);
    for (int i = 0; i < bindings->count; i++, used++) { // a row of zeros ends each table
        const Setting *row = bindings->items[i].table;
        for (bindings->items[i].table = &shown->rows[used]; row->name; row++) {
            const char *value = default_of(algorithm, bindings->items[i].section, row->name);
            if (!value && i < general) continue;
            CHECK(used + BINDINGS_MAX < COUNT_OF(shown->rows));
            shown->rows[used] = *row;
            shown->rows[used++].initial = value ? value : row->initial;
        }
    }
}

void run_settings_print_help(Buffer *out) {
    Bindings general = {0};
    bindings_add_general(&general, NULL);
    buffer_print(out, "Settings of every run:\n");
    settings_print_help(out, general.items, general.count);
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        ShownSettings own;
        shown_settings_init(&own, *algorithm);
        buffer_print(out, "\nWith algo.name = %s (%s):\n", (*algorithm)->name,
                     (*algorithm)->summary);
        settings_print_help(out, own.bindings.items, own.bindings.count);
    }
}

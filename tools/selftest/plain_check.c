#include "tools/selftest/updates.h"

#include <string.h>

#include "common/base/text.h"
#include "learner/settings/run_settings.h"
#include "tools/workload/synthetic.h"

// 24 rounds, which is enough even at one update a round.
#define ROUNDS "run.shards=2 run.envs=3 run.rollout=4 run.steps=576"

// An algorithm gets those that it has.
static const struct {
    const char *key, *value;
} small_settings[] = {
    {"algo.batch", "10"},       {"algo.updates", "2"},      {"algo.epochs", "1"},
    {"replay.start", "48"},     {"replay.capacity", "150"}, {"net.hidden", "12"},
    {"net.activation", "tanh"},
};

static const Spaces plain_spaces[] = {
    PLAIN_SPACES(6, 3),
    {.agents = 1,
     .field_count = 1,
     .fields = {FLOATS(5)},
     .actions = {.continuous = true, .count = 2, .low = {-2, 0}, .high = {2, 1}}},
    PIXEL_SPACES(7, 9),
};

bool algorithm_has_own_check(const Algorithm *algorithm) {
    char word[CONFIG_KEY_SIZE];
    text_format(word, sizeof word, "algo.name=%s ", algorithm->name);
    for (const Workload *check = update_checks; check->name; check++)
        if (strstr(check->settings, word)) return true;
    return false;
}

static void write_settings(PlainCheck *check, const Algorithm *algorithm) {
    Bindings own = {0};
    bindings_add_algorithm(&own, algorithm, NULL);
    Buffer words = {0};
    buffer_print(&words, ROUNDS " algo.name=%s", algorithm->name);
    for (int i = 0; i < COUNT_OF(small_settings); i++)
        if (settings_find(own.items, own.count, small_settings[i].key))
            buffer_print(&words, " %s=%s", small_settings[i].key, small_settings[i].value);
    CHECK(text_copy(check->settings, sizeof check->settings, words.data));
    buffer_free(&words);
}

static bool choose_spaces(Spaces *spaces, const Experiment *experiment, Error *err) {
    for (int i = 0; i < COUNT_OF(plain_spaces); i++) {
        *spaces = plain_spaces[i];
        if (experiment->algorithm->plan(&(Plan){0}, experiment->algorithm_config,
                                        &experiment->shape, spaces, err))
            return true;
    }
    return false;
}

bool plain_check_make(PlainCheck *check, const Algorithm *algorithm, Error *err) {
    write_settings(check, algorithm);
    check->workload = (Workload){.name = algorithm->name, .settings = check->settings};
    Experiment experiment;
    bool ok = workload_read_settings(&experiment, &check->workload, err) &&
              choose_spaces(&check->workload.spaces, &experiment, err);
    experiment_free(&experiment);
    return ok || failure_in(err, "%s needs a row in update_checks.c", algorithm->name);
}

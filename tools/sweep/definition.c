#include "tools/sweep/definition.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/number.h"
#include "common/base/rng.h"
#include "common/config/data_files.h"
#include "learner/settings/request.h"
#include "tools/jobs/store.h"
#include "tools/launch/streams.h"

enum { FORMAT = 1, USUAL_LAG = 8, MAX_LAG = 1024, SEEDS_OF_A_SWEEP = 1000000 };

static const char *const score_names[] = {"end", "mean"};

static bool check_may_vary(const char *key, const char *option, Error *err) {
    if (text_equal(key, "run.seed"))
        return bad_input(err, "%s cannot vary run.seed; --repeats gives each trial more seeds",
                         option);
    return !text_equal(key, "run.device") || bad_input(err, "%s cannot vary run.device", option);
}

static bool add_dimension(SweepDefinition *definition, const char *text, Error *err) {
    SearchSpace *space = &definition->space;
    if (!search_space_add(space, text, err)) return false;
    const char *key = space->dimensions[space->count - 1].key;
    if (text_starts_with(key, "eval."))
        return bad_input(err, "cannot tune %s: it changes how trials are scored", key);
    return check_may_vary(key, "--tune", err);
}

// The length of the first value of a list, in which brackets keep a value whole.
static int value_length(const char *list) {
    int length = 0;
    for (int depth = 0; list[length] && (depth > 0 || list[length] != ','); length++)
        depth += (list[length] == '[') - (list[length] == ']');
    return length;
}

static bool add_to_variants(SweepDefinition *definition, const char *text, Error *err) {
    const char *list = strchr(text, '=');
    if (!list) return bad_input(err, "expected KEY=A,B");
    int key = (int)(list - text), before = definition->variants[0].count, count = 0;
    for (int length; *list; list += length, count++) {
        if (count == SWEEP_MAX_VARIANTS)
            return bad_input(err, "there may be at most %d variants", SWEEP_MAX_VARIANTS);
        length = value_length(++list);
        if (length == 0) return bad_input(err, "a value is empty");
        int bracket = length > 1 && list[0] == '[' && list[length - 1] == ']';
        Buffer word = {0};
        buffer_print(&word, "%.*s=%.*s", key, text, length - 2 * bracket, list + bracket);
        bool ok = config_override(&definition->variants[count], word.data, err);
        buffer_free(&word);
        if (!ok) return false;
    }
    if (definition->variants[0].count == before) return bad_input(err, "it is given twice");
    if (count < 2) return bad_input(err, "two values or more are needed");
    if (before && count != definition->variant_count)
        return bad_input(err, "lists are paired by position, so each needs %d values",
                         definition->variant_count);
    definition->variant_count = count;
    const char *name = definition->variants[0].entries[before].key;
    for (int i = 0; i < definition->space.count; i++)
        if (text_equal(definition->space.dimensions[i].key, name))
            return bad_input(err, "%s is tuned too", name);
    return check_may_vary(name, "it", err);
}

static const char *text_at(const json_t *array, size_t index) {
    const char *text = json_string_value(json_array_get(array, index));
    return text ? text : "";
}

static bool read_lists(SweepDefinition *definition, Error *err) {
    const json_t *tune = json_object_get(definition->json, "tune");
    const json_t *across = json_object_get(definition->json, "across");
    for (size_t i = 0; i < json_array_size(tune); i++)
        if (!add_dimension(definition, text_at(tune, i), err)) return false;
    if (definition->space.count == 0)
        return bad_input(err, "nothing to tune; add, for example, --tune algo.lr=log:1e-4:1e-2");
    definition->variant_count = 1;
    for (size_t i = 0; i < json_array_size(across); i++)
        if (!add_to_variants(definition, text_at(across, i), err))
            return failure_in(err, "--across %.200s", text_at(across, i));
    return true;
}

bool definition_of_json(SweepDefinition *definition, json_t *json, Error *err) {
    *definition = (SweepDefinition){.json = json, .seed = 1};
    int score = 0;
    if (!store_check_format(json, FORMAT, err)) return false;
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(json, "settings"), key, value) {
        if (!json_is_string(value)) return bad_input(err, "%.200s is not text", key);
        config_set(&definition->settings, key, json_string_value(value), "");
    }
    const char *seed = config_get(&definition->settings, "run.seed");
    if (seed && (!number_read_int(&definition->seed, seed) || definition->seed < 0))
        return bad_input(err, "run.seed must be a whole number, 0 or more, not \"%.80s\"", seed);
    bool ok = json_get_int(&definition->repeats, json, "repeats", 1, SWEEP_MAX_REPEATS, err) &&
              json_get_int(&definition->lag, json, "lag", 1, MAX_LAG, err) &&
              json_get_bool(&definition->grid, json, "grid", err) &&
              json_get_bool(&definition->stops_early, json, "stopping", err) &&
              json_get_choice(&score, json, "score", score_names, COUNT_OF(score_names), err);
    definition->scores_curve = score == 1;
    return ok && read_lists(definition, err);
}

void definition_free(SweepDefinition *definition) {
    json_decref(definition->json);
    config_free(&definition->settings);
    search_space_free(&definition->space);
    for (int i = 0; i < SWEEP_MAX_VARIANTS; i++) config_free(&definition->variants[i]);
    definition->json = NULL;
}

// From the command line ---------------------------------------------------------------------------

static json_t *settings_of(const Arguments *arguments, Error *err) {
    Request request = {0};
    bool ok = streams_refuse(arguments, "trial", err) && request_read(&request, arguments, err) &&
              env_paths_resolve(&request.config, err);
    json_t *settings = ok ? store_settings(&request.config) : NULL;
    request_free(&request);
    return settings;
}

static json_t *values_of(const Arguments *arguments, const char *option) {
    json_t *values = json_made(json_array());
    for (int i = 0; i < arguments->count; i++)
        if (arguments->items[i].name && text_equal(arguments->items[i].name, option))
            json_add(values, json_of_text(arguments->items[i].value));
    return values;
}

static bool hash_data(uint64_t *hash, const Arguments *arguments, const Config *variant,
                      Error *err) {
    Request request = {0};
    DataFiles data = {0};
    bool ok = request_read(&request, arguments, err);
    config_merge(&request.config, variant, "");
    ok = ok && env_paths_resolve(&request.config, err) &&
         data_files_read(&data, &request.config, err);
    for (int i = 0; ok && i < DATA_SETTINGS; i++)
        *hash = rng_mix(*hash ^ data_files_hash(&data, i));
    data_files_free(&data);
    request_free(&request);
    return ok;
}

bool definition_of_arguments(SweepDefinition *definition, const Arguments *arguments, Error *err) {
    *definition = (SweepDefinition){0};
    int repeats = 1, lag = USUAL_LAG;
    const char *score = options_get(arguments, "score");
    bool grid = options_get(arguments, "grid");
    if (score && !text_equal(score, score_names[0]) && !text_equal(score, score_names[1]))
        return bad_input(err, "--score must be end or mean, not \"%.80s\"", score);
    if (grid && options_get(arguments, "lag"))
        return bad_input(err, "--lag has no effect with --grid");
    if (!options_get_int(&repeats, arguments, "repeats", 1, SWEEP_MAX_REPEATS, err) ||
        !options_get_int(&lag, arguments, "lag", 1, MAX_LAG, err))
        return false;
    json_t *settings = settings_of(arguments, err);
    if (!settings) return false;
    json_t *json = json_made(json_pack(
        "{si so so so sb si si sb ss}", "format", FORMAT, "settings", settings, "tune",
        values_of(arguments, "tune"), "across", values_of(arguments, "across"), "grid", grid,
        "repeats", repeats, "lag", lag, "stopping", !grid && !options_get(arguments, "no-stopping"),
        "score", score ? score : score_names[0]));
    if (!definition_of_json(definition, json, err)) return false;
    uint64_t hash = 0;
    for (int i = 0; i < definition->variant_count; i++)
        if (!hash_data(&hash, arguments, &definition->variants[i], err)) return false;
    json_put(json, "data", json_made(json_sprintf("%016" PRIx64, hash)));
    return true;
}

// Changes -----------------------------------------------------------------------------------------

static bool check_value(const char *prefix, const char *name, const json_t *now,
                        const json_t *stored, Error *err) {
    if (now == stored || json_equal(now, stored)) return true;
    char *is = json_dumps(now, JSON_ENCODE_ANY), *was = json_dumps(stored, JSON_ENCODE_ANY);
    error_set(err, EXIT_BAD_INPUT, "%s%.200s was %.300s and is now %.300s", prefix, name,
              was ? was : "not given", is ? is : "not given");
    free(is);
    free(was);
    return false;
}

static bool check_settings(json_t *now, json_t *stored, Error *err) {
    const char *key = store_changed_key(now, stored);
    return !key ||
           check_value("", key, json_object_get(now, key), json_object_get(stored, key), err);
}

static bool check_option(const char *name, const json_t *now, const json_t *stored, Error *err) {
    if (!json_is_array(now)) return check_value("--", name, now, stored, err);
    for (size_t i = 0; i < MAX(json_array_size(now), json_array_size(stored)); i++)
        if (!check_value("--", name, json_array_get(now, i), json_array_get(stored, i), err))
            return false;
    return true;
}

bool definition_check_same(const SweepDefinition *now, const SweepDefinition *stored, Error *err) {
    static const char *const options[] = {"tune", "across", "grid", "repeats", "lag", "score"};
    const json_t *is = now->json, *was = stored->json;
    if (!check_settings(json_object_get(is, "settings"), json_object_get(was, "settings"), err))
        return false;
    for (int i = 0; i < COUNT_OF(options); i++)
        if (!check_option(options[i], json_object_get(is, options[i]),
                          json_object_get(was, options[i]), err))
            return false;
    if (now->stops_early != stored->stops_early)
        return bad_input(err, "--no-stopping was %s", stored->stops_early ? "not given" : "given");
    return json_equal(json_object_get(is, "data"), json_object_get(was, "data")) ||
           bad_input(err, "the files of env.data or env.map have changed");
}

bool definition_check_source(const SweepDefinition *definition, const Arguments *arguments,
                             Error *err) {
    json_t *settings = settings_of(arguments, err);
    bool same =
        settings && check_settings(settings, json_object_get(definition->json, "settings"), err);
    json_decref(settings);
    return same || failure_in(err, "the settings have changed during the sweep");
}

// Seeds -------------------------------------------------------------------------------------------

int64_t definition_fresh_seed(const SweepDefinition *definition, int index) {
    return (1 + definition->seed % 1000000000) * SEEDS_OF_A_SWEEP + index;
}

int64_t definition_trial_seed(const SweepDefinition *definition, int trial, int repeat) {
    return definition_fresh_seed(definition, 1000 + trial * definition->repeats + repeat);
}

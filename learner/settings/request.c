#include "learner/settings/request.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/files.h"
#include "common/base/number.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/env_paths.h"
#include "common/config/idle_settings.h"
#include "learner/run/group.h"
#include "learner/settings/presets.h"
#include "learner/settings/run_settings.h"
#include "learner/settings/uav_json.h"

static bool has_suffix(const char *word, const char *suffix) {
    const char *dot = strrchr(word, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

// Reads the settings files of another program, by their extension.
typedef struct {
    const char *extension;
    bool (*load)(Config *config, Buffer *notes, const char *path, const char *preset, bool find_map,
                 Error *err);
} Importer;

static const Importer importers[] = {{".json", uav_json_load}};

static const Importer *importer_of(const char *path) {
    for (int i = 0; i < COUNT_OF(importers); i++)
        if (has_suffix(path, importers[i].extension)) return &importers[i];
    return NULL;
}

static size_t length_without_suffix(const char *word) {
    bool known = has_suffix(word, ".ini") || importer_of(word);
    return known ? (size_t)(strrchr(word, '.') - word) : strlen(word);
}

// A path may hold '=' too: sweeps often name their directories "lr=0.001".
static bool is_override(const char *word) {
    size_t key = strcspn(word, "=");
    if (!word[key] || memchr(word, '/', key)) return false;
    if (!memchr(word, '.', key) && word[length_without_suffix(word)]) return false;
    return !file_exists(word) || directory_exists(word);
}

static bool is_file(const char *word) {
    return strchr(word, '/') || word[length_without_suffix(word)] || file_exists(word);
}

// Files that are easily named where a preset or an INI file is due.
static bool check_not_misplaced(const char *word, Error *err) {
    static const char *const keys[][2] = {{".csv", "env.data"},
                                          {".png", "env.map"},
                                          {".so", "env.name"},
                                          {".safetensors", "run.init"}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (has_suffix(word, keys[i][0]))
            return bad_input(err, "%.200s holds no settings; after a preset, write %s=%.200s", word,
                             keys[i][1], word);
    bool is_run = strchr(word, '/') &&
                  (directory_exists(path_join(word, "checkpoint").text) || group_is(word));
    return !is_run ||
           bad_input(err, "%.200s is a run; to resume it, write --run-dir %.200s", word, word);
}

static bool read_file(Request *request, const char *path, Error *err) {
    // Rondo has always written these, and nobody sets them all by hand.
    static const char *const signs[] = {"run.horizon",       "run.init",   "run.log_rounds",
                                        "run.actor_timeout", "run.graphs", "eval.envs"};
    const Config *config = &request->config;
    if (!config_load(&request->config, path, err)) return false;
    config_merge(&request->given, config, "");
    request->is_resolved = true;
    for (int i = 0; i < COUNT_OF(signs); i++)
        request->is_resolved &= !!config_get(config, signs[i]);
    const char *steps = config_get(config, "run.steps");
    if (request->is_resolved && steps && !config_get(config, "algo.lr_restarts"))
        (void)number_read_int(&request->resolved_steps, steps); // a mistake is refused later
    return true;
}

// A preset comes before a file of its name, so that it means the same in every directory.
static bool read_source(Request *request, const Config *overrides, Error *err) {
    Config *config = &request->config;
    const char *word = request->source;
    const Importer *importer = importer_of(word);
    if (importer)
        return importer->load(config, &request->notes, word, request->preset,
                              !config_get(overrides, "env.map"), err);
    const Preset *preset = preset_find(word, err);
    if (preset) return config_parse(config, preset->text, strlen(preset->text), preset->name, err);
    if (is_file(word)) return read_file(request, word, err);
    if (!strchr(word, '.')) return false;
    return bad_input(err, "there is no file \"%.200s\"; a setting is written section.key=value",
                     word);
}

// `replacing` gathers the keys that stand more than once.
static bool add_override(Config *overrides, Config *replacing, const char *word, Error *err) {
    int count = overrides->count;
    return config_override(overrides, word, err) &&
           (overrides->count > count || config_override(replacing, word, err));
}

static void note_given(Request *request, const Config *overrides, const Config *replacing) {
    for (int i = 0; i < overrides->count; i++) {
        const ConfigEntry *entry = &overrides->entries[i];
        config_remove(&request->given, entry->key);
        if (config_get(&request->config, entry->key))
            config_set(&request->given, entry->key, entry->value,
                       config_get(replacing, entry->key) ? IDLE_REPLACING : "");
    }
}

// Another program's file may go with a preset, before or after it.
static bool pair_with_source(Request *request, const char *word) {
    bool is_import = importer_of(word) != NULL;
    const char *file = is_import ? word : request->source,
               *preset = is_import ? request->source : word;
    if (request->preset || !importer_of(file) || strpbrk(preset, "./")) return false;
    request->source = file;
    request->preset = preset;
    return true;
}

static bool sort_words(Request *request, Config *overrides, Config *replacing,
                       const Arguments *arguments, Error *err) {
    for (int i = 0; i < arguments->count; i++) {
        const char *word = arguments->items[i].value;
        if (arguments->items[i].name) continue;
        if (is_override(word)) {
            if (!add_override(overrides, replacing, word, err)) return false;
        } else if (!check_not_misplaced(word, err)) {
            return false;
        } else if (request->source) {
            if (pair_with_source(request, word)) continue;
            return bad_input(err,
                             "name one preset or file, not both \"%.200s\" and \"%.200s\"; a "
                             "setting is written section.key=value, with no spaces",
                             request->source, word);
        } else {
            request->source = word;
        }
    }
    return true;
}

static bool is_left_out(const Request *request, const Config *overrides, const char *key) {
    const char *value = config_get(overrides, key);
    return value && !value[0] && text_starts_with(key, "env.") && !text_equal(key, "env.name") &&
           config_get(&request->config, key);
}

static void write_caveat(Request *request, const char *own, const char *other) {
    Buffer *line = &request->caveat;
    const Config *inherited = &request->inherited;
    buffer_print(line, "%s was written for %s, and now gives %s its", request->source, own, other);
    for (int i = 0; i < inherited->count; i++)
        buffer_print(line, " %s=%.80s", inherited->entries[i].key, inherited->entries[i].value);
    buffer_print(line,
                 "; to leave one out, give it no value, as in %s=", inherited->entries[0].key);
}

// The source's other env.* settings stay, since a preset such as drq-original needs its env.pixels
// for any environment. But they may mean nothing to the new one.
static void note_other_env(Request *request, const Config *overrides) {
    const Config *config = &request->config;
    const char *own = config_get(config, "env.name"), *other = config_get(overrides, "env.name");
    request->other_env = other && (!own || !env_names_match(own, other));
    if (!request->other_env || !own) return;
    config_remove(&request->config, CONVERSIONS_KEY);
    for (const ConfigEntry *entry = config->entries;
         entry && entry < config->entries + config->count; entry++)
        if (text_starts_with(entry->key, "env.") && !config_get(overrides, entry->key))
            config_set(&request->inherited, entry->key, entry->value, entry->origin);
    if (request->inherited.count) write_caveat(request, own, other);
}

// With another environment, `env.key=` takes the source's setting away.
static void apply_overrides(Request *request, const Config *overrides) {
    Config all = {0}, kept = {0};
    config_merge(&all, &request->config, "");
    config_merge(&all, overrides, "");
    for (int i = 0; i < all.count; i++) {
        const ConfigEntry *entry = &all.entries[i];
        if (!request->other_env || !is_left_out(request, overrides, entry->key))
            config_set(&kept, entry->key, entry->value, entry->origin);
    }
    config_free(&all);
    config_free(&request->config);
    request->config = kept;
}

static bool has_setting(const Algorithm *algorithm, const char *key) {
    Bindings bindings = {0};
    bindings_add_algorithm(&bindings, algorithm, NULL);
    return settings_find(bindings.items, bindings.count, key);
}

// With another algorithm, a preset loses the settings that this one lacks. The user's own stay, to
// be refused.
static void fit_preset_to_algorithm(Request *request, const Config *overrides) {
    Config *config = &request->config;
    const char *name = config_get(overrides, "algo.name");
    Error later;
    const Algorithm *own = algorithm_find(config_get_text(config, "algo.name"), &later);
    const Algorithm *other = name ? algorithm_find(name, &later) : NULL;
    if (!own || !other) return;
    Buffer keys = {0};
    for (int i = 0; i < config->count;) {
        const ConfigEntry *entry = &config->entries[i];
        if (preset_is_origin(entry->origin) && has_setting(own, entry->key) &&
            !has_setting(other, entry->key)) {
            buffer_print(&keys, " %s", entry->key);
            config_remove(config, entry->key);
        } else {
            i++;
        }
    }
    if (keys.size)
        buffer_print(&request->notes, "left out of the preset, as %s has no such setting:%s\n",
                     other->name, keys.data);
    buffer_free(&keys);
}

static bool is_auto(const char *value) { return value && strcasecmp(value, "auto") == 0; }

// run.shards=auto leaves the number that it would replace, which fixes the count of environments.
static void take_auto_shards(Request *request, Config *overrides) {
    const char *given = config_get(overrides, "run.shards");
    const char *own = config_get(&request->config, "run.shards");
    request->auto_shards = is_auto(given ? given : own);
    if (is_auto(given)) config_remove(overrides, "run.shards");
    if (is_auto(own)) config_remove(&request->config, "run.shards");
}

static void take_first_seeds(Request *request) {
    static const char *const keys[] = {"run.init", "run.init_checkpoint", "run.init_replay"};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const ConfigEntry *entry = config_find(&request->config, keys[i]);
        if (!entry || !group_is(entry->value)) continue;
        Path run = group_first_run(entry->value);
        buffer_print(&request->notes, "%s is a group of seeds; taking its first, %s\n", keys[i],
                     path_printable(run.text).text);
        config_set(&request->config, keys[i], run.text, entry->origin);
    }
}

bool request_read(Request *request, const Arguments *arguments, Error *err) {
    Config overrides = {0}, replacing = {0};
    bool ok = sort_words(request, &overrides, &replacing, arguments, err) &&
              (!request->source || read_source(request, &overrides, err));
    take_auto_shards(request, &overrides);
    note_other_env(request, &overrides);
    fit_preset_to_algorithm(request, &overrides);
    apply_overrides(request, &overrides);
    note_given(request, &overrides, &replacing);
    take_first_seeds(request);
    config_free(&replacing);
    config_free(&overrides);
    return ok;
}

void request_free(Request *request) {
    config_free(&request->config);
    config_free(&request->given);
    config_free(&request->inherited);
    buffer_free(&request->notes);
    buffer_free(&request->caveat);
}

// Keeps letters and digits, and one separator wherever anything else stood between them.
static void make_name(char *name, size_t size, const char *path) {
    const char *word = path_name(path);
    size_t length = 0;
    char separator = '\0';
    size_t end =
        has_suffix(word, ".so") ? strlen(word) - strlen(".so") : length_without_suffix(word);
    for (size_t i = 0; i < end && length + 2 < size; i++) {
        if (!isalnum((unsigned char)word[i])) {
            separator = (char)(strchr("._", word[i]) ? word[i] : '-');
            continue;
        }
        if (separator && length) name[length++] = separator;
        separator = '\0';
        name[length++] = word[i];
    }
    name[length] = '\0';
}

void request_name(char *name, size_t size, const Request *request) {
    const char *env = config_get(&request->config, "env.name");
    make_name(name, size, request->source ? request->source : "");
    if (text_equal(name, "config")) name[0] = '\0'; // every run has a config.ini
    size_t length = strlen(name), start = length ? length + 1 : 0;
    if (env && (request->other_env || !length) && start < size) {
        make_name(name + start, size - start, env);
        if (length && name[start]) name[length] = '-';
    }
    if (!name[0]) text_copy(name, size, "run");
}

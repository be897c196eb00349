#include "learner/request.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "learner/presets.h"
#include "learner/uav_json.h"

static bool has_suffix(const char *word, const char *suffix) {
    const char *dot = strrchr(word, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

static size_t length_without_suffix(const char *word) {
    bool known = has_suffix(word, ".ini") || has_suffix(word, ".json");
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

// A preset comes before a file of its name, so that it means the same in every directory.
static bool read_source(Request *request, const Config *overrides, Error *err) {
    Config *config = &request->config;
    const char *word = request->source;
    if (has_suffix(word, ".json"))
        return uav_json_load(config, &request->notes, word, !config_get(overrides, "env.map"), err);
    const Preset *preset = preset_find(word, err);
    if (preset) return config_parse(config, preset->text, strlen(preset->text), preset->name, err);
    if (is_file(word)) return config_load(config, word, err);
    if (!strchr(word, '.')) return false;
    return bad_input(err, "there is no file \"%.200s\"; a setting is written section.key=value",
                     word);
}

static bool sort_words(Request *request, Config *overrides, const Arguments *arguments,
                       Error *err) {
    for (int i = 0; i < arguments->count; i++) {
        const char *word = arguments->items[i].value;
        if (arguments->items[i].name) continue;
        if (is_override(word)) {
            if (!config_override(overrides, word, err)) return false;
        } else if (request->source) {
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

bool request_read(Request *request, const Arguments *arguments, Error *err) {
    Config overrides = {0};
    bool ok = sort_words(request, &overrides, arguments, err) &&
              (!request->source || read_source(request, &overrides, err));
    config_merge(&request->config, &overrides, "");
    config_free(&overrides);
    return ok;
}

void request_free(Request *request) {
    config_free(&request->config);
    buffer_free(&request->notes);
}

// Keeps letters and digits, and one separator wherever anything else stood between them.
static void make_name(char *name, size_t size, const char *path) {
    const char *word = path_name(path);
    size_t length = 0;
    char separator = '\0';
    for (size_t i = 0, end = length_without_suffix(word); i < end && length + 2 < size; i++) {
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
    const char *candidates[] = {request->source, config_get(&request->config, "env.name")};
    for (int i = 0; i < COUNT_OF(candidates); i++) {
        if (!candidates[i]) continue;
        make_name(name, size, candidates[i]);
        if (name[0] && !text_equal(name, "config")) return; // every run has a config.ini
    }
    text_copy(name, size, "run");
}

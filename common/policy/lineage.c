#include "common/policy/lineage.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/config/env_paths.h"
#include "common/config/seen.h"
#include "common/policy/handshake.h"
#include "common/policy/policy_file.h"

enum { MAX_ANCESTORS = 100 }; // ends a cycle

// In Python, any keyword is a setting.
bool lineage_is_recorded(const Config *env) {
    return config_get(env, SEEN_KEY) && config_get(env, SEEN_BEFORE_KEY) &&
           !env_name_is_python(config_get_text(env, "env.name"));
}

// Traders of 0.1.0 -------------------------------------------------------------------------------
// Their spans are in no setting, but the notes in the run's description.json name them.

static bool lacks_record(const Config *env) {
    return text_equal(config_get_text(env, "env.name"), "trading") && !lineage_is_recorded(env);
}

// From a line such as "test: 450 candles, 2000-04-16 06:00:00 to ...".
static bool read_span_start(int64_t *time, const char *notes, const char *label) {
    const char *line = strstr(notes, label), *comma = line ? strchr(line, ',') : NULL;
    struct tm parts = {0};
    if (!comma || !strptime(comma, ", %Y-%m-%d %H:%M:%S", &parts)) return false;
    *time = timegm(&parts);
    return true;
}

static bool has_settings(const Config *all, const Config *wanted) {
    for (const ConfigEntry *entry = wanted->entries;
         entry && entry < wanted->entries + wanted->count; entry++)
        if (!text_equal(config_get_text(all, entry->key), entry->value)) return false;
    return true;
}

// False if the directory is not the policy's run.
static bool add_noted_spans(Seen *seen, const Config *trained, const char *run) {
    Buffer text = {0};
    Description description = {0};
    Error ignored;
    bool ok =
        file_read(&text, path_join(run, "description.json").text, DESCRIPTION_MAX_BYTES, &ignored);
    Blob *blob = ok ? blob_copy(text.data, text.size) : NULL;
    int64_t train, validation, test, source = SOURCE_FILES;
    if (!config_get_text(trained, "env.data")[0])
        source = strtoll(config_get_text(trained, "env.market_seed"), NULL, 10);
    ok = ok && description_decode(&description, blob, &ignored) &&
         has_settings(&description.env, trained) &&
         read_span_start(&train, description.notes, "\ntrain: ") &&
         read_span_start(&validation, description.notes, "\nvalidation: ") &&
         read_span_start(&test, description.notes, "\ntest: ") && train < validation &&
         validation < test &&
         seen_add(seen, (SeenSpan){train, validation, source, USE_TRAIN}, &ignored) &&
         seen_add(seen, (SeenSpan){validation, test, source, USE_VALIDATION}, &ignored);
    description_free(&description);
    blob_release(&blob);
    buffer_free(&text);
    return ok;
}

// run.init was relative to a working directory that is not recorded. The nearest that fits is
// taken from among those that hold the run.
static Path find_ancestor(const char *init, const char *run) {
    Path above;
    if (init[0] == '/' || !realpath(run, above.text)) return policy_file_in(init);
    for (char *slash; (slash = strrchr(above.text, '/'));) {
        *slash = '\0';
        Path file = policy_file_in(path_join(above.text[0] ? above.text : "/", init).text);
        if (file_exists(file.text)) return file;
    }
    return (Path){0};
}

// Adds what the run had seen at its start: all that its run.init had, and so on.
static void add_ancestors(Seen *seen, const char *directory) {
    Path run;
    text_copy(run.text, sizeof run.text, directory);
    bool known = true, more = true;
    for (int count = 0; known && more; count++) {
        Config settings = {0};
        PolicyFile policy = {0};
        Error ignored;
        known = count < MAX_ANCESTORS &&
                config_load(&settings, path_join(run.text, "config.ini").text, &ignored);
        more = config_get_text(&settings, "run.init")[0];
        if (known && more) {
            Path file = find_ancestor(config_get_text(&settings, "run.init"), run.text);
            run = path_parent(file.text);
            known = policy_file_read(&policy, file.text, &ignored);
            more = lacks_record(&policy.env);
            known = known &&
                    (more ? add_noted_spans(seen, &policy.env, run.text)
                          : seen_parse(seen, config_get_text(&policy.env, SEEN_KEY), &ignored));
        }
        policy_file_free(&policy);
        config_free(&settings);
    }
    seen->unknown |= !known;
}

// Passing it on -----------------------------------------------------------------------------------

static bool add_to_seen_before(Config *env, Seen *seen, Error *err) {
    if (!seen_parse(seen, config_get_text(env, SEEN_BEFORE_KEY), err))
        return failure_in(err, SEEN_BEFORE_KEY);
    Buffer text = {0};
    seen_print(&text, seen);
    config_set(env, SEEN_BEFORE_KEY, text.data, "");
    buffer_free(&text);
    return true;
}

static void keep_unless_given(Config *env, const Config *trained, const char *key) {
    const char *value = config_get_text(trained, key);
    if (value[0] && !config_get(env, key)) config_set(env, key, value, "");
}

// The weights expect their inputs and actions to mean what they did. But the scaling of a generated
// series says nothing of a file's.
static void keep_meanings(Config *env, const Config *trained) {
    keep_unless_given(env, trained, "env.features");
    keep_unless_given(env, trained, "env.positions");
    if (config_get(env, "env.scaling") ||
        !config_get_text(env, "env.data")[0] != !config_get_text(trained, "env.data")[0])
        return;
    keep_unless_given(env, trained, "env.scaling");
    keep_unless_given(env, trained, "env.interval");
}

bool lineage_inherit(Config *env, const Config *trained, const char *path, Error *err) {
    const char *name = config_get_text(trained, "env.name"),
               *now = config_get_text(env, "env.name");
    if (strcasecmp(now, name) != 0 && !env_names_match(now, name)) return true;
    Seen seen = {0};
    Path file;
    if (lineage_is_recorded(trained) || lacks_record(trained)) keep_meanings(env, trained);
    if (lineage_is_recorded(trained)) {
        if (!seen_parse(&seen, config_get_text(trained, SEEN_KEY), err))
            return failure_in(err, "%s: " SEEN_KEY, path);
    } else if (!lacks_record(trained)) {
        return true;
    } else if (realpath(path, file.text) &&
               add_noted_spans(&seen, trained, path_parent(file.text).text)) {
        add_ancestors(&seen, path_parent(file.text).text);
    } else {
        seen.unknown = true;
    }
    return add_to_seen_before(env, &seen, err);
}

bool lineage_begin(Config *env, const char *init, Error *err) {
    // In a run's config.ini, it tells of that run's weights, and these are others.
    if (lineage_is_recorded(env) && config_find(env, SEEN_BEFORE_KEY)->origin[0])
        config_remove(env, SEEN_BEFORE_KEY);
    if (!init[0]) return true;
    Path path = policy_file_in(init);
    PolicyFile policy;
    bool ok = policy_file_read(&policy, path.text, err) &&
              lineage_inherit(env, &policy.env, path.text, err);
    policy_file_free(&policy);
    return ok || failure_in(err, "run.init");
}

bool lineage_resume(Config *env, const Config *saved, const char *directory, Error *err) {
    Seen seen = {0};
    if (lineage_is_recorded(saved)) {
        if (config_get_text(saved, "run.init")[0] ||
            config_get_text(saved, "run.init_checkpoint")[0])
            keep_meanings(env, saved);
        const ConfigEntry *given = config_find(env, SEEN_BEFORE_KEY);
        if (given && given->origin[0]) config_remove(env, SEEN_BEFORE_KEY);
        return seen_parse(&seen, config_get_text(saved, SEEN_BEFORE_KEY), err) &&
               add_to_seen_before(env, &seen, err);
    }
    if (!lacks_record(saved) || !config_get_text(saved, "run.init")[0]) return true;
    add_ancestors(&seen, directory);
    return add_to_seen_before(env, &seen, err);
}

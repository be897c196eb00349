// best.ini: the settings as they were given, with the best trial's. Percentages stay percentages,
// so it also suits a longer run.
#include "common/base/memory.h"
#include "common/config/env_paths.h"
#include "learner/settings/normalization.h"
#include "learner/settings/request.h"
#include "tools/sweep/phases.h"
#include "tools/sweep/probes.h"

// A preset's line may have no effect, or be for another environment. A file's line may not.
static bool is_unusable(SettingsProbe *probe, const Request *request, const char *key) {
    if (config_get(&request->inherited, key) && !config_get(&probe->description.env, key))
        return true;
    return !request->is_resolved && probe_finds_idle(probe, key);
}

// The environment, or the policy of run.init, may overrule a preset's normalization.
static const char *value_used(const SettingsProbe *probe, const ConfigEntry *entry) {
    const char *resolved = config_get(&probe->resolved, entry->key);
    for (int i = 0; resolved && i < NORMALIZE_KINDS; i++)
        if (text_equal(entry->key, normalization_keys[i])) return resolved;
    return entry->value;
}

static void print_settings(Buffer *out, SettingsProbe *probe, const Request *request) {
    Config used = {0};
    for (int i = 0; i < request->config.count; i++) {
        const ConfigEntry *entry = &request->config.entries[i];
        if (!is_unusable(probe, request, entry->key)) {
            config_set(&used, entry->key, value_used(probe, entry), "");
            continue;
        }
        char line[256];
        text_format(line, sizeof line, "%s = %s", entry->key, entry->value);
        text_make_printable(line);
        buffer_print(out, "# Without effect here: %s\n", line);
    }
    config_print(out, &used);
    config_free(&used);
}

bool sweep_write_best(Runner *runner, Error *err) {
    const Sweep *sweep = runner->sweep;
    SettingsProbe *probe = NEW(SettingsProbe);
    probe->point = sweep->trials[sweep->best].point;
    TrainingWords words = {0};
    training_words(&words, runner, &probe->point, 0);
    Request request = {0};
    Buffer text = {0};
    bool ok = probes_run(runner, probe, 1, err);
    if (ok && probe->training.run.ending == ENDED_FAILED)
        ok = failure(err, "the best trial no longer starts: %.900s", probe->training.error.text);
    ok = ok && request_read(&request, &words.arguments, err) &&
         env_paths_resolve(&request.config, err);
    if (ok) {
        buffer_print(&text, "# Trial %d, the best of a sweep of %d\n", sweep->best, sweep->count);
        print_settings(&text, probe, &request);
        ok = folder_write(runner->folder, "best.ini", text.data, text.size, err);
    }
    buffer_free(&text);
    request_free(&request);
    training_words_free(&words);
    probes_free(probe, 1);
    return ok;
}

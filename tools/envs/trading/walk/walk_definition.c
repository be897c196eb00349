// What a walk-forward's directory says that it holds, and whether a later command may add to it.
#include "tools/envs/trading/walk/walk.h"
#include "tools/jobs/store.h"

enum { FORMAT = 1, MAX_DEFINITION_BYTES = 1 << 24 };

// Without those that may change when candles are added. The folds' hashes speak for them.
static json_t *settings_of(const WalkForward *walk) {
    static const char *const free_keys[] = {"env.data", "env.until", "env.candles"};
    json_t *settings = store_settings(&walk->request.config);
    for (int i = 0; i < COUNT_OF(free_keys); i++) (void)json_object_del(settings, free_keys[i]);
    FoldSchedule schedule = walk->schedule;
    for (int i = 0; i < SCHEDULE_LENGTHS; i++) {
        const char *name = length_options[i];
        json_put(settings, name, json_string(length_label(*schedule_length(&schedule, i)).text));
    }
    if (schedule.expanding) json_put(settings, "--expanding", json_string("given"));
    return settings;
}

bool walk_write_definition(const WalkForward *walk, Error *err) {
    json_t *stored = json_object_get(walk->stored, "folds");
    json_t *folds = json_array_size(stored) > json_array_size(walk->hashes) ? stored : walk->hashes;
    return store_json(
        &walk->dir.folder, WALK_DEFINITION,
        json_made(json_pack("{si so si ss sO}", "format", FORMAT, "settings", settings_of(walk),
                            "seeds", walk->seeds, "start",
                            candle_time_label(walk->schedule.start).text, "folds", folds)),
        err);
}

// Lengths that came from the data stay as they were, though it has grown.
static bool take_stored(WalkForward *walk, Error *err) {
    int seeds = 0;
    if (!store_check_format(walk->stored, FORMAT, err) ||
        !json_get_int(&seeds, walk->stored, "seeds", 1, WALK_MAX_SEEDS, err) ||
        !json_get_array(walk->stored, "folds", WALK_MAX_FOLDS, err))
        return false;
    if (!walk->seeds) walk->seeds = seeds;
    for (int i = 0; i < SCHEDULE_LENGTHS; i++) {
        const char *name = length_options[i];
        const char *text =
            json_string_value(json_object_get(json_object_get(walk->stored, "settings"), name));
        SpanLength *length = schedule_length(&walk->schedule, i);
        if (!length->count && !length_parse(length, text ? text : "", err)) return false;
    }
    const char *start = json_string_value(json_object_get(walk->stored, "start"));
    return candle_time_parse(&walk->schedule.start, start ? start : "", DATE_ORDER_AUTO, err);
}

static void note_foreign_file(const char *name, void *found) {
    *(bool *)found |= name[0] != '.' && !text_equal(name, WALK_TRAININGS) &&
                      !text_equal(name, WALK_DEFINITION ".part");
}

bool walk_read_directory(WalkForward *walk, Error *err) {
    const Folder *folder = &walk->dir.folder;
    if (!run_dir_reserve(&walk->dir, options_get(walk->arguments, "run-dir"), err)) return false;
    if (!walk->dir.locked) return true;
    bool foreign = false;
    if (!folder_has(folder, WALK_DEFINITION))
        return folder_list(folder, ".", note_foreign_file, &foreign, err) &&
               (!foreign ||
                bad_input(err,
                          "%.800s holds other files than a walk-forward's; name another "
                          "--run-dir",
                          folder->path.text));
    Buffer text = {0};
    bool ok = folder_read(&text, folder, WALK_DEFINITION, MAX_DEFINITION_BYTES, err) &&
              ((walk->stored = json_loadb(text.data, text.size, 0, NULL)) ||
               bad_input(err, "it is damaged")) &&
              take_stored(walk, err);
    buffer_free(&text);
    return ok || failure_in(err, "%.400s", folder_path(folder, WALK_DEFINITION).text);
}

bool walk_check_same_settings(const WalkForward *walk, Error *err) {
    if (!walk->stored) return true;
    json_t *now = settings_of(walk), *stored = json_object_get(walk->stored, "settings");
    const char *key = store_changed_key(now, stored);
    if (key) {
        const char *was = json_string_value(json_object_get(stored, key));
        const char *is = json_string_value(json_object_get(now, key));
        error_set(err, EXIT_BAD_INPUT,
                  "%.300s holds another walk-forward: %.100s was %.200s and is now %.200s",
                  walk->dir.path.text, key, was ? was : "not given", is ? is : "not given");
    }
    json_decref(now);
    return !key;
}

bool walk_check_same_past(const WalkForward *walk, Error *err) {
    const json_t *stored = json_object_get(walk->stored, "folds");
    for (size_t fold = 0; fold < MIN(json_array_size(stored), (size_t)walk->fold_count); fold++)
        if (!json_equal(json_array_get(stored, fold), json_array_get(walk->hashes, fold)))
            return bad_input(err,
                             "the candles before %s are not those that fold %zu of %.600s was "
                             "trained on; only later ones can be added, so name another --run-dir",
                             candle_time_label(walk->folds[fold].test_from).text, fold + 1,
                             walk->dir.path.text);
    return true;
}

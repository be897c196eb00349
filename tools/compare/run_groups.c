#include "tools/compare/run_groups.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/json.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/dashboard/curves.h"
#include "learner/run/group.h"
#include "learner/run/run.h"
#include "learner/settings/run_settings.h"
#include "tools/sweep/sweep.h"

const char *const seed_state_names[3] = {"finished", "unfinished", "diverged"};

void run_groups_note(RunGroups *all, const char *format, ...) {
    char text[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof text, format, args);
    va_end(args);
    if (!all->notes) all->notes = json_made(json_array());
    json_add(all->notes, json_of_text(text));
}

static bool is_run(const char *directory) {
    return file_exists(path_join(directory, "config.ini").text);
}

// NULL if it is missing or damaged.
static json_t *read_object(const char *directory, const char *name) {
    Buffer text = {0};
    Error ignored;
    json_t *json = file_read(&text, path_join(directory, name).text, CONFIG_MAX_BYTES, &ignored)
                       ? json_loadb(text.data, text.size, 0, NULL)
                       : NULL;
    buffer_free(&text);
    if (json_is_object(json)) return json;
    json_decref(json);
    return NULL;
}

// A run that was extended and then killed still has the summary of its first end.
static SeedState state_of(const SeedRun *run) {
    if (file_exists(path_join(run->directory, RUN_DIVERGED).text)) return SEED_DIVERGED;
    json_t *metrics = curves_read(path_join(run->directory, "metrics.jsonl").text);
    json_t *steps = json_object_get(metrics, "steps");
    double reached = json_number_value(json_array_get(steps, json_array_size(steps) - 1));
    json_decref(metrics);
    return json_is_true(json_object_get(run->summary, "finished")) &&
                   json_number_value(json_object_get(run->summary, "steps")) >= reached
               ? SEED_FINISHED
               : SEED_UNFINISHED;
}

static bool read_run(SeedRun *run, const char *directory, Error *err) {
    if (!config_load(&run->settings, path_join(directory, "config.ini").text, err)) return false;
    run->directory = memory_text(directory);
    run->summary = read_object(directory, "summary.json");
    run->state = state_of(run);
    json_t *description = read_object(directory, "description.json");
    const char *data = "", *map = "";
    json_unpack(description, "{s?s s?s}", "data_hash", &data, "map_hash", &map);
    text_format(run->data, sizeof run->data, "%s%s", data, map);
    json_decref(description);
    return true;
}

static Config without_incidentals(const Config *settings) {
    Config rest = {0};
    config_merge(&rest, settings, "");
    config_remove(&rest, "run.seed");
    Bindings general = {0};
    bindings_add_general(&general, NULL);
    for (const Binding *part = general.items; part < general.items + general.count; part++)
        for (const Setting *setting = part->table; setting->name; setting++) {
            char key[CONFIG_KEY_SIZE];
            text_format(key, sizeof key, "%s.%s", part->section, setting->name);
            if (setting->adjustable) config_remove(&rest, key);
        }
    return rest;
}

static bool same_text(const char *a, const char *b) { return a && b ? text_equal(a, b) : a == b; }

static bool same_experiment(const SeedRun *first, const SeedRun *second) {
    Config a = without_incidentals(&first->settings), b = without_incidentals(&second->settings);
    bool same = a.count == b.count &&
                (text_equal(first->data, second->data) || !first->data[0] || !second->data[0]);
    for (int i = 0; same && i < a.count; i++)
        same = same_text(a.entries[i].value, config_get(&b, a.entries[i].key));
    config_free(&a);
    config_free(&b);
    return same;
}

static const SeedRun *run_with_seed(const RunGroup *group, const char *seed) {
    for (int i = 0; i < group->count; i++)
        if (same_text(seed, config_get(&group->runs[i].settings, "run.seed")))
            return &group->runs[i];
    return NULL;
}

static RunGroup *group_for(RunGroups *all, const SeedRun *run, const char *folder) {
    const SeedRun *twin = NULL;
    for (int i = 0; i < all->count; i++) {
        RunGroup *group = &all->groups[i];
        if (!same_text(group->folder, folder) || !same_experiment(group->runs, run)) continue;
        const SeedRun *earlier = run_with_seed(group, config_get(&run->settings, "run.seed"));
        if (!earlier) return group;
        twin = earlier;
    }
    if (twin)
        run_groups_note(all, "%s has the same seed as %s, so it begins another group.",
                        run->directory, twin->directory);
    all->groups = memory_resize(all->groups, (size_t)(all->count + 1) * sizeof(RunGroup));
    all->groups[all->count] = (RunGroup){.folder = folder ? memory_text(folder) : NULL};
    return &all->groups[all->count++];
}

static bool add_run(RunGroups *all, const char *directory, const char *folder, int max_runs,
                    Error *err) {
    SeedRun run = {0};
    if (stat(directory, &run.place) != 0)
        return bad_input(err, "cannot open %.900s: %s", directory, strerror(errno));
    for (int g = 0; g < all->count; g++)
        for (int i = 0; i < all->groups[g].count; i++)
            if (file_is_same(&all->groups[g].runs[i].place, &run.place)) {
                run_groups_note(all, "%s was given twice, and counts once.", directory);
                return true;
            }
    if (all->runs == max_runs) return bad_input(err, "this takes at most %d runs", max_runs);
    if (!read_run(&run, directory, err)) {
        config_free(&run.settings);
        return false;
    }
    RunGroup *group = group_for(all, &run, folder);
    group->runs = memory_resize(group->runs, (size_t)(group->count + 1) * sizeof run);
    group->runs[group->count++] = run;
    all->runs++;
    return true;
}

static bool add_seeds(RunGroups *all, const char *folder, int max_runs, Error *err) {
    SeedGroup seeds;
    if (!group_read(&seeds, folder, err)) return false;
    int missing = 0;
    for (int i = 0; i < seeds.count; i++) {
        Path directory = group_seed_directory(folder, seeds.seeds[i]);
        if (!is_run(directory.text))
            missing++;
        else if (!add_run(all, directory.text, folder, max_runs, err))
            return false;
    }
    if (missing == seeds.count) return bad_input(err, "no seed of %.900s has begun", folder);
    if (missing > 0)
        run_groups_note(all, "%s lacks %d of its %d seeds, which have not begun or were removed.",
                        folder, missing, seeds.count);
    return true;
}

static bool add_folder(RunGroups *all, const char *folder, int max_runs, Error *err) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort), found = 0;
    if (count < 0) return bad_input(err, "cannot open %.900s: %s", folder, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        Path inner = path_join(folder, entries[i]->d_name);
        if (ok && entries[i]->d_name[0] != '.' && directory_exists(inner.text)) {
            found += is_run(inner.text) || group_is(inner.text);
            if (group_is(inner.text))
                ok = add_seeds(all, inner.text, max_runs, err);
            else if (is_run(inner.text))
                ok = add_run(all, inner.text, folder, max_runs, err);
            else
                run_groups_note(all, "%s is not a run, and is left out.", inner.text);
        }
        free(entries[i]);
    }
    free(entries);
    return ok &&
           (found > 0 || bad_input(err, "%.900s is not a run directory, and holds none", folder));
}

// What the runs' names begin with, less a number: "runs/plain" for runs/plain-1 and runs/plain-2.
static Path stem_of(const RunGroup *group) {
    Path stem;
    text_copy(stem.text, sizeof stem.text, group->runs[0].directory);
    size_t end = strlen(stem.text);
    for (int i = 1; i < group->count; i++)
        while (strncmp(stem.text, group->runs[i].directory, end) != 0) end--;
    while (end > 0 && (stem.text[end] & 0xc0) == 0x80) end--;
    while (end > 0 && strchr("-_.=/ 0123456789", stem.text[end - 1]) &&
           (stem.text[end] >= '0' && stem.text[end] <= '9'))
        end--;
    stem.text[end] = '\0';
    if (text_ends_with(stem.text, "seed")) end -= 4;
    while (end > 0 && strchr("-_.=/ ", stem.text[end - 1])) end--;
    stem.text[end] = '\0';
    return stem;
}

static void name_groups(RunGroups *all) {
    for (int g = 0; g < all->count; g++) {
        RunGroup *group = &all->groups[g];
        Path name = stem_of(group);
        bool fills_folder = group->folder != NULL, ambiguous = !name.text[0];
        for (int i = 0; i < all->count; i++) {
            if (i == g) continue;
            fills_folder &= !same_text(all->groups[i].folder, group->folder);
            ambiguous |= text_equal(name.text, stem_of(&all->groups[i]).text);
        }
        const char *first = group->runs[0].directory;
        if (fills_folder || group->count == 1)
            text_copy(name.text, sizeof name.text, fills_folder ? group->folder : first);
        else if (ambiguous)
            text_format(name.text, sizeof name.text, "%s and %d more", first, group->count - 1);
        free(group->name);
        group->name = memory_text(name.text);
    }
}

bool run_groups_add(RunGroups *all, const char *directory, int max_runs, Error *err) {
    Path path;
    if (!text_copy(path.text, sizeof path.text, directory) || !directory_exists(directory))
        return bad_input(err, "%.900s is not a run directory, or a folder of them", directory);
    if (sweep_is(directory))
        return bad_input(err, "%.900s is a sweep: give it alone to rondo report", directory);
    for (size_t end = strlen(path.text); end > 1 && path.text[end - 1] == '/';)
        path.text[--end] = '\0';
    bool ok = group_is(path.text) ? add_seeds(all, path.text, max_runs, err)
              : is_run(path.text) ? add_run(all, path.text, NULL, max_runs, err)
                                  : add_folder(all, path.text, max_runs, err);
    if (ok) name_groups(all);
    return ok;
}

void run_groups_free(RunGroups *all) {
    for (int g = 0; g < all->count; g++) {
        RunGroup *group = &all->groups[g];
        for (int i = 0; i < group->count; i++) {
            free(group->runs[i].directory);
            config_free(&group->runs[i].settings);
            json_decref(group->runs[i].summary);
        }
        free(group->runs);
        free(group->name);
        free(group->folder);
    }
    free(all->groups);
    json_decref(all->notes);
    *all = (RunGroups){0};
}

// The value that the group's runs share, "various" if they differ, or NULL if none has the key.
static const char *group_setting(const RunGroup *group, const char *key) {
    const char *value = config_get(&group->runs[0].settings, key);
    for (int i = 1; i < group->count; i++)
        if (!same_text(value, config_get(&group->runs[i].settings, key))) return "various";
    return value;
}

json_t *run_groups_differences(const RunGroups *all) {
    Config keys = {0};
    for (int g = 0; g < all->count; g++) config_merge(&keys, &all->groups[g].runs[0].settings, "");
    config_remove(&keys, "run.seed");
    json_t *differences = json_made(json_object());
    for (int i = 0; i < keys.count; i++) {
        json_t *values = json_made(json_array()), *key = json_of_text(keys.entries[i].key);
        bool differ = false;
        for (int g = 0; g < all->count; g++) {
            const char *value = group_setting(&all->groups[g], keys.entries[i].key);
            differ |= !same_text(value, group_setting(all->groups, keys.entries[i].key));
            json_add(values, value ? json_of_text(value) : json_null());
        }
        if (differ) json_put(differences, json_string_value(key), json_incref(values));
        json_decref(values);
        json_decref(key);
    }
    config_free(&keys);
    return differences;
}

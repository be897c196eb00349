#include "tools/play/trained.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "actor/stepper.h"
#include "common/base/text.h"

enum { USUAL_TIMEOUT = 300 }; // as run.env_timeout

static const char BEST[] = "best.safetensors", LATEST[] = "policy.safetensors";

// Finding -----------------------------------------------------------------------------------------

static bool find_in_run(Path *file, const char *run, PolicyPick pick) {
    *file = path_join(run, BEST);
    if (pick == PICK_LATEST || !file_exists(file->text)) *file = path_join(run, LATEST);
    return file_exists(file->text);
}

int64_t run_file_time(const char *run, const char *name) {
    struct stat info;
    if (stat(path_join(run, name).text, &info) != 0) return NEVER_WRITTEN;
    const int64_t billion = 1000000000, limit = INT64_MAX / billion - 1;
    return MAX(MIN(info.st_mtim.tv_sec, limit), -limit) * billion + info.st_mtim.tv_nsec;
}

static bool find_newest(Path *file, const char *runs, PolicyPick pick, Error *err) {
    DIR *directory = opendir(runs);
    if (!directory && errno != ENOENT)
        return bad_input(err, "cannot read %s: %s", runs, strerror(errno));
    int64_t newest = NEVER_WRITTEN;
    *file = (Path){0};
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        Path run = path_join(runs, entry->d_name), found;
        if (entry->d_name[0] == '.' || !find_in_run(&found, run.text, pick)) continue;
        int64_t best = run_file_time(run.text, BEST), latest = run_file_time(run.text, LATEST);
        int64_t time = MAX(best, latest);
        // Copies and coarse clocks make ties, which go to the higher run number.
        if (time < newest || (time == newest && strverscmp(found.text, file->text) < 0)) continue;
        newest = time;
        *file = found;
    }
    if (directory) closedir(directory);
    return file->text[0] ||
           bad_input(err, "no run in %s has a policy; name a run directory, or train one first",
                     runs);
}

bool trained_find(Path *file, const char *place, const char *runs, PolicyPick pick, Error *err) {
    if (!place) return find_newest(file, runs, pick, err);
    if (directory_exists(place))
        return find_in_run(file, place, pick) ||
               bad_input(err, "%s holds no %s; is it a run directory?", place, LATEST);
    struct stat info;
    if (stat(place, &info) != 0 || !text_copy(file->text, sizeof file->text, place))
        return bad_input(err, "cannot find %.900s: %s", place, strerror(errno));
    return pick == PICK_BEST ||
           bad_input(err, "--latest picks from a run directory, but %s is a file", place);
}

// Opening -----------------------------------------------------------------------------------------

// What the command line says of the environment.
typedef struct {
    const Config *overrides;
    const AllowedEnvs *allowed;
    AdjustSettings adjust; // may be NULL
} Wishes;

// Applies the first `count` overrides. Another environment has no use for the old one's settings.
static Task *open_task(const Config *trained, Wishes wishes, int count, Error *err) {
    const Config *overrides = wishes.overrides;
    const char *old_name = config_get(trained, "env.name");
    const char *name = config_get(overrides, "env.name");
    if (!name) name = old_name;
    if (!name) {
        error_set(err, EXIT_BAD_INPUT, "the policy names no environment; give env.name");
        return NULL;
    }
    Config config = {0};
    if (old_name && env_names_match(name, old_name)) config_merge(&config, trained, "env.");
    for (int i = 0; i < count; i++)
        config_set(&config, overrides->entries[i].key, overrides->entries[i].value, "");
    DataFiles data = {0};
    const char *permitted = env_permit(name, &config, wishes.allowed, err);
    const RondoEnv *env = permitted ? env_load(permitted, &config, wishes.allowed, err) : NULL;
    Task *task = env && env_paths_resolve(&config, err) && data_files_read(&data, &config, err)
                     ? task_open_with_data(env, &config, &data, err)
                     : NULL;
    data_files_free(&data);
    config_free(&config);
    return task;
}

static bool fits(const PolicyFile *policy, const Task *task, Error *err) {
    Spaces spaces;
    task_spaces(task, &spaces);
    return spaces_match(&policy->spec.spaces, &spaces, err);
}

static bool fits_with(const PolicyFile *policy, Wishes wishes, int count) {
    Error ignored;
    Task *task = open_task(&policy->env, wishes, count, &ignored);
    bool fitted = task && fits(policy, task, &ignored);
    if (task) task_close(task);
    return fitted;
}

// Takes overrides away from the end, until the spaces are the policy's again.
static const ConfigEntry *override_to_blame(const PolicyFile *policy, Wishes wishes) {
    const Config *overrides = wishes.overrides;
    for (int count = overrides->count - 1; count >= 0; count--)
        if (fits_with(policy, wishes, count)) return &overrides->entries[count];
    return config_find(overrides, "env.name");
}

static bool open_as_wished(Trained *trained, const char *path, Wishes wishes, Error *err) {
    *trained = (Trained){0};
    text_copy(trained->path.text, sizeof trained->path.text, path);
    if (!policy_file_read(&trained->policy, path, err)) return false;
    if (wishes.adjust) wishes.adjust(&trained->policy.env);
    trained->task = open_task(&trained->policy.env, wishes, wishes.overrides->count, err);
    if (!trained->task) return false;
    if (fits(&trained->policy, trained->task, err)) return true;

    const ConfigEntry *culprit = override_to_blame(&trained->policy, wishes);
    if (!culprit)
        return bad_input(err, "%s does not fit this version of its environment: %s", path,
                         err->text);
    return bad_input(err, "%s=%s changes what the policy sees or does: %s", culprit->key,
                     culprit->value, err->text);
}

bool trained_open(Trained *trained, const char *path, const Config *overrides,
                  const AllowedEnvs *allowed, Error *err) {
    return open_as_wished(trained, path, (Wishes){overrides, allowed, NULL}, err);
}

void trained_close(Trained *trained) {
    if (trained->task) task_close(trained->task);
    policy_file_free(&trained->policy);
    *trained = (Trained){0};
}

// Command lines -----------------------------------------------------------------------------------

// Sweeps often name their directories "lr=0.001".
static bool is_place(const char *word) {
    size_t before_equals = strcspn(word, "=");
    return !word[before_equals] || memchr(word, '/', before_equals) || directory_exists(word) ||
           file_exists(word);
}

static bool sort_words(const char **place, Config *overrides, const Arguments *arguments,
                       Error *err) {
    for (int i = 0; i < arguments->count; i++) {
        const char *word = arguments->items[i].value;
        if (arguments->items[i].name) continue;
        if (is_place(word)) {
            if (*place) return bad_input(err, "name one policy, not both %s and %s", *place, word);
            *place = word;
        } else if (!text_starts_with(word, "env.")) {
            return bad_input(err, "only env.* settings apply to a trained policy, not %s", word);
        } else if (!config_override(overrides, word, err)) {
            return false;
        }
    }
    return true;
}

bool trained_place(const char **place, const Arguments *arguments, Error *err) {
    Config overrides = {0};
    *place = NULL;
    bool ok = sort_words(place, &overrides, arguments, err);
    config_free(&overrides);
    return ok;
}

static bool open_with_arguments(Trained *trained, const char *file, const Arguments *arguments,
                                AdjustSettings adjust, Error *err) {
    *trained = (Trained){0};
    const char *place = NULL;
    Config overrides = {0};
    AllowedEnvs allowed = {.own = &overrides, .timeout = USUAL_TIMEOUT, .installed = true};
    allowed_envs_read(&allowed, arguments);
    bool ok = options_get_int(&allowed.timeout, arguments, "timeout", 1, INT_MAX, err) &&
              sort_words(&place, &overrides, arguments, err);
    const char *named = config_get(&overrides, "env.name");
    if (named) allowed.names[allowed.count++] = named;
    ok = ok && open_as_wished(trained, file, (Wishes){&overrides, &allowed, adjust}, err);
    config_free(&overrides);
    return ok;
}

bool trained_from_file(Trained *trained, const char *file, const Arguments *arguments, Error *err) {
    return open_with_arguments(trained, file, arguments, NULL, err);
}

bool trained_from_arguments(Trained *trained, const Arguments *arguments, Error *err) {
    return trained_from_arguments_with(trained, arguments, NULL, err);
}

bool trained_from_arguments_with(Trained *trained, const Arguments *arguments,
                                 AdjustSettings adjust, Error *err) {
    *trained = (Trained){0};
    PolicyPick pick = options_get(arguments, "latest") ? PICK_LATEST : PICK_BEST;
    const char *place;
    Path file;
    return trained_place(&place, arguments, err) && trained_find(&file, place, "runs", pick, err) &&
           open_with_arguments(trained, file.text, arguments, adjust, err);
}

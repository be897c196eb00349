#include "tools/play/trained.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "actor/env/python/python.h"
#include "actor/env/registry.h"
#include "actor/rollout/opponent.h"
#include "common/base/json.h"
#include "common/base/number.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "common/config/env_keywords.h"
#include "common/config/idle_settings.h"
#include "common/config/trust.h"
#include "common/data/critic_state.h"
#include "common/policy/lineage.h"
#include "learner/run/group.h"
#include "tools/envs/extras.h"

static const char RUNS[] = "runs", BEST[] = "best.safetensors", LATEST[] = "policy.safetensors";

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

// While a run is being extended, it still has the summary of its earlier end.
static bool run_is_finished(const char *run) {
    json_t *summary = json_load_file(path_join(run, "summary.json").text, 0, NULL);
    Config settings = {0};
    Error ignored;
    const char *text = config_load(&settings, path_join(run, "config.ini").text, &ignored)
                           ? config_get(&settings, "run.steps")
                           : NULL;
    int64_t planned = 0;
    bool finished = !text || (number_read_int(&planned, text) &&
                              json_is_true(json_object_get(summary, "finished")) &&
                              json_integer_value(json_object_get(summary, "steps")) >= planned);
    config_free(&settings);
    json_decref(summary);
    return finished;
}

static bool find_newest(Path *file, PolicyPick pick, bool finished, Error *err) {
    DIR *directory = opendir(RUNS);
    if (!directory && errno != ENOENT)
        return bad_input(err, "cannot read %s: %s", RUNS, strerror(errno));
    int64_t newest = NEVER_WRITTEN;
    *file = (Path){0};
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        Path run = group_first_run(path_join(RUNS, entry->d_name).text), found;
        if (entry->d_name[0] == '.' || !find_in_run(&found, run.text, pick)) continue;
        if (finished && !run_is_finished(run.text)) continue;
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
                     RUNS);
}

// The user named no run, so they are told if the newest is not what they may expect.
static bool choose_newest(Path *file, PolicyPick pick, bool prefer_finished, Error *err) {
    if (!find_newest(file, pick, false, err)) return false;
    Path run = path_parent(file->text), finished;
    if (!run_is_finished(run.text)) {
        Error none;
        if (prefer_finished && find_newest(&finished, pick, true, &none)) *file = finished;
        fprintf(stderr, "rondo: the newest run, %s, is unfinished; taking %s\n",
                path_printable(run.text).text, path_printable(file->text).text);
    }
    return true;
}

static bool find_unnamed(Path *file, PolicyPick pick, bool prefer_finished, Error *err) {
    if (!choose_newest(file, pick, prefer_finished, err)) return false;
    group_say_taken(path_parent(path_parent(file->text).text).text);
    return true;
}

bool trained_newest_directory(Path *directory, Error *err) {
    Path file;
    if (!choose_newest(&file, PICK_LATEST, false, err)) return false;
    Path run = path_parent(file.text), above = path_parent(run.text);
    *directory = group_is(above.text) ? above : run;
    return true;
}

// The last fold's first seed, if `place` is a walk-forward.
static bool find_in_walk(Path *file, const char *place) {
    PathList list = {0};
    if (file_exists(path_join(place, "walk-forward.json").text))
        (void)path_expand(&list, path_join(place, "fold-*/seed-*.safetensors").text, &(Error){0});
    int first = list.count - 1;
    while (first > 0 &&
           text_equal(path_parent(list.paths[first - 1]).text, path_parent(list.paths[first]).text))
        first--;
    if (first >= 0) {
        *file = path_join(path_join(place, path_name(path_parent(list.paths[first]).text)).text,
                          path_name(list.paths[first]));
        fprintf(stderr, "rondo: %s is a walk-forward; taking its last fold's first seed, %s\n",
                path_printable(place).text, path_printable(file->text).text);
    }
    path_list_free(&list);
    return first >= 0;
}

bool trained_find(Path *file, const char *place, PolicyPick pick, Error *err) {
    if (!place) return find_unnamed(file, pick, false, err);
    if (pick == PICK_BEST && find_in_walk(file, place)) return true;
    if (directory_exists(place)) {
        Path run = group_first_run(place);
        group_say_taken(place);
        return find_in_run(file, run.text, pick) ||
               bad_input(err, "%s holds no %s; is it a run directory?", run.text, LATEST);
    }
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
    Config *vouched;       // allowed->own, to be filled; or NULL
    bool allow_changed_env;
} OpenOptions;

// A built-in environment has several spellings, such as cartpole, CartPole and CartPole-v1.
static bool is_same_env(const char *a, const char *b) {
    const RondoEnv *builtin = env_find(a, &(Error){0});
    return builtin ? builtin == env_find(b, &(Error){0}) : env_names_match(a, b);
}

// Applies the first `count` overrides. Another environment has no use for the old one's settings.
static Task *open_task(const Trained *source, OpenOptions options, int count, Error *err) {
    const Config *trained = &source->policy.env, *overrides = options.overrides;
    const char *old_name = config_get(trained, "env.name");
    const char *name = config_get(overrides, "env.name");
    if (!name) name = old_name;
    if (!name) {
        error_set(err, EXIT_BAD_INPUT, "the policy names no environment; give env.name");
        return NULL;
    }
    Config config = {0};
    if (old_name && is_same_env(name, old_name)) config_merge(&config, trained, "env.");
    if (env_name_is_gymnasium(name)) config_merge(&config, trained, CONVERSIONS_KEY);
    if (provenance_has_one_copy(source->policy.provenance))
        config_set(&config, ONE_COPY_KEY, "true", "");
    const EnvExtras *extras = env_extras_named(name);
    if (extras->new_data_settings && config_get(overrides, "env.data"))
        extras->new_data_settings(&config);
    for (int i = 0; i < count; i++)
        config_set(&config, overrides->entries[i].key, overrides->entries[i].value, "");
    DataFiles data = {0};
    const char *permitted = env_permit(name, &config, options.allowed, err);
    const RondoEnv *env = permitted ? env_load(permitted, &config, options.allowed, err) : NULL;
    Task *task = env && lineage_inherit(&config, trained, source->path.text, err) &&
                         env_paths_resolve(&config, err) && data_files_read(&data, &config, err)
                     ? task_open_with_data(env, &config, &data, err)
                     : NULL;
    data_files_free(&data);
    config_free(&config);
    return task;
}

static bool fits(const PolicyFile *policy, const Task *task, Error *err) {
    Spaces spaces;
    task_spaces(task, &spaces);
    spaces = spaces_of_policy(&spaces);
    return spaces_match(&policy->spec.spaces, &spaces, err);
}

static bool fits_with(const Trained *trained, OpenOptions options, int count) {
    Error ignored;
    Task *task = open_task(trained, options, count, &ignored);
    bool fitted = task && fits(&trained->policy, task, &ignored);
    if (task) task_close(task);
    return fitted;
}

// Takes overrides away from the end, until the spaces are the policy's again.
static const ConfigEntry *override_to_blame(const Trained *trained, OpenOptions options) {
    const Config *overrides = options.overrides;
    for (int count = overrides->count - 1; count >= 0; count--)
        if (fits_with(trained, options, count)) return &overrides->entries[count];
    return config_find(overrides, "env.name");
}

// The command line comes after what the user allowed for the run in which the policy lies.
static void find_vouched(Config *vouched, const Trained *trained, const Config *overrides) {
    Path real;
    if (realpath(trained->path.text, real.text)) {
        Path folder = path_parent(real.text);
        const char *name = config_get(&trained->policy.env, "env.name");
        if (text_equal(path_name(folder.text), POLICY_SNAPSHOTS))
            trust_recall(vouched, path_parent(folder.text).text, name);
        trust_recall(vouched, folder.text, name);
    }
    config_merge(vouched, overrides, "");
}

// Naming another environment is deliberate already.
static bool check_provenance(const Trained *trained, OpenOptions options, Error *err) {
    const char *name = config_get(&trained->policy.env, "env.name");
    if (!name || !text_equal(name, trained->task->env->name) ||
        provenance_match(trained->policy.provenance, python_traits(trained->task).provenance, err))
        return true;
    if (!options.allow_changed_env)
        return bad_input(err, "%.600s; undo that, or add --" ALLOW_CHANGED_ENV " to go on with it",
                         err->text);
    fprintf(stderr, "rondo: %s\n", err->text);
    return true;
}

static bool open_with_options(Trained *trained, const char *path, OpenOptions options, Error *err) {
    *trained = (Trained){0};
    text_copy(trained->path.text, sizeof trained->path.text, path);
    if (!policy_file_read(&trained->policy, path, err)) return false;
    if (options.vouched) find_vouched(options.vouched, trained, options.overrides);
    if (options.adjust) options.adjust(&trained->policy.env);
    trained->task = open_task(trained, options, options.overrides->count, err);
    if (!trained->task || !idle_settings_refuse(options.overrides, &trained->task->asked, err) ||
        !check_provenance(trained, options, err))
        return false;
    if (fits(&trained->policy, trained->task, err)) return true;

    const ConfigEntry *culprit = override_to_blame(trained, options);
    if (!culprit)
        return bad_input(err, "%s does not fit this version of its environment: %s", path,
                         err->text);
    return bad_input(err, "%s=%s changes what the policy sees or does: %s", culprit->key,
                     culprit->value, err->text);
}

bool trained_open(Trained *trained, const char *path, const Config *overrides, Error *err) {
    return open_with_options(trained, path, (OpenOptions){.overrides = overrides}, err);
}

bool trained_behavior(Behavior *behavior, const Trained *trained, Error *err) {
    *behavior = (Behavior){.weights = trained->policy.weights};
    Isa isa;
    if (cpu_choose_isa(&isa, err)) behavior->policy = policy_new(&trained->policy.spec, isa, err);
    return behavior->policy != NULL;
}

static OpponentKind opponent_of_run(const char *policy) {
    Path run = path_parent(policy);
    if (text_equal(path_name(run.text), POLICY_SNAPSHOTS)) run = path_parent(run.text);
    Config settings = {0};
    OpponentKind kind = OPPONENT_SELF;
    if (config_load(&settings, path_join(run.text, "config.ini").text, &(Error){0})) {
        const char *pool = config_get(&settings, "selfplay.pool");
        if (pool && !text_equal(pool, "0")) kind = OPPONENT_SCRIPTED;
        for (int i = 0; i < OPPONENT_POLICY; i++)
            if (text_equal(config_get_text(&settings, "eval.opponent"), opponent_names[i]))
                kind = (OpponentKind)i;
    }
    config_free(&settings);
    return kind;
}

bool trained_opponent(OpponentKind *kind, const Trained *trained, Error *err) {
    bool is_game = trained->task->spec.agents == SIDES, zero_sum = false;
    *kind = is_game ? opponent_of_run(trained->path.text) : OPPONENT_SELF;
    if (*kind == OPPONENT_SELF && !task_is_zero_sum(trained->task, &zero_sum, NULL, err))
        return false;
    if (zero_sum) *kind = OPPONENT_SCRIPTED;
    return true;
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

PolicyPick trained_pick(const Arguments *arguments) {
    return options_get(arguments, "latest") ? PICK_LATEST : PICK_BEST;
}

bool trained_place(const char **place, const Arguments *arguments, Error *err) {
    Config overrides = {0};
    *place = NULL;
    bool ok = sort_words(place, &overrides, arguments, err);
    config_free(&overrides);
    return ok;
}

bool trained_from_file(Trained *trained, const char *file, const Arguments *arguments,
                       AdjustSettings adjust, Error *err) {
    *trained = (Trained){0};
    const char *place = NULL;
    Config overrides = {0}, vouched = {0};
    AllowedEnvs allowed = {.own = &vouched, .timeout = USUAL_TIMEOUT, .installed = true};
    allowed_envs_read(&allowed, arguments);
    bool ok = options_get_int(&allowed.timeout, arguments, "timeout", 1, INT_MAX, err) &&
              sort_words(&place, &overrides, arguments, err);
    const char *named = config_get(&overrides, "env.name");
    if (named) allowed.names[allowed.count++] = named;
    OpenOptions options = {&overrides, &allowed, adjust, &vouched,
                           options_get(arguments, ALLOW_CHANGED_ENV) != NULL};
    ok = ok && open_with_options(trained, file, options, err);
    config_free(&vouched);
    config_free(&overrides);
    return ok;
}

bool trained_from_arguments(Trained *trained, const Arguments *arguments, AdjustSettings adjust,
                            Error *err) {
    *trained = (Trained){0};
    PolicyPick pick = trained_pick(arguments);
    const char *place;
    Path file;
    return trained_place(&place, arguments, err) &&
           (place ? trained_find(&file, place, pick, err)
                  : find_unnamed(&file, pick, adjust != NULL, err)) &&
           trained_from_file(trained, file.text, arguments, adjust, err);
}

bool trained_is_given(const Arguments *arguments, const char *key) {
    const char *place = NULL;
    Config overrides = {0};
    Error ignored;
    bool given = sort_words(&place, &overrides, arguments, &ignored) && config_get(&overrides, key);
    config_free(&overrides);
    return given;
}

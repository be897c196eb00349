#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/signals.h"
#include "learner/checkpoint/replay_deltas.h"
#include "learner/report/console.h"
#include "tools/envs/trading/walk/walk.h"
#include "tools/jobs/jobs.h"
#include "tools/jobs/kept_arguments.h"
#include "tools/jobs/status_line.h"
#include "tools/jobs/store.h"

static const double LOOK_SECONDS = 0.05;

// A job's id is fold * seeds + seed.
typedef struct {
    const WalkForward *walk;
    JobPool *pool;
    int *missing, missing_count, added, finished;
    bool *resumed; // by id
    bool defined;  // a training has accepted the settings, and the definition is written
    StatusLine status;
} FoldJobs;

static Path seed_file(const WalkForward *walk, int fold, int seed, const char *kind) {
    Path name;
    text_format(name.text, sizeof name.text, "fold-%d/seed-%" PRId64 ".%s", fold + 1,
                walk->first_seed + seed, kind);
    return name;
}

Path walk_policy(const WalkForward *walk, int fold, int seed) {
    return seed_file(walk, fold, seed, "safetensors");
}

bool walk_has_policy(const WalkForward *walk, int fold, int seed) {
    return folder_has(&walk->dir.folder, walk_policy(walk, fold, seed).text);
}

bool walk_diverged(const WalkForward *walk, int fold, int seed) {
    return folder_has(&walk->dir.folder, seed_file(walk, fold, seed, "diverged").text);
}

static Path run_name(const WalkForward *walk, int id) {
    Path name;
    text_format(name.text, sizeof name.text, WALK_TRAININGS "/fold-%d-seed-%" PRId64,
                id / walk->seeds + 1, walk->first_seed + id % walk->seeds);
    return name;
}

static void add_job(FoldJobs *jobs, int id, bool may_resume) {
    const WalkForward *walk = jobs->walk;
    Config own = {0};
    char seed[32];
    text_format(seed, sizeof seed, "%" PRId64, walk->first_seed + id % walk->seeds);
    walk_fold_settings(&own, walk, id / walk->seeds);
    config_set(&own, "run.seed", seed, "");

    const char *words[OPTIONS_MAX_WORDS + 1] = {"--"};
    int count = 1;
    while ((words[count] = options_word(walk->arguments, count - 1))) count++;
    Buffer *settings = NEW_ARRAY(Buffer, own.count);
    for (int i = 0; i < own.count; i++) {
        buffer_print(&settings[i], "%s=%s", own.entries[i].key, own.entries[i].value);
        words[count++] = settings[i].data;
    }
    Path name = run_name(walk, id), run = folder_path(&walk->dir.folder, name.text);
    jobs->resumed[id] = may_resume && directory_exists(path_join(run.text, CHECKPOINT_FOLDER).text);
    if (!jobs->resumed[id]) store_remove(&walk->dir.folder, name.text);
    jobs_add(jobs->pool, id, words, run.text);
    for (int i = 0; i < own.count; i++) buffer_free(&settings[i]);
    free(settings);
    config_free(&own);
}

static bool define(FoldJobs *jobs, Error *err) {
    const WalkForward *walk = jobs->walk;
    if (jobs->defined) return true;
    jobs->defined = true;
    Buffer directory = {0};
    buffer_add_shell_word(&directory, walk->dir.path.text);
    console_say("%s: %d fold%s, %d seed%s; %d of the %d policies are still to train",
                walk->dir.path.text, walk->fold_count, walk->fold_count == 1 ? "" : "s",
                walk->seeds, walk->seeds == 1 ? "" : "s", jobs->missing_count,
                walk->fold_count * walk->seeds);
    if (!options_get(walk->arguments, "run-dir"))
        console_say("to resume, or to add later candles: rondo walk-forward --run-dir %s",
                    directory.data);
    buffer_free(&directory);
    return walk_write_definition(walk, err) &&
           kept_arguments_write(&walk->dir.folder, walk->arguments, WALK_KEPT_OPTIONS, err);
}

// Only the policy that validation picked is kept. That its file is there says that it is finished.
static bool keep_policy(FoldJobs *jobs, int id, Error *err) {
    const WalkForward *walk = jobs->walk;
    const Folder *folder = &walk->dir.folder;
    Path run = run_name(walk, id), name = walk_policy(walk, id / walk->seeds, id % walk->seeds);
    Buffer policy = {0};
    Path best = path_join(folder_path(folder, run.text).text, "best.safetensors");
    bool ok = file_read(&policy, best.text, SIZE_MAX / 2, err) &&
              folder_make(folder, path_parent(name.text).text, err) &&
              folder_write(folder, name.text, policy.data, policy.size, err);
    buffer_free(&policy);
    if (ok) store_remove(folder, run.text);
    jobs->finished += ok;
    return ok;
}

// It would only diverge again, and to leave it out would flatter. So the policy that validation had
// picked until then trades. Without one, the account holds what it has.
static bool keep_diverged(FoldJobs *jobs, const JobResult *result, Error *err) {
    const WalkForward *walk = jobs->walk;
    const Folder *folder = &walk->dir.folder;
    int fold = result->id / walk->seeds, seed = result->id % walk->seeds;
    Path run = run_name(walk, result->id), note = seed_file(walk, fold, seed, "diverged");
    char why[sizeof result->error.text + 1];
    text_format(why, sizeof why, "%s\n", result->error.text);
    console_warn("fold %d, seed %" PRId64 ": %s", fold + 1, walk->first_seed + seed,
                 result->error.text);
    if (!folder_make(folder, path_parent(note.text).text, err) ||
        !folder_write(folder, note.text, why, strlen(why), err))
        return false;
    if (file_exists(path_join(folder_path(folder, run.text).text, "best.safetensors").text))
        return keep_policy(jobs, result->id, err);
    store_remove(folder, run.text);
    jobs->finished++;
    return true;
}

static bool is_trained(const WalkForward *walk, int id) {
    int fold = id / walk->seeds, seed = id % walk->seeds;
    return walk_has_policy(walk, fold, seed) ||
           (walk_diverged(walk, fold, seed) &&
            !directory_exists(folder_path(&walk->dir.folder, run_name(walk, id).text).text));
}

static bool take_result(FoldJobs *jobs, const JobResult *result, Error *err) {
    const WalkForward *walk = jobs->walk;
    if (result->started && !define(jobs, err)) return false;
    if (result->ending == JOB_FINISHED)
        return define(jobs, err) && keep_policy(jobs, result->id, err);
    if (result->ending == JOB_DIVERGED)
        return define(jobs, err) && keep_diverged(jobs, result, err);
    if (signals_caught()) return true;
    // A checkpoint is bound to its files, which may have gained candles since.
    if (result->ending == JOB_REFUSED && jobs->resumed[result->id]) {
        add_job(jobs, result->id, false);
        return true;
    }
    *err = result->error;
    if (!jobs->defined) return false;
    return failure_in(err, "fold %d, seed %" PRId64, result->id / walk->seeds + 1,
                      walk->first_seed + result->id % walk->seeds);
}

static void show_progress(FoldJobs *jobs) {
    if (jobs->defined)
        status_line_show(&jobs->status, console_is_live(), "%d of %d policies trained, %d running",
                         jobs->finished, jobs->missing_count, jobs_running(jobs->pool));
}

// The first starts alone, so that a bad setting is one error and leaves nothing.
static bool run_jobs(FoldJobs *jobs, Error *err) {
    while (jobs->finished < jobs->missing_count) {
        int room = jobs->defined ? MAX(jobs_capacity(jobs->pool), 1) : 1;
        while (!signals_caught() && jobs->added < jobs->missing_count &&
               jobs_pending(jobs->pool) < room)
            add_job(jobs, jobs->missing[jobs->added++], true);
        if (jobs_pending(jobs->pool) == 0)
            return failure(err, "stopped; to resume: rondo walk-forward --run-dir %.700s",
                           jobs->walk->dir.path.text);
        JobResult result;
        if (jobs_wait(jobs->pool, LOOK_SECONDS, &result) && !take_result(jobs, &result, err))
            return false;
        if (jobs_has_started(jobs->pool, jobs->missing[0]) && !define(jobs, err)) return false;
        show_progress(jobs);
    }
    return define(jobs, err);
}

bool walk_train(const WalkForward *walk, Error *err) {
    const Folder *folder = &walk->dir.folder;
    int total = walk->fold_count * walk->seeds;
    FoldJobs jobs = {.walk = walk,
                     .missing = NEW_ARRAY(int, total),
                     .resumed = NEW_ARRAY(bool, total),
                     .status = status_line_begin()};
    for (int id = 0; id < total; id++)
        if (!is_trained(walk, id)) jobs.missing[jobs.missing_count++] = id;
    JobPoolSetup setup = {.total = jobs.missing_count,
                          .device = config_get(&walk->request.config, "run.device")};
    if (!walk->stored) store_remove(folder, WALK_TRAININGS); // they may have had other settings
    bool ok = options_get_int(&setup.jobs, walk->arguments, "jobs", 1, JOBS_MAX, err) &&
              folder_make(folder, WALK_TRAININGS, err) && (jobs.pool = jobs_open(&setup, err)) &&
              run_jobs(&jobs, err);
    jobs_close(jobs.pool);
    console_finish();
    if (ok || !folder_has(folder, WALK_DEFINITION)) store_remove(folder, WALK_TRAININGS);
    free(jobs.missing);
    free(jobs.resumed);
    return ok;
}

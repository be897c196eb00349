#include "tools/jobs/seeds.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/number.h"
#include "common/base/signals.h"
#include "common/base/stderr.h"
#include "learner/checkpoint/replay_deltas.h"
#include "learner/report/console.h"
#include "learner/run/run.h"
#include "learner/settings/command.h"
#include "learner/settings/request.h"
#include "tools/jobs/seed_scores.h"
#include "tools/jobs/status_line.h"
#include "tools/launch/streams.h"

static const double LOOK_SECONDS = 0.1, FIRST_LOOK_SECONDS = 0.002;

typedef struct {
    const Arguments *arguments;
    Request request;
    SeedGroup group;
    RunDir dir;
    Path existing; // the nearest directory at or above the group's that was there before
    // This seed starts alone, so that a bad setting is one error. If it had started before, its
    // config.ini is what the others follow.
    int leader;
    bool resumes;
    JobPool *pool;
    JobResult results[GROUP_MAX_SEEDS];
    bool ended[GROUP_MAX_SEEDS];
    StatusLine status;
} GroupRun;

bool seeds_wanted(const Arguments *arguments) {
    const char *directory = options_get(arguments, "run-dir");
    return options_get(arguments, "seeds") || (directory && group_is(directory));
}

static Path seed_directory(const GroupRun *run, int index) {
    return group_seed_directory(run->dir.path.text, run->group.seeds[index]);
}

static Path seed_settings(const GroupRun *run, int index) {
    return path_join(seed_directory(run, index).text, "config.ini");
}

// The plan ----------------------------------------------------------------------------------------

static bool check_arguments(const Arguments *arguments, Error *err) {
    static const char *const single[] = {"listen", "keys", "insecure", "control", "page"};
    for (int i = 0; i < COUNT_OF(single); i++) {
        const char *value = options_get(arguments, single[i]);
        if (value && !(text_equal(single[i], "page") && text_equal(value, "off")))
            return bad_input(err, "--%s is for a single run, and not for a group of seeds",
                             single[i]);
    }
    return streams_refuse(arguments, "seed", err);
}

static bool choose_seeds(GroupRun *run, Error *err) {
    SeedGroup *group = &run->group;
    const char *directory = run->dir.path.text,
               *text = config_get(&run->request.config, "run.seed");
    if (group_is(directory) && !group_read(group, directory, err)) return false;
    int count = group->count;
    int64_t first = count ? group->seeds[0] : 1;
    if (!options_get_int(&count, run->arguments, "seeds", 1, GROUP_MAX_SEEDS, err)) return false;
    if (text && (!number_read_int(&first, text) || first < 0))
        return bad_input(err, "run.seed must be a whole number, 0 or more, not \"%.80s\"", text);
    if (group->count && first != group->seeds[0])
        return bad_input(err, "the seeds of %.700s begin at run.seed=%" PRId64 ", not at %" PRId64,
                         directory, group->seeds[0], first);
    if (count < group->count)
        return bad_input(err, "%.700s has %d seeds; --seeds can add to them, but not take any away",
                         directory, group->count);
    for (int i = group->count; i < count; i++) {
        if (i > 0 && group->seeds[i - 1] == INT64_MAX)
            return bad_input(err, "run.seed is too large for %d seeds", count);
        group->seeds[i] = i ? group->seeds[i - 1] + 1 : first;
    }
    group->count = count;
    return true;
}

// A diverged seed would accept a lower algo.lr, which the others refuse. So it leads only if every
// seed that has started is one.
static void choose_leader(GroupRun *run) {
    for (int i = 0; i < run->group.count; i++) {
        if (!file_exists(seed_settings(run, i).text)) continue;
        bool diverged = file_exists(path_join(seed_directory(run, i).text, RUN_DIVERGED).text);
        if (!run->resumes || !diverged) run->leader = i;
        run->resumes = true;
        if (!diverged) return;
    }
}

static bool plan(GroupRun *run, Error *err) {
    const char *given = options_get(run->arguments, "run-dir");
    if (!check_arguments(run->arguments, err) ||
        !request_read(&run->request, run->arguments, err) ||
        !run_dir_reserve(&run->dir, given, err) || !run_dir_check_no_experiment(&run->dir, err))
        return false;
    if (run->dir.locked && folder_has(&run->dir.folder, CHECKPOINT_FOLDER))
        return bad_input(err, "%.800s holds a single run; name another --run-dir for a group",
                         given);
    if (!choose_seeds(run, err)) return false;
    if (run->dir.locked) choose_leader(run);

    run->existing = path_join(given ? given : "runs", ".");
    while (!directory_exists(run->existing.text)) run->existing = path_parent(run->existing.text);
    char name[64];
    request_name(name, sizeof name, &run->request);
    return run_dir_create(&run->dir, name, err);
}

// Only empty directories go, and only those that were made for this group.
static void remove_unused(const GroupRun *run) {
    struct stat place, kept;
    for (Path path = run->dir.path; stat(path.text, &place) == 0 &&
                                    stat(run->existing.text, &kept) == 0 &&
                                    !file_is_same(&place, &kept) && rmdir(path.text) == 0;)
        path = path_parent(path.text);
}

// The jobs ----------------------------------------------------------------------------------------

static bool is_passed_on(const Argument *item) {
    static const char *const own[] = {"seeds", "jobs", "run-dir", "page"};
    for (int i = 0; item->name && i < COUNT_OF(own); i++)
        if (text_equal(item->name, own[i])) return false;
    return item->name != NULL;
}

// `steps` is NULL, or the run.steps of a resumed leader. Then a new seed starts from the leader's
// config.ini, which has the schedules as any extension has left them.
static void add_seed(GroupRun *run, int index, const char *steps) {
    const Arguments *arguments = run->arguments;
    Buffer lines[OPTIONS_MAX_WORDS + 4] = {0};
    Buffer *line = lines;
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++)
        if (is_passed_on(item))
            buffer_print(line++, "--%s%s%s", item->name, item->value[0] ? "=" : "", item->value);
    buffer_print(line++, "--");
    if (steps && !file_exists(seed_settings(run, index).text)) {
        buffer_print(line++, "%s", seed_settings(run, run->leader).text);
    } else {
        for (int i = 0; options_word(arguments, i); i++)
            buffer_print(line++, "%s", options_word(arguments, i));
        if (steps) buffer_print(line++, "run.steps=%s", steps);
    }
    buffer_print(line++, "run.seed=%" PRId64, run->group.seeds[index]);

    const char *words[COUNT_OF(lines) + 1] = {0};
    for (int i = 0; lines + i < line; i++) words[i] = lines[i].data;
    jobs_add(run->pool, index, words, seed_directory(run, index).text);
    while (line > lines) buffer_free(--line);
}

static void await_job(GroupRun *run, double seconds) {
    JobResult result;
    if (!jobs_wait(run->pool, seconds, &result)) return;
    run->results[result.id] = result;
    run->ended[result.id] = true;
    if (result.ending != JOB_FINISHED && result.ending != JOB_STOPPED &&
        (result.started || result.id != run->leader))
        console_warn("seed %" PRId64 ": %s", run->group.seeds[result.id], result.error.text);
}

static bool start_leader(GroupRun *run, Error *err) {
    JobPoolSetup setup = {.total = run->group.count,
                          .device = config_get(&run->request.config, "run.device")};
    if (!options_get_int(&setup.jobs, run->arguments, "jobs", 1, JOBS_MAX, err) ||
        !(run->pool = jobs_open(&setup, err)))
        return false;
    run->status = status_line_begin();
    add_seed(run, run->leader, NULL);
    while (!run->ended[run->leader] && !jobs_has_started(run->pool, run->leader))
        await_job(run, FIRST_LOOK_SECONDS);
    const JobResult *result = &run->results[run->leader];
    if (!run->ended[run->leader] || result->started) return true;
    if (result->ending == JOB_STOPPED) return failure(err, "stopped before any seed had started");
    *err = result->error;
    return false;
}

static void say_how_to_resume(const GroupRun *run, const char *lead) {
    Buffer directory = {0};
    buffer_add_shell_word(&directory, run->dir.path.text);
    console_say("%s: rondo train --run-dir %s%s", lead, directory.data, learner_actor_options());
    buffer_free(&directory);
}

static bool start_others(GroupRun *run, Error *err) {
    Config settings = {0};
    bool ok = group_write(&run->group, &run->dir.folder, err) &&
              config_load(&settings, seed_settings(run, run->leader).text, err);
    if (ok) {
        const char *steps = config_get_text(&settings, "run.steps");
        console_say("%s: %d seed%s of %s on %s for %s steps, %d at once on %s", run->dir.path.text,
                    run->group.count, run->group.count == 1 ? "" : "s",
                    config_get_text(&settings, "algo.name"), config_get_text(&settings, "env.name"),
                    label_count(strtod(steps, NULL)).text, jobs_capacity(run->pool),
                    text_starts_with(config_get_text(&settings, "run.device"), "cuda") ? "cuda"
                                                                                       : "cpu");
        if (!run->resumes) say_how_to_resume(run, "if it stops, resume with");
        for (int i = 0; i < run->group.count; i++)
            if (i != run->leader) add_seed(run, i, run->resumes ? steps : NULL);
    }
    config_free(&settings);
    return ok;
}

static int count_endings(const GroupRun *run, JobEnding ending) {
    int count = 0;
    for (int i = 0; i < run->group.count; i++)
        count += run->ended[i] && run->results[i].ending == ending;
    return count;
}

static void show_progress(GroupRun *run) {
    if (signals_caught()) return;
    double share = 0;
    for (int i = 0; i < run->group.count; i++)
        share += (run->ended[i] ? 1 : jobs_progress(run->pool, i)) / run->group.count;
    status_line_show(&run->status, jobs_pending(run->pool) == 0,
                     "%3.0f%%  %d of %d seeds finished, %d running", floor(100 * share + 1e-6),
                     count_endings(run, JOB_FINISHED), run->group.count, jobs_running(run->pool));
}

static bool finish(GroupRun *run, Error *err) {
    for (bool told = false; jobs_pending(run->pool) > 0; show_progress(run)) {
        await_job(run, LOOK_SECONDS);
        if (told || !signals_caught()) continue;
        console_say("stopping: saving checkpoints%s", signals_how_to_quit());
        told = true;
    }
    console_finish();
    if (count_endings(run, JOB_STOPPED) > 0) {
        say_how_to_resume(run, "to resume");
        return failure(err, "stopped, with %d of %d seeds finished",
                       count_endings(run, JOB_FINISHED), run->group.count);
    }
    stderr_flush();
    seed_scores_print(&run->group, run->dir.path.text, run->results);
    int lost = run->group.count - count_endings(run, JOB_FINISHED);
    return lost == 0 || failure(err, "%d of %d seeds did not finish; see their train.log in %.700s",
                                lost, run->group.count, run->dir.path.text);
}

bool seeds_train(const Arguments *arguments, Error *err) {
    GroupRun *run = NEW(GroupRun);
    run->arguments = arguments;
    bool planned = plan(run, err);
    bool done = planned && start_leader(run, err) && start_others(run, err) && finish(run, err);
    jobs_close(run->pool);
    stderr_flush();
    run_dir_close(&run->dir);
    if (planned && !done) remove_unused(run);
    request_free(&run->request);
    free(run);
    return done;
}

// Trials run side by side and are recorded in order. Trial n is proposed, and stopped early, from
// the trials up to n - lag alone, so it waits for those.
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/number.h"
#include "learner/report/console.h"
#include "tools/jobs/store.h"
#include "tools/sweep/definition.h"
#include "tools/sweep/phases.h"
#include "tools/sweep/sweep_files.h"
#include "tools/sweep/tpe.h"

static const char TRIALS[] = "trials";

typedef struct {
    SearchPoint point;
    Training *trainings; // each variant in turn, for each repeat
} OpenTrial;

typedef struct {
    Runner *runner;
    Sweep *sweep;
    int total, keep, runs; // `runs` of a trial
    int proposed;
    OpenTrial *open; // by number; in use from the sweep's count up to `proposed`
    int *ranking;    // of the recorded trials
} TrialSearch;

static int visible_to(const TrialSearch *search, int trial) {
    const SweepDefinition *definition = &search->sweep->definition;
    return definition->grid ? 0 : MAX(trial - definition->lag + 1, 0);
}

static SearchPoint propose(const TrialSearch *search, int number) {
    const Sweep *sweep = search->sweep;
    const SweepDefinition *definition = &sweep->definition;
    if (definition->grid) return search_grid_point(&definition->space, number);
    int visible = visible_to(search, number), scored = 0;
    int *ranking = sweep_ranking(sweep, visible);
    SearchPoint *earlier = NEW_ARRAY(SearchPoint, number + 1);
    for (int i = 0; i < number; i++) {
        int trial = i < visible ? ranking[i] : i;
        earlier[i] = trial < sweep->count ? sweep->trials[trial].point : search->open[trial].point;
        scored += i < visible && sweep->trials[trial].ending <= ENDED_STOPPED;
    }
    SearchPoint point = tpe_propose(&definition->space, (uint64_t)definition->seed, number, earlier,
                                    number, scored);
    free(earlier);
    free(ranking);
    return point;
}

// A grid waits only so that ended trials do not pile up on the disk behind a slow one.
static bool may_open(const TrialSearch *search) {
    const Sweep *sweep = search->sweep;
    int most = sweep->definition.grid ? 4 * MAX(jobs_capacity(search->runner->pool), 1)
                                      : sweep->definition.lag;
    return search->proposed < search->total && search->proposed - sweep->count < most;
}

static Training *open_trial(TrialSearch *search) {
    const SweepDefinition *definition = &search->sweep->definition;
    int number = search->proposed++, variants = definition->variant_count;
    OpenTrial *trial = &search->open[number];
    trial->point = propose(search, number);
    trial->trainings = NEW_ARRAY(Training, search->runs);
    for (int i = 0; i < search->runs; i++) {
        Training *training = &trial->trainings[i];
        *training =
            (Training){.point = &trial->point,
                       .visible = visible_to(search, number),
                       .run = {.variant = i % variants,
                               .seed = definition_trial_seed(definition, number, i / variants)}};
        text_format(training->name, sizeof training->name, search->runs > 1 ? "%s/%d/%d" : "%s/%d",
                    TRIALS, number, i);
    }
    return trial->trainings;
}

// A run that follows one still in progress may turn out not to be needed, so it comes last.
static Training *choose_training(TrialSearch *search) {
    Training *uncertain = NULL;
    for (int t = search->sweep->count; t < search->proposed; t++) {
        Training *training = search->open[t].trainings, *end = training + search->runs;
        bool certain = true;
        for (; training < end && training->stage != TRAINING_NEW; training++)
            certain &= training->stage == TRAINING_ENDED;
        if (training < end && certain) return training;
        if (training < end && !uncertain) uncertain = training;
    }
    return may_open(search) ? open_trial(search) : uncertain;
}

// Cancels the runs after one that did not finish. Returns whether all have ended.
static bool settle(const TrialSearch *search, OpenTrial *trial) {
    bool needed = true, ended = true;
    for (int i = 0; i < search->runs; i++) {
        Training *training = &trial->trainings[i];
        if (!needed) runner_cancel(search->runner, training);
        needed &= training->stage < TRAINING_KILLED || training->run.ending == ENDED_FINISHED;
        ended &= training->stage == TRAINING_ENDED;
    }
    return ended;
}

static void close_trial(const TrialSearch *search, OpenTrial *trial) {
    for (int i = 0; i < search->runs; i++) free(trial->trainings[i].run.curve);
    free(trial->trainings);
}

static void remove_unless_kept(const char *name, void *context) {
    const TrialSearch *search = context;
    const Sweep *sweep = search->sweep;
    int64_t number = -1;
    if (!number_read_int(&number, name) || number < 0 || number >= sweep->count) return;
    for (int i = 0; i < MIN(search->keep, sweep->count); i++)
        if (search->ranking[i] == number && sweep->trials[number].ending == ENDED_FINISHED) return;
    store_remove(search->runner->folder, path_join(TRIALS, name).text);
}

static bool tidy(TrialSearch *search, Error *err) {
    free(search->ranking);
    search->ranking = sweep_ranking(search->sweep, search->sweep->count);
    return folder_list(search->runner->folder, TRIALS, remove_unless_kept, search, err);
}

static bool record(TrialSearch *search, OpenTrial *open, Error *err) {
    Trial trial = {.point = open->point, .runs = NEW_ARRAY(TrialRun, search->runs)};
    while (trial.ending == ENDED_FINISHED && trial.run_count < search->runs) {
        Training *training = &open->trainings[trial.run_count];
        trial.runs[trial.run_count++] = training->run;
        training->run.curve = NULL;
        trial.ending = training->run.ending;
        if (trial.ending == ENDED_FAILED) trial.error = memory_text(training->error.text);
    }
    close_trial(search, open);
    if (trial.error) console_warn("trial %d failed: %s", search->sweep->count, trial.error);
    return store_trial(search->sweep, &trial, search->runner->folder, err) && tidy(search, err);
}

static void show_progress(const TrialSearch *search) {
    const Sweep *sweep = search->sweep;
    int counts[ENDINGS] = {0};
    for (int t = 0; t < sweep->count; t++) counts[sweep->trials[t].ending]++;
    Buffer line = {0};
    buffer_print(&line, "%d of %d trials", sweep->count, search->total);
    for (int ending = ENDED_STOPPED; ending < ENDINGS; ending++)
        if (counts[ending])
            buffer_print(&line, ", %d %s", counts[ending], trial_ending_names[ending]);
    if (counts[ENDED_FINISHED])
        buffer_print(&line, "  best %.4g (trial %d)", sweep->trials[search->ranking[0]].score,
                     search->ranking[0]);
    runner_progress(search->runner, sweep->count == search->total, line.data);
    buffer_free(&line);
}

static bool advance(TrialSearch *search, Error *err) {
    for (int t = search->sweep->count; t < search->proposed; t++)
        if (settle(search, &search->open[t]) && t == search->sweep->count)
            return record(search, &search->open[t], err);
    Training *next = runner_has_room(search->runner) ? choose_training(search) : NULL;
    return next ? runner_start(search->runner, next, err) : runner_wait(search->runner, err);
}

bool sweep_search(Runner *runner, int total, int keep, Error *err) {
    Sweep *sweep = runner->sweep;
    TrialSearch search = {.runner = runner,
                          .sweep = sweep,
                          .total = total,
                          .keep = keep,
                          .runs = sweep->definition.variant_count * sweep->definition.repeats,
                          .proposed = sweep->count,
                          .open = NEW_ARRAY(OpenTrial, total)};
    // A kill may have left half a line.
    bool ok = store_trials(sweep, runner->folder, err) &&
              folder_make(runner->folder, TRIALS, err) && tidy(&search, err);
    while (ok && sweep->count < total)
        if ((ok = advance(&search, err))) show_progress(&search);
    runner_drain(runner);
    for (int t = sweep->count; t < search.proposed; t++) close_trial(&search, &search.open[t]);
    if (ok) sweep->best = search.ranking[0];
    free(search.ranking);
    free(search.open);
    if (ok && sweep->definition.variant_count > 1) ok = store_trials(sweep, runner->folder, err);
    return ok && (sweep->trials[sweep->best].ending == ENDED_FINISHED ||
                  failure(err, "every trial diverged or failed; see %.800s",
                          folder_path(runner->folder, "trials.jsonl").text));
}

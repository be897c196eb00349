// The best of many noisy scores is partly luck, so the winner is measured again.
#include <stdlib.h>

#include "common/base/memory.h"
#include "learner/report/console.h"
#include "tools/jobs/store.h"
#include "tools/sweep/definition.h"
#include "tools/sweep/phases.h"
#include "tools/sweep/sweep_files.h"

static const char FOLDER[] = "rescoring", LINES[] = "rescoring.jsonl";

typedef struct {
    Training training;
    int trial; // or UNTUNED
    double *score;
    bool recorded;
} FreshRun;

static void plan_run(FreshRun *run, Sweep *sweep, int index) {
    int variants = sweep->definition.variant_count;
    int variant = index / 2 % variants, seed = index / 2 / variants;
    bool untuned = index % 2;
    Rescoring *scores = &sweep->rescorings[variant];
    *run =
        (FreshRun){.training = {.point = untuned ? NULL : &sweep->trials[sweep->best].point,
                                .run = {.variant = variant,
                                        .seed = definition_fresh_seed(&sweep->definition, seed)}},
                   .trial = untuned ? UNTUNED : sweep->best,
                   .score = untuned ? &scores->untuned[seed] : &scores->best[seed]};
    text_format(run->training.name, sizeof run->training.name, "%s/trial%d-variant%d-seed%d",
                FOLDER, run->trial, variant, seed);
}

// Takes the scores that an earlier start has recorded, and cuts off any half line.
static bool recall(const Runner *runner, FreshRun *runs, int count, Error *err) {
    json_t *lines = store_read_lines(runner->folder, LINES, err);
    bool ok = lines;
    for (size_t i = 0; ok && i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i), *number = json_object_get(line, "trial");
        json_int_t trial = json_is_integer(number) ? json_integer_value(number) : UNTUNED;
        TrialRun stored;
        ok = run_of_json(&stored, line, &runner->sweep->definition, err) ||
             failure_in(err, "%.400s: line %zu", folder_path(runner->folder, LINES).text, i + 1);
        for (FreshRun *run = runs; ok && run < runs + count; run++)
            if (run->trial == trial && run->training.run.variant == stored.variant &&
                run->training.run.seed == stored.seed) {
                *run->score = stored.score;
                run->recorded = true;
            }
        free(stored.curve);
    }
    ok = ok && store_lines(runner->folder, LINES, json_incref(lines), err);
    json_decref(lines);
    return ok;
}

static bool record(const Runner *runner, FreshRun *run, Error *err) {
    const Training *training = &run->training;
    if (training->run.ending == ENDED_FAILED)
        console_warn("%s failed: %s", training->name, training->error.text);
    *run->score = training->run.score;
    run->recorded = true;
    json_t *line = run_to_json(&training->run);
    json_put(line, "trial", run->trial == UNTUNED ? json_null() : json_integer(run->trial));
    if (!store_line(runner->folder, LINES, line, err)) return false;
    store_remove(runner->folder, training->name);
    return true;
}

static bool train_all(Runner *runner, FreshRun *runs, int count, Error *err) {
    for (;;) {
        int done = 0;
        for (FreshRun *run = runs; run < runs + count; run++) {
            Training *training = &run->training;
            if (!run->recorded && training->stage == TRAINING_NEW && runner_has_room(runner) &&
                !runner_start(runner, training, err))
                return false;
            if (!run->recorded && training->stage == TRAINING_ENDED && !record(runner, run, err))
                return false;
            done += run->recorded;
        }
        char line[64];
        text_format(line, sizeof line, "%d of %d runs on fresh seeds", done, count);
        runner_progress(runner, done == count, line);
        if (done == count) return true;
        if (!runner_wait(runner, err)) return false;
    }
}

bool sweep_rescore(Runner *runner, Error *err) {
    Sweep *sweep = runner->sweep;
    int count = 2 * sweep->seeds * sweep->definition.variant_count;
    if (count == 0) return true;
    FreshRun *runs = NEW_ARRAY(FreshRun, count);
    for (int i = 0; i < count; i++) plan_run(&runs[i], sweep, i);
    bool ok = folder_make(runner->folder, FOLDER, err) && recall(runner, runs, count, err) &&
              train_all(runner, runs, count, err);
    runner_drain(runner);
    if (ok) store_remove(runner->folder, FOLDER);
    for (int i = 0; i < count; i++) free(runs[i].training.run.curve);
    free(runs);
    return ok;
}

#include "tools/sweep/sweep_files.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "tools/jobs/store.h"
#include "tools/sweep/definition.h"
#include "tools/sweep/result.h"
#include "tools/sweep/scoring.h"
#include "tools/sweep/tpe.h"

static const char TRIALS[] = "trials.jsonl";

const char *const trial_ending_names[ENDINGS] = {"finished", "stopped", "diverged", "failed"};

// Trials ------------------------------------------------------------------------------------------

json_t *point_to_json(const SearchSpace *space, const SearchPoint *point) {
    json_t *json = json_made(json_object());
    Label label;
    for (int i = 0; i < space->count; i++)
        json_put(json, space->dimensions[i].key,
                 json_of_text(dimension_text(&space->dimensions[i], point->values[i], &label)));
    return json;
}

json_t *run_to_json(const TrialRun *run) {
    json_t *steps = json_made(json_array()), *returns = json_made(json_array());
    for (int i = 0; i < run->count; i++) {
        json_add(steps, json_integer(run->curve[i].steps));
        json_add(returns, json_real(run->curve[i].mean_return));
    }
    return json_made(json_pack("{si sI ss so so so}", "variant", run->variant, "seed",
                               (json_int_t)run->seed, "state", trial_ending_names[run->ending],
                               "score", json_of_number(run->score), "steps", steps, "returns",
                               returns));
}

bool run_of_json(TrialRun *run, const json_t *json, const SweepDefinition *definition, Error *err) {
    *run = (TrialRun){.seed = json_integer_value(json_object_get(json, "seed"))};
    const json_t *steps = json_object_get(json, "steps"),
                 *returns = json_object_get(json, "returns");
    int ending = 0;
    if (!json_get_int(&run->variant, json, "variant", 0, definition->variant_count - 1, err) ||
        !json_get_choice(&ending, json, "state", trial_ending_names, ENDINGS, err))
        return false;
    run->ending = (TrialEnding)ending;
    run->count = (int)json_array_size(steps);
    run->curve = NEW_ARRAY(TrialEvaluation, run->count + 1);
    bool whole = (run->count > 0) == (run->ending <= ENDED_STOPPED);
    for (int i = 0; i < run->count; i++) {
        const json_t *value = json_array_get(returns, (size_t)i);
        int64_t at = json_integer_value(json_array_get(steps, (size_t)i));
        run->curve[i] = (TrialEvaluation){at, json_number_value(value)};
        whole &= json_is_number(value) && at > 0 && at < INT64_MAX / 4;
    }
    if (!whole) return bad_input(err, "a curve is damaged");
    run->score = run_score(run, definition->scores_curve);
    return true;
}

static json_t *trial_to_json(const Sweep *sweep, int number) {
    const Trial *trial = &sweep->trials[number];
    json_t *runs = json_made(json_array());
    for (int i = 0; i < trial->run_count; i++) json_add(runs, run_to_json(&trial->runs[i]));
    json_t *json = json_made(
        json_pack("{si ss so so so}", "trial", number, "state", trial_ending_names[trial->ending],
                  "score", json_of_number(trial->score), "settings",
                  point_to_json(&sweep->definition.space, &trial->point), "runs", runs));
    if (trial->error) json_put(json, "error", json_of_text(trial->error));
    return json;
}

static bool trial_of_json(Trial *trial, int number, const json_t *json,
                          const SweepDefinition *definition, Error *err) {
    const SearchSpace *space = &definition->space;
    const json_t *settings = json_object_get(json, "settings");
    int most = definition->variant_count * definition->repeats;
    const json_t *runs = json_get_array(json, "runs", most, err);
    if (!runs || !json_get_int(&number, json, "trial", number, number, err)) return false;
    for (int i = 0; i < space->count; i++) {
        const char *text = json_string_value(json_object_get(settings, space->dimensions[i].key));
        if (!text || !dimension_read(&trial->point.values[i], &space->dimensions[i], text))
            return bad_input(err, "%s has no value that is tuned", space->dimensions[i].key);
    }
    const char *error = json_string_value(json_object_get(json, "error"));
    if (error) trial->error = memory_text(error);
    trial->runs = NEW_ARRAY(TrialRun, most);
    while (trial->ending == ENDED_FINISHED && trial->run_count < most) {
        const json_t *item = json_array_get(runs, (size_t)trial->run_count);
        TrialRun *run = &trial->runs[trial->run_count++];
        if (!run_of_json(run, item, definition, err)) return false;
        trial->ending = run->ending;
    }
    return true;
}

static Trial *add_trial(Sweep *sweep) {
    sweep->trials = memory_resize(sweep->trials, (size_t)(sweep->count + 1) * sizeof(Trial));
    sweep->trials[sweep->count] = (Trial){0};
    return &sweep->trials[sweep->count++];
}

bool store_trial(Sweep *sweep, const Trial *trial, const Folder *folder, Error *err) {
    *add_trial(sweep) = *trial;
    sweep_update_scores(sweep);
    return store_line(folder, TRIALS, trial_to_json(sweep, sweep->count - 1), err);
}

bool store_trials(const Sweep *sweep, const Folder *folder, Error *err) {
    json_t *lines = json_made(json_array());
    for (int i = 0; i < sweep->count; i++) json_add(lines, trial_to_json(sweep, i));
    return store_lines(folder, TRIALS, lines, err);
}

// The directory -----------------------------------------------------------------------------------

static bool read_definition(Sweep *sweep, const Folder *folder, Error *err) {
    json_t *json = store_read_json(folder, SWEEP_DEFINITION, err);
    return json && (definition_of_json(&sweep->definition, json, err) ||
                    failure_in(err, "%.400s", folder_path(folder, SWEEP_DEFINITION).text));
}

static bool read_trials(Sweep *sweep, const Folder *folder, Error *err) {
    json_t *lines = store_read_lines(folder, TRIALS, err);
    bool ok = lines && (json_array_size(lines) <= TPE_MAX_TRIALS ||
                        bad_input(err, "a sweep has at most %d trials", TPE_MAX_TRIALS));
    for (int i = 0; ok && i < (int)json_array_size(lines); i++)
        ok = trial_of_json(add_trial(sweep), i, json_array_get(lines, (size_t)i),
                           &sweep->definition, err) ||
             failure_in(err, "%.400s: line %d", folder_path(folder, TRIALS).text, i + 1);
    json_decref(lines);
    if (ok) sweep_update_scores(sweep);
    return ok;
}

static bool read_result(Sweep *sweep, const Folder *folder, Error *err) {
    if (!folder_has(folder, SWEEP_RESULT)) return true;
    json_t *json = store_read_json(folder, SWEEP_RESULT, err);
    bool ok = json && (result_of_json(sweep, json, err) ||
                       failure_in(err, "%.400s", folder_path(folder, SWEEP_RESULT).text));
    json_decref(json);
    return ok;
}

bool sweep_is(const char *directory) {
    return file_exists(path_join(directory, SWEEP_DEFINITION).text);
}

bool sweep_read(Sweep *sweep, const char *directory, Error *err) {
    Folder folder;
    if (!folder_open(&folder, directory, err)) return false;
    bool ok = read_definition(sweep, &folder, err) && read_trials(sweep, &folder, err) &&
              read_result(sweep, &folder, err);
    folder_close(&folder);
    return ok;
}

void sweep_free(Sweep *sweep) {
    for (int t = 0; t < sweep->count; t++) {
        Trial *trial = &sweep->trials[t];
        for (int r = 0; r < trial->run_count; r++) free(trial->runs[r].curve);
        free(trial->runs);
        free(trial->error);
    }
    free(sweep->trials);
    definition_free(&sweep->definition);
    *sweep = (Sweep){0};
}

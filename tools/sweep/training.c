#include "tools/sweep/training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/signals.h"
#include "learner/checkpoint/replay_deltas.h"
#include "learner/report/console.h"
#include "tools/jobs/store.h"
#include "tools/sweep/definition.h"
#include "tools/sweep/scoring.h"

// So many failures end a trial, and so many mishaps of the machine end the sweep.
enum { MAX_FAILURES = 2, MAX_MISHAPS = 20, MAX_EVALUATION_BYTES = 1 << 28 };

static const double LOOK_SECONDS = 0.01;

// The words ---------------------------------------------------------------------------------------

PRINTF_LIKE(2, 3) static void add_word(TrainingWords *words, const char *format, ...) {
    CHECK(words->arguments.count < OPTIONS_MAX_WORDS);
    char **word = &words->owned[words->owned_count++];
    va_list args;
    va_start(args, format);
    CHECK(vasprintf(word, format, args) >= 0);
    va_end(args);
    words->arguments.items[words->arguments.count++] = (Argument){NULL, *word};
}

static bool sets_tuned_key(const char *word, const SearchSpace *space) {
    for (int i = 0; i < space->count; i++) {
        const char *key = space->dimensions[i].key;
        if (text_starts_with(word, key) && word[strlen(key)] == '=') return true;
    }
    return false;
}

// A word that replaces another may leave other settings without effect (idle_settings.h). Variants
// and choices should be free to, so they stand twice.
void training_words(TrainingWords *words, const Runner *runner, const SearchPoint *point,
                    int variant) {
    const SweepDefinition *definition = &runner->sweep->definition;
    const char *word;
    for (int i = 0; (word = options_word(runner->arguments, i)); i++)
        if (!point || !sets_tuned_key(word, &definition->space)) add_word(words, "%s", word);
    const Config *settings = &definition->variants[variant];
    for (int i = 0; i < 2 * settings->count; i++)
        add_word(words, "%s=%s", settings->entries[i / 2].key, settings->entries[i / 2].value);
    for (int i = 0; point && i < definition->space.count; i++) {
        const Dimension *dimension = &definition->space.dimensions[i];
        Label label;
        const char *value = dimension_text(dimension, point->values[i], &label);
        add_word(words, "%s=%s", dimension->key, value);
        if (dimension->scale == SCALE_CHOICES) add_word(words, "%s=%s", dimension->key, value);
    }
}

void training_words_free(TrainingWords *words) {
    while (words->owned_count) free(words->owned[--words->owned_count]);
}

// Starting ----------------------------------------------------------------------------------------

static Path directory_of(const Runner *runner, const Training *training) {
    Path own = folder_path(runner->folder, training->name);
    return training->short_steps ? path_join(own.text, "short") : own;
}

static bool is_for_actors(const Argument *item) {
    return item->name && (text_equal(item->name, "allow-env") || text_equal(item->name, "python") ||
                          text_equal(item->name, "env-pickle"));
}

static void add_job(Runner *runner, Training *training, bool may_resume) {
    TrainingWords words = {0};
    const Arguments *given = runner->arguments;
    for (const Argument *item = given->items; item < given->items + given->count; item++)
        if (is_for_actors(item)) add_word(&words, "--%s=%s", item->name, item->value);
    add_word(&words, "--");
    training_words(&words, runner, training->point, training->run.variant);
    add_word(&words, "run.seed=%" PRId64, training->run.seed);
    if (training->short_steps) {
        add_word(&words, "run.steps=%" PRId64, training->short_steps);
        add_word(&words, "run.horizon=%" PRId64, training->horizon);
    }
    Path checkpoint = path_join(directory_of(runner, training).text, CHECKPOINT_FOLDER);
    if (!may_resume || !directory_exists(checkpoint.text))
        store_remove(runner->folder, training->name);
    training->job = runner->jobs_added++;
    training->stage = TRAINING_RUNNING;
    training->bytes_read = 0;
    training->next = runner->first;
    runner->first = training;
    jobs_add(runner->pool, training->job, (const char *const *)words.owned,
             directory_of(runner, training).text);
    training_words_free(&words);
}

static void set_ending(const Runner *runner, Training *training, TrialEnding ending) {
    TrialRun *run = &training->run;
    run->ending = ending;
    if (ending > ENDED_STOPPED) run->count = 0;
    run->score = run_score(run, runner->sweep->definition.scores_curve);
}

static bool plan(const Runner *runner, Training *training, Error *err) {
    TrainingWords words = {0};
    training_words(&words, runner, training->point, training->run.variant);
    Experiment experiment;
    bool ok = experiment_load(&experiment, &words.arguments, err);
    if (ok && experiment.eval_rounds == 0)
        ok = bad_input(err, "trials are scored by their evaluations, so eval.episodes cannot be 0");
    if (ok && experiment.rounds / experiment.eval_rounds > SWEEP_MAX_EVALUATIONS)
        ok = bad_input(err, "a trial may have at most %d evaluations; raise eval.every",
                       SWEEP_MAX_EVALUATIONS);
    if (ok) {
        training->steps = experiment.rounds * round_steps(&experiment.shape);
        training->eval_steps = experiment.eval_rounds * round_steps(&experiment.shape);
        training->horizon = experiment.run.horizon;
    }
    experiment_free(&experiment);
    training_words_free(&words);
    return ok;
}

bool runner_start(Runner *runner, Training *training, Error *err) {
    if (!definition_check_source(&runner->sweep->definition, runner->arguments, err)) return false;
    if (plan(runner, training, &training->error)) {
        add_job(runner, training, !training->only_starts);
    } else {
        set_ending(runner, training, ENDED_FAILED);
        training->stage = TRAINING_ENDED;
    }
    return true;
}

// Following ---------------------------------------------------------------------------------------

static bool falls_short(const Runner *runner, const Training *training, int64_t steps) {
    const TrialRun *run = &training->run;
    double best = -INFINITY;
    for (int i = 0; i < run->count; i++) best = fmax(best, run->curve[i].mean_return);
    return best <
           stopping_bar(runner->sweep, training->visible, run->variant, steps, training->steps);
}

// Returns whether it decides how the training ends. A resumed run repeats some evaluations.
static bool take_evaluation(const Runner *runner, Training *training, const json_t *line) {
    TrialRun *run = &training->run;
    const json_t *value = json_object_get(line, "mean_return");
    int64_t steps = json_integer_value(json_object_get(line, "steps"));
    if (steps <= (run->count ? run->curve[run->count - 1].steps : 0)) return false;
    if (!json_is_number(value)) {
        set_ending(runner, training, ENDED_DIVERGED);
        return true;
    }
    run->curve = memory_resize(run->curve, (size_t)(run->count + 1) * sizeof *run->curve);
    run->curve[run->count++] = (TrialEvaluation){steps, json_number_value(value)};
    if (!falls_short(runner, training, steps)) return false;
    set_ending(runner, training, ENDED_STOPPED);
    return true;
}

// Likewise. A resumed run cuts the file, so it is read from its start.
static bool take_evaluations(const Runner *runner, Training *training) {
    Path path = path_join(directory_of(runner, training).text, "evaluations.jsonl");
    struct stat info;
    if (stat(path.text, &info) != 0 || (size_t)info.st_size == training->bytes_read) return false;
    Buffer text = {0};
    Error ignored;
    bool decided = false;
    if (file_read(&text, path.text, MAX_EVALUATION_BYTES, &ignored) && text.size)
        for (const char *at = text.data, *end; !decided && (end = strchr(at, '\n')); at = end + 1) {
            json_t *line = json_loadb(at, (size_t)(end - at), 0, NULL);
            if (!line) break;
            decided = take_evaluation(runner, training, line);
            json_decref(line);
        }
    training->bytes_read = text.size;
    buffer_free(&text);
    return decided;
}

static void kill_job(Runner *runner, Training *training) {
    jobs_kill(runner->pool, training->job);
    training->stage = TRAINING_KILLED;
}

void runner_cancel(Runner *runner, Training *training) {
    if (training->stage == TRAINING_RUNNING) kill_job(runner, training);
    if (training->stage == TRAINING_NEW) training->stage = TRAINING_ENDED;
}

// Ending ------------------------------------------------------------------------------------------

// Evaluations run beside training, so chance decides which of the last ones a run writes before it
// breaks. If a missing one could stop the run, a run that ends there tells whether it does.
static void seek_missing_stop(Runner *runner, Training *training) {
    const TrialRun *run = &training->run;
    int64_t steps = run->count ? run->curve[run->count - 1].steps : 0;
    while ((steps += training->eval_steps) < training->steps)
        if (falls_short(runner, training, steps)) {
            training->short_steps = steps;
            add_job(runner, training, false);
            return;
        }
    set_ending(runner, training, training->broke_as);
}

static void take_break(Runner *runner, Training *training, TrialEnding ending) {
    if (!training->short_steps) training->broke_as = ending;
    if (training->short_steps || training->only_starts)
        set_ending(runner, training, training->broke_as);
    else
        seek_missing_stop(runner, training);
}

// What the machine causes, such as a kill or a full disk, must not count against the settings.
static bool take_failure(Runner *runner, Training *training, const JobResult *result, Error *err) {
    training->error = result->error;
    char *text = training->error.text, *advice = strstr(text, "; to reproduce it");
    if (advice) *advice = '\0'; // its file does not last
    bool killed = result->ending == JOB_STOPPED || (!advice && strstr(text, "by signal 9 "));
    bool no_memory = strstr(text, "enough memory") || strstr(text, " of memory");
    bool is_machines = killed || strstr(text, directory_of(runner, training).text) ||
                       (!training->only_starts && no_memory);
    bool refused = training->only_starts && result->ending == JOB_REFUSED;
    if (is_machines && ++training->mishaps == MAX_MISHAPS)
        return failure(err, "%s failed %d times: %.800s", training->name, MAX_MISHAPS, text);
    if (!is_machines && (refused || ++training->failures >= MAX_FAILURES))
        take_break(runner, training, ENDED_FAILED);
    else
        add_job(runner, training, killed && !training->only_starts);
    return true;
}

static Training *take_training(Runner *runner, int job) {
    Training **link = &runner->first;
    while ((*link)->job != job) link = &(*link)->next;
    Training *training = *link;
    *link = training->next;
    return training;
}

static bool take_result(Runner *runner, const JobResult *result, Error *err) {
    Training *training = take_training(runner, result->id);
    bool decided = training->stage == TRAINING_KILLED;
    training->stage = TRAINING_ENDED;
    training->bytes_read = 0;
    if (decided || (training->only_starts ? result->started : take_evaluations(runner, training)))
        return true;
    const TrialRun *run = &training->run;
    int64_t reached = run->count ? run->curve[run->count - 1].steps : 0;
    if (result->ending == JOB_DIVERGED)
        take_break(runner, training, ENDED_DIVERGED);
    else if (result->ending != JOB_FINISHED)
        return take_failure(runner, training, result, err);
    else if (reached < (training->short_steps ? training->short_steps : training->steps))
        return failure(err,
                       "%s has no evaluation at its end; if episodes never end, set "
                       "eval.max_steps",
                       training->name);
    else if (training->short_steps)
        seek_missing_stop(runner, training);
    else
        set_ending(runner, training, ENDED_FINISHED);
    return true;
}

bool runner_wait(Runner *runner, Error *err) {
    JobResult result;
    bool ended = jobs_wait(runner->pool, LOOK_SECONDS, &result);
    if (signals_caught()) {
        if (ended) take_training(runner, result.id);
        return failure(err,
                       "stopped after %d trials; the same command resumes, with --run-dir %.700s",
                       runner->sweep->count, runner->folder->path.text);
    }
    if (ended && !take_result(runner, &result, err)) return false;
    for (Training *training = runner->first; training; training = training->next)
        if (training->stage == TRAINING_RUNNING && jobs_has_started(runner->pool, training->job) &&
            (training->only_starts || take_evaluations(runner, training)))
            kill_job(runner, training);
    return true;
}

void runner_drain(Runner *runner) {
    if (runner->first && signals_caught())
        console_say("stopping: saving checkpoints%s", signals_how_to_quit());
    for (Training *training = runner->first; training && !signals_caught();
         training = training->next)
        kill_job(runner, training);
    for (JobResult result; runner->first;)
        if (jobs_wait(runner->pool, 1, &result)) take_training(runner, result.id);
}

bool runner_has_room(const Runner *runner) {
    return jobs_pending(runner->pool) < MAX(jobs_capacity(runner->pool), 1);
}

void runner_progress(Runner *runner, bool is_last, const char *text) {
    status_line_show(&runner->status, is_last, "%s", text);
    if (is_last) console_finish();
}

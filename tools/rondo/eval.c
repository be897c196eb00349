#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "tools/eval/evaluation.h"
#include "tools/rondo/commands.h"

enum { MAX_EPISODES = 1000000, MAX_THREADS = 1024, USUAL_MAX_STEPS = 1000000 };

static const Option eval_options[] = {
    {"episodes", "N", "episodes to play (default: 200)"},
    {"seed", "N", "picks the episodes (default: 1)"},
    {"max-steps", "N", "cut an episode that lasts this long (default: 1000000)"},
    {"threads", "N", "threads to play on; the scores do not depend on it (default: all cores)"},
    {"latest", NULL, "take the run's latest policy, and not its best"},
    {"trades", "FILE.csv", "write a trading policy's fills"},
    ALLOW_ENV_OPTION,
    PYTHON_OPTION,
    TIMEOUT_OPTION,
    {"json", NULL, "print one JSON object"},
    {0},
};

static const Command eval_command = {
    .name = "rondo eval",
    .usage = "[DIR | FILE.safetensors] [env.key=value ...]",
    .summary = "Scores a run's best policy, acting greedily in test episodes that training never "
               "saw.\nA trading policy plays its test span once. The default is the newest run "
               "under ./runs.",
    .options = eval_options,
};

typedef struct {
    char name[RONDO_NAME_SIZE + 16];
    double value;
} Measure;

// What both forms of the report list, in order.
typedef struct {
    Measure items[8 + RONDO_MAX_FIGURES];
    int count;
} Measures;

static Measures measures_of(const Scores *scores, const RondoSpec *spec) {
    Measures measures = {
        .items = {{"mean_return", scores->means[EPISODE_RETURN]},
                  {"std_return", scores->deviation},
                  {"stderr_return", scores->standard_error},
                  {"min_return", scores->min},
                  {"max_return", scores->max},
                  {"mean_length", scores->means[EPISODE_LENGTH]}},
        .count = 6,
    };
    for (uint32_t i = 0; i < spec->figure_count; i++) {
        const char *name = spec->figures[i];
        bool taken = text_equal(name, "return") || text_equal(name, "length");
        Measure *measure = &measures.items[measures.count++];
        text_format(measure->name, sizeof measure->name, "mean_%s%s", taken ? "env." : "", name);
        measure->value = scores->means[EPISODE_FIGURES + i];
    }
    return measures;
}

static void print_text(const Trained *trained, const ScoreSetup *setup, const Scores *scores) {
    Path path = trained->path;
    text_make_printable(path.text);
    printf("%s: %s after %s steps, %d episode%s\n", path.text, trained->task->env->name,
           label_count((double)trained->policy.steps).text, setup->episodes,
           setup->episodes == 1 ? "" : "s");
    Measures measures = measures_of(scores, &trained->task->spec);
    int width = 0;
    for (int i = 0; i < measures.count; i++)
        width = MAX(width, (int)strlen(measures.items[i].name));
    for (int i = 0; i < measures.count; i++) {
        const Measure *item = &measures.items[i];
        if (isnan(item->value))
            printf("  %-*s  no value\n", width, item->name);
        else
            printf("  %-*s  %.6g\n", width, item->name, item->value);
    }
    if (scores->cut_episodes)
        printf("%d of them were cut after %" PRId64 " steps, so their figures are 0 or left out\n",
               scores->cut_episodes, setup->max_steps);
}

static bool print_json(const Evaluation *evaluation, Error *err) {
    const Trained *trained = evaluation->trained;
    json_t *json =
        json_pack("{s:o, s:s, s:I, s:I, s:i, s:i}", "policy", json_of_text(trained->path.text),
                  "env", trained->task->env->name, "steps", (json_int_t)trained->policy.steps,
                  "seed", (json_int_t)evaluation->setup.seed, "episodes",
                  evaluation->setup.episodes, "cut_episodes", evaluation->scores.cut_episodes);
    Measures measures = measures_of(&evaluation->scores, &trained->task->spec);
    for (const Measure *item = measures.items; item < measures.items + measures.count; item++)
        json_put(json, item->name, json_of_number(item->value));
    CHECK(json_object_update(json, evaluation->json) == 0);
    return json_print_line(json, err);
}

static bool read_setup(ScoreSetup *setup, const Arguments *arguments, Error *err) {
    int seed = 1, max_steps = USUAL_MAX_STEPS;
    *setup = (ScoreSetup){.episodes = 200, .threads = host_cores()};
    bool ok = options_get_int(&setup->episodes, arguments, "episodes", 1, MAX_EPISODES, err) &&
              options_get_int(&setup->threads, arguments, "threads", 1, MAX_THREADS, err) &&
              options_get_int(&max_steps, arguments, "max-steps", 1, INT_MAX, err) &&
              options_get_int(&seed, arguments, "seed", 0, INT_MAX, err);
    setup->seed = (uint64_t)seed;
    setup->max_steps = max_steps;
    return ok;
}

static bool evaluate(const Trained *trained, const ScoreSetup *setup, const Arguments *arguments,
                     Error *err) {
    Evaluation evaluation = {.trained = trained,
                             .setup = *setup,
                             .trades = options_get(arguments, "trades"),
                             .json = json_object()};
    bool ok = evaluation_run(&evaluation, err);
    if (ok && options_get(arguments, "json")) {
        ok = print_json(&evaluation, err);
    } else if (ok) {
        print_text(trained, &evaluation.setup, &evaluation.scores);
        if (evaluation.text.data) printf("%s", evaluation.text.data);
    }
    buffer_free(&evaluation.text);
    json_decref(evaluation.json);
    return ok;
}

bool command_eval(int argc, char **argv, Error *err) {
    Arguments arguments;
    if (!options_parse(&arguments, &eval_command, argc, argv, err)) return false;
    if (arguments.answered) return true;
    ScoreSetup setup;
    if (!read_setup(&setup, &arguments, err)) return false;
    Trained trained;
    bool ok = trained_from_arguments(&trained, &arguments, err) &&
              evaluate(&trained, &setup, &arguments, err);
    trained_close(&trained);
    return ok;
}

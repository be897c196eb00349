#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "tools/rondo/commands.h"
#include "tools/rondo/scores.h"

enum { MAX_EPISODES = 1000000, MAX_THREADS = 1024, MAX_EPISODE_STEPS = 1000000 };

static const Option eval_options[] = {
    {"episodes", "N", "episodes to play (default: 200)"},
    {"seed", "N", "picks the episodes (default: 1)"},
    {"threads", "N", "threads to play on; the scores do not depend on it (default: all cores)"},
    {"latest", NULL, "take the run's latest policy, and not its best"},
    ALLOW_ENV_OPTION,
    {"json", NULL, "print one JSON object"},
    {0},
};

static const Command eval_command = {
    .name = "rondo eval",
    .usage = "[DIR | FILE.safetensors] [env.key=value ...]",
    .summary = "Scores a run's best policy, acting greedily in test episodes that training never "
               "saw.\nThe default is the newest run under ./runs.",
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
    for (int i = 0; i < measures.count; i++)
        printf("  %-*s  %.6g\n", width, measures.items[i].name, measures.items[i].value);
    if (scores->cut_episodes)
        printf("%d of them were cut after %" PRId64 " steps, and their figures count as 0\n",
               scores->cut_episodes, setup->max_steps);
}

// A path is any bytes, but JSON is UTF-8.
static json_t *json_of_path(Path path) {
    json_t *json = json_string(path.text);
    if (json) return json;
    for (char *at = path.text; *at; at++)
        if ((unsigned char)*at > 0x7f) *at = '?';
    return json_string(path.text);
}

static bool print_json(const Trained *trained, const ScoreSetup *setup, const Scores *scores,
                       Error *err) {
    json_t *json = json_pack("{s:o, s:s, s:I, s:I, s:i, s:i}", "policy",
                             json_of_path(trained->path), "env", trained->task->env->name, "steps",
                             (json_int_t)trained->policy.steps, "seed", (json_int_t)setup->seed,
                             "episodes", setup->episodes, "cut_episodes", scores->cut_episodes);
    Measures measures = measures_of(scores, &trained->task->spec);
    bool ok = json != NULL;
    for (int i = 0; ok && i < measures.count; i++)
        ok = !json_object_set_new(json, measures.items[i].name, json_real(measures.items[i].value));
    ok = ok && json_dumpf(json, stdout, JSON_REAL_PRECISION(10)) == 0 && putchar('\n') != EOF;
    json_decref(json);
    return ok || failure(err, "cannot write the scores to standard output");
}

static bool read_setup(ScoreSetup *setup, const Arguments *arguments, Error *err) {
    int seed = 1;
    *setup = (ScoreSetup){.episodes = 200, .threads = host_cores(), .max_steps = MAX_EPISODE_STEPS};
    bool ok = options_get_int(&setup->episodes, arguments, "episodes", 1, MAX_EPISODES, err) &&
              options_get_int(&setup->threads, arguments, "threads", 1, MAX_THREADS, err) &&
              options_get_int(&seed, arguments, "seed", 0, INT_MAX, err);
    setup->seed = (uint64_t)seed;
    return ok;
}

static bool evaluate(const Trained *trained, const ScoreSetup *setup, bool as_json, Error *err) {
    Scores scores;
    if (!scores_measure(&scores, trained, setup, err)) return false;
    if (as_json) return print_json(trained, setup, &scores, err);
    print_text(trained, setup, &scores);
    return true;
}

bool command_eval(int argc, char **argv, Error *err) {
    Arguments arguments;
    if (!options_parse(&arguments, &eval_command, argc, argv, err)) return false;
    if (arguments.answered) return true;
    ScoreSetup setup;
    if (!read_setup(&setup, &arguments, err)) return false;
    Trained trained;
    bool ok = trained_from_arguments(&trained, &arguments, err) &&
              evaluate(&trained, &setup, options_get(&arguments, "json") != NULL, err);
    trained_close(&trained);
    return ok;
}

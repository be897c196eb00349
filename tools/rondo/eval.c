#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/registry.h"
#include "actor/rollout/env_runner.h"
#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/number.h"
#include "common/base/text.h"
#include "common/data/critic_state.h"
#include "common/policy/heads.h"
#include "tools/envs/extras.h"
#include "tools/eval/episode_table.h"
#include "tools/rondo/commands.h"

enum { MAX_EPISODES = 1000000, MAX_THREADS = 1024, USUAL_MAX_STEPS = 1000000 };

static const Option eval_options[] = {
    {"episodes", "N", "episodes to play (default: 200)"},
    {"seed", "N", "picks the episodes, and the samples (default: 1)"},
    {"max-steps", "N", "cut an episode that lasts this long (default: 1000000)"},
    {"threads", "N", "the most threads to play on; no score depends on it (default: all cores)"},
    LATEST_OPTION,
    {"sample", NULL, "sample the actions from the policy, and do not act greedily"},
    {"epsilon", "P",
     "with --sample, a Q-policy's chance of a random action (default: " EVAL_EPSILON ")"},
    {"noise", "STD", "with --sample, the noise on a deterministic actor (default: " EVAL_NOISE ")"},
    {"opponent", "WHO",
     "in a game of two: scripted, random, stubborn, self, or another run or policy file (default: "
     "as in training)"},
    {"table", "FILE.csv", "write a row for each episode"},
    {"paths", "FILE.csv", "write a row for each move of each drone"},
    {"plot", "FILE",
     "plot the score against drones, devices and flying time, as FILE.svg or FILE.csv; may be "
     "given again"},
    {"trades", "FILE.csv", "write a trading policy's fills"},
    ALLOW_ENV_OPTION,
    PYTHON_OPTION,
    PICKLE_OPTION,
    TIMEOUT_OPTION,
    ALLOW_CHANGED_ENV_OPTION,
    {"json", NULL, "print one JSON object"},
    {0},
};

const Command eval_command = {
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
} EvalMetric;

// What both forms of the report list, in order.
typedef struct {
    EvalMetric items[8 + RONDO_MAX_FIGURES];
    int count;
} EvalMetrics;

static EvalMetrics metrics_of(const Scores *scores, const RondoSpec *spec) {
    EvalMetrics metrics = {
        .items = {{"mean_return", scores->means[EPISODE_RETURN]},
                  {"std_return", scores->std},
                  {"stderr_return", scores->standard_error},
                  {"min_return", scores->min},
                  {"max_return", scores->max},
                  {"mean_length", scores->means[EPISODE_LENGTH]}},
        .count = 6,
    };
    for (uint32_t i = 0; i < spec->figure_count; i++) {
        const char *name = spec->figures[i];
        bool taken = text_equal(name, "return") || text_equal(name, "length");
        EvalMetric *metric = &metrics.items[metrics.count++];
        text_format(metric->name, sizeof metric->name, "mean_%s%s", taken ? "env." : "", name);
        metric->value = scores->means[EPISODE_METRICS + i];
    }
    return metrics;
}

static const char *name_of_opponent(const ScoreSetup *setup) {
    return setup->rival ? setup->rival->path.text : opponent_names[setup->opponent];
}

static void print_sides(const ScoreSetup *setup, const Scores *scores) {
    printf("against %s%s:\n  side      wins   draws  losses  return\n",
           path_printable(name_of_opponent(setup)).text, setup->rival ? "" : " opponents");
    for (int i = 0; i < SIDES; i++) {
        const SideResults *side = &scores->sides[i];
        printf("  %-6s %7" PRId64 " %7" PRId64 " %7" PRId64 "  %.6g\n", side_names[i], side->wins,
               side->draws, side->losses, side->mean_return);
    }
}

static void print_text(const Trained *trained, const ScoreSetup *setup, const Scores *scores) {
    printf("%s: %s after %s steps, %d episode%s%s\n", path_printable(trained->path.text).text,
           trained->task->env->name, label_count((double)trained->policy.steps).text,
           setup->episodes, setup->episodes == 1 ? "" : "s",
           setup->sampling ? " with sampled actions" : "");
    EvalMetrics metrics = metrics_of(scores, &trained->task->spec);
    int width = 0;
    for (int i = 0; i < metrics.count; i++) width = MAX(width, (int)strlen(metrics.items[i].name));
    for (int i = 0; i < metrics.count; i++) {
        const EvalMetric *item = &metrics.items[i];
        if (isnan(item->value))
            printf("  %-*s  no value\n", width, item->name);
        else
            printf("  %-*s  %.6g\n", width, item->name, item->value);
    }
    if (setup->opponent != OPPONENT_SELF) print_sides(setup, scores);
    if (scores->cut_episodes)
        printf("%d of them were cut after %" PRId64 " steps, and %s\n", scores->cut_episodes,
               setup->max_steps,
               env_metrics_so_far(trained->task->env) ? "count as they then stood"
                                                      : "give only their returns and lengths");
}

static void put_sides(json_t *json, const EvalReport *report) {
    json_put(json, "opponent", json_of_text(name_of_opponent(&report->setup)));
    for (int i = 0; i < MATCH_METRICS; i++) {
        MatchMetric metric = match_metric(report->scores.sides, i);
        json_put(json, metric.name,
                 metric.is_count ? json_integer((json_int_t)metric.value)
                                 : json_of_number(metric.value));
    }
}

static bool print_json(const EvalReport *report, Error *err) {
    const Trained *trained = report->trained;
    json_t *json =
        json_pack("{s:o, s:s, s:I, s:I, s:i, s:i}", "policy", json_of_text(trained->path.text),
                  "env", trained->task->env->name, "steps", (json_int_t)trained->policy.steps,
                  "seed", (json_int_t)report->setup.seed, "episodes", report->setup.episodes,
                  "cut_episodes", report->scores.cut_episodes);
    json_put(json, "sampled", json_boolean(report->setup.sampling));
    EvalMetrics metrics = metrics_of(&report->scores, &trained->task->spec);
    for (const EvalMetric *item = metrics.items; item < metrics.items + metrics.count; item++)
        json_put(json, item->name, json_of_number(item->value));
    if (report->setup.opponent != OPPONENT_SELF) put_sides(json, report);
    CHECK(json_object_update(json, report->json) == 0);
    return json_print_line(json, err);
}

static bool read_setup(ScoreSetup *setup, const Arguments *arguments, Error *err) {
    int seed = EVAL_SEED, max_steps = USUAL_MAX_STEPS;
    *setup = (ScoreSetup){.episodes = 200, .threads = host_cores()};
    bool ok = options_get_int(&setup->episodes, arguments, "episodes", 1, MAX_EPISODES, err) &&
              options_get_int(&setup->threads, arguments, "threads", 1, MAX_THREADS, err) &&
              options_get_int(&max_steps, arguments, "max-steps", 1, INT_MAX, err) &&
              options_get_int(&seed, arguments, "seed", 0, INT_MAX, err);
    setup->seed = (uint64_t)seed;
    setup->max_steps = max_steps;
    setup->cut_is_chosen = options_get(arguments, "max-steps") != NULL;
    return ok;
}

// `applies` is whether the policy's head takes the option.
static bool read_sampling_option(double *value, const Arguments *arguments, const char *name,
                                 const char *initial, double max, bool applies, Error *err) {
    const char *given = options_get(arguments, name);
    if (given && !options_get(arguments, "sample"))
        return bad_input(err, "--%s has no effect without --sample", name);
    if (given && !applies)
        return bad_input(err, "--%s has no effect on this kind of policy; leave it out", name);
    const char *text = given ? given : initial;
    return (number_read_real(value, text) && *value >= 0 && *value <= max) ||
           bad_input(err, "--%s must be a number from 0 to %g, not \"%.80s\"", name, max, text);
}

static bool read_sampling(Exploration *sampling, HeadKind head, const Arguments *arguments,
                          Error *err) {
    double epsilon = 0, noise = 0;
    if (!read_sampling_option(&epsilon, arguments, "epsilon", EVAL_EPSILON, 1,
                              head == HEAD_EPSILON_GREEDY, err) ||
        !read_sampling_option(&noise, arguments, "noise", EVAL_NOISE, 10, head == HEAD_TANH, err))
        return false;
    *sampling = head_sampling(head, epsilon, noise);
    return true;
}

// Another policy, which plays in this one's environment.
typedef struct {
    Trained trained; // without a task
    Exploration sampling;
} RivalPolicy;

static bool open_rival(RivalPolicy *rival, const char *place, const Trained *trained, Error *err) {
    Trained *other = &rival->trained;
    if (!directory_exists(place) && !file_exists(place))
        return bad_input(err,
                         "\"%.200s\" is none of scripted, random, stubborn and self, and no "
                         "run or policy file",
                         place);
    if (!trained_find(&other->path, place, PICK_BEST, err) ||
        !policy_file_read(&other->policy, other->path.text, err))
        return false;
    rival->sampling = head_sampling(other->policy.spec.head, strtod(EVAL_EPSILON, NULL),
                                    strtod(EVAL_NOISE, NULL));
    Spaces spaces;
    task_spaces(trained->task, &spaces);
    spaces = spaces_of_policy(&spaces);
    return spaces_match(&other->policy.spec.spaces, &spaces, err) ||
           bad_input(err, "%.200s cannot play this game: %.700s", other->path.text, err->text);
}

static bool choose_opponent(ScoreSetup *setup, RivalPolicy *rival, const Trained *trained,
                            const char *given, Error *err) {
    const Task *task = trained->task;
    if (!given) return trained_opponent(&setup->opponent, trained, err);
    if (task->spec.agents != SIDES)
        return bad_input(err, "--opponent needs a game of exactly two agents, and %s has %u",
                         task->env->name, task->spec.agents);
    while (setup->opponent < OPPONENT_POLICY && !text_equal(given, opponent_names[setup->opponent]))
        setup->opponent++;
    if (setup->opponent != OPPONENT_POLICY) return true;
    setup->rival = &rival->trained;
    if (setup->sampling) setup->rival_sampling = &rival->sampling;
    return open_rival(rival, given, trained, err) || failure_in(err, "--opponent");
}

static bool evaluate(const Trained *trained, const ScoreSetup *setup, const Arguments *arguments,
                     Error *err) {
    const RondoEnv *env = trained->task->env;
    const EnvExtras *extras = env_extras(env);
    if (options_get(arguments, "trades") && !extras->writes_trades)
        return bad_input(err, "--trades is for the trading environment, not %s", env->name);
    if (setup->opponent != OPPONENT_SELF && setup->episodes < SIDES)
        return bad_input(err, "--episodes must be at least 2, for a game on each side");
    if ((options_get(arguments, "paths") || options_get(arguments, "plot")) &&
        !extras->writes_flights)
        return bad_input(err, "--paths and --plot are for drones, not %s", env->name);
    const char *table = options_get(arguments, "table");
    if (table && !output_check(table, &episode_table_kind, err)) return failure_in(err, "--table");
    Buffer results = {0};
    EvalReport report = {.trained = trained,
                         .setup = *setup,
                         .trades = options_get(arguments, "trades"),
                         .arguments = arguments,
                         .json = json_object()};
    if (table) report.setup.results = &results;
    bool ok = extras->evaluate ? extras->evaluate(&report, err)
                               : scores_measure(&report.scores, trained, &report.setup, err);
    if (ok && table) ok = episode_table_write(table, &report, err) || failure_in(err, "--table");
    if (ok && options_get(arguments, "json")) {
        ok = print_json(&report, err);
    } else if (ok) {
        print_text(trained, &report.setup, &report.scores);
        if (report.text.data) printf("%s", report.text.data);
    }
    buffer_free(&results);
    buffer_free(&report.text);
    json_decref(report.json);
    return ok;
}

bool command_eval(const Arguments *arguments, Error *err) {
    ScoreSetup setup;
    if (!read_setup(&setup, arguments, err)) return false;
    Trained trained;
    RivalPolicy rival = {0};
    Exploration sampling;
    if (options_get(arguments, "sample")) setup.sampling = &sampling;
    bool ok = trained_from_arguments(&trained, arguments, NULL, err) &&
              read_sampling(&sampling, trained.policy.spec.head, arguments, err) &&
              choose_opponent(&setup, &rival, &trained, options_get(arguments, "opponent"), err) &&
              evaluate(&trained, &setup, arguments, err);
    trained_close(&rival.trained);
    trained_close(&trained);
    return ok;
}

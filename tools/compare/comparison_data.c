// A comparison for programs: JSON and CSV.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/json.h"
#include "common/base/number.h"
#include "tools/chart/estimates.h"
#include "tools/chart/markup.h"
#include "tools/compare/comparison.h"

static const char *const outcome_names[] = {
    [OUTCOME_TOO_FEW_SEEDS] = "too few seeds",
    [OUTCOME_CANNOT_TELL] = "cannot tell",
    [OUTCOME_FIRST_BETTER] = "first",
    [OUTCOME_SECOND_BETTER] = "second",
};

static json_t *group_json(const ScoredGroup *scored) {
    json_t *runs = json_made(json_array()), *curves = json_made(json_object());
    for (int i = 0; i < scored->group->count; i++) {
        const SeedRun *run = &scored->group->runs[i];
        int64_t seed;
        bool has_seed = number_read_int(&seed, config_get_text(&run->settings, "run.seed"));
        json_add(runs,
                 json_made(json_pack("{so so ss so}", "directory", json_of_text(run->directory),
                                     "seed", has_seed ? json_integer(seed) : json_null(), "state",
                                     seed_state_names[run->state], "score",
                                     json_of_number(scored->scores[i]))));
    }
    for (int axis = 0; axis < CURVE_AXES; axis++)
        json_put(curves, curve_axis_names[axis], mean_curve_json(&scored->means[axis]));
    return json_made(
        json_pack("{so so so si so so so so}", "name", json_of_text(scored->group->name), "steps",
                  json_of_number(scored->steps), "seconds", json_of_number(scored->seconds),
                  "diverged", scored->summary.diverged, "mean", estimate_json(scored->summary.mean),
                  "iqm", estimate_json(scored->summary.iqm), "runs", runs, "curves", curves));
}

void comparison_write_json(Buffer *out, const Comparison *comparison) {
    json_t *groups = json_made(json_array()), *pairs = json_made(json_array());
    for (int g = 0; g < comparison->runs.count; g++)
        json_add(groups, group_json(&comparison->groups[g]));
    for (int i = 0; i < comparison->pair_count; i++) {
        const GroupPair *pair = &comparison->pairs[i];
        json_add(pairs, json_made(json_pack(
                            "{si si so so ss ss}", "first", pair->first, "second", pair->second,
                            "probability", estimate_json(pair->result.probability), "p_value",
                            json_of_number(pair->result.p_value), "outcome",
                            outcome_names[pair->result.outcome], "conclusion", pair->conclusion)));
    }
    json_t *notes = comparison->runs.notes;
    json_t *json = json_made(json_pack(
        "{ss so sb so so sO so so}", "format", "rondo compare 1", "metric",
        json_of_text(comparison->rule.metric), "minimize", comparison->rule.minimize, "score",
        json_of_text(comparison->score), "groups", groups, "differences", comparison->differences,
        "pairs", pairs, "notes", notes ? json_incref(notes) : json_array()));
    char *text = json_dumps(json, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    CHECK(text);
    buffer_print(out, "%s\n", text);
    free(text);
    json_decref(json);
}

// `which` is a seed, the other group of a pair, or a setting's key.
static void write_row(Buffer *out, const char *kind, const char *group, const char *which, double x,
                      Estimate estimate, const char *text) {
    buffer_print(out, "%s,", kind);
    markup_csv_cell(out, group);
    buffer_print(out, ",");
    markup_csv_cell(out, which);
    const double numbers[] = {x, estimate.value, estimate.low, estimate.high};
    for (int i = 0; i < COUNT_OF(numbers); i++)
        buffer_print(out, isfinite(numbers[i]) ? ",%.12g" : ",", numbers[i]);
    buffer_print(out, ",");
    markup_csv_cell(out, text);
    buffer_print(out, "\n");
}

static void write_group_rows(Buffer *out, const ScoredGroup *scored) {
    const RunGroup *group = scored->group;
    write_row(out, "mean", group->name, NULL, scored->steps, scored->summary.mean, NULL);
    write_row(out, "iqm", group->name, NULL, scored->steps, scored->summary.iqm, NULL);
    for (int i = 0; i < group->count; i++)
        write_row(out, "seed", group->name, config_get(&group->runs[i].settings, "run.seed"), NAN,
                  (Estimate){scored->scores[i], NAN, NAN}, seed_state_names[group->runs[i].state]);
    for (int axis = 0; axis < CURVE_AXES; axis++)
        for (int p = 0; p < scored->means[axis].count; p++) {
            ChartPoint point = scored->means[axis].points[p];
            write_row(out, "curve", group->name, curve_axis_names[axis], point.x,
                      (Estimate){point.y, point.low, point.high}, NULL);
        }
}

void comparison_write_csv(Buffer *out, const Comparison *comparison) {
    const RunGroup *groups = comparison->runs.groups;
    const Estimate none = {NAN, NAN, NAN};
    buffer_print(out, "kind,group,which,x,value,low,high,text\n");
    write_row(out, "score", NULL, comparison->rule.metric, NAN, none, comparison->score);
    size_t i;
    const char *key;
    json_t *values, *value;
    json_array_foreach(comparison->runs.notes, i, value)
        write_row(out, "note", NULL, NULL, NAN, none, json_string_value(value));
    json_object_foreach(comparison->differences, key, values) {
        json_array_foreach(values, i, value)
            write_row(out, "setting", groups[i].name, key, NAN, none, json_string_value(value));
    }
    for (int p = 0; p < comparison->pair_count; p++) {
        const GroupPair *pair = &comparison->pairs[p];
        write_row(out, "probability", groups[pair->first].name, groups[pair->second].name, NAN,
                  pair->result.probability, outcome_names[pair->result.outcome]);
    }
    for (int g = 0; g < comparison->runs.count; g++) write_group_rows(out, &comparison->groups[g]);
}

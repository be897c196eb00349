#include "tools/compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/config/env_paths.h"
#include "tools/compare/scores.h"

#define OTHER_LENGTH 1.05 // rounding up to whole rounds seldom adds more

static bool check_groups(const RunGroups *runs, Error *err) {
    if (runs->count > COMPARE_MAX_GROUPS)
        return bad_input(err, "these runs form %d groups, and at most %d can be compared",
                         runs->count, COMPARE_MAX_GROUPS);
    const char *first = config_get_text(&runs->groups[0].runs[0].settings, "env.name");
    for (int g = 1; g < runs->count; g++) {
        const char *other = config_get_text(&runs->groups[g].runs[0].settings, "env.name");
        if (!env_names_match(first, other))
            return bad_input(err,
                             "%.200s is on %.200s and %.200s on %.200s: scores in different "
                             "environments cannot be compared",
                             runs->groups[0].name, first, runs->groups[g].name, other);
    }
    return true;
}

static bool read_group(ScoredGroup *scored, const char *metric, Error *err) {
    const RunGroup *group = scored->group;
    scored->curves = NEW_ARRAY(SeedCurve, group->count);
    scored->scores = NEW_ARRAY(double, group->count);
    for (int i = 0; i < group->count; i++) {
        const SeedRun *run = &group->runs[i];
        if (!seed_curve_read(&scored->curves[i], run, metric, err)) return false;
        if (scored->curves[i].count == 0 && run->state != SEED_DIVERGED)
            return bad_input(err,
                             "%.600s has no %s%s; --metric takes a key of evaluations.jsonl, or "
                             "train/KEY for one of metrics.jsonl, such as train/recent_return",
                             run->directory, metric, run->state == SEED_FINISHED ? "" : " yet");
    }
    return true;
}

// The last step that all the group's seeds in that state have reached.
static double common_end(const ScoredGroup *scored, SeedState state) {
    double end = INFINITY;
    for (int i = 0; i < scored->group->count; i++) {
        const SeedCurve *curve = &scored->curves[i];
        if (curve->state == state)
            end = fmin(end, curve->samples[curve->count - 1].at[AGAINST_STEPS]);
    }
    return end;
}

static bool score_group(Comparison *comparison, ScoredGroup *scored, double limit, Error *err) {
    const RunGroup *group = scored->group;
    double end = fmin(limit, common_end(scored, SEED_FINISHED));
    int counted = 0;
    bool cut = false;
    for (int i = 0; i < group->count; i++) {
        const SeedCurve *curve = &scored->curves[i];
        scored->scores[i] = NAN;
        if (curve->state == SEED_DIVERGED) continue;
        int used = 0;
        double sum = 0;
        for (; used < curve->count && curve->samples[used].at[AGAINST_STEPS] <= end; used++)
            sum += curve->samples[used].value;
        if (used == 0)
            return bad_input(err, "%.600s has no %s by step %.0f, where scores are taken",
                             group->runs[i].directory, comparison->rule.metric, end);
        CurveSample last = curve->samples[used - 1];
        scored->scores[i] = comparison->rule.average ? sum / used : last.value;
        scored->steps += last.at[AGAINST_STEPS];
        scored->seconds += last.at[AGAINST_SECONDS];
        cut |= used < curve->count;
        counted++;
    }
    scored->steps = counted ? scored->steps / counted : NAN;
    scored->seconds = counted ? scored->seconds / counted : NAN;
    if (cut && end < limit)
        run_groups_note(&comparison->runs,
                        "The seeds of %s differ in length, so each is scored at %.0f steps.",
                        group->name, end);
    scored->summary = scores_summarize(scored->scores, group->count, comparison->rule.minimize);
    for (int axis = 0; axis < CURVE_AXES; axis++)
        scored->means[axis] = seed_curves_mean(scored->curves, group->count, axis);
    return true;
}

static bool changes_the_task(const char *key, const char *metric) {
    if (text_starts_with(key, "env.")) return !text_equal(key, "env.name");
    return text_starts_with(metric, "eval/") && text_starts_with(key, "eval.") &&
           !text_equal(key, "eval.every") && !text_equal(key, "eval.envs");
}

// A run of an early release has no record of its files.
static bool other_data(const RunGroup *a, const RunGroup *b) {
    return a->runs->data[0] && b->runs->data[0] && !text_equal(a->runs->data, b->runs->data);
}

static bool other_task(const Comparison *comparison, int a, int b) {
    const char *key;
    json_t *values;
    json_object_foreach(comparison->differences, key, values) {
        if (changes_the_task(key, comparison->rule.metric) &&
            !json_equal(json_array_get(values, (size_t)a), json_array_get(values, (size_t)b)))
            return true;
    }
    return other_data(&comparison->runs.groups[a], &comparison->runs.groups[b]);
}

// What may have won it for the winner belongs in the same sentence.
static void name_winner(const Comparison *comparison, GroupPair *pair, int winner, int loser) {
    double ratio = comparison->groups[winner].steps / comparison->groups[loser].steps;
    char length[64] = "";
    if (ratio > OTHER_LENGTH)
        text_format(length, sizeof length, ", with %.3g times the steps", ratio);
    text_format(pair->conclusion, sizeof pair->conclusion, "%c beats %c%s%s.", 'A' + winner,
                'A' + loser, length,
                other_task(comparison, winner, loser) ? ", but their tasks differ" : "");
}

static void compare_pair(const Comparison *comparison, GroupPair *pair) {
    const ScoredGroup *a = &comparison->groups[pair->first], *b = &comparison->groups[pair->second];
    pair->result = scores_compare(a->scores, a->group->count, b->scores, b->group->count,
                                  comparison->rule.minimize, comparison->pair_count);
    int first = 'A' + pair->first, second = 'A' + pair->second;
    char *text = pair->conclusion;
    size_t size = sizeof pair->conclusion;
    switch (pair->result.outcome) {
    case OUTCOME_TOO_FEW_SEEDS:
        text_format(text, size, "Cannot tell %c from %c: too few seeds. It takes %d of each.",
                    first, second, stats_seeds_needed(comparison->pair_count));
        break;
    case OUTCOME_CANNOT_TELL:
        text_format(text, size, "Cannot tell %c from %c: the difference may be chance.", first,
                    second);
        break;
    case OUTCOME_FIRST_BETTER: name_winner(comparison, pair, pair->first, pair->second); break;
    case OUTCOME_SECOND_BETTER: name_winner(comparison, pair, pair->second, pair->first); break;
    }
}

static void note_states(RunGroups *runs, double limit) {
    for (int g = 0; g < runs->count; g++)
        for (SeedState state = SEED_UNFINISHED; state <= SEED_DIVERGED; state++) {
            const RunGroup *group = &runs->groups[g];
            Buffer seeds = {0};
            for (int i = 0; i < group->count; i++)
                if (group->runs[i].state == state)
                    buffer_print(&seeds, "%s%s", seeds.size ? ", " : "",
                                 config_get_text(&group->runs[i].settings, "run.seed"));
            const char *plural = seeds.size && strchr(seeds.data, ',') ? "s" : "";
            if (seeds.size && state == SEED_DIVERGED)
                run_groups_note(runs,
                                "In %s, seed%s %s diverged. Such a seed ranks last, and a number "
                                "that would need its score is unknown.",
                                group->name, plural, seeds.data);
            else if (seeds.size)
                run_groups_note(runs,
                                "In %s, seed%s %s did not finish, so no run is scored past %.0f "
                                "steps.",
                                group->name, plural, seeds.data, limit);
            buffer_free(&seeds);
        }
}

static void note_differences(Comparison *comparison) {
    RunGroups *runs = &comparison->runs;
    Buffer keys = {0};
    const char *key;
    json_t *values;
    json_object_foreach(comparison->differences, key, values) {
        if (changes_the_task(key, comparison->rule.metric))
            buffer_print(&keys, "%s%s", keys.size ? ", " : "", key);
    }
    double shortest = INFINITY, longest = 0;
    bool data_differs = false, against_itself = false;
    for (int g = 0; g < runs->count; g++) {
        const SeedRun *run = runs->groups[g].runs;
        shortest = fmin(shortest, comparison->groups[g].steps);
        longest = fmax(longest, comparison->groups[g].steps);
        data_differs |= other_data(&runs->groups[g], runs->groups);
        against_itself |= text_equal(config_get_text(&run->settings, "eval.opponent"), "self");
    }
    if (data_differs) buffer_print(&keys, "%sthe contents of their files", keys.size ? ", " : "");
    if (keys.size)
        run_groups_note(runs, "The groups were not scored on the same task: they differ in %s.",
                        keys.data);
    buffer_free(&keys);
    if (longest > OTHER_LENGTH * shortest)
        run_groups_note(runs,
                        "The groups were scored at different lengths, from %.0f to %.0f steps; "
                        "--steps evens them.",
                        shortest, longest);
    if (against_itself)
        run_groups_note(runs, "A score with eval.opponent=self does not show a policy's strength.");
}

bool comparison_make(Comparison *comparison, Error *err) {
    RunGroups *runs = &comparison->runs;
    const ScoreRule *rule = &comparison->rule;
    if (!check_groups(runs, err)) return false;
    comparison->groups = NEW_ARRAY(ScoredGroup, runs->count);
    double limit = rule->steps > 0 ? rule->steps : INFINITY;
    for (int g = 0; g < runs->count; g++) {
        comparison->groups[g].group = &runs->groups[g];
        if (!read_group(&comparison->groups[g], rule->metric, err)) return false;
        limit = fmin(limit, common_end(&comparison->groups[g], SEED_UNFINISHED));
    }
    note_states(runs, limit);
    for (int g = 0; g < runs->count; g++)
        if (!score_group(comparison, &comparison->groups[g], limit, err)) return false;
    comparison->differences = run_groups_differences(runs);
    note_differences(comparison);
    text_format(comparison->score, sizeof comparison->score, "%s %s %s; %s is better",
                strchr(rule->metric, '/') + 1, rule->average ? "averaged over each" : "at the last",
                text_starts_with(rule->metric, "eval/") ? "evaluation" : "line of metrics",
                rule->minimize ? "lower" : "higher");

    comparison->pair_count = runs->count * (runs->count - 1) / 2;
    GroupPair *pair = comparison->pairs = NEW_ARRAY(GroupPair, comparison->pair_count + 1);
    for (int first = 0; first < runs->count; first++)
        for (int second = first + 1; second < runs->count; second++, pair++) {
            *pair = (GroupPair){.first = first, .second = second};
            compare_pair(comparison, pair);
        }
    return true;
}

void comparison_free(Comparison *comparison) {
    for (int g = 0; comparison->groups && g < comparison->runs.count; g++) {
        ScoredGroup *scored = &comparison->groups[g];
        for (int i = 0; scored->curves && i < scored->group->count; i++)
            free(scored->curves[i].samples);
        free(scored->curves);
        free(scored->scores);
    }
    free(comparison->groups);
    free(comparison->pairs);
    json_decref(comparison->differences);
    run_groups_free(&comparison->runs);
}

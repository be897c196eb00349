#include "tools/sweep/result.h"

#include <math.h>

#include "tools/chart/estimates.h"
#include "tools/sweep/definition.h"
#include "tools/sweep/sweep_files.h"

void result_settle(Sweep *sweep) {
    int variants = sweep->definition.variant_count;
    for (int v = 0; sweep->seeds && v < variants; v++) {
        Rescoring *scores = &sweep->rescorings[v];
        scores->comparison =
            stats_compare(scores->best, sweep->seeds, scores->untuned, sweep->seeds, variants);
    }
    sweep->finished = true;
}

static int count_outcomes(const Sweep *sweep, SeedOutcome outcome) {
    int count = 0;
    for (int v = 0; sweep->seeds && v < sweep->definition.variant_count; v++)
        count += sweep->rescorings[v].comparison.outcome == outcome;
    return count;
}

static const char *outcome_name(bool better, bool worse) {
    if (better) return worse ? "mixed" : "better";
    return worse ? "worse" : "cannot tell";
}

static const char *variant_outcome(const Rescoring *scores) {
    SeedOutcome outcome = scores->comparison.outcome;
    return outcome_name(outcome == OUTCOME_FIRST_BETTER, outcome == OUTCOME_SECOND_BETTER);
}

void sweep_print_variant(Buffer *out, const SweepDefinition *definition, int variant) {
    const Config *config = &definition->variants[variant];
    buffer_add(out, "", 0);
    for (int i = 0; i < config->count; i++)
        buffer_print(out, "%s%s=%s", i ? " " : "", config->entries[i].key,
                     config->entries[i].value);
}

void sweep_print_conclusion(Buffer *out, const Sweep *sweep) {
    int seeds = sweep->seeds, variants = sweep->definition.variant_count;
    int better = count_outcomes(sweep, OUTCOME_FIRST_BETTER);
    int worse = count_outcomes(sweep, OUTCOME_SECOND_BETTER);
    if (seeds == 0)
        buffer_print(out, "The best trial was not scored again, and its own score flatters it");
    else if (count_outcomes(sweep, OUTCOME_TOO_FEW_SEEDS))
        buffer_print(out,
                     "To tell the best trial from the untuned settings takes --seeds %d or more",
                     stats_seeds_needed(variants));
    else if (better + worse == 0)
        buffer_print(out, "%d fresh seeds cannot tell the best trial from the untuned settings",
                     seeds);
    else if (variants == 1)
        buffer_print(out, "On %d fresh seeds, the best trial is %s than the untuned settings",
                     seeds, better ? "better" : "worse");
    else
        buffer_print(out,
                     "On %d fresh seeds, the best trial is better than the untuned settings in %d "
                     "of %d variants, worse in %d, and cannot be told from them in %d",
                     seeds, better, variants, worse, variants - better - worse);
}

static json_t *scores_to_json(const double *scores, int count) {
    json_t *array = json_made(json_array());
    for (int i = 0; i < count; i++) json_add(array, json_of_number(scores[i]));
    return array;
}

static json_t *variant_to_json(const Sweep *sweep, int variant) {
    const Rescoring *scores = &sweep->rescorings[variant];
    Buffer name = {0};
    sweep_print_variant(&name, &sweep->definition, variant);
    json_t *json = json_made(
        json_pack("{so so so so so ss}", "name", json_of_text(name.data), "best",
                  scores_to_json(scores->best, sweep->seeds), "untuned",
                  scores_to_json(scores->untuned, sweep->seeds), "probability",
                  json_of_number(scores->comparison.probability.value), "p_value",
                  json_of_number(scores->comparison.p_value), "outcome", variant_outcome(scores)));
    buffer_free(&name);
    return json;
}

json_t *result_to_json(const Sweep *sweep) {
    const SweepDefinition *definition = &sweep->definition;
    const Trial *best = &sweep->trials[sweep->best];
    json_t *seeds = json_made(json_array()), *variants = json_made(json_array());
    for (int i = 0; i < sweep->seeds; i++)
        json_add(seeds, json_integer(definition_fresh_seed(definition, i)));
    for (int v = 0; sweep->seeds && v < definition->variant_count; v++)
        json_add(variants, variant_to_json(sweep, v));
    Buffer conclusion = {0};
    sweep_print_conclusion(&conclusion, sweep);
    const char *outcome = outcome_name(count_outcomes(sweep, OUTCOME_FIRST_BETTER),
                                       count_outcomes(sweep, OUTCOME_SECOND_BETTER));
    json_t *json = json_made(json_pack(
        "{si si so so so ss ss so}", "trials", sweep->count, "best", sweep->best, "score",
        json_of_number(best->score), "settings", point_to_json(&definition->space, &best->point),
        "seeds", seeds, "outcome", outcome, "conclusion", conclusion.data, "variants", variants));
    buffer_free(&conclusion);
    return json;
}

static bool scores_of_json(double *scores, int count, const json_t *array) {
    for (int i = 0; i < count; i++) {
        const json_t *item = json_array_get(array, (size_t)i);
        scores[i] = json_is_number(item) ? json_number_value(item) : NAN;
    }
    return json_array_size(array) == (size_t)count;
}

bool result_of_json(Sweep *sweep, const json_t *json, Error *err) {
    int trials = 0;
    if (!json_get_int(&trials, json, "trials", 1, INT_MAX, err)) return false;
    if (trials != sweep->count) return true;
    const json_t *seeds = json_get_array(json, "seeds", SWEEP_MAX_SEEDS, err);
    if (!seeds || !json_get_int(&sweep->best, json, "best", 0, trials - 1, err)) return false;
    sweep->seeds = (int)json_array_size(seeds);
    for (int v = 0; v < sweep->definition.variant_count; v++) {
        const json_t *variant = json_array_get(json_object_get(json, "variants"), (size_t)v);
        Rescoring *scores = &sweep->rescorings[v];
        if (!scores_of_json(scores->best, sweep->seeds, json_object_get(variant, "best")) ||
            !scores_of_json(scores->untuned, sweep->seeds, json_object_get(variant, "untuned")))
            return bad_input(err, "a variant does not have a score for each seed");
    }
    result_settle(sweep);
    return true;
}

const char *result_score_words(const SweepDefinition *definition) {
    if (definition->variant_count > 1) return "mean rank over the variants, from 0 to 1";
    return definition->scores_curve ? "mean return of all evaluations"
                                    : "mean return of the last quarter's evaluations";
}

static void print_scores(Buffer *out, const char *name, const double *scores, int count) {
    SeedSummary summary = stats_summarize(scores, count, STATS_RESAMPLES);
    buffer_print(out, "  %-8s %s", name, estimate_text(summary.mean).text);
    if (summary.diverged) buffer_print(out, ", since %d diverged or failed", summary.diverged);
    buffer_print(out, "\n");
}

void result_print(Buffer *out, const Sweep *sweep) {
    const SweepDefinition *definition = &sweep->definition;
    const Trial *best = &sweep->trials[sweep->best];
    buffer_print(out, "Best of %d trials: trial %d, with %.4g (%s)\n", sweep->count, sweep->best,
                 best->score, result_score_words(definition));
    Label label;
    for (int i = 0; i < definition->space.count; i++) {
        const Dimension *dimension = &definition->space.dimensions[i];
        buffer_print(out, "  %s=%s\n", dimension->key,
                     dimension_text(dimension, best->point.values[i], &label));
    }
    for (int v = 0; sweep->seeds && v < definition->variant_count; v++) {
        const Rescoring *scores = &sweep->rescorings[v];
        buffer_print(out, "Mean score on fresh seeds, with its 95%% interval");
        if (definition->variant_count > 1) {
            buffer_print(out, ", for ");
            sweep_print_variant(out, definition, v);
            buffer_print(out, " (%s)", variant_outcome(scores));
        }
        buffer_print(out, "\n");
        print_scores(out, "best", scores->best, sweep->seeds);
        print_scores(out, "untuned", scores->untuned, sweep->seeds);
    }
    sweep_print_conclusion(out, sweep);
    buffer_print(out, ".\n");
}

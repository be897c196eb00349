#include <stdlib.h>

#include "common/base/memory.h"
#include "common/config/seen.h"
#include "tools/sweep/phases.h"
#include "tools/sweep/probes.h"

static int values_to_try(const Dimension *dimension) {
    return dimension->scale == SCALE_CHOICES ? dimension->count : 2;
}

static SearchPoint centre_of(const SearchSpace *space) {
    SearchPoint point = {0};
    for (int i = 0; i < space->count; i++)
        point.values[i] = dimension_value(&space->dimensions[i], 0.5);
    return point;
}

// Each probe moves one setting from the centre. Other variants than the first try only the centre
// and the environment's settings, since every start costs time.
static SettingsProbe *plan_probes(int *count, const SweepDefinition *definition, bool thorough) {
    const SearchSpace *space = &definition->space;
    int most = 2;
    for (int i = 0; i < space->count; i++) most += values_to_try(&space->dimensions[i]);
    SettingsProbe *probes = NEW_ARRAY(SettingsProbe, most * definition->variant_count),
                  *probe = probes;
    for (int v = 0; v < definition->variant_count; v++)
        *probe++ = (SettingsProbe){.untuned = true, .variant = v};
    for (int v = 0; thorough && v < definition->variant_count; v++) {
        *probe++ = (SettingsProbe){.point = centre_of(space), .variant = v};
        for (int i = 0; i < space->count; i++) {
            const Dimension *dimension = &space->dimensions[i];
            if (v > 0 && !text_starts_with(dimension->key, "env.")) continue;
            for (int k = 0; k < values_to_try(dimension); k++) {
                *probe = (SettingsProbe){.point = centre_of(space), .variant = v};
                probe++->point.values[i] =
                    dimension->scale == SCALE_CHOICES ? k : dimension_value(dimension, k);
            }
        }
    }
    *count = (int)(probe - probes);
    return probes;
}

// Puts what is special about the probe before the error.
static bool blame(const SettingsProbe *probe, const SweepDefinition *definition, Error *err) {
    const SearchSpace *space = &definition->space;
    SearchPoint centre = centre_of(space);
    Buffer words = {0};
    Label label;
    sweep_print_variant(&words, definition, probe->variant);
    for (int i = 0; !probe->untuned && i < space->count; i++)
        if (probe->point.values[i] != centre.values[i])
            buffer_print(&words, "%s%s=%s", words.size ? " " : "", space->dimensions[i].key,
                         dimension_text(&space->dimensions[i], probe->point.values[i], &label));
    if (words.size) error_prefix(err, "with %.300s", words.data);
    buffer_free(&words);
    return false;
}

// The test span follows the latest one. `to` is 0 for an environment without spans.
static SeenSpan validation_span(const SettingsProbe *probe) {
    Seen seen = {0};
    SeenSpan latest = {0};
    Error ignored;
    if (seen_parse(&seen, config_get_text(&probe->description.env, SEEN_KEY), &ignored))
        for (int i = 0; i < seen.count; i++)
            if (seen.spans[i].use == USE_VALIDATION && (!latest.to || seen.spans[i].to > latest.to))
                latest = seen.spans[i];
    return latest;
}

static bool check_spans(const SettingsProbe *probes, int count, const SweepDefinition *definition,
                        Error *err) {
    for (int i = 1; i < count; i++) {
        SeenSpan span = validation_span(&probes[i]);
        for (int v = 0; span.to && v < MIN(i, definition->variant_count); v++) {
            SeenSpan other = validation_span(&probes[v]);
            if (!other.to || other.source != span.source) continue;
            if (other.to != span.to)
                error_set(err, EXIT_BAD_INPUT,
                          "the test span begins at another time, so some trials would be tuned on "
                          "the test span of others");
            else if (other.from != span.from && v == probes[i].variant)
                error_set(err, EXIT_BAD_INPUT,
                          "the validation span is another, so the scores would not compare");
            else
                continue;
            return blame(&probes[i], definition, err);
        }
    }
    return true;
}

static bool check_effects(SettingsProbe *probes, int count, const SearchSpace *space, Error *err) {
    for (int i = 0; i < space->count; i++) {
        const char *key = space->dimensions[i].key;
        bool idle = true;
        for (int p = 0; idle && p < count; p++)
            idle = probes[p].untuned || probe_finds_idle(&probes[p], key);
        if (idle) return bad_input(err, "cannot tune %s: it has no effect in any trial", key);
    }
    return true;
}

bool sweep_check(Runner *runner, bool thorough, Error *err) {
    const SweepDefinition *definition = &runner->sweep->definition;
    int count;
    SettingsProbe *probes = plan_probes(&count, definition, thorough);
    bool ok = probes_run(runner, probes, count, err);
    for (int i = 0; ok && i < count; i++)
        if (probes[i].training.run.ending == ENDED_FAILED) {
            *err = probes[i].training.error;
            ok = blame(&probes[i], definition, err);
        }
    ok = ok && check_spans(probes, count, definition, err) &&
         (!thorough || check_effects(probes, count, &definition->space, err));
    probes_free(probes, count);
    return ok;
}

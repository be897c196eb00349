// `rondo compare`: whether one group of seeds beats another.
#include <stdio.h>
#include <string.h>

#include "common/base/number.h"
#include "tools/chart/static_page.h"
#include "tools/compare/comparison.h"
#include "tools/rondo/commands.h"

const Command compare_command = {
    .name = "rondo compare",
    .usage = "DIR [DIR ...]",
    .summary =
        "Compares groups of seeds: their scores with 95% intervals, and the probability "
        "that one\nbeats another. A DIR is a group from --seeds, a folder of runs, or a run.",
    .options =
        (const Option[]){
            {"metric", "KEY",
             "of evaluations.jsonl, or train/KEY of metrics.jsonl (default: mean_return)"},
            {"score", "last|mean", "a seed's last value, or its mean over the run (default: last)"},
            {"steps", "N", "score no run past this step"},
            {"minimize", NULL, "lower is better"},
            {"output", "FILE", "also write FILE.html, .svg, .csv or .json; may be given again"},
            {"json", NULL, "print JSON in place of the text"},
            {0},
        },
};

typedef struct {
    const char *extension;
    const OutputKind *kind;
    void (*write)(Buffer *out, const Comparison *comparison);
} ComparisonFormat;

static const ComparisonFormat formats[] = {
    {".html", &report_kind, comparison_write_html},
    {".svg", &chart_kind, comparison_write_svg},
    {".csv", &(const OutputKind){"a comparison", "kind,group,which,x,value,low,high,text\n", 0},
     comparison_write_csv},
    {".json", &(const OutputKind){"a comparison", "{\"format\": \"rondo compare ", 0},
     comparison_write_json},
};

static bool read_rule(ScoreRule *rule, const Arguments *arguments, Error *err) {
    const char *metric = options_get(arguments, "metric"), *score = options_get(arguments, "score");
    if (!metric) metric = "mean_return";
    bool has_source = text_starts_with(metric, "eval/") || text_starts_with(metric, "train/");
    if (!text_format(rule->metric, sizeof rule->metric, "%s%s", has_source ? "" : "eval/", metric))
        return bad_input(err, "--metric: the name is too long");
    int64_t steps = 0;
    const char *limit = options_get(arguments, "steps");
    if (limit && !(number_read_int(&steps, limit) && steps > 0))
        return bad_input(err, "--steps takes a whole number above 0, not \"%.80s\"", limit);
    rule->steps = (double)steps;
    rule->minimize = options_get(arguments, "minimize") != NULL;
    rule->average = score && text_equal(score, "mean");
    return !score || rule->average || text_equal(score, "last") ||
           bad_input(err, "--score takes last or mean, not \"%.80s\"%s", score,
                     text_equal(score, "best") ? ": the best of noisy evaluations rewards luck"
                                               : "");
}

// With no comparison, it only checks the path.
static bool write_output(const char *path, const Comparison *comparison, Error *err) {
    for (const ComparisonFormat *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (!text_ends_with(path, format->extension)) continue;
        if (!comparison) return output_check(path, format->kind, err);
        Buffer contents = {0};
        format->write(&contents, comparison);
        bool ok = output_write(path, format->kind, &contents, err);
        if (ok) fprintf(stderr, "wrote %s\n", path_printable(path).text);
        buffer_free(&contents);
        return ok;
    }
    return bad_input(
        err, "--output: the name must end in .html, .svg, .csv or .json, unlike %.200s", path);
}

static bool write_outputs(const Arguments *arguments, const Comparison *comparison, Error *err) {
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++)
        if (item->name && text_equal(item->name, "output") &&
            !write_output(item->value, comparison, err))
            return false;
    return true;
}

bool command_compare(const Arguments *arguments, Error *err) {
    if (!options_word(arguments, 0))
        return bad_input(err, "name the groups, folders or runs to compare");
    Comparison comparison = {0};
    bool ok = read_rule(&comparison.rule, arguments, err) && write_outputs(arguments, NULL, err);
    for (int i = 0; ok && options_word(arguments, i); i++)
        ok = run_groups_add(&comparison.runs, options_word(arguments, i), COMPARE_MAX_RUNS, err);
    ok = ok && comparison_make(&comparison, err);
    if (ok) {
        Buffer text = {0};
        if (options_get(arguments, "json"))
            comparison_write_json(&text, &comparison);
        else
            comparison_write_text(&text, &comparison);
        fputs(text.data, stdout);
        fflush(stdout);
        buffer_free(&text);
    }
    ok = ok && write_outputs(arguments, &comparison, err);
    comparison_free(&comparison);
    return ok;
}

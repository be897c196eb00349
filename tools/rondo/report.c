// `rondo report`: the learner's page for one run or several, as a file.
#include <stdio.h>

#include "common/base/json.h"
#include "common/base/output.h"
#include "common/base/text.h"
#include "learner/dashboard/document.h"
#include "tools/chart/static_page.h"
#include "tools/compare/run_groups.h"
#include "tools/envs/extras.h"
#include "tools/play/trained.h"
#include "tools/rondo/commands.h"
#include "tools/sweep/report.h"

enum { MAX_RUNS = 100 };

const Command report_command = {
    .name = "rondo report",
    .usage = "[DIR ...]",
    .summary = "Writes one HTML file that shows a run or several, with the 95% interval across "
               "seeds.\nA DIR is a run, a group from --seeds, a folder of these, or one sweep.\n"
               "The default is the newest run or group under ./runs.",
    .options =
        (const Option[]){
            {"output", "FILE.html", "where to write (default: report.html)"},
            {0},
        },
};

static bool find_runs(RunGroups *runs, const Arguments *arguments, Error *err) {
    for (int i = 0; options_word(arguments, i); i++)
        if (!run_groups_add(runs, options_word(arguments, i), MAX_RUNS, err)) return false;
    Path newest;
    return runs->count > 0 || (trained_newest_directory(&newest, err) &&
                               run_groups_add(runs, newest.text, MAX_RUNS, err));
}

// Only built-in environments have extras, so no plug-in or Python is ever loaded for this.
static bool report_policy(json_t *run, const char *directory, const Config *settings, Error *err) {
    const EnvExtras *extras = env_extras_named(config_get(settings, "env.name"));
    if (!extras->report) return true;
    Path file;
    Trained trained = {0};
    bool ok = trained_find(&file, directory, PICK_BEST, err) &&
              trained_open(&trained, file.text, &(Config){0}, err) &&
              (trained.task->env == extras->env ||
               bad_input(err, "%s is not a policy for %s", file.text, extras->env->name)) &&
              extras->report(run, &trained, err);
    trained_close(&trained);
    return ok;
}

// A policy that cannot be played, say because its data has moved, does not cost the curves.
static json_t *run_json(const SeedRun *seed) {
    json_t *run = document_run(seed->directory, seed->directory, &seed->settings);
    if (seed->summary) json_put(run, "summary", json_incref(seed->summary));
    json_put(run, "diverged", json_boolean(seed->state == SEED_DIVERGED));
    Error problem;
    if (!report_policy(run, seed->directory, &seed->settings, &problem)) {
        json_put(run, "problem", json_of_text(problem.text));
        error_prefix(&problem, "%.400s is shown without its policy", seed->directory);
        (void)error_report(&problem, "rondo");
    }
    return run;
}

// Each group's runs are the next `count` of all.
static json_t *report_json(const RunGroups *all) {
    json_t *runs = json_made(json_array()), *groups = json_made(json_array());
    for (const RunGroup *group = all->groups; group < all->groups + all->count; group++) {
        for (int i = 0; i < group->count; i++) json_add(runs, run_json(&group->runs[i]));
        json_add(groups, json_made(json_pack(
                             "{so si so}", "name", json_of_text(group->name), "count", group->count,
                             "reach", json_of_number(STATS_Z * stats_widening(group->count)))));
    }
    return json_made(json_pack("{so so so sO*}", "runs", runs, "groups", groups, "differences",
                               run_groups_differences(all), "notes", all->notes));
}

static bool write_report(Path path, const RunGroups *all, Error *err) {
    Buffer html = {0};
    document_write(&html, report_json(all));
    bool ok = output_write(path.text, &report_kind, &html, err), one = all->runs == 1;
    if (ok)
        printf("wrote %s: %d run%s, %s%s%s\n", path_printable(path.text).text, all->runs,
               one ? "" : "s", label_bytes((double)html.size).text, one ? ", from " : "",
               one ? path_printable(all->groups->runs->directory).text : "");
    buffer_free(&html);
    return ok;
}

static bool report_sweep(Path path, const char *directory, Error *err) {
    Sweep sweep = {0};
    Buffer html = {0};
    bool ok = sweep_read(&sweep, directory, err);
    if (ok) sweep_report_print(&html, &sweep);
    ok = ok && output_write(path.text, &report_kind, &html, err);
    if (ok)
        printf("wrote %s: %d trial%s, %s\n", path_printable(path.text).text, sweep.count,
               sweep.count == 1 ? "" : "s", label_bytes((double)html.size).text);
    buffer_free(&html);
    sweep_free(&sweep);
    return ok;
}

bool command_report(const Arguments *arguments, Error *err) {
    const char *output = options_get(arguments, "output");
    Path path;
    if (!text_copy(path.text, sizeof path.text, output ? output : "report.html") ||
        !(text_ends_with(path.text, ".html") || text_ends_with(path.text, ".htm")))
        return bad_input(err, "--output: the name must end in .html, unlike %.200s", path.text);
    const char *first = options_word(arguments, 0);
    if (first && !options_word(arguments, 1) && sweep_is(first))
        return report_sweep(path, first, err);
    RunGroups runs = {0};
    bool ok = find_runs(&runs, arguments, err) && output_check(path.text, &report_kind, err) &&
              write_report(path, &runs, err);
    run_groups_free(&runs);
    return ok;
}

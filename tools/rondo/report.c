// `rondo report`: the learner's page for one run or several, as a file.
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/json.h"
#include "common/base/output.h"
#include "common/base/text.h"
#include "learner/dashboard/document.h"
#include "learner/settings/run_settings.h"
#include "tools/envs/extras.h"
#include "tools/play/trained.h"
#include "tools/rondo/commands.h"

enum { MAX_RUNS = 100, SUMMARY_MAX_BYTES = 1 << 16 };

static const OutputKind report_kind = {"a report", "<title>Rondo</title>\n<style>", 1024};

const Command report_command = {
    .name = "rondo report",
    .usage = "[DIR ...]",
    .summary = "Writes one HTML file that shows a run or compares several, with a band across "
               "seeds.\nThe default is the newest run under ./runs.",
    .options =
        (const Option[]){
            {"output", "FILE.html", "where to write (default: report.html)"},
            {0},
        },
};

// Starts as {0}.
typedef struct {
    Path directories[MAX_RUNS];
    struct stat places[MAX_RUNS];
    int count;
} Runs;

// A run that is named twice counts once, and not as two seeds.
static bool add_directory(Runs *runs, const char *directory, Error *err) {
    struct stat place;
    if (stat(directory, &place) != 0 || !file_exists(path_join(directory, "config.ini").text))
        return bad_input(err, "%.900s is not a run directory: it holds no config.ini", directory);
    for (int i = 0; i < runs->count; i++)
        if (file_is_same(&runs->places[i], &place)) return true;
    if (runs->count == MAX_RUNS) return bad_input(err, "a report takes at most %d runs", MAX_RUNS);
    runs->places[runs->count] = place;
    char *text = runs->directories[runs->count++].text;
    text_copy(text, sizeof(Path), directory);
    for (size_t end = strlen(text); end > 1 && text[end - 1] == '/';) text[--end] = '\0';
    return true;
}

static bool find_runs(Runs *runs, const Arguments *arguments, Error *err) {
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name && !add_directory(runs, arguments->items[i].value, err))
            return false;
    Path policy;
    return runs->count > 0 || (trained_find(&policy, NULL, "runs", PICK_LATEST, err) &&
                               add_directory(runs, path_parent(policy.text).text, err));
}

// A run that has not ended has none, and the page makes do with its last line of metrics.
static void add_summary(json_t *run, const char *directory) {
    Buffer text = {0};
    Error ignored;
    if (file_read(&text, path_join(directory, "summary.json").text, SUMMARY_MAX_BYTES, &ignored)) {
        json_t *summary = json_loadb(text.data, text.size, 0, NULL);
        if (json_is_object(summary)) json_put(run, "summary", json_incref(summary));
        json_decref(summary);
    }
    buffer_free(&text);
}

// Only built-in environments have extras, so no plug-in or Python is ever loaded for this.
static bool report_policy(json_t *run, const char *directory, const Config *settings, Error *err) {
    const EnvExtras *extras = env_extras_named(config_get(settings, "env.name"));
    if (!extras->report) return true;
    Path file;
    Trained trained = {0};
    bool ok = trained_find(&file, directory, NULL, PICK_BEST, err) &&
              trained_open(&trained, file.text, &(Config){0}, NULL, err) &&
              (trained.task->env == extras->env ||
               bad_input(err, "%s is not a policy for %s", file.text, extras->env->name)) &&
              extras->report(run, &trained, err);
    trained_close(&trained);
    return ok;
}

// A policy that cannot be played, say because its data has moved, does not cost the curves.
static bool add_run(json_t *list, const char *directory, Error *err) {
    Config settings = {0};
    bool ok = config_load(&settings, path_join(directory, "config.ini").text, err);
    if (ok) {
        json_t *run = document_run(directory, directory, &settings);
        add_summary(run, directory);
        Error problem;
        if (!report_policy(run, directory, &settings, &problem)) {
            json_put(run, "problem", json_of_text(problem.text));
            error_prefix(&problem, "%.400s is shown without its policy", directory);
            (void)error_report(&problem, "rondo");
        }
        json_add(list, run);
    }
    config_free(&settings);
    return ok;
}

// Runs are seeds of one experiment if they differ only in what a resumed run may change.
static json_t *incidental_settings(void) {
    Bindings general = {0};
    bindings_add_general(&general, NULL);
    json_t *keys = json_made(json_pack("[s]", "run.seed"));
    for (const Binding *part = general.items; part < general.items + general.count; part++)
        for (const Setting *setting = part->table; setting->name; setting++)
            if (setting->adjustable)
                json_add(keys, json_sprintf("%s.%s", part->section, setting->name));
    return keys;
}

static bool write_report(Path path, const Runs *runs, Error *err) {
    json_t *data = json_made(json_pack("{s[] so}", "runs", "incidental", incidental_settings()));
    bool ok = true;
    for (int i = 0; ok && i < runs->count; i++)
        ok = add_run(json_object_get(data, "runs"), runs->directories[i].text, err);
    Buffer html = {0};
    document_write(&html, data);
    ok = ok && output_write(path.text, &report_kind, &html, err);
    if (ok)
        printf("wrote %s: %d run%s, %s%s%s\n", path_printable(path.text).text, runs->count,
               runs->count == 1 ? "" : "s", label_bytes((double)html.size).text,
               runs->count == 1 ? ", from " : "",
               runs->count == 1 ? path_printable(runs->directories[0].text).text : "");
    buffer_free(&html);
    return ok;
}

bool command_report(const Arguments *arguments, Error *err) {
    const char *output = options_get(arguments, "output");
    Path path;
    if (!text_copy(path.text, sizeof path.text, output ? output : "report.html") ||
        !(text_ends_with(path.text, ".html") || text_ends_with(path.text, ".htm")))
        return bad_input(err, "--output: the name must end in .html, unlike %.200s", path.text);
    Runs runs = {0};
    return find_runs(&runs, arguments, err) && output_check(path.text, &report_kind, err) &&
           write_report(path, &runs, err);
}

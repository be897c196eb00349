#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "actor/env/plugin.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/stderr.h"
#include "common/config/env_paths.h"
#include "learner/report/console.h"
#include "learner/run/run_dir.h"
#include "learner/settings/request.h"
#include "tools/jobs/kept_arguments.h"
#include "tools/jobs/store.h"
#include "tools/rondo/commands.h"
#include "tools/sweep/definition.h"
#include "tools/sweep/phases.h"
#include "tools/sweep/report.h"
#include "tools/sweep/result.h"
#include "tools/sweep/sweep_files.h"
#include "tools/sweep/tpe.h"

// A trial's command line has more words than the sweep's.
enum { USUAL_TRIALS = 50, USUAL_SEEDS = 8, USUAL_KEEP = 3, MAX_WORDS = OPTIONS_MAX_WORDS / 2 - 8 };

static const char KEPT_OPTIONS[] =
    "tune trials grid across repeats score no-stopping lag seeds keep";

static void print_examples(Buffer *out) {
    buffer_print(out, "What --tune takes:\n"
                      "  algo.clip=0.1:0.4              a range\n"
                      "  algo.lr=log:1e-5:1e-2          even in the logarithm\n"
                      "  algo.gamma=near1:0.9:0.999     even in the logarithm of 1 - x\n"
                      "  algo.lr=log:1e-5:1e-2:4        only 4 values of the range\n"
                      "  net.hidden=[64,64],[256,256]   choices\n"
                      "  env.size=int:4:12              integers, where the type is not known\n");
}

const Command sweep_command = {
    .name = "rondo sweep",
    .usage = "[PRESET | FILE.ini] [section.key=value ...] --tune KEY=VALUES ...",
    .summary = "Searches for the best settings, and scores them again on fresh seeds. It gives the "
               "same answer for any --jobs. --run-dir alone resumes a sweep.",
    .options =
        (const Option[]){
            {"tune", "KEY=VALUES", "a setting to vary; repeatable"},
            {"trials", "N", "how many to try (default 50); a larger N extends a sweep"},
            {"grid", NULL, "try every combination, each to its end"},
            {"across", "KEY=A,B", "train each trial with each value; more lists pair by position"},
            {"repeats", "N", "seeds for each trial (default 1)"},
            {"score", "RULE", "end: the last quarter's evaluations (default); mean: all of them"},
            {"no-stopping", NULL, "let poor trials run to their end"},
            {"lag", "K", "trial n learns from those up to n - K, so K can run at once (default 8)"},
            {"seeds", "N", "fresh seeds for the winner and the untuned settings (default 8)"},
            {"keep", "N", "keep the runs of the best N trials (default 3)"},
            JOBS_OPTION,
            {"run-dir", "DIR", "where the sweep's files go (default: a new runs/NAME-sweep-N)"},
            {"json", NULL, "print the result as JSON"},
            ALLOW_ENV_OPTION,
            PYTHON_OPTION,
            PICKLE_OPTION,
            {0},
        },
    .more_help = print_examples,
};

typedef struct {
    Arguments *arguments;
    Buffer kept; // empty unless the directory gave most of the arguments
    Sweep sweep;
    RunDir dir;
    Runner runner;
    bool is_new, made_directory;
    int trials, seeds, keep, jobs;
} SweepCommand;

static void note_foreign_file(const char *name, void *found) {
    static const char *const own[] = {".", "..", ".lock", CHECKS_FOLDER,
                                      (SWEEP_DEFINITION ".part")};
    for (int i = 0; i < COUNT_OF(own); i++)
        if (text_equal(name, own[i])) return;
    *(bool *)found = true;
}

static bool check_empty(const RunDir *dir, Error *err) {
    bool found = false;
    return folder_list(&dir->folder, ".", note_foreign_file, &found, err) &&
           (!found || bad_input(err,
                                "%.800s holds other files than a sweep's; name another "
                                "--run-dir",
                                dir->path.text));
}

static bool resume(SweepCommand *command, Error *err) {
    const char *directory = command->dir.path.text;
    SweepDefinition asked = command->sweep.definition;
    command->sweep.definition = (SweepDefinition){0};
    bool ok = sweep_read(&command->sweep, directory, err) &&
              (definition_check_same(&asked, &command->sweep.definition, err) ||
               failure_in(err, "%.300s holds another sweep", directory));
    // JSON cannot hold every path, so the command line's own are used.
    definition_free(&command->sweep.definition);
    command->sweep.definition = asked;
    return ok;
}

static bool read_counts(SweepCommand *command, Error *err) {
    const Arguments *arguments = command->arguments;
    const Sweep *sweep = &command->sweep;
    int most = TPE_MAX_TRIALS;
    if (sweep->definition.grid && !search_grid_size(&most, &sweep->definition.space, most, err))
        return false;
    command->trials = sweep->definition.grid ? most : MAX(USUAL_TRIALS, sweep->count);
    command->seeds = USUAL_SEEDS;
    command->keep = USUAL_KEEP;
    return options_get_int(&command->trials, arguments, "trials", 1, most, err) &&
           options_get_int(&command->seeds, arguments, "seeds", 0, SWEEP_MAX_SEEDS, err) &&
           options_get_int(&command->keep, arguments, "keep", 0, TPE_MAX_TRIALS, err) &&
           options_get_int(&command->jobs, arguments, "jobs", 1, JOBS_MAX, err) &&
           (command->trials >= sweep->count ||
            bad_input(err, "%.700s has %d trials; --trials can add to them, but not take any away",
                      command->dir.path.text, sweep->count));
}

static bool make_directory(SweepCommand *command, Error *err) {
    Request request = {0};
    command->made_directory = !command->dir.locked;
    bool ok = request_read(&request, command->arguments, err) &&
              store_create(&command->dir, &request, "sweep", err);
    request_free(&request);
    return ok;
}

static bool names_code(const char *key, const char *value) {
    return text_ends_with(key, "env.name") &&
           (env_name_is_plugin(value) || env_name_is_python(value));
}

static bool runs_code(const SweepDefinition *definition) {
    bool found = false;
    for (int v = -1; v < definition->variant_count; v++) {
        const Config *settings = v < 0 ? &definition->settings : &definition->variants[v];
        for (int i = 0; i < settings->count; i++)
            found |= names_code(settings->entries[i].key, settings->entries[i].value);
    }
    for (int i = 0; i < definition->space.count; i++)
        found |= text_ends_with(definition->space.dimensions[i].key, "env.name");
    return found;
}

// No file that comes with a directory can allow code.
static bool check_kept(const SweepCommand *command, Error *err) {
    return !command->kept.size || !runs_code(&command->sweep.definition) ||
           bad_input(err, "only the command line can allow this sweep's environment, so give the "
                          "whole command again");
}

static bool open_sweep(SweepCommand *command, Error *err) {
    const Arguments *arguments = command->arguments;
    RunDir *dir = &command->dir;
    if (!options_get(arguments, "tune") &&
        !kept_arguments_add(command->arguments, &command->kept, KEPT_OPTIONS, err))
        return false;
    if (arguments->count > MAX_WORDS)
        return bad_input(err, "a sweep takes at most %d arguments; put settings in an INI file",
                         MAX_WORDS);
    if (!definition_of_arguments(&command->sweep.definition, arguments, err) ||
        !check_kept(command, err) || !run_dir_reserve(dir, options_get(arguments, "run-dir"), err))
        return false;
    command->is_new = !dir->locked || !sweep_is(dir->path.text);
    if (dir->locked && !(command->is_new ? check_empty(dir, err) : resume(command, err)))
        return false;
    return read_counts(command, err) && make_directory(command, err);
}

static bool begin(SweepCommand *command, Error *err) {
    const SweepDefinition *definition = &command->sweep.definition;
    const Folder *folder = &command->dir.folder;
    int at_once = definition->grid ? command->trials : definition->lag;
    JobPoolSetup setup = {.jobs = command->jobs,
                          .total = at_once * definition->variant_count * definition->repeats,
                          .device = config_get(&definition->settings, "run.device")};
    Runner *runner = &command->runner;
    *runner = (Runner){.sweep = &command->sweep,
                       .arguments = command->arguments,
                       .folder = folder,
                       .pool = jobs_open(&setup, err),
                       .status.began = host_seconds()};
    if (!runner->pool || !sweep_check(runner, command->is_new, err) ||
        (command->is_new &&
         !store_json(folder, SWEEP_DEFINITION, json_incref(definition->json), err)) ||
        !kept_arguments_write(folder, command->arguments, KEPT_OPTIONS, err))
        return false;
    console_say("%s: %d trials, %d done; %d at once%s", folder->path.text, command->trials,
                command->sweep.count, jobs_capacity(runner->pool),
                !definition->grid && jobs_capacity(runner->pool) == setup.total
                    ? ", the most that --lag allows"
                    : "");
    return true;
}

static bool conclude(SweepCommand *command, Error *err) {
    Sweep *sweep = &command->sweep;
    const Folder *folder = &command->dir.folder;
    sweep->seeds = command->seeds;
    if (!sweep_write_best(&command->runner, err) || !sweep_rescore(&command->runner, err))
        return false;
    result_settle(sweep);
    return sweep_report_write(sweep, folder, err) &&
           store_json(folder, SWEEP_RESULT, result_to_json(sweep), err);
}

static void print_result(const SweepCommand *command) {
    if (options_get(command->arguments, "json")) {
        json_t *json = result_to_json(&command->sweep);
        (void)json_dumpf(json, stdout, JSON_REAL_PRECISION(15));
        (void)putchar('\n');
        json_decref(json);
        return;
    }
    Buffer text = {0};
    result_print(&text, &command->sweep);
    buffer_print(&text, "Report: %s\nTo train: rondo train ",
                 folder_path(&command->dir.folder, "report.html").text);
    buffer_add_shell_word(&text, folder_path(&command->dir.folder, "best.ini").text);
    (void)puts(text.data);
    buffer_free(&text);
}

bool command_sweep(const Arguments *arguments, Error *err) {
    SweepCommand *command = NEW(SweepCommand);
    Arguments all = *arguments;
    command->arguments = &all;
    bool done = open_sweep(command, err) && begin(command, err) &&
                sweep_search(&command->runner, command->trials, command->keep, err) &&
                conclude(command, err);
    jobs_close(command->runner.pool);
    console_finish();
    stderr_flush();
    if (done) print_result(command);
    run_dir_close(&command->dir);
    if (!done && command->made_directory) (void)rmdir(command->dir.path.text); // if it is empty
    sweep_free(&command->sweep);
    buffer_free(&command->kept);
    free(command);
    return done;
}

#include <limits.h>

#include "common/base/signals.h"
#include "common/base/stderr.h"
#include "learner/address.h"
#include "learner/report/console.h"
#include "learner/report/job_lines.h"
#include "learner/run/run.h"
#include "learner/settings/command.h"

static bool read_options(RunOptions *options, Keys *keys, const Arguments *arguments, Error *err) {
    *options = (RunOptions){.directory = options_get(arguments, "run-dir"),
                            .page = options_get(arguments, "page"),
                            .insecure = options_get(arguments, "insecure") != NULL,
                            .allow_changed_env = options_get(arguments, ALLOW_CHANGED_ENV) != NULL};
    if (!address_read(&options->endpoint, keys, arguments, err)) return false;
    return options_get_int(&options->control, arguments, "control", 3, INT_MAX, err) &&
           options_get_int(&options->local_actors, arguments, "local-actors", 0, MAX_ACTORS, err);
}

static bool learn(const Arguments *arguments, Error *err) {
    if (options_get(arguments, "healthcheck")) return address_check_health(arguments, err);
    RunOptions options;
    Keys keys;
    if (!read_options(&options, &keys, arguments, err) || !signals_catch(-1, err)) return false;
    if (job_lines_wanted()) console_mark_lines();
    Experiment experiment = {0};
    Run run = {.experiment = &experiment};
    bool done = run_start(&run, &options, arguments, err) && run_train(&run, err);
    run_close_control(&run, done ? NULL : err);
    console_finish();
    stderr_flush(); // `rondo train` does not wait long for a learner that has dismissed its actors
    run_close(&run);
    console_finish();
    return done;
}

int main(int argc, char **argv) {
    Error err;
    Arguments arguments;
    bool done = options_parse(&arguments, &learner_command, argc, argv, &err) &&
                (arguments.answered || learn(&arguments, &err));
    return done ? EXIT_DONE : error_report(&err, "learner");
}

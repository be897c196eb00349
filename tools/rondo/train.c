#include "actor/env/plugin.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "learner/settings/command.h"
#include "tools/jobs/jobs.h"
#include "tools/jobs/seeds.h"
#include "tools/launch/launch.h"
#include "tools/launch/supervisor.h"
#include "tools/rondo/commands.h"

// The learner's options, with --actors in place of the one that this command gives it.
Command train_command(void) {
    static Option options[OPTIONS_MAX + 1];
    int count = 0;
    options[count++] = (Option){"actors", "N", "actor processes (default: one for each 8 cores)"};
    options[count++] = (Option)SEEDS_OPTION;
    options[count++] = (Option)JOBS_OPTION;
    options[count++] = (Option)ALLOW_ENV_OPTION;
    options[count++] = (Option)PYTHON_OPTION;
    options[count++] = (Option)PICKLE_OPTION;
    for (const Option *option = learner_command.options; option->name; option++)
        if (!text_equal(option->name, "local-actors") && !text_equal(option->name, "healthcheck"))
            options[count++] = *option;
    Command command = learner_command;
    command.name = "rondo train";
    command.summary = "Trains a policy: starts one learner and its actors on this machine, and "
                      "restarts an actor that dies.";
    command.options = options;
    return command;
}

static bool set_variable(const char *name, const char *value, Error *err) {
    return setenv(name, value, true) == 0 || failure(err, "not enough memory for the options");
}

static bool pass_on_actor_options(const Arguments *arguments, Error *err) {
    Buffer words = {0};
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++) {
        if (!item->name ||
            !(text_equal(item->name, "allow-env") || text_equal(item->name, "python")))
            continue;
        buffer_print(&words, " --%s ", item->name);
        buffer_add_shell_word(&words, item->value);
    }
    bool ok = set_variable(ACTOR_OPTIONS_VARIABLE, words.size ? words.data : "", err);
    buffer_free(&words);
    return ok;
}

bool command_train(const Arguments *arguments, Error *err) {
    int control = 0;
    if (!options_get_int(&control, arguments, "control", 3, INT_MAX, err) ||
        !pass_on_actor_options(arguments, err))
        return false;
    if (seeds_wanted(arguments)) return seeds_train(arguments, err);
    if (options_get(arguments, "jobs"))
        return bad_input(err, "--jobs is for a group of runs; add --seeds N");

    LaunchPlan launch;
    bool done =
        launch_plan(&launch, arguments, path_parent(host_program().text).text, host_cores(), err) &&
        set_variable(PERMITTED_ENV_VARIABLE, launch.permitted.text, err) &&
        supervise(&(Supervision){.learner = launch.learner.words,
                                 .actor = launch.actor.words,
                                 .actors = launch.actors,
                                 .first_delay = 0.05,
                                 .grace = 10,
                                 .learner_socket = control},
                  err);
    launch_free(&launch);
    return done;
}

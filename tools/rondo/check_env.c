#include <string.h>

#include "actor/env/plugin.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/idle_settings.h"
#include "tools/check/checks.h"
#include "tools/rondo/commands.h"

enum { FEWEST_STEPS = 20, MOST_STEPS = 1000000 };

static const Option check_env_options[] = {
    {"steps", "N", "the most steps that each environment takes in a check (default: 1000)"},
    {"timeout", "SECONDS", "that one call may take before it counts as a hang (default: 60)"},
    PYTHON_OPTION,
    PICKLE_OPTION,
    {0},
};

static void print_checks(Buffer *out) {
    buffer_print(
        out, "What fails a check:\n"
             "  random play    a value out of bounds, not finite or unwritten; a stray write; an\n"
             "                 impossible status or mask\n"
             "  evaluation     the same, in a vector made for validation or a test\n"
             "  episodes end   one lasts 100,000 steps\n"
             "  same seed      the same seeds and actions give other episodes\n"
             "  clean reset    an episode depends on the one before\n"
             "  whole frames   part of a frame keeps what the buffer held\n"
             "  independence   an environment plays otherwise alone than among others\n"
             "  threads        two vectors disturb each other; a rare race may pass\n"
             "  save and load  a loaded vector plays or saves otherwise, or saving changes it\n"
             "  damaged state  load accepts a state that is too short\n"
             "  drawing        it paints past the end of the image\n"
             "\n"
             "It warns of constant observations, rewards that are all 0, an episode that lasts\n"
             "10 seconds, a missing time limit, an ignored seed, an environment that is\n"
             "unrepeatable or cannot be restored, a load that accepts nonsense, and a draw that\n"
             "fails. A float out of bounds fails here, though training accepts it.\n"
             "The exit status is 1 if a check failed, and 2 if the environment did not open.\n");
}

const Command check_env_command = {
    .name = "rondo check-env",
    .usage = "NAME [env.key=value ...]",
    .summary = "Plays an environment at random, looks for the usual mistakes, and times it. NAME "
               "is what env.name takes, such as snake, ./my_env.so or gym:CartPole-v1.",
    .options = check_env_options,
    .more_help = print_checks,
};

typedef struct {
    Config config;
    const char *python, *pickle;
    int steps;
} CheckRequest;

static bool read_words(Config *config, const Arguments *arguments, Error *err) {
    const char *word;
    for (int i = 0; (word = options_word(arguments, i)); i++) {
        const char *named = config_get(config, "env.name");
        if ((text_starts_with(word, "env.") && strchr(word, '=')) ||
            (named && env_name_is_pettingzoo(named) &&
             text_equal(word, CRITIC_STATE_KEY "=true"))) {
            if (!config_override(config, word, err)) return false;
        } else if (named) {
            return bad_input(err, "only env.key=value may follow the name %.200s, not %.200s",
                             named, word);
        } else {
            config_set(config, "env.name", word, "");
        }
    }
    if (config_get(config, "env.name")) return env_paths_resolve(config, err);
    return bad_input(err, "name an environment, such as snake, ./my_env.so or gym:CartPole-v1");
}

// The name is from this command line, which allows it.
static Task *open_task(const CheckRequest *request, CrashMonitor *monitor, Error *err) {
    const Config *config = &request->config;
    AllowedEnvs allowed = {.own = config, .python = request->python, .pickle = request->pickle};
    const char *name = config_get(config, "env.name");
    crash_monitor_enter(monitor, "its loading");
    const RondoEnv *env = env_load(name, config, &allowed, err);
    DataFiles data = {0};
    bool ready = env && data_files_read(&data, config, err);
    crash_monitor_enter(monitor, "open");
    Task *task = ready ? task_open_with_data(env, config, &data, err) : NULL;
    crash_monitor_leave(monitor);
    data_files_free(&data);
    return task;
}

static bool examine(CrashMonitor *monitor, const void *context, Error *err) {
    const CheckRequest *request = context;
    Task *task = open_task(request, monitor, err);
    if (!task) return false;
    bool passed = idle_settings_refuse(&request->config, &task->asked, err) &&
                  exam_run(task, monitor, request->steps, err);
    crash_monitor_enter(monitor, "close");
    task_close(task);
    return passed;
}

bool command_check_env(const Arguments *arguments, Error *err) {
    CheckRequest request = {.python = options_get(arguments, "python"),
                            .pickle = options_get(arguments, "env-pickle"),
                            .steps = 1000};
    int timeout = 60;
    bool ok = options_get_int(&request.steps, arguments, "steps", FEWEST_STEPS, MOST_STEPS, err) &&
              options_get_int(&timeout, arguments, "timeout", 1, INT32_MAX, err) &&
              read_words(&request.config, arguments, err) &&
              crash_monitor_run(examine, &request, timeout, err);
    config_free(&request.config);
    return ok;
}

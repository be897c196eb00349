#include "actor/env/history.h"

#include <strings.h>

#include "actor/env/python/python.h"
#include "actor/env/spec.h"
#include "actor/env/trading/trading.h"

const Setting history_settings[] = {
    {.name = "history",
     .type = SETTING_INT,
     .initial = "1",
     .help = "the latest frames in an observation, if the environment keeps no history of its own",
     .min = 1,
     .max = RONDO_MAX_HISTORY},
    {0},
};

bool history_offered(const RondoEnv *env) {
    for (const RondoOption *option = env->options; option && option->name; option++)
        if (strcasecmp(option->name, history_settings[0].name) == 0) return false;
    return true;
}

// Two settings for one length could only disagree. `rondo predict` goes by env.window alone.
static bool check_no_other_history(const Task *task, Error *err) {
    if (task->env == &trading_env && !task->pixels)
        return bad_input(err, "trading has a history already; set its length with env.window");
    for (uint32_t f = 0; f < task->spec.field_count; f++) {
        const RondoField *field = &task->spec.fields[f];
        if (field->history > 1)
            return bad_input(err, "the field '%s' has a history of %u frames already; %s",
                             field->name, field->history,
                             task->pixels ? "set its length with env.frame_stack"
                                          : "change that in the environment");
    }
    return true;
}

bool history_settle(Task *task, Error *err) {
    const Binding binding = {"env", history_settings, &task->history};
    if (python_traits(task).leaves_history && !settings_read(&binding, 1, &task->asked, err))
        return false;
    if (task->history <= 1) return true;
    RondoSpec stacked = task->spec;
    for (uint32_t f = 0; f < stacked.field_count; f++)
        stacked.fields[f].history = task_history(task, f);
    return (check_no_other_history(task, err) && spec_check(&stacked, err)) ||
           failure_in(err, "env.history");
}

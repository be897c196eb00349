#include "learner/settings/request.h"
#include "tools/envs/extras.h"
#include "tools/jobs/jobs.h"
#include "tools/rondo/commands.h"

static const char USUAL_PRESET[] = "trading";

const Command walk_forward_command = {
    .name = "rondo walk-forward",
    .usage = "[PRESET | FILE.ini] [section.key=value ...]",
    .summary = "Retrains a trading policy on rolling spans, and joins the unseen spans that follow "
               "them into one equity curve, beside buying and holding. With the same --run-dir, it "
               "resumes, and trains only the folds that later candles add.",
    .options =
        (const Option[]){
            {"test", "LENGTH",
             "of each test span, such as 10d, 2w or 3months (default: about 1/16 of the data)"},
            {"validation", "LENGTH", "of the span that picks each policy (default: as --test)"},
            {"train", "LENGTH", "of each train span (default: 6 times --test)"},
            {"expanding", NULL, "begin every train span where the first begins"},
            {"seeds", "N", "policies for each fold, from run.seed on (default: 5)"},
            JOBS_OPTION,
            {"run-dir", "DIR", "where its files go (default: a new runs/NAME-walk-N)"},
            {"json", NULL, "print the result as JSON"},
            {0},
        },
};

bool command_walk_forward(const Arguments *arguments, Error *err) {
    Arguments all = *arguments;
    Request request = {0};
    bool ok = request_read(&request, arguments, err);
    const char *name = config_get(&request.config, "env.name");
    if (!request.source && all.count < OPTIONS_MAX_WORDS) {
        all.items[all.count++] = (Argument){NULL, USUAL_PRESET};
        if (!name) name = USUAL_PRESET;
    }
    const EnvExtras *extras = env_extras_named(name);
    if (ok && !extras->walk_forward)
        ok = bad_input(err, "a walk-forward is for the trading environment, not %.200s",
                       name ? name : "settings without env.name");
    request_free(&request);
    return ok && extras->walk_forward(&all, err);
}

#include "common/base/text.h"
#include "learner/settings/request.h"
#include "tools/envs/extras.h"
#include "tools/jobs/jobs.h"
#include "tools/jobs/kept_arguments.h"
#include "tools/rondo/commands.h"

static const char USUAL_PRESET[] = "trading";

const Command walk_forward_command = {
    .name = "rondo walk-forward",
    .usage = "[PRESET | FILE.ini] [section.key=value ...]",
    .summary = "Retrains a trading policy on rolling spans, and joins the unseen spans that follow "
               "them into one equity curve, beside buying and holding. With --run-dir alone, it "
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

// With no settings, or only new files, the directory's command goes on. New files are used to their
// end.
static bool add_kept(Arguments *all, Buffer *kept, Error *err) {
    const char *word = options_word(all, 0);
    if (word && (options_word(all, 1) || !text_starts_with(word, "env.data="))) return true;
    if (!kept_arguments_add(all, kept, WALK_KEPT_OPTIONS, err)) return false;
    int count = 0;
    for (int i = 0; i < all->count; i++)
        if (!word || !text_starts_with(all->items[i].value, "env.until="))
            all->items[count++] = all->items[i];
    all->count = count;
    return true;
}

bool command_walk_forward(const Arguments *arguments, Error *err) {
    Arguments all = *arguments;
    Buffer kept = {0};
    Request request = {0};
    bool ok = add_kept(&all, &kept, err) && request_read(&request, &all, err);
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
    ok = ok && extras->walk_forward(&all, err);
    buffer_free(&kept);
    return ok;
}

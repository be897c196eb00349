#include "learner/settings/extension.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/number.h"
#include "common/base/text.h"
#include "learner/parts/schedule.h"

// An end value up to this share of the start counts as nothing.
static const double NOTHING = 0.01;

// The schedule that has algo.NAME_restarts, or NULL.
static Schedule *find_schedule(const Experiment *experiment, const char *name) {
    char key[CONFIG_KEY_SIZE];
    text_format(key, sizeof key, "algo.%s_restarts", name);
    char *restarts = experiment_field(experiment, key);
    return restarts ? (Schedule *)(restarts - offsetof(Schedule, restarts)) : NULL;
}

static bool append(char list[CONFIG_VALUE_SIZE], int64_t steps, const char *value, Error *err) {
    size_t used = strlen(list);
    return text_format(list + used, CONFIG_VALUE_SIZE - used, "%s%" PRId64 ":%s", used ? ", " : "",
                       steps, value) ||
           bad_input(err,
                     "the record of this run's extensions is full, at %d bytes; start a new run, "
                     "from this one's policy with run.init",
                     CONFIG_VALUE_SIZE - 1);
}

bool extension_restart_schedules(Experiment *experiment, int64_t settled, Error *err) {
    static const char *const names[] = {"lr", "clip"};
    const RunSettings *run = &experiment->run;
    for (int i = 0; i < COUNT_OF(names); i++) {
        Schedule *schedule = find_schedule(experiment, names[i]);
        if (!schedule || schedule->kind == SCHEDULE_CONSTANT ||
            schedule->end > NOTHING * schedule->start)
            continue;
        int64_t planned = MAX(run->horizon, schedule_last_step(schedule));
        if (run->steps <= planned) continue;
        // The interval may be empty, which records that those steps had none.
        int64_t from = MAX(planned, MIN(settled, run->steps));
        Label to;
        text_format(to.text, sizeof to.text, "%" PRId64, run->steps);
        if (!append(schedule->restarts, from, to.text, err)) return false;
        if (from < run->steps)
            buffer_print(&experiment->notes,
                         "algo.%s has decayed by step %s, so it starts again there from %s\n",
                         names[i], label_count((double)from).text,
                         label_real(schedule->start).text);
    }
    return true;
}

bool extension_lower_rate(Experiment *experiment, double earlier, int64_t steps, Error *err) {
    Schedule *rate = find_schedule(experiment, "lr");
    CHECK(rate);
    return steps == 0 || append(rate->earlier, steps, label_real(earlier).text, err);
}

void extension_inherit(Config *config, const Config *saved) {
    static const char *const keys[] = {"algo.lr_restarts", "algo.clip_restarts", "algo.lr_earlier"};
    const char *name = config_get(config, "algo.name"), *own = config_get(saved, "algo.name");
    if (name && own && !text_equal(name, own)) return;
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const char *given = config_get(config, keys[i]), *kept = config_get(saved, keys[i]);
        if (kept && kept[0] && text_starts_with(kept, given ? given : ""))
            config_set(config, keys[i], kept, "the checkpoint");
    }
}

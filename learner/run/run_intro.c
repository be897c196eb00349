#include <string.h>

#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/run/run.h"
#include "learner/settings/command.h"

static void say_notes(const char *notes) {
    for (const char *next = notes; *next; next += strspn(next, "\n")) {
        size_t length = strcspn(next, "\n");
        if (length > 0) console_say("%.*s", (int)length, next);
        next += length;
    }
}

static void say_opponents(const Experiment *experiment) {
    if (experiment->eval_opponent == OPPONENT_SELF || experiment->eval.episodes == 0) return;
    console_say("evaluations play each side against %s opponents, and show as the percentages won/"
                "drawn/lost%s",
                opponent_names[experiment->eval_opponent],
                experiment->selfplay.pool ? "" : "; the preset selfplay is made for such games");
}

// The directory may have been moved since the run began.
void run_say_how_to_resume(const Run *run, const char *lead) {
    Buffer directory = {0};
    buffer_add_shell_word(&directory, folder_location(&run->dir.folder).text);
    console_say("%s: %s --run-dir %s%s", lead, run->has_local_actors ? "rondo train" : "learner",
                directory.data, run->resume_options.data);
    buffer_free(&directory);
}

static void note_resume_options(Run *run, const RunOptions *options, const Arguments *arguments) {
    Buffer *line = &run->resume_options;
    run->has_local_actors = options->local_actors > 0;
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++) {
        if (!item->name || text_equal(item->name, "run-dir") || text_equal(item->name, "control") ||
            text_equal(item->name, "local-actors") || text_equal(item->name, ALLOW_CHANGED_ENV) ||
            (options->local_actors > 0 && text_starts_with(item->value, "ipc://@")))
            continue;
        buffer_print(line, " --%s%s", item->name, item->value[0] ? " " : "");
        if (item->value[0]) buffer_add_shell_word(line, item->value);
    }
    buffer_print(line, "%s", learner_actor_options());
}

void run_introduce(Run *run, const RunOptions *options, const Arguments *arguments,
                   double traffic_bytes) {
    note_resume_options(run, options, arguments);
    const Experiment *experiment = run->experiment;
    const RunShape *shape = &experiment->shape;
    console_say("%s: %s on %s for %s steps, in rounds of %d x %d environments x %d steps",
                run->dir.path.text, experiment->algorithm->name,
                config_get(&run->description->env, "env.name"),
                label_count((double)(experiment->rounds * round_steps(shape))).text, shape->shards,
                shape->envs, shape->rollout);
    say_notes(experiment->notes.data);
    if (run->description->unrepeatable)
        console_warn("the environment does not repeat itself, so neither will this run");
    say_notes(run->description->notes);
    say_opponents(experiment);
    console_say("%s weights on %s (%s)",
                label_count((double)policy_weight_count(trainer_policy(run->trainer))).text,
                run->device->name, run->device->details);
    if (run->device_reason.text[0])
        console_say("run.device=auto chose %s: %s", run->device->name, run->device_reason.text);
    run_say_arithmetic(run);
    run_say_memory(run, traffic_bytes);
    if (!run->resume.found) {
        run_say_how_to_resume(run, "if it stops, resume with");
        return;
    }
    console_say("resuming after %s steps",
                label_count((double)(run_version(run)->number * round_steps(shape))).text);
}

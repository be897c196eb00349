#include "tools/check/checks.h"

#include <stdio.h>
#include <stdlib.h>

#include "actor/env/history.h"
#include "common/base/memory.h"
#include "common/base/text.h"

// A check is left out if one that it builds on has failed, since it would only fail the same way.
typedef enum { ON_NOTHING, ON_STEPS, ON_REPEATING } Footing;

static const struct {
    const char *name;
    Check *run;
    Footing needs, gives;
} checks[] = {
    {"random play", check_steps, ON_NOTHING, ON_STEPS},
    {"evaluation", check_purposes, ON_STEPS, ON_NOTHING},
    {"episodes end", check_endings, ON_STEPS, ON_NOTHING},
    {"time limit", check_time_limit, ON_STEPS, ON_NOTHING},
    {"same seed", check_same_seed, ON_STEPS, ON_REPEATING},
    {"other seed", check_other_seed, ON_REPEATING, ON_NOTHING},
    {"clean reset", check_reset, ON_REPEATING, ON_NOTHING},
    {"whole frames", check_whole_frames, ON_REPEATING, ON_NOTHING},
    {"independence", check_independence, ON_REPEATING, ON_NOTHING},
    {"threads", check_threads, ON_REPEATING, ON_NOTHING},
    {"save and load", check_saving, ON_REPEATING, ON_NOTHING},
    {"damaged state", check_damage, ON_STEPS, ON_NOTHING},
    {"drawing", check_drawing, ON_STEPS, ON_NOTHING},
    {"speed", check_speed, ON_STEPS, ON_NOTHING},
};

bool remark(Remark *out, int kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vformat(out->text, sizeof out->text, format, args);
    va_end(args);
    out->kind = kind;
    return true;
}

bool exam_begin(ScriptedPlay *play, const Exam *exam, PlayScript script, Error *err) {
    if (!script.envs) script.envs = EXAM_ENVS;
    return play_open(play, exam->task, exam->monitor, script, err) && play_begin(play, err);
}

static void describe_field(const RondoField *field, uint32_t history) {
    printf("  field '%s': ", field->name);
    if (history > 1) printf("%u frames of ", history);
    for (uint32_t axis = 0; axis < field->rank; axis++) printf("%u x ", field->shape[axis]);
    printf("%s, from %g to %g\n", field->type == RONDO_U8 ? "u8" : "f32", field->low, field->high);
}

static void describe(const Task *task) {
    const RondoSpec *spec = &task->spec;
    const RondoActions *actions = &spec->actions;
    bool continuous = actions->kind == RONDO_CONTINUOUS;
    printf("%s\n", config_get(&task->resolved, "env.name"));
    if (spec->agents > 1) printf("  %u agents\n", spec->agents);
    for (uint32_t f = 0; f < spec->field_count; f++)
        describe_field(&spec->fields[f], task_history(task, f));
    printf("  actions: ");
    if (continuous) printf("%u continuous", actions->count);
    for (uint32_t a = 0; !continuous && a < actions->count; a++)
        printf("%s%u", a ? " x " : "", actions->choices[a]);
    printf("%s; ", continuous ? "" : actions->masked ? " masked choices" : " choices");
    printf("start from the preset ppo%s\n\n", continuous            ? " or sac"
                                              : actions->count == 1 ? " or dqn"
                                                                    : "");
}

// A line must be out before the next call of the environment, which may crash. A failure to write
// stays in the stream, and is reported at the end.
static void say(const char *status, const char *check, const char *text) {
    printf("%-8s %-14s %s\n", status, check, text);
    (void)fflush(stdout);
}

bool exam_run(const Task *task, CrashMonitor *monitor, int steps, Error *err) {
    static const char *const statuses[] = {"ok", "warning", "skipped"};
    Exam exam = {task, monitor, steps, memory_zeroed((size_t)steps + 1, sizeof *exam.record)};
    describe(task);
    (void)fflush(stdout);
    Footing footing = ON_NOTHING;
    int failed = 0;
    for (int i = 0; i < COUNT_OF(checks); i++) {
        if (checks[i].needs > footing) continue;
        monitor->check = checks[i].name;
        Remark said = {0};
        if (checks[i].run(&exam, &said, err)) {
            say(statuses[said.kind], checks[i].name, said.text);
            if (checks[i].gives == ON_STEPS || said.kind == REMARK_OK)
                footing = MAX(footing, checks[i].gives);
        } else {
            say("FAILED", checks[i].name, err->text);
            failed++;
        }
    }
    monitor->check = NULL;
    free(exam.record);
    return !failed || failure(err, "%d %s failed", failed, failed == 1 ? "check" : "checks");
}

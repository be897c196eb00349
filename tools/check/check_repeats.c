// The checks that an episode follows from its seed and its actions, and from nothing else. Each
// plays the exam's record again, with one thing changed that must not matter.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/threads.h"
#include "tools/check/checks.h"
#include "tools/check/guarded.h"

// `cause` is what a difference most likely means.
static bool match(const ScriptedPlay *play, const Digest *others, const char *cause, Error *err) {
    static const char *const parts[PARTS] = {"the observation", "the reward", "the status",
                                             "the mask", "a metric"};
    for (int env = 0; env < play->script.envs; env++)
        for (int part = 0; part < PARTS; part++)
            if (play->digests[env].parts[part] != others[env].parts[part])
                return failure(err, "%s differs at step %" PRId64 ": %s", parts[part], play->step,
                               cause);
    return true;
}

static bool compare(const ScriptedPlay *play, const Exam *exam, const char *cause, Error *err) {
    return match(play, exam->record[play->step] + play->script.first_env, cause, err);
}

static bool follow(ScriptedPlay *play, const Exam *exam, int until, const char *cause, Error *err) {
    while (play->step < until)
        if (!play_step(play, err) || !compare(play, exam, cause, err)) return false;
    return true;
}

static bool follow_all(ScriptedPlay *play, const Exam *exam, const char *cause, Error *err) {
    return compare(play, exam, cause, err) && follow(play, exam, exam->steps, cause, err);
}

static bool repeat(const Exam *exam, PlayScript script, const char *cause, Error *err) {
    ScriptedPlay play;
    bool ok = exam_begin(&play, exam, script, err) && follow_all(&play, exam, cause, err);
    play_close(&play);
    return ok;
}

bool check_same_seed(Exam *exam, Remark *out, Error *err) {
    if (exam->task->spec.flags & RONDO_UNREPEATABLE)
        return remark(out, REMARK_WARNING, "it is unrepeatable: it trains, but no run will repeat");
    return repeat(exam, (PlayScript){0},
                  "the same seed and actions gave another episode; take all chance from the seed, "
                  "and none from rand(), the clock or unset memory",
                  err) &&
           remark(out, REMARK_OK, "the same seeds and actions give the same episodes");
}

bool check_other_seed(Exam *exam, Remark *out, Error *err) {
    ScriptedPlay play;
    Error difference;
    bool ok = exam_begin(&play, exam, (PlayScript){.seeding = 1}, err);
    while (ok && compare(&play, exam, "", &difference) && play.step < exam->steps)
        ok = play_step(&play, err);
    play_close(&play);
    if (!ok) return false;
    if (compare(&play, exam, "", &difference))
        return remark(out, REMARK_WARNING, "other seeds give the same episodes: is the seed used?");
    return remark(out, REMARK_OK, "other seeds give other episodes");
}

static const char LEFTOVER[] = "a reset keeps something of the episodes before it";

// What is left over, such as the last action, may show only with some seeds. So two vectors with
// different pasts begin many episodes together.
static bool compare_beginnings(ScriptedPlay *one, ScriptedPlay *other, int attempts, Error *err) {
    for (int attempt = 0; attempt < attempts; attempt++) {
        for (int extra = 0; extra <= attempt % 4; extra++)
            if (!play_step(one, err)) return false;
        one->script.seeding = other->script.seeding = (uint64_t)attempt + 2;
        bool same = play_begin(one, err) && play_begin(other, err) &&
                    match(one, other->digests, LEFTOVER, err);
        while (same && one->step < 3)
            same = play_step(one, err) && play_step(other, err) &&
                   match(one, other->digests, LEFTOVER, err);
        if (!same) return false;
    }
    return true;
}

bool check_reset(Exam *exam, Remark *out, Error *err) {
    ScriptedPlay play, other = {0};
    bool ok = exam_begin(&play, exam, (PlayScript){.seeding = 1}, err) &&
              exam_begin(&other, exam, (PlayScript){0}, err) &&
              compare_beginnings(&play, &other, exam->steps / 10, err);
    play.script.seeding = 0;
    ok = ok && play_begin(&play, err) && follow_all(&play, exam, LEFTOVER, err);
    play_close(&play);
    play_close(&other);
    return ok && remark(out, REMARK_OK, "a reset leaves nothing of earlier episodes");
}

// The inspector sees an unwritten float at once, but a byte has no value to spare for a mark.
bool check_whole_frames(Exam *exam, Remark *out, Error *err) {
    return repeat(exam, (PlayScript){.bright = true},
                  "part of a u8 frame is not written, and keeps what the buffer held", err) &&
           remark(out, REMARK_OK, "every number of a frame is written");
}

bool check_independence(Exam *exam, Remark *out, Error *err) {
    return repeat(exam, (PlayScript){.envs = 1, .first_env = EXAM_ENVS - 1},
                  "an environment plays otherwise when alone; do those of a vector share a "
                  "variable or a generator, or read the wrong action?",
                  err) &&
           remark(out, REMARK_OK, "an environment plays the same alone as among others");
}

// Threads -----------------------------------------------------------------------------------------

typedef struct {
    const Exam *exam;
    bool ok;
    Error error;
} Rival;

static void *play_as_rival(void *argument) {
    Rival *rival = argument;
    rival->ok = repeat(rival->exam, (PlayScript){0},
                       "two vectors on two threads disturb each other; is there a static "
                       "variable, or a write to the task?",
                       &rival->error);
    return NULL;
}

bool check_threads(Exam *exam, Remark *out, Error *err) {
    Rival rivals[] = {{.exam = exam}, {.exam = exam}};
    pthread_t thread;
    if (!thread_start(&thread, play_as_rival, &rivals[1], err)) return false;
    play_as_rival(&rivals[0]);
    thread_join(thread);
    for (int i = 0; i < COUNT_OF(rivals); i++)
        if (!rivals[i].ok) return failure(err, "%s", rivals[i].error.text);
    return remark(out, REMARK_OK, "two vectors play side by side");
}

// Saving and loading ------------------------------------------------------------------------------

enum { HANDOVERS = 8 };

static bool check_saves_alike(const ScriptedPlay *copy, const Buffer *state, Error *err) {
    Buffer again = {0};
    bool ok = env_runner_save(copy->runner, &again, err);
    if (ok && (again.size != state->size || memcmp(again.data, state->data, again.size) != 0))
        ok = failure(err, "a loaded vector saves other bytes than it was given; does the state "
                          "hold a pointer or padding?");
    buffer_free(&again);
    return ok;
}

// Copies the play to a new vector, as when a shard goes to another actor, and plays on with both.
static bool hand_over(ScriptedPlay *original, bool *lost, const Exam *exam, int until, Error *err) {
    Buffer state = {0};
    ScriptedPlay copy = {0};
    bool ok = env_runner_save(original->runner, &state, err) &&
              play_open(&copy, exam->task, exam->monitor, original->script, err) &&
              play_load(&copy, lost, original, &state, err) &&
              (*lost || check_saves_alike(&copy, &state, err)) &&
              follow(original, exam, until, "saving changed the vector that was saved", err) &&
              (*lost || follow(&copy, exam, until,
                               "a loaded vector plays otherwise than the one that was saved; "
                               "does the state leave something out?",
                               err));
    play_close(&copy);
    buffer_free(&state);
    return ok;
}

bool check_saving(Exam *exam, Remark *out, Error *err) {
    ScriptedPlay play;
    bool lost = false, ok = exam_begin(&play, exam, (PlayScript){0}, err);
    // The intervals grow, so that the handovers do not all fall on one step of an episode.
    for (int i = 1; ok && !lost && i <= HANDOVERS; i++)
        ok = hand_over(&play, &lost, exam, exam->steps * i * i / (HANDOVERS * HANDOVERS), err);
    play_close(&play);
    if (ok && lost)
        return remark(out, REMARK_WARNING,
                      "it cannot be restored, so a resume or a lost actor cuts its episodes short");
    return ok && remark(out, REMARK_OK, "a loaded vector plays on as the saved one does");
}

static bool accepts(const Exam *exam, const ScriptedPlay *play, const uint8_t *state,
                    size_t bytes) {
    RondoWhy why;
    crash_monitor_enter(exam->monitor, "load");
    int result = task_player(exam->task).env->load(play->inspector.vector, state, bytes, &why);
    crash_monitor_leave(exam->monitor);
    return result == RONDO_OK;
}

static bool offer_damage(const Exam *exam, const ScriptedPlay *play, uint8_t *state, size_t bytes,
                         Remark *out, Error *err) {
    RondoWhy why = {{0}};
    size_t room = bytes;
    crash_monitor_enter(exam->monitor, "save");
    int result = task_player(exam->task).env->save(play->inspector.vector, state, &bytes, &why);
    crash_monitor_leave(exam->monitor);
    if (result != RONDO_OK || bytes == 0 || bytes > room)
        return remark(out, REMARK_SKIPPED, "it saved no state");
    if (accepts(exam, play, state, bytes - 1))
        return failure(err, "load accepts a state that lacks its last byte; check the size");
    memset(state, 0x7f, bytes); // huge as an integer, and as a float
    if (accepts(exam, play, state, bytes))
        return remark(out, REMARK_WARNING, "load accepts nonsense; check what is used as an index");
    return remark(out, REMARK_OK, "load refuses a short state, and nonsense");
}

bool check_damage(Exam *exam, Remark *out, Error *err) {
    if (!task_player(exam->task).env->load) return remark(out, REMARK_SKIPPED, "it does not load");
    size_t room = EXAM_ENVS * exam->task->spec.state_bytes;
    uint8_t *state = guarded_new(room);
    ScriptedPlay play;
    bool ok = exam_begin(&play, exam, (PlayScript){0}, err) &&
              offer_damage(exam, &play, state, room, out, err);
    play_close(&play);
    free(state);
    return ok;
}

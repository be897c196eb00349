// The checks that need only one vector of environments.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "learner/settings/experiment.h"
#include "tools/check/checks.h"
#include "tools/check/guarded.h"

enum {
    FEWEST_STEPS = 20, // however slow the environment is
    TIMED_ENVS = 8,    // as run.envs has by default
    PICTURE_WIDTH = 96,
    PICTURE_HEIGHT = 64,
};

// These keep a slow environment's checks short.
static const double RECORD_SECONDS = 2, ENDING_SECONDS = 10, TIMED_SECONDS = 0.25;

bool check_steps(Exam *exam, Remark *out, Error *err) {
    ScriptedPlay play;
    bool ok = exam_begin(&play, exam, (PlayScript){0}, err);
    for (double end = host_seconds() + RECORD_SECONDS; ok; ok = play_step(&play, err)) {
        memcpy(exam->record[play.step], play.digests, sizeof play.digests);
        if (play.step == exam->steps || (play.step >= FEWEST_STEPS && host_seconds() > end)) break;
    }
    play_close(&play);
    if (!ok) return false;
    exam->steps = (int)play.step;
    int steps = exam->steps * EXAM_ENVS;
    if (!play.inspector.varied)
        return remark(out, REMARK_WARNING, "the observation never changed in %d steps", steps);
    if (!play.inspector.rewarded)
        return remark(out, REMARK_WARNING, "every reward was 0 in %d steps", steps);
    return remark(out, REMARK_OK, "%d steps: all is finite, within bounds and in its place", steps);
}

static bool play_briefly(const Exam *exam, uint32_t purpose, Error *err) {
    ScriptedPlay play;
    bool ok = exam_begin(&play, exam, (PlayScript){.purpose = purpose}, err);
    while (ok && play.step < MAX(exam->steps / 10, FEWEST_STEPS)) ok = play_step(&play, err);
    play_close(&play);
    return ok;
}

bool check_purposes(Exam *exam, Remark *out, Error *err) {
    return (play_briefly(exam, RONDO_VALIDATION, err) || failure_in(err, "for validation")) &&
           (play_briefly(exam, RONDO_TEST, err) || failure_in(err, "for a test")) &&
           remark(out, REMARK_OK, "vectors for validation and for tests play too");
}

static uint32_t longest_open_episode(const ScriptedPlay *play) {
    uint32_t longest = 0;
    for (int env = 0; env < play->script.envs; env++)
        longest = MAX(longest, env_runner_episodes(play->runner)[env].length);
    return longest;
}

static bool first_episodes_are_over(const ScriptedPlay *play) {
    return longest_open_episode(play) < play->step;
}

// Until each environment has ended an episode, or a limit is reached. Closes the play.
static bool await_endings(ScriptedPlay *play, bool *ended, const Exam *exam, PlayScript script,
                          double seconds, Error *err) {
    bool ok = exam_begin(play, exam, script, err);
    *ended = false;
    int64_t enough = script.stubborn ? 0 : exam->steps; // for means worth printing
    for (double end = host_seconds() + seconds; ok && (!*ended || play->step < enough) &&
                                                play->step < EVAL_USUAL_MAX_STEPS &&
                                                host_seconds() < end;) {
        ok = play_step(play, err);
        *ended = ok && first_episodes_are_over(play);
    }
    play_close(play);
    return ok;
}

bool check_endings(Exam *exam, Remark *out, Error *err) {
    ScriptedPlay play;
    bool ended;
    if (!await_endings(&play, &ended, exam, (PlayScript){0}, ENDING_SECONDS, err)) return false;
    if (ended)
        return remark(out, REMARK_OK, "%" PRId64 " random ones: mean length %.1f, mean return %.4g",
                      play.episodes, play.lengths / (double)play.episodes,
                      play.returns / (double)play.episodes);
    if (play.step < EVAL_USUAL_MAX_STEPS)
        return remark(out, REMARK_WARNING, "one had not ended after %" PRId64 " steps and %g s",
                      play.step, ENDING_SECONDS);
    return failure(err, "an episode did not end in %d steps; truncate it at a time limit",
                   EVAL_USUAL_MAX_STEPS);
}

// Random actions may reach an ending that a greedy policy, stuck in a loop, never does.
bool check_time_limit(Exam *exam, Remark *out, Error *err) {
    ScriptedPlay play;
    bool ended;
    PlayScript script = {.envs = 1, .stubborn = true};
    if (!await_endings(&play, &ended, exam, script, RECORD_SECONDS, err)) return false;
    if (ended) return remark(out, REMARK_OK, "one action, repeated, ends an episode too");
    return remark(out, play.step < EVAL_USUAL_MAX_STEPS ? REMARK_SKIPPED : REMARK_WARNING,
                  "one action, repeated, did not end an episode in %" PRId64
                  " steps; without a time limit, evaluations are slow",
                  play.step);
}

static bool draw(const Exam *exam, const ScriptedPlay *play, Remark *out, Error *err) {
    size_t bytes = (size_t)PICTURE_WIDTH * PICTURE_HEIGHT * 3;
    RondoImage image = {PICTURE_WIDTH, PICTURE_HEIGHT, guarded_new(bytes)};
    RondoWhy why = {{0}};
    crash_monitor_enter(exam->monitor, "draw");
    int result =
        task_player(exam->task).env->draw(play->inspector.vector, EXAM_ENVS - 1, &image, &why);
    crash_monitor_leave(exam->monitor);
    bool intact = guarded_is_intact(image.pixels, bytes);
    free(image.pixels);
    if (!intact)
        return failure(err, "it drew past the end of an image of %d x %d", PICTURE_WIDTH,
                       PICTURE_HEIGHT);
    if (result != RONDO_OK) return remark(out, REMARK_WARNING, "it cannot draw: %.200s", why.text);
    return remark(out, REMARK_OK, "it keeps within the image");
}

bool check_drawing(Exam *exam, Remark *out, Error *err) {
    if (!task_player(exam->task).env->draw) return remark(out, REMARK_SKIPPED, "it does not draw");
    ScriptedPlay play;
    bool ok = exam_begin(&play, exam, (PlayScript){0}, err) && draw(exam, &play, out, err);
    play_close(&play);
    return ok;
}

bool check_speed(Exam *exam, Remark *out, Error *err) {
    ScriptedPlay play;
    bool ok = exam_begin(&play, exam, (PlayScript){.envs = TIMED_ENVS, .bare = true}, err);
    double start = host_seconds(), seconds = 0;
    while (ok && seconds < TIMED_SECONDS) {
        // Reading the clock at every step would slow the fastest environments.
        for (int64_t end = play.step + 1 + play.step / 16; ok && play.step < end;)
            ok = play_step(&play, err);
        seconds = host_seconds() - start;
    }
    play_close(&play);
    crash_monitor_leave(exam->monitor);
    return ok && remark(out, REMARK_OK, "%s steps/s on one thread, %d environments at a time",
                        label_count((double)play.step * TIMED_ENVS / seconds).text, TIMED_ENVS);
}

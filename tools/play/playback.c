#include "tools/play/playback.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/canvas.h"
#include "actor/env/python/python.h"
#include "actor/trial.h"
#include "common/base/env_paths.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "tools/play/scene.h"

struct Playback {
    Acting acting;
    Stepper *stepper;
    const Scene *scene;
    Stage stage;
    Look look;
    bool stretches; // its `draw` fills any shape, so the shape is kept here
};

static bool begin_episode(Playback *playback, uint64_t seed, uint32_t episode, Error *err) {
    const Task *task = playback->stage.task;
    playback->stepper =
        stepper_open(task, &(StepperSetup){.purpose = RONDO_TEST, .envs = 1}, NULL, err);
    if (!playback->stepper) return false;
    void *vector = stepper_vector(playback->stepper);
    playback->stage.vector = task->pixels ? pixels_inner_vector(vector) : vector;
    TrialSetup trial = {.seed = seed, .purpose = RONDO_TEST};
    stepper_plan(playback->stepper, 0, episode, trial_episode_seed(&trial, episode));
    if (!stepper_reset(playback->stepper, err)) return false;
    if (playback->scene->note) playback->scene->note(&playback->stage);
    return true;
}

// Keeps the shape of what it renders, enlarged by a whole factor if it is small.
static bool look_as_rendered(Look *look, const Stage *stage, Error *err) {
    PythonPicture picture;
    if (!python_measure_picture(&picture, stage->vector, err))
        return bad_input(err, "%s cannot be shown: %s", stage->task->env->name, err->text);
    double side = MAX(picture.width, picture.height);
    double scale = MIN(ceil(look->width / side), PICTURE_MAX_SIDE / side);
    look->width = (uint32_t)MAX(picture.width * scale, 1);
    look->height = (uint32_t)MAX(picture.height * scale, 1);
    if (picture.frames_per_second > 0)
        look->steps_per_second = fmin(fmax(picture.frames_per_second, 1), 1000);
    return true;
}

static bool choose_look(Playback *playback, Error *err) {
    const Task *task = playback->stage.task;
    playback->look = playback->scene->look;
    if (playback->scene->fit) playback->scene->fit(&playback->look, task);
    playback->stretches = env_name_is_python(config_get(&task->resolved, "env.name"));
    return !playback->stretches || look_as_rendered(&playback->look, &playback->stage, err);
}

Playback *playback_open(const Trained *trained, uint64_t seed, uint32_t episode, Error *err) {
    const RondoEnv *env = trained->task->env;
    if (!env->draw) {
        error_set(err, EXIT_BAD_INPUT, "%s cannot be shown: it has no draw function", env->name);
        return NULL;
    }
    Isa isa;
    if (!cpu_choose_isa(&isa, err)) return NULL;
    Playback *playback = NEW(Playback);
    playback->scene = scene_find(env);
    playback->stage.task = trained->task;
    playback->acting.weights = trained->policy.weights;
    playback->acting.policy = policy_new(&trained->policy.spec, isa, err);
    if (playback->acting.policy && begin_episode(playback, seed, episode, err) &&
        choose_look(playback, err))
        return playback;
    playback_close(playback);
    return NULL;
}

void playback_close(Playback *playback) {
    if (!playback) return;
    stepper_close(playback->stepper);
    if (playback->acting.policy) policy_free(playback->acting.policy);
    buffer_free(&playback->stage.history);
    free(playback);
}

Look playback_look(const Playback *playback) { return playback->look; }

PlayProgress playback_progress(const Playback *playback) {
    const Episode *episode = stepper_episodes(playback->stepper);
    PlayProgress progress = {.steps = episode->length,
                             .earned = stepper_return(playback->stepper, 0),
                             .over = !episode->due};
    bool whole = progress.earned == round(progress.earned);
    if (playback->scene->score)
        playback->scene->score(progress.score, sizeof progress.score, &playback->stage);
    else
        text_format(progress.score, sizeof progress.score, "return %.*f",
                    whole                        ? 0
                    : fabs(progress.earned) < 10 ? 2
                                                 : 1,
                    progress.earned);
    return progress;
}

bool playback_advance(Playback *playback, int64_t steps, Error *err) {
    for (; steps > 0 && stepper_episodes(playback->stepper)->due; steps--) {
        if (!stepper_step(playback->stepper, chooser_of(&playback->acting), err)) return false;
        if (playback->scene->note) playback->scene->note(&playback->stage);
    }
    return true;
}

static bool draw_plainly(const Stage *stage, const RondoImage *image, Error *err) {
    RondoWhy why = {{0}};
    if (stage->task->env->draw(stage->vector, 0, image, &why) == RONDO_OK) return true;
    return failure(err, "%s: draw failed: %.900s", stage->task->env->name,
                   why.text[0] ? why.text : "it gave no reason");
}

static bool draw_centred(const Stage *stage, Look look, const RondoImage *image, Error *err) {
    Box shape = {0, 0, (float)look.width, (float)look.height};
    float scale = canvas_begin(image, shape, COLOR_BACKGROUND).scale;
    RondoImage inner = picture_new((uint32_t)MAX(lroundf(shape.right * scale), 1),
                                   (uint32_t)MAX(lroundf(shape.bottom * scale), 1));
    bool ok = draw_plainly(stage, &inner, err);
    size_t left = (image->width - inner.width) / 2, top = (image->height - inner.height) / 2;
    for (size_t y = 0; y < inner.height; y++)
        memcpy(image->pixels + ((top + y) * image->width + left) * 3,
               inner.pixels + y * inner.width * 3, (size_t)inner.width * 3);
    free(inner.pixels);
    return ok;
}

bool playback_draw(const Playback *playback, const RondoImage *image, Error *err) {
    if (playback->stretches) return draw_centred(&playback->stage, playback->look, image, err);
    if (!playback->scene->draw) return draw_plainly(&playback->stage, image, err);
    playback->scene->draw(image, &playback->stage);
    return true;
}

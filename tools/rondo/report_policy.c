#include "tools/rondo/report_policy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "actor/env/trading/trading.h"
#include "actor/env/uav/uav.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "learner/page/document.h"
#include "tools/eval/evaluation.h"
#include "tools/play/playback.h"

enum { SEED = 1, FLIGHTS = 4, MAX_FLIGHT_STEPS = 100000 }; // the seed is that of `rondo eval`

static bool add_trading(json_t *run, const Trained *trained, Error *err) {
    Evaluation evaluation = {.trained = trained,
                             .setup = {.seed = SEED},
                             .with_plot = true,
                             .json = json_made(json_object())};
    bool ok = evaluation_run(&evaluation, err);
    if (ok) json_put(run, "trading", json_incref(evaluation.json));
    json_decref(evaluation.json);
    buffer_free(&evaluation.text);
    return ok;
}

static json_t *json_of_base64(const Buffer *bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Buffer text = {0};
    for (size_t at = 0; at < bytes->size; at += 3) {
        size_t count = MIN(bytes->size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)(uint8_t)bytes->data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_add(&text, i <= count ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
    json_t *json = json_made(json_stringn(text.data, text.size));
    buffer_free(&text);
    return json;
}

static bool add_flight(json_t *flights, const Playback *playback, Error *err) {
    Look look = playback_look(playback);
    RondoImage image = picture_new(look.width, look.height);
    Buffer png = {0};
    bool ok = playback_draw(playback, &image, err) && picture_add_png(&png, &image, err);
    PlayProgress progress = playback_progress(playback);
    char caption[128];
    text_format(caption, sizeof caption, "Scenario %zu: %s, in %" PRId64 " step%s",
                json_array_size(flights) + 1, progress.score, progress.steps,
                progress.steps == 1 ? "" : "s");
    if (ok)
        json_add(flights, json_pack("{so ss}", "png", json_of_base64(&png), "caption", caption));
    buffer_free(&png);
    free(image.pixels);
    return ok;
}

static bool add_flights(json_t *run, const Trained *trained, Error *err) {
    json_t *flights = json_made(json_array());
    bool ok = true;
    for (uint32_t episode = 0; ok && episode < FLIGHTS; episode++) {
        Playback *playback = playback_open(trained, SEED, episode, err);
        ok = playback && playback_advance(playback, MAX_FLIGHT_STEPS, err) &&
             add_flight(flights, playback, err);
        if (playback) playback_close(playback);
    }
    if (ok) json_put(run, "flights", json_incref(flights));
    json_decref(flights);
    return ok;
}

static const struct {
    const RondoEnv *env;
    bool (*add)(json_t *run, const Trained *trained, Error *err);
} views[] = {
    {&trading_env, add_trading},
    {&uav_env, add_flights},
};

bool report_policy(json_t *run, const char *directory, const Config *settings, Error *err) {
    const char *name = config_get(settings, "env.name");
    for (int i = 0; name && i < COUNT_OF(views); i++) {
        if (!text_equal(name, views[i].env->name)) continue;
        Path file;
        Trained trained = {0};
        bool ok = trained_find(&file, directory, NULL, PICK_BEST, err) &&
                  trained_open(&trained, file.text, &(Config){0}, NULL, err) &&
                  (trained.task->env == views[i].env ||
                   bad_input(err, "%s is not a policy for %s", file.text, name)) &&
                  views[i].add(run, &trained, err);
        trained_close(&trained);
        return ok;
    }
    return true;
}

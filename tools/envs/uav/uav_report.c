// `rondo report` for a drone policy: a picture of its flight in each of a few scenarios.
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "tools/envs/uav/uav_extras.h"

enum { FLIGHTS = 4, MAX_FLIGHT_STEPS = 100000 };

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

bool uav_report(json_t *run, const Trained *trained, Error *err) {
    json_t *flights = json_made(json_array());
    bool ok = true;
    for (uint32_t episode = 0; ok && episode < FLIGHTS; episode++) {
        Playback *playback = playback_open(trained, EVAL_SEED, episode, err);
        ok = playback && playback_advance(playback, MAX_FLIGHT_STEPS, err) &&
             add_flight(flights, playback, err);
        if (playback) playback_close(playback);
    }
    if (ok) json_put(run, "flights", json_incref(flights));
    json_decref(flights);
    return ok;
}

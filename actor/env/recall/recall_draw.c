// A walk along a corridor, from a row of lamps to a row of doors. The cue's lamp is lit only while
// the policy sees it, so env.pixels needs memory too.
#include <stdbool.h>

#include "actor/env/canvas.h"
#include "actor/env/recall/recall.h"

static Color door_color(const Recall *recall, int door) {
    if (recall->steps == recall->delay) return COLOR_BLUE;
    if (recall->steps < recall->delay || door != recall->answer) return COLOR_SURFACE;
    return door == recall->cue ? COLOR_GREEN : COLOR_RED;
}

void recall_draw(const RondoImage *image, const void *state) {
    const Recall *recall = state;
    const float length = 8, height = 4, pitch = height / (float)recall->cues;
    const float radius = pitch < 2 ? 0.4f * pitch : 0.8f;
    Canvas canvas =
        canvas_begin(image, (Box){-2.4f, -0.2f, length + 2.4f, height + 0.2f}, COLOR_BACKGROUND);
    canvas_line(&canvas, (Point){0, height / 2}, (Point){length, height / 2}, 0.08f, COLOR_LINE);

    bool over = recall->steps > recall->delay, shown = recall->steps == 0 || over;
    for (int i = 0; i < recall->cues; i++) {
        float y = ((float)i + 0.5f) * pitch;
        canvas_disc(&canvas, (Point){-1.3f, y}, radius,
                    shown && i == recall->cue ? COLOR_AMBER : COLOR_SURFACE);
        canvas_rectangle(&canvas, (Box){length + 0.7f, y - radius, length + 1.9f, y + radius},
                         door_color(recall, i));
    }
    float share = over ? 1 : (float)recall->steps / (float)recall->delay;
    canvas_disc(&canvas, (Point){share * length, height / 2}, 0.35f, COLOR_LIGHT);
}

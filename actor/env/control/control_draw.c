// Pictures of the continuous control tasks, in metres and to scale. Policies learn from these, so
// each part has a colour of its own, and a change here changes what a trained policy sees.
#include "actor/env/canvas.h"
#include "actor/env/control/balance.h"
#include "actor/env/control/reacher.h"
#include "common/base/fmath.h"

void balance_draw(const RondoImage *image, const void *state) {
    const BalanceMotion *motion = &((const Balance *)state)->motion;
    const float half_width = 0.2f, half_height = 0.1f, end = (float)BALANCE_RAIL_END + half_width;
    Canvas canvas = canvas_begin(image, (Box){-end, -1.2f, end, 1.2f}, COLOR_BACKGROUND);
    canvas_rectangle(&canvas, (Box){-end, -0.02f, end, 0.02f}, COLOR_LINE);

    Point hinge = {(float)motion->position, 0};
    Box cart = {hinge.x - half_width, -half_height, hinge.x + half_width, half_height};
    canvas_rectangle(&canvas, cart, COLOR_BLUE);
    canvas_line(&canvas, hinge, point_towards(hinge, motion->angle, BALANCE_POLE_LENGTH), 0.09f,
                COLOR_AMBER);
}

// From above, with the task's y axis upward.
void reacher_draw(const RondoImage *image, const void *state) {
    const Reacher *arm = state;
    const float reach = 0.26f, radius = (float)REACHER_LINK_RADIUS;
    Canvas canvas = canvas_begin(image, (Box){-reach, -reach, reach, reach}, COLOR_BACKGROUND);
    canvas_disc(&canvas, (Point){(float)arm->target_x, (float)-arm->target_y},
                (float)arm->target_radius, COLOR_RED);

    double inner = FMATH_PI / 2 - arm->angle[REACHER_SHOULDER];
    Point shoulder = {0, 0}, wrist = point_towards(shoulder, inner, REACHER_LINK_LENGTH);
    Point tip = point_towards(wrist, inner - arm->angle[REACHER_WRIST], REACHER_LINK_LENGTH);
    canvas_line(&canvas, shoulder, wrist, 2 * radius, COLOR_BLUE);
    canvas_line(&canvas, wrist, tip, 2 * radius, COLOR_GREEN);
    canvas_disc(&canvas, tip, radius, COLOR_LIGHT);
}

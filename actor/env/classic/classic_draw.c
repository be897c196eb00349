// Pictures of the three classic control tasks, in metres.
#include "actor/env/canvas.h"
#include "actor/env/classic/acrobot.h"
#include "actor/env/classic/cartpole.h"
#include "actor/env/classic/pendulum.h"
#include "common/base/fmath.h"

static void draw_joint(const Canvas *canvas, Point centre, float radius) {
    canvas_disc(canvas, centre, radius, COLOR_LIGHT);
    canvas_disc(canvas, centre, 0.4f * radius, COLOR_BACKGROUND);
}

void cartpole_draw(const RondoImage *image, const void *state) {
    const CartPole *cart = state;
    const float half_cart = 0.3f, end = (float)CARTPOLE_TRACK_LIMIT + half_cart, ground = 0.36f;
    Canvas canvas =
        canvas_begin(image, (Box){-end - 0.2f, -1.3f, end + 0.2f, 0.7f}, COLOR_BACKGROUND);
    canvas_rectangle(&canvas, (Box){-end, ground, end, ground + 0.06f}, COLOR_LINE);

    Point hinge = {(float)cart->position, 0};
    Box body = {hinge.x - half_cart, 0, hinge.x + half_cart, 0.26f};
    canvas_rectangle(&canvas, body, COLOR_BLUE);
    for (int side = -1; side <= 1; side += 2) {
        float sign = (float)side;
        canvas_line(&canvas, (Point){sign * end, 0.15f}, (Point){sign * end, ground + 0.03f}, 0.06f,
                    COLOR_RED);
        draw_joint(&canvas, (Point){hinge.x + sign * 0.17f, ground - 0.09f}, 0.09f);
    }
    Point tip = point_towards(hinge, cart->angle, 2 * CARTPOLE_HALF_POLE);
    canvas_line(&canvas, hinge, tip, 0.11f, COLOR_AMBER);
    draw_joint(&canvas, hinge, 0.07f);
}

void acrobot_draw(const RondoImage *image, const void *state) {
    const double *angle = ((const Acrobot *)state)->motion.angle;
    const float reach = 2.2f * (float)ACROBOT_LINK_LENGTH, goal = -(float)ACROBOT_GOAL_HEIGHT;
    Canvas canvas = canvas_begin(image, (Box){-reach, -reach, reach, reach}, COLOR_BACKGROUND);
    canvas_line(&canvas, (Point){-2, goal}, (Point){2, goal}, 0.04f, COLOR_GREEN);

    double upper = FMATH_PI - angle[ACROBOT_SHOULDER], lower = upper - angle[ACROBOT_ELBOW];
    Point shoulder = {0, 0}, elbow = point_towards(shoulder, upper, ACROBOT_LINK_LENGTH);
    Point tip = point_towards(elbow, lower, ACROBOT_LINK_LENGTH);
    canvas_line(&canvas, shoulder, elbow, 0.2f, COLOR_BLUE);
    canvas_line(&canvas, elbow, tip, 0.2f, COLOR_AMBER);
    draw_joint(&canvas, shoulder, 0.13f);
    draw_joint(&canvas, elbow, 0.13f);
}

void pendulum_draw(const RondoImage *image, const void *state) {
    const Pendulum *rod = state;
    Canvas canvas = canvas_begin(image, (Box){-1.25f, -1.25f, 1.25f, 1.25f}, COLOR_BACKGROUND);
    Point pivot = {0, 0};
    canvas_disc(&canvas, pivot, 1.1f, COLOR_SURFACE);
    canvas_line(&canvas, (Point){0, -1.2f}, (Point){0, -1.12f}, 0.04f, COLOR_GREEN);
    canvas_line(&canvas, pivot, point_towards(pivot, -rod->angle, 1), 0.16f, COLOR_AMBER);
    draw_joint(&canvas, pivot, 0.11f);
}

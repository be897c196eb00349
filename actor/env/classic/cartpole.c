#include "actor/env/classic/cartpole.h"

#include "actor/env/simple.h"
#include "common/base/dmath.h"

enum { PUSH_LEFT, PUSH_RIGHT, ACTIONS };
enum { TIME_LIMIT = 500 };

static const double GRAVITY = 9.8, CART_MASS = 1.0, POLE_MASS = 0.1, FORCE = 10.0, TICK = 0.02;
static const double ANGLE_LIMIT = 12 * 2 * FMATH_PI / 360, START_LIMIT = 0.05;
static const double IMPOSSIBLE_SPEED = 1000; // far less would end the episode in one step

static const RondoOption options[] = {
    {"velocities", RONDO_OPTION_BOOL, "true",
     .help = "whether the cart's and the pole's velocities are observed"},
    {0},
};

static void start(void *state, uint64_t seed) {
    *(CartPole *)state = (CartPole){.position = episode_uniform(seed, 0, START_LIMIT),
                                    .velocity = episode_uniform(seed, 1, START_LIMIT),
                                    .angle = episode_uniform(seed, 2, START_LIMIT),
                                    .spin = episode_uniform(seed, 3, START_LIMIT)};
}

static bool balanced(const CartPole *cart) {
    return fabs(cart->position) <= CARTPOLE_TRACK_LIMIT && fabs(cart->angle) <= ANGLE_LIMIT;
}

// One Euler step of the frictionless equations in Florian (2007).
static SimpleOutcome advance(void *state, const void *action) {
    CartPole *cart = state;
    const double mass = CART_MASS + POLE_MASS, moment = POLE_MASS * CARTPOLE_HALF_POLE;
    double force = *(const int32_t *)action == PUSH_RIGHT ? FORCE : -FORCE;
    SinCos pole = dmath_sincos(cart->angle);

    double thrust = (force + moment * (cart->spin * cart->spin) * pole.sin) / mass;
    double inertia = CARTPOLE_HALF_POLE * (4.0 / 3.0 - POLE_MASS * (pole.cos * pole.cos) / mass);
    double angular_acceleration = (GRAVITY * pole.sin - pole.cos * thrust) / inertia;
    double acceleration = thrust - moment * angular_acceleration * pole.cos / mass;

    cart->position += TICK * cart->velocity;
    cart->velocity += TICK * acceleration;
    cart->angle += TICK * cart->spin;
    cart->spin += TICK * angular_acceleration;
    cart->steps++;
    return (SimpleOutcome){1, episode_status(!balanced(cart), cart->steps == TIME_LIMIT)};
}

static void observe(void *frame, const void *state) {
    float *values = frame;
    const CartPole *cart = state;
    values[0] = (float)cart->position;
    values[1] = (float)cart->velocity;
    values[2] = (float)cart->angle;
    values[3] = (float)cart->spin;
}

static void observe_positions(void *frame, const void *state) {
    float *values = frame;
    const CartPole *cart = state;
    values[0] = (float)cart->position;
    values[1] = (float)cart->angle;
}

static bool plausible(const void *state) {
    const CartPole *cart = state;
    return balanced(cart) && fabs(cart->velocity) < IMPOSSIBLE_SPEED &&
           fabs(cart->spin) < IMPOSSIBLE_SPEED && cart->steps < TIME_LIMIT;
}

static int open_cartpole(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    bool velocities = setup->values[0].number != 0;
    const Dynamics dynamics = {
        .start = start,
        .advance = advance,
        .observe = velocities ? observe : observe_positions,
        .draw = cartpole_draw,
        .plausible = plausible,
        .state_size = sizeof(CartPole),
    };
    (void)why;
    spec->fields[0] = (RondoField){"state",          RONDO_F32,       1, {velocities ? 4 : 2},
                                   .low = -INFINITY, .high = INFINITY};
    spec->actions = (RondoActions){RONDO_DISCRETE, 1, .choices = {ACTIONS}};
    return simple_open(task, spec, &dynamics);
}

const RondoEnv cartpole_env = {
    .name = "cartpole",
    .summary = "balance a pole on a cart (CartPole-v1)",
    .options = options,
    .open = open_cartpole,
    SIMPLE_ENV_FUNCTIONS,
};

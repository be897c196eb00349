#include "actor/env/classic/pendulum.h"

#include "actor/env/simple.h"
#include "common/base/dmath.h"

enum { TIME_LIMIT = 200, TORQUE_LIMIT = 2, SPIN_LIMIT = 8 };

static const double GRAVITY = 10.0, MASS = 1.0, LENGTH = 1.0, TICK = 0.05;
static const double SPIN_COST = 0.1, TORQUE_COST = 0.001;

static const RondoOption options[] = {
    {"velocities", RONDO_OPTION_BOOL, "true",
     .help = "whether the rod's angular velocity is observed"},
    {0},
};

static void start(void *state, uint64_t seed) {
    *(Pendulum *)state = (Pendulum){.angle = episode_uniform(seed, 0, FMATH_PI),
                                    .spin = episode_uniform(seed, 1, 1.0)};
}

// One semi-implicit Euler step of a uniform rod. The cost is that of the state before it.
static SimpleOutcome advance(void *state, const void *action) {
    Pendulum *rod = state;
    double torque = *(const float *)action;
    double cost = rod->angle * rod->angle + SPIN_COST * (rod->spin * rod->spin) +
                  TORQUE_COST * (torque * torque);
    double acceleration =
        3 * GRAVITY / (2 * LENGTH) * dmath_sin(rod->angle) + 3 / (MASS * LENGTH * LENGTH) * torque;

    rod->spin = dmath_limit(rod->spin + TICK * acceleration, SPIN_LIMIT);
    rod->angle = dmath_wrap_angle(rod->angle + TICK * rod->spin);
    rod->steps++;
    return (SimpleOutcome){(float)-cost, episode_status(false, rod->steps == TIME_LIMIT)};
}

static void observe_direction(void *frame, const void *state) {
    float *values = frame;
    const Pendulum *rod = state;
    SinCos direction = dmath_sincos(rod->angle);
    values[0] = (float)direction.cos;
    values[1] = (float)direction.sin;
}

static void observe(void *frame, const void *state) {
    observe_direction(frame, state);
    ((float *)frame)[2] = (float)((const Pendulum *)state)->spin;
}

static bool plausible(const void *state) {
    const Pendulum *rod = state;
    return fabs(rod->angle) <= FMATH_PI && fabs(rod->spin) <= SPIN_LIMIT && rod->steps < TIME_LIMIT;
}

static int open_pendulum(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    bool velocities = setup->values[0].number != 0;
    const Dynamics dynamics = {
        .start = start,
        .advance = advance,
        .observe = velocities ? observe : observe_direction,
        .draw = pendulum_draw,
        .plausible = plausible,
        .state_size = sizeof(Pendulum),
    };
    (void)why;
    spec->fields[0] = (RondoField){
        "state", RONDO_F32, 1, {velocities ? 3 : 2}, .low = -SPIN_LIMIT, .high = SPIN_LIMIT};
    spec->actions =
        (RondoActions){RONDO_CONTINUOUS, 1, .low = {-TORQUE_LIMIT}, .high = {TORQUE_LIMIT}};
    return simple_open(task, spec, &dynamics);
}

const RondoEnv pendulum_env = {
    .name = "pendulum",
    .summary = "swing a rod upright and hold it there (Pendulum-v1)",
    .options = options,
    .open = open_pendulum,
    SIMPLE_ENV_FUNCTIONS,
};

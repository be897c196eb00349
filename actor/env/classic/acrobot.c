#include "actor/env/classic/acrobot.h"

#include "actor/env/simple.h"
#include "common/base/dmath.h"

enum { ACTIONS = 3, TIME_LIMIT = 500 };

// The two links are alike. CENTRE is the distance from a link's joint to its centre of mass.
static const double MASS = 1.0, LENGTH = ACROBOT_LINK_LENGTH, CENTRE = 0.5, INERTIA = 1.0;
static const double GRAVITY = 9.8, TICK = 0.2, START_LIMIT = 0.1;
static const double SPIN_LIMIT[ACROBOT_JOINTS] = {4 * FMATH_PI, 9 * FMATH_PI};

static void start(void *state, uint64_t seed) {
    Acrobot *acrobot = state;
    for (int j = 0; j < ACROBOT_JOINTS; j++) {
        acrobot->motion.angle[j] = episode_uniform(seed, j, START_LIMIT);
        acrobot->motion.spin[j] = episode_uniform(seed, ACROBOT_JOINTS + j, START_LIMIT);
    }
    acrobot->steps = 0;
}

// The time derivative, in the notation of Sutton and Barto (1998), section 11.3.
static AcrobotMotion rate_of(AcrobotMotion motion, double torque) {
    double theta1 = motion.angle[ACROBOT_SHOULDER], theta2 = motion.angle[ACROBOT_ELBOW];
    double spin1 = motion.spin[ACROBOT_SHOULDER], spin2 = motion.spin[ACROBOT_ELBOW];
    const double coupling = MASS * LENGTH * CENTRE, about_joint = MASS * CENTRE * CENTRE + INERTIA;
    SinCos elbow = dmath_sincos(theta2);

    double d1 = 2 * about_joint + MASS * LENGTH * LENGTH + 2 * coupling * elbow.cos;
    double d2 = about_joint + coupling * elbow.cos;
    double phi2 = MASS * CENTRE * GRAVITY * dmath_sin(theta1 + theta2);
    double phi1 = -coupling * elbow.sin * spin2 * (spin2 + 2 * spin1) +
                  MASS * (CENTRE + LENGTH) * GRAVITY * dmath_sin(theta1) + phi2;
    double acceleration2 = (torque + d2 / d1 * phi1 - coupling * spin1 * spin1 * elbow.sin - phi2) /
                           (about_joint - d2 * d2 / d1);
    double acceleration1 = -(d2 * acceleration2 + phi1) / d1;
    return (AcrobotMotion){.angle = {spin1, spin2}, .spin = {acceleration1, acceleration2}};
}

static AcrobotMotion add_scaled(AcrobotMotion motion, double scale, AcrobotMotion rate) {
    for (int j = 0; j < ACROBOT_JOINTS; j++) {
        motion.angle[j] += scale * rate.angle[j];
        motion.spin[j] += scale * rate.spin[j];
    }
    return motion;
}

static AcrobotMotion runge_kutta(AcrobotMotion motion, double torque) {
    AcrobotMotion k1 = rate_of(motion, torque);
    AcrobotMotion k2 = rate_of(add_scaled(motion, TICK / 2, k1), torque);
    AcrobotMotion k3 = rate_of(add_scaled(motion, TICK / 2, k2), torque);
    AcrobotMotion k4 = rate_of(add_scaled(motion, TICK, k3), torque);
    AcrobotMotion sum = add_scaled(add_scaled(add_scaled(k1, 2, k2), 2, k3), 1, k4);
    return add_scaled(motion, TICK / 6, sum);
}

static double tip_height(const AcrobotMotion *motion) {
    double upper = motion->angle[ACROBOT_SHOULDER], lower = upper + motion->angle[ACROBOT_ELBOW];
    return -LENGTH * (dmath_cos(upper) + dmath_cos(lower));
}

static SimpleOutcome advance(void *state, const void *action) {
    Acrobot *acrobot = state;
    double torque = *(const int32_t *)action - 1;
    AcrobotMotion next = runge_kutta(acrobot->motion, torque);
    for (int j = 0; j < ACROBOT_JOINTS; j++) {
        acrobot->motion.angle[j] = dmath_wrap_angle(next.angle[j]);
        acrobot->motion.spin[j] = dmath_limit(next.spin[j], SPIN_LIMIT[j]);
    }
    acrobot->steps++;
    bool arrived = tip_height(&acrobot->motion) > ACROBOT_GOAL_HEIGHT;
    return (SimpleOutcome){arrived ? 0 : -1, episode_status(arrived, acrobot->steps == TIME_LIMIT)};
}

static void observe(void *frame, const void *state) {
    float *values = frame;
    const AcrobotMotion *motion = &((const Acrobot *)state)->motion;
    SinCos shoulder = dmath_sincos(motion->angle[ACROBOT_SHOULDER]);
    SinCos elbow = dmath_sincos(motion->angle[ACROBOT_ELBOW]);
    values[0] = (float)shoulder.cos;
    values[1] = (float)shoulder.sin;
    values[2] = (float)elbow.cos;
    values[3] = (float)elbow.sin;
    values[4] = (float)motion->spin[ACROBOT_SHOULDER];
    values[5] = (float)motion->spin[ACROBOT_ELBOW];
}

static bool plausible(const void *state) {
    const Acrobot *acrobot = state;
    const AcrobotMotion *motion = &acrobot->motion;
    for (int j = 0; j < ACROBOT_JOINTS; j++)
        if (!(fabs(motion->angle[j]) <= FMATH_PI && fabs(motion->spin[j]) <= SPIN_LIMIT[j]))
            return false;
    return acrobot->steps < TIME_LIMIT;
}

static int open_acrobot(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    static const Dynamics dynamics = {
        .start = start,
        .advance = advance,
        .observe = observe,
        .draw = acrobot_draw,
        .plausible = plausible,
        .state_size = sizeof(Acrobot),
    };
    (void)setup, (void)why;
    float bound = (float)SPIN_LIMIT[ACROBOT_ELBOW];
    spec->fields[0] = (RondoField){"state", RONDO_F32, 1, {6}, .low = -bound, .high = bound};
    spec->actions = (RondoActions){RONDO_DISCRETE, 1, .choices = {ACTIONS}};
    return simple_open(task, spec, &dynamics);
}

const RondoEnv acrobot_env = {
    .name = "acrobot",
    .summary = "swing two links up, with torque only between them (Acrobot-v1)",
    .open = open_acrobot,
    SIMPLE_ENV_FUNCTIONS,
};

#include "actor/env/control/balance.h"

#include "actor/env/control/control.h"
#include "actor/env/simple.h"
#include "common/base/dmath.h"

static const double CART_MASS = 1.0, POLE_MASS = 0.1, POLE_RADIUS = 0.045, GRAVITY = 9.81;
static const double FORCE = 10.0, CART_DAMPING = 5e-4, POLE_DAMPING = 2e-6, TICK = 0.01;
static const double SPRING_SECONDS = 0.08; // the time constant of the rail's ends
static const double START_NOISE = 0.01;

// No episode comes near these. They keep one that was loaded from damaged bytes finite.
static const double POSITION_LIMIT = 4, VELOCITY_LIMIT = 50, SPIN_LIMIT = 200;

static double start_noise(uint64_t seed, uint64_t index) {
    return START_NOISE * rng_normal(rng_bits(seed, RNG_ENVIRONMENT, index, 0));
}

static void start_at(Balance *cart, double position, double angle, uint64_t seed) {
    *cart = (Balance){.motion = {.position = position,
                                 .velocity = start_noise(seed, 2),
                                 .angle = dmath_wrap_angle(angle),
                                 .spin = start_noise(seed, 3)}};
}

static void start_upright(void *state, uint64_t seed) {
    start_at(state, episode_uniform(seed, 0, 0.1), episode_uniform(seed, 1, 0.034), seed);
}

static void start_hanging(void *state, uint64_t seed) {
    start_at(state, start_noise(seed, 0), FMATH_PI + start_noise(seed, 1), seed);
}

// Motion ------------------------------------------------------------------------------------------

// Past an end of the rail, a critically damped spring pushes the cart back. It never pulls.
static double rail_force(BalanceMotion motion) {
    double depth = fabs(motion.position) - BALANCE_RAIL_END;
    if (depth <= 0) return 0;
    double outward = motion.position > 0 ? 1 : -1;
    double braking = (depth / SPRING_SECONDS + 2 * outward * motion.velocity) / SPRING_SECONDS;
    return -outward * (CART_MASS + POLE_MASS) * MAX(braking, 0);
}

// The time derivative. The two accelerations solve
//     mass x''     + coupling t'' = force
//     coupling x'' + inertia t''  = torque
static BalanceMotion rate_of(BalanceMotion motion, double push) {
    const double centre = BALANCE_POLE_LENGTH / 2, moment = POLE_MASS * centre;
    const double mass = CART_MASS + POLE_MASS;
    const double inertia =
        POLE_MASS * (capsule_inertia(BALANCE_POLE_LENGTH, POLE_RADIUS) + centre * centre);
    SinCos pole = dmath_sincos(motion.angle);

    double coupling = moment * pole.cos, inverse = 1 / (mass * inertia - coupling * coupling);
    double force = push + rail_force(motion) - CART_DAMPING * motion.velocity +
                   moment * pole.sin * motion.spin * motion.spin;
    double torque = moment * GRAVITY * pole.sin - POLE_DAMPING * motion.spin;
    return (BalanceMotion){.position = motion.velocity,
                           .velocity = (inertia * force - coupling * torque) * inverse,
                           .angle = motion.spin,
                           .spin = (mass * torque - coupling * force) * inverse};
}

static BalanceMotion add_scaled(BalanceMotion motion, double scale, BalanceMotion rate) {
    return (BalanceMotion){motion.position + scale * rate.position,
                           motion.velocity + scale * rate.velocity,
                           motion.angle + scale * rate.angle, motion.spin + scale * rate.spin};
}

static BalanceMotion runge_kutta(BalanceMotion motion, double push) {
    BalanceMotion k1 = rate_of(motion, push);
    BalanceMotion k2 = rate_of(add_scaled(motion, TICK / 2, k1), push);
    BalanceMotion k3 = rate_of(add_scaled(motion, TICK / 2, k2), push);
    BalanceMotion k4 = rate_of(add_scaled(motion, TICK, k3), push);
    BalanceMotion sum = add_scaled(add_scaled(add_scaled(k1, 2, k2), 2, k3), 1, k4);
    return add_scaled(motion, TICK / 6, sum);
}

static uint8_t tick(Balance *cart, double control) {
    BalanceMotion next = runge_kutta(cart->motion, FORCE * control);
    cart->motion = (BalanceMotion){
        dmath_limit(next.position, POSITION_LIMIT), dmath_limit(next.velocity, VELOCITY_LIMIT),
        dmath_wrap_angle(next.angle), dmath_limit(next.spin, SPIN_LIMIT)};
    return episode_status(false, ++cart->ticks == CONTROL_EPISODE_TICKS);
}

// Rewards, for the state after a tick -------------------------------------------------------------

// 1 at zero, 0.55 at the margin, and a half far beyond it.
static double smallness(double value, double margin) {
    const double log_of_a_tenth = -2.302585092994046;
    double share = value / margin;
    return (1 + dmath_exp(log_of_a_tenth * share * share)) / 2;
}

static SimpleOutcome advance_smooth(void *state, const void *action) {
    const BalanceMotion *motion = &((Balance *)state)->motion;
    double control = *(const float *)action;
    uint8_t status = tick(state, control);
    double upright = (1 + dmath_cos(motion->angle)) / 2, gentle = 1 - control * control / 5;
    double reward = upright * gentle * smallness(motion->position, 2) * smallness(motion->spin, 5);
    return (SimpleOutcome){(float)reward, status};
}

static SimpleOutcome advance_sparse(void *state, const void *action) {
    const BalanceMotion *motion = &((Balance *)state)->motion;
    uint8_t status = tick(state, *(const float *)action);
    bool held = fabs(motion->position) <= 0.25 && dmath_cos(motion->angle) >= 0.995;
    return (SimpleOutcome){held ? 1 : 0, status};
}

// The two tasks -----------------------------------------------------------------------------------

static void observe(void *frame, const void *state) {
    float *values = frame;
    const BalanceMotion *motion = &((const Balance *)state)->motion;
    SinCos pole = dmath_sincos(motion->angle);
    values[0] = (float)motion->position;
    values[1] = (float)pole.cos;
    values[2] = (float)pole.sin;
    values[3] = (float)motion->velocity;
    values[4] = (float)motion->spin;
}

static bool plausible(const void *state) {
    const Balance *cart = state;
    const BalanceMotion *motion = &cart->motion;
    return fabs(motion->position) <= POSITION_LIMIT && fabs(motion->velocity) <= VELOCITY_LIMIT &&
           fabs(motion->angle) <= FMATH_PI && fabs(motion->spin) <= SPIN_LIMIT &&
           cart->ticks < CONTROL_EPISODE_TICKS;
}

enum { OPTION_REPEAT, OPTION_SPARSE };

static const RondoOption options[] = {
    [OPTION_REPEAT] = CONTROL_REPEAT_OPTION,
    [OPTION_SPARSE] = {.name = "sparse",
                       .type = RONDO_OPTION_BOOL,
                       .initial = "false",
                       .help = "reward 1 only while the cart is within 0.25 m and the pole's "
                               "cosine is 0.995 or more"},
    {0},
};

static int open_with_start(void **task, RondoSpec *spec, const RondoSetup *setup,
                           void (*start)(void *state, uint64_t seed)) {
    const Dynamics dynamics = {
        .start = start,
        .advance = setup->values[OPTION_SPARSE].number ? advance_sparse : advance_smooth,
        .repeat = (uint32_t)setup->values[OPTION_REPEAT].number,
        .observe = observe,
        .draw = balance_draw,
        .plausible = plausible,
        .state_size = sizeof(Balance),
    };
    float bound = (float)SPIN_LIMIT;
    spec->fields[0] = (RondoField){"state", RONDO_F32, 1, {5}, .low = -bound, .high = bound};
    spec->actions = (RondoActions){RONDO_CONTINUOUS, 1, .low = {-1}, .high = {1}};
    return simple_open(task, spec, &dynamics);
}

static int open_balance(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    return open_with_start(task, spec, setup, start_upright);
}

static int open_swingup(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    return open_with_start(task, spec, setup, start_hanging);
}

const RondoEnv balance_env = {
    .name = "cartpole-balance",
    .summary = "keep a pole upright on a cart, with a continuous force",
    .options = options,
    .open = open_balance,
    SIMPLE_ENV_FUNCTIONS,
};

const RondoEnv swingup_env = {
    .name = "cartpole-swingup",
    .summary = "swing a hanging pole up by moving its cart, and keep it there",
    .options = options,
    .open = open_swingup,
    SIMPLE_ENV_FUNCTIONS,
};

#include "actor/env/control/reacher.h"

#include "actor/env/control/control.h"
#include "actor/env/simple.h"
#include "common/base/dmath.h"

static const double LENGTH = REACHER_LINK_LENGTH, RADIUS = REACHER_LINK_RADIUS, DENSITY = 1000;
static const double TORQUE = 0.05, DAMPING = 0.01, TICK = 0.02, WRIST_LIMIT = FMATH_PI * 160 / 180;
static const double NEAREST_TARGET = 0.05, FARTHEST_TARGET = 0.2;
static const double EASY_TARGET_RADIUS = 0.05, HARD_TARGET_RADIUS = 0.015;

// No episode comes near it. It keeps one that was loaded from damaged bytes finite.
static const double SPIN_LIMIT = 30;

static void start_with_target(Reacher *arm, double radius, uint64_t seed) {
    SinCos direction = dmath_sincos(episode_uniform(seed, 2, FMATH_PI));
    double distance = (FARTHEST_TARGET + NEAREST_TARGET) / 2 +
                      episode_uniform(seed, 3, (FARTHEST_TARGET - NEAREST_TARGET) / 2);
    *arm = (Reacher){
        .angle = {episode_uniform(seed, 0, FMATH_PI), episode_uniform(seed, 1, WRIST_LIMIT)},
        .target_x = distance * direction.cos,
        .target_y = distance * direction.sin,
        .target_radius = radius};
}

static void start_easy(void *arm, uint64_t seed) {
    start_with_target(arm, EASY_TARGET_RADIUS, seed);
}
static void start_hard(void *arm, uint64_t seed) {
    start_with_target(arm, HARD_TARGET_RADIUS, seed);
}

// One semi-implicit Euler step. The damping is too stiff for an explicit one, so it acts on the new
// spins: (M + TICK DAMPING) change = TICK torque, where M is the mass matrix.
static void move(Reacher *arm, const float *control) {
    const double mass = DENSITY * FMATH_PI * RADIUS * RADIUS * (LENGTH + 4 * RADIUS / 3);
    const double about_joint = mass * (capsule_inertia(LENGTH, RADIUS) + LENGTH * LENGTH / 4);
    const double coupling = mass * LENGTH * LENGTH / 2;
    double spin1 = arm->spin[REACHER_SHOULDER], spin2 = arm->spin[REACHER_WRIST];
    SinCos wrist = dmath_sincos(arm->angle[REACHER_WRIST]);

    double m11 =
        2 * about_joint + mass * LENGTH * LENGTH + 2 * coupling * wrist.cos + TICK * DAMPING;
    double m12 = about_joint + coupling * wrist.cos, m22 = about_joint + TICK * DAMPING;
    double torque1 = TORQUE * control[REACHER_SHOULDER] - DAMPING * spin1 +
                     coupling * wrist.sin * spin2 * (2 * spin1 + spin2);
    double torque2 =
        TORQUE * control[REACHER_WRIST] - DAMPING * spin2 - coupling * wrist.sin * spin1 * spin1;
    double scale = TICK / (m11 * m22 - m12 * m12);
    spin1 += scale * (m22 * torque1 - m12 * torque2);
    spin2 += scale * (m11 * torque2 - m12 * torque1);

    // The wrist's stop takes away the spin that would pass it. The shoulder's momentum is kept.
    double unchecked = arm->angle[REACHER_WRIST] + TICK * spin2;
    arm->angle[REACHER_WRIST] = dmath_limit(unchecked, WRIST_LIMIT);
    double lost = (unchecked - arm->angle[REACHER_WRIST]) / TICK;
    arm->spin[REACHER_WRIST] = dmath_limit(spin2 - lost, SPIN_LIMIT);
    arm->spin[REACHER_SHOULDER] = dmath_limit(spin1 + m12 / m11 * lost, SPIN_LIMIT);
    arm->angle[REACHER_SHOULDER] =
        dmath_wrap_angle(arm->angle[REACHER_SHOULDER] + TICK * arm->spin[REACHER_SHOULDER]);
}

typedef struct {
    double x, y;
} Offset;

static Offset tip_to_target(const Reacher *arm) {
    SinCos inner = dmath_sincos(arm->angle[REACHER_SHOULDER]);
    SinCos outer = dmath_sincos(arm->angle[REACHER_SHOULDER] + arm->angle[REACHER_WRIST]);
    return (Offset){arm->target_x - LENGTH * (inner.cos + outer.cos),
                    arm->target_y - LENGTH * (inner.sin + outer.sin)};
}

static SimpleOutcome advance(void *state, const void *action) {
    Reacher *arm = state;
    move(arm, action);
    Offset gap = tip_to_target(arm);
    double touching = arm->target_radius + RADIUS;
    return (SimpleOutcome){gap.x * gap.x + gap.y * gap.y <= touching * touching ? 1 : 0,
                           episode_status(false, ++arm->ticks == CONTROL_EPISODE_TICKS)};
}

static void observe(void *frame, const void *state) {
    float *values = frame;
    const Reacher *arm = state;
    SinCos shoulder = dmath_sincos(arm->angle[REACHER_SHOULDER]);
    Offset gap = tip_to_target(arm);
    values[0] = (float)shoulder.cos;
    values[1] = (float)shoulder.sin;
    values[2] = (float)arm->angle[REACHER_WRIST];
    values[3] = (float)gap.x;
    values[4] = (float)gap.y;
    values[5] = (float)arm->spin[REACHER_SHOULDER];
    values[6] = (float)arm->spin[REACHER_WRIST];
}

static bool plausible(const void *state) {
    const Reacher *arm = state;
    return fabs(arm->angle[REACHER_SHOULDER]) <= FMATH_PI &&
           fabs(arm->angle[REACHER_WRIST]) <= WRIST_LIMIT &&
           fabs(arm->spin[REACHER_SHOULDER]) <= SPIN_LIMIT &&
           fabs(arm->spin[REACHER_WRIST]) <= SPIN_LIMIT && fabs(arm->target_x) <= 2 * LENGTH &&
           fabs(arm->target_y) <= 2 * LENGTH &&
           (arm->target_radius == EASY_TARGET_RADIUS || arm->target_radius == HARD_TARGET_RADIUS) &&
           arm->ticks < CONTROL_EPISODE_TICKS;
}

enum { OPTION_REPEAT, OPTION_TARGET };

static const RondoOption options[] = {
    [OPTION_REPEAT] = CONTROL_REPEAT_OPTION,
    [OPTION_TARGET] = {.name = "target",
                       .type = RONDO_OPTION_CHOICE,
                       .initial = "easy",
                       .help = "the tip must come within 6 cm of its centre, or within 2.5",
                       .choices = "easy|hard"},
    {0},
};

static int open_reacher(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why) {
    (void)why;
    const Dynamics dynamics = {
        .start = setup->values[OPTION_TARGET].number ? start_hard : start_easy,
        .advance = advance,
        .repeat = (uint32_t)setup->values[OPTION_REPEAT].number,
        .observe = observe,
        .draw = reacher_draw,
        .plausible = plausible,
        .state_size = sizeof(Reacher),
    };
    float bound = (float)SPIN_LIMIT;
    spec->fields[0] = (RondoField){"state", RONDO_F32, 1, {7}, .low = -bound, .high = bound};
    spec->actions =
        (RondoActions){RONDO_CONTINUOUS, REACHER_JOINTS, .low = {-1, -1}, .high = {1, 1}};
    return simple_open(task, spec, &dynamics);
}

const RondoEnv reacher_env = {
    .name = "reacher",
    .summary = "bring the tip of a two-link arm to a target, and keep it there",
    .options = options,
    .open = open_reacher,
    SIMPLE_ENV_FUNCTIONS,
};

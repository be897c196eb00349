// The continuous control tasks, against MuJoCo's motions and hand-worked cases.
#include "actor/env/control/balance.h"
#include "actor/env/control/reacher.h"
#include "tests/unit/env/rig.h"

enum { POSITION, POLE_COS, POLE_SIN, VELOCITY, SPIN };
enum { SHOULDER_COS, SHOULDER_SIN, WRIST, GAP_X, GAP_Y, SHOULDER_SPIN, WRIST_SPIN };

static EnvRig *rig_at(const char *name, const char *settings, const void *state, size_t bytes) {
    EnvRig *rig = rig_new(name, settings, 1);
    rig->saved[0] = 1; // playing
    memcpy(rig->saved + 1, state, bytes);
    rig_must(rig, load, rig->saved, 1 + bytes);
    return rig;
}

static EnvRig *cart_at(const char *settings, BalanceMotion motion) {
    return rig_at("cartpole-balance", settings, &(Balance){.motion = motion}, sizeof(Balance));
}

static EnvRig *arm_at(Reacher arm) { return rig_at("reacher", "repeat = 1", &arm, sizeof arm); }

static BalanceMotion motion_of(EnvRig *rig) {
    BalanceMotion motion;
    rig_save(rig);
    memcpy(&motion, rig->saved + 1, sizeof motion);
    return motion;
}

static Reacher arm_of(EnvRig *rig) {
    Reacher arm;
    rig_save(rig);
    memcpy(&arm, rig->saved + 1, sizeof arm);
    return arm;
}

static void drive(EnvRig *rig, double first, double second) {
    const float action[] = {(float)first, (float)second};
    rig_must(rig, step, RIG_ALL, action, &rig->out);
}

// Motion ------------------------------------------------------------------------------------------

// From tests/reference/reference_control.py, with MuJoCo 4.2.0.
typedef struct {
    int ticks;
    double values[4];
} Reference;

static double zigzag(int tick, int period) { return fabs(4.0 * (tick % period) / period - 2) - 1; }

TEST(the_cart_moves_as_in_mujoco) {
    static const Reference rows[] = {
        {1, {0.1004645423, 0.4997493896, 0.09290886583, -0.05013052157}},
        {50, {0.1673438283, 1.297903588, -0.7369863959, 4.964514692}},
        {300, {0.3262175596, 19.97851305, -0.8537432778, 11.76346288}},
    };
    EnvRig *rig = cart_at("repeat = 1", (BalanceMotion){.position = 0.1, .angle = 0.5});
    for (int row = 0, tick = 0; row < COUNT_OF(rows); row++) {
        for (; tick < rows[row].ticks; tick++) rig_act(rig, zigzag(tick, 64));
        BalanceMotion got = motion_of(rig);
        const double *want = rows[row].values;
        assert_close(got.position, want[0], 1e-8);
        assert_close(got.angle, remainder(want[1], 2 * M_PI), 1e-8);
        assert_close(got.velocity, want[2], 1e-8);
        assert_close(got.spin, want[3], 1e-8);
        const double seen[] = {want[0], cos(want[1]), sin(want[1]), want[2], want[3]};
        for (uint32_t i = 0; i < COUNT_OF(seen); i++)
            assert_close(rig_seen(rig, 0, i), seen[i], 1e-6);
    }
    rig_free(rig);
}

TEST(the_arm_moves_as_in_mujoco) {
    static const Reference rows[] = {
        {1, {0.3014739232, -0.9530457125, 0.07369615844, 2.347714377}},
        {50, {1.755805477, -0.9090175321, -0.8439879367, -3.82355439}},
        {300, {1.76886518, -0.04591015258, 0.2159337353, -1.112678723}},
    };
    EnvRig *rig = arm_at((Reacher){.angle = {0.3, -1}, .target_x = 0.1, .target_radius = 0.05});
    for (int row = 0, tick = 0; row < COUNT_OF(rows); row++) {
        for (; tick < rows[row].ticks; tick++) drive(rig, zigzag(tick, 128), zigzag(tick, 32));
        Reacher got = arm_of(rig);
        const double *want = rows[row].values;
        for (int joint = 0; joint < REACHER_JOINTS; joint++) {
            assert_close(got.angle[joint], want[joint], 1e-8);
            assert_close(got.spin[joint], want[REACHER_JOINTS + joint], 1e-8);
        }
        double x = 0.12 * (cos(want[0]) + cos(want[0] + want[1]));
        double y = 0.12 * (sin(want[0]) + sin(want[0] + want[1]));
        const double seen[] = {cos(want[0]), sin(want[0]), want[1], 0.1 - x, -y, want[2], want[3]};
        for (uint32_t i = 0; i < COUNT_OF(seen); i++)
            assert_close(rig_seen(rig, 0, i), seen[i], 1e-6);
    }
    rig_free(rig);
}

// At rest against the spring, 10 N = 1.1 kg x depth / (0.08 s)^2.
TEST(the_rail_ends_in_a_spring) {
    for (int side = -1; side <= 1; side += 2) {
        EnvRig *rig = cart_at("repeat = 1", (BalanceMotion){.angle = 3.14});
        double late = 0;
        for (int tick = 0; tick < 1000; tick++) {
            rig_act(rig, side);
            assert_true(fabs(rig_seen(rig, 0, POSITION)) < 2.1);
            if (tick >= 500) late += rig_seen(rig, 0, POSITION) / 500;
        }
        assert_close(late, side * (1.8 + 10 * 0.08 * 0.08 / 1.1), 1e-3);
        rig_free(rig);
    }
}

// The shoulder's spin settles where the damping, 0.01, cancels the torque, 0.05.
TEST(the_wrist_stops_at_160_degrees) {
    for (int side = -1; side <= 1; side += 2) {
        EnvRig *rig = arm_at((Reacher){.target_radius = 0.05});
        for (int tick = 0; tick < 200; tick++) drive(rig, 1, side);
        assert_close(rig_seen(rig, 0, WRIST), side * 2.7925268, 1e-6);
        assert_close(rig_seen(rig, 0, WRIST_SPIN), 0, 1e-6);
        assert_close(rig_seen(rig, 0, SHOULDER_SPIN), 5, 1e-6);
        rig_free(rig);
    }
}

// Rewards -----------------------------------------------------------------------------------------

static double first_reward(EnvRig *rig, double action) {
    rig_act(rig, action);
    double reward = rig->results.reward[0];
    rig_free(rig);
    return reward;
}

TEST(the_cart_earns_for_being_upright_central_slow_and_gentle) {
    assert_close(first_reward(cart_at("repeat = 1", (BalanceMotion){0}), 0), 1, 0);
    assert_close(first_reward(cart_at("repeat = 1", (BalanceMotion){.angle = M_PI}), 0), 0, 1e-9);
    // (1 + 0.1^(1/4)) / 2
    assert_close(first_reward(cart_at("repeat = 1", (BalanceMotion){.position = -1}), 0), 0.7811707,
                 1e-7);

    EnvRig *rig = rig_new("cartpole-swingup", "repeat = 1", 1);
    rig_reset(rig, RIG_ALL, 1);
    for (int tick = 0; tick < 999; tick++) {
        double push = zigzag(tick, 128);
        rig_act(rig, push);
        BalanceMotion now = motion_of(rig);
        double want = (1 + cos(now.angle)) * (1 + pow(0.1, pow(now.position / 2, 2))) *
                      (1 + pow(0.1, pow(now.spin / 5, 2))) * (1 - push * push / 5) / 8;
        assert_close(rig->results.reward[0], want, 1e-7);
    }
    rig_free(rig);
}

TEST(sparse_rewards_end_at_their_borders) {
    const char *sparse = "repeat = 1\nsparse = true";
    assert_close(first_reward(cart_at(sparse, (BalanceMotion){0.24, 0, 0.098, 0}), 0), 1, 0);
    assert_close(first_reward(cart_at(sparse, (BalanceMotion){-0.26, 0, 0, 0}), 0), 0, 0);
    assert_close(first_reward(cart_at(sparse, (BalanceMotion){0, 0, -0.101, 0}), 0), 0, 0);

    // A straight arm's tip is at (0.24, 0).
    const double cases[][3] = {
        {0.05, 0.059, 1}, {0.05, 0.061, 0}, {0.015, 0.024, 1}, {0.015, 0.026, 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Reacher arm = {.target_x = 0.24 - 0.6 * cases[i][1],
                       .target_y = 0.8 * cases[i][1],
                       .target_radius = cases[i][0]};
        assert_close(first_reward(arm_at(arm), 0), cases[i][2], 0);
    }
}

// Episodes ----------------------------------------------------------------------------------------

// 1,000 ticks are 142 steps of seven and one of six.
TEST(a_repeated_action_is_as_many_single_ones) {
    const char *names[] = {"cartpole-balance", "cartpole-swingup", "reacher"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        EnvRig *held = rig_new(names[i], "repeat = 7", 1),
               *single = rig_new(names[i], "repeat = 1", 1);
        rig_reset(held, RIG_ALL, 3);
        rig_reset(single, RIG_ALL, 3);
        for (int step = 0; step < 143; step++) {
            double action = zigzag(step, 16), sum = 0;
            for (int tick = 0; tick < (step < 142 ? 7 : 6); tick++) {
                rig_act(single, action);
                sum += single->results.reward[0];
            }
            assert_int_equal(rig_act(held, action), step < 142 ? RONDO_ACTS : RONDO_TRUNCATED);
            assert_int_equal(single->results.status[0], held->results.status[0]);
            assert_memory_equal(held->results.frames, single->results.frames, held->frame_bytes);
            assert_close(held->results.reward[0], sum, 1e-6);
        }
        rig_free(held);
        rig_free(single);
    }
}

TEST(episodes_start_as_described) {
    enum { SEEDS = 4000 };
    EnvRig *up = rig_new("cartpole-balance", "", 1), *down = rig_new("cartpole-swingup", "", 1);
    EnvRig *hard = rig_new("reacher", "target = hard", 1);
    double widest = 0, steepest = 0, squares = 0, nearest = 1, farthest = 0, mean_x = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rig_reset(up, RIG_ALL, seed);
        rig_reset(down, RIG_ALL, seed);
        rig_reset(hard, RIG_ALL, seed);
        widest = fmax(widest, fabs(motion_of(up).position));
        steepest = fmax(steepest, fabs(motion_of(up).angle));
        squares += pow(M_PI - fabs(motion_of(down).angle), 2) / SEEDS;
        Reacher arm = arm_of(hard);
        assert_close(arm.target_radius, 0.015, 0);
        nearest = fmin(nearest, hypot(arm.target_x, arm.target_y));
        farthest = fmax(farthest, hypot(arm.target_x, arm.target_y));
        mean_x += arm.target_x / SEEDS;
    }
    assert_close(widest, 0.1, 5e-4);
    assert_close(steepest, 0.034, 5e-4);
    assert_close(sqrt(squares), 0.01, 5e-4);
    assert_close(nearest, 0.05, 5e-4);
    assert_close(farthest, 0.2, 5e-4);
    assert_close(mean_x, 0, 5e-3);
    rig_free(up);
    rig_free(down);
    rig_free(hard);
}

typedef void Controller(EnvRig *rig, uint64_t bits);

static void act_at_random(EnvRig *rig, uint64_t bits) {
    drive(rig, 2 * rng_uniform(bits) - 1, 2 * rng_uniform(rng_mix(bits)) - 1);
}

static void lean_into_the_fall(EnvRig *rig, uint64_t bits) {
    (void)bits;
    rig_act(rig, 4 * rig_seen(rig, 0, POLE_SIN) + rig_seen(rig, 0, SPIN) +
                     0.2 * rig_seen(rig, 0, POSITION) + 0.35 * rig_seen(rig, 0, VELOCITY));
}

// Turns each joint towards the angle that puts the tip on the target's centre.
static void aim_at_the_target(EnvRig *rig, uint64_t bits) {
    (void)bits;
    Reacher arm = arm_of(rig);
    double wrist = 2 * acos(hypot(arm.target_x, arm.target_y) / 0.24);
    double shoulder = atan2(arm.target_y, arm.target_x) - wrist / 2;
    drive(rig, remainder(shoulder - arm.angle[REACHER_SHOULDER], 2 * M_PI) * 2,
          (wrist - arm.angle[REACHER_WRIST]) * 2);
}

static double mean_return(const char *name, const char *settings, Controller *control) {
    enum { EPISODES = 100 };
    EnvRig *rig = rig_new(name, settings, 1);
    double total = 0;
    for (uint64_t seed = 0; seed < EPISODES; seed++) {
        rig_reset(rig, RIG_ALL, seed);
        for (uint64_t step = 0; rig->results.status[0] == RONDO_ACTS; step++) {
            control(rig, rng_bits(seed, RNG_EXPLORE, 0, step));
            total += rig->results.reward[0];
        }
    }
    rig_free(rig);
    print_message("%s %s: %.1f\n", name, settings, total / EPISODES);
    return total / EPISODES;
}

TEST(scripted_controllers_score_near_1000_and_random_ones_do_not) {
    assert_in_range(mean_return("cartpole-balance", "", lean_into_the_fall), 998, 1000);
    assert_in_range(mean_return("reacher", "", aim_at_the_target), 950, 1000);
    assert_in_range(mean_return("reacher", "target = hard", aim_at_the_target), 950, 1000);
    assert_in_range(mean_return("cartpole-balance", "", act_at_random), 200, 400);
    assert_in_range(mean_return("cartpole-swingup", "", act_at_random), 5, 150);
    assert_in_range(mean_return("reacher", "", act_at_random), 20, 150);
    assert_in_range(mean_return("reacher", "target = hard", act_at_random), 1, 30);
}

// Pictures ----------------------------------------------------------------------------------------

enum { LARGEST = 84 };

// The column, from the middle, of the centre of what is redder than the background in the top half.
static double pole_column(double angle, uint32_t side) {
    static uint8_t pixels[LARGEST * LARGEST * 3];
    balance_draw(&(RondoImage){side, side, pixels}, &(Balance){.motion = {.angle = angle}});
    double weight = 0, moment = 0;
    for (size_t y = 0; y < side / 2 - side / 16; y++) {
        for (size_t x = 0; x < side; x++) {
            double red = pixels[(y * side + x) * 3] - pixels[0];
            weight += red;
            moment += red * ((double)x + 0.5 - side / 2.0);
        }
    }
    return moment / weight;
}

// Above the cart, the pole's centre is about 0.65 m from the hinge, and the picture is 4 m wide.
TEST(a_picture_shows_a_third_of_a_degree) {
    const uint32_t sides[] = {32, 41, 48, 64, LARGEST};
    for (int i = 0; i < COUNT_OF(sides); i++) {
        for (int step = -20; step < 20; step++)
            assert_true(pole_column(0.006 * (step + 1), sides[i]) >
                        pole_column(0.006 * step, sides[i]));
        assert_close(pole_column(0.2, sides[i]) * 4 / sides[i], 0.65 * sin(0.2), 0.015);
    }
}

TEST(the_arm_is_drawn_where_it_is) {
    static uint8_t pixels[104][104][3]; // 200 to a metre
    Reacher arm = {
        .angle = {M_PI / 2, M_PI / 2}, .target_x = 0.1, .target_y = -0.15, .target_radius = 0.015};
    reacher_draw(&(RondoImage){104, 104, &pixels[0][0][0]}, &arm);
    assert_memory_equal(pixels[52 - 24][52 - 24], "\xe9\xee\xf5", 3); // the tip, at (-0.12, 0.12)
    assert_memory_equal(pixels[52 + 30][52 + 20], "\xf2\x5c\x5c", 3); // the target
}

TEST(bad_settings_are_refused) {
    const char *cases[][2] = {{"repeat = 0", "env.repeat"},
                              {"repeat = 101", "100"},
                              {"repeat = 1.5", "env.repeat"},
                              {"target = tiny", "env.target"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        assert_null(open_with(&reacher_env, cases[i][0], &err));
        assert_contains(err.text, cases[i][1]);
        assert_int_equal(err.status, EXIT_BAD_INPUT);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cart_moves_as_in_mujoco),
        cmocka_unit_test(the_arm_moves_as_in_mujoco),
        cmocka_unit_test(the_rail_ends_in_a_spring),
        cmocka_unit_test(the_wrist_stops_at_160_degrees),
        cmocka_unit_test(the_cart_earns_for_being_upright_central_slow_and_gentle),
        cmocka_unit_test(sparse_rewards_end_at_their_borders),
        cmocka_unit_test(a_repeated_action_is_as_many_single_ones),
        cmocka_unit_test(episodes_start_as_described),
        cmocka_unit_test(scripted_controllers_score_near_1000_and_random_ones_do_not),
        cmocka_unit_test(a_picture_shows_a_third_of_a_degree),
        cmocka_unit_test(the_arm_is_drawn_where_it_is),
        cmocka_unit_test(bad_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

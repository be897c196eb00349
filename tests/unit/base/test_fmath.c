// Our elementary functions against libm's wider ones. Errors are in units in the last place (ulp).
#include "common/base/dmath.h"
#include "common/base/rng.h"
#include "tests/support/testing.h"

typedef double (*Reference)(double);

static float our_exp(float x) { return fmath_exp(x); }
static float our_log(float x) { return fmath_log(x); }
static float our_tanh(float x) { return fmath_tanh(x); }
static float our_cos(float x) { return fmath_cos(x); }

// Takes every 4,999th float from `low` to `high`, which have one sign, and so every magnitude.
// Errors within `slack` pass even where the true value is so near zero that they are many ulp.
static void sweep(float (*ours)(float), Reference reference, float low, float high, double ulps,
                  double slack) {
    for (uint32_t bits = fmath_bits(high); bits >= fmath_bits(low) + 4999; bits -= 4999) {
        float x = fmath_from_bits(bits);
        double want = reference(x), unit = ldexp(1, MAX(ilogb(want), -126) - 23);
        double error = fabs(ours(x) - want);
        if (!(error <= ulps * unit + slack)) fail_msg("at %a the error is %g ulp", x, error / unit);
    }
}

TEST(exp_is_within_one_and_a_half_ulp) {
    sweep(our_exp, exp, 0.0f, 88.0f, 1.5, 0);
    sweep(our_exp, exp, -0.0f, -87.0f, 1.5, 0);
}

TEST(log_is_within_two_ulp) { sweep(our_log, log, 0x1p-126f, 0x1.fffffep127f, 2, 0); }

TEST(tanh_is_within_three_ulp) {
    sweep(our_tanh, tanh, 0.0f, 0x1.fffffep127f, 3, 0);
    sweep(our_tanh, tanh, -0.0f, -0x1.fffffep127f, 3, 0);
}

TEST(cos_is_within_two_ulp) {
    for (int sign = -1; sign <= 1; sign += 2)
        sweep(our_cos, cos, (float)sign * 0.0f, (float)sign * 10000, 2, 2e-11);
}

TEST(special_values_are_exact) {
    assert_true(fmath_exp(0) == 1 && fmath_exp(-88) == 0 && fmath_exp(-INFINITY) == 0);
    assert_true(fmath_exp(89) == INFINITY && fmath_exp(INFINITY) == INFINITY);
    assert_true(fmath_log(1) == 0 && fmath_log(INFINITY) == INFINITY);
    assert_true(fmath_log(0) == -INFINITY && fmath_log(0x1p-127f) == -INFINITY);
    assert_true(fmath_tanh(0) == 0 && fmath_tanh(INFINITY) == 1 && fmath_tanh(-INFINITY) == -1);
    assert_true(fmath_cos(0) == 1 && dmath_sin(0) == 0 && dmath_cos(0) == 1);
    assert_true(fmath_clamp(-3, -1, 2) == -1 && fmath_clamp(3, -1, 2) == 2 &&
                fmath_clamp(1, -1, 2) == 1);
    assert_true(dmath_limit(-3, 2) == -2 && dmath_limit(3, 2) == 2 && dmath_limit(1, 2) == 1);
}

TEST(a_nan_is_never_hidden) {
    float (*const functions[])(float) = {our_exp, our_log, our_tanh, our_cos};
    for (int i = 0; i < COUNT_OF(functions); i++) assert_true(isnan(functions[i](NAN)));
    assert_true(isnan(fmath_log(-1)) && isnan(fmath_cos(INFINITY)) &&
                isnan(fmath_clamp(NAN, 0, 1)));
    assert_true(isnan(dmath_sin(NAN)) && isnan(dmath_cos(INFINITY)) &&
                isnan(dmath_wrap_angle(NAN)));
    assert_true(isnan(dmath_limit(NAN, 1)));
    assert_false(fmath_finite(NAN) || fmath_finite(INFINITY) || fmath_finite(-INFINITY));
    assert_true(fmath_finite(0) && fmath_finite(0x1.fffffep127f) && fmath_finite(-0x1p-149f));
}

static void check_double(double x, double got, long double want) {
    double ulps = (double)fabsl(got - want) / ldexp(1, ilogbl(want) - 52);
    if (!(ulps <= 3)) fail_msg("at %a the error is %g ulp", x, ulps);
}

static void check_angle(double x) {
    check_double(x, dmath_sin(x), sinl(x));
    check_double(x, dmath_cos(x), cosl(x));
    double wrapped = dmath_wrap_angle(x);
    assert_true(fabs(wrapped) <= FMATH_PI);
    assert_close(sin(wrapped), sin(x), 1e-10);
    assert_close(cos(wrapped), cos(x), 1e-10);
}

TEST(double_sin_and_cos_are_within_three_ulp) {
    for (uint64_t i = 0; i < 100000; i++) {
        uint64_t bits = rng_split(1, i);
        check_angle(ldexp((double)(int64_t)bits * 0x1p-63 * 1e6, -(int)rng_below(bits, 40)));
    }
    for (int quarter = 1; quarter < 600000; quarter += 97) check_angle(quarter * (FMATH_PI / 2));
}

// Saved runs and other machines depend on every bit, so a change here must be deliberate.
TEST(the_bits_are_the_same_on_every_machine) {
    uint64_t hash = 0;
    for (int i = 1; i <= 1000; i++) {
        float x = (float)(i - 500) / 37;
        const double values[] = {fmath_exp(x),  fmath_log((float)i / 37),
                                 fmath_tanh(x), fmath_cos(x),
                                 dmath_sin(x),  dmath_cos(x)};
        for (int v = 0; v < COUNT_OF(values); v++) {
            uint64_t bits;
            memcpy(&bits, &values[v], sizeof bits);
            hash = rng_split(hash, bits);
        }
    }
    assert_int_equal(hash, 0x609df76fdd0fac59ULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_is_within_one_and_a_half_ulp),
        cmocka_unit_test(log_is_within_two_ulp),
        cmocka_unit_test(tanh_is_within_three_ulp),
        cmocka_unit_test(cos_is_within_two_ulp),
        cmocka_unit_test(special_values_are_exact),
        cmocka_unit_test(a_nan_is_never_hidden),
        cmocka_unit_test(double_sin_and_cos_are_within_three_ulp),
        cmocka_unit_test(the_bits_are_the_same_on_every_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

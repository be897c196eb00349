#include "common/base/number.h"

#include <inttypes.h>

#include "common/base/rng.h"
#include "tests/support/testing.h"

TEST(integers_are_exact_in_any_spelling) {
    const struct {
        const char *text;
        int64_t value;
    } cases[] = {{"3e6", 3000000},
                 {"1_000_000", 1000000},
                 {"2.5E+3", 2500},
                 {"+010", 10},
                 {"-4.0", -4},
                 {"1200e-2", 12},
                 {"0e99999999999", 0},
                 {"9007199254740993", 9007199254740993},
                 {"9.223372036854775807e18", INT64_MAX},
                 {"-9223372036854775808", INT64_MIN}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = -1;
        assert_true(number_read_int(&value, cases[i].text));
        assert_int_equal(value, cases[i].value);
    }
}

TEST(integers_refuse_fractions_and_overflow) {
    const char *texts[] = {"1.5", "1e-3", "1.0000000000000000001", "9223372036854775808", "1e19"};
    int64_t value = 5;
    for (int i = 0; i < COUNT_OF(texts); i++) assert_false(number_read_int(&value, texts[i]));
    assert_int_equal(value, 5);
}

TEST(only_finite_decimals_are_numbers) {
    const char *texts[] = {"",      "-",     ".",     "nan",    "inf",  "0x10", "1,5",
                           "1 000", "1e",    "e3",    "_1",     "1_",   "1__0", "3M",
                           "--1",   "1.2.3", "1e999", "1e-999", "1e3.0"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        int64_t whole = 0;
        double real = 0;
        assert_false(number_read_int(&whole, texts[i]));
        assert_false(number_read_real(&real, texts[i]));
    }
}

TEST(reals_round_as_the_compiler_does) {
    const char *texts[] = {"3e-4", ".1", "5.", "-1_000.000_1", "1.7976931348623157e308"};
    const double values[] = {3e-4, .1, 5., -1000.0001, 1.7976931348623157e308};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        double value = 0;
        assert_true(number_read_real(&value, texts[i]));
        assert_true(value == values[i]);
    }
    assert_string_equal(label_real(0.99).text, "0.99");
    assert_string_equal(label_real(3e6).text, "3000000");
}

TEST(any_64_bits_read_back_exactly) {
    for (uint64_t seed = 0; seed < 20000; seed++) {
        uint64_t bits = rng_mix(seed);
        char text[32];
        int64_t whole = 0;
        text_format(text, sizeof text, "%" PRId64, (int64_t)bits);
        assert_true(number_read_int(&whole, text));
        assert_int_equal(whole, bits);

        double real = 0, again = 0;
        memcpy(&real, &bits, sizeof real);
        assert_int_equal(number_read_real(&again, label_real(real).text), isfinite(real) != 0);
        if (isfinite(real)) assert_memory_equal(&again, &real, sizeof real);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_exact_in_any_spelling),
        cmocka_unit_test(integers_refuse_fractions_and_overflow),
        cmocka_unit_test(only_finite_decimals_are_numbers),
        cmocka_unit_test(reals_round_as_the_compiler_does),
        cmocka_unit_test(any_64_bits_read_back_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

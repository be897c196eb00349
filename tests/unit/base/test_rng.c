// The draws are fixed, so these statistical tests pass always or never. Bounds are five std.
#include <stdlib.h>

#include "common/base/rng.h"
#include "tests/support/testing.h"

enum { DRAWS = 1 << 17, BINS = 256, COORDINATES = 4 };

// Draw number i along one coordinate, with the others held still: how a run uses them.
static uint64_t draw_along(int coordinate, uint64_t i) {
    uint64_t at[COORDINATES] = {1, RNG_EXPLORE, 0, 0};
    at[coordinate] = i;
    return rng_bits(at[0], (RngPurpose)at[1], at[2], at[3]);
}

// Pearson's test, which also fails counts that are too even.
static void assert_uniform(const int *counts, int bins) {
    double expected = (double)DRAWS / bins, sum = 0;
    for (int b = 0; b < bins; b++)
        sum += (counts[b] - expected) * (counts[b] - expected) / expected;
    if (!(fabs(sum - (bins - 1)) < 5 * sqrt(2.0 * (bins - 1))))
        fail_msg("chi-squared is %g for %d bins", sum, bins);
}

TEST(splitting_gives_the_published_splitmix64_sequence) {
    assert_int_equal(rng_split(0, 0), 0xe220a8397b1dcdafULL);
    assert_int_equal(rng_split(0, 1), 0x6e789e6aa1b965f4ULL);
    assert_int_equal(rng_split(1234567, 0), 6457827717110365317ULL);
}

TEST(neighbouring_draws_are_uniform_and_independent) {
    for (int coordinate = 0; coordinate < COORDINATES; coordinate++) {
        int floats[BINS] = {0}, integers[BINS] = {0}, halves[BINS] = {0};
        for (uint64_t i = 0; i < DRAWS; i++) {
            uint64_t a = draw_along(coordinate, 2 * i), b = draw_along(coordinate, 2 * i + 1);
            floats[(int)(rng_uniform(a) * 16) * 16 + (int)(rng_uniform(b) * 16)]++;
            integers[rng_below(a, 16) * 16 + rng_below(b, 16)]++;
            halves[(uint32_t)(rng_uniform(a) * 16) * 16 + rng_below(a, 16)]++;
        }
        assert_uniform(floats, BINS);
        assert_uniform(integers, BINS);
        assert_uniform(halves, BINS);
    }
}

TEST(one_changed_bit_of_a_coordinate_flips_each_bit_half_the_time) {
    enum { SAMPLES = 1024 };
    for (int coordinate = 0; coordinate < COORDINATES; coordinate++) {
        for (int in = 0; in < (coordinate == 1 ? 16 : 64); in++) {
            int flips[64] = {0};
            for (uint64_t i = 0; i < SAMPLES; i++) {
                uint64_t at = rng_split(5, i) >> (coordinate == 1 ? 40 : 0);
                uint64_t change =
                    draw_along(coordinate, at) ^ draw_along(coordinate, at ^ 1ULL << in);
                for (int out = 0; out < 64; out++) flips[out] += (int)(change >> out & 1);
            }
            for (int out = 0; out < 64; out++) assert_in_range(flips[out], 512 - 80, 512 + 80);
        }
    }
}

static int compare_draws(const void *a, const void *b) { return memcmp(a, b, sizeof(uint64_t)); }

TEST(no_two_small_coordinates_give_one_draw) {
    static uint64_t draws[1 << 16];
    for (uint64_t i = 0; i < COUNT_OF(draws); i++)
        draws[i] = rng_bits(i & 15, (RngPurpose)(i >> 4 & 15), i >> 8 & 15, i >> 12);
    qsort(draws, COUNT_OF(draws), sizeof draws[0], compare_draws);
    for (int i = 1; i < COUNT_OF(draws); i++) assert_int_not_equal(draws[i - 1], draws[i]);
}

TEST(counts_that_are_not_powers_of_two_are_even) {
    int counts[101] = {0};
    for (uint64_t i = 0; i < DRAWS; i++) counts[rng_below(draw_along(3, i), 101)]++;
    assert_uniform(counts, 101);
}

TEST(extreme_bits_stay_in_range) {
    assert_true(rng_uniform(0) == 0 && rng_uniform(UINT64_MAX) < 1);
    assert_int_equal(rng_below(0, 7), 0);
    assert_int_equal(rng_below(UINT64_MAX, 7), 6);
    assert_int_equal(rng_below(UINT64_MAX, UINT32_MAX), UINT32_MAX - 1);
    assert_close(rng_normal(0), 0, 0);
    assert_close(rng_normal(UINT64_MAX), sqrt(48 * log(2)), 1e-6);
}

TEST(normal_draws_follow_the_normal_distribution) {
    int counts[BINS] = {0};
    double squares = 0, fourths = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        double z = rng_normal(draw_along(3, i));
        counts[(int)(erfc(z / sqrt(2)) / 2 * BINS)]++;
        squares += z * z;
        fourths += z * z * z * z;
    }
    assert_uniform(counts, BINS);
    assert_true(fabs(squares / DRAWS - 1) < 5 * sqrt(2.0 / DRAWS));
    assert_true(fabs(fourths / DRAWS - 3) < 5 * sqrt(96.0 / DRAWS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitting_gives_the_published_splitmix64_sequence),
        cmocka_unit_test(neighbouring_draws_are_uniform_and_independent),
        cmocka_unit_test(one_changed_bit_of_a_coordinate_flips_each_bit_half_the_time),
        cmocka_unit_test(no_two_small_coordinates_give_one_draw),
        cmocka_unit_test(counts_that_are_not_powers_of_two_are_even),
        cmocka_unit_test(extreme_bits_stay_in_range),
        cmocka_unit_test(normal_draws_follow_the_normal_distribution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

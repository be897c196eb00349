// tests/data/stats.json is from SciPy, by tests/reference/reference_stats.py.
#include <jansson.h>
#include <stdio.h>

#include "common/base/rng.h"
#include "tests/support/testing.h"
#include "tools/stats/stats.h"

enum { MAX_SEEDS = 100 };

static int read_numbers(double *out, const json_t *object, const char *key) {
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++)
        out[i] = json_number_value(json_array_get(array, i));
    return (int)json_array_size(array);
}

// The two bootstraps have different draws.
static void check_estimate(Estimate got, const json_t *object, const char *key) {
    double want[3] = {0};
    assert_int_equal(read_numbers(want, object, key), 3);
    assert_close(got.value, want[0], 1e-12);
    assert_close((got.low - want[1]) / (want[2] - want[1]), 0, 0.02);
    assert_close((got.high - want[2]) / (want[2] - want[1]), 0, 0.02);
}

TEST(agrees_with_scipy) {
    json_t *cases = json_load_file(SOURCE_DIR "/tests/data/stats.json", 0, NULL);
    assert_int_equal(json_array_size(cases), 7);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *want = json_array_get(cases, i);
        double first[MAX_SEEDS], second[MAX_SEEDS];
        int a = read_numbers(first, want, "first"), b = read_numbers(second, want, "second");
        SeedSummary summary = stats_summarize(first, a, STATS_RESAMPLES);
        check_estimate(summary.mean, want, "mean");
        check_estimate(summary.iqm, want, "iqm");
        SeedComparison got = stats_compare(first, a, second, b, 1);
        assert_close(got.probability.value, json_number_value(json_object_get(want, "probability")),
                     1e-12);
        assert_close(got.p_value, json_number_value(json_object_get(want, "p_value")), 1e-6);
    }
    json_decref(cases);
}

static void draw_normal(double *scores, int count, double mean) {
    static uint64_t draws;
    for (int i = 0; i < count; i++) scores[i] = mean + rng_normal(rng_split(1, draws++));
}

static bool covers(Estimate estimate, double truth) {
    return estimate.low <= truth && truth <= estimate.high;
}

TEST(intervals_cover_the_truth_and_equal_groups_seldom_have_a_winner) {
    enum { REPEATS = 1000 };
    static const int counts[] = {2, 3, 4, 5, 8, 16};
    for (int c = 0; c < COUNT_OF(counts); c++) {
        int count = counts[c], mean = 0, iqm = 0, probability = 0, wrong = 0, found = 0;
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            double a[MAX_SEEDS], b[MAX_SEEDS];
            draw_normal(a, count, 0);
            SeedSummary summary = stats_summarize(a, count, 400);
            mean += covers(summary.mean, 0);
            iqm += covers(summary.iqm, 0);
            draw_normal(b, count, 0);
            wrong += stats_compare(a, count, b, count, 1).outcome > OUTCOME_CANNOT_TELL;
            draw_normal(b, count, 2);
            SeedComparison apart = stats_compare(b, count, a, count, 1);
            probability += covers(apart.probability, 0.92135); // the normal CDF at 2 / sqrt(2)
            found += apart.outcome == OUTCOME_FIRST_BETTER;
        }
        printf("%2d seeds, of %d: covered mean %d, IQM %d, probability %d; winners: false %d, "
               "true %d\n",
               count, REPEATS, mean, iqm, probability, wrong, found);
        assert_in_range(mean, 915, 975);
        assert_in_range(iqm, 915, 985);
        assert_in_range(probability, 930, REPEATS);
        assert_in_range(wrong, 0, 65);
        assert_in_range(found, count < 8 ? 0 : 900, REPEATS);
    }
}

TEST(few_seeds_cannot_tell_however_far_apart) {
    const double high[] = {100, 101, 102, 103, 104}, low[] = {0, 1, 2, 3, 4};
    SeedComparison three = stats_compare(high, 3, low, 3, 1);
    assert_int_equal(three.outcome, OUTCOME_TOO_FEW_SEEDS);
    assert_true(covers(three.probability, 0.5));
    assert_int_equal(stats_compare(high, 4, low, 4, 1).outcome, OUTCOME_FIRST_BETTER);
    assert_int_equal(stats_compare(high, 4, low, 4, 3).outcome, OUTCOME_TOO_FEW_SEEDS);
    assert_int_equal(stats_compare(low, 5, high, 5, 3).outcome, OUTCOME_SECOND_BETTER);
    assert_int_equal(stats_compare(low, 5, low, 5, 1).outcome, OUTCOME_CANNOT_TELL);
    assert_int_equal(stats_seeds_needed(1), 4);
    assert_int_equal(stats_seeds_needed(3), 5);
    assert_true(isnan(stats_summarize(high, 1, 100).mean.low));
}

TEST(a_diverged_seed_ranks_last_and_is_not_dropped) {
    const double scores[] = {4, NAN, 2, 3}, poor[] = {-9, -8, -7, -6};
    SeedSummary summary = stats_summarize(scores, 4, 1000);
    assert_int_equal(summary.diverged, 1);
    assert_true(isnan(summary.mean.value) && isnan(summary.mean.high) && isnan(summary.iqm.low));
    assert_close(summary.iqm.value, 2.5, 0);
    assert_close(stats_compare(scores, 4, poor, 4, 1).probability.value, 0.75, 0);
    const double lost[] = {NAN, INFINITY, -INFINITY, NAN};
    assert_true(isnan(stats_summarize(lost, 4, 1000).iqm.value));
    assert_int_equal(stats_compare(lost, 4, poor, 4, 1).outcome, OUTCOME_SECOND_BETTER);
}

TEST(the_order_of_seeds_changes_no_bit) {
    const double a[] = {0.1, 0.7, 1e9, 0.3, -5}, b[] = {-5, 0.3, 0.1, 1e9, 0.7};
    SeedSummary first = stats_summarize(a, 5, 1000), second = stats_summarize(b, 5, 1000);
    assert_memory_equal(&first, &second, sizeof first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_scipy),
        cmocka_unit_test(intervals_cover_the_truth_and_equal_groups_seldom_have_a_winner),
        cmocka_unit_test(few_seeds_cannot_tell_however_far_apart),
        cmocka_unit_test(a_diverged_seed_ranks_last_and_is_not_dropped),
        cmocka_unit_test(the_order_of_seeds_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

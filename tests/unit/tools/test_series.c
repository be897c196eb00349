// The interval of a trader's result over one history.
#include "common/base/rng.h"
#include "tests/support/testing.h"
#include "tools/stats/series.h"

enum { STEPS = 400, SEEDS = 3, WALKS = 1000 };

// The values are SciPy's: t.ppf(0.975, n - 1) * sqrt(n) * std(x, ddof=1), over the steps or their
// 20 blocks, and t.ppf(0.975, 2) * sem(sums), added in squares.
TEST(the_interval_is_students) {
    double steps[40], sums[] = {8, 9, 13};
    Estimate few = stats_series_sum((double[]){1, -2, 4, 7}, 4, (double[]){10}, 1);
    assert_close(few.value, 10, 1e-12);
    assert_close(few.high - 10, 24.651123, 1e-6);
    assert_close(10 - stats_series_sum((double[]){1, -2, 4, 7}, 4, sums, 3).low, 25.512241, 1e-6);
    for (int i = 0; i < COUNT_OF(steps); i++) steps[i] = i;
    assert_close(stats_series_sum(steps, 40, (double[]){780}, 1).high - 780, 221.504845, 1e-6);
}

typedef enum { HOLDS, FOLLOWS_TRENDS, SITS_OUT_LOSSES, TRADES_RARELY, TRADER_KINDS } TraderKind;

static double position_of(TraderKind kind, int seed, int step, double trend, double since_gain) {
    if (kind == FOLLOWS_TRENDS) return trend > 0.1 * seed ? 1 : -1;
    if (kind == SITS_OUT_LOSSES) return since_gain < 0 || step % 20 == 0;
    return kind == HOLDS || step % 150 < 3;
}

// Without costs, and with calm and wild times, which makes the tails heavy.
static Estimate trade(TraderKind kind, uint64_t walk, double drift) {
    double steps[STEPS] = {0}, sums[SEEDS] = {0}, since_gain[SEEDS] = {0}, trend = 0, wild = 0;
    for (int step = 0; step < STEPS; step++) {
        uint64_t key = rng_bits(walk, RNG_ENVIRONMENT, 0, (uint64_t)step);
        wild = 0.95 * wild + 0.2 * rng_normal(rng_split(key, 1));
        double change = exp(wild) * (drift + rng_normal(key));
        for (int seed = 0; seed < SEEDS; seed++) {
            double gain = change * position_of(kind, seed, step, trend, since_gain[seed]);
            since_gain[seed] = fmin(since_gain[seed] + gain, 0);
            sums[seed] += gain;
            steps[step] += gain / SEEDS;
        }
        trend = 0.9 * trend + change;
    }
    return stats_series_sum(steps, STEPS, sums, SEEDS);
}

static double share_of_claims(TraderKind kind, double drift) {
    int claims = 0;
    for (uint64_t walk = 0; walk < WALKS; walk++) claims += trade(kind, walk, drift).low > 0;
    return (double)claims / WALKS;
}

// Where the seeds agree, as here, their own interval would claim a profit on half of the walks.
TEST(a_profit_is_seldom_claimed_on_a_random_walk) {
    for (int kind = 0; kind < TRADER_KINDS; kind++) {
        double share = share_of_claims((TraderKind)kind, 0);
        if (share > 0.03) fail_msg("trader %d claims a profit on %g of the walks", kind, share);
    }
}

TEST(a_real_profit_is_found) { assert_true(share_of_claims(HOLDS, 0.25) > 0.9); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_is_students),
        cmocka_unit_test(a_profit_is_seldom_claimed_on_a_random_walk),
        cmocka_unit_test(a_real_profit_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

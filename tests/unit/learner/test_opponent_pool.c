// Which earlier version a round plays against, and which version of a match's run is the best.
#include "learner/checkpoint/fields.h"
#include "learner/run/best_policy.h"
#include "learner/run/opponent_pool.h"
#include "tests/support/testing.h"

// Its one weight is its number.
static Version version_of(int64_t number) {
    return (Version){.number = number,
                     .weights = blob_copy(&(float){(float)number}, sizeof(float))};
}

static int opponent_of(const OpponentPool *pool, int number, const Experiment *experiment) {
    Version version = version_of(number), sent = opponent_pool_attach(pool, &version, experiment);
    const float *weights = blob_data(sent.weights);
    assert_true(blob_size(sent.weights) == 2 * sizeof(float) && weights[0] == (float)number);
    int opponent = (int)weights[1];
    blob_release(&version.weights);
    blob_release(&sent.weights);
    return opponent;
}

// A resumed run draws again for its lagged versions, from the pool as the newest left it.
TEST(a_versions_opponent_is_in_its_pool_and_does_not_change_while_it_lags) {
    enum { SIZE = 3, VERSIONS = 200 };
    for (int every = 1; every <= 4; every++) {
        for (int lag = 0; lag <= 5; lag++) {
            Experiment experiment = {.selfplay.pool = SIZE, .pool_rounds = every, .shape.lag = lag};
            OpponentPool pool = {0};
            int opponents[VERSIONS], ages[SIZE] = {0};
            for (int v = 0; v < VERSIONS; v++) {
                Version version = version_of(v);
                opponent_pool_offer(&pool, &version, &experiment);
                blob_release(&version.weights);
                assert_true(opponent_pool_fits(&pool, v, &experiment));
                assert_false(opponent_pool_fits(&pool, v + every, &experiment));
                opponents[v] = opponent_of(&pool, v, &experiment);
                assert_int_equal(opponents[v] % every, 0);
                assert_in_range(v - opponents[v], 0, SIZE * every - 1);
                ages[(v - opponents[v]) / every]++;
                for (int old = MAX(v - lag, 0); old < v; old++)
                    assert_int_equal(opponent_of(&pool, old, &experiment), opponents[old]);
            }
            for (int age = 0; age < SIZE; age++) assert_in_range(ages[age], 45, 90);
            opponent_pool_free(&pool);
        }
    }
}

TEST(the_best_is_the_latest_that_is_not_clearly_below_the_highest) {
    static const struct {
        double mean, standard_error;
        int best;
    } matches[] = {{-0.5, 0.01, 0}, {0.9, 0.01, 1}, {0.88, 0.01, 2}, {0.86, 0.01, 2},
                   {1, 0, 4},       {1, 0, 5},      {0.2, 0.1, 5},   {NAN, 0, 5}};
    BestPolicyTracker tracker = {0};
    for (int i = 0; i < COUNT_OF(matches); i++) {
        Version version = version_of(i);
        best_policy_add_pending(&tracker, &version);
        blob_release(&version.weights);
        assert_int_equal(
            best_policy_score_match(&tracker, matches[i].mean, matches[i].standard_error),
            matches[i].best == i);
        assert_int_equal(tracker.best.number, matches[i].best);
    }
    best_policy_free(&tracker);
}

TEST(the_results_of_each_side_are_stored) {
    static const RunStats stored = {.latest.sides = {{1, 2, 3, 0.5}, {4, 5, 6, -0.5}},
                                    .best.sides = {{7, 8, 9, 1}, {10, 11, 12, -1}}};
    static RunStats read;
    Buffer bytes = {0};
    match_results_encode(&bytes, &stored);
    Reader reader = reader_of(bytes.data, bytes.size);
    assert_true(match_results_decode(&read, &reader) && reader_finished(&reader));
    assert_memory_equal(read.latest.sides, stored.latest.sides, sizeof read.latest.sides);
    assert_memory_equal(read.best.sides, stored.best.sides, sizeof read.best.sides);
    buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_versions_opponent_is_in_its_pool_and_does_not_change_while_it_lags),
        cmocka_unit_test(the_best_is_the_latest_that_is_not_clearly_below_the_highest),
        cmocka_unit_test(the_results_of_each_side_are_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

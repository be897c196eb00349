// The search, and the importance of settings in what it leaves.
#include "common/base/rng.h"
#include "tests/support/testing.h"
#include "tools/stats/importance.h"
#include "tools/stats/stats.h"
#include "tools/sweep/tpe.h"

enum { LR, GAMMA, ACTIVATION, IDLE, SETTINGS, TRIALS = 100, REPEATS = 20 };

static SearchSpace space;

static int open_space(void **state __attribute__((unused))) {
    static const char *const words[] = {"algo.lr=log:1e-6:1", "algo.gamma=near1:0.9:0.9999",
                                        "net.activation=a,b,c", "run.rollout=1:64"};
    Error err;
    for (int i = 0; i < SETTINGS; i++) assert_ok(search_space_add(&space, words[i], &err), err);
    return 0;
}

// It diverges in a third of the space.
static double score_of(const SearchPoint *point) {
    double lr = log10(point->values[LR]) + 3.5, gamma = log10(1 - point->values[GAMMA]) + 2;
    return lr > 1.5 ? -INFINITY : -2 * lr * lr - gamma * gamma - (point->values[ACTIVATION] != 1);
}

typedef struct {
    SearchPoint points[TRIALS]; // best first
    double scores[TRIALS];
    int diverged;
} Searched;

static Searched search(uint64_t seed, bool at_random) {
    Searched all = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        int scored = at_random ? 0 : trial - all.diverged, at = trial;
        SearchPoint point = tpe_propose(&space, seed, trial, all.points, trial, scored);
        double score = score_of(&point);
        for (; at > 0 && all.scores[at - 1] < score; at--) {
            all.points[at] = all.points[at - 1];
            all.scores[at] = all.scores[at - 1];
        }
        all.points[at] = point;
        all.scores[at] = score;
        all.diverged += !isfinite(score);
    }
    return all;
}

TEST(beats_random_search_and_avoids_divergence) {
    double best[2][REPEATS];
    int diverged[2] = {0};
    for (int at_random = 0; at_random < 2; at_random++)
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            Searched all = search((uint64_t)repeat, at_random);
            best[at_random][repeat] = all.scores[0];
            diverged[at_random] += all.diverged;
        }
    assert_true(stats_compare(best[0], REPEATS, best[1], REPEATS, 1).probability.low > 0.7);
    assert_in_range(diverged[0], 1, diverged[1] * 2 / 3);
}

TEST(a_seed_gives_one_search) {
    Searched first = search(1, false), other = search(2, false), again = search(1, false);
    assert_memory_equal(first.points, again.points, sizeof first.points);
    assert_memory_not_equal(first.points, other.points, sizeof first.points);
}

static Importance importance_of(const Searched *all, int trials) {
    double positions[TRIALS][SETTINGS];
    for (int i = 0; i < trials; i++)
        for (int s = 0; s < SETTINGS; s++)
            positions[i][s] = dimension_position(&space.dimensions[s], all->points[i].values[s]);
    const int choices[SETTINGS] = {[ACTIVATION] = 3};
    return importance_measure(
        &(ImportanceData){trials, SETTINGS, choices, positions[0], all->scores});
}

// TPE crowds an idle setting too, so its good trials share a value that does not matter.
TEST(an_idle_setting_has_little_importance) {
    double idle = 0, activation = 0, gamma = 0;
    int lr_leads = 0;
    for (uint64_t seed = 0; seed < REPEATS; seed++) {
        Searched all = search(seed, false);
        Importance importance = importance_of(&all, TRIALS);
        const double *shares = importance.shares;
        assert_true(importance.known && shares[IDLE] < 0.04);
        lr_leads += shares[LR] > 0.5;
        assert_close(shares[LR] + shares[GAMMA] + shares[ACTIVATION] + shares[IDLE], 1, 1e-9);
        idle += shares[IDLE], activation += shares[ACTIVATION], gamma += shares[GAMMA];
    }
    assert_in_range(lr_leads, REPEATS - 2, REPEATS);
    assert_true(4 * idle < MIN(activation, gamma));
}

TEST(noise_and_few_trials_have_no_importance) {
    for (uint64_t seed = 0; seed < REPEATS; seed++) {
        Searched all = search(seed, true);
        assert_false(importance_of(&all, 19).known);
        for (int i = 0; i < TRIALS; i++) all.scores[i] = rng_normal(rng_split(seed, (uint64_t)i));
        assert_false(importance_of(&all, TRIALS).known);
        memset(all.scores, 0, sizeof all.scores);
        assert_false(importance_of(&all, TRIALS).known);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beats_random_search_and_avoids_divergence),
        cmocka_unit_test(a_seed_gives_one_search),
        cmocka_unit_test(an_idle_setting_has_little_importance),
        cmocka_unit_test(noise_and_few_trials_have_no_importance),
    };
    return cmocka_run_group_tests(tests, open_space, NULL);
}

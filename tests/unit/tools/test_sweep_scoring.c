// Scores, ranks and the stopping rule, on cases worked by hand.
#include <stdlib.h>

#include "tests/support/testing.h"
#include "tools/sweep/scoring.h"

enum { MOST = 8 };

typedef struct {
    Sweep sweep;
    Trial trials[MOST];
    TrialRun runs[MOST][2];
    TrialEvaluation curves[MOST][2][3];
} Table;

// Each run rises by its `gain` at steps 100, 200 and 300, as far as `count` goes.
static void add(Table *table, TrialEnding ending, int count, double gain, double second_gain) {
    int t = table->sweep.count++, variants = table->sweep.definition.variant_count;
    table->sweep.trials = table->trials;
    table->trials[t] = (Trial){.ending = ending, .runs = table->runs[t], .run_count = variants};
    for (int v = 0; v < variants; v++) {
        TrialRun *run = &table->runs[t][v];
        *run = (TrialRun){.ending = ending, .curve = table->curves[t][v], .count = count};
        for (int i = 1; i <= count; i++)
            run->curve[i - 1] = (TrialEvaluation){100LL * i, (v ? second_gain : gain) * i};
        run->score = run_score(run, false);
    }
}

static void assert_ranking(const Table *table, int count, const int *wanted) {
    int *ranking = sweep_ranking(&table->sweep, count);
    assert_memory_equal(ranking, wanted, (size_t)count * sizeof *wanted);
    free(ranking);
}

TEST(a_score_is_of_the_last_quarter_or_of_the_whole_curve) {
    TrialRun run = {.curve = (TrialEvaluation[]){{10, 1}, {75, 2}, {80, 3}, {100, 6}}, .count = 4};
    assert_close(run_score(&run, false), 4.5, 0);
    assert_close(run_score(&run, true), 3, 0);
}

TEST(finished_trials_come_first_and_diverged_ones_last) {
    Table table = {.sweep.definition = {.variant_count = 1, .repeats = 1}};
    add(&table, ENDED_DIVERGED, 0, 0, 0);
    add(&table, ENDED_STOPPED, 1, 900, 0);
    add(&table, ENDED_STOPPED, 2, 1, 0);
    add(&table, ENDED_FINISHED, 3, -5, 0);
    add(&table, ENDED_FINISHED, 3, -4, 0);
    assert_ranking(&table, 5, (int[]){4, 3, 2, 1, 0});
    assert_ranking(&table, 4, (int[]){3, 2, 1, 0});
}

TEST(a_variant_with_large_returns_counts_no_more_than_another) {
    Table table = {.sweep.definition = {.variant_count = 2, .repeats = 1}};
    add(&table, ENDED_FINISHED, 3, 1e6, 0.1);
    add(&table, ENDED_FINISHED, 3, 2, 0.3);
    add(&table, ENDED_FINISHED, 3, 1, 0.1);
    sweep_update_scores(&table.sweep);
    assert_close(table.trials[0].score, (2.5 + 1) / 6, 1e-15);
    assert_close(table.trials[1].score, (1.5 + 2.5) / 6, 1e-15);
    assert_ranking(&table, 3, (int[]){1, 0, 2});
}

TEST(the_bar_is_the_median_of_the_visible_finished_trials) {
    Table table = {.sweep.definition = {.variant_count = 1, .repeats = 1, .stops_early = true}};
    add(&table, ENDED_STOPPED, 2, -50, 0);
    for (int i = 5; i >= -1; i--) add(&table, ENDED_FINISHED, 3, i, 0);
    assert_close(stopping_bar(&table.sweep, 6, 0, 100, 300), 3, 0);
    assert_close(stopping_bar(&table.sweep, 8, 0, 100, 300), 2, 0);
    assert_close(stopping_bar(&table.sweep, 6, 0, 299, 300), 6, 0);
    assert_true(stopping_bar(&table.sweep, 5, 0, 100, 300) == -INFINITY); // only four finished
    assert_true(stopping_bar(&table.sweep, 6, 0, 100, 301) == -INFINITY); // before a third
    assert_true(stopping_bar(&table.sweep, 6, 0, 300, 300) == -INFINITY); // at the end
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_score_is_of_the_last_quarter_or_of_the_whole_curve),
        cmocka_unit_test(finished_trials_come_first_and_diverged_ones_last),
        cmocka_unit_test(a_variant_with_large_returns_counts_no_more_than_another),
        cmocka_unit_test(the_bar_is_the_median_of_the_visible_finished_trials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The tables and pictures of `rondo eval` and `rondo record`, held against each other and against
// the means that eval prints.
#include <math.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define BRIEF "run.shards=1 run.envs=2 run.rollout=32 algo.batch=64 run.steps=64 eval.episodes=0 "
#define TOWN "env.city_width=10 env.city_height=8 env.budget=5-7 "

static int train(void **state) {
    (void)state;
    run_expecting(0, "rondo train uav " BRIEF TOWN "env.devices=2-3 --run-dir harvest");
    run_expecting(0, "rondo train uav-coverage " BRIEF TOWN "--run-dir cover");
    return 0;
}

static const char *awk(const char *file, const char *program) {
    return run_expecting(0, "awk -F, 'NR == 1 {for (i = 1; i <= NF; i++) c[$i] = i; next} %s' %s",
                         program, file);
}

static double mean_of(const char *file, const char *column) {
    char program[256];
    text_format(program, sizeof program, "{s += $c[\"%s\"]} END {printf \"%%.9g\", s / (NR - 1)}",
                column);
    return strtod(awk(file, program), NULL);
}

TEST(a_table_has_each_episode_of_any_environment) {
    run_expecting(0, "rondo train ppo env.name=cartpole " BRIEF "--run-dir pole");
    double mean =
        eval_number("pole --episodes 9 --seed 4 --threads 3 --table nine.csv", "mean_return");
    assert_string_equal(run_expecting(0, "head -1 nine.csv"),
                        "episode,seed,episode_seed,return,length,cut\n");
    assert_close(mean_of("nine.csv", "return"), mean, 1e-5);
    assert_string_equal(awk("nine.csv", "{printf \"%s/%s \", $1, $2}"),
                        "0/4 1/4 2/4 3/4 4/4 5/4 6/4 7/4 8/4 ");
    run_expecting(0, "rondo eval pole --episodes 2 --seed 4 --threads 1 --table two.csv");
    run_expecting(0, "sh -c 'head -3 nine.csv | cmp - two.csv'");
    run_expecting(0, "rondo eval pole --episodes 2 --max-steps 3 --table two.csv");
    assert_string_equal(awk("two.csv", "{print $4, $5, $6}"), "3 3 1\n3 3 1\n");

    assert_contains(run_expecting(2, "rondo eval pole --table pole/config.ini"),
                    "other than a table");
    assert_contains(run_expecting(2, "rondo eval pole --paths p.csv"), "are for drones");
    assert_contains(run_expecting(2, "rondo record pole -o p.svg"), "has no SVG picture");
}

TEST(a_match_gives_sides_and_outcomes_and_trading_its_span) {
    run_expecting(0, "rondo train ppo env.name=tictactoe " BRIEF "--run-dir game");
    double wins =
        eval_number("game --episodes 30 --opponent random --table game.csv", "second_wins");
    assert_true(wins > 0);
    assert_close(strtod(awk("game.csv", "/second,win$/ {n++} END {print n}"), NULL), wins, 0);
    run_expecting(0, "rondo train ppo env.name=trading env.candles=3000 " BRIEF "--run-dir trade");
    double length = eval_number("trade --table trade.csv", "mean_length");
    assert_close(mean_of("trade.csv", "length"), length, 0);
}

// Sampling makes so young a policy wander, bump, hover and land.
TEST(paths_add_up_to_their_episodes) {
    static const char *const runs[][2] = {{"harvest", "data"}, {"cover", "targets"}};
    for (int i = 0; i < COUNT_OF(runs); i++) {
        run_expecting(0, "rondo eval %s --episodes 40 --sample --table t.csv --paths p.csv",
                      runs[i][0]);
        assert_true(mean_of("t.csv", "collected") > 0.02 &&
                    mean_of("t.csv", "boundary_events") > 0);
        assert_true(mean_of("t.csv", "landed") > 0 && mean_of("t.csv", "landed") < 1);
        const char *agreeing = run_expecting(
            0,
            "awk -F, 'NR == FNR {e = $1; got[e] += $8; moves[e] += $3 > 0; drones[e] = $2; "
            "lost[e] += $7 == \"empty\"; if ($3 == 0) budget[e] += $6; next} "
            "FNR == 1 {for (i = 1; i <= NF; i++) c[$i] = i; next} "
            "{e = $1; n += (got[e] / $c[\"%s\"] - $c[\"collected\"]) ^ 2 < 1e-10 && "
            "moves[e] == $c[\"moves\"] && drones[e] == $c[\"drones\"] && !lost[e] == "
            "$c[\"landed\"] && "
            "(budget[e] / drones[e] - $c[\"mean_budget\"]) ^ 2 < 1e-10} END {print n}' p.csv t.csv",
            runs[i][1]);
        assert_string_equal(agreeing, "40\n");
    }
    assert_contains(run_expecting(2, "rondo eval cover --paths p.csv --episodes 999999"),
                    "give --episodes 833333 or fewer");
}

TEST(a_picture_shows_the_episode_of_its_row) {
    static const char *const runs[][3] = {{"harvest", "collected", ">Data collected from each"},
                                          {"cover", "covered", ">Target, not covered<"}};
    for (int i = 0; i < COUNT_OF(runs); i++) {
        char caption[64];
        run_expecting(0, "rondo eval %s env.drones=2 --episodes 4 --table t.csv", runs[i][0]);
        double share = strtod(awk("t.csv", "$1 == 3 {print $c[\"collected\"]}"), NULL);
        text_format(caption, sizeof caption, ">%.1f%% %s, ", 100 * share, runs[i][1]);
        run_expecting(0, "rondo record %s env.drones=2 --episode 3 -o flight.svg", runs[i][0]);
        const char *svg = run_expecting(0, "cat flight.svg");
        assert_contains(svg, caption);
        assert_contains(svg, runs[i][2]);
        assert_contains(svg, ">Drone 2: ");
        assert_contains(svg, "m0 -4h96.0m0"); // two of ten cells, on a map 480 wide
        assert_contains(svg, ">20 m<");
        assert_null(strstr(svg, "nan"));
    }
    assert_contains(run_expecting(2, "rondo record cover -o flight.svg --size 99"), "no effect");
}

TEST(each_point_of_a_plot_is_an_evaluation) {
    run_expecting(0, "rondo eval harvest --episodes 30 --sample --plot s.svg --plot s.csv");
    assert_string_equal(awk("s.csv", "$3 == \"policy\" {printf \"%s=%s \", $1, $2}"),
                        "env.drones=1 env.drones=2 env.drones=3 env.devices=2 env.devices=3 "
                        "env.budget=5 env.budget=6 env.budget=7 ");
    double score = strtod(awk("s.csv", "/^env.devices,3,policy/ {print $7}"), NULL);
    assert_true(score > 0);
    assert_close(score, eval_number("harvest --episodes 30 --sample env.devices=3", "mean_score"),
                 1e-6);
    assert_string_equal(awk("s.csv", "/scripted/ {n += $8 < $7 && $7 < $9} END {print n}"), "8\n");
    assert_contains(run_expecting(0, "cat s.svg"), ">Flying time (steps)<");
    run_expecting(0, "rondo eval cover --episodes 2 --plot s.svg");
    assert_contains(run_expecting(0, "cat s.svg"), ">Share of the map in the target<");

    assert_contains(run_expecting(2, "rondo eval harvest --plot s.png"),
                    "must end in .svg or .csv");
    assert_contains(
        run_expecting(2, "rondo eval harvest --plot s.svg env.drones=1 env.devices=2 env.budget=9"),
        "no setting has a range");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_has_each_episode_of_any_environment),
        cmocka_unit_test(a_match_gives_sides_and_outcomes_and_trading_its_span),
        cmocka_unit_test(paths_add_up_to_their_episodes),
        cmocka_unit_test(a_picture_shows_the_episode_of_its_row),
        cmocka_unit_test(each_point_of_a_plot_is_an_evaluation),
    };
    return cmocka_run_group_tests(tests, train, NULL);
}

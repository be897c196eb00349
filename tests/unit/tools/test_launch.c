#include "tools/launch/launch.h"

#include "common/base/text.h"
#include "tests/support/testing.h"

static const Option options[] = {{"run-dir", "DIR", ""},
                                 {"listen", "ENDPOINT", ""},
                                 {"actors", "N", ""},
                                 {"flag", NULL, ""},
                                 {0}};

typedef struct {
    char learner[512], actor[512];
    int actors;
    Error err;
} LaunchCase;

static void join(char *out, size_t size, const CommandLine *line) {
    Buffer text = {0};
    for (char *const *word = line->words; *word; word++) buffer_print(&text, "%s|", *word);
    text_copy(out, size, text.data ? text.data : "");
    buffer_free(&text);
}

static LaunchCase plan_for(int cores, char **argv) {
    int argc = 0;
    while (argv[argc]) argc++;
    LaunchCase plan = {0};
    Arguments arguments;
    Command command = {.name = "train", .options = options};
    assert_ok(options_parse(&arguments, &command, argc, argv, &plan.err), plan.err);
    LaunchPlan launch;
    if (launch_plan(&launch, &arguments, "/opt/a b", cores, &plan.err)) plan.actors = launch.actors;
    join(plan.learner, sizeof plan.learner, &launch.learner);
    join(plan.actor, sizeof plan.actor, &launch.actor);
    launch_free(&launch);
    return plan;
}

#define PLAN(cores, ...) plan_for((cores), (char *[]){"train", __VA_ARGS__, NULL})

TEST(the_learner_gets_every_argument_as_it_was_meant) {
    LaunchCase plan = PLAN(7, "snake", "--run-dir=--odd dir", "--actors", "2", "run.seed=3",
                           "--flag", "--listen", "ipc://@here", "--", "--file.ini");
    assert_string_equal(plan.learner, "/opt/a b/learner|--listen=ipc://@here|--local-actors=2|"
                                      "--run-dir=--odd dir|--flag|--|snake|run.seed=3|--file.ini|");
    assert_string_equal(plan.actor, "/opt/a b/actor|--connect|ipc://@here|--threads|3|--quiet|");
}

TEST(actors_share_all_cores_but_one) {
    const struct {
        int cores, actors;
        const char *threads;
    } cases[] = {{1, 1, "|1|"}, {2, 1, "|1|"}, {8, 1, "|7|"}, {9, 2, "|4|"}, {64, 8, "|7|"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        LaunchCase plan = PLAN(cases[i].cores, "snake");
        assert_int_equal(plan.actors, cases[i].actors);
        assert_contains(plan.actor, cases[i].threads);
    }
}

TEST(python_gets_the_learners_core_too) {
    LaunchCase plan = PLAN(2, "mujoco-ppo");
    assert_contains(plan.actor, "|--threads|2|");
    plan = PLAN(2, "mujoco-ppo", "run.shards=1", "run.envs=1", "eval.episodes=0");
    assert_contains(plan.actor, "|--threads|1|");
}

TEST(each_run_has_an_address_of_its_own) {
    LaunchCase one = PLAN(2, "snake"), other = PLAN(2, "snake");
    assert_contains(one.actor, "|ipc://@rondo-");
    assert_string_not_equal(one.actor, other.actor);
    assert_memory_equal(strstr(one.learner, "ipc:"), strstr(one.actor, "ipc:"), 30);
}

TEST(actors_reach_a_wildcard_through_loopback) {
    char *endpoints[] = {"tcp://*:7000", "0.0.0.0:7000", "tcp://[::]:7000", "localhost:7000"};
    for (int i = 0; i < COUNT_OF(endpoints); i++) {
        LaunchCase plan = PLAN(2, "--listen", endpoints[i]);
        assert_contains(plan.actor, "|tcp://127.0.0.1:7000|");
    }
}

TEST(what_cannot_work_is_bad_input) {
    char *words[] = {"--listen=nonsense", "--listen=127.0.0.1:*", "--listen=127.0.0.1:0",
                     "--listen=ipc://*",  "--actors=0",           "--actors=many"};
    for (int i = 0; i < COUNT_OF(words); i++) {
        LaunchCase plan = PLAN(2, words[i]);
        assert_int_equal(plan.err.status, EXIT_BAD_INPUT);
        assert_memory_equal(plan.err.text, words[i], strlen("--listen"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_learner_gets_every_argument_as_it_was_meant),
        cmocka_unit_test(actors_share_all_cores_but_one),
        cmocka_unit_test(python_gets_the_learners_core_too),
        cmocka_unit_test(each_run_has_an_address_of_its_own),
        cmocka_unit_test(actors_reach_a_wildcard_through_loopback),
        cmocka_unit_test(what_cannot_work_is_bad_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

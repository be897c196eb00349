// Nothing waits for ever in silence.
#include <signal.h>

#include "common/base/text.h"
#include "tests/support/probe.h"

#define FAULTY "'" BUILD_DIR "/plugins/faulty.so'"

TEST(an_actor_says_why_it_has_no_learner_and_gives_up) {
    // A name with an empty label is refused with no question to a name server.
    Process misspelt = process_start("actor --connect tcp://lear..ner:5555 --wait 3");
    Process alone = process_start("actor --connect %s --wait 1 --quiet", unique_address().text);
    process_expect(&misspelt, 1);
    assert_contains(process_output(&misspelt), "cannot resolve the host name \"lear..ner\"");
    assert_contains(process_output(&misspelt), "trying for 3");
    assert_contains(process_output(&misspelt), "gave up after 3");
    process_expect(&alone, 1);
    assert_contains(process_output(&alone), "no learner answers at ipc://");
}

TEST(a_learner_says_what_it_is_waiting_for) {
    Process lone =
        process_start("learner cartpole-dqn --run-dir lone --listen %s", unique_address().text);
    Process held = process_start("rondo train env.name=" FAULTY " env.fault=open_hangs " SHORT_RUN
                                 " --run-dir held");
    process_await_said(&lone, "still waiting for an actor to connect", 1);
    process_await_said(&held, "still waiting for an actor to open the environment", 1);
    process_kill(&lone);
    process_kill(&held);
}

TEST(a_hung_plugin_times_out_in_each_of_its_calls) {
    run_expecting(0, "rondo train env.name=" FAULTY " " SHORT_RUN " --run-dir sound");
#define HUNG(fault) " sound env.name=" FAULTY " env.fault=" fault " --timeout 1"
    Process players[] = {
        process_start("rondo eval" HUNG("hangs")),
        process_start("rondo eval" HUNG("open_hangs")),
        process_start("rondo eval" HUNG("destroy_hangs")),
        process_start("rondo record -o step.gif" HUNG("hangs")),
        process_start("rondo record -o draw.gif" HUNG("draw_hangs")),
    };
    for (int i = 0; i < COUNT_OF(players); i++) {
        process_expect(&players[i], 1);
        assert_contains(process_output(&players[i]), "hung for 1 s in one call (--timeout)");
    }
}

TEST(an_actor_starts_again_after_its_program_was_replaced) {
    run_expecting(0, "cp '" BUILD_DIR "/bin/actor' installed");
    Address address = unique_address();
    Process actor = process_start("./installed --threads 1 --connect %s --allow-env " PROBE("good"),
                                  address.text);
    process_await_said(&actor, "waiting for a learner", 1);
    run_expecting(0, "cp --remove-destination '" BUILD_DIR "/bin/actor' installed");
    Process learner = process_start(
        "learner env.name=" PROBE("good") " " SHORT_RUN
                                          " env.fault=hang env.once=hung run.env_timeout=0.5 "
                                          "--run-dir upgraded --listen %s",
        address.text);
    process_expect(&actor, 0);
    assert_contains(process_output(&actor), "starting again");
    process_expect(&learner, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_actor_says_why_it_has_no_learner_and_gives_up),
        cmocka_unit_test(a_learner_says_what_it_is_waiting_for),
        cmocka_unit_test(a_hung_plugin_times_out_in_each_of_its_calls),
        cmocka_unit_test(an_actor_starts_again_after_its_program_was_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

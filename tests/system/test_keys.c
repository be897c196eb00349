// Keys, with real processes: who is admitted, and what each side says of those who are not.
#include <signal.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define SHORT "snake run.steps=2000 eval.episodes=2 run.device=cpu"
#define SECRET "secret-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static int make_keys(void **state) {
    (void)state;
    run_expecting(0, "rondo keygen");
    run_expecting(0, "rondo keygen other");
    return 0;
}

static void shell(const char *line) { run_expecting(0, "sh -ec '%s'", line); }

static Process start_learner(Address *address, const char *options) {
    Process learner = process_start("learner " SHORT " --listen tcp://127.0.0.1:0 %s", options);
    process_await_said(&learner, "actor --connect tcp://127.0.0.1:", 1);
    const char *start = strstr(process_output(&learner), "tcp://");
    text_format(address->text, sizeof address->text, "%.*s", (int)strcspn(start, " \n"), start);
    return learner;
}

static void assert_refused(const char *line, const char *part) {
    const char *said = run_expecting(EXIT_BAD_INPUT, "%s", line);
    assert_contains(said, part);
    assert_string_equal(strchr(said, '\n'), "\n");
    assert_null(strstr(said, "456789ab"));
}

TEST(keygen_hides_secrets_and_overwrites_nothing) {
    shell("cp -r keys before");
    assert_refused("rondo keygen", "never overwritten");
    assert_refused("rondo keygen --add actor", "never overwritten");
    assert_refused("rondo keygen --add learner", "never overwritten");
    assert_refused("rondo keygen --add ../up", "a name has");
    assert_refused("rondo keygen nowhere --add one", "nowhere");
    shell("diff -r keys before");
    static const char *const secrets[] = {"keys/learner/learner.key", "keys/actor/actor.key"};
    for (int i = 0; i < COUNT_OF(secrets); i++) {
        struct stat info;
        assert_int_equal(stat(scratch_path(secrets[i]).text, &info), 0);
        assert_int_equal(info.st_mode & 0777, 0600);
    }
}

TEST(keys_added_at_once_are_all_listed) {
    shell("rondo keygen many; for i in 1 2 3 4 5 6; do rondo keygen many --add n$i & done; wait");
    assert_string_equal(run_expecting(0, "grep -c ' n[1-6]$' many/learner/actors.allow"), "6\n");
}

TEST(damaged_key_files_are_named_and_not_shown) {
    static const char *const cases[][3] = {
        {"rm bad/actor/actor.key", "actor --keys bad", "bad/actor/actor.key: No such file"},
        {": > bad/actor/actor.key", "actor --keys bad/actor", "holds 0 keys"},
        {"echo " SECRET "0 > bad/actor/actor.key", "actor --keys bad", "actor.key:1: this is not"},
        {"echo " SECRET " > bad/actor/learner.pub", "actor --keys bad", "a public one belongs"},
        {"cp bad/actor/learner.pub bad/learner/learner.key", "learner snake --keys bad",
         "a secret one belongs"},
        {"echo " SECRET " >> bad/learner/actors.allow", "learner snake --keys bad",
         "actors.allow:3"},
        {"rm bad/learner/actors.allow", "learner snake --keys bad", "actors.allow"},
        {"rm -r bad/actor", "rondo train snake --keys bad", "actor.key"},
        {":", "actor --keys bad/learner", "actor.key"},
        {":", "learner snake --keys=", "keys"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        run_expecting(0, "sh -ec 'rm -rf bad; cp -r keys bad; %s'", cases[i][0]);
        char line[256];
        text_format(line, sizeof line, "%s --%s %s", cases[i][1],
                    text_starts_with(cases[i][1], "actor") ? "connect" : "listen",
                    unique_address().text);
        assert_refused(line, cases[i][2]);
    }
}

TEST(keys_change_no_result_and_appear_nowhere) {
    run_expecting(0, "rondo train " SHORT " --run-dir plain");
    shell("rondo train " SHORT " --run-dir keyed --keys keys > keyed.log 2>&1");
    assert_same_tensors("keyed", "plain");
    // As text, and as bytes in a dump of every file.
    shell("cat keys/*/* | grep -Eo \"[0-9a-f]{64}\" > digits; test $(wc -l < digits) = 4;"
          "find keyed -type f -exec cat {} + | od -An -v -tx1 | tr -d \" \\n\" > dump");
    run_expecting(1, "grep -rFf digits keyed keyed.log dump");
}

static void assert_turned_away(Process *learner, const Address *address, const char *options,
                               const char *actor_says, const char *learner_says) {
    for (int i = 0; i < 2; i++) {
        const char *said =
            run_expecting(EXIT_BAD_INPUT, "actor --connect %s %s", address->text, options);
        assert_contains(said, actor_says);
    }
    process_await_said(learner, learner_says, 1);
}

TEST(each_mismatch_is_named_on_both_sides) {
    shell("mkdir unlisted wrong; cp other/actor/actor.key keys/actor/learner.pub unlisted;"
          "cp keys/actor/actor.key other/actor/learner.pub wrong");
    Address address;
    Process learner = start_learner(&address, "--keys keys/learner");
    double start = host_seconds();
    assert_turned_away(&learner, &address, "--keys unlisted", "not in the learner's actors.allow",
                       "from 127.0.0.1: its key is not in keys/learner/actors.allow");
    assert_turned_away(&learner, &address, "--keys wrong", "learner.pub is not this learner's key",
                       "its learner.pub is not this learner's key");
    assert_turned_away(&learner, &address, "", "requires keys", "it has no keys");
    int periods = 1 + (int)((host_seconds() - start) / 10);
    assert_in_range(process_count_said(&learner, "refused"), 3, 3 * periods);

    const char *command = strstr(process_output(&learner), "actor --connect");
    run_expecting(0, "%.*s", (int)strcspn(command, "\n"), command);
    process_expect(&learner, 0);

    learner = start_learner(&address, "");
    assert_turned_away(&learner, &address, "--keys keys", "the learner has no keys",
                       "the learner has none");
    process_kill(&learner);
}

TEST(the_list_is_read_anew_and_a_damaged_one_admits_nobody) {
    shell("rondo keygen live");
    Address address;
    Process learner = start_learner(&address, "--keys live");
    shell("rondo keygen live --add late; cd live/learner; mv actors.allow good;"
          "echo oops | cat good - > actors.allow");
    Process actor = process_start("actor --connect %s --keys live/late", address.text);
    process_await_said(&learner, "actors.allow:4", 1);
    assert_int_equal(process_count_said(&learner, "joined"), 0);
    shell("cd live/learner; printf \"\\357\\273\\277\" > saved; sed \"s/$/ # note\\r/\" good >> "
          "saved;"
          "mv saved actors.allow");
    process_expect(&actor, 0);
    process_expect(&learner, 0);
}

TEST(the_health_check_asks_the_network_thread_and_leaves_no_trace) {
    shell("cp -r keys/learner alone");
    static const char *const options[] = {"", "--keys alone"};
    for (int i = 0; i < COUNT_OF(options); i++) {
        Address address;
        Process learner = start_learner(&address, options[i]);
        EVENTUALLY(process_wait((Process[]){process_start("learner --healthcheck --listen %s %s",
                                                          address.text, options[i])}) == 0);
        assert_string_equal(strchr(process_output(&learner), '\n'), "\n");
        if (i == 0) // once, since it takes its whole time
            process_signal(&learner, SIGSTOP);
        run_expecting(1, "learner --healthcheck --listen %s", address.text);
        process_kill(&learner);
    }
    run_expecting(1, "learner --healthcheck --listen %s --keys missing", unique_address().text);
    const char *unused[][2] = {{"--run-dir run", "--run-dir has no effect with --healthcheck"},
                               {"snake", "snake has no effect with --healthcheck"}};
    for (int i = 0; i < COUNT_OF(unused); i++)
        assert_contains(run_expecting(1, "learner --healthcheck --listen %s %s",
                                      unique_address().text, unused[i][0]),
                        unused[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keygen_hides_secrets_and_overwrites_nothing),
        cmocka_unit_test(keys_added_at_once_are_all_listed),
        cmocka_unit_test(damaged_key_files_are_named_and_not_shown),
        cmocka_unit_test(keys_change_no_result_and_appear_nowhere),
        cmocka_unit_test(each_mismatch_is_named_on_both_sides),
        cmocka_unit_test(the_list_is_read_anew_and_a_damaged_one_admits_nobody),
        cmocka_unit_test(the_health_check_asks_the_network_thread_and_leaves_no_trace),
    };
    return cmocka_run_group_tests(tests, make_keys, NULL);
}

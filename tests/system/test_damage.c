// Damaged checkpoints and full disks.
#include <stdio.h>
#include <unistd.h>

#include "tests/support/process.h"
#include "tests/support/results.h"

#define RUN                                                                                 \
    "snake run.device=cpu run.horizon=9000 run.log_rounds=2 net.hidden=16 eval.episodes=3 " \
    "eval.max_steps=200"

// The run "two" has checkpoint 2 at 3,072 steps and checkpoint 3 at 6,144. Both need replay-000002.
static int make_runs(void **state) {
    (void)state;
    run_expecting(0, "rondo train " RUN " run.steps=9000 --run-dir calm");
    run_expecting(0, "rondo train " RUN " run.steps=3000 --run-dir two");
    run_expecting(0, "rondo train " RUN " run.steps=6000 --run-dir two");
    return 0;
}

typedef enum { FLIP, CUT, LOSE } Harm;

static void copy_with_harm(const char *name, Harm harm) {
    run_expecting(0, "sh -c 'rm -rf hurt before && cp -r two hurt'");
    Path path = run_file("hurt/checkpoint", name);
    Buffer file = {0};
    Error err;
    assert_ok(file_read(&file, path.text, 1 << 30, &err), err);
    if (harm == FLIP) file.data[file.size / 2] ^= 4;
    assert_ok(file_write(path.text, file.data, file.size - (harm == CUT ? 9 : 0), &err), err);
    if (harm == LOSE) assert_int_equal(remove(path.text), 0);
    buffer_free(&file);
    run_expecting(0, "cp -r hurt before");
}

static void assert_falls_back(const char *name, Harm harm) {
    copy_with_harm(name, harm);
    const char *said = run_expecting(0, "rondo train --run-dir hurt run.steps=9000");
    assert_contains(said, name);
    assert_contains(said, "falling back");
    assert_contains(said, "resuming after 3.1k steps");
    assert_same_run("hurt", "calm");
    run_expecting(0, "cmp before/checkpoint/state-000003 hurt/checkpoint/state-000003.damaged");
}

TEST(a_damaged_checkpoint_gives_way_to_the_one_before) {
    assert_falls_back("state-000003", FLIP);
    assert_falls_back("state-000003", CUT);
    for (Harm harm = FLIP; harm <= LOSE; harm++) assert_falls_back("replay-000003-0000", harm);
}

TEST(a_damaged_chunk_that_both_need_is_named_and_nothing_changes) {
    copy_with_harm("replay-000002-0000", FLIP);
    const char *said = run_expecting(EXIT_BAD_INPUT, "rondo train --run-dir hurt run.steps=9000");
    assert_contains(
        said,
        "no checkpoint is whole, and nothing was changed: hurt/checkpoint/replay-000002-0000");
    run_expecting(0, "diff -r before hurt");
}

TEST(a_run_without_its_checkpoint_is_not_overwritten) {
    run_expecting(0, "sh -c 'cp -r two bare && rm bare/checkpoint/*'");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train " RUN " --run-dir bare"),
                    "no checkpoint to resume");
    run_expecting(0, "cmp two/policy.safetensors bare/policy.safetensors");
}

// Every write to /dev/full fails as on a full disk. The link is made once the learner has chosen
// its next serial number, and before any actor lets it train.
static Process train_onto_full_disk(const char *run, const char *file, const char *settings) {
    run_expecting(0, "cp -r two %s", run);
    Address address = unique_address();
    Process learner = process_start("learner --run-dir %s --listen %s run.steps=9000 %s", run,
                                    address.text, settings);
    process_await_said(&learner, "waiting for actors", 1);
    assert_int_equal(symlink("/dev/full", run_file(run, file).text), 0);
    Process actor = process_start("actor --connect %s", address.text);
    process_wait(&learner);
    process_kill(&actor);
    assert_contains(process_output(&learner), "No space left on device");
    return learner;
}

TEST(a_full_disk_leaves_the_last_checkpoint_standing) {
    static const char *const cases[][2] = {{"full-a", "checkpoint/replay-000004-0000.part"},
                                           {"full-b", "checkpoint/state-000004.part"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *run = cases[i][0];
        assert_int_equal(train_onto_full_disk(run, cases[i][1], "").status, EXIT_FAILED);
        run_expecting(0, "diff -r two/checkpoint %s/checkpoint", run);
        assert_contains(run_expecting(0, "rondo train --run-dir %s", run), "resuming after 6.1k");
        run_expecting(0, "rondo train --run-dir %s run.steps=9000", run);
        assert_same_run(run, "calm");
    }
}

TEST(training_outlasts_a_disk_that_is_full_for_a_while) {
    Process learner =
        train_onto_full_disk("brief", "checkpoint/state-000004.part", "run.checkpoint_seconds=0");
    process_expect(&learner, 0);
    assert_same_run("brief", "calm");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_checkpoint_gives_way_to_the_one_before),
        cmocka_unit_test(a_damaged_chunk_that_both_need_is_named_and_nothing_changes),
        cmocka_unit_test(a_run_without_its_checkpoint_is_not_overwritten),
        cmocka_unit_test(a_full_disk_leaves_the_last_checkpoint_standing),
        cmocka_unit_test(training_outlasts_a_disk_that_is_full_for_a_while),
    };
    return cmocka_run_group_tests(tests, make_runs, NULL);
}

// Damaged checkpoints, failed reads and writes, and run directories that have moved or hold links.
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

// A directory in a file's place makes its write fail. It is made once the learner has chosen its
// next serial number, and before any actor lets it train.
static Process train_with_failing_write(const char *run, const char *file, const char *settings) {
    run_expecting(0, "cp -r two %s", run);
    Address address = unique_address();
    Process learner = process_start("learner --run-dir %s --listen %s run.steps=9000 %s", run,
                                    address.text, settings);
    process_await_said(&learner, "waiting for actors", 1);
    assert_int_equal(mkdir(run_file(run, file).text, 0777), 0);
    Process actor = process_start("actor --connect %s", address.text);
    process_wait(&learner);
    process_kill(&actor);
    assert_contains(process_output(&learner), "no checkpoint was saved");
    assert_int_equal(rmdir(run_file(run, file).text), 0);
    return learner;
}

TEST(a_failed_save_leaves_the_last_checkpoint_standing) {
    static const char *const cases[][2] = {{"full-a", "checkpoint/replay-000004-0000.part"},
                                           {"full-b", "checkpoint/state-000004.part"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *run = cases[i][0];
        assert_int_equal(train_with_failing_write(run, cases[i][1], "").status, EXIT_FAILED);
        run_expecting(0, "diff -r two/checkpoint %s/checkpoint", run);
        assert_contains(run_expecting(0, "rondo train --run-dir %s", run), "resuming after 6.1k");
        run_expecting(0, "rondo train --run-dir %s run.steps=9000", run);
        assert_same_run(run, "calm");
    }
}

TEST(training_outlasts_a_failed_save) {
    Process learner = train_with_failing_write("brief", "checkpoint/state-000004.part",
                                               "run.checkpoint_seconds=0");
    process_expect(&learner, 0);
    assert_same_run("brief", "calm");
}

// A read from the start of /proc/self/mem fails with EIO.
TEST(a_failed_read_is_no_damage) {
    static const char *const names[] = {"state-000003", "replay-000003-0000"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        copy_with_harm(names[i], LOSE);
        Path path = run_file("hurt/checkpoint", names[i]);
        assert_int_equal(symlink("/proc/self/mem", path.text), 0);
        assert_contains(run_expecting(EXIT_FAILED, "rondo train --run-dir hurt run.steps=9000"),
                        "Input/output error");
        assert_int_equal(unlink(path.text), 0);
        run_expecting(0, "diff -r before hurt");
    }
}

TEST(a_report_that_cannot_be_written_stops_the_run_with_a_checkpoint) {
    // Room for a checkpoint, and for less than a third of the lines
    const char *said = run_expecting(
        EXIT_FAILED,
        "prlimit --fsize=60000 rondo train cartpole-ppo net.hidden=8 run.shards=1 "
        "run.envs=2 run.rollout=16 algo.epochs=1 run.log_rounds=1 eval.episodes=0 run.steps=16000 "
        "run.device=cpu --run-dir quota");
    assert_contains(said, "File too large");
    assert_contains(said, "saved a checkpoint");
    double steps = summary_number("quota", "steps");
    assert_true(steps > 0 && steps < 16000);
    assert_contains(run_expecting(2, "rondo train --run-dir quota run.steps=%.0f", steps - 32),
                    "run.steps");
    run_expecting(0, "rondo train --run-dir quota");
    run_expecting(0, "rondo train quota/config.ini --run-dir roomy");
    assert_true(tensors_hash("quota", "policy.safetensors") ==
                tensors_hash("roomy", "policy.safetensors"));
}

TEST(a_learner_follows_its_directory_and_leaves_a_new_run_at_the_old_path_alone) {
    for (int deleted = 0; deleted < 2; deleted++) {
        run_expecting(0, "sh -c 'rm -rf path && cp -r two path'");
        Address address = unique_address();
        Process learner =
            process_start("learner --run-dir path --listen %s run.steps=9000", address.text);
        process_await_said(&learner, "waiting for actors", 1);
        run_expecting(0, "sh -c '%s && cp -r two path'", deleted ? "rm -r path" : "mv path aside");
        Process actor = process_start("actor --connect %s", address.text);
        process_expect(&learner, deleted ? EXIT_FAILED : 0);
        process_kill(&actor);
        run_expecting(0, "diff -r two path");
    }
    assert_same_run("aside", "calm");
}

TEST(a_copy_by_hard_links_resumes_and_leaves_the_original_alone) {
    run_expecting(0, "sh -c 'cp -r two original && cp -rl original linked'");
    run_expecting(0, "rondo train --run-dir linked run.steps=9000");
    run_expecting(0, "diff -r two original");
    assert_same_run("linked", "calm");
}

// Each case puts a link to the same name in another run, or a pipe, in one place.
TEST(nothing_is_written_through_a_link_or_waits_for_a_pipe) {
    static const char *const refused[] = {"metrics.jsonl", "episodes.jsonl", "eval", "checkpoint",
                                          "eval/events.out.tfevents.rondo.000000002"};
    run_expecting(0, "cp -r two outside");
    for (int i = 0; i < 2 * COUNT_OF(refused); i++) {
        run_expecting(0, "sh -c 'rm -rf odd && cp -r two odd && rm -r odd/$0 && %s odd/$0' %s",
                      i % 2 ? "mkfifo" : "ln -s \"$PWD/outside/$0\"", refused[i / 2]);
        assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train --run-dir odd run.steps=9000"),
                        "is a link or is not an ordinary");
    }
    run_expecting(
        0, "sh -c 'rm -rf odd && cp -r two odd && cd odd && rm best.safetensors config.ini && "
           "mkfifo best.safetensors config.ini summary.json.part && "
           "for name in description.json config.ini.part policy.safetensors summary.json; "
           "do ln -sf ../outside/${name%%.part} $name; done'");
    run_expecting(0, "rondo train --run-dir odd run.steps=9000");
    assert_same_run("odd", "calm");
    run_expecting(0, "diff -r two outside");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_checkpoint_gives_way_to_the_one_before),
        cmocka_unit_test(a_damaged_chunk_that_both_need_is_named_and_nothing_changes),
        cmocka_unit_test(a_run_without_its_checkpoint_is_not_overwritten),
        cmocka_unit_test(a_failed_save_leaves_the_last_checkpoint_standing),
        cmocka_unit_test(training_outlasts_a_failed_save),
        cmocka_unit_test(a_failed_read_is_no_damage),
        cmocka_unit_test(a_report_that_cannot_be_written_stops_the_run_with_a_checkpoint),
        cmocka_unit_test(
            a_learner_follows_its_directory_and_leaves_a_new_run_at_the_old_path_alone),
        cmocka_unit_test(a_copy_by_hard_links_resumes_and_leaves_the_original_alone),
        cmocka_unit_test(nothing_is_written_through_a_link_or_waits_for_a_pipe),
    };
    return cmocka_run_group_tests(tests, make_runs, NULL);
}

// A job that always goes wrong stops the run and can be run again. One that does so once leaves no
// trace. The probe's fault is in step 90, which is in round 11.
#include <signal.h>

#include "common/base/text.h"
#include "tests/support/probe.h"

// Returns the command that the learner gave.
static Path assert_poisoned(const char *run, const char *settings, const char *cause) {
    static const char lead[] = "to reproduce it: ";
    const char *said = run_expecting(EXIT_FAILED, TRAIN_PROBE " --run-dir %s %s", run, settings);
    assert_contains(said, cause);
    assert_contains(said, lead);
    assert_contains(said, "saved a checkpoint");
    Path command;
    const char *start = strstr(said, lead) + strlen(lead);
    text_format(command.text, sizeof command.text, "%.*s", (int)strcspn(start, "\n"), start);
    return command;
}

TEST(three_failures_stop_the_run) {
    Path command =
        assert_poisoned("'it fails'", "env.fault=fail", "failed three times in round 11");
    assert_contains(run_expecting(EXIT_FAILED, "%s", command.text), "told to fail");
    command = assert_poisoned("evaluation", "env.fault=fail env.fault_in=validation",
                              "evaluation failed");
    assert_contains(run_expecting(EXIT_FAILED, "%s", command.text), "told to fail");
}

TEST(nine_deaths_stop_the_run) {
    Path command = assert_poisoned("crashes", "env.fault=crash --actors 4",
                                   "nine actors that died in round 11");
    run_expecting(128 + SIGKILL, "%s", command.text);
}

TEST(three_hangs_stop_the_run) {
    Path command =
        assert_poisoned("hangs", "env.fault=hang run.env_timeout=0.5 --actors 3 run.shards=1",
                        "failed three times in round 11");
    assert_contains(run_expecting(EXIT_FAILED, "%s", command.text), "run.env_timeout");
}

TEST(a_fault_that_happens_once_changes_nothing) {
    run_expecting(0, TRAIN_PROBE " --run-dir calm");
    const char *faults[] = {"fail", "crash", "hang"};
    for (int i = 0; i < COUNT_OF(faults); i++) {
        run_expecting(
            0, TRAIN_PROBE " env.fault=%1$s env.once=%1$s.done run.env_timeout=0.5 --run-dir %1$s",
            faults[i]);
        run_expecting(0, "test -e %s.done", faults[i]);
        assert_same_tensors("calm", faults[i]);
    }
}

TEST(a_job_file_is_checked_and_cannot_load_code) {
    assert_poisoned("file", "env.fault=fail", "failed three times");
    assert_contains(run_expecting(2, "actor --replay file/poison.job"), "add --allow-env");
    assert_contains(run_expecting(2, "actor --replay file/config.ini"), "is not a job");
    assert_contains(run_expecting(2, "actor --replay file/poison.job --threads 2"),
                    "--threads has no effect with --replay");
    Buffer job = {0};
    Error err;
    assert_ok(file_read(&job, run_file("file", "poison.job").text, 1 << 20, &err), err);
    for (size_t at = 16; at < job.size; at += job.size / 8) {
        job.data[at] ^= 1;
        assert_ok(file_write(scratch_path("flipped").text, job.data, job.size, &err), err);
        job.data[at] ^= 1;
        assert_ok(file_write(scratch_path("cut").text, job.data, at + 8, &err), err);
        assert_contains(run_expecting(2, "actor --replay flipped"), "damaged");
        assert_contains(run_expecting(2, "actor --replay cut"), "damaged");
    }
    buffer_free(&job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_failures_stop_the_run),
        cmocka_unit_test(nine_deaths_stop_the_run),
        cmocka_unit_test(three_hangs_stop_the_run),
        cmocka_unit_test(a_fault_that_happens_once_changes_nothing),
        cmocka_unit_test(a_job_file_is_checked_and_cannot_load_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// `rondo train --seeds`, as a user runs it.
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define PPO " cartpole-ppo algo.epochs=1 net.hidden=16 eval.episodes=3 run.device=cpu "
#define TRAIN "rondo train" PPO "run.steps=1024 "

static bool exists(const char *run, const char *name) {
    return file_exists(run_file(run, name).text);
}

static int count_in(const char *text, const char *part) {
    int count = 0;
    while ((text = strstr(text, part))) count++, text++;
    return count;
}

static double number_after(const char *text, const char *part) {
    assert_contains(text, part);
    return strtod(strstr(text, part) + strlen(part), NULL);
}

static double last_score(const char *run) {
    json_t *lines = json_lines(run, "evaluations.jsonl");
    double score = number_in(json_array_get(lines, json_array_size(lines) - 1), "mean_return");
    json_decref(lines);
    return score;
}

TEST(each_seed_is_the_lone_run_for_any_jobs) {
    run_expecting(0, TRAIN "run.seed=6 --page=off --run-dir lone");
    run_expecting(0, TRAIN "run.seed=5 --seeds 2 --jobs 1 --run-dir serial");
    const char *said = run_expecting(0, TRAIN "run.seed=5 --seeds 3 --jobs 3 --run-dir packed");
    assert_contains(said, "100%  3 of 3 seeds finished");
    double scores[] = {last_score("packed/seed-5"), last_score("packed/seed-6"),
                       last_score("packed/seed-7")};
    assert_close(number_after(said, "\nseed 6 "), scores[1], 1e-4);
    assert_close(number_after(said, "\nmean  "), (scores[0] + scores[1] + scores[2]) / 3, 1e-4);
    assert_contains(said, "95% interval");
    assert_same_run("lone", "serial/seed-6");
    assert_same_run("lone", "packed/seed-6");
    assert_true(tensors_hash("lone", "policy.safetensors") !=
                tensors_hash("packed/seed-5", "policy.safetensors"));

    run_expecting(0, "rondo train --run-dir serial --seeds 3");
    assert_same_run("packed/seed-7", "serial/seed-7");
    assert_contains(run_expecting(2, "rondo train --run-dir serial --seeds 2"), "has 3 seeds");
    assert_contains(run_expecting(2, "rondo train --run-dir serial run.seed=1"), "run.seed=5");
    assert_contains(run_expecting(2, TRAIN "--seeds 2 --run-dir lone"), "holds a single run");
    assert_contains(run_expecting(2, "rondo train ./serial"), "write --run-dir ./serial");
}

TEST(a_seed_that_joins_a_longer_group_has_its_schedule) {
    run_expecting(0, TRAIN "--seeds 2 --run-dir early");
    run_expecting(0, "rondo train --run-dir early run.steps=2048");
    run_expecting(0, TRAIN "--seeds 1 --run-dir late");
    run_expecting(0, "rondo train --run-dir late run.steps=2048 --seeds 2");
    assert_close(summary_number("late/seed-2", "steps"), 2048, 0);
    assert_true(tensors_hash("early/seed-2", "policy.safetensors") ==
                tensors_hash("late/seed-2", "policy.safetensors"));
}

TEST(the_same_command_resumes_after_a_stop_or_a_kill) {
    const char *line = "rondo train" PPO "run.steps=20480 --seeds 3 --jobs 2 --run-dir";
    run_expecting(0, "%s whole", line);
    static const int signals[] = {SIGKILL, SIGINT, SIGKILL};
    static const char *const seeds[] = {"seed-1", "seed-2", "seed-3"};
    for (int i = 0; i < COUNT_OF(signals); i++) {
        Process group = process_start("%s broken", line);
        EVENTUALLY(exists(path_join("broken", seeds[i]).text, "config.ini"));
        process_signal(&group, signals[i]);
        process_wait(&group);
    }
    run_expecting(0, "%s broken", line);
    for (int i = 0; i < COUNT_OF(seeds); i++)
        assert_same_run(path_join("whole", seeds[i]).text, path_join("broken", seeds[i]).text);
}

TEST(a_group_waits_for_a_dying_learner_to_let_go) {
    run_expecting(0, "mkdir -p held/seed-1");
    int seed = test_folder(scratch_path("held/seed-1").text)->fd;
    assert_int_equal(flock(seed, LOCK_EX), 0);
    Process group = process_start(TRAIN "--seeds 1 --run-dir held");
    EVENTUALLY(exists("held", ".lock") || process_ended(&group));
    host_sleep(0.2); // in which a learner would start, and be refused
    assert_int_equal(flock(seed, LOCK_UN), 0);
    process_expect(&group, 0);
}

TEST(a_bad_setting_is_said_once_and_leaves_nothing) {
    static const char *const bad[][2] = {{"algo.lrr=1", "algo.lrr"},
                                         {"env.poles=2", "env.poles"},
                                         {"--jobs 0", "--jobs"},
                                         {"--listen ipc://@mine", "--listen"}};
    for (int i = 0; i < COUNT_OF(bad); i++) {
        const char *said = run_expecting(2, TRAIN "--seeds 4 --run-dir no/group %s", bad[i][0]);
        assert_contains(said, bad[i][1]);
        assert_int_equal(count_in(said, "\n"), 1);
        assert_false(directory_exists(scratch_path("no").text));
    }
    assert_contains(run_expecting(2, TRAIN "--jobs 2"), "add --seeds");
}

TEST(a_diverged_seed_stops_no_other) {
    const char *said = run_expecting(1, "rondo train pendulum-ppo run.steps=8192 algo.lr=1000 "
                                        "run.device=cpu --seeds 2 --jobs 1 --run-dir wild");
    assert_contains(said, "\nseed 1     diverged\nseed 2     diverged\n");
    assert_contains(said, "2 of 2 seeds did not finish");
}

TEST(a_failed_seed_is_left_out_and_trained_next_time) {
    run_expecting(0, "sh -c 'mkdir gap && touch gap/seed-2'");
    const char *said = run_expecting(1, TRAIN "--seeds 3 --jobs 1 --run-dir gap");
    assert_contains(said, "\nseed 2     failed; left out\n");
    assert_close(number_after(said, "\nmean  "),
                 (last_score("gap/seed-1") + last_score("gap/seed-3")) / 2, 1e-4);
    run_expecting(0, "rm gap/seed-2");
    assert_contains(run_expecting(0, "rondo train --run-dir gap"), "3 of 3 seeds finished");
}

TEST(a_group_never_mixes_settings) {
    run_expecting(0, TRAIN "--seeds 3 --run-dir one");
    run_expecting(0, "cp one/seed-1/config.ini before.ini");
    run_expecting(0, "touch one/seed-1/diverged.txt");
    const char *said = run_expecting(2, "rondo train --run-dir one algo.lr=1e-5");
    assert_int_equal(count_in(said, "\n"), 1);
    run_expecting(0, "cmp one/seed-1/config.ini before.ini");
}

TEST(a_command_for_one_run_takes_the_first_seed) {
    run_expecting(0, TRAIN "--seeds 2 --run-dir runs/pair");
    static const char *const lines[] = {
        "eval runs/pair --episodes 2", "eval --episodes 2", "export runs/pair --onnx pair.onnx",
        "train" PPO "run.steps=1 run.init=runs/pair --run-dir heir"};
    for (int i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(
            count_in(run_expecting(0, "rondo %s", lines[i]), "taking its first, runs/pair/seed-1"),
            1);
}

TEST(in_an_allocation_each_seed_is_a_step_of_srun) {
    static const char srun[] = "#!/bin/sh\n"
                               "echo \"$@\" >> steps\n"
                               "while [ \"${1#--}\" != \"$1\" ]; do shift; done\n"
                               "exec \"$@\"\n";
    Error err;
    assert_ok(
        folder_write(test_folder(scratch_path("fake").text), "srun", srun, strlen(srun), &err),
        err);
    run_expecting(0, "chmod +x fake/srun");
    const char *slurm = "PATH=\"$PWD/fake:" BUILD_DIR "/bin:$PATH\" SLURM_JOB_ID=7 SLURM_NTASKS=2 "
                        "SLURM_CPUS_PER_TASK=3 SLURM_MEM_PER_NODE=1000";
    assert_contains(run_expecting(0, "%s " TRAIN "--seeds 3 --run-dir spread", slurm), "2 at once");
    run_expecting(0, "%s SLURM_STEP_ID=0 " TRAIN "--seeds 2 --run-dir within", slurm);
    const char *steps = run_expecting(0, "cat steps");
    assert_int_equal(count_in(steps, "\n"), 3);
    assert_int_equal(count_in(steps, "--ntasks=1 "), 3);
    assert_int_equal(count_in(steps, "--cpus-per-task=3 --mem=500M "), 3);
    assert_same_run("spread/seed-2", "within/seed-2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_seed_is_the_lone_run_for_any_jobs),
        cmocka_unit_test(a_seed_that_joins_a_longer_group_has_its_schedule),
        cmocka_unit_test(the_same_command_resumes_after_a_stop_or_a_kill),
        cmocka_unit_test(a_group_waits_for_a_dying_learner_to_let_go),
        cmocka_unit_test(a_bad_setting_is_said_once_and_leaves_nothing),
        cmocka_unit_test(a_diverged_seed_stops_no_other),
        cmocka_unit_test(a_failed_seed_is_left_out_and_trained_next_time),
        cmocka_unit_test(a_group_never_mixes_settings),
        cmocka_unit_test(a_command_for_one_run_takes_the_first_seed),
        cmocka_unit_test(in_an_allocation_each_seed_is_a_step_of_srun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// `rondo bench card` on the emulated card. Python and NVIDIA's programs are stand-ins.
#include <signal.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/compute/cuda/loader.h"
#include "tests/support/process.h"
#include "tools/card/parts.h"

// With no other PATH, the host's own programs are not found.
#define CARD "env PATH=%s TMPDIR=temporary '" BUILD_DIR "/emulated/bin/rondo' bench card --small"

static void make_program(const char *path, const char *script) {
    Error err;
    Buffer text = {0};
    buffer_print(&text, "#!/bin/sh\nPATH=/usr/bin:/bin\n%s\n", script);
    assert_ok(directory_make(path_parent(scratch_path(path).text).text, &err), err);
    assert_ok(file_write(scratch_path(path).text, text.data, text.size, &err), err);
    run_expecting(0, "chmod +x %s", path);
    buffer_free(&text);
}

static int make_programs(void **state) {
    (void)state;
    unsetenv("VIRTUAL_ENV");
    run_expecting(0, "mkdir temporary");
    make_program("good/nvidia-smi", "echo 0, a card, 580.1");
    make_program("good/compute-sanitizer", "shift 2; echo sanitizing; exec \"$@\" --only sum_rows");
    make_program("good/python3",
                 "case $1 in *torch_fastest.py) ;; *) exec /no/such/python ;; esac\n"
                 "test -s \"$1\" && test -s \"${1%/*}/torch_uav.py\" || exit 1\n"
                 "cat <<END\n"
                 "{\"torch\": \"2.9\", \"device\": \"a card\"}\n"
                 "{\"update\": \"wide-sac\", \"options\": \"eager\", \"seconds\": 3000}\n"
                 "{\"update\": \"wide-sac\", \"options\": \"bf16\", \"seconds\": 1000}\n"
                 "{\"update\": \"wide-sac\", \"options\": \"graphs\", \"seconds\": 2000}\n"
                 "{\"update\": \"uav-dqn\", \"options\": \"compiled\", \"error\": \"no triton\"}\n"
                 "{\"update\": \"uav-dqn\", \"options\": \"eager\", \"seconds\": 500}\n"
                 "END");
    make_program("bad/python3", "echo '{\"torch\": \"2.9\"}'; kill -SEGV $$");
    make_program("bad/compute-sanitizer", "echo an invalid read; exit 1");
    make_program("hung/nvidia-smi", "echo $$ >hung.part; mv hung.part hung.pid; exec sleep 1000");
    return 0;
}

static const char *line_after(const char *text, const char *heading, const char *start) {
    assert_contains(text, heading);
    assert_contains(strstr(text, heading), start);
    return strstr(strstr(text, heading), start) + strlen(start);
}

static void assert_summary(const char *report, const char *part, const char *results) {
    const char *found = strstr(line_after(report, "== Summary", part), " s  ") + 4;
    if (strncmp(found, results, strlen(results)) != 0 || found[strlen(results)] != '\n')
        fail_msg("%s is not \"%s\" in: %s", part, results, report);
}

TEST(every_part_runs_and_is_in_the_report) {
    run_expecting(0, "sh -c 'echo earlier > card-report-1.txt'");
    assert_contains(run_expecting(0, CARD, "good"), "The report is in card-report-2.txt");
    assert_string_equal(run_expecting(0, "cat card-report-1.txt"), "earlier\n");
    assert_string_equal(run_expecting(0, "ls temporary"), "");

    const char *report = run_expecting(0, "cat card-report-2.txt");
    assert_contains(report, "0, a card, 580.1");
    (void)line_after(report, "== Self-test", "\ndqn ");
    assert_summary(report, "Self-test", "passed");
    assert_null(strstr(report, "emulated CUDA:"));
    (void)line_after(report, "\nsanitizing\n", "comparisons passed");
    (void)line_after(report, "== With and without graphs", "the same after 4 updates");
    assert_true(strtod(line_after(report, "== Trainings", "cartpole-dqn: busy "), NULL) > 0);
    assert_true(strtod(line_after(report, "== Each operation", "\nuav-dqn "), NULL) > 0);
    (void)line_after(report, "== Each operation", "conv weight gradient 4x21x21x6");
    (void)line_after(report, "== Tiles", "chosen   128x32    64x64   128x16    32x32    plain");
    (void)line_after(report, "== Tiles", "conv weight gradient 4x21x21x6");
    assert_summary(report, "Tiles", "2 passed");

    char *rest;
    double ours = strtod(line_after(report, "fastest options", "wide-sac"), &rest);
    assert_close(strtod(rest, &rest), 1e9, 0);
    assert_close(strtod(rest, &rest), 1e9 / ours, 0.01);
    assert_memory_equal(rest, "  bf16\n", 7);
    assert_contains(report, "no triton");
    assert_summary(report, "Against PyTorch", "passed");
    assert_summary(report, "Trainings", "1 passed, 1 skipped");
}

TEST(a_failed_part_stops_no_other) {
    const char *said =
        run_expecting(EXIT_FAILED, "EMULATED_CUDA_CAPABILITY=75 " CARD " -o failed.txt", "bad");
    assert_contains(said, "2 of 9 parts did not pass");
    const char *report = run_expecting(0, "cat failed.txt");
    assert_contains(report, "an invalid read");
    assert_summary(report, "Self-test", "passed");
    assert_summary(report, "Against PyTorch", "FAILED");
    assert_summary(report, "With and without graphs", "2 passed");
    assert_summary(report, "Each operation", "2 passed");
    assert_summary(report, "Tiles", "2 skipped");
    assert_summary(report, "compute-sanitizer", "FAILED");
}

static pid_t await_hung_program(void) {
    EVENTUALLY(file_exists(scratch_path("hung.pid").text));
    pid_t pid = (pid_t)strtol(run_expecting(0, "cat hung.pid"), NULL, 10);
    run_expecting(0, "rm hung.pid");
    return pid;
}

TEST(a_hung_part_is_ended_and_an_interrupt_keeps_the_report) {
    Process card = process_start(CARD " --seconds 200 -o hung.txt", "hung");
    pid_t hung = await_hung_program();
    process_await_said(&card, "== Self-test", 1);
    EVENTUALLY(!pid_is_running(hung));
    process_signal(&card, SIGINT);
    process_expect(&card, EXIT_FAILED);
    const char *report = run_expecting(0, "cat hung.txt");
    assert_summary(report, "Machine", "OUT OF TIME");
    assert_contains(report, "It was interrupted");
    assert_string_equal(run_expecting(0, "ls temporary"), "");
}

TEST(without_a_driver_it_gives_the_reason_and_no_timing) {
    const char *said = run_expecting(EXIT_FAILED, "EMULATED_CUDA_DRIVER=0 rondo bench card -o no");
    assert_contains(said, "no NVIDIA driver");
    assert_string_equal(strchr(said, '\n'), "\n");
    assert_false(file_exists(scratch_path("no").text));
}

TEST(bad_requests_are_refused) {
    run_expecting(0, "touch taken");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo bench card -o taken"), "File exists");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo bench card --device cpu"), "cuda:N");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo bench card --device cuda:3"), "no card");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo bench card snake"), "snake");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo bench peak --small"), "bench card");
}

TEST(the_comparison_of_bits_sees_other_rounding) {
    Error err;
    Device *devices[2];
    for (int i = 0; i < 2; i++) {
        devices[i] = cuda_open_library(BUILD_DIR "/emulated/lib/rondo/librondo_cuda.so",
                                       &(CudaOptions){.tf32 = i, .graphs = true}, &err);
        assert_ok(devices[i], err);
    }
    CardWorkload sized;
    card_workload(&sized, &(CardRequest){.small = true}, 0);
    // Thinner products do not go to cuBLAS, and so are not rounded to TF32.
    char wider[sizeof sized.settings + 32];
    text_format(wider, sizeof wider, "%s net.hidden=32,32", sized.settings);
    sized.workload.settings = wider;
    assert_false(same_bits_on_both(devices, &sized.workload, &err));
    assert_contains(err.text, "the hashes are");
    for (int i = 0; i < 2; i++) devices[i]->close(devices[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_runs_and_is_in_the_report),
        cmocka_unit_test(a_failed_part_stops_no_other),
        cmocka_unit_test(a_hung_part_is_ended_and_an_interrupt_keeps_the_report),
        cmocka_unit_test(without_a_driver_it_gives_the_reason_and_no_timing),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(the_comparison_of_bits_sees_other_rounding),
    };
    return cmocka_run_group_tests(tests, make_programs, NULL);
}

// The same programs, copied to where there is no CUDA back end. So these hold on any machine.
#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define BRIEF "snake run.steps=1280 eval.episodes=0 algo.updates=1"
#define LARGE " net.hidden=512,512"

static int copy_programs(void **state) {
    (void)state;
    run_expecting(0, "mkdir bare");
    run_expecting(0, "cp -R '%s/bin' bare/bin", BUILD_DIR);
    return 0;
}

static void assert_no_back_end(const char *line) {
    const char *said = run_expecting(EXIT_FAILED, "bare/bin/%s", line);
    assert_contains(said, "this build has no CUDA back end");
    assert_string_equal(strchr(said, '\n'), "\n"); // so it never said that it listens
}

TEST(a_named_gpu_is_refused_in_one_line) {
    assert_no_back_end("learner snake run.device=cuda --listen tcp://127.0.0.1:0");
    assert_no_back_end("rondo train snake run.device=cuda:1");
    assert_no_back_end("rondo selftest");
    assert_no_back_end("rondo bench --device cuda");
    assert_false(directory_exists(scratch_path("runs").text));
}

TEST(a_large_update_falls_back_and_says_why) {
    const char *said = run_expecting(0, "bare/bin/rondo train " BRIEF LARGE " --run-dir large");
    // 64 x (2 + 1 + 2) x (11 x 512 + 512 x 512 + 512 x 3)
    assert_contains(said,
                    "chose cpu: an update of 86.2M multiply-adds suits a GPU, but this build");
    run_expecting(0, "grep -qx 'device = cpu' large/config.ini");
    run_expecting(0, "grep -q '\"device\": \"cpu\"' large/summary.json");
    assert_int_equal(summary_number("large", "updates"), 2);
}

// The dynamic linker's log shows whether the library was tried.
TEST(a_small_update_never_loads_the_back_end) {
    run_expecting(0, "mkdir -p broken/lib/rondo");
    run_expecting(0, "cp -R bare/bin broken/bin");
    run_expecting(0, "touch broken/lib/rondo/librondo_cuda.so");
    const char *said = run_expecting(0, "LD_DEBUG=files broken/bin/rondo train " BRIEF);
    assert_contains(said, "run.device=auto chose cpu: an update has");
    assert_null(strstr(said, "librondo_cuda"));
    said = run_expecting(0, "LD_DEBUG=files broken/bin/rondo train " BRIEF LARGE);
    assert_contains(said, "librondo_cuda.so [0];  dynamically loaded");
    assert_contains(said, "but cannot load the CUDA back end");
}

TEST(the_benchmark_times_the_cpu_and_says_why_no_gpu) {
    const char *said = run_expecting(0, "bare/bin/rondo bench updates snake --threads 1");
    assert_contains(said, "Updates on cpu");
    assert_contains(said, "\nsnake ");
    assert_null(strstr(said, "cartpole"));
    assert_contains(said, "No GPU was timed");
}

TEST(a_missing_toolkit_is_answered_with_what_to_install) {
    const char *said = run_expecting(1, "sh '%s/tools/make/check-cuda.sh' '' '' ''", SOURCE_DIR);
    assert_contains(said, "No CUDA toolkit was found");
    assert_contains(said, "apt-get install");

    static const char *const cases[][2] = {{"11.8", "too old"}, {"12.4", "lacks cuBLAS"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char nvcc[96];
        Error err;
        text_format(nvcc, sizeof nvcc, "#!/bin/sh\necho 'tools, release %s, V1'\n", cases[i][0]);
        assert_ok(file_write(scratch_path("nvcc").text, nvcc, strlen(nvcc), &err), err);
        run_expecting(0, "chmod +x nvcc");
        run_expecting(0, "touch cuda_runtime.h");
        said = run_expecting(1, "sh '%s/tools/make/check-cuda.sh' ./nvcc . .", SOURCE_DIR);
        assert_contains(said, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_named_gpu_is_refused_in_one_line),
        cmocka_unit_test(a_large_update_falls_back_and_says_why),
        cmocka_unit_test(a_small_update_never_loads_the_back_end),
        cmocka_unit_test(the_benchmark_times_the_cpu_and_says_why_no_gpu),
        cmocka_unit_test(a_missing_toolkit_is_answered_with_what_to_install),
    };
    return cmocka_run_group_tests(tests, copy_programs, NULL);
}

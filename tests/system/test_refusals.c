// What a user can get wrong is refused in one line, before any training.
#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

static void assert_refused(const char *line, const char *part) {
    const char *said = run_expecting(EXIT_BAD_INPUT, "%s", line);
    assert_contains(said, part);
    assert_string_equal(strchr(said, '\n'), "\n");
    assert_false(directory_exists(scratch_path("runs").text));
}

TEST(bad_settings_are_named) {
    assert_refused("rondo train snake algo.lrr=1", "algo.lr");
    assert_refused("rondo train snake algo.gamma=1.5", "algo.gamma");
    assert_refused("rondo train snake env.widht=9", "env.width");
    assert_refused("rondo train snake env.width=1", "env.width");
    assert_refused("rondo train snake env.name=snak", "snake");
    assert_refused("rondo train snake env.name=pendulum", "discrete");
    assert_refused("rondo train missing.ini", "missing.ini");
    assert_refused("rondo train snaek", "snake");
    assert_refused("rondo train --run-dir runs/snaek-1", "runs/snaek-1 holds no run to resume");
}

TEST(a_replay_too_large_for_memory_is_named) {
    assert_refused("rondo train snake replay.capacity=5e10", "replay.capacity");
}

TEST(a_taken_port_is_named) {
    Process first = process_start("learner snake --listen tcp://127.0.0.1:0");
    process_await_said(&first, "tcp://127.0.0.1:", 1);
    const char *address = strstr(process_output(&first), "tcp://");
    char line[128];
    text_format(line, sizeof line, "learner snake --listen %.*s", (int)strcspn(address, "\n"),
                address);
    assert_refused(line, "already in use");
    process_kill(&first);
}

TEST(a_file_saved_on_windows_reads_like_a_clean_one) {
    static const char clean[] = "[env]\nname=snake\n[run]\nsteps=3000\n[replay]\ncapacity=1000000\n"
                                "[eval]\nepisodes=2\n[net]\nhidden=8\n";
    static const char windows[] =
        "\xef\xbb\xbf[env]\r\nname = snake  ; a game\r\n[run]\r\nsteps = 3e3 # "
        "short\r\n[replay]\r\n"
        "capacity = 1_000_000\r\n[eval]\r\nepisodes=2\r\n\r\n[net]\r\nhidden=8";
    Error err;
    assert_ok(file_write(scratch_path("clean.ini").text, clean, sizeof clean - 1, &err), err);
    assert_ok(file_write(scratch_path("windows.ini").text, windows, sizeof windows - 1, &err), err);
    run_expecting(0, "rondo train clean.ini --run-dir clean");
    run_expecting(0, "rondo train windows.ini --run-dir windows");
    run_expecting(0, "cmp clean/config.ini windows/config.ini");
    assert_same_tensors("clean", "windows");
}

TEST(divergence_stops_the_run_and_writes_no_bad_policy) {
    const char *said = run_expecting(
        EXIT_FAILED, "rondo train snake --run-dir wild eval.every=256 eval.episodes=2 algo.lr=1000 "
                     "algo.reward_scale=1e9 net.hidden=32,32,32,32,32,32,32,32");
    assert_contains(said, "NaN or infinite in update");
    assert_false(file_exists(run_file("wild", "policy.safetensors").text));
    assert_true(eval_number("wild --episodes 2", "mean_length") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_settings_are_named),
        cmocka_unit_test(a_replay_too_large_for_memory_is_named),
        cmocka_unit_test(a_taken_port_is_named),
        cmocka_unit_test(a_file_saved_on_windows_reads_like_a_clean_one),
        cmocka_unit_test(divergence_stops_the_run_and_writes_no_bad_policy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

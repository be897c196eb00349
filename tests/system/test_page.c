// The live page and `rondo report`, with real runs. tests/python/browser.py looks at what they
// draw.
#include <signal.h>
#include <unistd.h>

#include "learner/dashboard/page.h"
#include "tests/support/http.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define LIGHT "snake algo.updates=1 algo.batch=8 net.hidden=16 eval.episodes=2 eval.max_steps=50 "

static int await_page(Process *train) {
    process_await_said(train, "watch it at ", 1);
    return http_port_in(process_output(train));
}

static double first_step_shown(int port) {
    json_t *data = json_loads(http_get(port, "/data.json"), 0, NULL);
    double step = 0;
    (void)json_unpack(data, "{s[{s{s[F]}}]}", "runs", "metrics", "steps", &step);
    json_decref(data);
    return step;
}

TEST(stalled_clients_stop_nothing_and_a_resumed_page_is_whole) {
    Process train =
        process_start("rondo train " LIGHT "run.steps=1e12 run.log_rounds=20 --run-dir live");
    int port = await_page(&train), stalled[PAGE_CONNECTIONS + 4];
    EVENTUALLY(strstr(http_get(port, "/metrics"), "\nrondo_actors 1\n"));
    EVENTUALLY(first_step_shown(port) > 0);
    double first = first_step_shown(port);
    for (int i = 0; i < COUNT_OF(stalled); i++)
        stalled[i] = http_send(port, i % 2 ? "GET /data.json HTTP/1.0\r\n\r\n" : "GET /");
    double before = latest_steps("live");
    EVENTUALLY(latest_steps("live") > before + 2 * first);
    process_signal(&train, SIGINT);
    process_expect(&train, EXIT_FAILED);
    for (int i = 0; i < COUNT_OF(stalled); i++) close(stalled[i]);

    train = process_start("rondo train --run-dir live --page 0");
    assert_close(first_step_shown(await_page(&train)), first, 0);
    process_kill(&train);
}

TEST(the_page_can_be_turned_off_and_changes_no_result) {
    assert_contains(run_expecting(0, "rondo train " LIGHT "run.steps=3000 --run-dir on"),
                    "http://");
    assert_null(
        strstr(run_expecting(0, "rondo train " LIGHT "run.steps=3000 --run-dir off --page off"),
               "http://"));
    assert_same_run("on", "off");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train snake --run-dir never --page=x"),
                    "--page: \"x\" is not");
    assert_false(directory_exists(scratch_path("never").text));
}

TEST(only_the_learner_links_the_server) {
    assert_contains(run_expecting(0, "ldd " BUILD_DIR "/bin/learner"), "libmicrohttpd");
    assert_null(strstr(run_expecting(0, "ldd " BUILD_DIR "/bin/actor"), "libmicrohttpd"));
}

TEST(a_report_takes_each_run_once_and_refuses_what_is_none) {
    run_expecting(0, "rondo train " LIGHT "run.steps=1000 --run-dir runs/one");
    assert_contains(run_expecting(0, "rondo report"), "wrote report.html: 1 run,");
    assert_contains(run_expecting(0, "rondo report runs/one ./runs/one/"), ": 1 run,");
    assert_contains(run_expecting(0, "rondo report runs"), "1 run, ");
    assert_contains(run_expecting(2, "rondo report runs/one/checkpoint"), "not a run directory");
    assert_contains(run_expecting(2, "rondo report --output runs/one/config.ini"), "end in .html");
    assert_contains(run_expecting(2, "rondo report -o no/such.html"), "no/such.html");
    run_expecting(0, "sh -c 'echo \"<!doctype html>\" >index.html'");
    assert_contains(run_expecting(2, "rondo report -o index.html"), "other than a report");
}

TEST(a_policy_that_cannot_be_played_costs_only_its_own_part) {
    run_expecting(0, "rondo train trading run.steps=1 eval.episodes=0 --run-dir market");
    assert_null(strstr(run_expecting(0, "rondo report market"), "without its policy"));
    run_expecting(0, "truncate -s 100 market/policy.safetensors market/summary.json");
    assert_contains(run_expecting(0, "rondo report market"), "market is shown without its policy");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stalled_clients_stop_nothing_and_a_resumed_page_is_whole),
        cmocka_unit_test(the_page_can_be_turned_off_and_changes_no_result),
        cmocka_unit_test(only_the_learner_links_the_server),
        cmocka_unit_test(a_report_takes_each_run_once_and_refuses_what_is_none),
        cmocka_unit_test(a_policy_that_cannot_be_played_costs_only_its_own_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The live page's server, with a run that is made up.
#include <unistd.h>

#include "common/base/text.h"
#include "learner/dashboard/listener.h"
#include "learner/dashboard/page.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define ODD_NAME "</script><script>\"\\\n=1+1"

static Page *page;
static int port;
static Status status;

static int open_page(void **state) {
    (void)state;
    Error err;
    assert_ok(page = page_open("0", false, &err), err);
    port = http_port_in(page_url(page));
    status = (Status){
        .training = {2, {{.name = "loss", .value = 0.25}, {.name = "return_mean", .value = NAN}}},
        .run = {.steps = 12345678901, .seconds = 10, .waited_seconds = {1, 2, 3}},
        .actor_count = 2,
        .actors = {{.id = 0, .name = ODD_NAME, .work = {.threads = 3}},
                   {.id = 7, .name = "caf\xe9", .work = {.threads = 5}}}};
    return 0;
}

static int close_page(void **state) {
    (void)state;
    page_close(page);
    return 0;
}

static void begin(void) {
    RunFacts facts = {.directory = {ODD_NAME}};
    config_set(&facts.settings, "env.name", ODD_NAME, "");
    page_begin(page, &facts, &status);
    config_free(&facts.settings);
}

TEST(it_answers_before_the_run_begins_and_follows_it_after) {
    assert_string_equal(http_get(port, "/healthz"), "starting\n");
    assert_string_equal(http_get(port, "/data.json"), "{\"runs\":[]}");
    assert_contains(http_get(port, "/metrics"), "\nrondo_steps_total 0\n");
    assert_contains(http_get(port, "/metrics"), "\nrondo_actors 0\n");
    assert_contains(http_get(port, "/?any=query"), "<!doctype html>");
    begin();
    EVENTUALLY(text_equal(http_get(port, "/healthz"), "training\n"));
    status.run.steps += 99;
    status.run.seconds += 4;
    status.run.waited_seconds[1] += 0.5;
    page_post(page, &status);
    EVENTUALLY(strstr(http_get(port, "/metrics"), "\nrondo_steps_total 99\n"));
    const char *text = http_get(port, "/metrics");
    assert_contains(text, "\nrondo_steps 12345679000\n");
    assert_contains(text, "\nrondo_seconds_total 4\n");
    assert_contains(text, "\nrondo_wait_seconds_total{for=\"evaluation\"} 0.5\n");
}

TEST(metrics_are_exact_and_names_stay_text) {
    begin();
    const char *text = http_get(port, "/metrics");
    assert_contains(text, "# TYPE rondo_steps_total counter\nrondo_steps_total 0\n");
    assert_contains(text, "# TYPE rondo_steps gauge\nrondo_steps 12345678901\n");
    assert_contains(text, "\nrondo_training{figure=\"loss\"} 0.25\n");
    assert_null(strstr(text, "return_mean"));
    assert_contains(text, "\nrondo_wait_seconds_total{for=\"evaluation\"} 0\n");
    assert_contains(text, "{actor=\"</script><script>\\\"\\\\\\n=1+1\",line=\"0\"} 3\n");
    assert_contains(text, "\nrondo_actor_threads{actor=\"caf?\",line=\"7\"} 5\n");

    text = http_get(port, "/data.json");
    assert_null(strchr(text, '<'));
    json_t *data = json_loads(text, 0, NULL);
    const char *run, *actor;
    assert_int_equal(
        json_unpack(data, "{s[{ss s[{ss}]}]}", "runs", "name", &run, "actors", "name", &actor), 0);
    assert_string_equal(run, ODD_NAME);
    assert_string_equal(actor, ODD_NAME);
    json_decref(data);
}

TEST(it_only_reads_and_serves_no_files) {
    static const char *const cases[][2] = {
        {"POST /", " 405 "},          {"PUT /metrics", " 405 "},       {"DELETE /", " 405 "},
        {"GET /config.ini", " 404 "}, {"GET /../config.ini", " 404 "}, {"HEAD /", " 200 "},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char request[128];
        text_format(request, sizeof request, "%s HTTP/1.0\r\n\r\n", cases[i][0]);
        const char *answer = http_ask(port, request);
        assert_contains(answer, cases[i][1]);
        assert_null(strstr(answer, "doctype"));
    }
}

TEST(on_loopback_only_its_own_names_are_accepted) {
    static const char *const cases[][2] = {
        {"localhost", " 200 "},
        {"LocalHost:9000", " 200 "},
        {"127.0.0.1:1", " 200 "},
        {"[::1]:8470", " 200 "},
        {"other.test", " 403 "},
        {"localhost.other.test", " 403 "},
        {"127.0.0.1.test:80", " 403 "},
        {"192.0.2.1", " 403 "},
        {"[::1", " 403 "},
        {"[::1]x", " 403 "},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char request[128];
        text_format(request, sizeof request, "GET /healthz HTTP/1.0\r\nHost: %s\r\n\r\n",
                    cases[i][0]);
        assert_contains(http_ask(port, request), cases[i][1]);
    }
    assert_true(listener_accepts_host(&(Listener){.is_loopback = false}, "other.test"));
}

TEST(stalled_clients_are_dropped_to_make_room) {
    begin();
    int stalled[PAGE_CONNECTIONS];
    for (int i = 0; i < PAGE_CONNECTIONS; i++) stalled[i] = http_send(port, "GET / HT");
    assert_string_equal(http_get(port, "/healthz"), "training\n");
    for (int i = 0; i < PAGE_CONNECTIONS; i++) close(stalled[i]);
}

TEST(addresses_do_not_collide_and_bad_ones_are_named) {
    Error err;
    Listener first, second;
    assert_ok(listener_open(&first, NULL, &err) && listener_open(&second, NULL, &err), err);
    assert_true(first.is_loopback);
    assert_int_not_equal(http_port_in(first.url), http_port_in(second.url));
    close(first.fd);
    close(second.fd);

    char taken[32];
    text_format(taken, sizeof taken, "127.0.0.1:%d", port);
    assert_null(page_open(taken, false, &err));
    assert_contains(err.text, "already in use");
    static const char *const bad[] = {"", "on", "65536", "-1", ":80", "localhost:", "::1", "[::1]"};
    for (int i = 0; i < COUNT_OF(bad); i++) {
        assert_null(page_open(bad[i], false, &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_contains(err.text, "is not PORT, HOST:PORT or off");
    }
}

#define WITH_PAGE(test) cmocka_unit_test_setup_teardown(test, open_page, close_page)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PAGE(it_answers_before_the_run_begins_and_follows_it_after),
        WITH_PAGE(metrics_are_exact_and_names_stay_text),
        WITH_PAGE(it_only_reads_and_serves_no_files),
        WITH_PAGE(on_loopback_only_its_own_names_are_accepted),
        WITH_PAGE(stalled_clients_are_dropped_to_make_room),
        WITH_PAGE(addresses_do_not_collide_and_bad_ones_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

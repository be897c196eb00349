// A run without keys is its user's alone. Acting as a second user takes root.
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tests/support/http.h"
#include "tests/support/probe.h"

#define ENDLESS "snake " SHORT_RUN " run.steps=1e12 eval.episodes=0 algo.batch=8 "

// The build may be in a home directory that others cannot enter.
static void let_nobody_in(void) {
    if (geteuid() != 0) skip();
    run_expecting(0, "sh -c 'chmod 755 . && mkdir -p -m 777 public && cp -n \"$0\"/learner "
                     "\"$0\"/actor public' '" BUILD_DIR "/bin'");
}

static Address await_address(Process *learner) {
    static const char before[] = "actor --connect ";
    process_await_said(learner, before, 1);
    const char *start = strstr(process_output(learner), before) + strlen(before);
    Address address;
    text_format(address.text, sizeof address.text, "%.*s", (int)strcspn(start, "\n"), start);
    return address;
}

static bool has_ipv6(void) {
    Buffer addresses = {0};
    Error none;
    bool has = file_read(&addresses, "/proc/net/if_inet6", 1 << 20, &none) && addresses.size &&
               strstr(addresses.data, " lo\n");
    buffer_free(&addresses);
    return has;
}

TEST(another_users_actor_is_kept_out_and_the_owners_joins) {
    let_nobody_in();
    Address abstract = unique_address();
    const char *places[] = {abstract.text, "tcp://127.0.0.1:0", "tcp://[::1]:0"};
    for (int i = 0; i < COUNT_OF(places) - !has_ipv6(); i++) {
        Process learner = process_start("learner " ENDLESS "--page off --listen '%s'", places[i]);
        Address address = await_address(&learner);
        Process other = process_start(AS_NOBODY "public/actor --insecure --threads 1 --connect %s",
                                      address.text);
        process_await_said(&learner, "refused an actor of another user (uid 65534)", 1);
        Process own = process_start("actor --threads 1 --connect %s", address.text);
        process_await_said(&own, "joined", 1);
        assert_int_equal(process_count_said(&learner, "joined"), 1);
        assert_int_equal(process_count_said(&other, "joined"), 0);
        process_kill(&other);
        process_kill(&own);
        process_kill(&learner);
    }
}

TEST(an_actor_works_for_another_users_learner_only_if_told_to) {
    let_nobody_in();
    Address abstract = unique_address();
    const char *places[] = {abstract.text, "tcp://127.0.0.1:0"};
    for (int i = 0; i < COUNT_OF(places); i++) {
        Process learner = process_start(AS_NOBODY "env -C public ./learner snake " SHORT_RUN
                                                  " --page off --listen %s",
                                        places[i]);
        Address address = await_address(&learner);
        assert_contains(run_expecting(2, "actor --connect %s", address.text),
                        "belongs to another user (uid 65534)");
        // A third user, whom this learner cuts off.
        assert_contains(
            run_expecting(2, "setpriv --reuid 65533 public/actor --connect %s", address.text),
            "belongs to another user (uid 65534)");
        assert_int_equal(process_count_said(&learner, "joined"), 0);
        run_expecting(0, "actor --insecure --threads 1 --connect %s", address.text);
        process_expect(&learner, 0);
    }
}

TEST(insecure_admits_another_user) {
    let_nobody_in();
    Address address = unique_address();
    Process learner = process_start("learner snake " SHORT_RUN " --page off --insecure --listen %s",
                                    address.text);
    run_expecting(0, AS_NOBODY "public/actor --threads 1 --connect %s", address.text);
    process_expect(&learner, 0);
}

// The kernel notes the user who makes a socket.
static bool is_served_to(uid_t user, int port, const char *path) {
    char request[64], answer[16] = "";
    text_format(request, sizeof request, "GET %s HTTP/1.0\r\n\r\n", path);
    assert_int_equal(seteuid(user), 0);
    int fd = http_send(port, request);
    assert_int_equal(seteuid(0), 0);
    assert_true(read(fd, answer, sizeof answer - 1) > 0);
    close(fd);
    assert_true(strstr(answer, " 200 ") || strstr(answer, " 403 "));
    return strstr(answer, " 200 ");
}

TEST(the_page_is_its_owners_but_for_what_was_shared) {
    let_nobody_in();
    const struct {
        const char *options;
        bool metrics, settings;
    } cases[] = {{"", false, false}, {"--page 0", true, false}, {"--insecure", true, true}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Process train =
            process_start(AS_NOBODY "env -C public ./learner " ENDLESS "--listen 127.0.0.1:0 %s",
                          cases[i].options);
        Process actor = process_start(AS_NOBODY "public/actor --threads 1 --connect %s",
                                      await_address(&train).text);
        process_await_said(&train, "watch it at ", 1);
        int port = http_port_in(process_output(&train));
        assert_true(is_served_to(65534, port, "/data.json"));
        assert_true(is_served_to(65533, port, "/healthz"));
        assert_int_equal(is_served_to(65533, port, "/metrics"), cases[i].metrics);
        assert_int_equal(is_served_to(65533, port, "/data.json"), cases[i].settings);
        process_kill(&actor);
        process_kill(&train);
    }
}

static unsigned mode_of(const char *name) {
    struct stat info;
    assert_int_equal(stat(scratch_path(name).text, &info), 0);
    return info.st_mode & 0777;
}

TEST(a_runs_files_are_no_more_open_than_its_data) {
    umask(022);
    run_expecting(0, "sh -c 'mkdir -m 750 team && echo 1 >team/a && echo 1 >own && chmod 600 own'");
    run_expecting(0, TRAIN_PROBE " --run-dir open");
    assert_int_equal(mode_of("open/config.ini"), 0644);
    run_expecting(0, TRAIN_PROBE " env.data=own --run-dir closed");
    assert_int_equal(mode_of("closed"), 0700);
    assert_int_equal(mode_of("closed/policy.safetensors"), 0600);
    run_expecting(0, TRAIN_PROBE " env.data=team --run-dir shared");
    assert_int_equal(mode_of("shared/checkpoint") & 07, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_users_actor_is_kept_out_and_the_owners_joins),
        cmocka_unit_test(an_actor_works_for_another_users_learner_only_if_told_to),
        cmocka_unit_test(insecure_admits_another_user),
        cmocka_unit_test(the_page_is_its_owners_but_for_what_was_shared),
        cmocka_unit_test(a_runs_files_are_no_more_open_than_its_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

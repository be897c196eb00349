// Two machines, as network namespaces joined by a veth pair. This process and the learner are in
// one, and the actors in the other. Neither has a name or a way out, and both end with the test.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

#define HOST "learner-host"
#define LISTEN "--listen 'tcp://*:5555'"
#define SHORT "snake run.steps=2000 eval.episodes=2 run.device=cpu"
// Its segments are large enough to be compressed, and its weights are small beside them. It has no
// end, so that it cannot outrun the faults.
#define LARGE                                                                          \
    "snake run.device=cpu run.envs=32 run.rollout=32 run.steps=1e12 run.log_rounds=1 " \
    "run.actor_timeout=1 run.checkpoint_seconds=0.2 net.hidden=16 algo.updates=2 "     \
    "algo.epsilon_steps=100_000 eval.every=40960 eval.episodes=4 eval.max_steps=100"

enum { ROUND_STEPS = 4 * 32 * 32 };

static Process far_machine; // holds the actors' namespace

static Process start_far(const char *line) {
    return process_start("nsenter -t %d -n %s", (int)far_machine.pid, line);
}

static void run_far(const char *line) {
    Process process = start_far(line);
    process_expect(&process, 0);
}

// In place, because a file that is mounted somewhere must stay the same file.
static bool put(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    bool written = fd >= 0 && file_write_all(fd, text, strlen(text));
    return fd >= 0 && close(fd) == 0 && written;
}

static bool become_root(void) {
    char user[32], group[32];
    text_format(user, sizeof user, "0 %d 1", (int)geteuid());
    text_format(group, sizeof group, "0 %d 1", (int)getegid());
    return geteuid() == 0 || (unshare(CLONE_NEWUSER) == 0 && put("/proc/self/setgroups", "deny") &&
                              put("/proc/self/uid_map", user) && put("/proc/self/gid_map", group));
}

static bool replace_for_us(const char *path, const char *text) {
    Path ours = scratch_path(path_name(path));
    return put(ours.text, text) && mount(ours.text, path, NULL, MS_BIND, NULL) == 0;
}

// Names come from our own hosts file alone.
static bool leave_the_network(void) {
    return become_root() && unshare(CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS) == 0 &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           sethostname(HOST, strlen(HOST)) == 0 && replace_for_us("/etc/hosts", "") &&
           replace_for_us("/etc/nsswitch.conf", "hosts: files\n");
}

static bool make_cable(void) {
    const char *path = getenv("PATH");
    Buffer longer = {0};
    buffer_print(&longer, "%s:/usr/sbin:/sbin", path ? path : "/usr/bin:/bin");
    CHECK(setenv("PATH", longer.data, 1) == 0);
    buffer_free(&longer);
    Process ip = process_start("ip link add name near type veth peer name far");
    return process_wait(&ip) == 0;
}

static void name_the_learner(const char *line) { assert_true(put("/etc/hosts", line)); }

static int connect_machines(void **state) {
    (void)state;
    far_machine = process_start("unshare -n sh -c 'echo ready; exec sleep 3600'");
    process_await_said(&far_machine, "ready", 1);
    run_expecting(0,
                  "sh -ec 'ip link set dev far netns %d; ip link set dev lo up;"
                  "ip address add 192.0.2.1/24 dev near; ip link set dev near up'",
                  (int)far_machine.pid);
    run_far("sh -ec 'ip address add 192.0.2.2/24 dev far; ip link set dev far up'");
    run_expecting(0, "rondo keygen");
    name_the_learner("192.0.2.1 " HOST "\n");
    return 0;
}

static double bytes_received(const char *interface) {
    return strtod(strstr(run_expecting(0, "cat /proc/net/dev"), interface) + strlen(interface),
                  NULL);
}

static Process start_printed_command(Process *learner) {
    process_await_said(learner, "actor --connect tcp://" HOST ":5555", 1);
    const char *start = strstr(process_output(learner), "actor --connect");
    char command[256];
    text_format(command, sizeof command, "%.*s", (int)strcspn(start, "\n"), start);
    return start_far(command);
}

TEST(an_open_address_needs_keys_or_insecure) {
    assert_contains(run_expecting(EXIT_BAD_INPUT, "learner " SHORT " " LISTEN), "rondo keygen");
    assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo train " SHORT " --listen 192.0.2.1:5555"),
                    "--insecure");
    Process learner = process_start("learner " SHORT " --insecure " LISTEN);
    Process actor = start_printed_command(&learner);
    process_expect(&learner, 0);
    process_expect(&actor, 0);
    assert_contains(process_output(&learner), "anyone who can reach");
}

TEST(rondo_train_takes_local_and_remote_actors) {
    Process train =
        process_start("rondo train " SHORT " run.steps=1e12 --actors 1 --keys keys " LISTEN);
    Process actor = start_printed_command(&train);
    process_await_said(&train, "joined", 2);
    EVENTUALLY(process_wait((Process[]){
                   process_start("learner --healthcheck --keys keys/learner " LISTEN)}) == 0);
    pid_t learner;
    assert_int_equal(process_children(&train, "learner", &learner, 1), 1);
    process_kill(&actor);
    process_kill(&train);
    EVENTUALLY(!pid_is_running(learner));
    run_expecting(0, "rondo train " SHORT " --keys keys/learner --listen tcp://near:5556");
}

TEST(an_actor_follows_a_name_that_comes_late_and_changes) {
    name_the_learner("");
    Process actor = start_far("actor --connect " HOST ":5555 --keys keys");
    process_await_said(&actor, "waiting", 1);
    Process learner =
        process_start("learner " SHORT " run.steps=1e12 --keys keys --listen 192.0.2.1:5555");
    process_await_said(&learner, "waiting", 1);
    name_the_learner("192.0.2.1 " HOST "\n");
    process_await_said(&actor, "joined", 1);
    process_kill(&learner);

    run_expecting(0, "ip address add 192.0.2.3/24 dev near");
    learner = process_start("learner " SHORT " --keys keys --listen 192.0.2.3:5555");
    process_await_said(&learner, "waiting", 1);
    name_the_learner("192.0.2.3 " HOST "\n");
    process_expect(&learner, 0);
    process_expect(&actor, 0);
}

static void await_progress(const char *run) {
    double steps = latest_steps(run);
    EVENTUALLY(latest_steps(run) > steps + 4 * ROUND_STEPS);
}

static void assert_every_round_logged_once(const char *run, size_t rounds) {
    json_t *lines = json_lines(run, "metrics.jsonl");
    assert_int_equal(json_array_size(lines), rounds);
    for (size_t i = 0; i < rounds; i++)
        assert_int_equal(number_in(json_array_get(lines, i), "steps"), (i + 1) * ROUND_STEPS);
    json_decref(lines);
}

static bool has_checkpoint(const char *run) {
    return run_expecting(0, "find %s -name 'state-*' ! -name '*.part'", run)[0] != '\0';
}

static void partition_and_heal(Process *learner, Process *actor) {
    int lost = process_count_said(learner, "went silent");
    int noticed = process_count_said(actor, "went silent");
    run_expecting(0, "ip link set dev near down");
    process_await_said(learner, "went silent", lost + 1);
    process_await_said(actor, "went silent", noticed + 1);
    run_expecting(0, "ip link set dev near up");
}

static void freeze_one_and_kill_another(Process *learner, const Process *actor) {
    int lost = process_count_said(learner, "went silent");
    process_signal(actor, SIGSTOP);
    Process second = start_printed_command(learner);
    process_await_said(learner, "went silent", lost + 1);
    await_progress("rough");
    process_kill(&second);
    process_signal(actor, SIGCONT);
    await_progress("rough");
}

TEST(faults_between_machines_do_not_change_the_result) {
    double packed_bytes = -bytes_received(" near:");
    static const char line[] = "learner " LARGE " --run-dir rough --keys keys " LISTEN;
    Process learner = process_start("%s", line);
    Process actor = start_printed_command(&learner);
    await_progress("rough");
    partition_and_heal(&learner, &actor);
    await_progress("rough");
    freeze_one_and_kill_another(&learner, &actor);

    EVENTUALLY(has_checkpoint("rough"));
    process_kill(&learner);
    size_t rounds = (size_t)latest_steps("rough") / ROUND_STEPS + 50;
    learner = process_start("%s run.steps=%zu", line, rounds * ROUND_STEPS);
    process_expect(&learner, 0);
    assert_contains(process_output(&learner), "resuming after");
    process_expect(&actor, 0);
    packed_bytes += bytes_received(" near:");

    double plain_bytes = -bytes_received(" lo:");
    run_expecting(0, "rondo train rough/config.ini --run-dir calm --listen 127.0.0.1:5555");
    plain_bytes += bytes_received(" lo:");
    assert_same_tensors("rough", "calm");
    assert_every_round_logged_once("rough", rounds);
    print_message("%.1f MB over loopback, %.1f MB between machines\n", plain_bytes / 1e6,
                  packed_bytes / 1e6);
    assert_true(packed_bytes > 0 && packed_bytes < plain_bytes / 2);
}

TEST(network_namespaces) { skip(); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_open_address_needs_keys_or_insecure),
        cmocka_unit_test(rondo_train_takes_local_and_remote_actors),
        cmocka_unit_test(faults_between_machines_do_not_change_the_result),
        cmocka_unit_test(an_actor_follows_a_name_that_comes_late_and_changes),
    };
    const char *obstacle = !leave_the_network() ? strerror(errno)
                           : !make_cable()      ? "ip cannot make a veth pair"
                                                : NULL;
    if (!obstacle) return cmocka_run_group_tests(tests, connect_machines, NULL);
    printf("The tests with network namespaces are skipped: %s\n", obstacle);
    const struct CMUnitTest skipped[] = {cmocka_unit_test(network_namespaces)};
    return cmocka_run_group_tests(skipped, NULL, NULL);
}

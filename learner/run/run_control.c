#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/host.h"
#include "common/base/number.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/report/metrics.h"
#include "learner/run/run.h"

enum { TICK_MILLISECONDS = 100 };

bool run_open_control(Run *run, int socket, Error *err) {
    run->control = (Control){.hold_version = INT64_MAX};
    if (!socket) return true;
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM ||
        fcntl(socket, F_SETFD, FD_CLOEXEC) != 0)
        return bad_input(err, "--control: descriptor %d is not an open stream socket", socket);
    run->control = (Control){.socket = socket};
    console_mark_lines();
    return true;
}

// The socket --------------------------------------------------------------------------------------

static bool is_ready(const Control *control, short events, int milliseconds) {
    return poll(&(struct pollfd){.fd = control->socket, .events = events}, 1, milliseconds) > 0;
}

static void note_gone(Control *control) {
    if (!control->stop.status)
        error_set(&control->stop, EXIT_FAILED, "stopped, since its controller has gone");
}

// A signal ends the wait, so that a controller which neither reads nor writes cannot prevent a
// stop.
static bool await_socket(const Control *control, short events) {
    while (!is_ready(control, events, TICK_MILLISECONDS))
        if (signals_caught()) return false;
    return true;
}

static void send_bytes(Control *control, const char *data, size_t size) {
    while (size > 0 && await_socket(control, POLLOUT)) {
        ssize_t sent = send(control->socket, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN && errno != EINTR) {
            note_gone(control);
            return;
        }
        data += MAX(sent, 0);
        size -= (size_t)MAX(sent, 0);
    }
}

// Takes the object.
static void send_event(Control *control, const char *event, json_t *object) {
    json_put(object, "event", json_string(event));
    char *text = json_dumps(object, JSON_COMPACT);
    CHECK(text);
    size_t length = strlen(text);
    text[length] = '\n';
    send_bytes(control, text, length + 1);
    free(text);
    json_decref(object);
}

// What follows the line stays in the socket. A line that is too long is cut, and so is no command.
static bool receive_line(Control *control, char line[CONTROL_LINE_SIZE]) {
    for (size_t length = 0; await_socket(control, POLLIN);) {
        char *next = line + length;
        ssize_t size = recv(control->socket, next, CONTROL_LINE_SIZE - 1 - length, MSG_PEEK);
        char *end = size > 0 ? memchr(next, '\n', (size_t)size) : NULL;
        if (end) size = end + 1 - next;
        if (size <= 0 || recv(control->socket, next, (size_t)size, 0) != size) {
            note_gone(control);
            return false;
        }
        length += (size_t)size;
        line[end ? length - 1 : length] = '\0';
        if (end || length == CONTROL_LINE_SIZE - 1) return true;
    }
    return false;
}

bool run_control_allows(Run *run, Error *err) {
    Control *control = &run->control;
    if (control->socket && host_seconds() >= control->next_check) {
        control->next_check = host_seconds() + TICK_MILLISECONDS / 1000.0;
        if (is_ready(control, 0, 0)) note_gone(control); // only a hang-up or an error is left
    }
    if (control->stop.status) *err = control->stop;
    return !control->stop.status;
}

// Reports -----------------------------------------------------------------------------------------

void run_control_note_evaluation(Run *run) {
    Control *control = &run->control;
    if (!control->socket) return;
    Metrics metrics;
    metrics_of_evaluation(&metrics, &report_run_stats(run->report)->latest,
                          report_setup(run->report));
    if (!control->evaluations) control->evaluations = json_made(json_array());
    json_add(control->evaluations, metrics_to_json(&metrics));
}

static json_t *take_report(Run *run) {
    const RunStats *run_stats = report_run_stats(run->report);
    Metrics metrics;
    metrics_of_training(&metrics, run_stats, report_recent(run->report), report_setup(run->report));
    json_t *evaluations = run->control.evaluations ? run->control.evaluations : json_array();
    run->control.evaluations = NULL;
    return json_made(json_pack("{sosososi}", "metrics", metrics_to_json(&metrics), "evaluations",
                               evaluations, "best_evaluation",
                               best_evaluation_to_json(&run_stats->best), "pending_evaluations",
                               run->best_policy.pending_count));
}

static void send_start(Run *run) {
    const RunShape *shape = &run->experiment->shape;
    json_int_t total_steps = run->experiment->rounds * round_steps(shape);
    json_t *facts = json_made(json_pack("{sIsisi}", "total_steps", total_steps, "envs",
                                        shape->shards * shape->envs, "rollout", shape->rollout));
    json_put(facts, "directory", json_of_text(run->dir.path.text));
    send_event(&run->control, "start", facts);
    run->control.has_started = true;
}

// It is left out if the controller has fallen behind with reading.
void run_control_report_progress(Run *run) {
    Control *control = &run->control;
    if (control->socket && run_version(run)->number < control->hold_version &&
        is_ready(control, POLLOUT, 0))
        send_event(control, "progress", take_report(run));
}

void run_close_control(Run *run, const Error *cause) {
    Control *control = &run->control;
    if (!control->socket) return;
    json_t *end = run->report ? take_report(run) : json_made(json_object());
    json_put(end, "error", cause ? json_of_text(cause->text) : json_null());
    json_put(end, "resumable", json_boolean(run->resumable));
    send_event(control, "end", end);
}

// Commands ----------------------------------------------------------------------------------------

static void send_failure(Control *control, const Error *cause) {
    send_event(control, "failed", json_made(json_pack("{so}", "error", json_of_text(cause->text))));
}

static void send_policy(Run *run) {
    Buffer file = {0};
    Error cause;
    if (policy_writer_encode(&file, &run->latest_file, run_version(run), &cause)) {
        send_event(&run->control, "policy",
                   json_made(json_pack("{sI}", "bytes", (json_int_t)file.size)));
        send_bytes(&run->control, file.data, file.size);
    } else {
        send_failure(&run->control, &cause);
    }
    buffer_free(&file);
}

// This also replaces policy files from a later point, which an earlier start may have left.
static void save_now(Run *run) {
    Error cause;
    run_start_save(run);
    run->written_version = 0;
    if (run_finish_save(run, &cause) &&
        policy_writer_put(&run->latest_file, run_version(run), &cause) &&
        policy_writer_put(&run->best_file, &run->best_policy.best, &cause))
        send_event(&run->control, "saved", json_made(json_object()));
    else
        send_failure(&run->control, &cause);
}

// Returns whether the learner stays held.
static bool obey(Run *run, const char *command) {
    static const char UNTIL[] = "until ";
    Control *control = &run->control;
    int64_t version = run_version(run)->number, rounds = run->experiment->rounds, steps;
    if (text_equal(command, "policy")) {
        send_policy(run);
        return true;
    }
    if (text_equal(command, "checkpoint")) {
        save_now(run);
        return true;
    }
    control->awaits_scores = text_equal(command, "evaluations");
    control->hold_version = INT64_MAX;
    if (control->awaits_scores) {
        control->hold_version = version;
    } else if (text_starts_with(command, UNTIL) &&
               number_read_int(&steps, command + strlen(UNTIL)) && steps >= 0) {
        int64_t each = round_steps(&run->experiment->shape);
        control->hold_version = MAX(ceil_div(MIN(steps, rounds * each), each), version);
    } else if (text_equal(command, "stop")) {
        if (version < rounds) error_set(&control->stop, EXIT_FAILED, "stopped by its controller");
    } else if (!text_equal(command, "go")) {
        error_set(&control->stop, EXIT_BAD_INPUT, "--control: \"%s\" is not a command", command);
    }
    return false;
}

static bool hold_is_due(const Run *run) {
    const Control *control = &run->control;
    return run_version(run)->number >= control->hold_version && !control->stop.status &&
           !signals_caught() && !(control->awaits_scores && run->best_policy.pending_count > 0);
}

// The server's thread goes on meanwhile, so the actors hear from the learner however long it takes.
void run_hold_if_due(Run *run) {
    Control *control = &run->control;
    while (hold_is_due(run)) {
        if (!control->has_started) send_start(run);
        send_event(control, "hold", take_report(run));
        char line[CONTROL_LINE_SIZE];
        double start = host_seconds();
        while (receive_line(control, line) && obey(run, line)) continue;
        report_held(run->report, host_seconds() - start);
    }
}

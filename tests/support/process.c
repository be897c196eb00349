#include "tests/support/process.h"

#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"

static Path log_of(const Process *process) {
    char name[32];
    text_format(name, sizeof name, "process-%d.log", process->number);
    return scratch_path(name);
}

static Process start(const char *format, va_list args) {
    static int started;
    Process process = {.number = ++started};
    char words[8192];
    assert_true(text_vformat(words, sizeof words, format, args));
    Error err;
    assert_ok(file_write(log_of(&process).text, "", 0, &err), err);
    Buffer line = {0};
    buffer_print(&line,
                 "exec </dev/null >>\"$1\" 2>&1; cd \"$2\" && PATH=$3:$PATH "
                 "XDG_STATE_HOME=$2/.state exec env %s",
                 words);
    Path log = log_of(&process), directory = scratch_path("");
    process.pid = fork();
    if (process.pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
            execl("/bin/sh", "sh", "-c", line.data, "sh", log.text, directory.text,
                  BUILD_DIR "/bin", NULL);
        _exit(127);
    }
    buffer_free(&line);
    assert_true(process.pid > 0);
    return process;
}

Process process_start(const char *format, ...) {
    va_list args;
    va_start(args, format);
    Process process = start(format, args);
    va_end(args);
    return process;
}

bool process_ended(Process *process) {
    int status;
    if (process->pid && waitpid(process->pid, &status, WNOHANG) == process->pid) {
        process->pid = 0;
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return process->pid == 0;
}

int process_wait(Process *process) {
    for (double end = host_seconds() + PATIENCE_SECONDS; !process_ended(process); host_sleep(0.002))
        if (host_seconds() > end) fail_msg("it never ended: %s", process_output(process));
    return process->status;
}

void process_signal(const Process *process, int signal) {
    assert_true(process->pid > 0);
    assert_int_equal(kill(process->pid, signal), 0);
}

void process_kill(Process *process) {
    if (!process_ended(process)) process_signal(process, SIGKILL);
    process_wait(process);
}

const char *process_output(const Process *process) {
    static Buffer text;
    Error err;
    text.size = 0;
    assert_ok(file_read(&text, log_of(process).text, 64 << 20, &err), err);
    return text.size ? text.data : "";
}

int process_count_said(const Process *process, const char *part) {
    int count = 0;
    for (const char *at = process_output(process); (at = strstr(at, part)); at++) count++;
    return count;
}

void process_await_said(Process *process, const char *part, int times) {
    for (double end = host_seconds() + PATIENCE_SECONDS;; host_sleep(0.002)) {
        bool hopeless = process_ended(process) || host_seconds() > end;
        if (process_count_said(process, part) >= times) return;
        if (hopeless) fail_msg("not %d times \"%s\" in: %s", times, part, process_output(process));
    }
}

void process_expect(Process *process, int status) {
    if (process_wait(process) == status) return;
    (void)fputs(process_output(process), stderr); // cmocka would cut it short
    fail_msg("exit status %d, not %d", process->status, status);
}

const char *run_expecting(int status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    Process process = start(format, args);
    va_end(args);
    process_expect(&process, status);
    return process_output(&process);
}

// "" if the process has gone.
static const char *proc_file(Buffer *text, pid_t pid, const char *name) {
    char path[96];
    Error err;
    text_format(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    text->size = 0;
    return file_read(text, path, 1 << 20, &err) && text->size ? text->data : "";
}

bool pid_is_running(pid_t pid) {
    Buffer text = {0};
    const char *name_end = strrchr(proc_file(&text, pid, "stat"), ')');
    bool running = name_end && name_end[2] != 'Z';
    buffer_free(&text);
    return running;
}

int process_children(const Process *process, const char *name, pid_t *pids, int most) {
    char wanted[64];
    text_format(wanted, sizeof wanted, "(%s) ", name);
    Buffer text = {0};
    int count = 0;
    DIR *all = opendir("/proc");
    assert_non_null(all);
    for (const struct dirent *entry; count < most && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        const char *found = pid > 0 ? strstr(proc_file(&text, pid, "stat"), wanted) : NULL;
        const char *state = found ? found + strlen(wanted) : NULL;
        if (state && *state != 'Z' && strtol(state + 1, NULL, 10) == process->pid)
            pids[count++] = pid;
    }
    closedir(all);
    buffer_free(&text);
    return count;
}

Address unique_address(void) {
    Address address;
    text_format(address.text, sizeof address.text, "ipc://@rondo-test-%016" PRIx64, host_random());
    return address;
}

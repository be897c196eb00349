#include "tools/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Ignoring a signal for a moment discards one that the terminal sent while the child was still in
// its parent's group. The parent got that one too, and passes it on.
static bool reset_signals(void) {
    static const int relayed[] = {SIGINT, SIGTERM, SIGTSTP};
    for (int i = 0; i < COUNT_OF(relayed); i++)
        if (signal(relayed[i], SIG_IGN) == SIG_ERR || signal(relayed[i], SIG_DFL) == SIG_ERR)
            return false;
    sigset_t none;
    sigemptyset(&none);
    // Outside the foreground group, a write to a terminal with `tostop` would stop the child.
    return signal(SIGTTOU, SIG_IGN) != SIG_ERR && sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

// The parent may have died before the request took effect.
static bool depend_on(pid_t parent) {
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setpgid(0, 0) == 0 &&
           reset_signals();
}

__attribute__((noreturn)) static void become(char *const *argv, pid_t parent, int complaints) {
    if (depend_on(parent)) execv(argv[0], argv);
    int cause = errno;
    (void)!write(complaints, &cause, sizeof cause); // else the exit status has to do
    _exit(EXIT_FAILED);
}

// Returns 0 or an errno. A successful exec closes the pipe with nothing written.
static int spawn(pid_t *pid, char *const *argv) {
    int complaints[2];
    if (pipe2(complaints, O_CLOEXEC) != 0) return errno;
    pid_t parent = getpid(), child = fork();
    if (child == 0) become(argv, parent, complaints[1]);
    int cause = child < 0 ? errno : 0;
    close(complaints[1]);
    if (child > 0 && TEMP_FAILURE_RETRY(read(complaints[0], &cause, sizeof cause)) > 0)
        child_reap(child);
    close(complaints[0]);
    if (!cause) *pid = child;
    return cause;
}

bool child_start(pid_t *pid, char *const *argv, Error *err) {
    int cause = spawn(pid, argv);
    return !cause || failure(err, "cannot start %s: %s", argv[0], strerror(cause));
}

bool child_fork(pid_t *pid, Error *err) {
    pid_t parent = getpid();
    *pid = fork();
    if (*pid == 0 && !depend_on(parent)) _exit(EXIT_FAILED);
    return *pid >= 0 || failure(err, "cannot start a process: %s", strerror(errno));
}

bool child_ended(pid_t pid, int *status) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid)
        return false;
    // Until it is reaped, its number cannot pass to another group.
    child_signal_all(pid, SIGKILL);
    return waitpid(pid, status, 0) == pid;
}

bool child_is_paused(pid_t pid) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

// It fails only if the group is empty already.
void child_signal_all(pid_t pid, int signal) { (void)kill(-pid, signal); }

void child_reap(pid_t pid) { (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)); }

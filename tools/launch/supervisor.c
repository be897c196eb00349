#include "tools/launch/supervisor.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/signals.h"
#include "common/base/stderr.h"
#include "common/base/text.h"
#include "learner/rounds/rounds.h"
#include "tools/launch/child.h"

enum {
    MAX_DOUBLINGS = 5,
    MAX_QUICK_DEATHS = 20, // in a row; then the actor is given up
    PATIENCE = 10,         // a learner that was told to stop has this many times the grace
    CLOSING_PATIENCE = 60, // likewise an actor, which also limits each call of its environment
};

_Static_assert(MAX_QUICK_DEATHS > 2 * POISON_DEATHS,
               "the learner must have time to name the job that kills its actors");

static const double QUICK_SECONDS = 1, SILENT_SECONDS = 2;

typedef struct {
    pid_t pid;         // 0 unless it is running
    double started;    // when it last did
    double restart_at; // infinite unless it is waiting for that
    int quick_deaths;
} ActorProcess;

typedef struct {
    const Supervision *plan;
    sigset_t signals;
    pid_t learner; // 0 once it has ended
    int learner_status;
    ActorProcess *actors;
    double stop_at, kill_at; // deadlines for a learner without actors, or infinite
    bool abandoned;          // the first of them has passed
} Supervisor;

typedef struct {
    char text[96];
} ExitText;

static ExitText ending_of(int status) {
    ExitText ending;
    if (WIFSIGNALED(status))
        text_format(ending.text, sizeof ending.text, "was killed by signal %d (%s)",
                    WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        text_format(ending.text, sizeof ending.text, "exited with status %d", WEXITSTATUS(status));
    return ending;
}

static bool exited_with(int status, int code) {
    return WIFEXITED(status) && WEXITSTATUS(status) == code;
}

static bool start_actor(const Supervisor *supervisor, ActorProcess *actor, Error *err) {
    actor->started = host_seconds();
    actor->restart_at = INFINITY;
    return child_start(&actor->pid, supervisor->plan->actor, err);
}

static void plan_restart(const Supervisor *supervisor, ActorProcess *actor, const char *cause) {
    double now = host_seconds();
    int number = (int)(actor - supervisor->actors) + 1;
    actor->quick_deaths = now - actor->started < QUICK_SECONDS ? actor->quick_deaths + 1 : 1;
    if (actor->quick_deaths == MAX_QUICK_DEATHS) {
        stderr_print("rondo: actor %d %s; giving it up after %d quick deaths in a row\n", number,
                     cause, MAX_QUICK_DEATHS);
        return;
    }
    double delay =
        ldexp(supervisor->plan->first_delay, MIN(actor->quick_deaths - 1, MAX_DOUBLINGS));
    actor->restart_at = now + delay;
    stderr_print("rondo: actor %d %s; restarting it in %.2g s\n", number, cause, delay);
}

// Returns the time at which the actor next needs attention.
static double tend_actor(const Supervisor *supervisor, ActorProcess *actor) {
    int status = 0;
    if (actor->pid && child_ended(actor->pid, &status)) {
        actor->pid = 0;
        if (!exited_with(status, EXIT_DONE) && !exited_with(status, EXIT_BAD_INPUT))
            plan_restart(supervisor, actor, ending_of(status).text);
    }
    Error err;
    if (actor->restart_at <= host_seconds() && !start_actor(supervisor, actor, &err)) {
        error_prefix(&err, "is still down");
        plan_restart(supervisor, actor, err.text);
    }
    return actor->restart_at;
}

static double tend_lone_learner(Supervisor *supervisor) {
    double now = host_seconds(), grace = supervisor->plan->grace;
    if (isinf(supervisor->stop_at)) supervisor->stop_at = now + grace;
    if (now < supervisor->stop_at) return supervisor->stop_at;
    if (!supervisor->abandoned) {
        supervisor->abandoned = true;
        supervisor->kill_at = now + PATIENCE * grace;
        (void)kill(supervisor->learner, SIGTERM);
    }
    if (now < supervisor->kill_at) return supervisor->kill_at;
    child_signal_all(supervisor->learner, SIGKILL);
    return INFINITY;
}

static int count_running_actors(const Supervisor *supervisor) {
    int count = 0, status;
    for (ActorProcess *actor = supervisor->actors;
         actor < supervisor->actors + supervisor->plan->actors; actor++) {
        if (actor->pid && child_ended(actor->pid, &status)) actor->pid = 0;
        count += actor->pid != 0;
    }
    return count;
}

static double tend_children(Supervisor *supervisor) {
    // The learner needs no actor to save a checkpoint, and has all the time that it takes.
    if (signals_caught()) return INFINITY;
    double deadline = INFINITY;
    bool any_running = false;
    for (int i = 0; i < supervisor->plan->actors; i++) {
        deadline = fmin(deadline, tend_actor(supervisor, &supervisor->actors[i]));
        any_running |= supervisor->actors[i].pid != 0;
    }
    return any_running || isfinite(deadline) ? deadline : tend_lone_learner(supervisor);
}

static void signal_children(const Supervisor *supervisor, int signal) {
    if (supervisor->learner) child_signal_all(supervisor->learner, signal);
    for (int i = 0; i < supervisor->plan->actors; i++)
        if (supervisor->actors[i].pid) child_signal_all(supervisor->actors[i].pid, signal);
}

// Ctrl-Z reaches only this process, and should pause the whole run.
static void suspend(const Supervisor *supervisor) {
    signal_children(supervisor, SIGSTOP);
    (void)raise(SIGSTOP);
    signal_children(supervisor, SIGCONT);
}

static void await_signal(const Supervisor *supervisor, double deadline) {
    double seconds = fmin(fmax(deadline - host_seconds(), 0), 3600);
    struct timespec timeout = {(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};
    siginfo_t info;
    int signal = sigtimedwait(&supervisor->signals, &info, &timeout);
    if (signal == SIGTSTP) suspend(supervisor);
    if (signal <= 0 || signal == SIGTSTP || signal == SIGCHLD) return;
    signals_note(&info); // if that ends this process, the kernel kills the children
    if (supervisor->learner) (void)kill(supervisor->learner, signal);
}

static bool check_learner_exit(const Supervisor *supervisor, Error *err) {
    int status = supervisor->learner_status;
    if (supervisor->abandoned) return failure(err, "no actor is left, so the learner was stopped");
    if (!WIFEXITED(status)) return failure(err, "the learner %s", ending_of(status).text);
    *err = (Error){.status = WEXITSTATUS(status)};
    return err->status == EXIT_DONE;
}

static bool run(Supervisor *supervisor, Error *err) {
    if (!child_start(&supervisor->learner, supervisor->plan->learner, err)) return false;
    if (supervisor->plan->learner_socket) (void)close(supervisor->plan->learner_socket);
    for (int i = 0; i < supervisor->plan->actors; i++)
        if (!start_actor(supervisor, &supervisor->actors[i], err)) return false;
    while (!child_ended(supervisor->learner, &supervisor->learner_status))
        await_signal(supervisor, tend_children(supervisor));
    supervisor->learner = 0;
    return check_learner_exit(supervisor, err);
}

// An environment's `close` may have a simulator to shut down, or a file to finish.
static void let_actors_close(const Supervisor *supervisor) {
    for (int i = 0; i < supervisor->plan->actors; i++) {
        pid_t actor = supervisor->actors[i].pid;
        if (!actor) continue;
        (void)kill(actor, SIGTERM);
        // A needless SIGCONT would cancel the stop that a debugger or a leak checker waits for.
        if (child_is_paused(actor)) child_signal_all(actor, SIGCONT);
    }
    double limit = CLOSING_PATIENCE * supervisor->plan->grace;
    double say_at = host_seconds() + SILENT_SECONDS, kill_at = host_seconds() + limit;
    while (count_running_actors(supervisor) > 0 && host_seconds() < kill_at) {
        if (host_seconds() >= say_at) {
            stderr_print("rondo: waiting up to %s for the actors to close their environments%s\n",
                         label_seconds(limit).text, signals_how_to_quit());
            say_at = INFINITY;
        }
        await_signal(supervisor, fmin(say_at, kill_at));
    }
}

static void end_children(const Supervisor *supervisor) {
    if (!supervisor->learner) let_actors_close(supervisor);
    signal_children(supervisor, SIGKILL);
    if (supervisor->learner) child_reap(supervisor->learner);
    for (int i = 0; i < supervisor->plan->actors; i++)
        if (supervisor->actors[i].pid) child_reap(supervisor->actors[i].pid);
}

bool supervise(const Supervision *plan, Error *err) {
    Supervisor supervisor = {
        .plan = plan, .signals = signals_that_stop(), .stop_at = INFINITY, .kill_at = INFINITY};
    sigset_t before;
    sigaddset(&supervisor.signals, SIGCHLD);
    sigaddset(&supervisor.signals, SIGTSTP);
    // If SIGCHLD came to us ignored, the children's statuses would be thrown away.
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR ||
        sigprocmask(SIG_BLOCK, &supervisor.signals, &before) != 0)
        return failure(err, "cannot wait for signals: %s", strerror(errno));

    supervisor.actors = NEW_ARRAY(ActorProcess, plan->actors);
    bool ok = run(&supervisor, err);
    end_children(&supervisor);
    free(supervisor.actors);
    Error ignored;
    (void)signals_catch(-1, &ignored); // a late repeat must not change the exit status
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}

#include "tools/jobs/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/signals.h"
#include "common/base/threads.h"
#include "common/compute/cuda/loader.h"
#include "learner/report/job_lines.h"
#include "tools/jobs/job_output.h"
#include "tools/jobs/packing.h"
#include "tools/jobs/slurm.h"
#include "tools/launch/child.h"

static const double ACTOR_BYTES = 32e6; // beside the learner's, for a built-in environment
static const double LINGER_SECONDS = 2; // for a job's last process to close its output
static const double DYING_SECONDS = 30; // for the jobs of a pool that was killed to be gone

typedef enum { STAGE_QUEUED, STAGE_RUNNING, STAGE_EXITED, STAGE_ENDED } JobStage;

typedef struct PoolJob {
    struct PoolJob *next;
    char **argv, *directory;
    JobStage stage;
    JobSeat seat;
    pid_t pid;
    int status;
    double exited_at;
    bool planned_for, told_to_stop, start_again;
    JobOutput output; // while it is running or has exited
    JobResult result;
} PoolJob;

struct JobPool {
    PoolJob *first; // in the order of adding
    SlurmAllocation slurm;
    JobPacking packing;
    bool picks_cards, counted_cards;
    Config shown;
    int bell;
    double opened_at;
};

static volatile sig_atomic_t child_bell = -1, suspend_wanted;

static void on_signal(int number) {
    int saved = errno;
    if (number == SIGTSTP) suspend_wanted = true;
    if (child_bell >= 0) bell_ring(child_bell);
    errno = saved;
}

static bool has_process(const PoolJob *job) {
    return job->stage == STAGE_RUNNING || job->stage == STAGE_EXITED;
}

static PoolJob *find(const JobPool *pool, int id) {
    PoolJob *job = pool->first;
    while (job && job->result.id != id) job = job->next;
    return job;
}

JobPool *jobs_open(const JobPoolSetup *setup, Error *err) {
    int bell;
    if (!bell_open(&bell, err) || !signals_catch(bell, err)) return NULL;
    child_bell = bell;
    struct sigaction ring = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    CHECK(sigaction(SIGCHLD, &ring, NULL) == 0 && sigaction(SIGTSTP, &ring, NULL) == 0);

    const char *device = setup->device ? setup->device : "auto";
    bool on_cpu = strcasecmp(device, "cpu") == 0, on_gpu = strncasecmp(device, "cuda", 4) == 0;
    JobPool *pool = NEW(JobPool);
    pool->bell = bell;
    pool->opened_at = host_seconds();
    pool->slurm = slurm_allocation(!on_cpu);
    int tasks = pool->slurm.tasks, most = setup->jobs ? setup->jobs : host_cores();
    if (tasks) most = setup->jobs ? MIN(setup->jobs, tasks) : tasks;
    most = MIN(most, setup->total ? MIN(setup->total, JOBS_MAX) : JOBS_MAX);
    // Slurm shares out cores, memory and cards itself.
    pool->packing = tasks ? (JobPacking){.most = most, .memory = INFINITY, .job_memory = 1}
                          : (JobPacking){.most = most,
                                         .cores = host_cores(),
                                         .cards = on_gpu || (!on_cpu && cuda_card_present()),
                                         .memory = (double)host_memory_available(),
                                         .on_gpu = on_gpu};
    pool->picks_cards = !strchr(device, ':');
    return pool;
}

void jobs_add(JobPool *pool, int id, const char *const *words, const char *directory) {
    PoolJob *job = NEW(PoolJob), **last = &pool->first;
    job->result.id = id;
    job->directory = memory_text(directory);
    Path program = path_join(path_parent(host_program().text).text, "rondo");
    const char *const own[] = {program.text, "train", "--page=off", "--run-dir", directory};
    int count = 0;
    while (words[count]) count++;
    char **word = job->argv = NEW_ARRAY(char *, pool->slurm.count + COUNT_OF(own) + count + 1);
    for (int i = 0; i < pool->slurm.count; i++) *word++ = memory_text(pool->slurm.words[i].text);
    for (int i = 0; i < COUNT_OF(own); i++) *word++ = memory_text(own[i]);
    for (int i = 0; i < count; i++) *word++ = memory_text(words[i]);
    while (*last) last = &(*last)->next;
    *last = job;
}

static void free_job(PoolJob *job) {
    for (char **word = job->argv; *word; word++) free(*word);
    free(job->argv);
    free(job->directory);
    free(job);
}

// Starting ----------------------------------------------------------------------------------------

__attribute__((noreturn)) static void become(const JobPool *pool, const PoolJob *job, int output) {
    char cores[16];
    text_format(cores, sizeof cores, "%d", job->seat.cores);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0 && setenv(JOB_VARIABLE, "1", true) == 0 &&
        (pool->slurm.tasks || setenv("RONDO_CORES", cores, true) == 0) &&
        (job->seat.card == NO_CARD || !pool->picks_cards || cards_show_only(job->seat.card)))
        execvp(job->argv[0], job->argv);
    dprintf(output, "cannot start %s: %s\n", job->argv[0], strerror(errno));
    _exit(EXIT_FAILED);
}

// It returns after the exec, which closes `ready`: a signal before that would be lost.
static bool spawn(const JobPool *pool, PoolJob *job, int output, Error *err) {
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) != 0)
        return failure(err, "cannot open a pipe: %s", strerror(errno));
    bool forked = child_fork(&job->pid, err);
    if (forked && job->pid == 0) become(pool, job, output);
    close(ready[1]);
    char none;
    CHECK(TEMP_FAILURE_RETRY(read(ready[0], &none, 1)) == 0);
    close(ready[0]);
    return forked;
}

static bool start(const JobPool *pool, PoolJob *job, Error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return failure(err, "cannot open a pipe: %s", strerror(errno));
    bool spawned = spawn(pool, job, ends[1], err);
    close(ends[1]);
    if (!spawned) {
        close(ends[0]);
        return false;
    }
    CHECK(fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);
    job->output = (JobOutput){.pipe = ends[0], .directory = job->directory};
    job->planned_for = job->start_again = false;
    job->stage = STAGE_RUNNING;
    return true;
}

// A killed learner keeps its directory locked until its last write and its memory are done with.
static bool is_still_held(const JobPool *pool, const PoolJob *job) {
    if (host_seconds() > pool->opened_at + DYING_SECONDS) return false;
    int directory = open(job->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) return false;
    bool held = flock(directory, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(directory);
    return held;
}

static void start_what_fits(JobPool *pool) {
    JobSeat taken[JOBS_MAX];
    int count = 0;
    for (const PoolJob *job = pool->first; job; job = job->next)
        if (has_process(job)) taken[count++] = job->seat;
    for (PoolJob *job = pool->first; job; job = job->next) {
        if (job->stage != STAGE_QUEUED) continue;
        if (!packing_find_seat(&job->seat, &pool->packing, taken, count)) return;
        if (is_still_held(pool, job)) return;
        // An environment in Python takes memory that no learner announces.
        if (count && (double)host_memory_available() < pool->packing.job_memory) return;
        if (start(pool, job, &job->result.error)) {
            taken[count++] = job->seat;
        } else {
            job->result.ending = JOB_FAILED;
            job->stage = STAGE_ENDED;
        }
    }
}

// The first job was given its cores on a guess. If far fewer jobs fit, it starts again with more.
static void correct_plan(JobPool *pool, PoolJob *job) {
    JobPacking *packing = &pool->packing;
    bool is_first = packing->job_memory == 0;
    job->planned_for = true;
    packing->job_memory = fmax(packing->job_memory, job->output.memory + ACTOR_BYTES);
    packing->on_gpu = job->output.on_gpu;
    job->seat.card = packing->on_gpu ? MAX(job->seat.card, 0) : NO_CARD;
    if (packing->on_gpu && !pool->counted_cards) {
        int cards = pool->picks_cards && packing->most > 1 ? cards_count() : 1;
        packing->cards = MAX(cards, 1);
        pool->counted_cards = true;
    }
    job->start_again = is_first && job->stage == STAGE_RUNNING && !job->told_to_stop &&
                       packing_cores(packing) >= 2 * job->seat.cores;
    if (job->start_again) child_signal_all(job->pid, SIGKILL);
}

// Ending ------------------------------------------------------------------------------------------

static void end_as_stopped(PoolJob *job) {
    job->result.ending = JOB_STOPPED;
    error_set(&job->result.error, EXIT_FAILED, "stopped");
    job->stage = STAGE_ENDED;
}

static void explain_exit(PoolJob *job) {
    JobResult *result = &job->result;
    int status = WIFEXITED(job->status) ? WEXITSTATUS(job->status) : -1;
    job->stage = STAGE_ENDED;
    result->ending = JOB_FINISHED;
    if (status == EXIT_DONE) return;
    result->error = job->output.error;
    if (status < 0)
        error_set(&result->error, EXIT_FAILED, "killed by signal %d (%s)", WTERMSIG(job->status),
                  strsignal(WTERMSIG(job->status)));
    else if (!result->error.text[0])
        error_set(&result->error, EXIT_FAILED, "exited with status %d", status);
    if (status == EXIT_BAD_INPUT) result->error.status = status;
    result->ending = status == EXIT_BAD_INPUT                                    ? JOB_REFUSED
                     : text_starts_with(result->error.text, "training diverged") ? JOB_DIVERGED
                                                                                 : JOB_FAILED;
    if (result->ending == JOB_FAILED && job->told_to_stop) result->ending = JOB_STOPPED;
    char *advice = strstr(result->error.text, "; resume from"); // which is for a lone run
    if (result->ending == JOB_DIVERGED && advice) *advice = '\0';
}

// SIGINT, since srun answers the others by killing its task.
static void pass_on_stop(PoolJob *job) {
    if (job->stage == STAGE_QUEUED) end_as_stopped(job);
    if (job->stage == STAGE_RUNNING && !job->told_to_stop) (void)kill(job->pid, SIGINT);
    job->told_to_stop = true;
}

static void tend(JobPool *pool, PoolJob *job) {
    if (has_process(job)) {
        job_output_read(&job->output, &pool->shown);
        job->result.started |= job->output.started;
        if (job->output.started && !job->planned_for && !pool->slurm.tasks) correct_plan(pool, job);
    }
    if (job->stage == STAGE_RUNNING && child_ended(job->pid, &job->status)) {
        job->stage = STAGE_EXITED;
        job->exited_at = host_seconds();
    }
    if (job->stage == STAGE_EXITED &&
        (job->output.pipe < 0 || host_seconds() > job->exited_at + LINGER_SECONDS)) {
        job_output_close(&job->output, &pool->shown);
        if (job->start_again)
            job->stage = STAGE_QUEUED;
        else
            explain_exit(job);
    }
    if (signals_caught()) pass_on_stop(job);
}

void jobs_kill(JobPool *pool, int id) {
    PoolJob *job = find(pool, id);
    if (!job) return;
    if (job->stage == STAGE_QUEUED) end_as_stopped(job);
    // On SIGTERM, srun kills its task and waits for that.
    if (job->stage == STAGE_RUNNING)
        child_signal_all(job->pid, pool->slurm.tasks ? SIGTERM : SIGKILL);
    job->told_to_stop = true;
    job->start_again = false;
}

void jobs_close(JobPool *pool) {
    if (!pool) return;
    for (const PoolJob *job = pool->first; job; job = job->next) jobs_kill(pool, job->result.id);
    for (JobResult result; pool->first;) (void)jobs_wait(pool, 1, &result);
    Error ignored;
    (void)signals_catch(-1, &ignored);
    (void)signal(SIGTSTP, SIG_DFL);
    child_bell = -1;
    close(pool->bell);
    config_free(&pool->shown);
    free(pool);
}

// Waiting -----------------------------------------------------------------------------------------

static void signal_jobs(const JobPool *pool, int number) {
    for (const PoolJob *job = pool->first; job; job = job->next)
        if (job->stage == STAGE_RUNNING) (void)kill(job->pid, number);
}

// Ctrl-Z reaches only this process, and should pause every job.
static void suspend(const JobPool *pool) {
    suspend_wanted = false;
    signal_jobs(pool, SIGTSTP);
    (void)raise(SIGSTOP);
    signal_jobs(pool, SIGCONT);
}

static void await_news(const JobPool *pool, double seconds) {
    struct pollfd sources[JOBS_MAX + 1] = {{.fd = pool->bell, .events = POLLIN}};
    nfds_t count = 1;
    for (const PoolJob *job = pool->first; job; job = job->next)
        if (has_process(job))
            sources[count++] = (struct pollfd){.fd = job->output.pipe, .events = POLLIN};
    (void)poll(sources, count, (int)ceil(1000 * fmin(seconds, LINGER_SECONDS / 4)));
    bell_silence(pool->bell);
    if (suspend_wanted) suspend(pool);
}

static bool take_ended(JobPool *pool, JobResult *result) {
    for (PoolJob **link = &pool->first; *link; link = &(*link)->next) {
        PoolJob *job = *link;
        if (job->stage != STAGE_ENDED) continue;
        *result = job->result;
        *link = job->next;
        free_job(job);
        return true;
    }
    return false;
}

bool jobs_wait(JobPool *pool, double seconds, JobResult *result) {
    for (double end = host_seconds() + seconds; pool->first;) {
        for (PoolJob *job = pool->first; job; job = job->next) tend(pool, job);
        if (!signals_caught()) start_what_fits(pool);
        if (take_ended(pool, result)) return true;
        double left = end - host_seconds();
        if (left <= 0) break;
        await_news(pool, left);
    }
    return false;
}

int jobs_pending(const JobPool *pool) {
    int count = 0;
    for (const PoolJob *job = pool->first; job; job = job->next) count++;
    return count;
}

int jobs_running(const JobPool *pool) {
    int count = 0;
    for (const PoolJob *job = pool->first; job; job = job->next) count += has_process(job);
    return count;
}

int jobs_capacity(const JobPool *pool) { return packing_capacity(&pool->packing); }

double jobs_progress(const JobPool *pool, int id) {
    const PoolJob *job = find(pool, id);
    return job ? job->output.progress : 0;
}

bool jobs_has_started(const JobPool *pool, int id) {
    const PoolJob *job = find(pool, id);
    return job && job->result.started;
}

#include "tools/jobs/slurm.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/number.h"
#include "tools/jobs/jobs.h"

// From here on the numbers stand for the batch script, or for the shell that salloc starts.
static const int64_t FIRST_SPECIAL_STEP = 0xfffffff0;

static int64_t number_in(const char *variable, int64_t otherwise) {
    const char *text = getenv(variable);
    int64_t value;
    return text && number_read_int(&value, text) && value >= 0 ? value : otherwise;
}

PRINTF_LIKE(2, 3) static void add_word(SlurmAllocation *slurm, const char *format, ...) {
    CHECK(slurm->count < SLURM_MAX_WORDS);
    va_list args;
    va_start(args, format);
    text_vformat(slurm->words[slurm->count++].text, sizeof(Label), format, args);
    va_end(args);
}

// A step takes all of a node's memory and GPUs unless it names its share, and the others then wait.
static void add_shares(SlurmAllocation *slurm, int64_t tasks_on_node, bool may_use_gpu) {
    int64_t megabytes = number_in("SLURM_MEM_PER_NODE", 0);
    if (megabytes) add_word(slurm, "--mem=%" PRId64 "M", MAX(megabytes / tasks_on_node, 1));
    if (number_in("SLURM_GPUS_ON_NODE", 0) && !getenv("SLURM_GPUS_PER_TASK"))
        add_word(slurm, may_use_gpu ? "--gres=gpu:1" : "--gres=none");
}

SlurmAllocation slurm_allocation(bool may_use_gpu) {
    SlurmAllocation slurm = {0};
    int64_t nodes = MAX(number_in("SLURM_JOB_NUM_NODES", 1), 1);
    int64_t tasks = number_in("SLURM_NTASKS", nodes);
    if (!getenv("SLURM_JOB_ID") || tasks < 2 ||
        number_in("SLURM_STEP_ID", FIRST_SPECIAL_STEP) < FIRST_SPECIAL_STEP)
        return slurm;
    slurm.tasks = (int)MIN(tasks, JOBS_MAX);
    // With --disable-status, srun passes SIGINT on to its task.
    static const char *const always[] = {"srun",    "--nodes=1",    "--ntasks=1",      "--exact",
                                         "--quiet", "--export=ALL", "--disable-status"};
    for (int i = 0; i < COUNT_OF(always); i++) add_word(&slurm, "%s", always[i]);
    int64_t cores = getenv("SLURM_NTASKS") ? 1 : number_in("SLURM_CPUS_ON_NODE", 1);
    add_word(&slurm, "--cpus-per-task=%" PRId64, number_in("SLURM_CPUS_PER_TASK", cores));
    add_shares(&slurm, (tasks - 1) / nodes + 1, may_use_gpu);
    return slurm;
}

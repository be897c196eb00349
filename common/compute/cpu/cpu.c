#include "common/compute/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/arena.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/cpu/convolve.h"
#include "common/compute/cpu/gemm.h"
#include "common/compute/cpu/sums.h"

// A launch is shared in tasks of at least this many cells, once there are enough to repay a helper.
enum { CELLS_PER_TASK = 1 << 14, MIN_SHARED_CELLS = 1 << 15, TASKS_PER_THREAD = 4 };

// Rows of one cell are cut between whole vectors and cache lines.
enum { ROWS_TOGETHER = 16 };

// In multiply-adds. A smaller fork is not worth a helper. A larger one would leave any third thread
// idle, while its operations are large enough to be shared one by one.
enum { MIN_FORK_WORK = 1 << 18, MAX_FORK_WORK = 1 << 26 };

typedef struct {
    Device device; // first, so that a Device is its Cpu
    Isa isa;
    Pool *pool;
    Scratch *scratch; // [threads]
    Mark last_mark;
    double mark_seconds[DEVICE_MARKS];
} Cpu;

static Cpu *cpu_of(Device *device) { return (Cpu *)device; }

static void cpu_close(Device *device) {
    Cpu *cpu = cpu_of(device);
    pool_free(cpu->pool);
    if (cpu->scratch) host_allocator.release(host_allocator.context, cpu->scratch);
    free(cpu);
}

static bool cpu_check(Device *device, Error *err) {
    (void)device, (void)err;
    return true;
}

static size_t cpu_memory_free(Device *device) {
    (void)device;
    return host_memory_available();
}

static void *cpu_allocate(Device *device, MemoryKind kind, size_t bytes) {
    (void)device, (void)kind;
    return host_allocator.allocate(host_allocator.context, bytes);
}

static void cpu_release(Device *device, MemoryKind kind, void *memory) {
    (void)device, (void)kind;
    host_allocator.release(host_allocator.context, memory);
}

static void cpu_copy(Device *device, void *to, const void *from, size_t bytes) {
    (void)device;
    if (bytes) memcpy(to, from, bytes);
}

static const void *cpu_upload(Device *device, const void *host, size_t bytes) {
    (void)device;
    CHECK(bytes <= DEVICE_UPLOAD_BYTES);
    return host;
}

static Mark cpu_mark(Device *device) {
    Cpu *cpu = cpu_of(device);
    cpu->mark_seconds[++cpu->last_mark % DEVICE_MARKS] = host_seconds();
    return cpu->last_mark;
}

static bool cpu_reached(Device *device, Mark mark) { return mark <= cpu_of(device)->last_mark; }

static void cpu_wait(Device *device, Mark mark) { CHECK(cpu_reached(device, mark)); }

static double seconds_at(const Cpu *cpu, Mark mark) {
    CHECK(cpu->last_mark - mark < DEVICE_MARKS);
    return cpu->mark_seconds[mark % DEVICE_MARKS];
}

static double cpu_seconds_between(Device *device, Mark first, Mark last) {
    return seconds_at(cpu_of(device), last) - seconds_at(cpu_of(device), first);
}

static void cpu_repeat(Device *device, Routine *routine) {
    (void)device;
    routine->body(routine->context);
}

static void branch_task(const void *context, int task, int worker) {
    (void)worker;
    const Fork *fork = context;
    fork->branches[task](fork->context);
}

static void cpu_fork(Device *device, const Fork *fork) {
    Pool *pool = cpu_of(device)->pool;
    bool too_large = fork->multiply_adds > MAX_FORK_WORK && pool_threads(pool) > 2;
    if (fork->multiply_adds >= MIN_FORK_WORK && !too_large)
        pool_run(pool, branch_task, fork, COUNT_OF(fork->branches));
    else
        for (int i = 0; i < COUNT_OF(fork->branches); i++) branch_task(fork, i, 0);
}

typedef struct {
    KernelLoop *loop;
    const void *args;
    int rows, columns, rows_per_task;
} Launch;

static void launch_task(const void *context, int task, int worker) {
    (void)worker;
    const Launch *launch = context;
    int begin = task * launch->rows_per_task;
    int end = begin + MIN(launch->rows_per_task, launch->rows - begin);
    launch->loop(launch->args, begin, end, launch->columns);
}

static void cpu_launch(Device *device, const Kernel *kernel, int rows, int columns,
                       const void *args) {
    Cpu *cpu = cpu_of(device);
    KernelLoop *loop = kernel->loops[cpu->isa];
    int64_t cells = (int64_t)rows * columns;
    if (cells < MIN_SHARED_CELLS || pool_free_threads(cpu->pool) == 1) {
        loop(args, 0, rows, columns);
        return;
    }
    int64_t tasks = MIN(cells / CELLS_PER_TASK & -2, TASKS_PER_THREAD * pool_threads(cpu->pool));
    int64_t whole = columns == 1 ? ROWS_TOGETHER : 1;
    Launch launch = {loop, args, rows, columns, (int)round_up(ceil_div(rows, tasks), whole)};
    pool_run(cpu->pool, launch_task, &launch, (int)ceil_div(rows, launch.rows_per_task));
}

static void cpu_gemm(Device *device, const Gemm *gemm) {
    Cpu *cpu = cpu_of(device);
    gemm_run(gemm, cpu->isa, cpu->pool, cpu->scratch);
}

static int64_t cpu_convolution_workspace(Device *device, const Convolution *convolution) {
    return convolve_workspace(convolution, pool_threads(cpu_of(device)->pool));
}

static void cpu_convolve(Device *device, const Convolution *convolution) {
    convolve_run(convolution, cpu_of(device)->isa, cpu_of(device)->pool);
}

static void cpu_sum_rows(Device *device, float *out, const float *x, int rows, int columns) {
    sums_of_rows(cpu_of(device)->isa, cpu_of(device)->pool, out, x, rows, columns);
}

static void cpu_sum_squares(Device *device, float *out, const float *x, int64_t count) {
    *out = sums_of_squares(cpu_of(device)->isa, cpu_of(device)->pool, x, count);
}

static const Device cpu_table = {
    .name = "cpu",
    .is_host = true,
    .close = cpu_close,
    .check = cpu_check,
    .memory_free = cpu_memory_free,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .copy = cpu_copy,
    .upload = cpu_upload,
    .write = cpu_copy,
    .read = cpu_copy,
    .mark = cpu_mark,
    .reached = cpu_reached,
    .wait = cpu_wait,
    .seconds_between = cpu_seconds_between,
    .repeat = cpu_repeat,
    .fork = cpu_fork,
    .launch = cpu_launch,
    .gemm = cpu_gemm,
    .convolution_workspace = cpu_convolution_workspace,
    .convolve = cpu_convolve,
    .sum_rows = cpu_sum_rows,
    .sum_squares = cpu_sum_squares,
};

Device *cpu_open(Isa isa, int threads, Error *err) {
    CHECK(isa <= cpu_best_isa() && threads >= 1);
    Cpu *cpu = NEW(Cpu);
    cpu->device = cpu_table;
    cpu->isa = isa;
    text_format(cpu->device.details, sizeof cpu->device.details, "%s, %d thread%s",
                cpu_isa_name(isa), threads, threads == 1 ? "" : "s");
    cpu->scratch = cpu_allocate(&cpu->device, MEMORY_DEVICE, (size_t)threads * sizeof(Scratch));
    if (cpu->scratch)
        cpu->pool = pool_new(threads, err);
    else
        error_set(err, EXIT_FAILED, "not enough memory for %d threads", threads);
    if (cpu->pool) return &cpu->device;
    cpu_close(&cpu->device);
    return NULL;
}

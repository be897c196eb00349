#include "common/compute/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/arena.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/bf16.h"
#include "common/compute/cpu/convolve.h"
#include "common/compute/cpu/gemm.h"
#include "common/compute/cpu/sums.h"

// A launch is shared in tasks of at least this many cells, once there are enough to repay a helper.
enum { CELLS_PER_TASK = 1 << 14, MIN_SHARED_CELLS = 1 << 15, TASKS_PER_THREAD = 4 };

// Where two threads each run one network, the optimizer's step is cut in two much sooner: weights
// then stay in the cache of the thread that uses them.
enum { MIN_HALVED_CELLS = 1 << 13 };

// Rows of one cell are cut between whole vectors and cache lines.
enum { ROWS_TOGETHER = 16 };

// In multiply-adds. A smaller fork is not worth a helper. A larger one would leave any third thread
// idle, while its operations are large enough to be shared one by one.
enum { MIN_FORK_WORK = 1 << 18, MAX_FORK_WORK = 1 << 26 };

typedef struct {
    Device device; // first, so that a Device is its Cpu
    Isa isa;
    Arithmetic arithmetic;
    Pool *pool;
    Scratch *scratch;                                 // [threads]
    double planned, rounded[ARITHMETIC_BF16_AMX + 1]; // multiply-adds: see cpu_rounded_share
    Bf16Engine bf16;                                  // unused in fp32
    bool has_forked;                                  // two threads have had a network each
    Mark last_mark;
    double mark_seconds[DEVICE_MARKS];
} Cpu;

static Cpu *cpu_of(Device *device) { return (Cpu *)device; }

static void cpu_close(Device *device) {
    Cpu *cpu = cpu_of(device);
    pool_free(cpu->pool);
    if (cpu->scratch) host_allocator.release(host_allocator.context, cpu->scratch);
    if (cpu->bf16.scratch) host_allocator.release(host_allocator.context, cpu->bf16.scratch);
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

// One core cannot draw all that the memory can deliver.
enum { COPY_TASK_BYTES = 512 << 10 };

typedef struct {
    char *to;
    const char *from;
    size_t bytes;
} CpuCopy;

static void copy_task(const void *context, int task, int worker) {
    (void)worker;
    const CpuCopy *copy = context;
    size_t first = (size_t)task * COPY_TASK_BYTES;
    memcpy(copy->to + first, copy->from + first, MIN(COPY_TASK_BYTES, copy->bytes - first));
}

static void cpu_copy_shared(Device *device, void *to, const void *from, size_t bytes) {
    pool_run(cpu_of(device)->pool, copy_task, &(CpuCopy){to, from, bytes},
             (int)ceil_div((int64_t)bytes, COPY_TASK_BYTES));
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

static void cpu_repeat(Device *device, DeviceGraph *graph) {
    if (!device->abandoned || !device->abandoned()) graph->body(graph->context);
}

static void branch_task(const void *context, int task, int worker) {
    (void)worker;
    const Fork *fork = context;
    fork->branches[task](fork->context);
}

void cpu_run_tasks(Device *device, PoolTask *task, const void *context, int count) {
    Cpu *cpu = cpu_of(device);
    if (pool_free_threads(cpu->pool) > 1) cpu->has_forked = true;
    pool_run(cpu->pool, task, context, count);
}

static void cpu_fork(Device *device, const Fork *fork) {
    Pool *pool = cpu_of(device)->pool;
    bool too_large = fork->multiply_adds > MAX_FORK_WORK && pool_threads(pool) > 2;
    if (fork->multiply_adds >= MIN_FORK_WORK && !too_large)
        cpu_run_tasks(device, branch_task, fork, COUNT_OF(fork->branches));
    else
        for (int i = 0; i < COUNT_OF(fork->branches); i++) branch_task(fork, i, 0);
}

int cpu_threads(const Device *device) {
    return device->fork == cpu_fork ? pool_threads(((const Cpu *)device)->pool) : 0;
}

void cpu_continue_product(Device *device, const Gemm *part) {
    gemm_continue(part, cpu_of(device)->isa, cpu_of(device)->scratch);
}

typedef struct {
    KernelLoop *loop;
    const void *args;
    int rows, columns, rows_per_task;
} CpuLaunch;

static void launch_task(const void *context, int task, int worker) {
    (void)worker;
    const CpuLaunch *launch = context;
    int begin = task * launch->rows_per_task;
    int end = begin + MIN(launch->rows_per_task, launch->rows - begin);
    launch->loop(launch->args, begin, end, launch->columns);
}

static void cpu_launch(Device *device, const Kernel *kernel, int rows, int columns,
                       const void *args) {
    Cpu *cpu = cpu_of(device);
    KernelLoop *loop = kernel->loops[cpu->isa];
    int64_t cells = (int64_t)rows * columns;
    int least = cpu->has_forked && columns == 1 ? MIN_HALVED_CELLS : MIN_SHARED_CELLS;
    if (cells < least || pool_free_threads(cpu->pool) == 1) {
        loop(args, 0, rows, columns);
        return;
    }
    int64_t tasks = MIN(cells / CELLS_PER_TASK & -2, TASKS_PER_THREAD * pool_threads(cpu->pool));
    tasks = MAX(tasks, 2);
    int64_t whole = columns == 1 ? ROWS_TOGETHER : 1;
    CpuLaunch launch = {loop, args, rows, columns, (int)round_up(ceil_div(rows, tasks), whole)};
    pool_run(cpu->pool, launch_task, &launch, (int)ceil_div(rows, launch.rows_per_task));
}

static void cpu_gemm(Device *device, const Gemm *gemm) {
    Cpu *cpu = cpu_of(device);
    if (cpu->arithmetic != ARITHMETIC_FP32 && cpu_rounds_product(gemm->m, gemm->n, gemm->k))
        bf16_gemm(&cpu->bf16, gemm);
    else
        gemm_run(gemm, cpu->isa, cpu->pool, cpu->scratch);
}

static void cpu_plan_gemm(Device *device, const Gemm *gemm) {
    Cpu *cpu = cpu_of(device);
    double work = (double)gemm->ensemble_size * gemm->m * gemm->n * gemm->k;
    cpu->planned += work;
    if (!cpu_rounds_product(gemm->m, gemm->n, gemm->k)) return;
    cpu->rounded[ARITHMETIC_BF16_PAIRS] += work;
    cpu->rounded[ARITHMETIC_BF16_AMX] += work;
}

static void plan_convolution(Cpu *cpu, const Convolution *convolution) {
    const ImageWindow *window = &convolution->window;
    double work = (double)convolution->rows * window->out.height * window->out.width *
                  window->out.channels * window_patch_size(window);
    cpu->planned += work;
    for (int i = 0; i < COUNT_OF(cpu->rounded); i++)
        if (cpu_rounds_convolution((Arithmetic)i, window)) cpu->rounded[i] += work;
}

double cpu_rounded_share(Device *device, Arithmetic arithmetic) {
    const Cpu *cpu = cpu_of(device);
    return cpu->rounded[arithmetic] / MAX(cpu->planned, 1);
}

static int64_t cpu_convolution_workspace(Device *device, const Convolution *convolution) {
    if (convolution->kind == CONVOLVE_FORWARD) plan_convolution(cpu_of(device), convolution);
    int threads = pool_threads(cpu_of(device)->pool);
    if (cpu_rounds_convolution(cpu_of(device)->arithmetic, &convolution->window))
        return bf16_convolve_workspace(convolution, threads);
    return convolve_workspace(convolution, threads);
}

static void cpu_convolve(Device *device, const Convolution *convolution) {
    Cpu *cpu = cpu_of(device);
    if (cpu_rounds_convolution(cpu->arithmetic, &convolution->window))
        bf16_convolve(&cpu->bf16, convolution);
    else
        convolve_run(convolution, cpu->isa, cpu->pool);
}

bool cpu_stacks(Device *device, const ImageWindow *window) {
    return cpu_threads(device) && cpu_rounds_convolution(cpu_of(device)->arithmetic, window);
}

int64_t cpu_stack_workspace(Device *device, const ConvolutionStack *stack) {
    return bf16_stack_workspace(&cpu_of(device)->bf16, stack);
}

void cpu_stack_forward(Device *device, const ConvolutionStack *stack, int kept_rows) {
    bf16_stack_forward(&cpu_of(device)->bf16, stack, kept_rows);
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
    .copy = cpu_copy_shared,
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
    .plan_gemm = cpu_plan_gemm,
    .convolution_workspace = cpu_convolution_workspace,
    .convolve = cpu_convolve,
    .sum_rows = cpu_sum_rows,
    .sum_squares = cpu_sum_squares,
};

Device *cpu_open(Isa isa, int threads, Error *err) {
    return cpu_open_with(isa, ARITHMETIC_FP32, threads, err);
}

Device *cpu_open_with(Isa isa, Arithmetic arithmetic, int threads, Error *err) {
    CHECK(isa <= cpu_best_isa() && threads >= 1);
    CHECK(arithmetic != ARITHMETIC_BF16_AMX || cpu_best_bf16(isa) == arithmetic);
    bool rounds = arithmetic != ARITHMETIC_FP32;
    Cpu *cpu = NEW(Cpu);
    cpu->device = cpu_table;
    cpu->isa = isa;
    cpu->arithmetic = arithmetic;
    text_copy(cpu->device.arithmetic, DEVICE_ARITHMETIC_SIZE, cpu_arithmetic_name(arithmetic));
    text_format(cpu->device.details, sizeof cpu->device.details, "%s, %s%s%d thread%s",
                cpu_isa_name(isa), rounds ? cpu_arithmetic_name(arithmetic) : "",
                rounds ? ", " : "", threads, threads == 1 ? "" : "s");
    cpu->scratch = cpu_allocate(&cpu->device, MEMORY_DEVICE, (size_t)threads * sizeof(Scratch));
    Bf16Scratch *bf16_scratch =
        rounds ? cpu_allocate(&cpu->device, MEMORY_DEVICE, bf16_scratch_bytes(threads)) : NULL;
    if (cpu->scratch && (bf16_scratch || !rounds))
        cpu->pool = pool_new(threads, err);
    else
        error_set(err, EXIT_FAILED, "not enough memory for %d threads", threads);
    if (rounds)
        cpu->bf16 = (Bf16Engine){isa, bf16_tiles_for(isa, arithmetic), cpu->pool, bf16_scratch};
    if (cpu->pool) return &cpu->device;
    cpu_close(&cpu->device);
    return NULL;
}

#include "tests/support/lazy_device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/buffer.h"
#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"

enum { MAX_ARGUMENT_BYTES = 512, MAX_RECORDINGS = 8, ALIGNMENT = 64 };

typedef enum {
    OP_COPY,
    OP_MARK,
    OP_REPEAT,
    OP_LAUNCH,
    OP_GEMM,
    OP_CONVOLVE,
    OP_SUM_ROWS,
    OP_SUM_SQUARES
} OpKind;

typedef struct {
    OpKind kind;
    void *to;
    const void *from; // or the kernel, or the recording
    int64_t count;
    int rows, columns;
    union {
        Gemm gemm;
        Convolution convolution;
        char args[MAX_ARGUMENT_BYTES];
    };
} QueuedOp;

typedef struct {
    Device device; // first, so that a Device is its Lazy
    Device *cpu;
    uint8_t *memory; // the upload buffer, then what is allocated
    size_t memory_size, memory_used;
    Buffer queue, recordings[MAX_RECORDINGS]; // of QueuedOp
    Buffer *target;                           // the one that takes new operations
    size_t done_bytes;                        // of the queue
    int recording_count, stalls;
    Mark last_mark, reached_mark;
    double clock, mark_seconds[DEVICE_MARKS];
} Lazy;

static Lazy *lazy_of(Device *device) { return (Lazy *)device; }

// For what a recording cannot hold.
static Lazy *not_recording(Device *device) {
    Lazy *lazy = lazy_of(device);
    CHECK(lazy->target == &lazy->queue);
    return lazy;
}

static void open_memory(Lazy *lazy, bool open) {
    CHECK(mprotect(lazy->memory, lazy->memory_size, open ? PROT_READ | PROT_WRITE : PROT_NONE) ==
          0);
}

static void enqueue(Device *device, QueuedOp op) {
    buffer_add(lazy_of(device)->target, &op, sizeof op);
}

static void compute(Device *cpu, const QueuedOp *op) {
    switch (op->kind) {
    case OP_COPY: cpu->copy(cpu, op->to, op->from, (size_t)op->count); break;
    case OP_LAUNCH: cpu->launch(cpu, op->from, op->rows, op->columns, op->args); break;
    case OP_GEMM: cpu->gemm(cpu, &op->gemm); break;
    case OP_CONVOLVE: cpu->convolve(cpu, &op->convolution); break;
    case OP_SUM_ROWS: cpu->sum_rows(cpu, op->to, op->from, op->rows, op->columns); break;
    case OP_SUM_SQUARES: cpu->sum_squares(cpu, op->to, op->from, op->count); break;
    default: CHECK(false);
    }
}

static void run(Lazy *lazy, const QueuedOp *op) {
    if (op->kind == OP_MARK) {
        lazy->mark_seconds[++lazy->reached_mark % DEVICE_MARKS] = lazy->clock;
    } else if (op->kind == OP_REPEAT) {
        const Buffer *recording = op->from;
        for (size_t at = 0; at < recording->size; at += sizeof(QueuedOp))
            compute(lazy->cpu, (const QueuedOp *)(recording->data + at));
        lazy->clock += 1;
    } else {
        compute(lazy->cpu, op);
    }
}

static void lazy_close(Device *device) {
    Lazy *lazy = lazy_of(device);
    buffer_free(&lazy->queue);
    for (int i = 0; i < lazy->recording_count; i++) buffer_free(&lazy->recordings[i]);
    CHECK(munmap(lazy->memory, lazy->memory_size) == 0);
    lazy->cpu->close(lazy->cpu);
    free(lazy);
}

static bool lazy_check(Device *device, Error *err) {
    Device *cpu = lazy_of(device)->cpu;
    return cpu->check(cpu, err);
}

static size_t lazy_memory_free(Device *device) {
    return lazy_of(device)->memory_size - lazy_of(device)->memory_used;
}

static void *lazy_allocate(Device *device, MemoryKind kind, size_t bytes) {
    Lazy *lazy = not_recording(device);
    if (kind == MEMORY_SHARED) return lazy->cpu->allocate(lazy->cpu, kind, bytes);
    size_t taken = (size_t)round_up((int64_t)bytes, ALIGNMENT);
    if (taken > lazy_memory_free(device)) return NULL;
    lazy->memory_used += taken;
    return lazy->memory + lazy->memory_used - taken;
}

static void lazy_release(Device *device, MemoryKind kind, void *memory) {
    Lazy *lazy = not_recording(device);
    CHECK(lazy->done_bytes == lazy->queue.size);
    if (kind == MEMORY_SHARED) lazy->cpu->release(lazy->cpu, kind, memory);
}

static void lazy_copy(Device *device, void *to, const void *from, size_t bytes) {
    enqueue(device, (QueuedOp){.kind = OP_COPY, .to = to, .from = from, .count = (int64_t)bytes});
}

static const void *lazy_upload(Device *device, const void *host, size_t bytes) {
    Lazy *lazy = not_recording(device);
    CHECK(bytes <= DEVICE_UPLOAD_BYTES);
    lazy_copy(device, lazy->memory, host, bytes);
    return lazy->memory;
}

static void copy_at_once(Device *device, void *to, const void *from, size_t bytes) {
    open_memory(not_recording(device), true);
    memcpy(to, from, bytes);
    open_memory(lazy_of(device), false);
}

static Mark lazy_mark(Device *device) {
    enqueue(device, (QueuedOp){.kind = OP_MARK});
    return ++not_recording(device)->last_mark;
}

static bool lazy_reached(Device *device, Mark mark) {
    return mark <= not_recording(device)->reached_mark;
}

static void lazy_wait(Device *device, Mark mark) {
    Lazy *lazy = not_recording(device);
    CHECK(mark <= lazy->last_mark);
    if (lazy_reached(device, mark)) return;
    lazy->stalls++;
    open_memory(lazy, true);
    for (; lazy->reached_mark < mark; lazy->done_bytes += sizeof(QueuedOp))
        run(lazy, (const QueuedOp *)(lazy->queue.data + lazy->done_bytes));
    open_memory(lazy, false);
}

static double lazy_seconds_between(Device *device, Mark first, Mark last) {
    Lazy *lazy = not_recording(device);
    CHECK(lazy_reached(device, last) && lazy->last_mark - first < DEVICE_MARKS);
    return lazy->mark_seconds[last % DEVICE_MARKS] - lazy->mark_seconds[first % DEVICE_MARKS];
}

static void lazy_repeat(Device *device, DeviceGraph *graph) {
    Lazy *lazy = not_recording(device);
    if (!graph->recording) {
        CHECK(lazy->recording_count < MAX_RECORDINGS);
        graph->recording = lazy->target = &lazy->recordings[lazy->recording_count++];
        graph->body(graph->context);
        lazy->target = &lazy->queue;
    }
    enqueue(device, (QueuedOp){.kind = OP_REPEAT, .from = graph->recording});
}

static void lazy_launch(Device *device, const Kernel *kernel, int rows, int columns,
                        const void *args) {
    QueuedOp op = {.kind = OP_LAUNCH, .from = kernel, .rows = rows, .columns = columns};
    CHECK(rows > 0 && columns > 0 && kernel->args_size <= sizeof op.args);
    memcpy(op.args, args, kernel->args_size);
    enqueue(device, op);
}

static void lazy_gemm(Device *device, const Gemm *gemm) {
    enqueue(device, (QueuedOp){.kind = OP_GEMM, .gemm = *gemm});
}

static int64_t lazy_convolution_workspace(Device *device, const Convolution *convolution) {
    Device *cpu = lazy_of(device)->cpu;
    return cpu->convolution_workspace(cpu, convolution);
}

static void lazy_convolve(Device *device, const Convolution *convolution) {
    enqueue(device, (QueuedOp){.kind = OP_CONVOLVE, .convolution = *convolution});
}

static void lazy_sum_rows(Device *device, float *out, const float *x, int rows, int columns) {
    enqueue(
        device,
        (QueuedOp){.kind = OP_SUM_ROWS, .to = out, .from = x, .rows = rows, .columns = columns});
}

static void lazy_sum_squares(Device *device, float *out, const float *x, int64_t count) {
    enqueue(device, (QueuedOp){.kind = OP_SUM_SQUARES, .to = out, .from = x, .count = count});
}

static void lazy_fork(Device *device, const Fork *fork) {
    (void)device;
    fork->branches[1](fork->context);
    fork->branches[0](fork->context);
}

static const Device lazy_table = {
    .name = "lazy",
    .close = lazy_close,
    .check = lazy_check,
    .memory_free = lazy_memory_free,
    .allocate = lazy_allocate,
    .release = lazy_release,
    .copy = lazy_copy,
    .upload = lazy_upload,
    .write = copy_at_once,
    .read = copy_at_once,
    .mark = lazy_mark,
    .reached = lazy_reached,
    .wait = lazy_wait,
    .seconds_between = lazy_seconds_between,
    .repeat = lazy_repeat,
    .fork = lazy_fork,
    .launch = lazy_launch,
    .gemm = lazy_gemm,
    .convolution_workspace = lazy_convolution_workspace,
    .convolve = lazy_convolve,
    .sum_rows = lazy_sum_rows,
    .sum_squares = lazy_sum_squares,
};

Device *lazy_device_open(size_t device_memory) {
    Error err;
    Lazy *lazy = NEW(Lazy);
    lazy->device = lazy_table;
    lazy->cpu = cpu_open(cpu_best_isa(), 1, &err);
    lazy->memory_used = DEVICE_UPLOAD_BYTES;
    lazy->memory_size = DEVICE_UPLOAD_BYTES + device_memory;
    lazy->memory = mmap(NULL, lazy->memory_size, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    lazy->target = &lazy->queue;
    CHECK(lazy->cpu && lazy->memory != MAP_FAILED);
    return &lazy->device;
}

int lazy_device_stalls(const Device *device) { return ((const Lazy *)device)->stalls; }

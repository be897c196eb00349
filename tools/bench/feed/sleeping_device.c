// A stand-in for the CUDA back end that computes nothing. Like a card, it takes work without
// waiting, and each update or transfer moves the time at which it will be idle. A mark is such a
// time. FEED_UPDATE_MS gives the length of an update.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/compute/cuda/backend.h"

static const double BUS_BYTES_PER_SECOND = 25e9; // half of what PCIe 5 allows
enum { LARGE_BYTES = 1 << 20 };                  // only weights are copied in such pieces

static double update_seconds, idle_at;
static int64_t updates;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void occupy(double seconds) { idle_at = fmax(idle_at, now()) + seconds; }

static Mark mark(Device *device) {
    (void)device;
    occupy(0);
    return (Mark)(1e9 * idle_at);
}

static bool reached(Device *device, Mark point) {
    (void)device;
    return 1e9 * now() >= (double)point;
}

static void wait_for(Device *device, Mark point) {
    struct timespec due = {(time_t)(point / 1000000000), (long)(point % 1000000000)};
    while (!reached(device, point)) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static double seconds_between(Device *device, Mark first, Mark last) {
    (void)device;
    return 1e-9 * (double)(last - first);
}

static void copy_at_once(Device *device, void *to, const void *from, size_t bytes) {
    (void)device;
    memcpy(to, from, bytes);
}

// Weights that have not changed are not sent to the actors, so each copy of them differs.
static void copy(Device *device, void *to, const void *from, size_t bytes) {
    occupy((double)bytes / BUS_BYTES_PER_SECOND);
    copy_at_once(device, to, from, bytes);
    if (bytes >= LARGE_BYTES) *(float *)to = 1e-9f * (float)updates;
}

static const void *upload(Device *device, const void *host, size_t bytes) {
    (void)device;
    occupy((double)bytes / BUS_BYTES_PER_SECOND);
    return host;
}

static void repeat(Device *device, DeviceGraph *graph) {
    (void)device;
    graph->body(graph->context);
}

// Only the kernels that count updates are run. Each update has one accumulator_update.
static void launch(Device *device, const Kernel *kernel, int rows, int columns, const void *args) {
    (void)device;
    if (strncmp(kernel->name, "accumulator_", strlen("accumulator_")) != 0) return;
    kernel->loops[ISA_PORTABLE](args, 0, rows, columns);
    if (strcmp(kernel->name, "accumulator_update") != 0) return;
    updates++;
    occupy(update_seconds);
}

static void *allocate(Device *device, MemoryKind kind, size_t bytes) {
    (void)device, (void)kind;
    return calloc(1, bytes);
}

static void release(Device *device, MemoryKind kind, void *memory) {
    (void)device, (void)kind;
    free(memory);
}

static size_t memory_free(Device *device) {
    (void)device;
    return (size_t)80e9;
}

static bool check(Device *device, Error *err) {
    (void)device, (void)err;
    return true;
}

static int64_t no_workspace(Device *device, const Convolution *convolution) {
    (void)device, (void)convolution;
    return 0;
}

static void close_device(Device *device) { (void)device; }
static void skip_gemm(Device *device, const Gemm *gemm) { (void)device, (void)gemm; }
static void skip_convolve(Device *device, const Convolution *work) { (void)device, (void)work; }

static void skip_sum_rows(Device *device, float *out, const float *x, int rows, int columns) {
    (void)device, (void)out, (void)x, (void)rows, (void)columns;
}

static void skip_sum_squares(Device *device, float *out, const float *x, int64_t count) {
    (void)device, (void)out, (void)x, (void)count;
}

static Device *open_device(const CudaOptions *options, Error *err) {
    (void)options, (void)err;
    static Device device = {
        .name = "cuda:0",
        .details = "a stand-in that only sleeps",
        .close = close_device,
        .check = check,
        .memory_free = memory_free,
        .allocate = allocate,
        .release = release,
        .copy = copy,
        .upload = upload,
        .write = copy_at_once,
        .read = copy_at_once,
        .mark = mark,
        .reached = reached,
        .wait = wait_for,
        .seconds_between = seconds_between,
        .repeat = repeat,
        .launch = launch,
        .gemm = skip_gemm,
        .convolution_workspace = no_workspace,
        .convolve = skip_convolve,
        .sum_rows = skip_sum_rows,
        .sum_squares = skip_sum_squares,
    };
    const char *milliseconds = getenv("FEED_UPDATE_MS");
    update_seconds = milliseconds ? strtod(milliseconds, NULL) / 1000 : 0;
    return &device;
}

const CudaBackend rondo_cuda_backend = {CUDA_BACKEND_VERSION, sizeof(Device), open_device};

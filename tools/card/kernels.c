// The time of each operation of an update. Without graphs, the card's table is patched so that each
// operation runs alone between two marks. The step's process ends afterwards, so nothing is undone.
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/card/parts.h"

enum { MAX_OPERATIONS = 256, TIMED_ROUNDS = 2 };

typedef struct {
    char name[80];
    int64_t calls;
    double seconds;
} TimedOperation;

static Device original;
static TimedOperation operations[MAX_OPERATIONS];
static int operation_count;
static int depth; // an operation may be made of others, and counts once

static Mark begin(Device *device) { return depth++ ? 0 : original.mark(device); }

PRINTF_LIKE(3, 4) static void end(Device *device, Mark start, const char *format, ...) {
    if (--depth) return;
    Mark stop = original.mark(device);
    original.wait(device, stop);
    TimedOperation named = {0};
    va_list args;
    va_start(args, format);
    text_vformat(named.name, sizeof named.name, format, args);
    va_end(args);
    int i = 0;
    while (i < operation_count && !text_equal(operations[i].name, named.name)) i++;
    CHECK(i < MAX_OPERATIONS);
    if (i == operation_count) operations[operation_count++] = named;
    operations[i].calls++;
    operations[i].seconds += original.seconds_between(device, start, stop);
}

static void timed_launch(Device *device, const Kernel *kernel, int rows, int columns,
                         const void *args) {
    Mark start = begin(device);
    original.launch(device, kernel, rows, columns, args);
    end(device, start, "%s", kernel->name);
}

OperationName gemm_name(const Gemm *gemm) {
    OperationName name;
    text_format(name.text, sizeof name.text, "gemm %c%c m=%d n=%d k=%d x%d",
                gemm->a.transposed ? 'T' : 'N', gemm->b.transposed ? 'T' : 'N', gemm->m, gemm->n,
                gemm->k, gemm->ensemble_size);
    return name;
}

static void timed_gemm(Device *device, const Gemm *gemm) {
    Mark start = begin(device);
    original.gemm(device, gemm);
    end(device, start, "%s", gemm_name(gemm).text);
}

OperationName convolution_name(const Convolution *convolution) {
    static const char *const kinds[] = {[CONVOLVE_FORWARD] = "forward",
                                        [CONVOLVE_WEIGHT_GRADIENT] = "weight gradient",
                                        [CONVOLVE_INPUT_GRADIENT] = "input gradient"};
    const ImageWindow *window = &convolution->window;
    OperationName name;
    text_format(name.text, sizeof name.text, "conv %s %dx%dx%dx%d, %d filters of %dx%d",
                kinds[convolution->kind], convolution->rows, window->in.height, window->in.width,
                window->in.channels, window->out.channels, window->height, window->width);
    return name;
}

static void timed_convolve(Device *device, const Convolution *convolution) {
    Mark start = begin(device);
    original.convolve(device, convolution);
    end(device, start, "%s", convolution_name(convolution).text);
}

static void timed_sum_rows(Device *device, float *out, const float *x, int rows, int columns) {
    Mark start = begin(device);
    original.sum_rows(device, out, x, rows, columns);
    end(device, start, "sum_rows");
}

static void timed_sum_squares(Device *device, float *out, const float *x, int64_t count) {
    Mark start = begin(device);
    original.sum_squares(device, out, x, count);
    end(device, start, "sum_squares");
}

static void timed_layer_norm(Device *device, const LayerNorm *norm, int lines) {
    Mark start = begin(device);
    original.layer_norm(device, norm, lines);
    end(device, start, "layer_norm %s", norm->dy ? "backward" : "forward");
}

static void timed_copy(Device *device, void *to, const void *from, size_t bytes) {
    Mark start = begin(device);
    original.copy(device, to, from, bytes);
    end(device, start, "copy");
}

double untimed_between(Device *device, Mark first, Mark last) {
    (void)device, (void)first, (void)last;
    return 0;
}

static void time_operations(Device *device) {
    original = *device;
    device->launch = timed_launch;
    device->gemm = timed_gemm;
    device->convolve = timed_convolve;
    device->sum_rows = timed_sum_rows;
    device->sum_squares = timed_sum_squares;
    device->layer_norm = timed_layer_norm;
    device->copy = timed_copy;
    device->branch = NULL; // marks are for the main stream
    device->seconds_between = untimed_between;
}

static int longest_first(const void *a, const void *b) {
    double first = ((const TimedOperation *)a)->seconds,
           second = ((const TimedOperation *)b)->seconds;
    return (first < second) - (first > second);
}

static void print_operations(const char *name, double updates) {
    double total = 0;
    for (int i = 0; i < operation_count; i++) total += operations[i].seconds;
    qsort(operations, (size_t)operation_count, sizeof *operations, longest_first);
    printf("\n%-62s %7s %12.1f\n", name, "", 1e6 * total / updates);
    for (const TimedOperation *each = operations; each < operations + operation_count; each++)
        printf("  %-60s %7.2f %12.1f\n", each->name, (double)each->calls / updates,
               1e6 * each->seconds / updates);
}

static StepResult time_kernels(const Step *step, Error *err) {
    CardWorkload sized;
    card_workload(&sized, step->request, step->index);
    Device *device = step_open_card(step, false, err);
    SyntheticRun run;
    RoundResult result = {0};
    if (!device || !synthetic_run_open(&run, &sized.workload, device, err) ||
        !synthetic_run_train(&run, &result, 1, err))
        return STEP_FAILED;
    int64_t before = result.updates;
    time_operations(device);
    if (!synthetic_run_train(&run, &result, TIMED_ROUNDS, err)) return STEP_FAILED;
    print_operations(sized.workload.name, (double)(result.updates - before));
    return STEP_PASSED;
}

const CardPart kernels_part = {
    .title = "Each operation",
    .preface = "Calls and microseconds for each update, with its share of a round's other work. "
               "Each ran alone\nand without a graph, so its time includes its launch.\n",
    .seconds = 35,
    .body = time_kernels,
    .step_name = card_main_workload_name,
};

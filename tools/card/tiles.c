// The time of each convolution and product of an update, on each tile of the tensor-core kernels
// and on the plain path. The card is opened once for each, and all of them share its memory. These
// operations write only their outputs, so an update can repeat one just before it gives it.
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/compute/cuda/loader.h"
#include "common/compute/cuda/tile_shapes.h"
#include "tools/card/parts.h"

enum { MAX_SHAPES = 256, REPEATS = 10 };
enum { CHOSEN = 0, PLAIN = CUDA_TILE_COUNT + 1, CANDIDATES }; // the tiles are in between

typedef struct {
    Device *device;
    const Gemm *gemm; // or else
    const Convolution *convolution;
    int repeats;
} Repeated;

static Device original, *candidates[CANDIDATES];
static OperationName timed[MAX_SHAPES];
static int timed_count, repeats;

static void give_repeatedly(void *context) {
    const Repeated *r = context;
    for (int i = 0; i < r->repeats; i++) {
        if (r->gemm) r->device->gemm(r->device, r->gemm);
        if (!r->gemm) r->device->convolve(r->device, r->convolution);
    }
}

// The first run records the graph and loads the kernels.
static double seconds_on(Device *device, Repeated operation) {
    operation.device = device, operation.repeats = repeats;
    DeviceGraph graph = {.body = give_repeatedly, .context = &operation};
    device->repeat(device, &graph);
    Mark start = device->mark(device);
    device->repeat(device, &graph);
    Mark stop = device->mark(device);
    device->wait(device, stop);
    return device->seconds_between(device, start, stop) / repeats;
}

static void time_candidates(Device *device, OperationName name, Repeated operation) {
    for (int i = 0; i < timed_count; i++)
        if (text_equal(timed[i].text, name.text)) return;
    CHECK(timed_count < MAX_SHAPES);
    timed[timed_count++] = name;
    device_finish(device);
    printf("  %-60s", name.text);
    for (int i = 0; i < CANDIDATES; i++)
        printf(" %8.1f", 1e6 * seconds_on(candidates[i], operation));
    printf("\n");
}

static void timed_gemm(Device *device, const Gemm *gemm) {
    time_candidates(device, gemm_name(gemm), (Repeated){.gemm = gemm});
    original.gemm(device, gemm);
}

static void timed_convolve(Device *device, const Convolution *convolution) {
    time_candidates(device, convolution_name(convolution), (Repeated){.convolution = convolution});
    original.convolve(device, convolution);
}

static bool open_candidates(const Device *device, Error *err) {
    CudaOptions options = {
        .card = (int)strtol(strchr(device->name, ':') + 1, NULL, 10), .tf32 = true, .graphs = true};
    for (int i = 0; i < CANDIDATES; i++) {
        options.tile = i == PLAIN ? 0 : i;
        options.arithmetic = i == PLAIN ? CUDA_PLAIN_ARITHMETIC : NULL;
        candidates[i] = cuda_open(&options, err);
        if (!candidates[i]) return false;
    }
    return true;
}

static void print_heading(const char *name) {
    printf("\n%-62s %8s", name, "chosen");
    for (int i = 0; i < CUDA_TILE_COUNT; i++)
        printf(" %5dx%-2d", CUDA_TILES[i].rows, CUDA_TILES[i].columns);
    printf(" %8s\n", "plain");
}

// The step's process ends afterwards, so nothing is undone.
static StepResult time_tiles(const Step *step, Error *err) {
    CardWorkload sized;
    card_workload(&sized, step->request, step->index);
    Device *device = step_open_card(step, false, err);
    if (!device) return STEP_FAILED;
    if (text_equal(device->arithmetic, CUDA_PLAIN_ARITHMETIC)) {
        error_set(err, EXIT_FAILED, "the tiles need compute capability 8.0");
        return STEP_SKIPPED;
    }
    SyntheticRun run;
    RoundResult result = {0};
    if (!open_candidates(device, err) || !synthetic_run_open(&run, &sized.workload, device, err))
        return STEP_FAILED;
    repeats = step->request->small ? 1 : REPEATS;
    original = *device;
    device->gemm = timed_gemm;
    device->convolve = timed_convolve;
    device->fork = NULL; // a branch could not be waited for
    device->seconds_between = untimed_between;
    print_heading(sized.workload.name);
    bool ran = synthetic_run_train(&run, &result, 1, err);
    for (int i = 0; ran && i < CANDIDATES; i++) ran = candidates[i]->check(candidates[i], err);
    return step_result(ran);
}

const CardPart tiles_part = {
    .title = "Tiles",
    .preface =
        "Microseconds for each shape, replayed in a graph: as a run chooses, on each tile of "
        "the tensor-core\nkernels, and on the plain path. Thin products take one kernel of "
        "their own in every column.\n",
    .seconds = 25,
    .body = time_tiles,
    .step_name = card_main_workload_name,
};

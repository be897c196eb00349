// Opens and closes a card. All that any operation needs is made here, so none of them allocates.
#include <initializer_list>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/compute/cuda/backend.h"
#include "common/compute/cuda/card.cuh"

// Non-blocking, because the legacy stream would otherwise order them, and break a capture.
static bool make_streams(Card *card) {
    for (ComputeStream &own : card->streams)
        if (!TRY(card, cudaStreamCreateWithFlags(&own.stream, cudaStreamNonBlocking)) ||
            !TRY(card, cudaEventCreateWithFlags(&own.handover, cudaEventDisableTiming)))
            return false;
    return TRY(card, cudaStreamCreateWithFlags(&card->uploads, cudaStreamNonBlocking)) &&
           TRY(card, cudaStreamCreateWithFlags(&card->downloads, cudaStreamNonBlocking)) &&
           TRY(card, cudaStreamCreateWithFlags(&card->express, cudaStreamNonBlocking));
}

// A wait for a mark sleeps and does not spin, since actors can use the core.
static bool make_marks(Card *card) {
    for (Timeline *line : {&card->compute_marks, &card->download_marks})
        for (cudaEvent_t &event : line->events)
            if (!TRY(card, cudaEventCreateWithFlags(&event, cudaEventBlockingSync))) return false;
    return TRY(card, cudaEventCreateWithFlags(&card->download_ready, cudaEventDisableTiming));
}

static bool make_buffers(Card *card) {
    for (Landing &landing : card->landings)
        if (!TRY(card, cudaMalloc(&landing.memory, DEVICE_UPLOAD_BYTES)) ||
            !TRY(card, cudaEventCreateWithFlags(&landing.filled, cudaEventDisableTiming)) ||
            !TRY(card, cudaEventCreateWithFlags(&landing.consumed, cudaEventDisableTiming)))
            return false;
    for (ComputeStream &own : card->streams)
        if (!TRY(card, cudaMalloc((void **)&own.partial_sums, PARTIAL_SUMS * sizeof(float))))
            return false;
    return TRY(card, cudaHostAlloc(&card->bounce, BOUNCE_BYTES, cudaHostAllocDefault));
}

// With a workspace of ours, cuBLAS adds no allocation to a graph and repeats its results. Setting
// the stream discards the workspace, so that comes first. The sizes are those that NVIDIA advises.
static bool make_blas(Card *card, const cudaDeviceProp *properties) {
    size_t bytes = properties->major >= 9 ? 32 << 20 : 4 << 20;
    cublasMath_t math = card->options.tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    for (ComputeStream &own : card->streams)
        if (!TRY(card, cudaMalloc(&own.blas_workspace, bytes)) ||
            !TRY(card, cublasCreate(&own.blas)) ||
            !TRY(card, cublasSetStream(own.blas, own.stream)) ||
            !TRY(card, cublasSetWorkspace(own.blas, own.blas_workspace, bytes)) ||
            !TRY(card, cublasSetMathMode(own.blas, math)))
            return false;
    card_use_stream(card, 0);
    return true;
}

// Takes a card in any state. Nobody is left to hear of a failure, so the results are dropped.
static void card_close(Device *device) {
    Card *card = card_of(device);
    (void)cudaSetDevice(card->options.card);
    const cudaStream_t streams[] = {card->uploads, card->downloads, card->express};
    for (const ComputeStream &own : card->streams)
        if (own.stream) (void)cudaStreamSynchronize(own.stream);
    for (cudaStream_t stream : streams)
        if (stream) (void)cudaStreamSynchronize(stream);

    card_free_recordings(card);
    for (const ComputeStream &own : card->streams) {
        if (own.blas) (void)cublasDestroy(own.blas);
        card_release(device, MEMORY_DEVICE, own.blas_workspace);
        card_release(device, MEMORY_DEVICE, own.partial_sums);
        if (own.handover) (void)cudaEventDestroy(own.handover);
        if (own.stream) (void)cudaStreamDestroy(own.stream);
    }
    card_release(device, MEMORY_SHARED, card->bounce);
    for (const Landing &landing : card->landings) {
        card_release(device, MEMORY_DEVICE, landing.memory);
        if (landing.filled) (void)cudaEventDestroy(landing.filled);
        if (landing.consumed) (void)cudaEventDestroy(landing.consumed);
    }
    for (const Timeline *line : {&card->compute_marks, &card->download_marks})
        for (cudaEvent_t event : line->events)
            if (event) (void)cudaEventDestroy(event);
    if (card->download_ready) (void)cudaEventDestroy(card->download_ready);
    for (cudaStream_t stream : streams)
        if (stream) (void)cudaStreamDestroy(stream);
    (void)cudaGetLastError();

    pthread_mutex_destroy(&card->express_lock);
    pthread_mutex_destroy(&card->failure_lock);
    free(card);
}

// For each operation that a DeviceGraph's body can give, and that does not merge.
template <auto operation, class... Params> static auto after_held(Device *device, Params... args) {
    card_launch_held(card_of(device));
    return operation(device, args...);
}

static void fill_table(Device *device) {
    device->close = card_close;
    device->check = card_check;
    device->memory_free = card_memory_free;
    device->allocate = card_allocate;
    device->release = card_release;
    device->copy = after_held<card_copy>;
    device->upload = card_upload;
    device->download = card_download;
    device->write = card_write;
    device->read = card_read;
    device->mark = after_held<card_mark>;
    device->reached = card_reached;
    device->wait = card_wait;
    device->seconds_between = card_seconds_between;
    device->repeat = card_repeat;
    device->fork = card_fork;
    device->branch = card_branch;
    device->launch = card_launch;
    device->gemm = card_merged_gemm;
    device->plan_gemm = card_plan_gemm;
    device->convolution_workspace = card_convolution_workspace;
    device->convolve = after_held<card_convolve>;
    device->sum_rows = card_merged_sum_rows;
    device->sum_squares = card_sum_squares;
    device->layer_norm = after_held<card_layer_norm>;
}

// The runtime is linked in, but the driver and cuBLAS are the host's. A version that cannot be had
// shows as 0.
static void describe(Card *card, const cudaDeviceProp *properties) {
    Device *device = &card->device;
    int driver = 0, major = 0, minor = 0, patch = 0;
    (void)cudaDriverGetVersion(&driver);
    (void)cublasGetProperty(MAJOR_VERSION, &major);
    (void)cublasGetProperty(MINOR_VERSION, &minor);
    (void)cublasGetProperty(PATCH_LEVEL, &patch);
    text_format(device->name, sizeof device->name, "cuda:%d", card->options.card);
    text_format(device->details, sizeof device->details,
                "%.56s, %s, sm_%d%d, CUDA %d.%d, driver for CUDA %d.%d, cuBLAS %d.%d.%d, %s%s",
                properties->name, label_bytes((double)properties->totalGlobalMem).text,
                properties->major, properties->minor, CUDART_VERSION / 1000,
                CUDART_VERSION % 1000 / 10, driver / 1000, driver % 1000 / 10, major, minor, patch,
                card->options.tf32 ? "TF32" : "FP32", card->options.graphs ? "" : ", no graphs");
}

static Device *card_open(const CudaOptions *options, Error *err) {
    cudaDeviceProp properties;
    if (!survey_card(&properties, options->card, err)) return NULL;
    Card *card = (Card *)calloc(1, sizeof(Card));
    CHECK(card && pthread_mutex_init(&card->express_lock, NULL) == 0 &&
          pthread_mutex_init(&card->failure_lock, NULL) == 0);
    card->options = *options;
    card->options.tf32 = options->tf32 && properties.major >= 8;
    bool was_plain = options->arithmetic && text_equal(options->arithmetic, CUDA_PLAIN_ARITHMETIC);
    card_use_tiles(card, card->options.tf32 && !was_plain);
    fill_table(&card->device);
    describe(card, &properties);

    if (card_enter(card) && make_streams(card) && make_marks(card) && make_buffers(card) &&
        make_blas(card, &properties))
        return &card->device;
    (void)card_check(&card->device, err);
    card_close(&card->device);
    return NULL;
}

extern "C" __attribute__((visibility("default"))) const CudaBackend rondo_cuda_backend;
const CudaBackend rondo_cuda_backend = {CUDA_BACKEND_VERSION, sizeof(Device), card_open};

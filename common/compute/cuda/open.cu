// Opens and closes a card. All that any operation needs is made here, so none of them allocates.
#include <stdlib.h>

#include "common/base/text.h"
#include "common/compute/cuda/backend.h"
#include "common/compute/cuda/card.cuh"

// Non-blocking, because the legacy stream would otherwise order them, and break a capture.
static bool make_streams(Card *card) {
    return TRY(card, cudaStreamCreateWithFlags(&card->compute, cudaStreamNonBlocking)) &&
           TRY(card, cudaStreamCreateWithFlags(&card->uploads, cudaStreamNonBlocking)) &&
           TRY(card, cudaStreamCreateWithFlags(&card->express, cudaStreamNonBlocking));
}

// A wait for a mark sleeps and does not spin, since actors can use the core.
static bool make_marks(Card *card) {
    for (cudaEvent_t &mark : card->marks)
        if (!TRY(card, cudaEventCreateWithFlags(&mark, cudaEventBlockingSync))) return false;
    return true;
}

static bool make_buffers(Card *card) {
    for (Landing &landing : card->landings)
        if (!TRY(card, cudaMalloc(&landing.memory, DEVICE_UPLOAD_BYTES)) ||
            !TRY(card, cudaEventCreateWithFlags(&landing.filled, cudaEventDisableTiming)) ||
            !TRY(card, cudaEventCreateWithFlags(&landing.consumed, cudaEventDisableTiming)))
            return false;
    return TRY(card, cudaMalloc((void **)&card->partial_sums, PARTIAL_SUMS * sizeof(float))) &&
           TRY(card, cudaHostAlloc(&card->bounce, BOUNCE_BYTES, cudaHostAllocDefault));
}

// With a workspace of ours, cuBLAS adds no allocation to a graph and repeats its results. Setting
// the stream discards the workspace, so that comes first. The sizes are those that NVIDIA advises.
static bool make_blas(Card *card, const cudaDeviceProp *properties) {
    size_t bytes = properties->major >= 9 ? 32 << 20 : 4 << 20;
    cublasMath_t math = card->options.tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    return TRY(card, cudaMalloc(&card->blas_workspace, bytes)) &&
           TRY(card, cublasCreate(&card->blas)) &&
           TRY(card, cublasSetStream(card->blas, card->compute)) &&
           TRY(card, cublasSetWorkspace(card->blas, card->blas_workspace, bytes)) &&
           TRY(card, cublasSetMathMode(card->blas, math));
}

// Takes a card in any state. Nobody is left to hear of a failure, so the results are dropped.
static void card_close(Device *device) {
    Card *card = card_of(device);
    (void)cudaSetDevice(card->options.card);
    const cudaStream_t streams[] = {card->uploads, card->compute, card->express};
    for (cudaStream_t stream : streams)
        if (stream) (void)cudaStreamSynchronize(stream);

    card_free_recordings(card);
    if (card->blas) (void)cublasDestroy(card->blas);
    card_release(device, MEMORY_DEVICE, card->blas_workspace);
    card_release(device, MEMORY_DEVICE, card->partial_sums);
    card_release(device, MEMORY_SHARED, card->bounce);
    for (const Landing &landing : card->landings) {
        card_release(device, MEMORY_DEVICE, landing.memory);
        if (landing.filled) (void)cudaEventDestroy(landing.filled);
        if (landing.consumed) (void)cudaEventDestroy(landing.consumed);
    }
    for (cudaEvent_t mark : card->marks)
        if (mark) (void)cudaEventDestroy(mark);
    for (cudaStream_t stream : streams)
        if (stream) (void)cudaStreamDestroy(stream);
    (void)cudaGetLastError();

    pthread_mutex_destroy(&card->express_lock);
    pthread_mutex_destroy(&card->failure_lock);
    free(card);
}

static void fill_table(Device *device) {
    device->close = card_close;
    device->check = card_check;
    device->memory_free = card_memory_free;
    device->allocate = card_allocate;
    device->release = card_release;
    device->copy = card_copy;
    device->upload = card_upload;
    device->write = card_write;
    device->read = card_read;
    device->mark = card_mark;
    device->reached = card_reached;
    device->wait = card_wait;
    device->seconds_between = card_seconds_between;
    device->repeat = card_repeat;
    device->launch = card_launch;
    device->gemm = card_gemm;
    device->convolution_workspace = card_convolution_workspace;
    device->convolve = card_convolve;
    device->sum_rows = card_sum_rows;
    device->sum_squares = card_sum_squares;
}

static void describe(Card *card, const cudaDeviceProp *properties) {
    Device *device = &card->device;
    text_format(device->name, sizeof device->name, "cuda:%d", card->options.card);
    text_format(device->details, sizeof device->details, "%s, %s, CUDA %d.%d, %s%s",
                properties->name, label_bytes((double)properties->totalGlobalMem).text,
                CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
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

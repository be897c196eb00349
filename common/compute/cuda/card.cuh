// An open card: what the parts of the CUDA back end share, and the operations that each provides.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <pthread.h>

#include "common/compute/cuda/loader.h"

enum {
    BOUNCE_BYTES = 4 << 20,
    PARTIAL_SUMS = 16 << 10,
};

// Where an upload lands. There are two, so that one fills while kernels read the other.
struct Landing {
    void *memory;
    cudaEvent_t filled, consumed;
};

struct Recording {
    cudaGraphExec_t graph;
    Recording *next;
};

struct Card {
    Device device; // first, so that a Device is its Card
    CudaOptions options;

    cudaStream_t compute; // every operation that has a place in the order
    cublasHandle_t blas;
    void *blas_workspace;
    float *partial_sums; // [PARTIAL_SUMS]  between the two passes of one reduction
    Recording *recordings;
    bool recording;

    cudaStream_t uploads;
    Landing landings[2];
    int latest_landing;

    cudaEvent_t marks[DEVICE_MARKS];
    Mark last_mark, reached_mark;

    // For what overtakes the queue: read, write and the zeroing of new memory.
    pthread_mutex_t express_lock;
    cudaStream_t express;
    void *bounce; // [BOUNCE_BYTES]  pinned

    pthread_mutex_t failure_lock;
    bool failed;
    Error first_failure;
};

static inline Card *card_of(Device *device) { return (Card *)device; }

// failure.cu. Only the first failure is kept. `what` completes "failed in ...".
void card_fail(Card *card, const char *what, const char *reason);
bool card_ok(Card *card, cudaError_t status, const char *what);
bool card_ok(Card *card, cublasStatus_t status, const char *what);
bool card_check(Device *device, Error *err);

// Whether a call succeeded. If not, the card has failed, with the call as the reason.
#define TRY(card, call) card_ok((card), (call), #call)

// Begins every operation: makes this the calling thread's card. False once it has failed.
bool card_enter(Card *card);

// survey.cu. Describes the card, or says why there is none to use.
bool survey_card(cudaDeviceProp *properties, int index, Error *err);

// memory.cu
size_t card_memory_free(Device *device);
void *card_allocate(Device *device, MemoryKind kind, size_t bytes);
void card_release(Device *device, MemoryKind kind, void *memory);

// copies.cu
void card_copy(Device *device, void *to, const void *from, size_t bytes);
const void *card_upload(Device *device, const void *host, size_t bytes);
void card_write(Device *device, void *to, const void *host, size_t bytes);
void card_read(Device *device, void *host, const void *from, size_t bytes);

// marks.cu
Mark card_mark(Device *device);
bool card_reached(Device *device, Mark mark);
void card_wait(Device *device, Mark mark);
double card_seconds_between(Device *device, Mark first, Mark last);

// graphs.cu
void card_repeat(Device *device, Routine *routine);
void card_free_recordings(Card *card);

// row_kernel.cu
void card_launch(Device *device, const Kernel *kernel, int rows, int columns, const void *args);

// gemm.cu, and thin_gemm.cu for the shapes that cuBLAS does not get
void card_gemm(Device *device, const Gemm *gemm);
void card_thin_gemm(Card *card, const Gemm *gemm);

// convolution.cu
int64_t card_convolution_workspace(Device *device, const Convolution *conv);
void card_convolve(Device *device, const Convolution *whole);

// sums.cu
void card_sum_rows(Device *device, float *out, const float *x, int rows, int columns);
void card_sum_squares(Device *device, float *out, const float *x, int64_t count);

// An open card: what the parts of the CUDA back end share, and the operations that each provides.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <pthread.h>

#include "common/compute/cuda/loader.h"
#include "common/compute/cuda/merging.cuh"

enum {
    BOUNCE_BYTES = 4 << 20,
    REMEMBERED_CHECKS = 128,
    PARTIAL_SUMS = 16 << 10,
    COMPUTE_STREAMS = 5, // the main one, and those of branches
};

// Where an upload lands. There are two, so that one fills while kernels read the other.
struct Landing {
    void *memory;
    cudaEvent_t filled, consumed;
};

// The marks of one stream, which are reached in order.
struct Timeline {
    cudaEvent_t events[DEVICE_MARKS];
    Mark last, reached;
};

struct Recording {
    cudaGraphExec_t graph;
    Recording *next;
};

// One pass of a layer, as the tensor cores' check tries it.
struct CheckedLayer {
    ConvolutionKind kind;
    ImageWindow window;
    int rows;
    int ensemble_size; // of a dense layer; 0 for a convolution
};

// A stream, with all the scratch that its operations use, so that it can run beside the others.
struct ComputeStream {
    cudaStream_t stream;
    cublasHandle_t blas;
    void *blas_workspace;
    float *partial_sums;
    cudaEvent_t handover; // at the start of its branch, and at the end
    bool taken;           // by a branch that is not yet joined
};

struct Card {
    Device device; // first, so that a Device is its Card
    CudaOptions options;

    bool tiles; // the tensor-core kernels are in use, and not the plain path
    CheckedLayer checked[REMEMBERED_CHECKS];
    int checked_count;

    ComputeStream streams[COMPUTE_STREAMS];
    int current_stream;   // 0 outside any branch. The next three fields are copied from it.
    cudaStream_t compute; // every operation that has a place in the order
    cublasHandle_t blas;
    float *partial_sums; // [PARTIAL_SUMS]  between the two passes of one reduction
    Recording *recordings;
    bool recording;
    bool merging; // within a DeviceGraph's body
    HeldLaunches held;

    cudaStream_t uploads;
    Landing landings[2];
    int latest_landing;

    cudaStream_t downloads;
    cudaEvent_t download_ready; // its source is written

    Timeline compute_marks, download_marks;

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
Mark card_download(Device *device, void *host, const void *from, size_t bytes);
void card_write(Device *device, void *to, const void *host, size_t bytes);
void card_read(Device *device, void *host, const void *from, size_t bytes);

// marks.cu
Mark card_mark(Device *device);
Mark card_mark_downloads(Card *card);
bool card_reached(Device *device, Mark mark);
void card_wait(Device *device, Mark mark);
double card_seconds_between(Device *device, Mark first, Mark last);

// graphs.cu
void card_repeat(Device *device, DeviceGraph *graph);
void card_free_recordings(Card *card);

// branches.cu
void card_use_stream(Card *card, int index);
void card_branch(Device *device, Branch *branch, BranchStep step);
void card_fork(Device *device, const Fork *fork);

// merging.cu. These launch at once outside a DeviceGraph, and within one may hold the launch back.
void card_merge_rows(Card *card, const RowKernel *kernel, int rows, int columns, const void *args);
void card_merge_sum(Card *card, const Sum &sum);
void card_launch_held(Card *card);

// row_kernel.cu
void card_launch(Device *device, const Kernel *kernel, int rows, int columns, const void *args);
void card_start_rows(Card *card, const RowKernel *kernel, int rows, int columns, const void *args);

// layer_norm.cu
void card_layer_norm(Device *device, const LayerNorm *norm, int lines);

// gemm.cu, and thin_gemm.cu for the shapes that cuBLAS does not get
void card_gemm(Device *device, const Gemm *gemm);
bool card_gemm_uses_tiles(const Card *card, const Gemm *gemm);
void card_merged_gemm(Device *device, const Gemm *gemm);
void card_finish_gemm(Card *card, const Gemm *gemm);
void card_thin_gemm(Card *card, const Gemm *gemm);
void card_finish_with_head(Card *card, const Gemm *layer, const Gemm *head);

// tiles.cu
bool tiles_suit_gemm(const Card *card, const Gemm *gemm);
void tiles_gemm(Card *card, const Gemm *gemm);
bool tiles_suit_convolution(const Card *card, const Convolution *conv);
int64_t tiles_convolution_workspace(const Convolution *conv);
void tiles_convolve(Card *card, const Convolution *conv);

// tile_check.cu
void card_use_tiles(Card *card, bool tiles);
void tiles_check(Card *card, const CheckedLayer &layer);
void card_plan_gemm(Device *device, const Gemm *gemm);

// patches.cu
struct CardPatches {
    ImageWindow window;
    int images;
    const float *x;
    int64_t x_stride;
    float *patches; // [images * output pixels, patch size]
};
static inline int64_t patch_floats(const ImageWindow *w) {
    return image_pixels(w->out) * window_patch_size(w);
}
void card_unfold(Card *card, const CardPatches &part);
void card_fold(Card *card, const CardPatches &part, float *dx, Activation activation);

// convolution.cu
int64_t card_workspace_floats(const Convolution *conv);
int64_t card_convolution_workspace(Device *device, const Convolution *conv);
void card_convolve(Device *device, const Convolution *whole);

// sums.cu. The first is for use within another operation, and is never held back.
void card_sum_rows(Device *device, float *out, const float *x, int rows, int columns);
void card_start_sums(Card *card, const SumGroup &group);
void card_merged_sum_rows(Device *device, float *out, const float *x, int rows, int columns);
void card_sum_squares(Device *device, float *out, const float *x, int64_t count);

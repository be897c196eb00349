// The way to the CUDA back end, which is a library of its own: a program that uses this links
// nothing of NVIDIA's, and runs where none of it is installed.
#pragma once

#include "common/compute/device.h"

C_API_BEGIN

// The Device.arithmetic of a card that does without the tensor-core kernels.
#define CUDA_PLAIN_ARITHMETIC "plain"

typedef struct {
    int card;    // counted from 0, among those that CUDA_VISIBLE_DEVICES leaves
    bool tf32;   // matrix products may round their inputs to 11 bits, on cards that gain by it
    bool graphs; // a DeviceGraph is recorded once, and then costs one launch
    const char *arithmetic; // the Device.arithmetic that a resumed run had; NULL for a new run
    // If set, the tensor-core kernels are checked on each layer as its pass is built. Should they
    // fail, this is told why, and the card takes the plain path.
    void (*on_fallback)(const char *reason);
    int tile; // for timing: 1 + the index in CUDA_TILES that all get; 0 chooses by shape
} CudaOptions;

// Loads librondo_cuda.so, from beside the running program or else from ../lib/rondo, and opens a
// card. The error says what is missing: the back end, cuBLAS, a driver, a newer driver, a card or a
// newer card.
Device *cuda_open(const CudaOptions *options, Error *err);

// The same, with the library named.
Device *cuda_open_library(const char *path, const CudaOptions *options, Error *err);

// Whether this machine has an NVIDIA card, usable or not. Quick, and needs no driver or library.
bool cuda_card_present(void);

// The same, for a machine whose /sys and /dev are under `root`.
bool cuda_card_present_under(const char *root);

C_API_END

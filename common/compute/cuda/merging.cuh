// The launches that a card holds back in order to start them as one: see merging.cu.
#pragma once

#include "common/compute/cuda/sums.cuh"
#include "common/compute/device.h"

struct RowKernel;

// A kernel's arguments must fit in 4 KB.
enum { SEQUENCE_STEPS = 12, SEQUENCE_WORDS = 256, SUM_STEP = -1 };

// Small launches that one block runs in turn.
struct Sequence {
    struct Step {
        int kernel; // RowKernel.number, or SUM_STEP
        int rows, columns;
        int first_word; // of its arguments, or of its Sum
    } steps[SEQUENCE_STEPS];
    int step_count, word_count;
    uint64_t words[SEQUENCE_WORDS];
};

// The same launches in two forms. A form is dropped once a launch does not suit it.
struct HeldLaunches {
    Gemm unfinished; // comes before them, unless its c is NULL: it lacks its bias and activation
    int count;
    Sequence sequence;             // whole if it has `count` steps
    SumGroup group;                // whole if it has `count` sums
    const RowKernel *first_kernel; // if the first is no sum
};

// sequence.cuh
cudaError_t start_sequence(const Sequence &sequence, cudaStream_t stream);

// The kernel that runs a Sequence. It calls every row kernel, so the build puts it after all the
// *_kernels.h headers, in one source.
#pragma once

#include <utility>

#include "common/compute/cuda/merging.cuh"
#include "common/compute/cuda/row_kernel.cuh"

typedef std::make_integer_sequence<int, __COUNTER__> KernelNumbers;

template <int... NUMBER>
ON_DEVICE void run_step(Sequence::Step step, const void *args,
                        std::integer_sequence<int, NUMBER...>) {
    (void)((step.kernel == NUMBER && (run_in_block<NUMBER>(args, step.rows, step.columns), true)) ||
           ...);
}

// A barrier also makes the block's writes to global memory visible to all its threads.
static __global__ void __launch_bounds__(BLOCK_THREADS, 1) run_sequence(Sequence sequence) {
    // A pointer into the arguments themselves would make each thread copy them all.
    __shared__ uint64_t words[SEQUENCE_WORDS];
    for (int i = threadIdx.x; i < sequence.word_count; i += blockDim.x)
        words[i] = sequence.words[i];
    for (int i = 0; i < sequence.step_count; i++) {
        __syncthreads();
        Sequence::Step step = sequence.steps[i];
        if (step.kernel == SUM_STEP)
            sum_strip(*(const Sum *)&words[step.first_word], 0, 0, 1);
        else
            run_step(step, &words[step.first_word], KernelNumbers());
    }
}

cudaError_t start_sequence(const Sequence &sequence, cudaStream_t stream) {
    int threads = 0;
    for (int i = 0; i < sequence.step_count; i++) {
        const Sequence::Step &step = sequence.steps[i];
        int wanted = step.kernel == SUM_STEP ? (int)BLOCK_THREADS : step.rows * step.columns;
        threads = MAX(threads, MIN(wanted, (int)BLOCK_THREADS));
    }
    return launch(run_sequence, 1, threads, stream, sequence);
}

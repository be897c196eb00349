// What the threads of a kernel (kernels.cpp) and the checks of their accesses (accesses.cpp) share.
#pragma once

#include "tests/cuda/emulator/card.h"
#include "tests/cuda/emulator/kernel_calls.h"

namespace emulator {

constexpr size_t STACK_BYTES = 128 << 10;
constexpr unsigned MAX_BLOCK_THREADS = 1024;

// A stamp names one thread between two barriers. Stamps only grow, so a stamp left on a byte tells
// whether that access came from an earlier kernel, another block, or before the latest barrier.
using Stamp = uint32_t;

struct Running {
    Stamp kernel, block, phase; // the first stamp of each
    Stamp thread;
    const char *stack; // its lowest address
};
extern Running running;

// Host code in a .cu file calls the same hooks, maybe while another host thread runs a kernel.
extern __thread bool in_kernel __attribute__((tls_model("initial-exec")));

void forget_stamps();

// mma.cpp
void multiply_in_warp(const MmaOperands *const lanes[32]);

// Ends the kernel, and with it all work on the card. `code_address` may be null.
[[noreturn]] void kernel_fault(cudaError_t code, const void *code_address, const char *format, ...)
    PRINTF_LIKE(3, 4);

} // namespace emulator

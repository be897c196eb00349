// How tests steer and watch the emulated CUDA library. A program from tests/cuda/test_*.c is linked
// to it, so these act on the very library that the back end's dlopen finds.
//
// Other programs get the settings from the environment, under the names given below. With
// EMULATED_CUDA_COUNTS=FILE, each that used the card adds its counts to FILE as a line of JSON.
#pragma once

#include "common/base/portable.h"

C_API_BEGIN

// When queued work runs. All but the first run nothing until the host waits. They differ in which
// stream then goes next, of those whose first operation is free to run.
typedef enum {
    ORDER_EAGER,
    ORDER_OLDEST,
    ORDER_NEWEST,
    ORDER_LAGGING, // other streams than the awaited one do only what it needs
    ORDER_LEADING, // they run as far ahead of it as they can
    ORDER_COUNT,
} StreamOrder;

// A fault to plant in the tensor cores' mma.
typedef enum {
    MMA_SOUND,
    MMA_WRONG,    // one lane's sum is off by 1
    MMA_UNSTEADY, // exact on integers, but otherwise its last bits differ from call to call
    MMA_CRASHING, // it ends the kernel, as a bad address does
} MmaFault;

typedef struct {
    StreamOrder order;  // EMULATED_CUDA_ORDER: eager, oldest, newest (default), lagging, leading
    size_t memory;      // EMULATED_CUDA_MEMORY: bytes free on an empty card; 4 GiB, at most 16
    int driver_version; // EMULATED_CUDA_DRIVER: 13000 is CUDA 13.0, and 0 is no driver
    int cards;          // EMULATED_CUDA_CARDS: 1
    int compute_capability; // EMULATED_CUDA_CAPABILITY: 86 is 8.6
    size_t pinned_limit;    // EMULATED_CUDA_PINNED: the largest block of host memory that it pins
    // EMULATED_CUDA_COUNT_ONLY: with 1, work is checked and counted as it is given and run, but no
    // kernel, product or copy touches memory. That suits updates of any size.
    bool count_only;
    MmaFault mma_fault; // EMULATED_CUDA_MMA_FAULT: its number
} EmulatorSettings;

// Of the host's calls, but for the last five. So a kernel in a graph counts once, when it is
// captured.
typedef struct {
    int64_t graph_launches, kernel_launches, cublas_calls, copies;
    int64_t allocations; // of memory, streams, events, graphs and handles
    int64_t host_waits;  // calls that block until work is done, even if there is none
    int64_t faults;      // broken rules; each is also described on standard error
    // Kernels and cuBLAS calls that have run, in a graph or not, and their bytes (operand_bytes.h).
    int64_t launches_run, operand_bytes;
    int64_t threads_run; // of those kernels
    int64_t mmas_run;    // instructions, each of a whole warp
    int64_t chain_run;   // of each graph that has run, the longest chain of launches and copies
} EmulatorCounts;

#pragma GCC visibility push(default)

const char *emulator_order_name(StreamOrder order);

EmulatorSettings *emulator_settings(void); // may be changed between any two calls
EmulatorCounts emulator_counts(void);
int64_t emulator_live_objects(void);    // allocated and not yet freed
const char *emulator_first_fault(void); // or ""

// Goes back to the environment's settings, zeroes the counts, and forgets faults and queued work.
void emulator_reset(void);

#pragma GCC visibility pop

C_API_END

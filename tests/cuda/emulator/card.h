// The state that every call shares: settings, counts, errors and one lock.
#pragma once

#include <cuda_runtime_api.h>
#include <mutex>

#include "tests/cuda/emulator/controls.h"

namespace emulator {

extern EmulatorSettings settings;
extern EmulatorCounts counts;
extern std::mutex card_lock;
extern thread_local int current_card; // all cards share one memory

// After a fault in queued work, every call fails with this, and nothing more runs.
extern cudaError_t sticky_error;

// Describes a broken rule, and returns `code`.
cudaError_t fault(cudaError_t code, const char *format, ...) PRINTF_LIKE(2, 3);

// Called as a kernel or product runs. Returns whether it is to be computed too.
bool count_launch(int64_t operand_bytes);

void count_created();
void count_destroyed();

cudaError_t card_status();
cudaError_t remember(cudaError_t status); // for cudaGetLastError

// The frame of a runtime call. Queued work runs inside one too, on whichever thread waits for it.
template <class Body> cudaError_t api_call(Body body) {
    std::lock_guard<std::mutex> hold(card_lock);
    cudaError_t status = card_status();
    return remember(status ? status : body());
}

#define TRY(call)                                         \
    do {                                                  \
        if (cudaError_t status_ = (call)) return status_; \
    } while (0)

} // namespace emulator

// Copies and fills. A copy between the card and pinned memory reads its source when it runs.
#include <cstring>

#include "tests/cuda/emulator/memory.h"
#include "tests/cuda/emulator/streams.h"

using namespace emulator;

namespace {

cudaError_t check_bounds(const void *address, size_t bytes) {
    if (side_of(address) == Side::pageable ? address != nullptr : is_allocated(address, bytes))
        return cudaSuccess;
    return fault(cudaErrorInvalidValue, "a copy or fill of %zu bytes is out of bounds at %s", bytes,
                 describe_address(address).text);
}

cudaError_t check_copy(const char *to, const char *from, size_t bytes, cudaMemcpyKind kind) {
    TRY(check_bounds(to, bytes));
    TRY(check_bounds(from, bytes));
    if (to < from + bytes && from < to + bytes)
        return fault(cudaErrorInvalidValue, "a copy overlaps itself");
    bool to_device = side_of(to) == Side::device, from_device = side_of(from) == Side::device;
    cudaMemcpyKind actual = from_device
                                ? (to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost)
                                : (to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost);
    if (kind == cudaMemcpyDefault || kind == actual) return cudaSuccess;
    return fault(cudaErrorInvalidMemcpyDirection, "a copy's direction does not suit its pointers");
}

// Pageable memory is done with when the call returns. An upload may be yet to arrive.
cudaError_t copy_pageable(char *to, const char *from, size_t bytes, cudaStream_t stream) {
    if (stream->capture)
        return break_capture(*stream->capture, cudaErrorStreamCaptureUnsupported,
                             "a copy of pageable memory");
    if (side_of(to) == Side::device) {
        counts.host_waits++; // the driver is free to wait for the stream
        return submit(stream, [to, staged = std::vector<char>(from, from + bytes)] {
            memcpy(to, staged.data(), staged.size());
        });
    }
    TRY(submit(stream, [=] { memcpy(to, from, bytes); }));
    return wait_for(stream->last);
}

} // namespace

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return api_call([&] {
        TRY(check_stream(stream));
        if (count == 0) return cudaSuccess;
        TRY(check_copy((char *)dst, (const char *)src, count, kind));
        counts.copies++;
        if (side_of(dst) == Side::pageable || side_of(src) == Side::pageable)
            return copy_pageable((char *)dst, (const char *)src, count, stream);
        TRY(submit(stream, [=] {
            if (!settings.count_only) memcpy(dst, src, count);
        }));
        // NVIDIA documents a copy from host to host as synchronous.
        bool on_host = side_of(dst) == Side::pinned && side_of(src) == Side::pinned;
        return on_host && !stream->capture ? wait_for(stream->last) : cudaSuccess;
    });
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return api_call([&] {
        TRY(check_stream(stream));
        if (count == 0) return cudaSuccess;
        if (side_of(devPtr) == Side::pageable)
            return fault(cudaErrorInvalidValue, "cudaMemsetAsync is given a host pointer");
        TRY(check_bounds(devPtr, count));
        return submit(stream, [=] {
            if (!settings.count_only) memset(devPtr, value, count);
        });
    });
}

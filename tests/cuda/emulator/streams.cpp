#include "tests/cuda/emulator/streams.h"

#include <chrono>
#include <map>

#include "tests/cuda/emulator/memory.h"

namespace emulator {

std::set<cudaStream_t> streams;

namespace {

constexpr int POLLS_UNTIL_DONE = 3;

int64_t operations_given;

bool is_blocked(const Operation &operation) { return operation.after && !operation.after->done; }

int64_t urgency(const Operation &head, cudaStream_t awaited) {
    if (settings.order == ORDER_LEADING && head.stream == awaited) return 0;
    return settings.order == ORDER_OLDEST ? -head.number : head.number;
}

// There always is one while `awaited` has work, since an operation only waits for older ones.
cudaStream_t next_to_run(cudaStream_t awaited) {
    cudaStream_t best = awaited;
    while (is_blocked(*best->queue.front())) best = best->queue.front()->after->stream;
    if (settings.order == ORDER_LAGGING) return best;
    for (cudaStream_t stream : streams) {
        if (stream->queue.empty() || is_blocked(*stream->queue.front())) continue;
        if (urgency(*stream->queue.front(), awaited) > urgency(*best->queue.front(), awaited))
            best = stream;
    }
    return best;
}

void finish_head(cudaStream_t stream) {
    Operation &head = *stream->queue.front();
    head.done = true;
    head.work = nullptr;
    head.after = nullptr;
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    head.finished_at = std::chrono::duration<double>(now).count();
    stream->queue.pop_front();
}

cudaError_t run_until(const OperationRef &goal) {
    bool opened = false;
    while (goal && !goal->done && !sticky_error) {
        cudaStream_t stream = next_to_run(goal->stream);
        if (const Work &work = stream->queue.front()->work) {
            if (!opened) set_device_memory_open(opened = true);
            work();
        }
        finish_head(stream);
    }
    if (opened) set_device_memory_open(false);
    return sticky_error;
}

cudaError_t check_not_captured(cudaStream_t stream, const char *deed) {
    TRY(check_stream(stream));
    if (!stream->capture) return refuse_while_capturing(deed);
    return break_capture(*stream->capture, cudaErrorStreamCaptureUnsupported, deed);
}

} // namespace

cudaError_t check_stream(cudaStream_t stream) {
    const cudaError_t code = cudaErrorInvalidResourceHandle;
    if (!stream) return fault(code, "the default stream cannot be captured: do not use it");
    if (!streams.count(stream)) return fault(code, "no such stream");
    if (stream->card != current_card) return fault(code, "this thread has chosen another card");
    return cudaSuccess;
}

cudaError_t submit(cudaStream_t stream, Work work, OperationRef after) {
    if (stream->capture) return capture_work(stream, std::move(work));
    stream->last = std::make_shared<Operation>(
        Operation{stream, ++operations_given, std::move(work), std::move(after)});
    stream->queue.push_back(stream->last);
    if (settings.order == ORDER_EAGER) run_until(stream->last); // a later call reports any fault
    return cudaSuccess;
}

cudaError_t wait_for(const OperationRef &operation) {
    counts.host_waits++;
    return run_until(operation);
}

// Nothing runs in the background, so a host that keeps asking has to be given its way.
cudaError_t poll(const OperationRef &operation) {
    if (operation && !operation->done && ++operation->polls < POLLS_UNTIL_DONE)
        return cudaErrorNotReady;
    return run_until(operation);
}

cudaError_t wait_for_all_streams() {
    counts.host_waits++;
    std::map<int64_t, OperationRef, std::greater<>> newest_first;
    for (cudaStream_t stream : streams)
        if (stream->last) newest_first[stream->last->number] = stream->last;
    for (const auto &entry : newest_first) TRY(run_until(entry.second));
    return cudaSuccess;
}

void abandon_queued_work() {
    for (cudaStream_t stream : streams) {
        while (!stream->queue.empty()) finish_head(stream);
        if (stream->capture) stream->capture->ended = true;
        stream->capture = nullptr;
    }
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    return api_call([&] {
        if (flags != cudaStreamNonBlocking)
            return fault(cudaErrorInvalidValue, "a stream must be made with cudaStreamNonBlocking");
        streams.insert(*pStream = new CUstream_st());
        count_created();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return api_call([&] {
        TRY(check_not_captured(stream, "cudaStreamDestroy"));
        TRY(run_until(stream->last));
        streams.erase(stream);
        delete stream;
        count_destroyed();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return api_call([&] {
        TRY(check_not_captured(stream, "cudaStreamSynchronize"));
        return wait_for(stream->last);
    });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return api_call([&] {
        TRY(check_not_captured(stream, "cudaStreamQuery"));
        return poll(stream->last);
    });
}

cudaError_t cudaDeviceSynchronize() {
    return api_call([] {
        for (cudaStream_t stream : streams)
            TRY(check_not_captured(stream, "cudaDeviceSynchronize"));
        return wait_for_all_streams();
    });
}

// An event stands for the latest record that it had when a call is made, not when that call runs.
#include "tests/cuda/emulator/streams.h"

using namespace emulator;

struct CUevent_st {
    bool is_timed;
    OperationRef recorded;

    std::shared_ptr<Capture> capture; // if it was last recorded in one
    NodeSet captured;
};

namespace {

std::set<cudaEvent_t> events;

cudaError_t check_event(cudaEvent_t event) {
    return events.count(event) ? cudaSuccess
                               : fault(cudaErrorInvalidResourceHandle, "no such event");
}

cudaError_t check_not_captured(cudaEvent_t event, const char *deed) {
    TRY(check_event(event));
    if (!event->capture) return refuse_while_capturing(deed);
    event->capture->broken = true;
    return fault(cudaErrorCapturedEvent, "%s of an event that was recorded in a capture", deed);
}

// The stream becomes a branch of the event's capture, or a branch joins it.
cudaError_t wait_in_capture(cudaStream_t stream, cudaEvent_t event) {
    if (!event->capture)
        return break_capture(*stream->capture, cudaErrorStreamCaptureIsolation,
                             "a wait for an event from outside");
    if (event->capture->ended)
        return fault(cudaErrorCapturedEvent, "a wait for an event of a capture that has ended");
    if (stream->capture && stream->capture != event->capture)
        return break_capture(*stream->capture, cudaErrorStreamCaptureMerge,
                             "a wait for another capture");
    if (!stream->capture) stream->captured.clear();
    stream->capture = event->capture;
    stream->captured.insert(event->captured.begin(), event->captured.end());
    return cudaSuccess;
}

} // namespace

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return api_call([&] {
        events.insert(*event = new CUevent_st());
        (*event)->is_timed = !(flags & cudaEventDisableTiming);
        count_created();
        return cudaSuccess;
    });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return api_call([&] {
        TRY(check_event(event));
        events.erase(event);
        delete event;
        count_destroyed();
        return cudaSuccess;
    });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return api_call([&] {
        TRY(check_event(event));
        TRY(check_stream(stream));
        TRY(submit(stream, nullptr));
        event->capture = stream->capture;
        event->captured = stream->captured;
        event->recorded = stream->capture ? nullptr : stream->last;
        return cudaSuccess;
    });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return api_call([&] {
        TRY(check_event(event));
        TRY(check_stream(stream));
        if (flags) return fault(cudaErrorInvalidValue, "flags of a wait are not emulated");
        if (!event->recorded && !event->capture) return cudaSuccess;
        if (stream->capture || event->capture) return wait_in_capture(stream, event);
        return submit(stream, nullptr, event->recorded);
    });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return api_call([&] {
        TRY(check_not_captured(event, "cudaEventSynchronize"));
        return wait_for(event->recorded);
    });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return api_call([&] {
        TRY(check_not_captured(event, "cudaEventQuery"));
        return poll(event->recorded);
    });
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    return api_call([&] {
        for (cudaEvent_t event : {start, end}) {
            TRY(check_event(event));
            if (!event->is_timed || !event->recorded)
                return fault(cudaErrorInvalidResourceHandle, "an event has no time to give");
            if (!event->recorded->done) return cudaErrorNotReady;
        }
        *ms = (float)(1000 * (end->recorded->finished_at - start->recorded->finished_at));
        return cudaSuccess;
    });
}

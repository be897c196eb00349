// Streams are queues that run as late as the rules allow, or are being captured into a graph.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "tests/cuda/emulator/card.h"

namespace emulator {

using Work = std::function<void()>;

struct Operation {
    cudaStream_t stream;              // good until it is done
    int64_t number;                   // in the order given, over all streams
    Work work;                        // may be empty
    std::shared_ptr<Operation> after; // besides the operations before it in its stream
    bool done = false;
    int polls = 0;
    double finished_at = 0; // seconds
};
using OperationRef = std::shared_ptr<Operation>;

using NodeSet = std::set<size_t>;

struct StreamNode {
    Work work;
    NodeSet after; // all that must run first, directly or not
};

struct Capture {
    std::vector<StreamNode> nodes;
    cudaStream_t origin;
    cudaStreamCaptureMode mode;
    std::thread::id thread;
    bool broken = false, ended = false;
};

} // namespace emulator

struct CUstream_st {
    int card = emulator::current_card;
    std::deque<emulator::OperationRef> queue;
    emulator::OperationRef last;

    std::shared_ptr<emulator::Capture> capture;
    emulator::NodeSet captured; // the nodes that its next one will follow
};

namespace emulator {

extern std::set<cudaStream_t> streams;

cudaError_t check_stream(cudaStream_t stream);

// Queues the work, or adds it to the capture.
cudaError_t submit(cudaStream_t stream, Work work, OperationRef after = nullptr);

cudaError_t wait_for(const OperationRef &operation); // which may be null
cudaError_t poll(const OperationRef &operation);
cudaError_t wait_for_all_streams();
void abandon_queued_work();

// The rest are in graphs.cpp.
cudaError_t capture_work(cudaStream_t stream, Work work);
cudaError_t break_capture(Capture &capture, cudaError_t code, const char *deed);
// For calls that a capture forbids on its own thread, or in global mode on any thread.
cudaError_t refuse_while_capturing(const char *deed);

} // namespace emulator

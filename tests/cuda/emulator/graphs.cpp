// Capture and its rules. A graph keeps each operation as it was given, arguments and all.
#include <algorithm>

#include "tests/cuda/emulator/streams.h"

using namespace emulator;

struct CUgraph_st {
    std::vector<StreamNode> nodes;
};

struct CUgraphExec_st {
    struct Schedules {
        std::vector<Work> oldest_first, newest_first;
        int64_t longest_chain;
    };
    std::shared_ptr<Schedules> schedules; // queued launches outlive the handle
    OperationRef last_launch;
};

namespace {

std::set<cudaGraph_t> graphs;
std::set<cudaGraphExec_t> executables;

std::vector<Work> schedule(const std::vector<StreamNode> &nodes, StreamOrder order) {
    std::vector<size_t> waiting(nodes.size());
    for (size_t i = 0; i < nodes.size(); i++)
        waiting[i] = order == ORDER_NEWEST ? nodes.size() - 1 - i : i;
    std::vector<Work> works;
    for (NodeSet done; !waiting.empty();) {
        auto next = std::find_if(waiting.begin(), waiting.end(), [&](size_t i) {
            const NodeSet &after = nodes[i].after;
            return after.size() <= done.size() &&
                   std::includes(done.begin(), done.end(), after.begin(), after.end());
        });
        works.push_back(nodes[*next].work);
        done.insert(*next);
        waiting.erase(next);
    }
    return works;
}

int64_t longest_chain(const std::vector<StreamNode> &nodes) {
    std::vector<int64_t> ending_at;
    int64_t longest = 0;
    for (const StreamNode &node : nodes) {
        int64_t before = 0;
        for (size_t earlier : node.after) before = std::max(before, ending_at[earlier]);
        ending_at.push_back(before + 1);
        longest = std::max(longest, before + 1);
    }
    return longest;
}

template <class Handle> cudaError_t destroy(std::set<Handle> &known, Handle handle) {
    if (!known.erase(handle)) return fault(cudaErrorInvalidValue, "no such graph");
    delete handle;
    count_destroyed();
    return cudaSuccess;
}

} // namespace

namespace emulator {

cudaError_t capture_work(cudaStream_t stream, Work work) {
    Capture &capture = *stream->capture;
    if (capture.broken) return cudaErrorStreamCaptureInvalidated;
    if (!work) return cudaSuccess;
    capture.nodes.push_back({std::move(work), stream->captured});
    stream->captured.insert(capture.nodes.size() - 1);
    return cudaSuccess;
}

cudaError_t break_capture(Capture &capture, cudaError_t code, const char *deed) {
    capture.broken = true;
    return fault(code, "%s during capture", deed);
}

cudaError_t refuse_while_capturing(const char *deed) {
    for (cudaStream_t stream : streams) {
        Capture *capture = stream->capture.get();
        if (!capture || capture->mode == cudaStreamCaptureModeRelaxed) continue;
        if (capture->mode == cudaStreamCaptureModeGlobal ||
            capture->thread == std::this_thread::get_id())
            return break_capture(*capture, cudaErrorStreamCaptureUnsupported, deed);
    }
    return cudaSuccess;
}

} // namespace emulator

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    return api_call([&] {
        TRY(check_stream(stream));
        if (stream->capture) return fault(cudaErrorIllegalState, "a capture is begun twice");
        stream->capture =
            std::make_shared<Capture>(Capture{{}, stream, mode, std::this_thread::get_id()});
        stream->captured.clear();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    return api_call([&] {
        *pGraph = nullptr;
        TRY(check_stream(stream));
        std::shared_ptr<Capture> capture = stream->capture;
        if (!capture || capture->origin != stream)
            return fault(cudaErrorStreamCaptureUnmatched, "no capture began on this stream");
        if (capture->mode != cudaStreamCaptureModeRelaxed &&
            capture->thread != std::this_thread::get_id())
            return fault(cudaErrorStreamCaptureWrongThread, "another thread began this capture");

        capture->ended = true;
        bool joined = stream->captured.size() == capture->nodes.size();
        for (cudaStream_t branch : streams)
            if (branch->capture == capture) branch->capture = nullptr, branch->captured.clear();
        if (capture->broken) return cudaErrorStreamCaptureInvalidated;
        if (!joined)
            return fault(cudaErrorStreamCaptureUnjoined, "a branch never joins its capture");
        graphs.insert(*pGraph = new CUgraph_st{std::move(capture->nodes)});
        count_created();
        return cudaSuccess;
    });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    return api_call([&] {
        if (!graphs.count(graph)) return fault(cudaErrorInvalidValue, "no such graph");
        if (flags) return fault(cudaErrorInvalidValue, "flags of a graph are not emulated");
        executables.insert(*pGraphExec = new CUgraphExec_st());
        (*pGraphExec)
            ->schedules.reset(new CUgraphExec_st::Schedules{schedule(graph->nodes, ORDER_OLDEST),
                                                            schedule(graph->nodes, ORDER_NEWEST),
                                                            longest_chain(graph->nodes)});
        count_created();
        return cudaSuccess;
    });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
    return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return api_call([&] {
        TRY(check_stream(stream));
        if (!executables.count(graphExec)) return fault(cudaErrorInvalidValue, "no such graph");
        if (stream->capture)
            return break_capture(*stream->capture, cudaErrorStreamCaptureUnsupported,
                                 "cudaGraphLaunch");
        counts.graph_launches++;
        auto run = [schedules = graphExec->schedules] {
            counts.chain_run += schedules->longest_chain;
            bool newest = settings.order != ORDER_EAGER && settings.order != ORDER_OLDEST;
            for (const Work &work : newest ? schedules->newest_first : schedules->oldest_first)
                if (!sticky_error) work();
        };
        TRY(submit(stream, run, graphExec->last_launch));
        graphExec->last_launch = stream->last;
        return cudaSuccess;
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return api_call([&] { return destroy(graphs, graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    return api_call([&] { return destroy(executables, graphExec); });
}

// A DeviceGraph becomes a CUDA graph, so that all its operations cost the host one launch.
#include <stdlib.h>

#include "common/compute/cuda/card.cuh"

static void give_body(Card *card, const DeviceGraph *graph) {
    card->merging = true;
    graph->body(graph->context);
    card->merging = false;
    card_launch_held(card);
    for (const ComputeStream &stream : card->streams) CHECK(!stream.taken); // all are joined
}

// Returns NULL if the card has failed. The capture restricts this thread only, so that another may
// `read` meanwhile. It must be ended whatever went wrong in it.
static cudaGraph_t capture(Card *card, const DeviceGraph *graph) {
    if (!card_enter(card) ||
        !TRY(card, cudaStreamBeginCapture(card->compute, cudaStreamCaptureModeThreadLocal)))
        return NULL;
    card->recording = true;
    give_body(card, graph);
    card->recording = false;
    cudaGraph_t captured = NULL;
    return TRY(card, cudaStreamEndCapture(card->compute, &captured)) ? captured : NULL;
}

static Recording *record(Card *card, const DeviceGraph *graph) {
    cudaGraph_t captured = capture(card, graph);
    if (!captured) return NULL;
    cudaGraphExec_t ready = NULL;
    bool made = TRY(card, cudaGraphInstantiateWithFlags(&ready, captured, 0));
    TRY(card, cudaGraphDestroy(captured));
    if (!made) return NULL;

    Recording *recording = (Recording *)malloc(sizeof(Recording));
    CHECK(recording);
    *recording = {ready, card->recordings};
    return card->recordings = recording;
}

// The first run is direct, because CUDA and cuBLAS load their kernels on first use, which a capture
// may not allow. The recording is made while the card is busy with that run.
void card_repeat(Device *device, DeviceGraph *graph) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    if (!card_enter(card)) return;
    if (graph->recording) {
        TRY(card, cudaGraphLaunch(((Recording *)graph->recording)->graph, card->compute));
        return;
    }
    give_body(card, graph);
    if (card->options.graphs) graph->recording = record(card, graph);
}

void card_free_recordings(Card *card) {
    while (Recording *recording = card->recordings) {
        card->recordings = recording->next;
        TRY(card, cudaGraphExecDestroy(recording->graph));
        free(recording);
    }
}

// A routine becomes a CUDA graph, so that all its operations cost the host one launch.
#include <stdlib.h>

#include "common/compute/cuda/card.cuh"

// Returns NULL if the card has failed. The capture restricts this thread only, so that another may
// `read` meanwhile. It must be ended whatever went wrong in it.
static cudaGraph_t capture(Card *card, const Routine *routine) {
    if (!card_enter(card) ||
        !TRY(card, cudaStreamBeginCapture(card->compute, cudaStreamCaptureModeThreadLocal)))
        return NULL;
    card->recording = true;
    routine->body(routine->context);
    card->recording = false;
    cudaGraph_t graph = NULL;
    return TRY(card, cudaStreamEndCapture(card->compute, &graph)) ? graph : NULL;
}

static Recording *record(Card *card, const Routine *routine) {
    cudaGraph_t graph = capture(card, routine);
    if (!graph) return NULL;
    cudaGraphExec_t ready = NULL;
    bool made = TRY(card, cudaGraphInstantiateWithFlags(&ready, graph, 0));
    TRY(card, cudaGraphDestroy(graph));
    if (!made) return NULL;

    Recording *recording = (Recording *)malloc(sizeof(Recording));
    CHECK(recording);
    *recording = {ready, card->recordings};
    return card->recordings = recording;
}

// The first run is direct, because CUDA and cuBLAS load their kernels on first use, which a capture
// may not allow. The recording is made while the card is busy with that run.
void card_repeat(Device *device, Routine *routine) {
    Card *card = card_of(device);
    CHECK(!card->recording);
    if (!card_enter(card)) return;
    if (routine->recording) {
        TRY(card, cudaGraphLaunch(((Recording *)routine->recording)->graph, card->compute));
        return;
    }
    routine->body(routine->context);
    if (card->options.graphs) routine->recording = record(card, routine);
}

void card_free_recordings(Card *card) {
    while (Recording *recording = card->recordings) {
        card->recordings = recording->next;
        TRY(card, cudaGraphExecDestroy(recording->graph));
        free(recording);
    }
}

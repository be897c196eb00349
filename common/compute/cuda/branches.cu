// A branch is a stream that waits for an event of its parent, and whose own event the parent waits
// for at the join. In a capture those waits become the graph's edges.
#include "common/compute/cuda/card.cuh"

void card_use_stream(Card *card, int index) {
    const ComputeStream &chosen = card->streams[card->current_stream = index];
    card->compute = chosen.stream;
    card->blas = chosen.blas;
    card->partial_sums = chosen.partial_sums;
}

// 0 if all are taken. Such a branch stays on its parent's stream, which is slower but as right.
static int take_stream(Card *card) {
    for (int i = 1; i < COMPUTE_STREAMS; i++) {
        if (card->streams[i].taken) continue;
        card->streams[i].taken = true;
        return i;
    }
    return 0;
}

// A wait binds to the event's latest record, so one event serves every handover of a stream.
static void hand_over(Card *card, cudaEvent_t event, cudaStream_t from, cudaStream_t to) {
    (void)(card_enter(card) && TRY(card, cudaEventRecord(event, from)) &&
           TRY(card, cudaStreamWaitEvent(to, event, 0)));
}

void card_branch(Device *device, Branch *branch, BranchStep step) {
    Card *card = card_of(device);
    if (step == BRANCH_ENTER && !branch->stream)
        *branch = {take_stream(card), card->current_stream};
    if (!branch->stream) return;
    ComputeStream *own = &card->streams[branch->stream];
    CHECK(card->current_stream == (step == BRANCH_LEAVE ? branch->stream : branch->parent));
    if (step == BRANCH_JOIN) { // what is held back may as well follow the join
        hand_over(card, own->handover, own->stream, card->compute);
        own->taken = false;
        *branch = {};
        return;
    }
    card_launch_held(card);
    if (step == BRANCH_ENTER) hand_over(card, own->handover, card->compute, own->stream);
    card_use_stream(card, step == BRANCH_ENTER ? branch->stream : branch->parent);
}

void card_fork(Device *device, const Fork *fork) {
    Branch first = {};
    BRANCH (device, &first) fork->branches[0](fork->context);
    fork->branches[1](fork->context);
    device_join(device, &first);
}
